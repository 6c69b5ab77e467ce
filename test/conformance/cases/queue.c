/* SPDX-License-Identifier: BSD-3-Clause
 * Depths, signalling, ring wrap and completion queues.
 */

#include "cases.h"

#define MAX_SGES 32
#define SLOT     ((size_t)128) /* bytes of buffer for each request of the ring-wrap case */

static void
fill_receive_queue(struct end *end, uint32_t depth, struct rnic_recv_wr receive)
{
	CHECK_EQ(rnic_qp_recv_space(end->qp), depth);
	for (receive.id = 0; receive.id < depth; receive.id++)
		post_recv_wr(end, receive);
	CHECK_EQ(rnic_qp_recv_space(end->qp), 0);
	expect_recv_refused(end, receive, ENOSPC);
}

static void
fill_send_queue(struct end *end, uint32_t depth, struct rnic_wr wr)
{
	const uint16_t n = MIN(depth + 1, UINT16_MAX), first = MIN(depth, n);
	struct rnic_wr *burst = scratch(n, sizeof(*burst));

	for (wr.id = 0; wr.id < n; wr.id++)
		burst[wr.id] = wr;
	CHECK_EQ(rnic_qp_send_space(end->qp), depth);
	errno = 0;
	CHECK_EQ(rnic_send_burst(end->qp, burst, n), first);
	CHECK(first == n || errno == ENOSPC);
	for (wr.id = first; wr.id < depth; wr.id++)
		post(end, wr);
	/* Where a full CQ holds work back, a request leaves its slot once the CQ has it. */
	if (!(suite.info[end->side].caps & RNIC_CAP_CQ_BACKPRESSURE)) {
		CHECK_EQ(rnic_qp_send_space(end->qp), 0);
		expect_post_refused(end, wr, ENOSPC);
	}
}

/* With the largest requests that the QP allows: a full list, and then full inline data. */
static void
depth_is_usable(void)
{
	const struct setup setup = {
		.send_depth = suite.variant,
		.recv_depth = suite.variant,
		.send_sges = MIN(LIMIT(max_send_sge), MAX_SGES),
		.recv_sges = MIN(LIMIT(max_recv_sge), MAX_SGES),
		.max_inline = LIMIT(max_inline),
		.two_cqs = true,
	};
	struct pair p = connected_pair(&setup);
	const uint32_t depth = suite.variant;
	struct rnic_sge from[MAX_SGES], to[MAX_SGES];
	struct rnic_recv_wr receive;

	CHECK_EQ(info_of(p.a).send_depth, depth);
	CHECK_EQ(info_of(p.b).recv_depth, depth);
	for (uint32_t i = 0; i < MAX_SGES; i++) {
		from[i] = buf_at(p.a, 16 * i, 8);
		to[i] = buf_at(p.b, KIB * i,
			       i + 1 == setup.recv_sges ? DEFAULT_LENGTH - KIB * i : 4);
	}
	rnic_recv_wr_set_list(&receive, to, setup.recv_sges);

	for (int is_inline = 0; is_inline < 2; is_inline++) {
		uint32_t length = is_inline ? setup.max_inline : 8 * setup.send_sges;
		struct rnic_wr wr = request(p.a, RNIC_OP_SEND, 0, 0, length);

		step(is_inline ? "inline" : "lists");
		if (is_inline)
			wr.flags |= RNIC_WR_INLINE;
		else
			rnic_wr_set_list(&wr, from, setup.send_sges);
		fill_receive_queue(p.b, depth, receive);
		fill_send_queue(p.a, depth, wr);
		for (uint32_t i = 0; i < depth; i++) {
			expect_sent(p.a, i, RNIC_OP_SEND);
			expect_received(p.b, i, length);
		}
	}
}

static void
greatest_depths_are_usable(void)
{
	const uint32_t sends = LIMIT(max_send_depth), receives = LIMIT(max_recv_depth);
	struct pair p = {
		new_end(SIDE_A, &(struct setup){.send_depth = sends, .two_cqs = true}),
		new_end(SIDE_B, &(struct setup){.recv_depth = receives, .two_cqs = true}),
	};
	struct rnic_recv_wr receive;

	connect_pair(p);
	rnic_prep_recv(&receive, 0, buf_at(p.b, 0, 8));
	fill_receive_queue(p.b, receives, receive);
	fill_send_queue(p.a, sends, request(p.a, RNIC_OP_WRITE, 0, 0, 8));
	for (uint32_t i = 0; i < sends; i++)
		expect_sent(p.a, i, RNIC_OP_WRITE);
	OK(rnic_qp_drain(p.b->qp));
	expect_recvs_flushed(p.b, 0, receives);
}

static void
greatest_cq(void)
{
	struct pair p = {
		new_end(SIDE_A, &(struct setup){.cq_depth = suite.info[SIDE_A].max_cq_depth}),
		new_end(SIDE_B, NULL),
	};

	connect_pair(p);
	expect_working(p);
}

static void
unsignalled_work_cannot_wedge(void)
{
	const uint32_t depth = suite.variant;
	struct pair p = connected_pair(&(struct setup){.send_depth = depth});
	struct rnic_wr *wr = scratch(depth + 4, sizeof(*wr));

	for (uint32_t i = 0; i < depth + 4; i++) {
		wr[i] = request(p.a, RNIC_OP_WRITE, i, 8 * i, 8);
		wr[i].flags = 0;
	}
	fill(p.a->buf, 8 * (depth + 4), 1);
	errno = 0;
	CHECK_EQ(rnic_send_burst(p.a->qp, wr, depth + 4), depth);
	CHECK_EQ(errno, ENOSPC);
	for (uint32_t round = 0; round < effort(20, 3); round++)
		post_patiently(p.a, wr, depth + 4);
	expect_quiet(p.a);
	catch_up(p.a);
	expect_filled(p.b->buf, 8 * (depth + 4), 1);
}

static void
one_completion_frees_many_slots(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wr wr[DEFAULT_DEPTH];

	for (uint32_t round = 0; round < effort(100, 5); round++) {
		for (uint32_t i = 0; i < DEFAULT_DEPTH; i++) {
			wr[i] = request(p.a, RNIC_OP_WRITE, round * DEFAULT_DEPTH + i, 0, 8);
			wr[i].flags = i + 1 == DEFAULT_DEPTH ? SIGNALED : 0;
		}
		post_burst(p.a, wr, DEFAULT_DEPTH);
		expect_sent(p.a, wr[DEFAULT_DEPTH - 1].id, RNIC_OP_WRITE);
		CHECK_EQ(rnic_qp_send_space(p.a->qp), DEFAULT_DEPTH);
	}
}

static void
small_cq_refuses_the_qp(void)
{
	struct end *end = new_end(SIDE_A, NULL);
	struct rnic_qp_conf conf = rnic_qp_defaults(new_cq(SIDE_A, 4));
	struct rnic_qp *qp;

	conf.send_depth = rnic_cq_depth(conf.cq);
	conf.recv_depth = 1;
	REFUSED(rnic_qp_create(end->pd, &conf, &qp), 0);
}

static void
small_cq_holds_work_back(void)
{
	const uint32_t depth = 200;
	struct pair p = connected_pair(
		&(struct setup){.send_depth = depth, .recv_depth = depth, .cq_depth = 2});
	struct pair other = connected_pair(NULL);

	p.a->unattended = p.b->unattended = true;
	for (uint32_t i = 0; i < depth; i++) {
		post_recv(p.b, i, buf_at(p.b, 8 * i, 8));
		post(p.a, request(p.a, RNIC_OP_SEND, i, 8 * i, 8));
	}
	settle();
	expect_working(other);
	p.a->unattended = p.b->unattended = false;
	for (uint32_t i = 0; i < depth; i++) {
		expect_sent(p.a, i, RNIC_OP_SEND);
		expect_received(p.b, i, 8);
	}
}

static void
full_cq_loses_nothing(void)
{
	const uint32_t depth = 64;
	struct pair p = connected_pair(&(struct setup){.send_depth = depth, .recv_depth = depth});
	struct end *ends[] = {p.a, p.b};

	for (uint32_t n = 0; n < 2 * depth; n++)
		post_recv(ends[n % 2], n / 2, buf_at(ends[n % 2], 8, 8));
	for (uint32_t n = 0; n < 2 * depth; n++)
		post(ends[n % 2], request(ends[n % 2], RNIC_OP_SEND, n / 2, 0, 8));
	p.a->unattended = true;
	for (int e = 1; e >= 0; e--) {
		for (uint32_t i = 0; i < depth; i++) {
			expect_sent(ends[e], i, RNIC_OP_SEND);
			expect_received(ends[e], i, 8);
		}
	}
}

/* The form of a SEND follows from its number, so that every slot sees every form. */
static struct rnic_wr
varied_send(struct end *end, uint32_t number, struct rnic_sge *list, uint32_t *length)
{
	size_t offset = SLOT * (number % 8);
	bool imm = has(RNIC_CAP_SEND_IMM) && number % 5 < 2;
	struct rnic_wr wr;

	*length = 1 + number % 61;
	wr = request(end, imm ? RNIC_OP_SEND_IMM : RNIC_OP_SEND, number, offset, *length);
	fill(end->buf + offset, *length, number);
	if (number % 3 == 1 && *length <= LIMIT(max_inline))
		wr.flags |= RNIC_WR_INLINE;
	if (number % 3 == 2 && LIMIT(max_send_sge) >= 2) {
		list[0] = buf_at(end, offset, *length / 2);
		list[1] = buf_at(end, offset + *length / 2, *length - *length / 2);
		rnic_wr_set_list(&wr, list, 2);
	}
	return wr;
}

static void
ring_wrap_leaves_nothing_stale(void)
{
	struct pair p = connected_pair(&(struct setup){
		.send_depth = 8, .recv_depth = 8, .send_sges = MIN(LIMIT(max_send_sge), 2)});
	struct rnic_sge lists[7][2];
	struct rnic_wr wr[7];
	uint32_t lengths[7];

	for (uint32_t done = 0, n = 1; done < (uint32_t)suite.variant; done += n, n = n % 7 + 1) {
		step("after %u requests", done);
		for (uint32_t i = 0; i < n; i++) {
			wr[i] = varied_send(p.a, done + i, lists[i], &lengths[i]);
			post_recv(p.b, done + i, buf_at(p.b, SLOT * i, SLOT));
		}
		post_burst(p.a, wr, n);
		for (uint32_t i = 0; i < n; i++) {
			expect_sent(p.a, done + i, wr[i].opcode);
			expect_delivery(p.b, done + i, &wr[i], lengths[i]);
			expect_filled(p.b->buf + SLOT * i, lengths[i], done + i);
		}
		attend(p.a);
		attend(p.b);
		CHECK_EQ(unseen(&p.a->sent) + unseen(&p.b->received), 0);
	}
}

static void
poll_takes_no_more_than_asked(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wc wc[4];
	unsigned int rounds = 0;

	p.a->unattended = true;
	CHECK_EQ(rnic_send_burst(p.a->qp, NULL, 0), 0);
	CHECK_EQ(rnic_recv_burst(p.a->qp, NULL, 0), 0);
	for (uint32_t i = 0; i < DEFAULT_DEPTH; i++)
		post(p.a, request(p.a, RNIC_OP_WRITE, i, 0, 8));
	settle();
	for (uint32_t seen = 0; seen < DEFAULT_DEPTH;) {
		uint16_t asked = rounds % COUNT_OF(wc), n;

		memset(wc, GUARD, sizeof(wc));
		n = rnic_poll_burst(p.a->cq, wc, asked);
		CHECK(n <= asked);
		expect_untouched((uint8_t *)&wc[asked], sizeof(wc[0]) * (COUNT_OF(wc) - asked));
		for (uint16_t i = 0; i < n; i++)
			check_completion(&wc[i], seen++, RNIC_OP_WRITE, RNIC_STATUS_OK);
		keep_waiting(NULL, &rounds, "completions");
	}
}

static void
qps_share_a_cq(void)
{
	const uint32_t count = effort(12, 3), depth = 2 * DEFAULT_DEPTH * count;
	struct rnic_cq *cqs[SIDES] = {new_cq(SIDE_A, depth), new_cq(SIDE_B, depth)};
	struct pair *pairs = scratch(count, sizeof(*pairs));

	for (uint32_t q = 0; q < count; q++) {
		pairs[q].a = new_end(SIDE_A, &(struct setup){.cq = cqs[SIDE_A], .length = 4 * KIB});
		pairs[q].b = new_end(SIDE_B, &(struct setup){.cq = cqs[SIDE_B], .length = 4 * KIB});
		connect_pair(pairs[q]);
		fill(pairs[q].a->buf, 64 * DEFAULT_DEPTH, q);
	}
	for (uint32_t n = 0; n < count * DEFAULT_DEPTH; n++) {
		struct pair p = pairs[n % count];

		post_recv(p.b, n, buf_at(p.b, 64 * (n / count), 64));
		post(p.a, request(p.a, RNIC_OP_SEND, n, 64 * (n / count), 64));
	}
	for (uint32_t n = 0; n < count * DEFAULT_DEPTH; n++) {
		expect_sent(pairs[n % count].a, n, RNIC_OP_SEND);
		expect_received(pairs[n % count].b, n, 64);
	}
	for (uint32_t q = 0; q < count; q++)
		expect_filled(pairs[q].b->buf, 64 * DEFAULT_DEPTH, q);
}

static void
long_bursts(void)
{
	const uint32_t n =
		MIN(MIN(LIMIT(max_send_depth), LIMIT(max_recv_depth)), effort(1000, 150));
	struct pair p =
		connected_pair(&(struct setup){.send_depth = n, .recv_depth = n, .two_cqs = true});
	struct rnic_recv_wr *receives = scratch(n + 1, sizeof(*receives));
	struct rnic_wr *wr = scratch(n, sizeof(*wr));

	fill(p.a->buf, 8 * n, 1);
	for (uint32_t i = 0; i <= n; i++)
		rnic_prep_recv(&receives[i], i, buf_at(p.b, 8 * i, 8));
	for (uint32_t i = 0; i < n; i++)
		wr[i] = request(p.a, RNIC_OP_SEND, i, 8 * i, 8);
	errno = 0;
	CHECK_EQ(rnic_recv_burst(p.b->qp, receives, n + 1), n);
	CHECK_EQ(errno, ENOSPC);
	post_burst(p.a, wr, n);
	for (uint32_t i = 0; i < n; i++) {
		expect_sent(p.a, i, RNIC_OP_SEND);
		expect_received(p.b, i, 8);
	}
	expect_filled(p.b->buf, 8 * n, 1);
}

static void
statistics_count_requests(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wr quiet = request(p.a, RNIC_OP_WRITE, 1, 0, 8);
	struct rnic_qp_stats a, b;

	quiet.flags = 0;
	for (uint32_t i = 0; i < 3; i++)
		post_recv(p.b, i, buf_at(p.b, 0, 8));
	post(p.a, quiet);
	perform(p.a, request(p.a, RNIC_OP_SEND, 2, 0, 8));
	expect_received(p.b, 0, 8);
	a = stats_of(p.a);
	b = stats_of(p.b);
	CHECK_EQ(a.sends_posted, 2);
	CHECK_EQ(a.sends_done, 2);
	CHECK_EQ(b.recvs_posted, 3);
	CHECK_EQ(b.recvs_done, 1);
	CHECK_EQ(a.recvs_posted + a.failed + b.sends_posted + b.failed, 0);
	CHECK_EQ(rnic_qp_recv_space(p.b->qp), DEFAULT_DEPTH - 2);
}

const struct test_case queue_cases[] = {
	{"depth_1", "A depth of 1 holds one of the largest requests", depth_is_usable, 0, 1},
	{"depth_63", "A depth of 63 holds exactly that many", depth_is_usable, 0, 63},
	{"depth_64", "A depth of 64 holds exactly that many", depth_is_usable, 0, 64},
	{"depth_65", "A depth of 65 holds exactly that many", depth_is_usable, 0, 65},
	{"depth_max", "The greatest depths hold that many", greatest_depths_are_usable,
	 .heavy = true},
	{"cq_max", "The deepest CQ can be made and used", greatest_cq, .heavy = true},
	{"unsignalled", "A polled queue of unsignalled work keeps moving",
	 unsignalled_work_cannot_wedge, 0, 33},
	{"unsignalled_1", "The same holds at a depth of 1", unsignalled_work_cannot_wedge, 0, 1},
	{"selective", "A completion frees the slots of the requests before it",
	 one_completion_frees_many_slots},
	{"cq_refuses", "A CQ that could overrun refuses the QP", small_cq_refuses_the_qp,
	 .lacks = RNIC_CAP_CQ_BACKPRESSURE},
	{"cq_holds_back", "A small CQ delays completions and loses none", small_cq_holds_work_back,
	 RNIC_CAP_CQ_BACKPRESSURE},
	{"cq_full", "A CQ holds the completions of two full queues", full_cq_loses_nothing},
	{"wrap", "A slot that is used again keeps nothing of its last request",
	 ring_wrap_leaves_nothing_stale, 0, 300},
	{"wrap_16_bits", "The same holds past 65,536 requests", ring_wrap_leaves_nothing_stale, 0,
	 70000, .heavy = true},
	{"poll_count", "A poll stores no more than it was asked for",
	 poll_takes_no_more_than_asked},
	{"shared_cq", "QPs share a CQ, each in its own order", qps_share_a_cq},
	{"long_bursts", "A burst may be as long as its queue", long_bursts},
	{"statistics", "The statistics count requests", statistics_count_requests},
	{0},
};
