#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Runs the host's commands in the guest. On the second serial port the host writes a job's
# number, and the agent answers with the number and the exit status.

dir=/lab/.agent

# The exit status is sent once the output is on the host. A process that the job left in the
# background may hold the pipes open for ever, so that wait is short.
run_job() {
	local job=$dir/$1 status out err tries

	exec 4> >(exec cat >>"$job.out")
	out=$!
	exec 5> >(exec cat >>"$job.err" 4>&-)
	err=$!
	timeout --kill-after=5 "$2" bash "$job.sh" </dev/null >&4 2>&5 3>&- 4>&- 5>&-
	status=$?
	exec 4>&- 5>&-
	for ((tries = 0; tries < 50; tries++)); do
		kill -0 "$out" || kill -0 "$err" || break
		sleep 0.01
	done 2>/dev/null
	echo "$1 $status" >&3
}

set -e
# shellcheck source=/dev/null
source "$dir/setup.sh"
exec 3<>/dev/ttyS1
stty raw -echo <&3
set +e

echo "0 0" >&3
while read -r number seconds <&3; do
	run_job "$number" "$seconds" &
done
