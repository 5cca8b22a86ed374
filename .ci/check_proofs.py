"""Reads `saturate prove --json`, and fails unless nearly every rule is proved and none is refuted."""

import json
import sys

LEAST_PROVED = 0.97

verdicts = [json.loads(line) for line in sys.stdin]
for verdict in verdicts:
    if verdict["status"] != "proved":
        print(verdict["place"], verdict["detail"])
statuses = [verdict["status"] for verdict in verdicts]
sys.exit(not statuses or "refuted" in statuses or statuses.count("proved") < LEAST_PROVED * len(statuses))
