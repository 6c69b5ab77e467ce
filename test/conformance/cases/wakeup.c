/* SPDX-License-Identifier: BSD-3-Clause
 * Sleeping on a CQ.
 */

#include <poll.h>

#include "cases.h"
#include "common/setup.h"

#define WAKEUP RNIC_CAP_CQ_WAKEUP

static bool
woken(const struct end *end, int timeout_ms)
{
	struct pollfd watch = {rnic_cq_fd(end->cq), POLLIN, 0};

	OK(watch.fd);
	return poll(&watch, 1, timeout_ms) == 1;
}

/* A connection whose B end is armed, with receives posted and nothing to poll. */
static struct pair
armed_pair(int solicited_only)
{
	struct pair p = connected_pair(NULL);

	p.b->unattended = true;
	for (uint32_t i = 0; i < 4; i++)
		post_recv(p.b, i, buf_at(p.b, 0, 8));
	OK(rnic_cq_arm(p.b->cq, solicited_only));
	attend(p.b);
	return p;
}

static void
receive_wakes(void)
{
	struct pair p = armed_pair(0);

	for (uint32_t i = 0; i < 3; i++) {
		step("wake-up %u", i);
		perform(p.a, request(p.a, RNIC_OP_SEND, i, 0, 8));
		CHECK(woken(p.b, ms_left()));
		expect_received(p.b, i, 8);
		OK(rnic_cq_arm(p.b->cq, 0));
		attend(p.b);
	}
}

static void
own_request_wakes(void)
{
	struct pair p = armed_pair(0);

	post(p.b, request(p.b, suite.variant, 1, 0, 8 * KIB));
	CHECK(woken(p.b, ms_left()));
	expect_sent(p.b, 1, suite.variant);
}

static void
unarmed_cq_stays_quiet(void)
{
	struct pair p = connected_pair(NULL);

	CHECK(!woken(p.b, 0));
	expect_working(p);
	settle();
	CHECK(!woken(p.b, 0));
}

static void
flush_wakes(void)
{
	struct pair p = armed_pair(suite.variant);

	OK(rnic_disconnect(has(RNIC_CAP_CONNECT) ? p.a->qp : p.b->qp));
	CHECK(woken(p.b, ms_left()));
	expect_recvs_flushed(p.b, 0, 4);
}

static void
only_solicited_wakes(void)
{
	struct pair p = armed_pair(1);
	struct rnic_wr wr = request(p.a, RNIC_OP_SEND, 1, 0, 8);

	perform(p.a, wr);
	settle();
	CHECK(!woken(p.b, 0));
	wr.flags |= RNIC_WR_SOLICITED;
	perform(p.a, wr);
	CHECK(woken(p.b, ms_left()));
	expect_received(p.b, 0, 8);
	expect_received(p.b, 1, 8);
}

static void
poll_wait_returns(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wc wc[2];

	CHECK_EQ(rnic_poll_wait(p.a->cq, wc, 2, 0), 0);
	CHECK_EQ(rnic_poll_wait(p.a->cq, wc, 2, 5), 0);
	post(p.a, request(p.a, RNIC_OP_WRITE, 1, 0, DEFAULT_LENGTH));
	CHECK_EQ(rnic_poll_wait(p.a->cq, wc, 2, ms_left()), 1);
	check_completion(wc, 1, RNIC_OP_WRITE, RNIC_STATUS_OK);
}

static void
sleep_until_received(struct end *end)
{
	for (attend(end); unseen(&end->received) == 0; attend(end)) {
		OK(rnic_cq_arm(end->cq, 0));
		attend(end);
		if (unseen(&end->received) == 0 && !woken(end, ms_left())) {
			attend(end);
			FAIL("slept until the deadline, %s a completion waiting",
			     unseen(&end->received) > 0 ? "with" : "without");
		}
	}
}

/* An emulated card is a third process to wake, twice an exchange. */
static int
exchanges(void)
{
	return app_is_emulated(&suite.info[SIDE_A]) ? MIN(suite.variant, 10000) : suite.variant;
}

static void
ping_pong(void *shared, unsigned int side)
{
	const struct pair *p = shared;
	struct end *end = side == SIDE_A ? p->a : p->b;
	struct rnic_wr wr = request(end, RNIC_OP_SEND, 0, 8, 8);
	const int rounds = exchanges();

	wr.flags = 0;
	for (int round = 0; round < rounds; round++) {
		step("exchange %d", round);
		if (side == SIDE_A)
			post_patiently(end, &wr, 1);
		sleep_until_received(end);
		expect_received(end, 0, 8);
		post_recv(end, 0, buf_at(end, 0, 8));
		if (side == SIDE_B)
			post_patiently(end, &wr, 1);
	}
}

static void
no_wakeup_is_lost(void)
{
	struct pair p = connected_pair(NULL);

	post_recv(p.a, 0, buf_at(p.a, 0, 8));
	post_recv(p.b, 0, buf_at(p.b, 0, 8));
	run_threads(ping_pong, &p, SIDES);
}

const struct test_case wakeup_cases[] = {
	{"receive", "A receive wakes an armed CQ, each time", receive_wakes, WAKEUP},
	{"write", "A WRITE's completion wakes an armed CQ", own_request_wakes, WAKEUP,
	 RNIC_OP_WRITE},
	{"read", "A READ's completion wakes an armed CQ", own_request_wakes, WAKEUP | RNIC_CAP_READ,
	 RNIC_OP_READ},
	{"unarmed", "A CQ that was never armed wakes nobody", unarmed_cq_stays_quiet, WAKEUP},
	{"flush", "A flush wakes an armed CQ", flush_wakes, WAKEUP, false},
	{"solicited", "Only a solicited SEND wakes a CQ armed for those", only_solicited_wakes,
	 RNIC_CAP_SOLICITED},
	{"solicited_flush", "A flush wakes it too", flush_wakes, RNIC_CAP_SOLICITED, true},
	{"poll_wait", "rnic_poll_wait() gives a completion, or 0 in time", poll_wait_returns},
	{"race", "Arming, polling and sleeping loses no wake-up", no_wakeup_is_lost, WAKEUP, 100},
	{"race_long", "The same holds over up to 100,000 exchanges", no_wakeup_is_lost, WAKEUP,
	 100000, .heavy = true},
	{0},
};
