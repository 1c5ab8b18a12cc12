"""Each planted fault should come out as one finding, with the right condition and the right line.

It takes the names of the parts of tests/diagnosis-faults.yaml to run, or else runs all three.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from diagnosis_faults import PARTS, pairs
from diagnosis_scores import Scorer


def report(label: str, scores: list) -> None:
    good, lined = sum(s.is_good for s in scores), [s for s in scores if s.line_rank is not None]
    print(
        f"{label}: {good} of {len(scores)} are one finding that predicts 98% (goal 90%); "
        f"{sum(len(s.findings) == 1 for s in scores)} are one finding; "
        f"{sum(len(s.irrelevant) for s in scores)} irrelevant clauses (goal 0); the line is among "
        f"the first three for {sum(0 < s.line_rank <= 3 for s in lined)} of {len(lined)} (goal 80%)"
    )


def main() -> None:
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            scorer, faults = Scorer(Path(folder)), PARTS[part]
            for kind, sets in ("alone", [(each,) for each in faults]), ("in pairs", pairs(faults)):
                scores = []
                for planted in sets:
                    for fault, score in scorer.scores(*planted).items():
                        scores.append(score)
                        is_right = score.is_good and not score.irrelevant
                        if part != "held aside" and not (is_right and score.line_rank != 0):
                            print(f"  {fault}: {score.predicted:.1%}, line {score.line_rank}")
                            print(*(f"    {f['summary']}" for f in score.findings), sep="\n")
                            print(f"    irrelevant: {score.irrelevant}", flush=True)
                report(f"{part}, {kind}", scores)


if __name__ == "__main__":
    main()
