#!/bin/sh
# Installs what the tests run in Python, and what checks it, under .tools.
set -eu
cd "$(dirname "$0")/../.."

environment() {
	prefix=.tools/$1
	shift
	# An environment's programs name its path, so one that has moved is made again.
	if [ "$(cat "$prefix/installed" 2>/dev/null)" = "$PWD $*" ]; then
		return
	fi
	if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
		echo "The tests need Python 3.10 or later: put its python3 on PATH, and run this again." >&2
		exit 1
	fi
	python3 -m venv --clear --without-pip "$prefix"
	sh scripts/install/uv pip install --python "$prefix" "$@"
	echo "$PWD $*" >"$prefix/installed"
}

# Strands needs an older MCP SDK than the one that we test against.
environment strands strands-agents==1.70.0 openai==3.76.1 anthropic==2.25.0
environment mcp mcp==2.3.0 a2a-sdk==1.4.1 ruff mypy --requirement scripts/live/requirements.txt
