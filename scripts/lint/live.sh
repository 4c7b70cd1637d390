#!/bin/sh
# Lints and type-checks the Python that converts the live tests' model.
set -eu
cd "$(dirname "$0")/../.."
python=.tools/live-lint

if [ ! -x "$python/bin/mypy" ]; then
	python3 -m venv "$python"
	"$python/bin/pip" install --quiet --requirement scripts/live/requirements.txt ruff mypy
fi
"$python/bin/ruff" check --no-cache scripts/live
"$python/bin/ruff" format --no-cache --check scripts/live
"$python/bin/mypy" --strict --cache-dir "$python/cache" scripts/live
