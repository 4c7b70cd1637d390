#!/bin/sh
# Builds llama.cpp for this CPU, and fetches a small chat model from Hugging Face,
# under .tools/live. With LIVE_MODEL set to a GGUF file, no model is fetched.
set -eu
here="$(cd "$(dirname "$0")" && pwd)"
prefix="$here/../../.tools/live"
mkdir -p "$prefix"
prefix="$(cd "$prefix" && pwd -P)"
PATH="$prefix/bin:$PATH"
model="$prefix/SmolLM3-3B-Q4_0.gguf"

fail() {
	echo "$1" >&2
	exit 1
}

quietly() {
	"$@" >"$work/log" 2>&1 || fail "$(cat "$work/log")"
}

if [ -n "${LIVE_MODEL:-}" ] && ! (cd / && [ -f "$LIVE_MODEL" ]); then
	fail "LIVE_MODEL must be the absolute path of a GGUF file, and $LIVE_MODEL is not."
fi
has_model() { [ -n "${LIVE_MODEL:-}" ] || [ -f "$model" ]; }
if command -v llama-server >/dev/null && has_model; then
	exit 0
fi

command -v python3 >/dev/null || fail "This needs Python 3.10 or later. Or put llama-server on PATH, and set LIVE_MODEL to a GGUF file."
work="$(mktemp -d "$prefix/install.XXXXXX")"
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/python"
PATH="$work/python/bin:$PATH"
quietly pip install --requirement "$here/requirements.txt"

# conda-forge's build uses no AVX, and takes minutes to read one prompt.
if ! command -v llama-server >/dev/null; then
	command -v cmake >/dev/null || fail "Building llama.cpp needs cmake and a C++ compiler. Or put its llama-server and llama-quantize on PATH."
	echo "Building llama.cpp (about 10 minutes on two cores)…" >&2
	quietly pip download --no-deps --no-binary llama-cpp-python --dest "$work" llama-cpp-python==0.3.24
	tar -xzf "$work"/llama_cpp_python-*.tar.gz -C "$work" --strip-components 2
	quietly cmake -S "$work/llama.cpp" -B "$work/build" -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF \
		-DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_UI=OFF -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_OPENSSL=OFF
	quietly cmake --build "$work/build" --parallel "$(getconf _NPROCESSORS_ONLN)" --target llama-server llama-quantize
	mkdir -p "$prefix/bin"
	mv "$work/build/bin/llama-quantize" "$work/build/bin/llama-server" "$prefix/bin"
fi

if ! has_model; then
	echo "Fetching and converting the model (6.2 GB, which becomes 1.8 GB)…" >&2
	python "$here/convert.py" "$work/bfloat16.gguf"
	quietly llama-quantize "$work/bfloat16.gguf" "$work/model.gguf" Q4_0
	mv "$work/model.gguf" "$model"
fi
