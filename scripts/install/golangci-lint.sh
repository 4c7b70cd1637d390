#!/usr/bin/env bash
# Installs golangci-lint under .tools, unless it is on PATH.
set -euo pipefail
prefix="$(cd "$(dirname "$0")/../.." && pwd)/.tools/golangci-lint"
version=2.12.2

if [ -x "$prefix/bin/golangci-lint" ] || command -v golangci-lint >/dev/null; then
	exit 0
fi
# Building it takes minutes, so a built one comes first.
micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "golangci-lint=$version" ||
	GOBIN="$prefix/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
