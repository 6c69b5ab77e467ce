/* SPDX-License-Identifier: BSD-3-Clause
 * Shared receive queues.
 */

#include "cases.h"

#define DEPTH 8
#define SLOT  (2 * KIB)

/* Two connections whose B ends share an SRQ, a CQ and a buffer. */
struct shared {
	struct rnic_srq *srq;
	struct end *home; /* holds the domain and the buffer; its QP is not used */
	struct pair pairs[2];
};

static struct shared *
share(uint32_t depth, uint32_t max_sge, size_t length)
{
	struct shared *s = scratch(1, sizeof(*s));
	struct setup setup = {.length = length};

	s->home = new_end(SIDE_B, &setup);
	s->srq = new_srq(s->home->pd, depth, max_sge, s);
	for (size_t i = 0; i < COUNT_OF(s->pairs); i++)
		s->pairs[i].a = new_end(SIDE_A, &setup);
	setup.sibling = s->home;
	setup.srq = s->srq;
	setup.cq = new_cq(SIDE_B, 2 * DEFAULT_DEPTH + rnic_srq_depth(s->srq));
	for (size_t i = 0; i < COUNT_OF(s->pairs); i++) {
		s->pairs[i].b = new_end(SIDE_B, &setup);
		connect_pair(s->pairs[i]);
	}
	return s;
}

static void
supply(struct shared *s, uint64_t first_id, uint32_t count, uint32_t size)
{
	for (uint64_t id = first_id; id < first_id + count; id++) {
		struct rnic_recv_wr wr;

		rnic_prep_recv(&wr, id, buf_at(s->home, id % DEPTH * size, size));
		CHECK_EQ(rnic_srq_recv_burst(s->srq, &wr, 1), 1);
	}
}

/* A SEND on `p` must take the receive `id`. */
static void
consume(struct pair p, uint64_t id)
{
	fill(p.a->buf, 100, id);
	perform(p.a, request(p.a, RNIC_OP_SEND, id, 0, 100));
	expect_received(p.b, id, 100);
	expect_filled(p.b->buf + id % DEPTH * SLOT, 100, id);
}

static void
qps_take_turns(void)
{
	struct shared *s = share(DEPTH, 1, 0);

	supply(s, 0, DEPTH, SLOT);
	for (uint32_t id = 0; id < effort(200, 20); id++) {
		consume(s->pairs[id % 3 == 0], id);
		supply(s, id + DEPTH, 1, SLOT);
	}
	CHECK_EQ(stats_of(s->pairs[0].b).recvs_posted, 0);
}

static void
depth_is_exact(void)
{
	struct shared *s = share(63, 1, 0);
	struct rnic_srq_conf conf = rnic_srq_defaults();
	struct rnic_recv_wr wr = {0};
	struct rnic_srq *srq;

	supply(s, 0, rnic_srq_depth(s->srq), SLOT);
	errno = 0;
	CHECK_EQ(rnic_srq_recv_burst(s->srq, &wr, 1), 0);
	CHECK_EQ(errno, ENOSPC);
	consume(s->pairs[0], 0);
	supply(s, 0, 1, SLOT);

	conf.depth = suite.info[SIDE_B].max_srq_depth + 1;
	REFUSED(rnic_srq_create(s->home->pd, &conf, &srq), 0);
}

static void
misuse_is_refused(void)
{
	struct shared *s = share(DEPTH, 1, 0);
	struct rnic_sge list[2] = {buf_at(s->home, 0, 8), buf_at(s->home, 8, 8)};
	struct rnic_recv_wr wr;

	rnic_prep_recv(&wr, 1, list[0]);
	expect_recv_refused(s->pairs[0].b, wr, EINVAL);
	rnic_recv_wr_set_list(&wr, list, 2);
	errno = 0;
	CHECK_EQ(rnic_srq_recv_burst(s->srq, &wr, 1), 0);
	CHECK_EQ(errno, EINVAL);
	REFUSED(rnic_srq_destroy(s->srq), EBUSY);
}

static void
receives_scatter(void)
{
	struct shared *s = share(DEPTH, 2, 0);
	struct rnic_sge list[2] = {buf_at(s->home, KIB, 30), buf_at(s->home, 0, 70)};
	struct pair p = s->pairs[0];
	struct rnic_recv_wr wr = {.id = 1};

	rnic_recv_wr_set_list(&wr, list, 2);
	CHECK_EQ(rnic_srq_recv_burst(s->srq, &wr, 1), 1);
	fill(p.a->buf, 100, 1);
	perform(p.a, request(p.a, RNIC_OP_SEND, 1, 0, 100));
	expect_received(p.b, 1, 100);
	expect_same(list[0].addr, p.a->buf, 30);
	expect_same(list[1].addr, p.a->buf + 30, 70);
}

static void
empty_srq_makes_senders_wait(void)
{
	struct shared *s = share(DEPTH, 1, 0);
	struct pair p = s->pairs[1];

	post(p.a, request(p.a, RNIC_OP_SEND, 1, 0, 100));
	expect_quiet(p.b);
	supply(s, 0, 1, SLOT);
	expect_received(p.b, 0, 100);
	expect_sent(p.a, 1, RNIC_OP_SEND);
}

static bool
limit_event_came(const struct shared *s, int timeout_ms)
{
	struct rnic_event event;

	settle();
	while (rnic_event_get(suite.dev[SIDE_B], &event, timeout_ms) == 0) {
		if (event.type == RNIC_EVENT_SRQ_LIMIT) {
			CHECK(event.srq == s->srq && event.context == s);
			return true;
		}
	}
	return false;
}

static void
limit_fires_once(void)
{
	struct shared *s = share(DEPTH, 1, 0);
	uint64_t id = 0;

	supply(s, 0, DEPTH, SLOT);
	OK(rnic_srq_arm(s->srq, DEPTH - 1));
	consume(s->pairs[0], id++);
	CHECK(!limit_event_came(s, 0));
	consume(s->pairs[1], id++);
	CHECK(limit_event_came(s, ms_left()));
	consume(s->pairs[0], id++);
	CHECK(!limit_event_came(s, 0));

	step("taken back");
	OK(rnic_srq_arm(s->srq, DEPTH - id));
	OK(rnic_srq_arm(s->srq, 0));
	consume(s->pairs[0], id++);
	CHECK(!limit_event_came(s, 0));

	step("armed again");
	OK(rnic_srq_arm(s->srq, DEPTH - id));
	consume(s->pairs[0], id);
	CHECK(limit_event_came(s, ms_left()));
}

/* The QP leaves during a long message, which may have taken a receive or not, or have finished. */
static void
qp_leaves(void)
{
	const uint32_t size = effort(256 * KIB, 32 * KIB);
	struct shared *s = share(DEPTH, 1, DEPTH * size);
	struct pair leaver = s->pairs[0], stayer = s->pairs[1];
	uint64_t id = 0;

	supply(s, 0, DEPTH, size);
	leaver.a->unattended = true;
	post(leaver.a, request(leaver.a, RNIC_OP_SEND, 1, 0, size));
	attend(leaver.b);
	OK(rnic_disconnect(leaver.b->qp));
	expect_closed(leaver.b);
	expect_event(leaver.b, RNIC_EVENT_LAST_WQE);
	OK(rnic_qp_drain(leaver.b->qp));
	attend(leaver.b);
	if (unseen(&leaver.b->received) > 0) {
		struct rnic_wc wc = next_received(leaver.b);

		check_completion(&wc, id++, RNIC_OP_RECV,
				 wc.status == RNIC_STATUS_OK ? wc.status : RNIC_STATUS_FLUSHED);
	}
	expect_no_event(leaver.b);
	expect_quiet(leaver.b);
	destroy_qp(leaver.b);

	for (; id < DEPTH; id++) {
		perform(stayer.a, request(stayer.a, RNIC_OP_SEND, id, 0, 100));
		expect_received(stayer.b, id, 100);
	}
	supply(s, 0, DEPTH, size);
}

static void
destroyed_qp_gives_its_slots_back(void)
{
	struct shared *s = share(DEPTH, 1, 0);
	struct pair leaver = s->pairs[0];

	s->pairs[0].b->unattended = s->pairs[1].b->unattended = true;
	supply(s, 0, 2, SLOT);
	for (uint32_t i = 0; i < 2; i++) {
		const volatile uint8_t *landed = s->home->buf + i * SLOT;

		fill(leaver.a->buf, 8, i);
		perform(leaver.a, request(leaver.a, RNIC_OP_SEND, i, 0, 8));
		for (unsigned int rounds = 0; *landed == GUARD;)
			keep_waiting(leaver.a, &rounds, "the message");
	}
	destroy_qp(leaver.b);
	supply(s, 0, DEPTH, SLOT);
	consume(s->pairs[1], 0);
}

const struct test_case srq_cases[] = {
	{"shared", "QPs take an SRQ's receives in order", qps_take_turns, RNIC_CAP_SRQ},
	{"depth", "An SRQ holds exactly its depth", depth_is_exact, RNIC_CAP_SRQ},
	{"misuse", "A QP with an SRQ takes no receive of its own", misuse_is_refused, RNIC_CAP_SRQ},
	{"scatter", "An SRQ's receives may be lists", receives_scatter, RNIC_CAP_SRQ},
	{"empty", "A SEND waits for an empty SRQ", empty_srq_makes_senders_wait,
	 RNIC_CAP_SRQ | RNIC_CAP_RNR_RETRY},
	{"limit", "Each arming gives one event, below the limit", limit_fires_once,
	 RNIC_CAP_SRQ_LIMIT},
	{"leave", "A QP that closes says so once, and leaves the other receives", qp_leaves,
	 RNIC_CAP_SRQ},
	{"unpolled", "A destroyed QP's unpolled receives give their slots back",
	 destroyed_qp_gives_its_slots_back, RNIC_CAP_SRQ},
	{0},
};
