#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Builds rnic and moves checked data: on the software device, then with a PMD on an emulated card.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
bin=${RNIC_BUILD:-$root/build}/bin

show() {
	printf '\n$ rnic-perf %s\n' "$*"
	"$bin/rnic-perf" "$@"
}

"$root/usertools/build.sh"
show send_lat --size 8 --verify
show write_bw --size 64k --duration 1 --verify
show write_bw --emulate t6 --size 64k --duration 1 --verify
printf '\nThe programs are in %s.\n' "$bin"
