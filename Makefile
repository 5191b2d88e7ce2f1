PYTHON ?= python3
JOBS ?= 10
# Many tests wait for a server, so this many workers pay off even on two cores.
WORKERS ?= 3
# The oldest and the newest that Surefoot supports
PYTHONS ?= 3.11 3.14
BIN := .venv/bin

.PHONY: dev demo test test-cluster test-frontend test-browser test-install lint check hooks docs bench constraints

dev: .venv/.clients .env  ## Serve the graphs, with Studio. Pass more flags in ARGS.
	$(BIN)/langgraph dev --n-jobs-per-worker $(JOBS) $(ARGS)

demo: .venv/.server  ## Watch a scripted model's faults being survived.
	@$(BIN)/surefoot demo

test: .venv/.dev  ## Run the tests. They need no key and no network.
	$(BIN)/python -m compileall -q graphs
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

test-cluster: .venv/.dev .venv/cluster/.done  ## Test on two Aegra instances, and kill one.
	.ci/need initdb postgresql
	.ci/need redis-server redis-server
	SUREFOOT_TEST_AEGRA="$(CURDIR)/.venv/cluster/bin/python" $(BIN)/pytest --capture=no tests/cluster $(ARGS)

test-frontend: .venv/.dev tests/frontend/node_modules/.done  ## Test with React's useStream hook.
	node=$$(.ci/node) && SUREFOOT_TEST_NODE="$$node" $(BIN)/pytest tests/frontend $(ARGS)

test-browser: .venv/.browser  ## Test the report keeper's page in Chromium.
	.ci/need chromium chromium
	SUREFOOT_TEST_BROWSER=chromium $(BIN)/pytest tests/browser $(ARGS)

test-install: .venv/.dev  ## Install from a wheel and from git into new venvs, and serve from those.
	SUREFOOT_TEST_PYTHONS="$(PYTHONS)" $(BIN)/pytest --verbose tests/install $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

check: lint test

hooks:  ## Install a git hook that runs `make check` before each push.
	@.ci/install-hook

docs: .venv/.server  ## Write the settings page from the schemas.
	$(BIN)/python scripts/settings_page.py

bench: .venv/.server .venv/bench/.done  ## Run the benchmarks that need no outside data.
	$(BIN)/python benchmarks/claims.py
	$(BIN)/python benchmarks/cost.py
	$(BIN)/python benchmarks/cost.py --async
	$(BIN)/python benchmarks/cost.py --long
	$(BIN)/python benchmarks/large.py
	$(BIN)/python benchmarks/load.py
	$(BIN)/python benchmarks/outage.py
	$(BIN)/python benchmarks/reports.py
	$(BIN)/python benchmarks/apple_health.py
	.venv/bench/bin/python benchmarks/teams.py
	.venv/bench/bin/python -m benchmarks.faults

constraints:  ## Pin the newest versions that pyproject.toml allows.
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[server,dev]'
	{ head -n 1 constraints.txt; $(BIN)/pip freeze --exclude-editable; } > .venv/constraints.txt
	mv .venv/constraints.txt constraints.txt

.env:
	cp .env.example .env

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Surefoot needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.server: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[server]'
	@touch $@

# With these, any provider in .env.example works, and so do MCP servers.
.venv/.clients: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[server,anthropic,bedrock,gemini,mcp,ollama]'
	@touch .venv/.server $@

.venv/bench/.done: pyproject.toml | $(BIN)/pip
	$(PYTHON) -m venv .venv/bench
	.venv/bench/bin/pip install --quiet 'pip>=25.1'
	.venv/bench/bin/pip install --quiet --editable . --group bench
	@touch $@

.venv/cluster/.done: pyproject.toml constraints.txt deploy/aegra.txt | $(BIN)/pip
	python=$$(.ci/python 3.12) && "$$python" -m venv .venv/cluster
	.venv/cluster/bin/pip install --quiet --constraint constraints.txt --requirement deploy/aegra.txt --editable .
	@touch $@

tests/frontend/node_modules/.done: tests/frontend/package.json tests/frontend/package-lock.json
	node=$$(.ci/node) && cd tests/frontend && PATH="$$(dirname "$$node"):$$PATH" npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

.venv/.browser: .venv/.dev tests/browser/requirements.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --requirement tests/browser/requirements.txt
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[server,dev]'
	@touch .venv/.server .venv/.clients $@
