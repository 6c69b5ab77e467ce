#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Installs the Debian packages that are missing, and builds.
#
#   build.sh [SECTION...] [-- MESON OPTION...]
#
# A SECTION of packages.txt adds to [build]. RNIC_BUILD names another directory than build/.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=${RNIC_BUILD:-$root/build}

sections=build
while (($#)) && [[ $1 != -- ]]; do
	sections+="|$1"
	shift
done
shift || true

install_missing() {
	local package missing=() as_root=()

	while read -r package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done < <(sed -nE "/^\[($sections)\]/,/^\$/{/^[a-z0-9]/p}" "$root/usertools/packages.txt")
	((${#missing[@]})) || return 0
	((EUID == 0)) || as_root=(sudo)
	echo "Installing ${missing[*]}"
	"${as_root[@]}" apt-get -qq update
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

if command -v apt-get >/dev/null; then
	install_missing
else
	echo "This is not Debian: install the equivalents of usertools/packages.txt yourself."
fi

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
