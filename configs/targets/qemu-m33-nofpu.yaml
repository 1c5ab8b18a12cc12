description: Cortex-M33 with its FPU off in QEMU
kind: qemu
machine: mps2-an505
board: mps2-an505
cpu: cortex-m33-nofpu
