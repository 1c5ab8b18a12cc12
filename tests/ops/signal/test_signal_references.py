"""Worked examples, and the mathematics that the fixed-point steps stand for."""

import math

import numpy as np
import pytest

from kernelrig.numerics import Arithmetic
from kernelrig.ops import Node, Tensor
from kernelrig.ops.registry import load_operators

OPERATORS = load_operators()


def run(op, steps, shape=(), **options):
    """The outputs, as lists, of one invoke for each item of `steps`."""
    node, state = Node(op, (), (Tensor("int16", shape),), options), {}
    results = [OPERATORS[op].reference(node, step, state, Arithmetic()) for step in steps]
    return [[output.tolist() for output in outputs] for outputs in results]


def once(op, *inputs, shape=(), **options):
    return run(op, [inputs], shape, **options)[0]


def i16(*values):
    return np.array(values, np.int16)


def u32(*values):
    return np.array(values, np.uint32)


def test_window_rounds_down_and_saturates():
    result = once("SignalWindow", i16(-3, 3, 30000, -30000), i16(1, 1, 4, 4), shift=1)
    assert result == [[-2, 1, 32767, -32768]]


def test_delay():
    steps = [[i16(1, 2)], [i16(3, 4)], [i16(5, 6)]]
    assert run("SignalDelay", steps, delay_length=3) == [[[0, 0]], [[0, 1]], [[2, 3]]]


@pytest.mark.parametrize(
    ("prefill", "frames"),
    [
        (False, [[[[0, 0, 0]], False], [[[1, 2, 3]], True]]),
        (True, [[[[0, 1, 2]], True], [[[2, 3, 4]], True]]),
    ],
)
def test_framer(prefill, frames):
    steps = [[i16(1, 2)], [i16(3, 4)]]
    assert run("SignalFramer", steps, (1, 3), frame_size=3, frame_step=2, prefill=prefill) == frames


def test_stacker_repeats_the_first_frame_and_keeps_its_output_between_steps():
    options = {"stacker_left_context": 1, "stacker_right_context": 1, "stacker_step": 2}
    stacks = run("SignalStacker", [[i16(i)] for i in range(1, 5)], (3,), **options)
    assert stacks == [[[0, 0, 0], False], [[1, 1, 2], True], [[1, 1, 2], False], [[2, 3, 4], True]]


def test_energy_reaches_two_to_the_31():
    x = i16(9, 9, -32768, -32768, 3, -4, 9, 9)
    assert once("SignalEnergy", x, shape=(4,), start_index=1, end_index=3) == [[0, 2**31, 25, 0]]


@pytest.mark.parametrize(
    ("x", "shift"), [((0, 0), 0), ((1, 0), 14), ((16383, 0), 1), ((0, -16384), 0), ((-32768, 5), 0)]
)
def test_auto_scale(x, shift):
    assert once("SignalFftAutoScale", i16(*x)) == [[value << shift for value in x], shift]


def test_filter_bank_joins_the_fall_of_one_band_to_the_rise_of_the_next():
    tables = i16(1, 2, 3), i16(10, 20, 30), i16(0, 2), i16(0, 2), i16(2, 1)
    result = once("SignalFilterBank", u32(1, 100, 2**32 - 1), *tables, num_channels=1)
    assert result == [[10 + 2000 + 3 * (2**32 - 1)]]


def test_square_root_rounds_to_nearest_within_its_type():
    x = np.array([0, 6, 7, 2**32 - 1, 2**32, 2**64 - 1], np.uint64)
    assert once("SignalFilterBankSquareRoot", x, np.int32(0)) == [
        [0, 2, 3, 65535, 65536, 2**32 - 1]
    ]


def test_log_is_near_the_logarithm():
    x = [2, 3, 1000, 123456, 2**29 - 1]
    (result,) = once("SignalFilterBankLog", u32(*x), input_correction_bits=3, output_scale=64)
    assert result == pytest.approx([64 * math.log(8 * value) for value in x], abs=0.7)


@pytest.mark.parametrize(("clamping", "noise"), [(False, 29), (True, 8)])
def test_spectral_subtraction(clamping, noise):
    halves = {f"{p}{n}smoothing": 8 for p in ("", "alternate_") for n in ("", "one_minus_")}
    options = {"spectral_subtraction_bits": 4, "smoothing_bits": 0, "min_signal_remaining": 4}
    steps = [[u32(100)], [u32(8)]]
    results = run(
        "SignalFilterBankSpectralSubtraction", steps, clamping=clamping, **halves, **options
    )
    assert results == [[[50], [50]], [[2], [noise]]]


def test_pcan_is_a_square_below_two_and_a_line_above():
    table = np.zeros(125, np.int16)
    table[0] = 4096
    assert once("SignalPCAN", u32(1, 2, 5), u32(0, 0, 0), table, snr_shift=0) == [[16, 64, 256]]


@pytest.mark.parametrize("length", [2, 4, 6, 10, 14, 16, 44, 60, 98, 512])
@pytest.mark.parametrize(
    ("dtype", "size", "error"), [("int16", 9e3, 4), ("int32", 6e8, 6), ("float32", 1, 3e-7)]
)
def test_ffts_are_near_numpys(length, dtype, size, error):
    """Lengths such as 14, on which TFLM crashes, have no other check."""
    x = (np.random.default_rng(length).uniform(-1, 1, (2, length + 2)) * size).astype(dtype)
    (bins,) = once("SignalRfft", x[:, : length - 1], fft_length=length)
    expected = np.fft.rfft(x[:, : length - 1].astype(float), length).view(float) / length
    assert np.abs(np.array(bins) / (length if dtype == "float32" else 1) - expected).max() <= error
    (samples,) = once("SignalIrfft", x, fft_length=length)
    assert np.abs(samples - np.fft.irfft(x.astype(float).view(complex))).max() <= error


@pytest.mark.parametrize("op", ["SignalRfft", "SignalIrfft"])
def test_the_fft_bound_admits_the_true_result_and_not_a_lost_sample(op):
    x = (
        np.random.default_rng(1)
        .uniform(1, 2, 482 if op == "SignalIrfft" else 480)
        .astype(np.float32)
    )

    def true(values):
        values = values.astype(float)
        return (
            np.fft.rfft(values).view(float)
            if op == "SignalRfft"
            else np.fft.irfft(values.view(complex))
        )

    golden = np.array(once(op, x, fft_length=480)[0], np.float32)
    bound = OPERATORS[op].bound(Node(op, (), (), {"fft_length": 480}), [x], golden)
    assert (np.abs(true(x) - golden) <= bound).all()
    x[7] = 0
    assert (np.abs(true(x) - golden) > bound).mean() > 0.9
