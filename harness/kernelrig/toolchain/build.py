"""From build settings to a firmware image."""

import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from kernelrig.errors import InputError, spelling
from kernelrig.shipped import FIRMWARE
from kernelrig.toolchain.abi import check_libraries
from kernelrig.toolchain.build_errors import explain_failure
from kernelrig.toolchain.builtin_engine import builtin_parts
from kernelrig.toolchain.chip_memory import BareChip, link_for
from kernelrig.toolchain.compiler import Compiler, ToolError, cached_file, digest, find_compiler
from kernelrig.toolchain.cpus import CPUS
from kernelrig.toolchain.own_kernels import own_kernels
from kernelrig.toolchain.response_files import spelt_out
from kernelrig.toolchain.settings import BuildSettings
from kernelrig.toolchain.tflm_engine import tflm_parts
from kernelrig.toolchain.user_code import UserCode

_ENGINES = {"builtin": builtin_parts, "tflm": tflm_parts}
_STRICT = ("-Wall", "-Wextra", "-Werror")
# Fusing a multiply with an add changes float results, so it is for the user's flags to ask for.
_BASE = ("-O2", "-g", "-ffp-contract=off", "-ffunction-sections", "-fdata-sections")
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".s")
# Where a compiler looks for headers besides its flags.
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


@dataclass(frozen=True)
class Image:
    path: Path
    compiler: str
    cpu: str
    flags: tuple[str, ...]
    kernels: tuple[str, ...] = ()
    """The operators for which the user's code has a `KR_KERNEL`, linked or not. With TFLM, those
    that call what the user has added to the library, or put in the place of a part of it.
    """
    overrides: tuple[str, ...] = ()
    """Sentences on the functions that two of the user's inputs define."""

    @property
    def provenance(self) -> dict[str, object]:
        return {
            "firmware": self.path.parent.name,
            "compiler": self.compiler,
            "cpu": self.cpu,
            "flags": [*self.flags],
            **({"kernels": [*self.kernels]} if self.kernels else {}),
            **({"overrides": [*self.overrides]} if self.overrides else {}),
        }


def build(
    settings: BuildSettings,
    semihosting: bool = False,
    rtt: bool = False,
    chip: BareChip | None = None,
) -> Image:
    """The link is the board's own, unless another is asked for. `chip` replaces its memory.ld."""
    _check_paths(settings)
    port_flags = ["-DKR_SEMIHOSTING"] if semihosting else ["-DKR_RTT"] if rtt else []
    if chip:
        port_flags += [f"-DKR_RTT_BYTES={chip.ring_bytes}"]
        port_flags += ["-DKR_CHIP_SETUP"] if chip.setup else []
    try:
        spelt = settings.model_copy(update={"flags": spelt_out(settings.flags)})
        with tempfile.TemporaryDirectory(prefix="kernelrig-") as scratch:
            return _build(spelt, port_flags, chip, Path(scratch))
    except ToolError as error:
        raise explain_failure(str(error), settings) from None


def _build(
    settings: BuildSettings, port_flags: list[str], chip: BareChip | None, scratch: Path
) -> Image:
    engine = _ENGINES[settings.engine](settings)
    compiler = find_compiler(settings.compiler)
    cpu, board = CPUS[settings.cpu], board_folder(settings.board)
    machine = _machine_flags(settings, compiler)
    common = [*machine, *_BASE, f"-I{FIRMWARE / 'include'}"]
    user = _user_flags(settings.defines, settings.flags)
    shipped = _shipped_digest(settings, compiler)
    setup = chip.setup if chip else None

    def compiled(source: Path, flags: list[str], last: tuple[str, ...] = ()) -> Path:
        every = _for_language(source, [*common, *flags, *user, *last])
        is_theirs = source in settings.sources or source == setup
        return compiler.compile(source, every, None if is_theirs else shipped)

    port_sources = sorted(board.glob("*.c"))
    if cpu.arch:
        arch = FIRMWARE / "arch"
        port_sources += [*sorted(arch.glob("*.c")), *sorted((arch / cpu.arch).glob("*.c"))]
        port_flags += [f"-I{folder}" for folder in (arch, arch / cpu.arch, FIRMWARE / "drivers")]
        common += ["-ffreestanding"] if compiler.is_zig else []
    units = [(path, [*_STRICT, "-Os"]) for path in sorted(FIRMWARE.glob("runner/*.c"))]
    units += [(path, [*_STRICT, *port_flags]) for path in port_sources]
    if settings.libraries:
        check_libraries(settings, compiled(*units[0]))

    flags = [*(f"-I{folder}" for folder in settings.include), *engine.flags]
    units += [(setup, [*port_flags, *flags])] if setup else []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        theirs = list(pool.map(lambda path: compiled(path, flags), settings.sources))
        # An object that is made for link-time optimisation does not show its symbols.
        has_lto = any(flag.startswith("-flto") for flag in user)
        plain = (
            pool.map(lambda path: compiled(path, flags, ("-fno-lto",)), settings.sources)
            if has_lto
            else theirs
        )
        libraries = {path: path for path in settings.libraries}
        code = dict(zip(settings.sources, plain, strict=True)) | libraries
        own = own_kernels(code)
        units += [(path, [*_STRICT, "-DKR_STOCK", *engine.flags]) for path in engine.sources(own)]
        ours = list(pool.map(lambda unit: compiled(*unit), units))

    user_code = UserCode(code, ours if code else ())
    usual = dict(zip(settings.sources, theirs, strict=True)) | libraries
    inputs = user_code.link_inputs(usual, scratch)
    name = "runner.elf" if cpu.arch else "runner.exe" if sys.platform == "win32" else "runner"
    layout = ["-Wl,--gc-sections"] * (sys.platform == "linux")

    def arguments(without: Collection[Path] = ()) -> list[str]:
        files = [*ours, *(path for origin, path in inputs if origin not in without)]
        return [
            *machine,
            "-O2",
            "-g",
            *layout,
            *map(str, files),
            *engine.link_flags,
            *settings.flags,
        ]

    def link_in(memory: bytes) -> Path:
        if cpu.arch:
            layout[:] = _layout(settings, memory, compiler)
        return compiler.link(name, arguments())

    def link_without(files: Collection[Path]) -> bytes | None:
        try:
            return compiler.linked(name, arguments(files))
        except ToolError:
            return None

    path = link_for(chip, link_in) if chip else link_in(_memory_of(board, settings.cpu))
    if engine.check:
        engine.check(path)
    if code:
        user_code.check_reached(path, settings.listed_inputs, link_without)
    typed = _user_flags(*(settings.words_as_typed(w) for w in (settings.defines, settings.flags)))
    return Image(
        *(path, compiler.version, settings.cpu, (*machine, *_BASE, *typed)),
        kernels=tuple(sorted(own or engine.operators_using(user_code))),
        overrides=tuple(user_code.overrides(path)) if user_code.contested else (),
    )


def _user_flags(defines: Iterable[str], flags: Iterable[str]) -> list[str]:
    return [*(f"-D{name.removeprefix('-D')}" for name in defines), *flags]


def _machine_flags(settings: BuildSettings, compiler: Compiler) -> list[str]:
    cpu = CPUS[settings.cpu]
    # Given two of -mfloat-abi or -mcpu, GCC would link the C library of another processor.
    overridden = {flag.partition("=")[0] for flag in settings.flags if "=" in flag}
    overridden |= {"-march"} if "-mcpu" in overridden and cpu.core else set()
    flags = (cpu.zig if compiler.is_zig else cpu.gcc).split()
    flags = [flag for flag in flags if flag.partition("=")[0] not in overridden]
    if cpu.arch and not compiler.has_libc and not any("specs" in flag for flag in settings.flags):
        flags += ["-ffreestanding", "-nolibc"]
    return flags


def _shipped_digest(settings: BuildSettings, compiler: Compiler) -> str | None:
    """A digest of all the shipped firmware, if our own sources can read nothing but that.

    This spares the usual build from preprocessing some thirty files in every run.
    """
    leads_elsewhere = (
        not compiler.is_zig
        or settings.engine != "builtin"
        or Path(settings.board).is_absolute()
        or not all(re.fullmatch(r"-([ODU]|W[^,]*$|m|std=)\S*", flag) for flag in settings.flags)
        or any(name in os.environ for name in _SEARCH_PATHS)
    )
    if leads_elsewhere:
        return None
    files = sorted(FIRMWARE.rglob("*.[ch]"))
    return digest(*map(str, files), *(path.read_bytes() for path in files))


def _for_language(source: Path, flags: list[str]) -> list[str]:
    """One list of flags serves C and C++, so each is spared what only the other takes."""
    if source.suffix.casefold() in (".cc", ".cpp"):
        own = ["-std=c++17", "-fno-rtti", "-fno-exceptions", "-fno-threadsafe-statics"]
        return own + [flag for flag in flags if not flag.startswith("-std=") or "++" in flag]
    only_cxx = (
        "-std=c++",
        "-std=gnu++",
        "-fno-rtti",
        "-fno-threadsafe-",
        "-fno-use-cxa-",
        "-fperm",
    )
    return ["-std=gnu11", *(flag for flag in flags if not flag.startswith(only_cxx))]


def _memory_of(board: Path, cpu: str) -> bytes:
    if not CPUS[cpu].arch:
        return b""
    if not (board / "memory.ld").is_file():
        raise InputError(f"`board` {board} has no memory.ld, which a {cpu} needs")
    return (board / "memory.ld").read_bytes()


def _layout(settings: BuildSettings, memory: bytes, compiler: Compiler) -> list[str]:
    stack = f"kr_stack_size = {settings.stack};\n".encode() if settings.stack else b""
    script = memory + b"\n" + stack
    script += (FIRMWARE / "arch" / "sections.ld").read_bytes()
    flags = ["-T", str(cached_file("link.ld", script)), "-Wl,--gc-sections", "-Wl,--build-id=sha1"]
    return [*flags, "-Wl,-e,kr_reset_handler"] if compiler.is_zig else [*flags, "-nostartfiles"]


def board_folder(name: str) -> Path:
    if Path(name).is_absolute():
        if not Path(name).is_dir():
            raise InputError(f"`board`: there is no folder {name}")
        return Path(name)
    boards = FIRMWARE / "boards"
    return boards / spelling(name, (folder.name for folder in boards.iterdir()), "board")


def _check_paths(settings: BuildSettings) -> None:
    for key, paths in (("sources", settings.sources), ("libraries", settings.libraries)):
        for path in paths:
            if not path.is_file():
                raise InputError(f"`{key}`: there is no file {path}")
    for path in settings.sources:
        if path.suffix.casefold() not in _SOURCE_SUFFIXES:
            raise InputError(f"`sources`: {path} is not C, C++ or assembly")
    for path in settings.include:
        if not path.is_dir():
            raise InputError(f"`include`: there is no folder {path}")
