description: Nordic nRF52840 DK, through its J-Link (tried in simulation only)
kind: pyocd
chip: nrf52840
board: nrf52840dk
cpu: cortex-m4
