# Needs only python3, make and a package index. uv goes into .tools, and the project into .venv.
UV := .tools/bin/uv
RUN := $(UV) run --locked

.PHONY: demo test test-long lint wheel-check bench

demo: $(UV)
	$(RUN) halfmax demo

# -rfEs also says why tests were skipped, as those in a browser are without Chromium.
test: $(UV)
	$(RUN) pytest -n auto --dist worksteal -rfEs -m "not long"

test-long: $(UV)
	$(RUN) pytest -n auto -rfEs -m long

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

# Installs a wheel outside the checkout and runs it. For another Python: make wheel-check PYTHON=3.12
wheel-check: $(UV)
	$(RUN) python .ci/wheel_check.py $(UV) $(PYTHON)

# To time Stan too, give a Python that has cmdstanpy: make bench STAN="micromamba run -n stan python"
bench: $(UV)
	$(RUN) python benchmarks/speed.py $(if $(STAN),--stan "$(STAN)")
	$(RUN) python benchmarks/commands.py

# Where python3 lacks its venv module, as on a plain Debian, pip alone will do.
$(UV):
	(python3 -m venv .tools && .tools/bin/python -m pip install --quiet uv) \
		|| (rm -rf .tools && python3 -m pip install --quiet --target .tools uv)
