/* SPDX-License-Identifier: BSD-3-Clause
 * The initiator and responder depths, which bound READs and atomics.
 */

#include "cases.h"

#define FETCHES 48

static struct pair
pair_with_depths(uint32_t a_initiator, uint32_t a_responder, uint32_t b_initiator,
		 uint32_t b_responder)
{
	struct pair p =
		idle_pair(&(struct setup){.send_depth = FETCHES, .length = 4 * KIB * FETCHES});

	p.a->param.initiator_depth = a_initiator;
	p.a->param.responder_depth = a_responder;
	p.b->param.initiator_depth = b_initiator;
	p.b->param.responder_depth = b_responder;
	return p;
}

/* Far more READs than any depth here allows: the surplus must wait, not overrun the peer. */
static void
read_many(struct end *end)
{
	struct rnic_wr wr[FETCHES];

	fill(end->peer->buf, end->length, end->side);
	for (uint32_t i = 0; i < FETCHES; i++)
		wr[i] = request(end, RNIC_OP_READ, i, 4 * KIB * i, 4 * KIB);
	post_patiently(end, wr, FETCHES);
	for (uint32_t i = 0; i < FETCHES; i++)
		expect_sent(end, i, RNIC_OP_READ);
	expect_filled(end->buf, end->length, end->side);
}

static uint32_t
some_depth(void)
{
	return MIN(MIN(LIMIT(max_initiator_depth), LIMIT(max_responder_depth)), 8);
}

enum one_way {
	A_READS,
	B_READS,
	A_READS_OUT_OF_BAND,
};

/* A driver that swaps the two depths gives the reader 0 of one or the other. */
static void
reads_go_one_way(void)
{
	const uint32_t n = some_depth();
	struct pair p = suite.variant == B_READS ? pair_with_depths(0, n, n, 0)
						 : pair_with_depths(n, 0, 0, n);
	struct end *reader = suite.variant == B_READS ? p.b : p.a;

	if (suite.variant == A_READS_OUT_OF_BAND)
		connect_by_endpoint(p);
	else
		connect_pair(p);
	CHECK_EQ(info_of(reader).initiator_depth, n);
	CHECK_EQ(info_of(reader->peer).responder_depth, n);
	CHECK_EQ(info_of(reader->peer).initiator_depth, 0);
	read_many(reader);

	step("the other way");
	expect_post_refused(reader->peer, request(reader->peer, RNIC_OP_READ, 1, 0, 8), EINVAL);
	expect_post_refused(reader->peer, request(reader->peer, RNIC_OP_FETCH_ADD, 1, 0, 8),
			    EINVAL);
	guarded_transfer(reader->peer, RNIC_OP_WRITE, 100, 0, 0);
}

static void
unequal_depths_are_told(void)
{
	const uint32_t n = some_depth();
	struct rnic_listener *listener = new_listener(NULL);
	struct pair p = pair_with_depths(n, 1, RNIC_AUTO, RNIC_AUTO);
	struct rnic_event asked;

	start_connect(p.a, listener);
	asked = next_request(listener);
	CHECK_EQ(asked.peer_initiator_depth, n);
	CHECK_EQ(asked.peer_responder_depth, 1);
	finish_connect(p, asked.request);
	CHECK_EQ(p.a->established.peer_initiator_depth, 1);
	CHECK_EQ(p.a->established.peer_responder_depth, n);
	CHECK_EQ(info_of(p.a).initiator_depth, n);
	CHECK_EQ(info_of(p.a).responder_depth, 1);
	CHECK_EQ(info_of(p.b).initiator_depth, 1);
	CHECK_EQ(info_of(p.b).responder_depth, n);
	read_many(p.a);
	read_many(p.b);
}

static void
peer_lowers_the_depth(void)
{
	const uint32_t n = some_depth(), two = MIN(n, 2);
	struct pair p = pair_with_depths(n, two, n, 1);

	connect_pair(p);
	CHECK_EQ(info_of(p.a).initiator_depth, 1);
	CHECK_EQ(info_of(p.b).initiator_depth, two);
	read_many(p.a);
	read_many(p.b);
}

static void
greatest_depths(void)
{
	const uint32_t n = MIN(LIMIT(max_initiator_depth), LIMIT(max_responder_depth));
	struct pair p = pair_with_depths(n, n, n, n);

	connect_pair(p);
	CHECK_EQ(info_of(p.a).initiator_depth, n);
	read_many(p.a);
}

static void
responder_without_depth_refuses(void)
{
	struct pair p = pair_with_depths(1, 1, 1, 0);
	struct rnic_wc wc;

	connect_by_endpoint(p);
	guarded_transfer(p.a, RNIC_OP_WRITE, 100, 0, 0);
	guarded_transfer(p.b, RNIC_OP_READ, 100, 0, 0);
	step("a READ of the end that allows none");
	fill(p.b->buf + KIB, 8, 1);
	post(p.a, request(p.a, RNIC_OP_READ, 1, KIB, 8));
	wc = next_sent(p.a);
	/* Cards differ in whether they miss the resources or the right. */
	check_completion(&wc, 1, RNIC_OP_READ,
			 wc.status == RNIC_STATUS_REMOTE_ACCESS ? wc.status
								: RNIC_STATUS_REMOTE_INVALID);
	expect_untouched(p.a->buf + KIB, 8);
}

#define BY_ADDRESS  (RNIC_CAP_READ | RNIC_CAP_CONNECT)
#define OUT_OF_BAND (RNIC_CAP_READ | RNIC_CAP_CONNECT_ENDPOINT)

const struct test_case depth_cases[] = {
	{"connector_reads", "With depths for one way, READs go that way only", reads_go_one_way,
	 BY_ADDRESS, A_READS},
	{"acceptor_reads", "The same holds from the accepting end", reads_go_one_way, BY_ADDRESS,
	 B_READS},
	{"endpoint", "The same holds out of band", reads_go_one_way, OUT_OF_BAND,
	 A_READS_OUT_OF_BAND},
	{"unequal", "Unequal depths reach the peer the right way round", unequal_depths_are_told,
	 BY_ADDRESS},
	{"lowered", "The peer's responder depth lowers our initiator depth", peer_lowers_the_depth,
	 BY_ADDRESS},
	{"greatest", "The greatest depths can be used", greatest_depths, RNIC_CAP_READ},
	{"no_responder", "A responder depth of 0 stops READs but not WRITEs",
	 responder_without_depth_refuses, OUT_OF_BAND},
	{0},
};
