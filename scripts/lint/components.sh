#!/bin/sh
# Type-checks the guests of the tests on components, and their oracle.
set -eu
cd "$(dirname "$0")/../.."
guests=internal/plugin/sandbox/testdata/components

MYPYPATH=.tools/components/bindings .tools/mcp/bin/mypy --strict --follow-imports silent \
	--cache-dir .tools/components/mypy-cache --python-executable .tools/components/bin/python $guests
export NODE_PATH="$PWD/.tools/page/node_modules"
"$NODE_PATH/.bin/tsc" --allowJs --checkJs --strict --noEmit --target es2022 --skipLibCheck $guests/app.js
"$NODE_PATH/.bin/eslint" --max-warnings 0 --config internal/front/server/page/eslint.config.cjs $guests
