"""One compiler, run with its results cached."""

import hashlib
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from kernelrig.errors import RigError

_TIMEOUT = 900
_HEADERS = (".h", ".hpp", ".inc")
# zig turns these into -O0, -O2 or -Os without a word, and code that was never built would pass.
_LEVELS_FOR_ZIG = {
    "-O1": "-O",
    "-O3": "-O2 -Xclang -O3",
    "-Ofast": "-O2 -Xclang -O3 -ffast-math",
    "-Og": "-O -Xclang -Og",
    "-Oz": "-Os -Xclang -Oz",
}


class ToolError(RigError):
    """A compiler or linker failed. The message is its output."""


def cache_folder() -> Path:
    chosen = os.environ.get("KERNELRIG_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("kernelrig")


def digest(*parts: str | bytes) -> str:
    data = (part if isinstance(part, bytes) else os.fsencode(part) for part in parts)
    return hashlib.sha256(b"\0".join(data)).hexdigest()[:24]


def cached_file(name: str, content: bytes, executable: bool = False) -> Path:
    """A file in a folder named after its content, so that no build ever sees it change."""
    path = cache_folder() / "files" / digest(content) / name
    if not path.is_file() or path.read_bytes() != content:
        _write_whole(path, content, 0o755 if executable else 0o644)
    return path


def _write_whole(path: Path, content: bytes, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
    Path(file.name).chmod(mode)
    Path(file.name).replace(path)


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    version: str

    @property
    def is_zig(self) -> bool:
        return "ziglang" in self.command

    @property
    def has_libc(self) -> bool:
        return self.is_zig or Path(self.run(["-print-file-name=libc.a"]).strip()).is_absolute()

    def run(self, arguments: Sequence[str], folder: Path | None = None) -> str:
        zig_cache = str(cache_folder() / "zig")
        env = {"ZIG_GLOBAL_CACHE_DIR": zig_cache, "ZIG_LOCAL_CACHE_DIR": zig_cache} | {**os.environ}
        try:
            done = subprocess.run(
                [*self.command, *arguments],
                cwd=folder,
                env=env | {"LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_TIMEOUT,
            )
        except (subprocess.TimeoutExpired, OSError) as error:
            raise RigError(f"cannot run {self.command[0]}: {error}") from None
        if done.returncode:
            raise ToolError((done.stderr or done.stdout).strip())
        return done.stdout

    def compile(self, source: Path, flags: Sequence[str]) -> Path:
        """The object file, reused only while the source and all that it included are the same."""
        flags = _for_zig(flags) if self.is_zig else flags
        key = digest(self.version, *self.command, str(source), *flags, *_headers_in_reach(flags))
        manifest = cache_folder() / "manifests" / f"{key}.json"
        if known := _reusable(manifest):
            return known
        begun = time.time()
        with tempfile.TemporaryDirectory() as scratch:
            output, rule = Path(scratch, "unit.o"), Path(scratch, "unit.d")
            self.run([*flags, "-MD", "-MF", str(rule), "-c", str(source), "-o", str(output)])
            inputs = [source, *_prerequisites(os.fsdecode(rule.read_bytes()))]
            result = cached_file(f"{source.stem}.o", output.read_bytes())
        # A file that was saved meanwhile may not be the one that the compiler read.
        if all(path.stat().st_mtime < begun for path in inputs):
            record = {"object": str(result), "inputs": _digests(inputs)}
            _write_whole(manifest, json.dumps(record).encode())
        return result

    def link(self, name: str, arguments: Sequence[str]) -> Path:
        """Always links, so that no change to a library can go unseen."""
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, name)
            self.run([*arguments, "-o", str(output)])
            return cached_file(name, output.read_bytes(), executable=True)


def _for_zig(flags: Sequence[str]) -> list[str]:
    """The last optimisation level is the one that counts."""
    levels = [i for i, flag in enumerate(flags) if flag[:2] == "-O" and flags[i - 1] != "-Xclang"]
    words = list(flags)
    for last in levels[-1:]:
        words[last : last + 1] = _LEVELS_FOR_ZIG.get(words[last], words[last]).split()
    return words


def _digests(paths: Iterable[Path]) -> dict[str, str]:
    return {str(path): digest(path.read_bytes()) for path in paths}


def _reusable(manifest: Path) -> Path | None:
    try:
        record = json.loads(manifest.read_bytes())
        result = Path(record["object"])
        whole = digest(result.read_bytes()) == result.parent.name
        return (
            result if whole and _digests(map(Path, record["inputs"])) == record["inputs"] else None
        )
    except (OSError, ValueError):
        return None


def _headers_in_reach(flags: Sequence[str]) -> list[str]:
    """A new header in an include folder may hide one that was found further along the path."""
    folders = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
    return sorted(str(path) for f in folders for path in f.glob("*") if path.suffix in _HEADERS)


def _prerequisites(rule: str) -> list[Path]:
    """The files that a make rule from -MD names after its colon."""
    words = re.findall(r"(?:\\[ #]|\S)+", re.sub(r"\\\r?\n", " ", rule).partition(": ")[2])
    return [Path(re.sub(r"\\([ #])", r"\1", w).replace("$$", "$")).absolute() for w in words]


def find_compiler(name: str) -> Compiler:
    if name.casefold() == "zig":
        version = importlib.metadata.version("ziglang")
        return Compiler((sys.executable, "-P", "-m", "ziglang", "cc"), f"zig {version}")
    path = shutil.which(name)
    if path is None:
        package = re.sub(r"(.+)-gcc$", r"gcc-\1", Path(name).name)
        raise RigError(
            f"the compiler {name} was not found: install it (Debian: sudo apt-get install "
            f"{package}), or change the target's `compiler`"
        )
    return Compiler((path,), Compiler((path,), "").run(["--version"]).partition("\n")[0])
