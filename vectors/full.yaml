# For every operator: some random cases, then as many as it takes to hold every feasible pair of
# its choices and boundary values. `kernelrig pairs` counts them.
format: 1
cases: 32
pairs: true
seed: 0
