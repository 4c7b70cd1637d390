#!/bin/sh
# Checks the web page's types and style. scripts/install/page.sh installs the tools.
set -eu
root="$(cd "$(dirname "$0")/../.." && pwd)"
export NODE_PATH="$root/.tools/page/node_modules"
cd "$root/internal/front/server"
"$NODE_PATH/.bin/tsc" --project page/jsconfig.json
"$NODE_PATH/.bin/eslint" --max-warnings 0 --config page/eslint.config.cjs page testdata
