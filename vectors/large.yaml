# For every operator: each size in turn at the limits of narrow types and of vector blocks, and
# the shapes of real networks. `full` has these cases too.
format: 1
cases: 0
large: true
seed: 0
