"""Reading a target file: `extends`, `${VAR}`, and paths relative to the file."""

import glob
import importlib
import itertools
import os
import pkgutil
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kernelrig import shipped
from kernelrig.documents import MAX_BYTES, Document, lower_keys, read_yaml, validate
from kernelrig.errors import InputError, spelling, suggestion
from kernelrig.existing_build.database import NAME as DATABASE
from kernelrig.existing_build.database import is_excluded
from kernelrig.existing_build.keys import with_build
from kernelrig.targets import kinds
from kernelrig.targets.target import BaseTarget
from kernelrig.toolchain.settings import as_defines, as_words
from kernelrig.typed_text import Typed

MAX_EXTENDS = 8
MAX_SOURCES = 10_000

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MEANT_FOR_RESULTS = {"name", "description", "labels"}
_PATH_KEYS = (
    "compile_commands",
    "include",
    "libraries",
    "library",
    "sanitized_libraries",
    "elf",
    "directory",
    "environment",
    "setup",
)
_COMMAND_KEYS = ("build", "flash", "reset", "start")
# These hold a path if they have a slash, and otherwise a shipped name or a program on PATH.
_NAME_OR_PATH_KEYS = ("board", "compiler", "python", "emulator")


def load_target(name: str, arithmetic: Sequence[str] | None = None) -> BaseTarget:
    """`arithmetic` takes the place of that key."""
    path, keys = _described(name, typed := Typed())
    if arithmetic:
        keys["arithmetic"] = " ".join(arithmetic)
    return _target_of(path, keys, typed)


def target_name(name: str) -> str:
    """Raises InputError as `load_target` does, but leaves a build unread, since that takes long."""
    path, keys = _described(name, typed := Typed())
    return str(keys["name"]) if "compile_commands" in keys else _target_of(path, keys, typed).name


def _described(name: str, typed: Typed) -> tuple[Path | str, dict[str, Any]]:
    """The keys that a typed name stands for, after what a message is to call them."""
    path: Path | str
    if keys := _chip_keys(name):
        path = name
        if keys["chip"] == "auto":
            # At once, so that results and history bear the name of the chip that gave them.
            from kernelrig.targets.probe.discovery import chip_on, find_probe

            keys["chip"] = chip_on(find_probe(None))
        stem = keys["chip"]
    elif _is_a_build(name):
        path, keys = name, {"compile_commands": name}
        folder = Path(name).resolve()
        stem = (folder if folder.is_dir() else folder.parent).name or "build"
    else:
        path = shipped.find(name, shipped.TARGETS, "target")
        stem, keys = path.stem, _read(path, (), typed)
    return path, {"name": re.sub(r"^\W|[^\w.+ -]", "_", stem)[:100]} | keys


def _target_of(path: Path | str, keys: dict[str, Any], typed: Typed) -> BaseTarget:
    if "compile_commands" in keys:
        keys = with_build(keys, _shipped_keys, typed)
    if "chip" in keys:
        keys.setdefault("kind", "pyocd")
    elif "directory" in keys or "elf" in keys:
        keys.setdefault("kind", "command")
    elif "port" in keys:
        keys.setdefault("kind", "port")
    if "kind" not in keys:
        raise InputError(f"{path}: {_why_no_kind(keys)}")
    try:
        names = (module.name for module in pkgutil.iter_modules(kinds.__path__))
        keys["kind"] = spelling(str(keys["kind"]).replace("-", "_"), names, "kind")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    module = importlib.import_module(f"{kinds.__name__}.{keys['kind']}")
    schema: type[BaseTarget] = getattr(module, f"{keys['kind'].title().replace('_', '')}Target")
    target = validate(schema, keys, path)
    target.remember(typed)
    return target


def _is_a_build(name: str) -> bool:
    """A compilation database, or a folder that has one and is not named like a shipped target."""
    if name.casefold() in shipped.names(shipped.TARGETS):
        return False
    path = Path(name)
    return path.name.casefold() == DATABASE or (path / DATABASE).is_file()


def _shipped_keys(name: str) -> dict[str, Any]:
    return _read(shipped.find(name, shipped.TARGETS, "target"), (), Typed())


def _chip_keys(name: str) -> dict[str, Any]:
    """What `chip:NAME` stands for. Empty for any other name."""
    prefix, colon, chip = name.casefold().partition(":")
    if not colon or prefix.strip() != "chip":
        return {}
    if not chip.strip():
        raise InputError("name a chip, as in chip:nrf52840 (see `kernelrig list chips`)")
    return {"chip": chip.strip()}


def _why_no_kind(keys: dict[str, Any]) -> str:
    for key in keys:
        if (
            hint := suggestion(key, ("extends", "kind", "port", "chip", "compile_commands"))
        ).startswith("did"):
            return f"unknown key {key!r}: {hint}"
    return "say what it is with `extends: NAME` (see `kernelrig list targets`), `chip` or `port`"


def _read(path: Path, extended_by: tuple[Path, ...], typed: Typed) -> dict[str, Any]:
    if path.resolve() in extended_by:
        raise InputError(f"{path} extends itself")
    if len(extended_by) > MAX_EXTENDS:
        raise InputError(f"{path}: `extends` goes deeper than the limit of {MAX_EXTENDS} files")
    keys = _expanded(read_yaml(path), path, typed)
    validate(Document, {"format": keys.get("format", 1)}, path)
    if not keys.keys().isdisjoint(_COMMAND_KEYS) or str(keys.get("kind")).casefold() == "arduino":
        # Commands run in the folder of the file that names them.
        keys.setdefault("directory", ".")
    for key, value in keys.items():
        if key == "sources":
            keys[key] = _sources(value, path, typed)
        elif key == "generate" and isinstance(value, list):
            keys[key] = [_anchored_if_there(each, path.parent.absolute()) for each in value]
        elif key == "options" and isinstance(value, dict):
            options = keys[key] = lower_keys(value)
            if "pack" in options:
                options["pack"] = _anchored(options["pack"], path.parent.absolute())
        elif key in _PATH_KEYS or (key in _NAME_OR_PATH_KEYS and re.search(r"[/\\]", str(value))):
            keys[key] = _anchored(value, path.parent.absolute())
    if (base := keys.pop("extends", None)) is None:
        return keys
    if chip := _chip_keys(str(base)):
        return chip | keys
    try:
        base_path = shipped.find(str(base), shipped.TARGETS, "target", path.parent)
    except InputError as error:
        raise InputError(f"{path}: `extends`: {error}") from None
    inherited = _read(base_path, (*extended_by, path.resolve()), typed)
    return {key: v for key, v in inherited.items() if key not in ("name", "description")} | keys


def _expanded(keys: dict[str, Any], source: Path, typed: Typed) -> dict[str, Any]:
    """With each `${VAR}` replaced from the environment."""
    added = 0

    def variable(match: re.Match[str]) -> str:
        nonlocal added
        if not (text := os.environ.get(match[1])):
            raise InputError(f"{source} uses {match[0]}: set that environment variable")
        if (added := added + len(text)) > MAX_BYTES:
            raise InputError(f"{source}: its variables add over the limit of {MAX_BYTES} bytes")
        return text

    def expand(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(expand, value))
        if isinstance(value, dict):
            return {key: expand(item) for key, item in value.items()}
        has_variable = isinstance(value, str) and "${" in value
        return _VARIABLE.sub(variable, value) if has_variable else value

    expanded = {key: expand(value) for key, value in keys.items()}
    for key in keys.keys() - _MEANT_FOR_RESULTS:
        split = {"flags": as_words, "header_flags": as_words, "defines": as_defines}.get(key)
        for word in (
            each for each in _texts(split(keys[key]) if split else keys[key]) if "${" in each
        ):
            typed.variables |= {
                os.environ[name]: f"${{{name}}}"
                for name in _VARIABLE.findall(word)
                if name in os.environ
            }
            value = _VARIABLE.sub(lambda found: os.environ.get(found[1], ""), word)
            is_line = split and isinstance(keys[key], str)
            typed.words |= dict.fromkeys(value.split() if is_line else [value], word)
    return expanded


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _sources(value: Any, file: Path, typed: Typed) -> Any:
    """With each pattern replaced by the files that match it, sorted, and each file only once.

    A pattern that begins with `!` takes files away, wherever it stands in the list.
    """
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in names):
        return value
    folder = Path(glob.escape(str(file.parent.absolute())))
    anchored = (_anchored(name[1:], folder) for name in names if name[:1] == "!")
    exclusions = [posixpath.normpath(Path(each).as_posix()) for each in anchored]
    matches = []
    for name in (each for each in names if each[:1] != "!"):
        matches.append([f for f in _matches(name, file) if not is_excluded(Path(f), exclusions)])
        if not matches[-1]:
            raise InputError(f"{file}: `sources`: a pattern with `!` excludes all of {name}")
    # A file is read before the one that it extends, whose key it replaces.
    if not (typed.patterns or typed.exclusions):
        typed.patterns, typed.exclusions = matches, exclusions
    return list(dict.fromkeys(itertools.chain.from_iterable(matches)))


def _matches(name: str, file: Path) -> list[str]:
    folder = file.parent.absolute()
    pattern = os.path.expanduser(name)  # noqa: PTH111
    if not re.search(r"[*?[]", name) or os.path.isfile(folder / pattern):  # noqa: PTH113
        return [str(folder / pattern)]
    # Path.glob takes no absolute pattern, and would match an editor's hidden files.
    found = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    paths = [folder / each for each in itertools.islice(found, MAX_SOURCES + 1)]
    if len(paths) > MAX_SOURCES:
        raise InputError(f"{file}: `sources`: {name} matches over the limit of {MAX_SOURCES} files")
    if not (files := sorted((path for path in paths if path.is_file()), key=Path.as_posix)):
        raise InputError(f"{file}: `sources`: no file matches {name} in {folder}")
    return list(map(str, files))


def _anchored_if_there(argument: Any, folder: Path) -> Any:
    """For a command that runs in another folder. A bare word is a name only if it is a file's."""
    if not isinstance(argument, str) or "\0" in argument:
        return argument
    exists = os.path.exists if re.search(r"[/\\]", argument) else os.path.isfile
    return path if exists(path := _anchored(argument, folder)) else argument


def _anchored(value: Any, folder: Path) -> Any:
    """Links are left as they are: a virtual environment's python is one."""
    if isinstance(value, list):
        return [_anchored(item, folder) for item in value]
    return str(folder / os.path.expanduser(value)) if isinstance(value, str) else value  # noqa: PTH111
