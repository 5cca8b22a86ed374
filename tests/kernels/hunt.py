"""Optimizes random kernels and runs each against its original. Prints the seeds that fail."""

import argparse
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from kernels.cpu import assert_same
from kernels.launches import retarget
from kernels.random_kernels import optimized_by_llvm, random_kernel

import saturate as sat

PROCESSORS = {"rdna3": "gfx1100", "rdna4": "gfx1201", "cdna3": "gfx942"}


def is_right(seed, form, options):
    before, launch = random_kernel(seed)
    before = retarget(optimized_by_llvm(before) if form == "O3" else before, options.target)
    files = {"ll": before, "json": json.dumps(launch)}
    try:
        result = sat.optimize_kernel(before, effort=options.effort)
        files["after.ll"] = result.code
        assert_same(before, files["after.ll"], launch, seed=seed, edges=seed % 2, rcp_lean=seed % 3 - 1)
        if options.verify and (verdict := result.verify(10)).status != "proved":
            raise AssertionError(verdict)
    except Exception as error:
        print(f"seed {seed} ({form}): {type(error).__name__}: {error}", flush=True)
        if options.save:
            options.save.mkdir(parents=True, exist_ok=True)
            for suffix, text in files.items():
                (options.save / f"{seed}_{form}.{suffix}").write_text(text)
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int, help="the last seed that is tried")
    parser.add_argument("--target", default="gfx1100", choices=[*PROCESSORS.values(), *PROCESSORS])
    parser.add_argument("--effort", default="default")
    parser.add_argument("--form", choices=["raw", "O3"], help="try only this form of each kernel")
    parser.add_argument("--verify", action="store_true", help="also count a result without a proof as failed")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep each failure's IR and launch here")
    options = parser.parse_args()
    options.target = PROCESSORS.get(options.target, options.target)
    forms = [options.form] if options.form else ["raw", "O3"]
    verdicts = [
        is_right(seed, form, options) for seed in range(options.first, options.last + 1) for form in forms
    ]
    print(f"{verdicts.count(False)} of {len(verdicts)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
