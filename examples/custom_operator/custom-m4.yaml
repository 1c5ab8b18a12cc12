description: a custom operator's kernel on a Cortex-M4
extends: sim-m4
sources: [pre_emphasis.c]
require: [PreEmphasis]
