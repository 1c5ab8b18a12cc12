description: FULLY_CONNECTED with the DSP instructions of a Cortex-M4
extends: sim-m4
sources: [fully_connected_dsp.c]
operators: [FULLY_CONNECTED]
require: [FULLY_CONNECTED]
