#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Runs the formatter check and the linters on the named files, or on all. It needs a built build/.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=${RNIC_BUILD:-$root/build}
if (($# == 0)); then
	cd "$root"
	mapfile -t files < <(git ls-files)
	set -- "${files[@]}"
fi

c=() shell=() python=() typed=()
for file; do
	[[ -f $file ]] || continue
	case $file:$(head -n 1 "$file" | tr -d '\0') in
	*.[ch]:*) c+=("$file") ;;
	*.sh:* | *:'#!'*sh) shell+=("$file") ;;
	*/test_*.py:* | *conftest.py:*) python+=("$file") ;;
	*.py:* | *:'#!'*python3) python+=("$file") typed+=("$file") ;;
	esac
done

status=0
if ((${#c[@]})); then
	clang-format --dry-run --Werror "${c[@]}" || status=1
	printf '%s\n' "${c[@]}" | sed -n '/\.c$/p' |
		xargs -r -P "$(nproc)" -n 1 clang-tidy -p "$build" --quiet \
			--extra-arg=-Wno-unknown-warning-option \
			--extra-arg=-Wno-ignored-optimization-argument \
			--extra-arg=-Qunused-arguments \
			--extra-arg=-fno-caret-diagnostics || status=1
fi
if ((${#shell[@]})); then
	shellcheck --external-sources --source-path=SCRIPTDIR "${shell[@]}" || status=1
fi
if ((${#python[@]})); then
	/usr/bin/python3 -m flake8 --config "$root/.flake8" "${python[@]}" || status=1
fi
# One at a time, because scripts without a suffix all count as the same module.
for file in "${typed[@]}"; do
	MYPYPATH=$(dirname "$file"):$root/test/conformance:$root/test/lab \
		/usr/bin/python3 -m mypy --strict --no-error-summary \
		--cache-dir "$build/mypy" "$file" || status=1
done
exit $status
