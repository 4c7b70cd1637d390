#!/bin/sh
# Installs SeaweedFS, the S3 server of the integration tests, under .tools/s3.
set -eu
prefix="$(cd "$(dirname "$0")/../.." && pwd)/.tools/s3"

if [ -x "$prefix/bin/weed" ] || command -v weed >/dev/null; then
	exit 0
fi
if ! command -v micromamba >/dev/null; then
	echo "The S3 tests need SeaweedFS: put its weed on PATH, or install micromamba and run this again." >&2
	exit 1
fi
micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge seaweedfs
