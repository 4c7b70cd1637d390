#!/bin/sh
# Installs llama.cpp from conda-forge and a small chat model from Hugging Face,
# under .tools/live. With LIVE_MODEL set to a GGUF file, no model is fetched.
set -eu
here="$(cd "$(dirname "$0")" && pwd)"
prefix="$here/../../.tools/live"
mkdir -p "$prefix"
prefix="$(cd "$prefix" && pwd -P)"
PATH="$prefix/llama/bin:$PATH"

if [ -n "${LIVE_MODEL:-}" ] && ! (cd / && [ -f "$LIVE_MODEL" ]); then
	echo "LIVE_MODEL must be the absolute path of a GGUF file, and $LIVE_MODEL is not." >&2
	exit 1
fi

if ! command -v llama-server >/dev/null; then
	if ! command -v micromamba >/dev/null; then
		echo "A local model needs llama.cpp: put its llama-server and llama-quantize on PATH, or install micromamba and run this again." >&2
		exit 1
	fi
	echo "Installing llama.cpp (1 GB)…" >&2
	micromamba create --yes --quiet --prefix "$prefix/llama" --channel conda-forge 'llama.cpp>=9222'
fi

if [ -n "${LIVE_MODEL:-}" ] || [ -f "$prefix/model.gguf" ]; then
	exit 0
fi
if ! command -v python3 >/dev/null; then
	echo "Converting the model needs Python 3.10 or later: install it, or set LIVE_MODEL to a GGUF file." >&2
	exit 1
fi
echo "Fetching and converting the model (270 MB)…" >&2
work="$(mktemp -d "$prefix/convert.XXXXXX")"
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/python"
"$work/python/bin/pip" install --quiet --requirement "$here/requirements.txt"
"$work/python/bin/python" "$here/convert.py" "$work/float32.gguf"
if ! llama-quantize "$work/float32.gguf" "$work/model.gguf" Q8_0 >"$work/log" 2>&1; then
	cat "$work/log" >&2
	exit 1
fi
mv "$work/model.gguf" "$prefix/model.gguf"
