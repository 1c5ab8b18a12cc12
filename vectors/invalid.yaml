# Malformed models, whose right answer is a refusal. Each flaw comes up at least twice.
format: 1
valid: false
cases: 20
seed: 0
