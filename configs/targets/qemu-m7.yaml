description: Cortex-M7 in QEMU
kind: qemu
machine: mps2-an500
board: mps2
cpu: cortex-m7
