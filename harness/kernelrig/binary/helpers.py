"""The functions of the C library whose accesses and faults are their caller's doing."""

import re

_HELPER = re.compile(r"(__aeabi_|_*)(mem(cpy|set|move|clr|cmp)|strlen)|compiler_rt\.")


def is_helper(function: str) -> bool:
    return bool(_HELPER.match(function))
