PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint browser

demo: $(VENV)/.installed
	@$(BIN)/python cli.py demo

test: $(VENV)/.installed-dev browser
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "not slow"

test-slow: $(VENV)/.installed-dev browser
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m slow

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests drive a real Chromium: the system's if there is one, else Debian's (as root), else Playwright's.
browser: $(VENV)/.installed-dev
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
	|| { [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ] && ! grep -qi '^ID=ubuntu' /etc/os-release \
	     && apt-get update -q && apt-get install -qy chromium; } \
	|| $(BIN)/playwright install chromium

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "unbubble needs Python 3.15 or later. Try: make PYTHON=python3.15")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	@echo "Installing unbubble into $(VENV). With PyTorch, the first time takes a few minutes."
	$(BIN)/python -m pip install --quiet -e .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	@echo "Installing unbubble and its test tools into $(VENV). With PyTorch, the first time takes a few minutes."
	$(BIN)/python -m pip install --quiet -e ".[dev,py2neo]"
	@touch $@ $(VENV)/.installed
