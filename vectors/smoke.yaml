# A few cases of every operator. smoke.lock holds their digests.
format: 1
cases: 16
# These look for a greatest or a least value, and may start from a wrong one.
patterns: 1
patterns_for: [SOFTMAX, LOG_SOFTMAX, REDUCE_MAX, REDUCE_MIN, ARG_MAX, ARG_MIN, MAX_POOL_2D]
seed: 0
