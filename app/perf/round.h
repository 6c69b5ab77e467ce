/* SPDX-License-Identifier: BSD-3-Clause
 * One size at one end. Each round has buffers and QPs of its own, so none inherits another's state.
 */

#ifndef PERF_ROUND_H
#define PERF_ROUND_H

#include "end.h"
#include "lane.h"

struct perf_round {
	struct perf_end *end;
	union perf_config config;
	struct rnic_pd *pd;
	uint8_t *memory;
	const struct rnic_mr *mr;
	struct perf_lane *lanes; /* config.threads of them */
	uint32_t qps_per_lane;   /* with that of the notes */
	struct perf_offer offer, peer_offer;
};

/* round.c: builds, connects, measures, reports and cleans up. */
int perf_round_run(struct perf_end *end, const union perf_config *config);

/* resources.c: makes the buffers, the lanes and their QPs. Destroy them after a failure too. */
int perf_resources_create(struct perf_round *round);
void perf_resources_destroy(struct perf_round *round);

/* connect.c: on return both ends are connected, and their receives posted. */
int perf_round_connect(struct perf_round *round);

#endif
