description: the firmware of nrf52840dk in Renode
kind: renode
board: nrf52840dk
cpu: cortex-m4
