#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Installs what is missing, builds, and runs the tests.
#
#   test.sh [--fast | --brief] [--sanitize]
#
# --fast      only the unit tests that need no card, and conformance on the software device
# --brief     leave out the tests that are marked as long
# --sanitize  also run the fast suite, and conformance on the emulated cards, under ASan and UBSan
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=${RNIC_BUILD:-$root/build}
reports=$build/test-reports
suites=(unit cards faults)
selection=(test)
sanitize=false
status=0

for option; do
	case $option in
	--fast) suites=(unit) selection=(test/conformance -k soft) ;;
	--brief) selection=(test -m 'not long') ;;
	--sanitize) sanitize=true ;;
	*)
		sed -n '3,9s/^# \?//p' "$0" >&2
		exit 2
		;;
	esac
done

# run_suites NAME DIRECTORY PYTEST_ARGUMENT...
run_suites() {
	local name=$1 directory=$2 suite jobs
	shift 2

	for suite in "${suites[@]}"; do
		jobs=$(nproc)
		# These mostly wait for a driver's next look at its card.
		[[ $suite != faults ]] || jobs=12
		meson test -C "$directory" --no-rebuild --print-errorlogs --suite "$suite" \
			--num-processes "$jobs" || status=1
		cp "$directory/meson-logs/testlog.junit.xml" "$reports/$name-$suite.xml"
	done
	RNIC_BUILD=$directory PATH=$directory/bin:$root/usertools:$PATH /usr/bin/python3 -B -m pytest \
		--junitxml "$reports/$name-pytest.xml" "$@" || status=1
}

cd "$root"
usertools/install-packages.sh build test deb fuzz
usertools/build.sh
rm -rf "$reports"
mkdir "$reports"
if $sanitize; then
	RNIC_BUILD=$build/sanitize chrt --idle 0 usertools/build.sh -Db_sanitize=address,undefined \
		-Doptimization=1 >"$reports/sanitize-build.log" 2>&1 &
	sanitize_build=$!
fi
run_suites release "$build" "${selection[@]}"
if $sanitize; then
	wait "$sanitize_build" || {
		cat "$reports/sanitize-build.log"
		exit 1
	}
	suites=(unit)
	export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
	run_suites sanitize "$build/sanitize" test/conformance
fi
test/summary.py "$reports"/*.xml || status=1
exit $status
