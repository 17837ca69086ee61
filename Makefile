PYTHON ?= python3
PORT ?= 8787
BIN := .venv/bin
SAM := .tools/sam/bin/sam
CLOUD := .tools/cloud/bin/ministack
SCHEDULES ?= 3000

export SAM_CLI_TELEMETRY := 0
export AWS_EC2_METADATA_DISABLED := true
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: run test lint format validate conformance test-outside bench bench-wide requirements
.PHONY: test-frameworks test-model soak deployment cost sam-local-invoke sam-local-api

run: .venv/.local ## Serve the whole stack on 127.0.0.1
	@exec $(BIN)/sojourn serve --port $(PORT)

test: .venv/.dev ## The test suite
	$(BIN)/pytest -n auto --ignore tests/conformance --ignore tests/outside --ignore tests/deployment --ignore tests/frameworks \
		--ignore tests/real_model

lint: .venv/.dev ## ruff, strict mypy and the import rules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

validate: $(SAM) ## sam validate --lint
	$(SAM) validate --lint --region us-east-1

conformance: .venv/.dev tests/conformance/node_modules ## The official MCP scenarios; needs Node 22
	$(BIN)/pytest tests/conformance

test-outside: .venv/.dev ## Pages in Chromium, the OpenAPI document under schemathesis, and installs
	$(BIN)/pytest -n auto tests/outside

test-frameworks: .venv/.dev .tools/frameworks/.ready ## The programs of docs/frameworks.md, each on a sandbox
	$(BIN)/pytest tests/frameworks

test-model: .venv/.dev ## A real model behind `sojourn serve`: MODEL_URL=<OpenAI-compatible address> [MODEL_ID=] [MODEL_KEY=]
	@test -n "$(MODEL_URL)" || { echo 'Name a server: make test-model MODEL_URL=http://127.0.0.1:8080/v1'; exit 2; }
	$(BIN)/pytest tests/real_model

soak: .venv/.dev ## Simulated schedules, their mutants, 32 processes on one table, memory bounds and longer fuzzing
	$(BIN)/python -m tests.simulation $(SCHEDULES)
	$(BIN)/pytest -n auto -m slow tests/simulation tests/limits
	$(BIN)/pytest -n auto --hypothesis-profile thorough tests/limits/test_fuzz.py

deployment: .venv/.dev $(SAM) $(CLOUD) ## sam build, sam deploy to ministack, and sam local without Docker; needs python3.13
	$(BIN)/pytest tests/deployment

PEERS := $(foreach kind,tools chat eval twin,.tools/peers-$(kind)/.ready)
bench: .venv/.dev $(PEERS) ## Sojourn beside its peers; needs Linux and Node 22
	rm -rf .tools/layer
	$(MAKE) --silent -C layers/core -f ../Makefile build-CoreLayer \
		ARTIFACTS_DIR="$(CURDIR)/.tools/layer" LAYER_PYTHON="$(CURDIR)/$(BIN)/python" LAYER_MACHINE=$$(uname -m)
	$(BIN)/python -m benchmarks $(ROWS)

bench-wide: .venv/.dev ## Every feature through every interface, at three sizes; needs Chromium
	$(BIN)/python -m benchmarks.wide

cost: .venv/.dev ## The measured units of docs/cost.md
	@$(BIN)/python -m tests.cost

# These two need Docker; `deployment` tests all of them but the containers.
# moto gets a container, on a network that only the functions share.
FUNCTION ?= SandboxApi
EVENT ?= events/$(shell echo $(FUNCTION) | sed 's/\(.\)\([A-Z]\)/\1_\2/g' | tr A-Z a-z).json
MOTO := motoserver/moto:$(shell sed -n 's/^moto==//p' requirements/dev.txt)
define sam_local
	$(SAM) build
	docker network inspect sojourn >/dev/null 2>&1 || docker network create sojourn
	set -e; docker run --detach --rm --name sojourn-moto --network sojourn --publish 127.0.0.1:5055:5000 $(MOTO); \
	trap 'docker stop sojourn-moto' EXIT; trap exit INT TERM; \
	curl --silent --output /dev/null --retry 30 --retry-delay 1 --retry-all-errors http://127.0.0.1:5055/moto-api/; \
	$(BIN)/python -m sojourn_local.sam_local http://127.0.0.1:5055 http://sojourn-moto:5000 >.aws-sam/variables.json; \
	AWS_ACCESS_KEY_ID=local AWS_SECRET_ACCESS_KEY=local \
	$(SAM) local $(1) --region us-east-1 --docker-network sojourn --env-vars .aws-sam/variables.json
endef

sam-local-invoke: .venv/.local $(SAM) ## One function in Lambda's image, on its sample event
	$(call sam_local,invoke $(FUNCTION) --event $(EVENT))

sam-local-api: .venv/.local $(SAM) ## The HTTP routes in Lambda's image, on 127.0.0.1:3000
	$(call sam_local,start-api)

# Needs uv. Every file takes its versions from dev.txt, so that what is tested is what is deployed.
COMPILE := uv pip compile --quiet --universal --no-annotate --custom-compile-command "make requirements"
requirements: ## Compile the pinned requirements files
	$(COMPILE) --python-version 3.11 pyproject.toml --extra local --group dev -o requirements/dev.txt
	$(COMPILE) --python-version 3.11 pyproject.toml --extra local -c requirements/dev.txt -o requirements/local.txt
	$(COMPILE) --python-version 3.13 pyproject.toml --excludes requirements/client-only.txt -c requirements/dev.txt \
		-o layers/core/requirements.txt
	$(COMPILE) --python-version 3.13 pyproject.toml --extra models -c requirements/dev.txt -o layers/models/requirements.txt \
		--no-emit-package rich --no-emit-package pygments $$(sed -n 's/^\([a-z][a-z0-9-]*\)==.*/--no-emit-package \1/p' layers/core/requirements.txt)
	$(COMPILE) --python-version 3.11 --group sam -o requirements/sam.txt
	$(COMPILE) --python-version 3.13 --group cloud -o requirements/cloud.txt
	$(COMPILE) --python-version 3.11 --group frameworks -o requirements/frameworks.txt
	$(COMPILE) --python-version 3.11 --group peers-tools -o requirements/peers-tools.txt
	$(COMPILE) --python-version 3.11 --group peers-chat -o requirements/peers-chat.txt
	$(COMPILE) --python-version 3.11 --group peers-eval -o requirements/peers-eval.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Sojourn needs Python 3.11 or newer: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.%: requirements/%.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --requirement $< --editable .
	@touch $@

$(SAM): requirements/sam.txt
	$(PYTHON) -m venv .tools/sam
	.tools/sam/bin/pip install --quiet --no-deps --requirement $<
	@touch $@

$(CLOUD): requirements/cloud.txt
	python3.13 -m venv .tools/cloud
	.tools/cloud/bin/pip install --quiet --no-deps --requirement $<
	@touch $@

.tools/%/.ready: requirements/%.txt | $(BIN)/pip
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-deps --requirement $<
	@touch $@

# Later versions need Node 24. No script is run, since one would report the install.
.tools/peers-twin/.ready:
	npm install --prefix $(@D) --no-audit --no-fund --no-update-notifier --ignore-scripts \
		$(addprefix @stoplight/prism-,cli@5.14.2 core@5.8.0 http@5.12.0 http-server@5.12.2)
	@touch $@

tests/conformance/node_modules: tests/conformance/package.json
	npm install --prefix tests/conformance --no-package-lock --no-audit --no-fund --ignore-scripts
	@touch $@
