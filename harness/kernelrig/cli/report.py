"""kernelrig report"""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from kernelrig.cli import options
from kernelrig.cli.terminal import say
from kernelrig.errors import InputError

if TYPE_CHECKING:
    from kernelrig.history.reading import History


def command(
    out: Annotated[Path, Option(metavar="DIR", help="Gets index.html.")],
    run_dirs: Annotated[
        list[Path] | None,
        Argument(
            metavar="[RUN_DIR]...", help="Folders of run or bench, or folders that hold them."
        ),
    ] = None,
    history: Annotated[
        Path | None, Option(metavar="FILE", help="Merge the runs into this, and show all of it.")
    ] = None,
    with_source: options.WithSource = False,
) -> None:
    """Build the dashboard."""
    from kernelrig.dashboard import page
    from kernelrig.dashboard.coverage_page import write_coverage
    from kernelrig.files import replacing
    from kernelrig.history.benches import find_benches, merge_bench, read_bench
    from kernelrig.history.coverage_bits import read_coverage
    from kernelrig.history.database import connected
    from kernelrig.history.merge import merge
    from kernelrig.history.reading import History
    from kernelrig.results.ownership import check_file, own_coverage_files
    from kernelrig.results.stored import read_run
    from kernelrig.results.text import plural

    bench_files = {root: find_benches(root) for root in run_dirs or ()}
    folders = [each for root, files in bench_files.items() for each in _runs(root, bool(files))]
    benches = [read_bench(path) for files in bench_files.values() for path in files]
    if not run_dirs and not history:
        raise InputError("give run folders, --history FILE, or both")
    if not run_dirs and history and not (history.is_file() and history.stat().st_size):
        raise InputError(f"there is no history in {history}: make one with `run --history`")
    check_file(out / "index.html", "index.html", "--out")
    coverage = read_coverage(_of_last_covered_commit(folders))
    if with_source and not coverage:
        raise InputError("--include-source needs a run that had --coverage")
    own_coverage_files(out, will_write=bool(coverage))
    out.mkdir(parents=True, exist_ok=True)
    with connected(history, writes=bool(run_dirs)) as database:
        runs = [(each.run.id, merge(database, each)) for each in map(read_run, folders)]
        merged = sum(is_new for _, is_new in runs)
        merged += sum(merge_bench(database, bench) for bench in benches)
        if history and run_dirs:
            known = len(folders) + len(benches) - merged
            say(f"merged {plural(merged, 'run')}; {history} had {known} already")
        unshown = _left_by_every_shard(History(database), dict(runs))
        content = page(database, beside_coverage=bool(coverage))
    if coverage:
        write_coverage(out, coverage, {}, with_source)
    with replacing(out / "index.html") as draft:
        draft.write_bytes(content)
    for text in unshown:
        say(f"error: {text}", "red")
    say(str(out / "index.html"))
    raise Exit(3 if unshown else 0)


def _left_by_every_shard(history: "History", run_ids: Collection[str]) -> list[str]:
    """At the commits of these runs. A shard's siblings may have been merged at another time."""
    from kernelrig.history.standing import standings
    from kernelrig.history.timeline import timeline

    return [
        f"{name}: {text}"
        for point in timeline(history.parts())
        if any(part.run.id in run_ids for part in point.parts)
        for (name, _), standing in standings(history, point.parts).items()
        for _, text in standing.left_by_every_shard
    ]


def _runs(root: Path, has_benches: bool) -> list[Path]:
    from kernelrig.results.stored import find_runs

    try:
        return find_runs(root)
    except InputError:
        if has_benches:
            return []
        raise


def _of_last_covered_commit(folders: list[Path]) -> list[Path]:
    """The lines of two commits have other numbers, so their coverage cannot be added up."""
    from kernelrig.results.stored import TRACEFILE, read_run

    runs = {each: read_run(each).run for each in folders if (each / TRACEFILE).is_file()}
    last = max(runs.values(), key=lambda run: run.started, default=None)
    return [folder for folder, run in runs.items() if last and run.commit == last.commit]
