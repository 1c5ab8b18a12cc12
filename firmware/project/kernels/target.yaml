# Builds @FILE@ into the runner, on an emulated Cortex-M4.
format: 1
extends: sim-m4
sources: [@FILE@]
operators: [@OPERATOR@]
require: [@OPERATOR@]
