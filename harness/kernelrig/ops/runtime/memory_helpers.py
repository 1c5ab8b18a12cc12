"""MEMORY_HELPERS: models with no node, whose inputs are their outputs.

All that an engine does with one is size, align and place its tensors. A wrong size shows as a
wrong byte count, and a wrong place as one tensor's bytes in another or in a guard.
"""

from dataclasses import replace

from kernelrig.choices.values import values
from kernelrig.ops import Choices, Draft, Graph, Operator, Tensor
from kernelrig.tflite.graph import SIZED_TYPES, storage

# In 32 bits these wrap to a small count, to zero, to a negative count, and (as bytes) to 16.
_OVERFLOWS = {
    "count_wraps": ("int8", (65536, 65537)),
    "count_wraps_to_zero": ("int8", (65536, 65536)),
    "count_wraps_negative": ("int8", (46341, 46341)),
    "bytes_wrap": ("float32", (2**30 + 4,)),
    "count_wraps_64_bits": ("int16", (65536, 65536, 65536, 65536, 3)),
}
_SHAPES = ("odd", "scalar", "any", "no_shape", "odd")


def draw(c: Choices) -> Draft:
    main = c.cycle("element_type", SIZED_TYPES)
    c.note("dtype", storage(main).name)
    tensors = []
    for i in range(c.between("tensors", 1, 4)):
        # Bytes among the others leave the next address unaligned.
        element_type = main if i % 2 == 0 else "int8"
        kind = c.pick(f"shape_{i}", _SHAPES)
        shape: tuple[int, ...] = ()
        if kind == "odd":
            shape = (c.pick(f"length_{i}", (1, 3, 5, 7, 15, 17, 31, 33)),)
        elif kind == "any":
            shape = c.shape(f"dim_{i}", c.between(f"rank_{i}", 1, 5), 4, 24)
        tensors.append(Tensor(element_type, shape, lists_shape=kind != "no_shape"))
    data = tuple(values(c.stream / i, "bits", t.type, t.shape) for i, t in enumerate(tensors))
    return Draft(Graph((), tuple(tensors), tuple(tensors)), (data,))


def draw_invalid(c: Choices) -> Draft:
    flaw = c.cycle("flaw", (*_OVERFLOWS, "negative_dim", "negative_dims", "string", "variant"))
    tensor = Tensor(*_OVERFLOWS.get(flaw, ("int8", (3,))))
    c.note("dtype", tensor.type)
    if flaw.startswith("negative"):
        tensor = replace(tensor, shape=(3, -2) if flaw == "negative_dim" else (-3, -2))
    elif flaw not in _OVERFLOWS:
        tensor = replace(tensor, type=flaw)
    return Draft(Graph((), (tensor,), (tensor,)), ((),))


MEMORY_HELPERS = Operator("MEMORY_HELPERS", draw, draw_invalid=draw_invalid)
