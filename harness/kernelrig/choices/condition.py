"""Conditions on a case's params, such as `batch > 1 and has_bias`.

The text is parsed with Python's grammar and walked here; nothing in it is ever executed.
"""

import ast
import functools
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from kernelrig.choices.record import Params, Value
from kernelrig.errors import InputError, suggestion

MAX_CHARACTERS = 1000
MAX_DEPTH = 32

_BINARY: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_COMPARISONS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"min": min, "max": max, "abs": abs}
_WORDS = {"true": True, "false": False, "neighbours": False}
"""Names that every condition may use, with their values in a case that does not have them."""
_ALLOWED = (
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.USub, ast.BinOp, ast.Compare),
    *(ast.Call, ast.Name, ast.Load, ast.Constant, ast.Tuple, ast.List, *_BINARY, *_COMPARISONS),
)
_GRAMMAR = "use names, numbers, 'text', comparisons, in, and, or, not, + - * // %, min, max, abs"


@dataclass(frozen=True)
class Condition:
    text: str
    names: frozenset[str]
    _tree: ast.expr

    def decide(self, params: Params) -> bool | None:
        """None if the answer needs a name that `params` lacks."""
        result = self._evaluated(self._tree, params)
        return None if result is None else bool(result)

    def _evaluated(self, node: ast.expr, params: Params) -> Any:
        try:
            return _value(node, params)
        except TypeError:
            raise InputError(f"the condition {self.text!r} mixes text and numbers") from None

    def holds(self, params: Params) -> bool:
        return self.decide(params) is True

    def also(self, other: "Condition | None") -> "Condition":
        """The condition that both hold."""
        if other is None:
            return self
        tree = ast.BoolOp(ast.And(), [self._tree, other._tree])
        return Condition(f"({self.text}) and ({other.text})", self.names | other.names, tree)

    @property
    def conjuncts(self) -> list[str]:
        """The parts that must all hold, each fit to be joined to others by `and`."""

        def parts(node: ast.expr) -> list[str]:
            if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
                return [text for each in node.values for text in parts(each)]
            text = ast.unparse(node)
            return [f"({text})" if isinstance(node, ast.BoolOp) else text]

        return parts(self._tree)

    def named_values(self) -> Iterator[tuple[str, Value]]:
        """Each name with a value that it is said to equal, or not to, as in `padding != 'same'`."""
        for node in ast.walk(self._tree):
            if not isinstance(node, ast.Compare):
                continue
            sides = [node.left, *node.comparators]
            for op, left, right in zip(node.ops, sides, sides[1:], strict=False):
                if isinstance(op, ast.Eq | ast.NotEq):
                    pairs = [(left, right), (right, left)]
                elif isinstance(op, ast.In | ast.NotIn):
                    pairs = [(left, item) for item in getattr(right, "elts", [right])]
                else:
                    continue
                for name, other in pairs:
                    is_choice = isinstance(name, ast.Name) and name.id in self.names
                    if is_choice and (value := self._constant(other)) is not None:
                        yield ast.unparse(name), value

    def _constant(self, node: ast.expr) -> Any:
        """None if it depends on a choice."""
        value = self._evaluated(node, {})
        return None if isinstance(value, list) else value

    def check_names(self, valid: Iterable[str]) -> None:
        """Refuses a name that no case has, since the condition would quietly never hold."""
        spellings = {name.casefold() for name in valid}
        for name in sorted(self.names - spellings):
            hint = suggestion(name, spellings)
            if re.search(rf"(=|\bin\b[^)\]]*)\s*\b{re.escape(name)}\b", self.text.casefold()):
                hint += f" (if it is text, write '{name}' in quotes)"
            raise InputError(f"unknown choice {name!r} in the condition {self.text!r}: {hint}")


@functools.lru_cache(256)
def parse_condition(text: str) -> Condition:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a condition may have {MAX_CHARACTERS} characters, not {len(text)}")
    text = " ".join(text.split())
    try:
        tree = ast.parse(text.casefold(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"cannot read the condition {text!r}: {_GRAMMAR}") from None
    return Condition(text, frozenset(_names(tree, text, 1) - set(_WORDS)), tree)


def _names(node: ast.AST, text: str, depth: int) -> set[str]:
    if depth > MAX_DEPTH:
        raise InputError(f"the condition {text!r} is nested over {MAX_DEPTH} levels deep")
    allowed = isinstance(node, _ALLOWED)
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):
        allowed = isinstance(node.func, ast.Name) and node.func.id in _FUNCTIONS
        children.remove(node.func)
    elif isinstance(node, ast.Constant):
        allowed = isinstance(node.value, int | float | str)
    if not allowed:
        raise InputError(f"cannot read the condition {text!r}: {_GRAMMAR}")
    if isinstance(node, ast.Name):
        return {node.id}
    return {name for child in children for name in _names(child, text, depth + 1)}


def _value(node: ast.expr, params: Params) -> Any:
    """Three-valued: None stands for "unknown", and spreads unless `and` or `or` settles it."""
    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            value = params.get(node.id, _WORDS.get(node.id))
            return value.casefold() if isinstance(value, str) else value
        case ast.BoolOp():
            settles = isinstance(node.op, ast.Or)
            parts = [_value(part, params) for part in node.values]
            if any(part is not None and bool(part) == settles for part in parts):
                return settles
            return None if None in parts else not settles
    operands = [
        _value(child, params)
        for child in (node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node))
        if isinstance(child, ast.expr)
    ]
    return None if None in operands else _apply(node, operands)


def _apply(node: ast.expr, operands: list[Any]) -> Any:
    match node:
        case ast.UnaryOp(op=ast.Not()):
            return not operands[0]
        case ast.UnaryOp():
            return -operands[0]
        case ast.BinOp():
            if not all(isinstance(operand, int | float) for operand in operands):
                raise TypeError
            undefined = isinstance(node.op, ast.FloorDiv | ast.Mod) and operands[1] == 0
            return None if undefined else _BINARY[type(node.op)](*operands)
        case ast.Compare():
            pairs = zip(node.ops, operands, operands[1:], strict=False)
            return all(_COMPARISONS[type(op)](left, right) for op, left, right in pairs)
        case ast.Call(func=ast.Name(id=name)):
            return _FUNCTIONS[name](*operands)
    return operands
