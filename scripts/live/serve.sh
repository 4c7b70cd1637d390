#!/bin/sh
# Serves the model that install.sh fetched, or LIVE_MODEL, on loopback.
# Arguments go to llama-server, such as --port and --ctx-size.
set -eu
here="$(cd "$(dirname "$0")" && pwd)"
prefix="$here/../../.tools/live"
PATH="$prefix/bin:$PATH"

# One slot has the whole context, and keeps the last prompt for the next call.
# At llama.cpp's own temperature, a small model writes worse queries.
exec llama-server --model "${LIVE_MODEL:-$prefix/SmolLM3-3B-Q4_0.gguf}" --host 127.0.0.1 --parallel 1 --temp 0 --jinja --reasoning off --offline --no-webui "$@"
