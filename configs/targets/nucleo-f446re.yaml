description: ST NUCLEO-F446RE, through its ST-LINK (tried in simulation only)
kind: pyocd
# pyOCD knows the F446 only from a pack that must be downloaded. This chip is built in, and has the
# same flash sectors and flash interface.
chip: stm32f412xe
board: nucleo-f446re
cpu: cortex-m4
