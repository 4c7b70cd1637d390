#!/bin/sh
# Type-checks and lints the AssemblyScript example.
set -eu
cd "$(dirname "$0")/../../tools-wasm/wordcount"
npm run --silent lint
