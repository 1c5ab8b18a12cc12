"""What pyOCD's data leaves out about families of chips, or has wrong.

None of it was tried on silicon. What is missing here shows at the start of a run, when the core,
the RAM and the chip's staying up are all checked.
"""

import re
from dataclasses import dataclass, fields

_KB = 1024


@dataclass(frozen=True)
class Family:
    cpu: str = ""
    ram: range | None = None
    needs_setup: str = ""
    """What stops the runner unless a `setup` file deals with it."""
    boot_header: str = ""
    """What an image in flash would need, and ours lacks. Such a chip runs it only from RAM."""
    has_checksum: bool = False
    """Its boot ROM wants the first eight vectors to add up to zero."""
    flash_settings: tuple[int, bytes] | None = None
    """An address, and bytes that must be flashed there along with the image."""


def _ram(start: int, kb: int) -> Family:
    return Family(ram=range(start, start + kb * _KB))


_WATCHDOG = "a watchdog that is on from reset"
_KINETIS = r"m?k(\d|[elmvw]\d)|s32k1"
# The flash configuration field as it is when erased, except for FSEC, which would lock the chip.
_KINETIS_UNSECURED = b"\xff" * 12 + b"\xfe\xff\xff\xff"

# By a pattern for the start of pyOCD's name. The first row that gives a fact wins.
_FAMILIES = (
    (r"lpc11|stm32f0|w7500", Family("cortex-m0")),
    (r"cy8c64.*_cm4", Family("cortex-m4")),
    (r"cy8c6\w\w\w(_|$)|hc32[fl](0|1[39])|hc32l1|hc32[fm]1[26]0", Family("cortex-m0plus")),
    (r"lpc8|rp2040|stm32l0|ytm32b1l", Family("cortex-m0plus")),
    (r"air32f1|max32600|ncs36510|rtl8195|stm32f1", Family("cortex-m3")),
    (r"cc3220", Family("cortex-m4-nofpu")),
    (r"lpc4[03]|m4[68]7|rtl8762c|stm32f4[123]", Family("cortex-m4")),
    (r"s5js100|s32k344", Family("cortex-m7-sp")),
    (r"mimxrt10[2-6]|mimxrt1170_cm7|stm32f767|stm32h7[2-5b]", Family("cortex-m7")),
    (r"m2354|m2[56]", Family("cortex-m23")),
    (r"mps2_an521", Family("cortex-m33-nodsp")),
    (r"rp2350|ytm32b1m", Family("cortex-m33")),
    (r"stm32f103rc$", _ram(0x20000000, 48)),
    (r"stm32f4[23]9xg$", _ram(0x20000000, 192)),
    # pyOCD gives each kind of FlexRAM its largest size. These are the sizes after reset.
    (r"mimxrt101[05]$", _ram(0x20200000, 64)),
    (r"mimxrt102[04]$", _ram(0x20200000, 128)),
    (r"mimxrt1050", _ram(0x20200000, 256)),
    (r"mimxrt106[04]$", _ram(0x20200000, 512)),
    (r"mimxrt1170", _ram(0x20240000, 512)),
    (r"mps2_an521", _ram(0x38000000, 2048)),
    (r"s32k3", Family(needs_setup=f"{_WATCHDOG}, and RAM with ECC that must first be written")),
    (rf"{_KINETIS}|cy8c6|ytm32|msp432p|atsam([34]|[esv]7)", Family(needs_setup=_WATCHDOG)),
    (r"k32[wl][03]", Family(boot_header="settings in a flash of their own")),
    (_KINETIS, Family(flash_settings=(0x400, _KINETIS_UNSECURED))),
    (r"rp2040", Family(boot_header="a second-stage boot loader")),
    (r"cy8c64", Family(boot_header="a signature")),
    (
        r"cc32|lpc(18|43|55)|mimxrt|musca|ncs36510|rp2350|rtl8|s32k3|s5js100",
        Family(boot_header="a boot header"),
    ),
    (r"lpc", Family(has_checksum=True)),
)


def family_of(chip: str) -> Family:
    rows = [row for pattern, row in _FAMILIES if re.match(pattern, chip)]
    facts = (
        next((fact for row in rows if (fact := getattr(row, each.name))), each.default)
        for each in fields(Family)
    )
    return Family(*facts)  # type: ignore[arg-type]
