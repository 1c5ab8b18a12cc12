description: Cortex-M55 with Helium in QEMU
kind: qemu
machine: mps3-an547
board: mps3-an547
cpu: cortex-m55
