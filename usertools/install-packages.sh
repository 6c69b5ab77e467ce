#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Installs the Debian packages that are missing from the named sections of packages.txt.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
	echo "This is not Debian: install the equivalents of usertools/packages.txt yourself."
	exit 0
fi

missing=() as_root=()
for section; do
	while read -r package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done < <(sed -n "/^\[$section\]/,/^\$/{/^[a-z0-9]/p}" "$(dirname "$0")/packages.txt")
done
((${#missing[@]})) || exit 0
((EUID == 0)) || as_root=(sudo)
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
	apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
