"""Several boards behind ptys, and a run on them all."""

import contextlib

from cable import Cable
from rig import Done, start_kernelrig, write_yaml


@contextlib.contextmanager
def boards(folder, images, baud=None):
    """Gives a target file that lists a board for each image, and their cables."""
    with contextlib.ExitStack() as plugged:
        cables = []
        for number, image in enumerate(images):
            (desk := folder / f"board-{number}").mkdir(parents=True)
            cables.append(plugged.enter_context(Cable(image, desk, baud)))
        ports = [str(cable.port) for cable in cables]
        yield write_yaml(folder / "desk.yaml", kind="port", port=ports), cables


def run_on(target, *arguments, out, meanwhile=lambda: None):
    """In a process of its own, since a worker that was forked here would hold the ptys open."""
    run = start_kernelrig("run", "-t", target, *arguments, "--out", out)
    try:
        meanwhile()
        output = run.communicate(timeout=1200)[0]
    finally:
        run.kill()
    assert "Traceback" not in output, output
    return Done(run.returncode, output, out)
