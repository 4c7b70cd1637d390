#!/bin/sh
# Downloads the go.mod files that a module which imports ours has to read, so
# that the packaging test needs no network.
set -eu
go -C "$(dirname "$0")/../.." mod graph >/dev/null
