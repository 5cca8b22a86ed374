"""What is known of a value without running it: intervals, known bits and float formats."""

from saturate.ir.facts import derived  # noqa: F401  (it registers its transfer function)
