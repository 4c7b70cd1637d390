#!/bin/sh
# Installs what checks the web page: Chromium, and under .tools/page the driver,
# the type checker, the linter and AG-UI's client. Building agenthost needs none of them.
set -eu
prefix="$(cd "$(dirname "$0")/../.." && pwd)/.tools/page"
packages="playwright-core@1.64.1 typescript@5.9 eslint@9 @eslint/js@9 globals@16 @ag-ui/client@1.0.5"

if ! command -v chromium >/dev/null && [ -z "${CHROMIUM:-}" ]; then
	if ! command -v apt-get >/dev/null || [ "$(id -u)" != 0 ]; then
		echo "The page's tests need Chromium: put chromium on PATH, or its path in CHROMIUM." >&2
		exit 1
	fi
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium
fi
if [ "$(cat "$prefix/installed" 2>/dev/null)" != "$packages" ]; then
	mkdir -p "$prefix"
	# shellcheck disable=SC2086 # a list
	npm install --prefix "$prefix" --no-audit --no-fund --ignore-scripts --loglevel=error $packages
	echo "$packages" >"$prefix/installed"
fi
