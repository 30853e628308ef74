PYTHON ?= python3
VENV ?= .venv
FLOORS ?= .venv-floors
RESULTS ?= results
DEMO ?= scratch/demo
JOBS ?= 2
REPEATS ?= 5

BIN := $(VENV)/bin
RUN = $(BIN)/cptool bench --jobs $(JOBS)
BENCH = $(RUN) --repeats $(REPEATS) --out $(RESULTS)
PEERS = $(RUN) --repeats $(REPEATS) --out $(RESULTS)/peers --rank 10
LITERATURE = $(RUN) --repeats $(REPEATS) --out $(RESULTS)/literature --rank auto
EXPERIMENTS := main-table ranks paper-protocol test-shares nodes time-split folds
RANKS := 3 5 8 10
# Exists from the start of `make reproduce` to its end, in a folder that git ignores.
UNDER_WAY := $(RESULTS)/stale/reproducing

.PHONY: demo picture test data $(EXPERIMENTS) figures reproduce gaps forecasts literature peers benchmark
.NOTPARALLEL:
# Tests and benchmarks start many processes, which should not each compile the sources.
unexport PYTHONDONTWRITEBYTECODE

demo: $(VENV)/.base
	$(BIN)/cptool bench --out $(DEMO) --jobs $(JOBS) --repeats 3 --rank 3 5 --nodes 1 3 5 \
		--dataset covid-serology il2 synthetic \
		--method bscp-plus bscp-fit bscp1 bscp2 post cp-als biases
	$(BIN)/cptool plot $(DEMO)

picture: $(VENV)/.base
	$(BIN)/python -m benchmarks.picture docs/picture.png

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

# The baselines as the paper ran them. With batches of 1, BASS-Tucker solves for its whole core at
# every entry, so it runs only at the ranks where that core is small.
BASS_SINGLY = $(BENCH) --method bass-tucker --batch-size 1
paper-protocol: data
	$(BENCH) --rank $(RANKS) --batch-size 1 --set ct-cp.ridge=1 ct-cp.fixed_intervals=100 \
		--method bscp1 bscp2 post cp-als-zero tucker-als-zero cp-wopt ct-cp
	$(BASS_SINGLY) --rank 3
	$(BASS_SINGLY) --rank 5 --dataset beijing-20k movielens-1m
	$(BASS_SINGLY) --rank 8 10 --dataset movielens-1m

test-shares: data
	$(BENCH) --rank $(RANKS) --test-ratio 0.25 0.1 --method bscp-plus bscp1 bscp2 post

nodes: data
	$(BENCH) --rank $(RANKS) --nodes 1 2 3 4 5 --quadrature generalised tabulated --method bscp2

time-split: data
	$(BENCH) --rank 5 --split time --dataset beijing-15k beijing-20k

folds: data
	$(BENCH) --rank 5 --split published --dataset beijing-15k beijing-20k server-room \
		--method bscp-time-fit bscp-time bscp-fit bscp-plus ct-cp interpolation

figures: $(VENV)/.base
	$(BIN)/cptool plot $(RESULTS)

# Filling gaps and forecasting, beside published figures. Repeats differ only in their seed.

literature: gaps forecasts
	$(BIN)/cptool plot $(RESULTS)/literature --metric rmse mape mae

GAPS = $(LITERATURE) --split published --method bscp-time-fit mean last-period interpolation
gaps: $(VENV)/.base
	$(GAPS) --dataset hangzhou birmingham aqi-36
	if $(BIN)/cptool prepare beijing-air; then $(GAPS) --dataset beijing-air; \
		else echo "Going on without beijing-air."; fi

forecasts: $(VENV)/.base
	$(LITERATURE) --dataset hangzhou --split rolling:1 rolling:6 rolling:108 \
		--method bscp-time-fit bscp-time mean last-value last-period

# Other tools, each with the best settings found for it on that data set.

P := benchmarks.peers:
OURS := bscp-plus bscp-fit
TENSORS := $(OURS) $(addprefix $(P),VowpalWabbit River RunningMean MyFM TensorLy Pyttb)
OWN_RANK := bscp-fit.rank=10,auto
LISTS := $(OURS) events-fit events-stream most-popular $(P)Implicit $(P)EASE
peers: $(VENV)/.peers
	$(PEERS) --dataset movielens-1m --set $(OWN_RANK) $(P)LIBMF.sweeps=1,20 \
		--method $(OURS) $(addprefix $(P),VowpalWabbit River LIBMF Surprise MyFM)
	$(PEERS) --dataset beijing-15k --method $(TENSORS) \
		--set $(OWN_RANK) $(addprefix $(P)VowpalWabbit.,last_mode_only=true rate=0.25 decay=0) \
		$(P)River.sparse=true $(P)MyFM.sweeps=300 $(P)Pyttb.sweeps=50
	$(PEERS) --dataset beijing-20k --method $(TENSORS) \
		--set $(OWN_RANK) $(addprefix $(P)VowpalWabbit.,rate=0.5 decay=0.5) $(P)MyFM.sweeps=300
	$(PEERS) --split ranking --dataset movielens-1m --method $(LISTS) --set bscp-fit.rank=auto
	$(PEERS) --split ranking --dataset lastfm --method $(LISTS) \
		--set bscp-fit.rank=auto \
		$(addprefix $(P)Implicit.,factors=64 regularization=50 alpha=10) $(P)EASE.ridge=100
	$(BIN)/cptool plot $(RESULTS)/peers

benchmark: peers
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
