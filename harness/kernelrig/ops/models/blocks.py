"""The MODEL_ families: the blocks of which small int8 networks are made.

Their tensors share memory as they do in production, and each kernel meets the scratch buffer and
the static state that the one before it left.
"""

from kernelrig.ops import Choices, Draft, Operator, Quantisation, Tensor
from kernelrig.ops.linear.layer import activation_option
from kernelrig.ops.models.network import Network
from kernelrig.ops.sketch import like

_CHANNELS = (3, 4, 5, 8, 16)
_ACTIVATIONS = ("none", "relu", "relu6")
_PROBABILITIES = Quantisation((1 / 256,), (-128,))


def _begin(c: Choices) -> Network:
    c.cycle("dtype", ("int8",))
    batch = c.pick("batch", (1, 1, 1, 2))
    height, width = c.integer("height", 2, 7), c.integer("width", 2, 7)
    return Network(c, (batch, height, width, c.pick("in_channels", (1, 3, 4, 8))))


def _conv(c: Choices, net: Network, x: Tensor, name: str) -> Tensor:
    channels = c.pick(f"{name}_channels", _CHANNELS)
    kernel, stride = c.pick(f"{name}_kernel", (1, 3, 3)), c.pick(f"{name}_stride", (1, 1, 2))
    return net.conv(x, channels, kernel, stride, c.pick(f"{name}_activation", _ACTIVATIONS))


def draw_two_convs(c: Choices) -> Draft:
    net = _begin(c)
    return net.draft(_conv(c, net, _conv(c, net, net.input, "first"), "second"))


def draw_residual(c: Choices) -> Draft:
    """The skipped tensor must outlive two convolutions."""
    net = _begin(c)
    skip = net.input
    projects = c.flag("projects")
    channels = c.pick("channels", _CHANNELS) if projects else skip.shape[3]
    stride = c.pick("stride", (1, 2)) if projects else 1
    x = net.conv(skip, c.pick("inner_channels", _CHANNELS), 3, stride, "relu")
    x = net.conv(x, channels, c.pick("kernel", (1, 3)), 1, "none")
    if projects:
        skip = net.conv(skip, channels, 1, stride, "none")
    activation = c.pick("activation", _ACTIVATIONS[:2])
    total = Tensor("int8", x.shape, net.quantisation(activation))
    return net.draft(net.apply("ADD", [x, skip], total, **activation_option(activation)))


def draw_classifier(c: Choices) -> Draft:
    """The scores are an output too, since SOFTMAX hides errors in all but the highest."""
    net = _begin(c)
    x = _conv(c, net, net.input, "first")
    x = net.depthwise(x, c.pick("kernel", (3, 5)), c.pick("stride", (1, 2)), "relu6")
    x = net.conv(x, c.pick("channels", _CHANNELS[:4]), 1, 1, "relu")
    x = net.pool(c.pick("pool", ("AVERAGE_POOL_2D", "MAX_POOL_2D")), x)
    scores = net.dense(x, c.integer("classes", 3, 10))
    shares = net.apply("SOFTMAX", [scores], Tensor("int8", scores.shape, _PROBABILITIES), beta=1.0)
    return net.draft(scores, shares)


def draw_upsampler(c: Choices) -> Draft:
    """Down by a pool and up by a transposed convolution, joined with what went in."""
    net = _begin(c)
    skip = net.conv(net.input, c.pick("channels", _CHANNELS[:4]), 3, 1, "none")
    x = net.conv(net.pool("MAX_POOL_2D", skip), c.pick("inner_channels", (4, 8, 20)), 1, 1, "relu")
    x = net.upsample(x, c.pick("kernel", (2, 3, 4)), skip)
    joined = like(skip, (*skip.shape[:3], 2 * skip.shape[3]))
    return net.draft(net.apply("CONCATENATION", [x, skip], joined, axis=3))


MODEL_TWO_CONVS = Operator("MODEL_TWO_CONVS", draw_two_convs)
MODEL_RESIDUAL = Operator("MODEL_RESIDUAL", draw_residual)
MODEL_CLASSIFIER = Operator("MODEL_CLASSIFIER", draw_classifier)
MODEL_UPSAMPLER = Operator("MODEL_UPSAMPLER", draw_upsampler)
