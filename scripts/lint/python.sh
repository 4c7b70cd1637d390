#!/bin/sh
# Lints and type-checks all Python. scripts/install/python.sh installs the tools.
set -eu
cd "$(dirname "$0")/../.."
tools=.tools/mcp/bin

"$tools/ruff" check --quiet --no-cache examples internal scripts test
"$tools/ruff" format --quiet --no-cache --diff examples internal scripts test
"$tools/mypy" --strict --cache-dir .tools/mcp/mypy-cache internal/front/mcpserver/testdata internal/front/server/testdata/a2a_*.py scripts/live
"$tools/mypy" --strict --cache-dir .tools/strands/mypy-cache --python-executable .tools/strands/bin/python internal/model/provider/testdata internal/front/server/testdata/openai_client.py test/interop/testdata test/bench/peers examples/analyst
"$tools/mypy" --strict --python-version 3.12 --cache-dir .tools/mcp/mypy-cache internal/plugin/script/python
