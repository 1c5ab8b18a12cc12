description: Cortex-M3 in QEMU
kind: qemu
machine: mps2-an385
board: mps2
cpu: cortex-m3
