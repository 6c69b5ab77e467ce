/* SPDX-License-Identifier: BSD-3-Clause
 * Two soft devices in one process, for the benchmarks that count objects. A failure ends the
 * program.
 */

#ifndef BENCH_ENDS_H
#define BENCH_ENDS_H

#include <rnic.h>

#include "base/clock.h"

#define LONGEST  (256U << 10)
#define STALL_NS (30 * RNIC_NS_PER_S)

struct end {
	struct rnic_dev *dev;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	const struct rnic_mr *mr; /* LONGEST bytes */
};

/* Takes what a function of the library returned. */
void check(int ret);

/* Open end 0 first. */
void open_end(int index, const char *link, struct end *end);

/* Makes a QP at each end, and connects them through a listener of end 1's. */
void connect_pair(const struct end ends[2], struct rnic_listener *listener, struct rnic_qp *qps[2]);

/* The process's proportional set size, which counts once a page that both ends map. */
double memory_kib(void);

#endif
