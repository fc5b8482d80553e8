# The 15 people of J. Hooker, V. Chen and D. Leben, "Assessing Group Fairness with Social Welfare
# Optimization" (ISAIM 2024). Bases of 2 and 1 reproduce the talk's differentials.
select: 9
alpha: 0.7
group: group
parity:
  - {metric: demographic_parity, tolerance: 0}
candidates:
  - {id: M1, group: majority, benefit: 1.5, base: 2}
  - {id: M2, group: majority, benefit: 1.4, base: 2}
  - {id: M3, group: majority, benefit: 1.3, base: 2}
  - {id: M4, group: majority, benefit: 1.2, base: 2}
  - {id: M5, group: majority, benefit: 1.1, base: 2}
  - {id: M6, group: majority, benefit: 1.0, base: 2}
  - {id: M7, group: majority, benefit: 0.9, base: 2}
  - {id: M8, group: majority, benefit: 0.8, base: 2}
  - {id: M9, group: majority, benefit: 0.7, base: 2}
  - {id: M10, group: majority, benefit: 0.6, base: 2}
  - {id: P1, group: protected, benefit: 1.0, base: 1}
  - {id: P2, group: protected, benefit: 0.8, base: 1}
  - {id: P3, group: protected, benefit: 0.6, base: 1}
  - {id: P4, group: protected, benefit: 0.4, base: 1}
  - {id: P5, group: protected, benefit: 0.2, base: 1}
