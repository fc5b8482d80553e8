# A synthetic citizens' panel, made by make_panel.py.
candidates: panel.csv
benefit: 1
base: 0
alpha: inf
group: education
select: 20
constraints:
- per: sex
  min: {female: 9, male: 9}
  max: {female: 11, male: 11}
- per: age
  min: {18-29: 3, 30-44: 4, 45-64: 6, 65+: 4}
  max: {18-29: 5, 30-44: 6, 45-64: 7, 65+: 5}
- per: education
  min: {basic: 5, secondary: 7, degree: 5}
  max: {basic: 7, secondary: 9, degree: 7}
- per: region
  min: {north: 5, east: 3, south: 5, west: 3}
  max: {north: 7, east: 5, south: 7, west: 5}
- per: area
  min: {urban: 13, rural: 5}
  max: {urban: 15, rural: 7}
- per: disability
  min: {disabled: 3, not disabled: 15}
  max: {disabled: 5, not disabled: 17}
- per: concern
  min: {low: 4, some: 7, high: 6}
  max: {low: 6, some: 9, high: 8}
