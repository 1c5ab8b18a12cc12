"""Follows docs/tutorial.md as a reader would."""

import re
from pathlib import Path

from rig import ROOT, kernelrig

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)


def side_of(diff, left_out):
    return "".join(line[1:] for line in diff.splitlines(True) if line[0] != left_out)


def test_each_step_prints_what_the_page_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, statuses = Path("relu.c"), []
    for kind, text in BLOCKS:
        if kind in ("c", "yaml"):
            Path(f"relu.{kind}").write_text(text)
        elif kind == "diff":
            source.write_text(source.read_text().replace(side_of(text, "+"), side_of(text, "-")))
        elif kind == "sh":
            arguments = text.split()[1:]
        else:
            done = kernelrig(*arguments, "--shrink", "20s")
            assert set(text.splitlines()) <= set(done.output.splitlines()), done.output
            statuses.append(done.status)
    assert statuses == [1, 1, 0]
