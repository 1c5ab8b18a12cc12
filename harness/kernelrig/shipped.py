"""Where the firmware sources, targets and suites that come with kernelrig are."""

from pathlib import Path

from kernelrig.errors import InputError, spelling

_PACKAGE = Path(__file__).parent
# A wheel carries these folders inside the package; a checkout has them at its root.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]

FIRMWARE = _ROOT / "firmware"
TARGETS = _ROOT / "configs" / "targets"
KNOWN_FAILURES = {
    "shipped": _ROOT / "configs" / "known-failures.yaml",
    "cmsis-nn": _ROOT / "configs" / "known-failures-cmsis-nn.yaml",
}
"""By the name that --known takes."""
SUITES = _ROOT / "vectors"


def names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def find(name: str, folder: Path, what: str, relative_to: Path = Path()) -> Path:
    """The shipped file that a bare name stands for, or else the user's file at that path."""
    path = relative_to / name
    if name.casefold() not in names(folder):
        if path.is_file():
            return path
        if path.suffix.casefold() in (".yaml", ".yml") or len(Path(name).parts) > 1:
            raise InputError(f"there is no {what} file {path}")
    return folder / f"{spelling(name, names(folder), what)}.yaml"
