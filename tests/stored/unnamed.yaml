# Synthetic. It has neither ids nor a seed. Never change it, or the results named after it.
candidates: [{name: a, benefit: 2}, {name: b, benefit: 1}, {name: c, benefit: 1}, {name: d, benefit: 1},
  {name: e, benefit: 1}, {name: f, benefit: 1}, {name: g, benefit: 1}, {name: h, benefit: 1}]
select: 3
alpha: 0
