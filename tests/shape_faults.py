"""Faults that depend on a case's shape, to plant in builtin's kernels."""

from dataclasses import dataclass

import numpy as np

from rig import planted

_STORE = "kr_linear_store(&op->layer, convolve(op, image, y, x, channel), channel, index++);"


@dataclass(frozen=True)
class Fault:
    op: str
    condition: str
    kernel: str
    edits: dict
    fewest: int = 64
    """Input elements to which it must shrink."""

    def target(self, folder):
        return planted(folder, self.kernel, self.edits, extends="native")


def spoil_conv(test, then="((uint8_t *)op->layer.output->data)[index - 1] ^= 8;"):
    names = "const kr_axis h = op->window.rows, w = op->window.columns; (void)h, (void)w;"
    return {_STORE: f"{_STORE} {names} if ({test}) {{ {then} }}"}


def _conv(condition, test, op="CONV_2D"):
    return Fault(op, condition, "conv.c", spoil_conv(test))


FAULTS = [
    _conv("batch > 1", "image > 0"),
    _conv("out_channels % 4 != 0", "channel >= op->out_channels / 4 * 4"),
    _conv("stride_w > kernel_w", "w.stride > w.kernel"),
    _conv("not has_bias", "!op->layer.bias"),
    _conv("kernel_h > 1 and stride_h != stride_w", "h.kernel > 1 && h.stride != w.stride"),
    _conv("in_channels > 16", "op->in_channels > 16", "DEPTHWISE_CONV_2D"),
    _conv("pad_h > 0 or pad_w > 0", "h.padding || w.padding"),
    Fault(
        "FULLY_CONNECTED",
        "in_channels > 512",
        "fully_connected.c",
        {
            "row * units + unit);": "row * units + unit);"
            "if (depth > 512) ((uint8_t *)layer->output->data)[row * units + unit] ^= 8;"
        },
        fewest=513,
    ),
    Fault(
        "MAX_POOL_2D",
        "kernel_h > kernel_w",
        "pool.c",
        {"0, op->range);": "0, op->range) ^ (op->window.rows.kernel > op->window.columns.kernel);"},
    ),
    Fault(
        "MIRROR_PAD",
        "rank > 4",
        "mirror_pad.c",
        {
            "+ source, element);": "+ source, element);"
            "if (input->rank > 4) ((char *)output->data)[i] ^= 1;"
        },
    ),
]


def problems(fault, done):
    """What is amiss with the findings of a run on the fault."""
    findings = done.results["findings"]
    if len(findings) != 1:
        yield f"there are {len(findings)} findings"
        return
    (finding,) = findings
    if sorted((finding.get("condition") or "").split()) != sorted(fault.condition.split()):
        yield finding["summary"]
    if finding["failed_inside"] != finding["inside"] or finding["failed_outside"]:
        yield finding["summary"]
    with np.load(done.out / finding["smallest"] / "data.npz") as data:
        elements = sum(data[name].size for name in data if name.startswith("in_"))
    if elements > fault.fewest or int(finding["shrunk"].split()[-2]) > 200:
        yield f"it shrank {finding['shrunk']}"
