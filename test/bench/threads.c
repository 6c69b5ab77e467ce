/* SPDX-License-Identifier: BSD-3-Clause
 * Whether threads that share a soft device slow each other. Two threads each have a CQ, with a pair
 * of QPs that pass 8-byte SENDs. They use one device, whose objects are made in turn by one thread,
 * or a device each. It prints a thread's rate in millions of messages per second of its CPU time.
 */

#include <err.h>
#include <pthread.h>
#include <stdlib.h>

#include <rnic.h>

#include "base/clock.h"

#define THREADS 2
#define BURST   8
#define BURSTS  2000000

struct worker {
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	struct rnic_qp *qps[2];
	pthread_t thread;
	double rate;
};

static pthread_barrier_t start;

static void
check(int ret)
{
	if (ret < 0)
		errx(1, "%s", rnic_last_error());
}

static double
cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / RNIC_NS_PER_S;
}

static void
await_completions(struct rnic_cq *cq, unsigned int count)
{
	struct rnic_wc wc[2 * BURST];

	while (count > 0) {
		uint16_t got = rnic_poll_burst(cq, wc, 2 * BURST);

		for (uint16_t i = 0; i < got; i++)
			if (wc[i].status != RNIC_STATUS_OK)
				errx(1, "a request failed: %s", rnic_status_name(wc[i].status));
		count -= got;
	}
}

static void *
run(void *arg)
{
	struct worker *worker = arg;
	struct rnic_recv_wr recvs[BURST];
	struct rnic_wr sends[BURST];
	const struct rnic_mr *mr;
	uint64_t words[2] = {0};
	double began;

	check(rnic_mr_reg(worker->pd, words, sizeof(words), RNIC_ACCESS_LOCAL_WRITE, &mr));
	for (int i = 0; i < BURST; i++) {
		rnic_prep_send(&sends[i], 0, rnic_buf(mr, &words[0], 8), RNIC_WR_SIGNALED);
		rnic_prep_recv(&recvs[i], 0, rnic_buf(mr, &words[1], 8));
	}
	pthread_barrier_wait(&start);
	began = cpu_seconds();
	for (int i = 0; i < BURSTS; i++) {
		if (rnic_recv_burst(worker->qps[1], recvs, BURST) != BURST ||
		    rnic_send_burst(worker->qps[0], sends, BURST) != BURST)
			err(1, "cannot post");
		await_completions(worker->cq, 2 * BURST);
	}
	worker->rate = BURSTS * BURST / (cpu_seconds() - began) / 1e6;
	check(rnic_mr_dereg(mr));
	return NULL;
}

static void
connect_qp(const struct worker *worker, int side)
{
	struct rnic_endpoint peer;

	check(rnic_qp_endpoint(worker->qps[!side], &peer));
	check(rnic_connect_endpoint(worker->qps[side], &peer, NULL));
}

static void
set_up(struct worker workers[THREADS], int device_count)
{
	static const char *const names[THREADS] = {"rnic_soft0", "rnic_soft1"};
	struct rnic_dev *devs[THREADS];

	for (int i = 0; i < device_count; i++)
		check(rnic_dev_probe(names[i], &devs[i]));
	for (int i = 0; i < THREADS; i++) {
		check(rnic_pd_create(devs[i % device_count], &workers[i].pd));
		check(rnic_cq_create(devs[i % device_count], NULL, &workers[i].cq));
	}
	for (int i = 0; i < 2 * THREADS; i++) {
		struct worker *worker = &workers[i % THREADS];
		struct rnic_qp_conf conf = rnic_qp_defaults(worker->cq);

		check(rnic_qp_create(worker->pd, &conf, &worker->qps[i / THREADS]));
	}
	for (int i = 0; i < 2 * THREADS; i++)
		connect_qp(&workers[i % THREADS], i / THREADS);
}

int
main(int argc, char **argv)
{
	struct worker workers[THREADS];
	double sum = 0;

	if (argc != 2 || (strcmp(argv[1], "shared") != 0 && strcmp(argv[1], "apart") != 0))
		errx(2, "usage: threads shared|apart");
	set_up(workers, strcmp(argv[1], "shared") == 0 ? 1 : THREADS);
	pthread_barrier_init(&start, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&workers[i].thread, NULL, run, &workers[i]) != 0)
			errx(1, "cannot start a thread");
	for (int i = 0; i < THREADS; i++) {
		pthread_join(workers[i].thread, NULL);
		sum += workers[i].rate;
	}
	printf("%.2f\n", sum / THREADS);
	return 0;
}
