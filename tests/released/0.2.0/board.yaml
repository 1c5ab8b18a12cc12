format: 1
extends: qemu-m4
sources: [fill.c]
operators: [FILL]
require: FILL
defines: {FLIPPED_BIT: 1}
labels: {board: mps2, revision: 2}
stack: 0x2000
timeout: 7.5
