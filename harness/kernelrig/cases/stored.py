"""The cases under a folder."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from kernelrig.cases.case import Case
from kernelrig.cases.draw import Selection
from kernelrig.cases.folder import FILES, read_case, read_description
from kernelrig.errors import InputError
from kernelrig.ops.registry import Operators


def stored_cases(
    root: Path, operators: Operators, ops: Collection[str], selection: Selection
) -> tuple[Callable[[], Iterator[Case]], int]:
    """A function that reads those of `ops` (or any) that are selected, and the most there are."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder: write cases there with `kernelrig vectors`")
    # A folder with a file missing counts, so that it is refused and not passed over.
    folders = sorted(
        Path(at) for at, _, names in os.walk(root, onerror=_unreadable) if set(names) & set(FILES)
    )
    if not folders:
        raise InputError(f"{root} holds no case: a case is a folder with {', '.join(FILES)}")
    wanted = {op.casefold() for op in ops}
    by_id: dict[str, Path] = {}
    chosen, names = [], set[str]()
    for folder in folders:
        file = read_description(folder)
        if (other := by_id.setdefault(file.id.casefold(), folder)) != folder:
            raise InputError(f"{other} and {folder} both have the id {file.id}: change one")
        names |= file.params.keys()
        if not wanted or file.op.casefold() in wanted:
            chosen.append(folder)
    if selection.where:
        selection.where.check_names(names)

    def read() -> Iterator[Case]:
        return filter(selection.takes, (read_case(folder, operators) for folder in chosen))

    return read, len(chosen)


def _unreadable(error: OSError) -> None:
    """The cases in a folder that cannot be listed must not be passed over."""
    raise error
