"""kernelrig report"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kernelrig.cli import options
from kernelrig.cli.summary import say
from kernelrig.errors import InputError


def command(
    out: Annotated[Path, Option(metavar="DIR", help="Gets index.html.")],
    run_dirs: Annotated[
        list[Path] | None,
        Argument(metavar="[RUN_DIR]...", help="Run folders, or folders that hold them."),
    ] = None,
    history: Annotated[
        Path | None, Option(metavar="FILE", help="Merge the runs into this, and show all of it.")
    ] = None,
    with_source: options.WithSource = False,
) -> None:
    """Build the dashboard."""
    from kernelrig.coverage.tracefile import Coverage, merge_tracefile
    from kernelrig.folders import replacing
    from kernelrig.results.coverage_files import write_coverage
    from kernelrig.results.database import connected
    from kernelrig.results.merge import merge
    from kernelrig.results.ownership import check_file, own_coverage_files
    from kernelrig.results.page import page
    from kernelrig.results.stored import TRACEFILE, find_runs, read_run
    from kernelrig.results.text import plural

    folders = [folder for root in run_dirs or () for folder in find_runs(root)]
    if not folders and not history:
        raise InputError("give run folders, --history FILE, or both")
    if not folders and history and not (history.is_file() and history.stat().st_size):
        raise InputError(f"there is no history in {history}: make one with `run --history`")
    check_file(out / "index.html", "index.html", "--out")
    coverage: Coverage = {}
    for path in (path for folder in folders for path in own_coverage_files(folder, False)):
        if path.name == TRACEFILE:
            merge_tracefile(coverage, path)
    if with_source and not coverage:
        raise InputError("--include-source needs a run that had --coverage")
    own_coverage_files(out, will_write=bool(coverage))
    out.mkdir(parents=True, exist_ok=True)
    with connected(history) as database:
        merged = sum(merge(database, read_run(folder)) for folder in folders)
        if history and folders:
            say(f"merged {plural(merged, 'run')}; {history} had {len(folders) - merged} already")
        content = page(database, beside_coverage=bool(coverage))
    if coverage:
        write_coverage(out, coverage, {}, with_source)
    with replacing(out / "index.html") as draft:
        draft.write_bytes(content)
    say(str(out / "index.html"))
