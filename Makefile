PYTHON ?= python3
VENV ?= .venv
FLOORS ?= .venv-floors
RESULTS ?= results
DEMO ?= scratch/demo
JOBS ?= 2
REPEATS ?= 5

BIN := $(VENV)/bin
BENCH = $(BIN)/cptool bench --out $(RESULTS) --jobs $(JOBS) --repeats $(REPEATS)
EXPERIMENTS := main-table ranks test-shares nodes time-split
RANKS := 3 5 8 10
# Exists from the start of `make reproduce` to its end, in a folder that git ignores.
UNDER_WAY := $(RESULTS)/stale/reproducing

.PHONY: demo test data $(EXPERIMENTS) figures reproduce benchmark
.NOTPARALLEL:

demo: $(VENV)/.base
	$(BIN)/cptool bench --out $(DEMO) --jobs $(JOBS) --repeats 3 --rank 3 5 --nodes 1 3 5 \
		--dataset covid-serology il2 synthetic \
		--method bscp-plus bscp-fit bscp1 bscp2 post cp-als biases
	$(BIN)/cptool plot $(DEMO)

test: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n auto

# The tests, on the oldest release of each dependency that pyproject.toml allows.
.PHONY: test-floors
test-floors: $(FLOORS)/.ready
	NUMBA_CACHE_DIR=$(abspath $(FLOORS))/kernels $(FLOORS)/bin/pytest -q -n auto

$(FLOORS)/.ready: pyproject.toml
	$(PYTHON) -m venv --clear $(FLOORS)
	sed -n '/^dependencies/,/^\[project.scripts/p' $< | grep -o '"[^"]*"' | tr -d '"' \
		| grep -v -e == -e ^cptool | sed 's/>=/==/' > $(FLOORS)/floors.txt
	$(FLOORS)/bin/pip install --quiet --editable . --requirement $(FLOORS)/floors.txt
	touch $@

# The paper. Each experiment runs on those of its data sets that are prepared.

reproduce: $(UNDER_WAY) $(EXPERIMENTS) figures
	rm $(UNDER_WAY)

# The runs that came with the checkout are set aside, so that every number is measured here.
$(UNDER_WAY): | data
	$(BENCH) --afresh --method biases
	touch $@

data: $(VENV)/.torch
	$(BIN)/cptool prepare beijing-15k beijing-20k movielens-1m
	$(BIN)/cptool prepare fitrecord || echo "Going on without FitRecord."

main-table: data
	$(BENCH) --rank 3

ranks: data
	$(BENCH) --rank $(RANKS)

test-shares: data
	$(BENCH) --rank $(RANKS) --test-ratio 0.25 0.1 --method bscp-plus bscp1 bscp2 post

nodes: data
	$(BENCH) --rank $(RANKS) --nodes 1 2 3 4 5 --quadrature generalised tabulated --method bscp2

time-split: data
	$(BENCH) --rank 5 --split time --dataset beijing-15k beijing-20k

figures: $(VENV)/.base
	$(BIN)/cptool plot $(RESULTS)

benchmark: $(VENV)/.peers
	$(BIN)/python -m benchmarks --out $(RESULTS)/benchmarks

# The environment grows as targets need more of it.

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.torch: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[torch]' torch==2.13.0
	touch $@

$(VENV)/.test: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

$(VENV)/.peers: $(VENV)/.test benchmarks/requirements.txt
	$(BIN)/pip install --quiet --requirement benchmarks/requirements.txt
	touch $@
