"""Invalid int8 cases, each a valid one with a single flaw."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kernelrig.ops import Choices, Draft, Quantisation

_PLAIN: dict[str, bool | str] = {
    "dtype": "int8",
    "window": "any",
    "large": False,
    "deep": False,
    "long_rows": False,
    "weights_type": "int8",
    "per_channel": True,
    "asymmetric_weights": False,
    "constant_weights": True,
    "has_bias": True,
}


def spoiled(draw: Callable[[Choices], Draft], flaws: Sequence[str]) -> Callable[[Choices], Draft]:
    def draw_invalid(c: Choices) -> Draft:
        flaw = c.cycle("flaw", flaws)
        c.note("dtype", "int8")
        draft = draw(Choices(c.stream, 0, given=_PLAIN))
        (node,) = draft.graph.nodes
        inputs, output = list(node.inputs), node.output
        scale, zero_point = output.scale, output.zero_point
        match flaw:
            case "scale_count":
                weights, count = node.input(1), output.shape[-1] + 1
                axis = weights.quantisation.axis if weights.quantisation else 0
                too_many = Quantisation((weights.scale,) * count, (0,) * count, axis)
                inputs[1] = replace(weights, quantisation=too_many)
            case "output_type":
                output = replace(output, type="int32")
            case "output_scale":
                output = replace(output, quantisation=Quantisation((2 * scale,), (zero_point,)))
            case "output_zero_point":
                output = replace(output, quantisation=Quantisation((scale,), (~zero_point,)))
        node = replace(node, inputs=tuple(inputs), outputs=(output,))
        return replace(draft, graph=replace(draft.graph, nodes=(node,), outputs=(output,)))

    return draw_invalid
