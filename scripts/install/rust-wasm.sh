#!/bin/sh
# Installs a Rust that can build for WebAssembly under .tools/rust, unless the
# one on PATH can, and the crates of the Rust example.
set -eu
root="$(cd "$(dirname "$0")/../.." && pwd)"
prefix="$root/.tools/rust"
target=wasm32-unknown-unknown
PATH="$prefix/bin:$PATH"

if ! [ -d "$(rustc --print target-libdir --target $target 2>/dev/null)" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "The Rust example needs Rust: run 'rustup target add $target', or install micromamba, and run this again." >&2
		exit 1
	fi
	set -- rust rust-std-$target
	if [ "$(uname -s)" = Linux ] && command -v cc >/dev/null; then
		# Its dependencies are a second C toolchain, of a gigabyte.
		set -- --no-deps "$@" "rust-std-$(uname -m)-unknown-linux-gnu"
	fi
	micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
	hash -r
fi
cargo fetch --quiet --manifest-path "$root/tools-wasm/redact/Cargo.toml"
