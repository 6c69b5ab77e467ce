/* SPDX-License-Identifier: BSD-3-Clause
 * Connections made out of band, and QPs that are reset.
 */

#include "cases.h"

#define ENDPOINT RNIC_CAP_CONNECT_ENDPOINT

static void
endpoints_connect(void)
{
	struct pair p = idle_pair(NULL);
	struct rnic_endpoint endpoint = endpoint_of(p.a);

	CHECK_EQ(endpoint.qp_num, p.a->qp_num);
	CHECK(endpoint.psn < 1 << 24);
	CHECK(endpoint.mtu >= 256 && endpoint.mtu <= 4096);
	connect_by_endpoint(p);
	expect_working(p);
	REFUSED(rnic_connect_endpoint(p.a->qp, &endpoint, NULL), 0);
	OK(rnic_disconnect(p.a->qp));
	expect_event(p.a, RNIC_EVENT_DISCONNECTED);
}

static void
psn_wraps(void)
{
	struct pair p = idle_pair(NULL);

	p.a->param.send_psn = 0xfffffe;
	p.b->param.send_psn = 0x1fffffe;
	connect_by_endpoint(p);
	guarded_transfer(p.a, suite.variant, 16 * KIB, 0, 0);
	guarded_transfer(p.b, suite.variant, 16 * KIB, 0, 0);
}

static void
receiving_comes_before_sending(void)
{
	struct pair p = idle_pair(NULL);
	struct rnic_endpoint a = endpoint_of(p.a), b = endpoint_of(p.b);

	p.a->peer = p.b;
	p.b->peer = p.a;
	b.psn = 0x123456;
	REFUSED(rnic_qp_start_sending(p.b->qp, NULL), EINVAL);
	OK(rnic_qp_start_receiving(p.b->qp, &a, NULL));
	OK(rnic_connect_endpoint(p.a->qp, &b, NULL));
	guarded_transfer(p.a, RNIC_OP_SEND, 5000, 0, 0);
	guarded_transfer(p.a, has(RNIC_CAP_READ) ? RNIC_OP_READ : RNIC_OP_WRITE, 5000, 0, 0);
	CHECK_EQ(rnic_qp_state(p.b->qp), RNIC_QP_CONNECTING);
	expect_post_refused(p.b, request(p.b, RNIC_OP_SEND, 1, 0, 8), ENOTCONN);

	step("with a PSN that is given late");
	p.b->param.send_psn = b.psn;
	OK(rnic_qp_start_sending(p.b->qp, &p.b->param));
	expect_event(p.b, RNIC_EVENT_ESTABLISHED);
	expect_working(p);
}

static void
peer_leaves_in_silence(void)
{
	struct pair p = idle_pair(NULL), healthy = connected_pair(NULL);

	p.a->param.ack_timeout = 10; /* 4 ms */
	p.a->param.retry_count = 3;
	connect_by_endpoint(p);
	p.a->unattended = true;
	post_recv(p.a, 1, buf_at(p.a, 0, 8));
	post_recv(p.a, 2, buf_at(p.a, 8, 8));
	perform(p.b, request(p.b, RNIC_OP_SEND, 1, 0, 8));
	destroy_qp(p.b);
	settle();
	expect_received(p.a, 1, 8);
	expect_quiet(p.a);
	expect_no_event(p.a);

	step("a request to the QP that has gone");
	expect_failure(p.a, request(p.a, RNIC_OP_SEND, 3, 0, 8), RNIC_STATUS_RETRY_EXCEEDED);
	expect_recvs_flushed(p.a, 2, 1);
	expect_working(healthy);
}

static void
reset(struct end *end)
{
	OK(rnic_qp_reset(end->qp));
	CHECK_EQ(rnic_qp_num(end->qp), end->qp_num);
	CHECK_EQ(rnic_qp_state(end->qp), RNIC_QP_IDLE);
	CHECK_EQ(rnic_qp_recv_space(end->qp), DEFAULT_DEPTH);
	CHECK_EQ(stats_of(end).sends_posted, 0);
}

static void
reset_qp_starts_afresh(void)
{
	struct pair p = idle_pair(NULL);

	for (int round = 0; round < 3; round++) {
		step("connection %d", round);
		if (round == 1 && has(ENDPOINT))
			connect_by_endpoint(p);
		else
			connect_pair(p);
		expect_working(p);
		post_recv(p.a, 1, buf_at(p.a, 0, 8));
		post_recv(p.b, 1, buf_at(p.b, 0, 8));
		post(p.a, request(p.a, RNIC_OP_SEND, 2, 0, 8));
		reset(p.a);
		reset(p.b);
		expect_quiet(p.a);
		expect_quiet(p.b);
		expect_no_event(p.b);
	}
}

const struct test_case endpoint_cases[] = {
	{"connect", "QPs connect from endpoints exchanged out of band", endpoints_connect,
	 ENDPOINT},
	{"psn_wrap_write", "PSNs wrap, and a wide one is cut to 24 bits", psn_wraps, ENDPOINT,
	 RNIC_OP_WRITE},
	{"psn_wrap_read", "PSNs wrap inside a READ's response", psn_wraps, ENDPOINT | RNIC_CAP_READ,
	 RNIC_OP_READ},
	{"receive_only", "A QP serves its peer before it may send", receiving_comes_before_sending,
	 ENDPOINT},
	{"silent_peer", "A peer that has gone is noticed only by a request", peer_leaves_in_silence,
	 ENDPOINT},
	{"reset", "A reset QP keeps its number and nothing else", reset_qp_starts_afresh,
	 RNIC_CAP_QP_RESET},
	{0},
};
