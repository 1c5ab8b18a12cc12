description: Cortex-M4 with its FPU off in QEMU
kind: qemu
machine: mps2-an386
board: mps2
cpu: cortex-m4-nofpu
