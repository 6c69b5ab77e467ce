/* SPDX-License-Identifier: BSD-3-Clause
 * Disconnecting, draining and destroying: every request completes exactly once.
 */

#include "cases.h"

#define RECEIVES 5

enum closer {
	BY_A,
	BY_B,
	BY_BOTH,
};

static void
post_receives(struct end *end)
{
	for (uint32_t i = 0; i < RECEIVES; i++)
		post_recv(end, i, buf_at(end, 64 * i, 64));
}

static void
expect_orderly_close(struct end *end)
{
	struct rnic_event event = expect_closed(end);
	struct rnic_recv_wr receive;

	CHECK_EQ(event.type, RNIC_EVENT_DISCONNECTED);
	CHECK_EQ(event.error, 0);
	expect_recvs_flushed(end, 0, RECEIVES);
	expect_post_refused(end, request(end, RNIC_OP_SEND, 9, 0, 8), ENOTCONN);
	rnic_prep_recv(&receive, 9, buf_at(end, 0, 8));
	expect_recv_refused(end, receive, ENOTCONN);
	OK(rnic_disconnect(end->qp));
	OK(rnic_qp_drain(end->qp));
	expect_no_event(end);
	expect_quiet(end);
}

static void
disconnect_reaches_both(void)
{
	struct pair p = connected_pair(NULL);

	expect_working(p);
	post_receives(p.a);
	post_receives(p.b);
	if (suite.variant != BY_B)
		OK(rnic_disconnect(p.a->qp));
	if (suite.variant != BY_A)
		OK(rnic_disconnect(p.b->qp));
	expect_orderly_close(p.a);
	expect_orderly_close(p.b);
}

static void
idle_qp_closes(void)
{
	struct end *end = new_end(SIDE_A, NULL);

	post_receives(end);
	OK(rnic_disconnect(end->qp));
	expect_orderly_close(end);
}

static void
destroy_tells_the_peer(void)
{
	struct pair p = connected_pair(NULL);

	post_receives(p.a);
	post_receives(p.b);
	destroy_qp(p.a);
	expect_orderly_close(p.b);
}

/* Successes come first, and then flushes. Returns how many succeeded. */
static uint32_t
expect_each_once(struct completions *list, enum rnic_opcode opcode, uint32_t count)
{
	uint32_t good = 0;

	CHECK_EQ(unseen(list), count);
	for (uint32_t i = 0; i < count; i++) {
		const struct rnic_wc *wc = &list->entries[list->taken++];

		good += good == i && wc->status == RNIC_STATUS_OK;
		check_completion(wc, i, opcode, good > i ? RNIC_STATUS_OK : RNIC_STATUS_FLUSHED);
	}
	return good;
}

static void
drain_under_traffic(void)
{
	const enum rnic_opcode opcode = suite.variant;
	const uint32_t size = 16 * KIB;
	struct pair p = connected_pair(&(struct setup){.length = DEFAULT_DEPTH * size});
	struct rnic_wr wr[DEFAULT_DEPTH];
	struct rnic_qp_stats stats;
	uint32_t good;

	post_receives(p.a);
	for (uint32_t i = 0; i < DEFAULT_DEPTH; i++) {
		post_recv(p.b, i, buf_at(p.b, i * size, size));
		wr[i] = request(p.a, opcode, i, i * size, size);
	}
	fill(p.b->buf, p.b->length, 1);
	post_burst(p.a, wr, DEFAULT_DEPTH);
	OK(rnic_qp_drain(p.a->qp));
	memset(p.a->buf, GUARD, p.a->length);

	attend(p.a);
	good = expect_each_once(&p.a->sent, opcode, DEFAULT_DEPTH);
	CHECK_EQ(expect_each_once(&p.a->received, RNIC_OP_RECV, RECEIVES), 0);
	stats = stats_of(p.a);
	CHECK_EQ(stats.sends_done, DEFAULT_DEPTH);
	CHECK_EQ(stats.recvs_done, RECEIVES);
	CHECK_EQ(stats.failed, DEFAULT_DEPTH - good + RECEIVES);
	expect_closed(p.a);

	if (has(RNIC_CAP_CONNECT))
		expect_closed(p.b);
	OK(rnic_qp_drain(p.b->qp));
	attend(p.b);
	CHECK(expect_each_once(&p.b->received, RNIC_OP_RECV, DEFAULT_DEPTH) >=
	      (opcode == RNIC_OP_SEND ? good : 0));
	expect_quiet(p.a);
	expect_untouched(p.a->buf, p.a->length);
}

static void
completed_sends_arrive(void)
{
	const uint32_t size = 8 * KIB;
	struct pair p = connected_pair(&(struct setup){.length = DEFAULT_DEPTH * size});

	p.b->unattended = true;
	fill(p.a->buf, p.a->length, 1);
	for (uint32_t i = 0; i < DEFAULT_DEPTH; i++)
		post_recv(p.b, i, buf_at(p.b, i * size, size));
	for (uint32_t i = 0; i < DEFAULT_DEPTH; i++)
		post(p.a, request(p.a, RNIC_OP_SEND, i, i * size, size));
	for (uint32_t i = 0; i < DEFAULT_DEPTH; i++)
		expect_sent(p.a, i, RNIC_OP_SEND);
	destroy_qp(p.a);
	memset(p.a->buf, 0, p.a->length);
	for (uint32_t i = 0; i < DEFAULT_DEPTH; i++)
		expect_received(p.b, i, size);
	expect_filled(p.b->buf, p.b->length, 1);
}

static void
destroy_discards_completions(void)
{
	struct pair stays = connected_pair(&(struct setup){.cq_depth = 4 * DEFAULT_DEPTH});
	struct pair goes = {new_end(SIDE_A, &(struct setup){.cq = stays.a->cq}),
			    new_end(SIDE_B, NULL)};

	connect_pair(goes);
	stays.a->unattended = goes.a->unattended = true;
	post_receives(goes.a);
	post_receives(stays.b);
	post_receives(goes.b);
	for (uint32_t i = 0; i < RECEIVES; i++) {
		post(goes.a, request(goes.a, RNIC_OP_SEND, i, 0, 8));
		post(stays.a, request(stays.a, RNIC_OP_SEND, i, 0, 8));
		expect_received(goes.b, i, 8);
		expect_received(stays.b, i, 8);
	}
	settle();
	destroy_qp(goes.a);
	step("the completions that stay");
	for (uint32_t i = 0; i < RECEIVES; i++)
		expect_sent(stays.a, i, RNIC_OP_SEND);
	expect_quiet(stays.a);
	step("afterwards");
	expect_working(stays);
}

static void
unsignalled_requests_are_accounted_for(void)
{
	struct pair p = connected_pair(NULL);
	uint64_t next = 0;

	for (uint32_t i = 0; i < RECEIVES; i++) {
		struct rnic_wr wr = request(p.a, RNIC_OP_WRITE, i, 0, DEFAULT_LENGTH);

		wr.flags = 0;
		post(p.a, wr);
	}
	OK(rnic_qp_drain(p.a->qp));
	attend(p.a);
	if (unseen(&p.a->sent) > 0)
		next = RECEIVES - unseen(&p.a->sent);
	while (unseen(&p.a->sent) > 0) {
		struct rnic_wc wc = next_sent(p.a);

		check_completion(&wc, next++, RNIC_OP_WRITE, RNIC_STATUS_FLUSHED);
	}
	CHECK_EQ(stats_of(p.a).sends_done, RECEIVES);
}

const struct test_case close_cases[] = {
	{"by_connector", "A disconnect gives each end one event and flushes it",
	 disconnect_reaches_both, RNIC_CAP_CONNECT, BY_A},
	{"by_acceptor", "The accepting end may disconnect", disconnect_reaches_both,
	 RNIC_CAP_CONNECT, BY_B},
	{"by_both", "Both ends may disconnect at once", disconnect_reaches_both, 0, BY_BOTH},
	{"idle", "A QP that never connected closes and flushes", idle_qp_closes},
	{"destroy", "Destroying a QP disconnects its peer", destroy_tells_the_peer,
	 RNIC_CAP_CONNECT},
	{"drain_sends", "After a drain every SEND has completed, once", drain_under_traffic, 0,
	 RNIC_OP_SEND},
	{"drain_writes", "After a drain every WRITE has completed, once", drain_under_traffic, 0,
	 RNIC_OP_WRITE},
	{"drain_reads", "After a drain no READ changes its buffer", drain_under_traffic,
	 RNIC_CAP_READ, RNIC_OP_READ},
	{"drain_unsignalled", "A drain flushes unsignalled requests or retires them silently",
	 unsignalled_requests_are_accounted_for},
	{"completed_sends", "What completed with success arrives though its QP is destroyed",
	 completed_sends_arrive},
	{"shared_cq", "A destroyed QP's completions leave its CQ, and the others' stay",
	 destroy_discards_completions},
	{0},
};
