"""The options of pyOCD that a target may set. None of them erases a chip or runs a script."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from kernelrig.documents import Section, Several, lower_keys, one_of

_ERASING = ("auto_unlock", "chip_erase")
_MODES = ("halt", "pre-reset", "under-reset", "attach")
_RESETS = ("default", "hardware", "system", "core", "sysresetreq", "vectreset", "emulated")


def _hertz(value: object) -> int:
    found = re.fullmatch(r"(\d{1,10}(?:\.\d+)?) *([km]?)(?:hz)?", str(value).strip().casefold())
    if not found:
        raise ValueError(f"give hertz, as in 4000000 or 4MHz, not {str(value)[:40]!r}")
    return round(float(found[1]) * {"": 1, "k": 1000, "m": 1_000_000}[found[2]])


_Seconds = Annotated[float, Field(ge=0, le=600)]


class ProbeOptions(Section):
    connect_mode: Annotated[str, one_of(_MODES, "`connect_mode`")] | None = None
    frequency: Annotated[int, Field(ge=1000, le=10**8), BeforeValidator(_hertz)] | None = None
    pack: Several[Path] = ()
    reset_type: Annotated[str, one_of(_RESETS, "`reset_type`")] | None = None
    dap_protocol: Annotated[str, one_of(("default", "swd", "jtag"), "protocol")] | None = None
    hold_time: _Seconds | None = Field(default=None, alias="reset.hold_time")
    post_delay: _Seconds | None = Field(default=None, alias="reset.post_delay")
    prefer_v1: bool | None = Field(default=None, alias="cmsis_dap.prefer_v1")
    jlink_device: str | None = Field(
        default=None, alias="jlink.device", pattern=r"^[\w+. -]{1,80}$"
    )
    jlink_power: bool | None = Field(default=None, alias="jlink.power")

    @model_validator(mode="before")
    @classmethod
    def _never_erases(cls, keys: object) -> object:
        for key in lower_keys(keys) if isinstance(keys, Mapping) else ():
            if key in _ERASING:
                raise ValueError(f"`{key}` cannot be set: only `allow_mass_erase` erases a chip")
        return {} if keys is None else keys

    @model_validator(mode="after")
    def _packs_exist(self) -> "ProbeOptions":
        for path in self.pack:
            if not path.exists():
                raise ValueError(f"`pack`: there is no file {path}")
        return self

    def for_pyocd(self) -> dict[str, object]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
