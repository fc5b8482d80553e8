# Synthetic. It has no ids, and labels that files spell in several ways. Never change it, or the
# results named after it.
candidates: [{name: a, local: TRUE, ward: 10}, {name: b, local: TRUE, ward: 9}, {name: c, local: TRUE, ward: 9},
  {name: d, local: FALSE, ward: 10}, {name: e, local: FALSE, ward: 9}, {name: f, local: TRUE, ward: 10},
  {name: g, local: FALSE, ward: 10}, {name: h, local: TRUE, ward: 9}]
benefit: 1
group: [ward, local]
select: 3
alpha: 0
