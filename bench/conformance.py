"""1,000 cases of every operator on real TFLM: each must pass, or be a known failure."""

import json
import tempfile
from collections import Counter
from pathlib import Path

from timed import timed, verdicts


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        timed("run", "-t", "tflm-host", "--cases", 1000, "--known", "shipped", "--out", out)
        cases = json.loads((out / "results.json").read_bytes())["cases"]
        print(f"{len(cases)} cases: {dict(verdicts(out))}")
        print("known:", dict(Counter(case["op"] for case in cases if "known" in case)))
        close = Counter((case["op"], case["dtype"]) for case in cases if case["verdict"] == "close")
        print("close:", dict(close))


if __name__ == "__main__":
    main()
