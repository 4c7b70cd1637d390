#!/bin/sh
# Installs the compiler, PDK and linter of the AssemblyScript example.
set -eu
cd "$(dirname "$0")/../../tools-wasm/wordcount"

if ! command -v npm >/dev/null; then
	echo "The AssemblyScript example needs Node.js 20 or later, with npm." >&2
	exit 1
fi
if [ -z "$(find node_modules/.package-lock.json -newer package-lock.json 2>/dev/null)" ]; then
	npm ci --no-audit --no-fund --loglevel=error
fi
