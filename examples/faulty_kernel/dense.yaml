extends: sim-m4
sources: [dense.c]
