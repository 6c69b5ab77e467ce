/* SPDX-License-Identifier: BSD-3-Clause
 * Runs the ibverbs driver's bursts over a provider that completes everything at once.
 *
 * Callgrind counts inside the toggle_* functions. The provider's have that prefix too, which turns
 * the counting off again, so what remains is what the driver adds. Each line of output names one
 * count, and says how many requests and verbs calls it covers.
 */

#include <stdlib.h>

#include "../../drivers/ibverbs/verbs.h"

#define DEPTH    128
#define REQUESTS 4096

struct workload {
	const char *name;
	enum rnic_qp_type type;
	enum rnic_opcode opcode;
	unsigned int flags; /* of a receive, those of its completion */
	bool shared;
};

static const struct workload workloads[] = {
	{"8-byte inline WRITE", RNIC_QP_RC, RNIC_OP_WRITE, RNIC_WR_INLINE | RNIC_WR_SIGNALED},
	{"SEND", RNIC_QP_RC, RNIC_OP_SEND, RNIC_WR_SIGNALED},
	{"unsignalled SEND", RNIC_QP_RC, RNIC_OP_SEND, 0},
	{"READ", RNIC_QP_RC, RNIC_OP_READ, RNIC_WR_SIGNALED},
	{"receive", RNIC_QP_RC, RNIC_OP_RECV},
	{"receive with immediate", RNIC_QP_RC, RNIC_OP_RECV, IBV_WC_WITH_IMM},
	{"SRQ receive", RNIC_QP_RC, RNIC_OP_RECV, 0, true},
	{"UD receive", RNIC_QP_UD, RNIC_OP_RECV, IBV_WC_GRH},
	{"WRITE with immediate", RNIC_QP_RC, RNIC_OP_WRITE_IMM, RNIC_WR_SIGNALED},
	{"fetch-and-add", RNIC_QP_RC, RNIC_OP_FETCH_ADD, RNIC_WR_SIGNALED},
	{"UD SEND", RNIC_QP_UD, RNIC_OP_SEND, RNIC_WR_SIGNALED},
};

static struct ibv_wc completed[DEPTH];
static int completed_count;
static unsigned int verbs_calls, receive_flags;

static int
toggle_provider_send(struct ibv_qp *qp __rte_unused, struct ibv_send_wr *wr,
		     struct ibv_send_wr **bad __rte_unused)
{
	verbs_calls++;
	for (; wr; wr = wr->next)
		if (wr->send_flags & IBV_SEND_SIGNALED)
			completed[completed_count++] = (struct ibv_wc){.wr_id = wr->wr_id};
	return 0;
}

static __rte_noinline int
toggle_provider_recv(struct ibv_qp *qp __rte_unused, struct ibv_recv_wr *wr,
		     struct ibv_recv_wr **bad __rte_unused)
{
	verbs_calls++;
	for (; wr; wr = wr->next)
		completed[completed_count++] = (struct ibv_wc){wr->wr_id, .opcode = IBV_WC_RECV,
							       .wc_flags = receive_flags};
	return 0;
}

static int
provider_srq_recv(struct ibv_srq *srq __rte_unused, struct ibv_recv_wr *wr,
		  struct ibv_recv_wr **bad)
{
	return toggle_provider_recv(NULL, wr, bad);
}

static int
toggle_provider_poll(struct ibv_cq *cq __rte_unused, int n __rte_unused, struct ibv_wc *wc)
{
	int count = completed_count;

	verbs_calls++;
	memcpy(wc, completed, count * sizeof(*wc));
	completed_count = 0;
	return count;
}

uint16_t toggle_send(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n);
uint16_t toggle_recv(struct rnic_qp *qp, struct rnic_srq *srq, const struct rnic_recv_wr *wr,
		     uint16_t n);
uint16_t toggle_poll(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n);
void end_count(const char *name, uint16_t burst);

__rte_noinline uint16_t
toggle_send(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return rnic_send_burst(qp, wr, n);
}

__rte_noinline uint16_t
toggle_recv(struct rnic_qp *qp, struct rnic_srq *srq, const struct rnic_recv_wr *wr, uint16_t n)
{
	return srq ? rnic_srq_recv_burst(srq, wr, n) : rnic_recv_burst(qp, wr, n);
}

__rte_noinline uint16_t
toggle_poll(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n)
{
	return rnic_poll_burst(cq, wc, n);
}

__rte_noinline void
end_count(const char *name, uint16_t burst)
{
	printf("%s,%u,%u,%u\n", name, burst, REQUESTS, verbs_calls);
	verbs_calls = 0;
}

static bool
run(struct rnic_qp *qp, struct rnic_cq *cq, const struct workload *work, uint16_t burst)
{
	const bool receives = work->opcode == RNIC_OP_RECV;
	const uint16_t expected = receives || work->flags & RNIC_WR_SIGNALED ? burst : 0;
	static struct rnic_recv_wr recv[DEPTH];
	static struct rnic_wr wr[DEPTH];
	static struct rnic_wc wc[DEPTH];
	static struct verbs_ah ah;
	static uint64_t data;

	for (uint16_t i = 0; i < burst; i++) {
		rnic_prep_recv(&recv[i], i, rnic_buf(NULL, &data, sizeof(data)));
		rnic_prep_send(&wr[i], i, recv[i].sge, work->flags);
		rnic_wr_set_ud(&wr[i], &ah.base, 1, 1);
		wr[i].opcode = work->opcode;
	}
	for (int done = 0; done < REQUESTS; done += burst) {
		if ((receives ? toggle_recv(qp, qp->conf.srq, recv, burst)
			      : toggle_send(qp, wr, burst)) != burst ||
		    toggle_poll(cq, wc, burst) != expected ||
		    (expected && wc[burst - 1].id != burst - 1U))
			return false;
	}
	end_count(work->name, burst);
	return true;
}

int
main(void)
{
	static struct ibv_wc polled[DEPTH];
	struct ibv_context context = {.ops = {.poll_cq = toggle_provider_poll,
					      .post_send = toggle_provider_send,
					      .post_recv = toggle_provider_recv,
					      .post_srq_recv = provider_srq_recv}};
	struct verbs_cq cq = {{verbs_poll, .depth = DEPTH}, &(struct ibv_cq){&context}, polled};
	struct verbs_qp qp = {
		.base = {{verbs_send, verbs_recv},
			 .conf.max_inline = 64,
			 .opcodes = UINT32_MAX,
			 .max_message = 4096},
		.qp = &(struct ibv_qp){&context},
	};
	struct verbs_srq srq = {
		{verbs_srq_recv}, &(struct ibv_srq){&context}, .free = DEPTH, .qps = {&qp}};
	bool good = verbs_queue_init(&srq.queue, DEPTH, 1, VERBS_SHARED_RECEIVE, NULL) == 0 &&
		    verbs_queue_init(&qp.sends, DEPTH, 1, VERBS_SIGNALED, &qp) == 0 &&
		    verbs_queue_init(&qp.receives, DEPTH, 1, VERBS_RECEIVE, &qp) == 0;

	for (size_t i = 0; good && i < RTE_DIM(workloads); i++) {
		qp.base.conf.type = workloads[i].type;
		qp.base.conf.srq = workloads[i].shared ? &srq.base : NULL;
		receive_flags = workloads[i].flags;
		good = run(&qp.base, &cq.base, &workloads[i], 1) &&
		       run(&qp.base, &cq.base, &workloads[i], 32);
	}
	verbs_queue_fini(&srq.queue);
	verbs_queue_fini(&qp.sends);
	verbs_queue_fini(&qp.receives);
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
