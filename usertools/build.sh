#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Installs what is missing, and builds into build/ or $RNIC_BUILD. Arguments are meson's options.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=${RNIC_BUILD:-$root/build}

"$root/usertools/install-packages.sh" build
echo "Building in $build"
if [[ ! -e $build/build.ninja ]]; then
	meson setup "$build" "$root" "$@" >/dev/null || {
		tail "$build/meson-logs/meson-log.txt"
		exit 1
	}
elif (($#)); then
	meson configure "$build" "$@"
fi
ninja -C "$build" -j "$(nproc)" --quiet
