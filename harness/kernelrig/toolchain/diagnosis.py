"""A failed build's cause, and the key of the target file that would mend it."""

import re

from kernelrig.errors import RigError
from kernelrig.toolchain.recipe import Recipe

_SHOWN_LINES = 12


def explain_failure(output: str, recipe: Recipe) -> RigError:
    lines = output.splitlines()
    first = next((i for i, line in enumerate(lines) if re.search("error|undefined", line)), 0)
    shown = "\n".join(f"  {line[:300]}" for line in lines[first : first + _SHOWN_LINES])
    return RigError(f"the firmware did not build: {_cause(output, recipe)}\n{shown}")


def _cause(output: str, recipe: Recipe) -> str:
    if found := re.search(r"error: '?([\w./+-]+)'?(?:: No such file| file not found)", output):
        return f"the header {found[1]} was not found: add the folder that holds it to `include`"
    if re.search(r"region [`']FLASH'", output):
        return (
            f"the image is too large for the flash of {recipe.board}: list only the operators "
            "that you need under `operators`"
        )
    if re.search(r"region [`']RAM'", output):
        return f"static data and stack overflow the RAM of {recipe.board}: lower `stack`"
    if found := re.search(r"undefined (?:reference to [`']|symbol: )([^'\n]+)", output):
        return f"nothing defines {found[1]}: add its file to `sources` or `libraries`"
    return "the compiler says"
