"""What is known of a value without running it: intervals, known bits and float formats."""
