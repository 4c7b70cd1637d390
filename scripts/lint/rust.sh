#!/bin/sh
# Lints the Rust example, and checks its format.
set -eu
root="$(cd "$(dirname "$0")/../.." && pwd)"
PATH="$root/.tools/rust/bin:$PATH"
cd "$root/tools-wasm/redact"
cargo fmt --check
cargo clippy --quiet --target wasm32-unknown-unknown -- --deny warnings
