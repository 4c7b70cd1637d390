#!/bin/sh
# Checks the Python that drives Strands, with the tools of scripts/install/strands.sh.
set -eu
cd "$(dirname "$0")/../.."
tools=.tools/strands/bin
"$tools/ruff" check --no-cache internal/interop internal/bench
"$tools/ruff" format --no-cache --check internal/interop internal/bench
"$tools/mypy" --strict --cache-dir .tools/strands/mypy-cache internal/interop/testdata/strands_turn.py internal/bench/peers/strands_agent.py
