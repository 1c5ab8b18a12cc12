"""A target's findings on the terminal: a line for each, and in full as many as fit a screen."""

from collections.abc import Sequence

import yaml

from kernelrig.cli.terminal import indented, say
from kernelrig.results.explanation import culprits_sentence, suspect_in_words
from kernelrig.results.record import Finding
from kernelrig.results.replay import replay_command
from kernelrig.results.stored import BUG_REPORT, FAILURES, PAGE
from kernelrig.results.text import listed, one_line, plural
from kernelrig.run import Run

_MOST_LINES, _MOST_IN_FULL, _SHOWN_SUSPECTS = 60, 3, 3


def show_causes(findings: Sequence[Finding], verbose: bool) -> None:
    failed = plural(sum(each.failed or 0 for each in findings), "failing case")
    order = ", the gravest first" * (len(findings) > 1)
    say(f"{plural(len(findings), 'cause')} of {failed}{order}:", "red")
    for number, finding in enumerate(findings if verbose else findings[:_MOST_LINES], 1):
        known = " [known upstream]" * bool(finding.upstream)
        culprits = f"; caused by {listed(finding.culprits)}" * bool(finding.culprits)
        line = one_line(f"{', '.join(finding.verdicts)}: {finding.summary}{culprits}", 1000)
        say(f"{number:>3}. {line}{known}", "red")
    if not verbose and len(findings) > _MOST_LINES:
        say(f"and {len(findings) - _MOST_LINES} more")
    say()


def show_details(run: Run, target: str, verbose: bool) -> None:
    findings = run.recorder.findings[target]
    shown = findings if verbose or len(findings) <= _MOST_IN_FULL else findings[:1]
    for number, finding in enumerate(shown, 1):
        say(f"\nCause {number}, in {finding.first}:", "red")
        _in_full(run, finding)
    if len(shown) < len(findings):
        assert run.recorder.folder
        page = run.recorder.folder.path / PAGE
        say(f"\nThe other causes are explained in {page}, and --verbose prints them all.")


def _in_full(run: Run, finding: Finding) -> None:
    assert run.recorder.folder
    indented(f"{finding.explanation}\n{finding.log or ''}")
    if finding.culprits:
        indented(culprits_sentence(finding.culprits, finding.changed_functions))
    if finding.suspects:
        indented(f"look at: {'; '.join(map(suspect_in_words, finding.suspects[:_SHOWN_SUSPECTS]))}")
    for each in finding.also:
        when = f" when {each.where}" if each.where not in (None, "true") else ""
        indented(f"{each.op} fails through it{when} ({each.failed} of the failing cases)")
    indented("\n".join((*finding.remarks, finding.upstream or "")))
    folder = run.recorder.folder.path / (finding.smallest or f"{FAILURES}/{finding.first}")
    if finding.smallest:
        say(f"  shrunk {finding.shrunk}; bug report: {folder / BUG_REPORT}")
    if folder.is_dir():
        say(f"  {replay_command(folder, run.plan.replay_options(finding.target, finding.op))}")
    offered = None if finding.upstream or run.plan.baseline else finding.entry
    for entry in yaml.safe_load(offered) if offered else ():
        flat = yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=2000)
        say(f"  as a known failure: - {flat.strip()}")
