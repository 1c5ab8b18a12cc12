description: Cortex-M0 with 16 kB of RAM in QEMU
kind: qemu
machine: microbit
board: microbit
cpu: cortex-m0
