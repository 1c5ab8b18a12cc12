# Your board: kernelrig run -t target.yaml, from a shell in which `west build` works.
# With no -b, west takes the board from the variable BOARD or from `west config build.board`.
format: 1
name: zephyr
kind: command
port: @PORT@
baud: 115200
build: [west, build, -d, build/board@BOARD@]
elf: build/board/zephyr/zephyr.elf
flash: [west, flash, -d, build/board]
