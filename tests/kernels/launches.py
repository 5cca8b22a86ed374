"""The benchmark's kernels, and launches as its `launches.jsonl` describes them.

A launch has a `grid` of workgroups, their `block` of work-items, `shared_bytes` of dynamic LDS, and `args`.
An argument is {"scalar": TYPE, "value": V} or {"buffer": TYPE, "count": N, "fill": FILL}, where the fill is
"zero", "bits", "normal" or [LOW, HIGH]. A buffer with "same_as": POSITION is that of another argument.
One with "window": BYTES is too large to hold, and its N elements lie that far from its pointer.
Each entry under `also` is one more launch. It may have another `grid`, other `scalars`, other `counts`,
`aliases` and `windows` as pairs of an argument's position and its "same_as" or "window", and the `groups`
that are worth running.
"""

import json
import math
import re
from pathlib import Path

import ml_dtypes
import numpy as np

CORPUS = Path(__file__).parents[2] / "benchmarks" / "kernels"
LAUNCHES = {
    launch["name"]: launch for launch in map(json.loads, (CORPUS / "launches.jsonl").read_text().splitlines())
}
ELEMENTS = {f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for kind in "iu" for bits in (8, 16, 32, 64)}
ELEMENTS |= {f"f{bits}": np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)}
ELEMENTS["bf16"] = np.dtype(ml_dtypes.bfloat16)

WAVE32_ONLY = re.compile(r"@llvm\.amdgcn\.(permlanex?16|sudot[48]|ballot\.i32)")
RAW_BUFFER_FLAGS = {"gfx1100": 0x31027000, "gfx1201": 0x31027000, "gfx942": 0x27000}


def corpus_kernel(name):
    """The kernel's text and its launch."""
    return (CORPUS / f"{name}.ll").read_text(), LAUNCHES[name]


def variants(launch):
    """The launch, and then each one under its `also`."""
    plain = {key: value for key, value in launch.items() if key != "also"}
    yield plain
    for changes in launch.get("also", []):
        arguments = [dict(argument) for argument in launch["args"]]
        for key, listed in (("value", "scalars"), ("count", "counts")):
            having = [argument for argument in arguments if key in argument]
            for argument, value in zip(having, changes.get(listed, []), strict=False):
                argument[key] = value
        for key, listed in (("same_as", "aliases"), ("window", "windows")):
            for position, value in changes.get(listed, []):
                arguments[position][key] = value
        yield (
            plain | {"args": arguments} | {key: changes[key] for key in ("grid", "groups") if key in changes}
        )


def some_groups(launch, count, seed):
    """Numbers of workgroups, with x counting fastest: the last, the first, and then random ones."""
    if "groups" in launch:
        return launch["groups"]
    total, random = math.prod(launch["grid"]), np.random.default_rng(seed)
    chosen = dict.fromkeys([total - 1, 0, *random.choice(total, min(count, total), replace=False).tolist()])
    return sorted(list(chosen)[:count])


def contents_of(launch, seed, edges=False):
    """Each buffer's first elements, by its argument's position."""
    return {
        position: first_elements(argument, np.random.default_rng([seed, position]), edges)
        for position, argument in enumerate(launch["args"])
        if "buffer" in argument and "same_as" not in argument
    }


def first_elements(argument, random, edges):
    dtype, count = ELEMENTS[argument["buffer"]], argument["count"]
    match argument["fill"]:
        case "zero":
            return np.zeros(count, dtype)
        case "bits":
            return np.frombuffer(random.bytes(count * dtype.itemsize), dtype)
        case [low, high] if dtype.kind in "iu":
            return random.integers(low, high + 1, count).astype(dtype)
        case [low, high]:
            values = random.uniform(low, high, count).astype(dtype)
        case _:
            values = random.standard_normal(count, np.float32).astype(dtype)
    if edges:
        limits = ml_dtypes.finfo(dtype)
        special = np.array([0, np.inf, np.nan, limits.smallest_subnormal, limits.tiny, limits.max], dtype)
        places = random.integers(count, size=count // 10)
        values[places] = random.choice(np.concatenate([special, -special]), len(places))
    return values


def can_retarget(text, target):
    """Whether the target has all of the module's intrinsics."""
    return target != "gfx942" or not WAVE32_ONLY.search(text)


def retarget(text, target):
    """A gfx1100 module as one for gfx1201 or gfx942. One that counts on 32 lanes may change meaning."""
    if target == "gfx1100":
        return text
    text = re.sub(r' "target-(cpu|features)"="[^"]*"', "", text)
    marks = f'"target-cpu"="{target}" "target-features"="+wavefrontsize{64 if target == "gfx942" else 32}"'
    for group in set(re.findall(r"^ *define .* (#\d+)", text, re.MULTILINE)):
        text = re.sub(rf"^( *attributes {group} = .*)}}", rf"\1{marks} }}", text, flags=re.MULTILINE)
    return re.sub(r"(call .*make\.buffer\.rsrc.*, i32 )\d+\)", rf"\g<1>{RAW_BUFFER_FLAGS[target]})", text)
