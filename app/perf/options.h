/* SPDX-License-Identifier: BSD-3-Clause
 * rnic-perf's command line.
 */

#ifndef PERF_OPTIONS_H
#define PERF_OPTIONS_H

#include "common/setup.h"
#include "config.h"

struct perf_options {
	union perf_config config; /* PERF_UNSET where nothing was said; `size` is the first */
	uint64_t last_size;
	bool all_sizes; /* stop early at the device's limit */
	bool json;
	int timeout_ms;
	const char *listen;
	const char *connect;
};

/* Returns -1 after saying what is wrong. It exits after --help and --version. */
int perf_options_parse(struct perf_options *options, struct app_setup *setup, int argc,
		       char **argv);

#endif
