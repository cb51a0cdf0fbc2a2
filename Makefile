PYTHON ?= python3
BIN = .venv/bin
INSTALL = -m pip install --quiet --disable-pip-version-check
# .ci/run installs the programs that some tests need in .tools/bin.
# .tools/bubblewrap is filled only if there is no other bwrap.
WITH_TOOLS = PATH="$(CURDIR)/.tools/bin:$$PATH:$(CURDIR)/.tools/bubblewrap/bin"
PYTEST = $(WITH_TOOLS) $(BIN)/pytest --numprocesses auto --dist worksteal

# About a minute on two cores: the deciding code, the readers, the reports, and the gate from end to end.
QUICK = tests/test_gate.py tests/test_entry_points.py tests/test_ablate.py tests/test_compare.py tests/test_docs.py tests/test_stored.py \
	tests/exam tests/judge tests/model tests/policy tests/protect \
	tests/formats/test_samples.py tests/formats/test_traps.py \
	tests/github/test_statuses.py \
	tests/graders/test_answers.py tests/graders/test_ranking.py \
	tests/json_schema/test_schema.py \
	tests/release/test_verification.py \
	tests/report/test_views.py \
	tests/run/test_passes.py tests/run/test_stages.py \
	tests/sandbox/test_confinement.py

.PHONY: demo test quick lint generate benchmark lock bubblewrap bytecode

demo: .venv-demo/ready bubblewrap
	$(WITH_TOOLS) .venv-demo/bin/python -m gatebot demo

test: bytecode bubblewrap
	$(PYTEST)

quick: bytecode bubblewrap
	$(PYTEST) $(QUICK)

bubblewrap:
	@$(WITH_TOOLS) scripts/get-bubblewrap.sh .tools/bubblewrap

# Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile gatebot again.
bytecode: .venv/ready
	@$(BIN)/python -m compileall -q gatebot

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites schemas/ and the reference tables in docs/ from the models.
generate: .venv/ready
	$(BIN)/python -m scripts.generate

benchmark: .venv/ready
	$(BIN)/python -m benchmarks

# Needs uv. The action installs runtime.txt, with the uv in uv.txt.
LOCK = uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
lock:
	echo uv | $(LOCK) - --output-file requirements/uv.txt
	$(LOCK) pyproject.toml --output-file requirements/runtime.txt
	$(LOCK) pyproject.toml --group dev --constraint requirements/runtime.txt --output-file requirements/dev.txt

.venv/ready: requirements/dev.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --require-hashes --requirement requirements/dev.txt
	$(BIN)/python $(INSTALL) --no-deps --no-build-isolation --editable .
	touch $@

.venv-demo/ready: requirements/runtime.txt
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python $(INSTALL) --require-hashes --requirement requirements/runtime.txt
	touch $@
