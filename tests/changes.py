"""Two versions of a user's kernels, as a target and its baseline."""

from rig import kernelrig, planted

DENSE_END = "  return true;\n}\n\nKR_KERNEL"
BYTES = "((volatile uint8_t *)layer->output->data)"
LAST = "layer->output->bytes - 1"
WILD_COPY = "__builtin_memcpy((void *)0xF0000000, layer->output->data, layer->output->bytes);"


def dense(folder, code, name=None, **keys):
    """A target whose FULLY_CONNECTED ends with this code."""
    keys = {"extends": "qemu-m4", "name": name or folder.name} | keys
    return planted(folder, "fully_connected.c", {DENSE_END: f"{code}\n{DENSE_END}"}, **keys)


def versions(folder, old, new, **keys):
    """The options that compare the new version with the old."""
    baseline, target = dense(folder / "old", old, **keys), dense(folder / "new", new, **keys)
    return "-t", target, "--baseline", baseline


def run_dense(options, out, *more, cases=40):
    selection = (
        "--op",
        "FULLY_CONNECTED",
        "--set",
        "weights_type=int8",
        "--dtype",
        "int8",
        "--cases",
        cases,
    )
    return kernelrig("run", *options, *selection, *more, out=out)


def ids(done, is_wanted):
    return {case["id"] for case in done.cases if is_wanted(case)}
