"""The cases under a folder."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from kernelrig.cases.case import Case
from kernelrig.cases.draw import Selection
from kernelrig.cases.folder import FILES, read_case, read_description
from kernelrig.cases.typos import check_condition
from kernelrig.errors import InputError
from kernelrig.folders import walk
from kernelrig.ops.registry import Operators


def stored_cases(
    root: Path, operators: Operators, ops: Collection[str], selection: Selection
) -> tuple[Callable[[], Iterator[Case]], int]:
    """A function that reads those of `ops` (or any) that are selected, and the most there are."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder: write cases there with `kernelrig vectors`")
    # A folder with a file missing counts, so that it is refused and not passed over.
    folders = sorted(at for at, _, names in walk(root) if not set(FILES).isdisjoint(names))
    if not folders:
        raise InputError(f"{root} holds no case: a case is a folder with {', '.join(FILES)}")
    if ops:
        wanted = {op.casefold() for op in ops}
        folders = [at for at in folders if read_description(Path(at)).op.casefold() in wanted]
    if selection.where:
        files = [read_description(Path(at)) for at in folders]
        kinds = {(file.op, file.valid) for file in files if file.op in operators}
        params = ({name.casefold(): v for name, v in file.params.items()} for file in files)
        check_condition(selection.where, operators, sorted(kinds), params)
    return partial(_read, folders, operators, selection), len(folders)


def _read(folders: list[str], operators: Operators, selection: Selection) -> Iterator[Case]:
    by_id: dict[str, Path] = {}
    for folder in map(Path, folders):
        case = read_case(folder, operators)
        if (other := by_id.setdefault(case.id.casefold(), folder)) is not folder:
            raise InputError(f"{other} and {folder} both have the id {case.id}: change one")
        if selection.takes(case):
            yield case
