# Synthetic. The test writes the table. Never change this file, or the result beside it.
candidates: indexed.parquet
select: 2
alpha: 0
exclude: [1]
