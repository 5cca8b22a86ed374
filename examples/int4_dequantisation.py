"""Eight 4-bit weights in a word, centred on zero and scaled: the inner loop of a quantised matrix product."""

import saturate as sat


@sat.trace
def dequantise(word: sat.u32, scale: sat.f16):
    return [sat.f32(sat.i32(word >> shift & 15) - 8) * sat.f32(scale) for shift in range(0, 32, 4)]


if __name__ == "__main__":
    print(sat.compare(dequantise, targets=["agx", "rdna3"]).to_text())
    print(sat.optimize(dequantise, target="rdna3").emit("hip"))
