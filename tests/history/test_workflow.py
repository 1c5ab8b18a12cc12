import os
import subprocess

import yaml

from made_runs import case, query, write_run
from rig import ROOT

WORKFLOW = ROOT / "examples" / "github-workflow.yml"


def test_actionlint_accepts_the_example_and_refuses_a_broken_one():
    def lint(text):
        return subprocess.run(["actionlint", "-"], input=text, text=True, capture_output=True)

    assert lint(WORKFLOW.read_text()).returncode == 0
    assert "shards" in lint(WORKFLOW.read_text().replace("matrix.shard", "matrix.shards")).stdout


_GH = """gh() {
  if [ "$2" = list ]; then printf '7\\n8\\n'; return; fi
  [ "$3" = 7 ] && mkdir -p "$7" && cp -r "raced/run-1" "$7"
}"""


def test_its_own_commands_run_and_a_commit_that_the_history_missed_is_caught_up(tmp_path):
    jobs = yaml.safe_load(WORKFLOW.read_text())["jobs"].values()
    assert not any("concurrency" in job for job in jobs)
    steps = {step.get("name"): step.get("run") for job in jobs for step in job["steps"]}
    write_run(tmp_path / "raced" / "run-1", [case(1)], commit="raced")
    script = [
        _GH,
        steps["Run one shard"].replace("--suite full", "--suite full --op FILL --cases 4"),
        "mkdir base new && cp -r run base/run-1 && mv run new/run-1",
        steps["Compare"],
        steps["Fetch recent runs"],
        steps["Build the dashboard"],
    ]
    names = {"TARGET": "qemu-m4", "SHARD": "1", "GITHUB_SHA": "abc", "GITHUB_STEP_SUMMARY": "s.md"}
    subprocess.run(
        ["bash", "-ec", "\n".join(script)], cwd=tmp_path, env=os.environ | names, check=True
    )
    assert "No regression" in (tmp_path / "s.md").read_text()
    assert (tmp_path / "site" / "index.html").is_file()
    assert query(tmp_path / "history.db", "SELECT revision FROM runs ORDER BY 1") == [
        ("abc",),
        ("raced",),
    ]
