format: 1
ops: [FILL]
cases: 3
seed: 5
