#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Builds the files that git tracks into a Debian package, and prints its path.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=${RNIC_BUILD:-$root/build}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$root/usertools/install-packages.sh" build deb >&2
mkdir -p "$work/rnic" "$build"
git -C "$root" ls-files -z | tar -C "$root" --null -T - -c | tar -C "$work/rnic" -x
(cd "$work/rnic" && DEB_BUILD_OPTIONS="noautodbgsym ${DEB_BUILD_OPTIONS:-}" \
	dpkg-buildpackage --build=binary --no-sign --jobs-try=auto) >"$build/deb.log" 2>&1 || {
	tail -n 30 "$build/deb.log" >&2
	exit 1
}
for package in "$work"/*.deb; do
	mv "$package" "$build"
	echo "$build/${package##*/}"
done
