import pytest

from kernelrig.choices.condition import parse_condition
from kernelrig.errors import InputError

_PARAMS = {"batch": 2, "has_bias": True, "padding": "SAME", "stride_w": 3, "kernel_w": 2}


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("batch > 1 and has_bias", True),
        ("Batch > 1 AND NOT has_bias", False),
        ("padding == 'same'", True),
        ("padding in ('VALID',)", False),
        ("stride_w > max(kernel_w, 1)", True),
        ("1 < batch < 2", False),
        ("stride_w % 2 == 1 and -batch + 2 == 0", True),
        ("has_bias == true", True),
        ("groups > 1", None),
        ("not groups > 1", None),
        ("groups > 1 or has_bias", True),
        ("groups > 1 and batch == 1", False),
        ("batch // 0 == 1", None),
    ],
)
def test_answers(text, answer):
    assert parse_condition(text).decide(_PARAMS) is answer


@pytest.mark.parametrize(
    "text",
    [
        "open('x')",
        "batch.real",
        "2 ** 9 ** 9",
        "[a for a in b]",
        "batch = 1",
        "",
        "-" * 99 + "1",
        "1" * 1001,
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        parse_condition(text)


def test_text_cannot_be_multiplied():
    with pytest.raises(InputError):
        parse_condition("padding * 999999999999 == 'a'").decide(_PARAMS)
