# A synthetic round of bursaries in three sizes, made by make_bursaries.py.
candidates: bursaries.csv
id: student
offer: award                  # each student has a row for each award, and gets at most one
columns:
  merit: 60 * exam / 48 + 40 * gpa / 4
  need: income / sqrt(household_size)
  value: merit * sqrt(amount) # a larger award helps more, but not in proportion
benefit: value
base: need
eligible: {gpa: {min: 2.5}, resident: yes}
group: sex
undeclared: [Prefer not to say]
select: {max: 80}
alpha: 1
parity:
  - {metric: demographic_parity, ratio: 0.9, within: faculty}
constraints:
  - {name: budget, sum: amount, max: 240000}
  - {per: campus, max: {north: 45, south: 38}}
  - {where: {sex: female}, within: campus, min: 40%}
