#!/bin/sh
# Installs Strands Agents for the interop tests, in a virtual environment under
# .tools/strands. ruff and mypy come along, to check the Python that drives it.
set -eu
prefix="$(cd "$(dirname "$0")/../.." && pwd)/.tools/strands"
packages="strands-agents==1.40.0 ruff mypy"

if [ "$(cat "$prefix/installed" 2>/dev/null)" = "$packages" ]; then
	exit 0
fi
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
	echo "The Strands tests need Python 3.10 or later: put its python3 on PATH, and run this again." >&2
	exit 1
fi
python3 -m venv --clear "$prefix"
# shellcheck disable=SC2086 # one word for each package
"$prefix/bin/pip" install --quiet --disable-pip-version-check $packages
echo "$packages" >"$prefix/installed"
