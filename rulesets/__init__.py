"""What saturate knows, as data: one rule family a `.rules` file, one GPU a `.target` file."""

from pathlib import Path

_HERE = Path(__file__).parent

PRELUDE = _HERE / "prelude.macros"
RULESETS = {path.stem: path for path in sorted(_HERE.glob("*.rules"))}
"""The families that users pick from."""
LOWERINGS = {path.stem: path for path in sorted(_HERE.glob("lowering/*.rules"))}
"""The families that always run, because they make programs legal."""
TARGETS = {path.stem: path for path in sorted(_HERE.glob("targets/*.target"))}
TARGET_PARTS = {path.stem: path for path in sorted(_HERE.glob("targets/*.part"))}
"""What several targets share; they `include` it."""
