# Everything is installed into .venv. uv fetches Python 3.12 if the machine has none.
BIN := .venv/bin
UV := .uv/bin/uv

.PHONY: example test test-slow lint benchmark rules clean

example: .venv/.ready
	$(BIN)/saturate kernel examples/nhwc.ll --verify
	$(BIN)/saturate optimize examples/nchw.sat --target rdna3 --verify
	$(BIN)/saturate optimize examples/nchw.sat --target agx --verify

test: .venv/.ready
	$(BIN)/pytest -n auto

test-slow: .venv/.ready
	$(BIN)/pytest -n auto -m slow

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.ready
	$(BIN)/python benchmarks/run.py

# Every third program and kernel is left out, so that the benchmarks have some that taught nothing.
KNOWN := $(filter-out learned,$(basename $(notdir $(wildcard rulesets/*.rules))))
rules: .venv/.ready
	awk 'FNR % 3' $(addprefix benchmarks/corpus/,reports.jsonl idioms.jsonl kernels.jsonl) \
	| $(BIN)/saturate learn - $$(ls benchmarks/kernels/*.ll | awk 'NR % 3 != 2') \
		--enumerate 3 --most-terms 600 --target rdna3 $(addprefix --rules=,$(KNOWN)) -o rulesets/learned.rules
	$(BIN)/python docs/generate_rule_reference.py

clean:
	rm -rf .venv .uv .comgr

# Run from outside the project, where pyenv doesn't insist on the version in .python-version.
$(UV):
	cd / && python3 -m venv "$(CURDIR)/.uv"
	.uv/bin/pip install --quiet uv

.venv/.ready: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --python $(BIN)/python --editable . --group dev
	$(BIN)/python -m compileall -q saturate extract rulesets
	touch $@
