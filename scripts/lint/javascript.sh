#!/bin/sh
# Checks the library of JavaScript tools. scripts/install/page.sh installs the checkers.
set -eu
root="$(cd "$(dirname "$0")/../.." && pwd)"
export NODE_PATH="$root/.tools/page/node_modules"
cd "$root/internal/plugin/script/javascript"
"$NODE_PATH/.bin/tsc" --project jsconfig.json
"$NODE_PATH/.bin/eslint" --max-warnings 0 --config "$root/internal/front/server/page/eslint.config.cjs" --global scriptArgs --no-warn-ignored .
