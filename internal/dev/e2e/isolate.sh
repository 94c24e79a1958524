#!/bin/sh
# Runs a command with loopback as its only network, an empty environment and a
# scratch home, so that a real editor or agent host cannot reach a service or
# anyone's settings. "make e2e" passes this script to "go test -exec".
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/home" "$scratch/tmp"

# The process namespace ends whatever a host leaves running.
unshare --map-root-user --net --pid --fork --kill-child --mount-proc \
	sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && env -i "$@"' sh \
	HOME="$scratch/home" TMPDIR="$scratch/tmp" PATH=/usr/bin:/bin LANG=C.UTF-8 \
	E2E_CHECKOUT="${CHECKOUT:?}" E2E_TOOLS="${TOOLS:?}" \
	E2E_NODE="$(command -v node)" E2E_GO="$(command -v go)" E2E_GOMODCACHE="$(go env GOMODCACHE)" \
	E2E_GOCACHE="$(go env GOCACHE)" E2E_SCREENSHOTS="${SCREENSHOTS:-}" E2E_PROJECTS="${PROJECTS:-}" E2E_SESSIONS="${SESSIONS:-}" \
	"$@"
