"""Faults behind five nested conditions, for the guided search.

The search was developed with the first six. Those that are `HELD_ASIDE` have been looked at too,
so they are no blind test either.
"""

from rig import planted

_LEAD = "static bool eval(kr_node *node) {\n"
_NAMES = """
  const kr_tensor *x = node->inputs[0], *w = node->inputs[1];
  const int8_t *a = x->data, *b = w->data;
"""
_KERNELS = {
    "FULLY_CONNECTED": "fully_connected.c",
    "ADD": "add.c",
    "MUL": "mul.c",
    "CONV_2D": "conv.c",
}

FAULTS = {
    "a dense layer's sizes and zero point": (
        "FULLY_CONNECTED",
        "x->type == KR_INT8",
        [
            "w->dims[1] == 13",
            "w->dims[0] == 7",
            "x->count == 39",
            "x->zero_point == 17",
            "node->input_count == 2",
        ],
    ),
    "five values in a row": (
        "FULLY_CONNECTED",
        "x->type == KR_INT8 && x->count >= 5",
        ["a[0] == 42", "a[1] == -7", "a[2] == 99", "a[3] == 13", "a[4] == -100"],
    ),
    "a sum's shape and values": (
        "ADD",
        "x->type == KR_INT8",
        [
            "x->rank == 2",
            "x->dims[1] == 35",
            "x->zero_point == 100",
            "b[0] == 5",
            "a[x->count - 1] == -77",
        ],
    ),
    "an image's sizes and first value": (
        "CONV_2D",
        "x->type == KR_INT8",
        [
            "x->dims[1] == 5",
            "x->dims[2] == 7",
            "x->dims[3] == 3",
            "a[0] == 11",
            "x->zero_point == -9",
        ],
    ),
    "a weight, a depth and a last value": (
        "FULLY_CONNECTED",
        "x->type == KR_INT8",
        [
            "b[0] == 77",
            "w->dims[1] == 21",
            "a[x->count - 1] == -3",
            "w->dims[0] == 6",
            "x->zero_point == -50",
        ],
    ),
    "a value of each input and three sizes": (
        "ADD",
        "x->type == KR_INT8",
        [
            "a[0] == 123",
            "b[0] == -32",
            "x->rank == 3",
            "x->dims[0] == 2",
            "x->dims[2] == 9",
        ],
    ),
    "a product's sizes, zero point and last value": (
        "MUL",
        "x->type == KR_INT8",
        [
            "x->rank == 4",
            "x->dims[3] == 19",
            "a[x->count - 1] == 66",
            "x->zero_point == -33",
            "w->zero_point == 8",
        ],
    ),
    "a filter's shape and first weights": (
        "CONV_2D",
        "x->type == KR_INT8",
        ["w->dims[1] == 2", "w->dims[2] == 5", "w->dims[0] == 11", "b[0] == -19", "b[1] == 101"],
    ),
    "a dense layer's input values and sizes": (
        "FULLY_CONNECTED",
        "x->type == KR_INT8 && x->count >= 3",
        ["a[2] == 55", "w->dims[0] == 23", "x->zero_point == 3", "w->dims[1] == 29", "a[0] == -64"],
    ),
}
"""The operator, what makes the conditions safe to test, and the conditions."""
HELD_ASIDE = list(FAULTS)[6:]


def with_faults(folder, names, **keys):
    """A target whose kernel traps under each of these faults, which are all of one operator."""
    (op,) = {FAULTS[name][0] for name in names}
    nests = (
        "".join(f"if ({condition})\n" for condition in (guard, *conditions)) + "__builtin_trap();\n"
        for _, guard, conditions in map(FAULTS.get, names)
    )
    edit = {_LEAD: f"{_LEAD}{{{_NAMES}{''.join(nests)}}}\n"}
    return planted(folder, _KERNELS[op], edit, operators=op, **keys)
