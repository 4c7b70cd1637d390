#!/bin/sh
# Checks the Python that the MCP tests run. scripts/install/mcp.sh installs the tools.
set -eu
cd "$(dirname "$0")/../.."
sources=internal/mcpserver/testdata

.tools/mcp/bin/ruff check --quiet --no-cache --line-length 120 "$sources"
.tools/mcp/bin/ruff format --quiet --no-cache --line-length 120 --diff "$sources"
.tools/mcp/bin/mypy --strict --cache-dir .tools/mcp/mypy-cache "$sources"
