description: Cortex-M4 in QEMU, over UART0 and pyserial
extends: qemu-m4
link: uart
