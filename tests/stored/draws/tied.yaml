# Synthetic. tied.json is its lottery, as release 0.2.1 saved it.
candidates:
  - {id: A, b: 5, cost: 1}
  - {id: B, b: 5, cost: 2}
  - {id: C, b: 5, cost: 3}
  - {id: D, b: 5, cost: 4}
benefit: b
select: 2
alpha: 0
constraints: [{sum: cost, max: 6}]
