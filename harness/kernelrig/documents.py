"""Reading the YAML files that users write, with errors that name the file and the key."""

import contextlib
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import pydantic
import yaml

from kernelrig.errors import InputError, spelling, suggestion
from kernelrig.files import limited

MAX_BYTES = 1 << 20
MAX_DEPTH = 16
MAX_VALUES = 100_000

T = TypeVar("T")
M = TypeVar("M", bound=pydantic.BaseModel)


class Unquoted(str):
    """Text that YAML would have read as a number, a truth value or a date.

    It stays as it was typed, since `1.10`, `0x10` and `OFF` mean something else once converted.
    A key that takes a number or a truth value converts it.
    """


class _Loader(yaml.SafeLoader):
    def unquoted(self, node: Any) -> Unquoted:
        return Unquoted(self.construct_scalar(node))

    def nothing(self, node: Any) -> str | None:
        """In capitals it is C's macro."""
        return "NULL" if node.value == "NULL" else None


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.unquoted)
_Loader.add_constructor("tag:yaml.org,2002:null", _Loader.nothing)


def _takes_a_number(annotation: object) -> bool:
    plain = annotation in (bool, int, float) or isinstance(annotation, int)
    return plain or any(map(_takes_a_number, get_args(annotation)))


def _as_list(value: object) -> object:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


Several = Annotated[tuple[T, ...], pydantic.BeforeValidator(_as_list)]
"""A list that may also be written as its only item, or left empty."""


Names = dict[
    str, Annotated[str, pydantic.BeforeValidator(lambda v: "null" if v is None else str(v))]
]
"""The user's own names with their values, both as they were typed."""


def one_of(valid: Iterable[str], what: str) -> pydantic.BeforeValidator:
    """Validates a name in any letter case and gives its proper spelling."""
    names = tuple(valid)

    def spelt(name: object) -> str:
        if name is None:
            raise ValueError(f"it has no value: {suggestion('', names)}")
        return spelling(str(name), names, what)

    return pydantic.BeforeValidator(spelt)


class Section(pydantic.BaseModel):
    """A mapping with fixed keys."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: object) -> object:
        if not isinstance(value, Mapping):
            return value
        keys = lower_keys(value)
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key, item in keys.items():
            if key not in fields:
                raise ValueError(f"unknown key {key!r}: {suggestion(key, fields)}")
            if isinstance(item, Unquoted) and _takes_a_number(fields[key].annotation):
                with contextlib.suppress(yaml.YAMLError):
                    keys[key] = yaml.safe_load(str(item))
        return keys


class Document(Section):
    """A whole file. One that leaves `format` out has format 1."""

    format: Literal[1] = 1


def lower_keys(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).casefold(): value for key, value in mapping.items()}


def read_yaml(path: Path) -> dict[str, Any]:
    text = limited(path, MAX_BYTES).read_bytes()
    try:
        _check_tree(yaml.compose(text, yaml.SafeLoader))
        content = yaml.load(text, _Loader)
    except RecursionError:
        raise InputError(f"{path}: nested deeper than the limit of {MAX_DEPTH} levels") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        raise InputError(f"{path}{line}: not valid YAML: {cause}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: save it as UTF-8 ({str(error).splitlines()[0]})") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected `key: value` lines, found {reprlib.repr(content)}")
    return lower_keys(content)


def _check_tree(root: yaml.Node | None) -> None:
    """Applies the limits with aliases expanded, and refuses a key that would hide another."""
    pending, characters = [(root, 1)], 0
    for _ in range(MAX_VALUES):
        if len(pending) > MAX_VALUES:
            break
        if not pending:
            return
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise ValueError(f"nested deeper than the limit of {MAX_DEPTH} levels")
        if isinstance(node, yaml.ScalarNode):
            if (characters := characters + len(node.value)) > MAX_BYTES:
                raise ValueError(f"its aliases make it longer than the limit of {MAX_BYTES} bytes")
        elif isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                line = key.start_mark.line + 1
                if not isinstance(key, yaml.ScalarNode):
                    raise ValueError(f"line {line}: a key must be a plain name")
                if key.value.casefold() in seen:
                    raise ValueError(f"line {line}: the key {key.value!r} is given twice")
                seen.add(key.value.casefold())
                characters += len(key.value)
                pending.append((value, depth + 1))
    raise ValueError(f"more than the limit of {MAX_VALUES} values")


def validate(schema: type[M], content: object, source: object) -> M:
    try:
        return schema.model_validate(content)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except pydantic.ValidationError as error:
        raise InputError(f"{source}: {_describe(error.errors()[0])}") from None


def _describe(problem: Mapping[str, Any]) -> str:
    place = " ".join(f"item {p + 1}" if isinstance(p, int) else f"`{p}`" for p in problem["loc"])
    if problem["type"] == "missing":
        return f"{place} is missing"
    if problem["loc"] == ("format",) and isinstance(problem["input"], int):
        (current,) = get_args(Document.model_fields["format"].annotation)
        seen = reprlib.repr(problem["input"])
        return f"it has format {seen} and this kernelrig reads format {current}: upgrade kernelrig"
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    else:
        cause = f"{problem['msg'].lower()}, not {reprlib.repr(problem['input'])}"
    return f"{place}: {cause}" if place else cause
