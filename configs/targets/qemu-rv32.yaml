description: RV32IMAC in QEMU
kind: qemu
machine: virt
board: riscv-virt
cpu: rv32imac
