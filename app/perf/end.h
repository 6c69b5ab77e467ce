/* SPDX-License-Identifier: BSD-3-Clause
 * One end of a run. The client chooses what to measure, and the server follows.
 */

#ifndef PERF_END_H
#define PERF_END_H

#include "channel.h"
#include "options.h"

#define PERF_ADDRESS_SIZE 320

struct perf_end {
	const struct perf_options *options;
	const struct app_setup *setup;
	enum app_end role;
	struct perf_channel channel;

	struct rnic_dev *dev;
	struct rnic_dev_info info;
	struct rnic_listener *listener;  /* the server's, unless QPs connect out of band */
	char address[PERF_ADDRESS_SIZE]; /* where the client finds that */
	unsigned int rounds;             /* finished so far */
};

/* Whether the user started this end alone, with --listen or --connect. */
static inline bool
perf_end_is_alone(const struct perf_end *end)
{
	return end->options->listen || end->options->connect;
}

/* Whether this end prints. Of two in one program, the client does. */
static inline bool
perf_end_speaks(const struct perf_end *end)
{
	return end->role == APP_CLIENT || perf_end_is_alone(end);
}

/* A client whose server is this program's own waits here until that is ready. */
int perf_end_await_server(struct perf_end *end);

/* Meets the peer and runs every round. It prints a failure, and closes the channel. */
int perf_end_run(struct perf_end *end);

#endif
