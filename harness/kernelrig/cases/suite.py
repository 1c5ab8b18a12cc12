"""Suite files: which operators, how many cases, which seed."""

from typing import Annotated

from pydantic import Field

from kernelrig import shipped
from kernelrig.cases.draw import Suite
from kernelrig.documents import Document, Several, read_yaml, validate
from kernelrig.errors import InputError, spelling
from kernelrig.ops import Operator
from kernelrig.ops.registry import Operators, load_operators

MAX_CASES = 10_000_000
MAX_SEED = 2**63 - 1


class _SuiteFile(Document):
    ops: Several[str] = ()
    cases: Annotated[int, Field(ge=1, le=MAX_CASES)] = 16
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 0
    valid: bool = True
    pairs: bool = False
    plugins: Several[str] = ()


def load_suite(name: str) -> Suite:
    path = shipped.find(name, shipped.SUITES, "suite")
    file = validate(_SuiteFile, read_yaml(path), path)
    operators = load_operators(path.parent / plugin for plugin in file.plugins)
    try:
        ops = choose_ops(file.ops, operators, file.valid)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Suite(path.stem, ops, file.cases, file.seed, file.valid, operators, file.pairs)


def choose_ops(names: tuple[str, ...], operators: Operators, valid: bool) -> tuple[Operator, ...]:
    """The named operators or, with no names, all that have cases of this kind."""
    if not names:
        return tuple(op for op in operators.values() if valid or op.draw_invalid)
    chosen = dict.fromkeys(spelling(name, operators, "operator") for name in names)
    for name in chosen:
        if not valid and not operators[name].draw_invalid:
            raise InputError(f"{name} has no invalid cases: use a suite of valid ones")
    return tuple(operators[name] for name in chosen)
