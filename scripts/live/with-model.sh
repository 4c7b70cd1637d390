#!/bin/bash
# Runs a command with OPENAI_BASE_URL at the local model, and stops its server afterwards.
set -eu
# Job control gives each program its own process group, so that Ctrl-C reaches
# the command alone, and not the server or make.
set -m
cd "$(dirname "$0")/../.."

log="$(mktemp)"
sh scripts/live/serve.sh --port 0 --ctx-size "${LIVE_CONTEXT:-8192}" </dev/null >"$log" 2>&1 &
server=$!
disown
trap 'kill "$server" 2>/dev/null; rm -f "$log"' EXIT

until address="$(grep -Eo 'server is listening on http://[0-9.:]+' "$log")"; do
	if ! kill -0 "$server" 2>/dev/null; then
		cat "$log" >&2
		exit 2
	fi
	sleep 0.1
done
OPENAI_BASE_URL="${address##* }/v1" OPENAI_API_KEY='' "$@"
