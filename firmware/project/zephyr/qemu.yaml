# The same application on QEMU's Cortex-M3, to try before any board: kernelrig run -t qemu.yaml
format: 1
name: zephyr-qemu
kind: command
build: [west, build, -d, build/qemu, -b, mps2/an385]
elf: build/qemu/zephyr/zephyr.elf
start: [qemu-system-arm, -M, mps2-an385, -nodefaults, -nic, none, -display, none, -serial, stdio,
        -kernel, "{elf}"]
