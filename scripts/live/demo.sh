#!/bin/bash
# Opens a chat with the local model, and stops its server afterwards.
set -eu
# Job control gives each program its own process group, so that Ctrl-C reaches
# the chat alone, and not the server or make.
set -m
cd "$(dirname "$0")/../.."

log="$(mktemp)"
sh scripts/live/serve.sh --port 0 --ctx-size 8192 </dev/null >"$log" 2>&1 &
server=$!
disown
trap 'kill "$server" 2>/dev/null; rm -f "$log"' EXIT

until address="$(grep -Eo 'server is listening on http://[0-9.:]+' "$log")"; do
	if ! kill -0 "$server" 2>/dev/null; then
		cat "$log" >&2
		exit 1
	fi
	sleep 0.1
done
echo 'A small local model answers, so expect mistakes. Try: Generate 200 users. How many work in Sales?' >&2
OPENAI_BASE_URL="${address##* }/v1" OPENAI_API_KEY='' bin/agenthost chat --config examples/local/agent.toml "$@"
echo 'The server stops with the chat, so resume with: make demo-local SESSION=ID' >&2
