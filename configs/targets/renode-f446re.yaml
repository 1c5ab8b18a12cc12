description: the firmware of nucleo-f446re in Renode
kind: renode
board: nucleo-f446re
cpu: cortex-m4
