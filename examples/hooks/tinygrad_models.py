"""A small convolutional network and a quantised transformer block in tinygrad, each beside NumPy.

DEV=AMD python examples/hooks/tinygrad_models.py --saturate     # on a GPU
DEV=AMD saturate time examples/hooks/tinygrad_models.py         # each kernel before and after
"""

import sys
from contextlib import nullcontext

import numpy as np
from tinygrad import Device, Tensor, dtypes

WIDTH, HEADS, HIDDEN, TOKENS, BLOCK = 128, 4, 256, 12, 32


def convolutional_network(seed=0):
    """Gives the logits of a batch of 28x28 images from tinygrad and from NumPy."""
    random = np.random.default_rng(seed)
    shapes = {"first": (8, 3, 3, 3), "depthwise": (8, 1, 3, 3), "second": (12, 8, 3, 3), "last": (108, 10)}
    shapes |= {"scale": (1, 8, 1, 1), "shift": (1, 8, 1, 1)}
    weights = {name: random.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
    images = random.integers(0, 256, (2, 28, 28, 3), np.uint8)

    w = {name: Tensor(array) for name, array in weights.items()}
    x = (Tensor(images).permute(0, 3, 1, 2).float() / 255).contiguous()
    x = (x.conv2d(w["first"], padding=1) * w["scale"] + w["shift"]).relu().max_pool2d(2)
    x = x.conv2d(w["depthwise"], padding=1, groups=8).silu()
    x = x.conv2d(w["second"], stride=2).relu().avg_pool2d(2)
    found = (x.flatten(1) @ w["last"]).log_softmax()

    def windows(x, size, stride=1, padding=0):
        padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
        return np.lib.stride_tricks.sliding_window_view(padded, (size, size), (2, 3))[
            :, :, ::stride, ::stride
        ]

    w, x = weights, images.transpose(0, 3, 1, 2) / 255
    x = np.einsum("ncyxij,ocij->noyx", windows(x, 3, padding=1), w["first"]) * w["scale"] + w["shift"]
    x = windows(np.maximum(x, 0), 2, 2).max((4, 5))
    x = np.einsum("ncyxij,cij->ncyx", windows(x, 3, padding=1), w["depthwise"][:, 0])
    x = np.einsum("ncyxij,ocij->noyx", windows(x / (1 + np.exp(-x)), 3, 2), w["second"])
    x = windows(np.maximum(x, 0), 2, 2).mean((4, 5)).reshape(2, -1) @ w["last"]
    return found, x - np.log(np.exp(x).sum(1, keepdims=True))


def quantised(random, rows, columns):
    """A matrix in blocks of an f16 scale and 32 weights of four bits, as ggml's Q4_0, and its values."""
    count = rows * columns // BLOCK
    scales = random.uniform(0.01, 0.03, (count, 1)).astype(np.float16)
    codes = random.integers(0, 16, (count, BLOCK), np.uint8)
    blocks = Tensor(np.hstack([scales.view(np.uint8), codes[:, :16] | codes[:, 16:] << 4]))
    nibbles = (blocks[:, 2:] & 15).cat(blocks[:, 2:] >> 4, dim=1)
    matrix = (nibbles.float() - 8) * blocks[:, :2].bitcast(dtypes.half).float()
    return matrix.reshape(rows, columns), ((codes - 8.0) * scales).reshape(rows, columns)


def transformer_block(seed=0):
    """RMS norm, attention with rotary positions and a causal mask, and SwiGLU, from tinygrad and NumPy."""
    random, size = np.random.default_rng(seed), WIDTH // HEADS
    shapes = [(WIDTH, WIDTH)] * 4 + [(HIDDEN, WIDTH)] * 2 + [(WIDTH, HIDDEN)]
    ours, theirs = zip(*(quantised(random, *shape) for shape in shapes), strict=True)
    tokens = random.normal(0, 1, (TOKENS, WIDTH)).astype(np.float32)
    angles = np.outer(np.arange(TOKENS), 10_000 ** -np.linspace(0, 1, size // 2, endpoint=False))
    tables = [np.cos(angles), np.sin(angles), np.triu(np.full((TOKENS, TOKENS), -np.inf), 1)]

    def block(x, weights, cos, sin, mask, exp, join, kept):
        query, key, value, out, gate, up, down = (w.T for w in weights)

        def normed(x):
            return kept(x * ((x * x).mean(-1)[:, None] + 1e-5) ** -0.5)

        def heads(x):
            return kept(x).reshape(TOKENS, HEADS, size)

        def rotated(x):
            a, b, c, s = x[..., : size // 2], x[..., size // 2 :], cos[:, None], sin[:, None]
            return kept(join(a * c - b * s, a * s + b * c))

        h = normed(x)
        q, k, v = rotated(heads(h @ query)), rotated(heads(h @ key)), heads(h @ value)
        scores = kept((q[:, None] * k[None]).sum(-1) * size**-0.5 + mask[..., None])
        shares = exp(scores - scores.max(1)[:, None])
        mixed = ((shares / shares.sum(1)[:, None])[..., None] * v[None]).sum(1)
        x = kept(x + kept(mixed).reshape(TOKENS, WIDTH) @ out)
        g = kept((h := normed(x)) @ gate)
        return x + kept(g / (1 + exp(-g)) * (h @ up)) @ down

    on_device = [Tensor(table.astype(np.float32)) for table in tables]
    found = block(
        Tensor(tokens), ours, *on_device, Tensor.exp, lambda a, b: a.cat(b, dim=-1), Tensor.contiguous
    )
    return found, block(tokens, theirs, *tables, np.exp, lambda a, b: np.concatenate([a, b], -1), np.asarray)


MODELS = (convolutional_network, transformer_block)


def main():
    import saturate as sat

    for model in MODELS:
        with sat.enable("tinygrad") if "--saturate" in sys.argv else nullcontext("") as gains:
            found, expected = model()
            found.realize()
        print(gains)
        if Device.DEFAULT != "NULL":  # that one only compiles
            np.testing.assert_allclose(found.numpy(), expected, rtol=1e-3, atol=1e-3)
            print(f"{model.__name__}: within {abs(found.numpy() - expected).max():.1e} of NumPy")


if __name__ == "__main__":
    main()
