# Everything is installed into .venv. uv fetches Python 3.12 if the machine has none.
BIN := .venv/bin
UV := .uv/bin/uv

.PHONY: example test test-slow lint benchmark clean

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

clean:
	rm -rf .venv .uv

# Run from outside the project, where pyenv doesn't insist on the version in .python-version.
$(UV):
	cd / && python3 -m venv "$(CURDIR)/.uv"
	.uv/bin/pip install --quiet uv

.venv/.ready: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --python $(BIN)/python --editable . --group dev
	$(BIN)/python -m compileall -q saturate extract rulesets
	touch $@
