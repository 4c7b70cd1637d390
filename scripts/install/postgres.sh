#!/bin/sh
# Installs the PostgreSQL server of the integration tests: Debian's, or
# without apt or root, conda-forge's under .tools/postgres.
set -eu
prefix="$(cd "$(dirname "$0")/../.." && pwd)/.tools/postgres"

for initdb in "$prefix/bin/initdb" /usr/lib/postgresql/*/bin/initdb "$(command -v initdb || true)"; do
	if [ -x "$initdb" ]; then
		exit 0
	fi
done
if command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql
elif command -v micromamba >/dev/null; then
	micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge postgresql
else
	echo "The PostgreSQL tests need its server, version 14 or later: put its initdb on PATH, or install micromamba and run this again." >&2
	exit 1
fi
