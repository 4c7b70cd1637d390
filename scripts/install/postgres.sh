#!/bin/sh
# Installs PostgreSQL and PgBouncer for the integration tests: Debian's. Without
# apt or root, the server is conda-forge's, which has no PgBouncer.
set -eu
prefix="$(cd "$(dirname "$0")/../.." && pwd)/.tools/postgres"

for initdb in "$prefix/bin/initdb" /usr/lib/postgresql/*/bin/initdb "$(command -v initdb || true)"; do
	if [ -x "$initdb" ] && PATH="/usr/sbin:$PATH" command -v pgbouncer >/dev/null; then
		exit 0
	fi
done
if command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql pgbouncer
elif command -v micromamba >/dev/null && command -v pgbouncer >/dev/null; then
	micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge postgresql
else
	echo "The PostgreSQL tests need its server, version 14 or later, and PgBouncer: put pgbouncer, and initdb or micromamba, on PATH, and run this again." >&2
	exit 1
fi
