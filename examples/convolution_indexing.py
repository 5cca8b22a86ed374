"""The input address of a padded 3x3 convolution over a 28x28 image, or -1 in the padding."""

import saturate as sat


@sat.trace
def address(pixel: sat.i32[0, 783], tap: sat.i32[0, 8]):
    y = pixel // 28 + tap // 3 - 1
    x = pixel % 28 + tap % 3 - 1
    return sat.select((y >= 0) & (y < 28) & (x >= 0) & (x < 28), y * 28 + x, -1)


if __name__ == "__main__":
    best = sat.optimize(address, target="rdna3")
    print(best, best.verify(), best.explain(), sep="\n\n")
