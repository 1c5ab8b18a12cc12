# A few cases of every operator. smoke.lock holds their digests.
format: 1
cases: 16
seed: 0
