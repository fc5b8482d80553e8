# Synthetic. With format1.json, it stands for what users have stored: never change either file.
candidates:
  - {id: 007, benefit: 3, base: 1, group: NA, cost: 10.5, ok: yes}
  - {id: b, benefit: 3, base: 1, group: NA, cost: 10.5, ok: yes}
  - {id: c, benefit: 2, base: 4, group: NO, cost: 5, ok: yes}
  - {id: d, benefit: 5, base: 2, group: NO, cost: 30, ok: no}
  - {id: e, benefit: 1, base: 2, group: NO, cost: 1, ok: no}
group: group
qualified: ok
select: {min: 1, max: 60%}
alpha: inf
seed: 5
parity: [{metric: demographic_parity, ratio: 0.6}]
constraints: [{name: budget, sum: cost, max: 20}, {where: {cost: {max: 5}}, min: 25%}]
exclude: [d]
