"""Reads `saturate prove --json`, and fails unless nearly every rule is proved and none is refuted."""

import json
import sys

LEAST_PROVED = 0.97

verdicts = [json.loads(line) for line in sys.stdin]
for verdict in verdicts:
    if verdict["status"] != "proved":
        print(verdict["place"], verdict["detail"])
is_refuted = any(verdict["status"] == "refuted" for verdict in verdicts)
# A computed rewrite is code, so its best verdict is `tested`.
statuses = [verdict["status"] for verdict in verdicts if verdict["kind"] != "computed"]
sys.exit(is_refuted or not statuses or statuses.count("proved") < LEAST_PROVED * len(statuses))
