# Your board: kernelrig run -t target.yaml. Check it first with kernelrig doctor -t target.yaml.
# Each command is a list of arguments, run in this file's folder without a shell.
format: 1
name: board
kind: command
port: /dev/ttyACM0  # or COM3, or any pyserial URL
baud: 115200

# With none of what follows, kernelrig talks to whatever firmware the board already runs.
# build: [cmake, --build, ../build]
# elf: ../build/firmware.elf
# flash: [openocd, -f, board/st_nucleo_f4.cfg, -c, "program {elf} verify reset exit"]
# reset: [openocd, -f, board/st_nucleo_f4.cfg, -c, "init; reset run; exit"]
