"""The lines that failing cases run and their nearest passing neighbours do not."""

from pathlib import Path, PureWindowsPath

from kernelrig.diagnose.findings.footprints import Lead
from kernelrig.diagnose.findings.joining import Member
from kernelrig.results.record import Suspect

MAX_SUSPECTS = 5
_SAME_CODE = "Failing and passing cases run the same code, so no line stands out"


def suspects_of(member: Member, elf: Path) -> tuple[tuple[Suspect, ...], str | None]:
    """With a remark if there are none."""
    lab, cause, footprints = member.lab, member.cause, member.lab.evidence.footprints
    if not footprints or not (failing := footprints.traced(member.rows)):
        return (), None
    passed = lab.evidence.free_of(cause.symptom)
    # A case that meets the condition and passes has run the faulty code, and was lucky.
    outside = passed & ~lab.inside(cause) if any(cause.rules) else passed
    own = lab.evidence.rows(*(row for part in cause.parts for row in part.rows))
    far = footprints.traced(outside)
    if not far:
        return (), "No case like these passes, so there is no other code to compare theirs with."
    leads = footprints.leads(failing, footprints.traced(outside & own) or far, far)
    if not leads:
        return (), f"{_SAME_CODE}: look at what that code computes from the values and sizes."
    sites = {each.site[1:] for each in member.symptoms if each.site}
    passing_files = {line.file for line in footprints.lines(footprints.run_by_any(far))}

    def rank(lead: Lead) -> tuple[object, ...]:
        name = PureWindowsPath(lead.line.file).name
        # After a refusal, only failing cases run the code that reports it.
        is_decision = cause.symptom.verdict != "refused" or lead.line.file in passing_files
        is_site = (name, lead.line.number) in sites
        is_own = not name.endswith(".h")
        return (
            is_site,
            is_decision,
            round(lead.contrast, 1),
            lead.is_exclusive,
            is_own,
            lead.instructions,
        )

    best = sorted(leads, key=rank, reverse=True)
    # Where nothing has a line table, the functions still say something.
    best = [each for each in best if each.line.number] or best
    return tuple(dict.fromkeys(_named(each, elf) for each in best[:MAX_SUSPECTS])), None


def _named(lead: Lead, elf: Path) -> Suspect:
    # It takes a while to import, and most runs never get here.
    from kernelrig.toolchain.symbols import site_and_caller

    site, _ = site_and_caller(elf, lead.address, None)
    return Suspect(site.function or lead.line.file, site.file or "", site.line or 0)
