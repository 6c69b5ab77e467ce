/* SPDX-License-Identifier: BSD-3-Clause
 * What idle QPs cost. It connects N pairs of depth 128 between two soft devices, gives each pair
 * enough traffic to touch all its memory, and lets them rest. It then prints the time of an empty
 * poll, and the memory that each QP has added to the process.
 */

#include <err.h>
#include <stdlib.h>

#include "ends.h"

#define DEPTH    128
#define LAPS     6
#define REST_NS  RNIC_NS_PER_S
#define POLLS    10000
#define TRIALS   200
#define MOST_QPS 100000

static unsigned int
poll_both(const struct end ends[2])
{
	struct rnic_wc wc[DEPTH];
	unsigned int total = 0;

	for (int i = 0; i < 2; i++) {
		uint16_t count = rnic_poll_burst(ends[i].cq, wc, DEPTH);

		for (uint16_t j = 0; j < count; j++)
			if (wc[j].status != RNIC_STATUS_OK)
				errx(1, "a request failed: %s", rnic_status_name(wc[j].status));
		total += count;
	}
	return total;
}

/* Sends `count` messages each way. */
static void
exchange(const struct end ends[2], struct rnic_qp *qps[2], uint32_t length, unsigned int count)
{
	uint64_t deadline = rnic_now_ns() + STALL_NS;

	for (int from = 0; from < 2; from++) {
		const struct rnic_mr *source = ends[from].mr, *sink = ends[!from].mr;
		struct rnic_recv_wr recvs[DEPTH];
		struct rnic_wr sends[DEPTH];

		for (unsigned int i = 0; i < count; i++) {
			rnic_prep_recv(&recvs[i], 0, rnic_buf(sink, sink->addr, length));
			rnic_prep_send(&sends[i], 0, rnic_buf(source, source->addr, length),
				       RNIC_WR_SIGNALED | (length <= 64 ? RNIC_WR_INLINE : 0));
		}
		if (rnic_recv_burst(qps[!from], recvs, count) != count ||
		    rnic_send_burst(qps[from], sends, count) != count)
			err(1, "cannot post");
	}
	for (unsigned int done = 0; done < 4 * count; done += poll_both(ends))
		if (rnic_now_ns() > deadline)
			errx(1, "the messages do not arrive");
}

/* The fastest trial is the one that nothing interrupted. */
static double
empty_poll_ns(struct rnic_cq *cq)
{
	uint64_t best = UINT64_MAX;
	struct rnic_wc wc;

	for (int trial = 0; trial < TRIALS; trial++) {
		uint64_t start = rnic_now_ns(), elapsed;

		for (int i = 0; i < POLLS; i++)
			if (rnic_poll_burst(cq, &wc, 1))
				errx(1, "an idle QP gave a completion");
		elapsed = rnic_now_ns() - start;
		best = elapsed < best ? elapsed : best;
	}
	return (double)best / POLLS;
}

int
main(int argc, char **argv)
{
	long pairs = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	struct rnic_listener *listener;
	struct end ends[2];
	double before;

	if (pairs < 1 || pairs > MOST_QPS)
		errx(2, "usage: idle_qps N LINK, with N from 1 to %d", MOST_QPS);
	open_end(0, argv[2], &ends[0]);
	open_end(1, argv[2], &ends[1]);
	check(rnic_listen(ends[1].dev, ":0", NULL, &listener));
	before = memory_kib();
	for (long i = 0; i < pairs; i++) {
		struct rnic_qp *qps[2];

		connect_pair(ends, listener, qps);
		for (int lap = 0; lap < LAPS; lap++)
			exchange(ends, qps, lap ? 8 : 64, DEPTH);
		exchange(ends, qps, LONGEST, 1);
	}
	for (uint64_t until = rnic_now_ns() + REST_NS; rnic_now_ns() < until;)
		poll_both(ends);
	printf("{\"poll_ns\": %.2f, ", empty_poll_ns(ends[0].cq));
	printf("\"kib_per_qp\": %.1f}\n", (memory_kib() - before) / (2.0 * (double)pairs));
	rnic_dev_close(ends[0].dev);
	rnic_dev_close(ends[1].dev);
	return 0;
}
