"""A target whose firmware kernelrig builds."""

from pathlib import Path

from kernelrig.targets.target import BaseTarget
from kernelrig.toolchain.build import Image, build
from kernelrig.toolchain.recipe import Recipe


class FirmwareTarget(BaseTarget, Recipe):
    @property
    def semihosting(self) -> bool:
        return False

    def image(self) -> Image:
        return build(self, self.semihosting)

    def build(self) -> Path:
        return self.image().path
