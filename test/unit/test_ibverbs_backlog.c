/* SPDX-License-Identifier: BSD-3-Clause
 * The ibverbs driver's backlog, through which QPs that share a CQ are drained and destroyed, over a
 * provider that completes receives when it is told to.
 */

#include <stdlib.h>

#include "../../drivers/ibverbs/verbs.h"
#include "check.h"

#define DEPTH 16

struct test_qp {
	struct verbs_qp verbs;
	struct verbs_slot *completed; /* the last that the provider has finished */
	uint64_t next_id, next_polled, successes;
};

static struct verbs_cq cq;
static struct test_qp *qps;
static uint32_t qp_count;
static struct ibv_wc *device_ring;
static uint64_t device_head, device_tail;

static int
provider_recv(struct ibv_qp *qp __rte_unused, struct ibv_recv_wr *wr __rte_unused,
	      struct ibv_recv_wr **bad __rte_unused)
{
	return 0;
}

static int
provider_poll(struct ibv_cq *ibv_cq __rte_unused, int n, struct ibv_wc *wc)
{
	int count = 0;

	while (count < n && device_tail != device_head)
		wc[count++] = device_ring[device_tail++ % cq.base.depth];
	return count;
}

static struct ibv_context context = {.ops = {.poll_cq = provider_poll, .post_recv = provider_recv}};
static struct ibv_cq ibv_cq = {&context};
static struct ibv_qp ibv_qp = {&context};

/* It counts as closed from the start, so that a flush reports nothing to the library. */
static void
create_qp(struct test_qp *qp)
{
	*qp = (struct test_qp){
		.verbs = {.base = {.num = qp - qps, .state = RNIC_QP_CLOSED}, .qp = &ibv_qp}};
	qp->verbs.base.conf.recv_cq = &cq.base;
	assert_int_equal(verbs_queue_init(&qp->verbs.sends, 0, 1, VERBS_SIGNALED, &qp->verbs), 0);
	assert_int_equal(verbs_queue_init(&qp->verbs.receives, DEPTH, 1, VERBS_RECEIVE, &qp->verbs),
			 0);
	qp->completed = qp->verbs.receives.done;
}

static void
destroy_qp(struct test_qp *qp)
{
	verbs_cq_discard(&cq, &qp->verbs);
	verbs_queue_fini(&qp->verbs.sends);
	verbs_queue_fini(&qp->verbs.receives);
}

static void
start(uint32_t count)
{
	const uint32_t depth = count * DEPTH;

	cq = (struct verbs_cq){{verbs_poll, .depth = depth}, &ibv_cq};
	cq.polled = calloc(depth, sizeof(*cq.polled));
	cq.backlog = calloc(verbs_backlog_room(&cq), sizeof(*cq.backlog));
	device_ring = calloc(depth, sizeof(*device_ring));
	qps = aligned_alloc(_Alignof(struct test_qp), count * sizeof(*qps));
	for (qp_count = 0; qp_count < count; qp_count++)
		create_qp(&qps[qp_count]);
}

static int
destroy_all(void **state __rte_unused)
{
	struct rnic_wc wc;

	for (uint32_t i = 0; i < qp_count; i++)
		destroy_qp(&qps[i]);
	assert_int_equal(rnic_poll_burst(&cq.base, &wc, 1), 0);
	free(qps);
	free(device_ring);
	free(cq.backlog);
	free(cq.polled);
	return 0;
}

static void
fill(struct test_qp *qp)
{
	struct rnic_recv_wr wr;

	for (;; qp->next_id++) {
		rnic_prep_recv(&wr, qp->next_id, rnic_buf(NULL, qp, 1));
		if (qp->verbs.drained || verbs_recv(&qp->verbs.base, &wr, 1) == 0)
			break;
	}
}

/* After a drain, this is the device's own flush coming late. */
static void
complete_one(struct test_qp *qp)
{
	struct verbs_slot *slot = verbs_queue_after(&qp->verbs.receives, qp->completed);

	if (slot == qp->verbs.receives.head)
		return;
	qp->completed = slot;
	qp->successes += !qp->verbs.drained;
	device_ring[device_head++ % cq.base.depth] = (struct ibv_wc){
		(uintptr_t)slot, qp->verbs.drained ? IBV_WC_WR_FLUSH_ERR : IBV_WC_SUCCESS,
		IBV_WC_RECV, .qp_num = qp->verbs.base.num};
}

static void
drain(struct test_qp *qp)
{
	if (qp->verbs.drained)
		return;
	verbs_cq_absorb(&cq);
	verbs_cq_flush_queue(&cq, &qp->verbs.receives);
	qp->verbs.drained = true;
}

static uint16_t
poll_in_order(uint16_t n)
{
	struct rnic_wc wc[DEPTH];
	uint16_t count = rnic_poll_burst(&cq.base, wc, n);

	for (uint16_t i = 0; i < count; i++) {
		struct test_qp *qp = &qps[wc[i].qp_num];

		assert_int_equal(wc[i].id, qp->next_polled++);
		assert_in_range(wc[i].id, 0, qp->next_id - 1);
		assert_int_equal(wc[i].status,
				 wc[i].id < qp->successes ? RNIC_STATUS_OK : RNIC_STATUS_FLUSHED);
	}
	return count;
}

static void
each_request_completes_once_unless_its_qp_is_destroyed(void **state __rte_unused)
{
	srandom(1);
	start(4);
	for (int step = 0; step < 200000; step++) {
		struct test_qp *qp = &qps[random() % qp_count];
		long choice = random() % 100;

		if (choice < 20) {
			fill(qp);
		} else if (choice < 80) {
			complete_one(qp);
		} else if (choice < 88) {
			drain(qp);
		} else if (choice < 94) {
			destroy_qp(qp);
			create_qp(qp);
		} else if (choice < 99) {
			poll_in_order(1 + random() % DEPTH);
		} else {
			while (poll_in_order(DEPTH) == DEPTH)
				;
			assert_int_equal(qp->next_polled,
					 qp->verbs.drained ? qp->next_id : qp->successes);
		}
	}
}

/* This would take minutes if each QP cost a walk over the completions of all. */
static void
many_qps_go_without_a_poll(void **state __rte_unused)
{
	start(50000);
	for (uint32_t i = 0; i < qp_count; i++) {
		fill(&qps[i]);
		complete_one(&qps[i]);
		drain(&qps[i]);
	}
	assert_int_equal(poll_in_order(DEPTH), DEPTH);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(each_request_completes_once_unless_its_qp_is_destroyed,
					  destroy_all),
		cmocka_unit_test_teardown(many_qps_go_without_a_poll, destroy_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
