# Each target makes the environment that it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
DEMOS := demo_eigenfaces demo_glasses demo_local demo_verification
GATED := $(DEMOS) identity_orl

.PHONY: demo test lint types gate check-install reproduce bench

demo: .venv/.demo
	@$(BIN)/facebench run $(DEMOS:%=configs/%.yaml)
	@echo "Glasses look solved when folds are drawn by image, and barely beat always answering"
	@echo "'none' once people are kept apart: the classifier was recognising the wearer."
	@echo
	@echo "On clean ORL faces, whole or in patches, every classifier is near 100%: only harder images"
	@echo "tell methods apart. Eigenfaces shrug off a cheap camera and fail under side lighting and"
	@echo "misplacement, which Gabor features survive. The cheap camera hurts patches most."
	@echo
	@echo "Which differences are real?   $(BIN)/facebench compare"
	@echo "Next, the paper's own faces:  $(BIN)/facebench run configs/gender_fei.yaml"

test: .venv/.dev
	$(BIN)/pytest -q -n 2

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache

types: .venv/.dev
	$(BIN)/mypy

# Fails when a demo's accuracy falls more than a point below the committed figures.
gate: .venv/.demo
	$(BIN)/facebench run $(GATED:%=configs/%.yaml) --no-report > /dev/null
	@for name in $(GATED); do \
		$(BIN)/facebench compare results/$$name --against tests/expected/$$name.csv --tolerance 1 \
		|| exit 1; \
	done

check-install:
	PYTHON=$(PYTHON) bash .ci/check-install

reproduce: .venv/.demo
	$(BIN)/facebench reproduce

# ONLY="curves wide" picks rows; `.venv/bin/python bench/run.py --help` lists them.
bench: .venv/.dev $(if $(filter opencv,$(or $(ONLY),opencv)),.venv-opencv/.ready)
	$(BIN)/python bench/run.py --opencv-python .venv-opencv/bin/python $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.demo .venv/.dev: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

# OpenCV's recognisers are in its contrib build, which cannot share an environment with facebench.
.venv-opencv/.ready:
	$(PYTHON) -m venv .venv-opencv
	.venv-opencv/bin/pip install --quiet 'opencv-contrib-python-headless>=4.10,<5'
	@touch $@
