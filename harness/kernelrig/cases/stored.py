"""The recipes of the cases that are stored under a folder."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from kernelrig.cases.case import params_by_node
from kernelrig.cases.folder import FILES, read_description
from kernelrig.cases.recipes import Stored
from kernelrig.cases.selection import EVERY_CASE, Selection
from kernelrig.cases.typos import check_condition
from kernelrig.errors import InputError
from kernelrig.files import walk
from kernelrig.ops.registry import Operators


def stored_recipes(
    root: Path, operators: Operators, ops: Collection[str], selection: Selection
) -> list[Stored]:
    """Of the cases of `ops`, or of any operator, that the selection takes."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder: write cases there with `kernelrig vectors`")
    # A folder with a file missing counts, so that it is refused and not passed over.
    recipes = sorted(Stored(at) for at, _, names in walk(root) if not set(FILES).isdisjoint(names))
    if not recipes:
        raise InputError(f"{root} holds no case: a case is a folder with {', '.join(FILES)}")
    if not ops and selection == EVERY_CASE:
        return recipes
    wanted = {op.casefold() for op in ops}
    files = {recipe: read_description(Path(recipe.folder)) for recipe in recipes}
    files = {
        recipe: file for recipe, file in files.items() if not ops or file.op.casefold() in wanted
    }
    kinds = sorted({(file.op, file.valid) for file in files.values() if file.op in operators})
    check_condition(selection.where, operators, kinds, (file.params for file in files.values()))

    def is_taken(recipe: Stored) -> bool:
        nodes = params_by_node(files[recipe].params)
        decided = {selection.decide({**each, "dtype": files[recipe].dtype}) for each in nodes}
        return False not in decided and (
            None not in decided or selection.takes(recipe.make(operators))
        )

    return list(filter(is_taken, files))


def with_distinct_ids(recipes: Iterable[Stored]) -> Iterator[Stored]:
    """Raises InputError at the second of two cases whose results could not be told apart."""
    folders: dict[str, str] = {}
    for recipe in recipes:
        name = read_description(Path(recipe.folder)).id
        if (other := folders.setdefault(name.casefold(), recipe.folder)) != recipe.folder:
            raise InputError(f"{other} and {recipe.folder} both have the id {name}: change one")
        yield recipe
