"""Finds operators: ours under this package, others by entry point or in a user's file."""

import functools
import importlib
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path

import kernelrig.ops
from kernelrig.errors import InputError
from kernelrig.ops.operator import Operator

ENTRY_POINTS = "kernelrig.operators"

Operators = Mapping[str, Operator]


def load_operators(plugins: Iterable[Path] = ()) -> Operators:
    operators = dict(_installed())
    for path in plugins:
        _add(operators, _from_file(path), path)
    return operators


@functools.cache
def shipped_operators() -> Operators:
    operators: dict[str, Operator] = {}
    for module in pkgutil.walk_packages(kernelrig.ops.__path__, "kernelrig.ops."):
        operators |= {op.name: op for op in _defined_in(importlib.import_module(module.name))}
    return operators


@functools.cache
def _installed() -> Operators:
    from importlib.metadata import entry_points

    operators = dict(shipped_operators())
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            found = _defined_in(entry.load())
        except Exception as error:
            raise InputError(f"the operator plugin {entry.value} failed: {error!r}") from None
        _add(operators, found, entry.value)
    return dict(sorted(operators.items()))


def _defined_in(loaded: object) -> list[Operator]:
    candidates = [loaded, *vars(loaded).values()]
    return [value for value in candidates if isinstance(value, Operator)]


def _add(operators: dict[str, Operator], found: list[Operator], source: object) -> None:
    # An operator that the plugin imports, to build on it, is not one that it defines.
    new = [op for op in found if operators.get(op.name) is not op]
    if not new:
        raise InputError(f"{source} defines no operator: assign an Operator(...) at its top level")
    for op in new:
        if op.name.casefold() in map(str.casefold, operators):
            raise InputError(f"{source}: there is already an operator {op.name}")
        operators[op.name] = op


def _from_file(path: Path) -> list[Operator]:
    spec = importlib.util.spec_from_file_location(f"kernelrig_plugin_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"there is no Python file {path}")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"cannot load {path}: {located(error)}") from None
    return _defined_in(module)


def located(error: Exception) -> str:
    """An exception from an operator's code on one line, with the last place outside libraries."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = (str(Path(kernelrig.__file__).parent), sys.prefix, sys.base_prefix, "<")
    place = ([f for f in frames if not f.filename.startswith(libraries)] or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
