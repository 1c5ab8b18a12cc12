"""Rules of this project that no linter holds."""

import ast
from collections import defaultdict

import pytest

from rig import ROOT


def test_a_name_belongs_to_one_class_or_type():
    homes = defaultdict(list)
    for path in (ROOT / "harness").rglob("*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.name)
            for name in map(ast.unparse, getattr(node, "targets", ())):
                if name[0].isupper() and not name.isupper():
                    homes[name].append(path.name)
    assert len(homes) > 300
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


@pytest.mark.parametrize(
    "code",
    [
        "def test(): pytest.skip('a tool is missing')",
        "def test(): pytest.skip('a Cortex-M0 has no MPU')",
        "@pytest.mark.xfail\ndef test(): assert False",
        "pytest.importorskip('no_such_module')",
    ],
)
def test_a_skip_that_is_not_listed_fails(pytester, code):
    pytester.makepyfile(f"import pytest\n{code}")
    done = pytester.runpytest("-p", "expected_skips", "-p", "no:labgrid")
    assert done.ret != 0 and "does not expect this skip" in done.stdout.str()
