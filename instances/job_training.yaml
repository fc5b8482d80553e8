# 100 training places among the 445 men of the National Supported Work experiment
# (LaLonde 1986; Dehejia and Wahba 1999). Benefit and base are rough estimates of 1978 earnings in
# dollars, made by make_job_training.py.
candidates: job_training.csv
group: ethnicity
select: 100
alpha: 1
parity:
  - {metric: demographic_parity, tolerance: 0.02}
