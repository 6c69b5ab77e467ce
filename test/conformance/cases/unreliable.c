/* SPDX-License-Identifier: BSD-3-Clause
 * UC and UD. The cases keep little under way, and count on the link to drop none of it.
 */

#include "cases.h"

#define UC (RNIC_CAP_UC | RNIC_CAP_CONNECT_ENDPOINT)
#define UD RNIC_CAP_UD

static const struct setup uc_setup = {.type = RNIC_QP_UC};
static const struct setup ud_setup = {.type = RNIC_QP_UD};

static void
uc_transfers(void)
{
	const uint32_t mtu = LIMIT(mtu);
	const uint32_t lengths[] = {0, 1, 100, mtu - 1, mtu, mtu + 1, 3 * mtu + 5};
	struct pair p = connected_pair(&uc_setup);

	for (size_t i = 0; i < COUNT_OF(lengths); i++)
		guarded_transfer(i % 2 ? p.a : p.b, suite.variant, lengths[i], i, 0);
}

static void
uc_refuses_fetches(void)
{
	struct pair p = connected_pair(&uc_setup);

	for (int opcode = RNIC_OP_READ; opcode <= RNIC_OP_FETCH_ADD; opcode++)
		expect_post_refused(p.a, request(p.a, opcode, 1, 0, 8), EINVAL);
	expect_working(p);
}

/*
 * `wr` finds no receive. Nothing tells when it has been dropped, so on a slow link it may still
 * take one of those that follow. The message after it must arrive in any event.
 */
static void
expect_survival(struct pair p, struct rnic_wr wr, uint32_t header)
{
	struct rnic_wc wc;

	wr.sge.length = 1;
	perform(p.a, wr);
	settle();
	for (uint32_t i = 0; i < 2; i++)
		post_recv(p.b, i, buf_at(p.b, 0, KIB));
	wr.sge.length = 2;
	perform(p.a, wr);
	wc = next_received(p.b);
	if (wc.length == header + 1)
		wc = next_received(p.b);
	CHECK_EQ(wc.status, RNIC_STATUS_OK);
	CHECK_EQ(wc.length, header + 2);
}

static void
uc_drops_without_receive(void)
{
	struct pair p = connected_pair(&uc_setup);

	expect_survival(p, request(p.a, RNIC_OP_SEND, 1, 0, 0), 0);
}

static void
uc_drops_bad_write(void)
{
	struct pair p = connected_pair(&uc_setup);
	struct rnic_wr wr = request(p.a, RNIC_OP_WRITE, 1, 0, 64);

	fill(p.a->buf, 64, 1);
	wr.rkey ^= 0x5a5a5a5a;
	perform(p.a, wr);
	catch_up(p.a);
	expect_untouched(p.b->buf, p.b->length);
}

const struct test_case uc_cases[] = {
	{"send", "SENDs of every size arrive", uc_transfers, UC, RNIC_OP_SEND},
	{"write", "WRITEs of every size arrive", uc_transfers, UC, RNIC_OP_WRITE},
	{"send_imm", "SENDs carry immediates", uc_transfers, UC | RNIC_CAP_SEND_IMM,
	 RNIC_OP_SEND_IMM},
	{"write_imm", "WRITEs carry immediates", uc_transfers, UC | RNIC_CAP_WRITE_IMM,
	 RNIC_OP_WRITE_IMM},
	{"no_fetch", "READs and atomics are refused", uc_refuses_fetches, UC},
	{"no_receive", "A SEND that finds no receive harms nothing", uc_drops_without_receive, UC},
	{"bad_key", "A WRITE with a bad key is dropped in silence", uc_drops_bad_write, UC},
	{0},
};

static struct rnic_wr
datagram(struct end *from, const struct end *to, enum rnic_opcode opcode, uint32_t length)
{
	struct rnic_endpoint endpoint = endpoint_of(to);
	struct rnic_wr wr = request(from, opcode, length, 0, length);

	rnic_wr_set_ud(&wr, new_ah(from->pd, &endpoint), to->qp_num, QKEY);
	return wr;
}

static void
ud_sizes(void)
{
	const uint32_t lengths[] = {0, 1, 2, 3, 100, LIMIT(mtu) - 1, LIMIT(mtu)};
	struct pair p = idle_pair(&ud_setup);

	CHECK_EQ(rnic_qp_state(p.a->qp), RNIC_QP_CONNECTED);
	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		struct rnic_wr wr = datagram(p.a, p.b, suite.variant, lengths[i]);
		uint32_t total = RNIC_GRH_SIZE + lengths[i];

		step("%u bytes", lengths[i]);
		if (i % 2 && lengths[i] <= info_of(p.a).max_inline)
			wr.flags |= RNIC_WR_INLINE;
		fill(p.a->buf, lengths[i], i);
		post_recv(p.b, i, buf_at(p.b, 0, total));
		perform(p.a, wr);
		expect_delivery(p.b, i, &wr, total);
		expect_filled(p.b->buf + RNIC_GRH_SIZE, lengths[i], i);
		expect_untouched(p.b->buf + total, 64);
	}
}

static void
ud_replies_find_their_way(void)
{
	struct end *server = new_end(SIDE_B, &ud_setup);

	for (uint32_t i = 0; i < 3; i++) {
		struct end *client = new_end(SIDE_A, &ud_setup);
		struct rnic_wr reply = request(server, RNIC_OP_SEND, i, KIB, 8 + i);
		struct rnic_endpoint sender;
		struct rnic_wc wc;

		post_recv(server, i, buf_at(server, 0, KIB));
		post_recv(client, i, buf_at(client, KIB, KIB));
		perform(client, datagram(client, server, RNIC_OP_SEND, 8));
		wc = expect_received(server, i, RNIC_GRH_SIZE + 8);
		CHECK_EQ(wc.src_qp_num, client->qp_num);
		rnic_endpoint_from_wc(&wc, server->buf, &sender);
		rnic_wr_set_ud(&reply, new_ah(server->pd, &sender), sender.qp_num, QKEY);
		perform(server, reply);
		CHECK_EQ(expect_received(client, i, RNIC_GRH_SIZE + 8 + i).src_qp_num,
			 server->qp_num);
	}
}

static void
ud_header_has_its_own_buffer(void)
{
	struct pair p = idle_pair(&(struct setup){.type = RNIC_QP_UD, .recv_sges = 2});
	struct rnic_sge list[] = {buf_at(p.b, KIB, RNIC_GRH_SIZE), buf_at(p.b, 0, 100)};
	struct rnic_recv_wr receive = {.id = 1};

	rnic_recv_wr_set_list(&receive, list, 2);
	post_recv_wr(p.b, receive);
	fill(p.a->buf, 100, 1);
	perform(p.a, datagram(p.a, p.b, RNIC_OP_SEND, 100));
	expect_received(p.b, 1, RNIC_GRH_SIZE + 100);
	expect_filled(p.b->buf, 100, 1);
}

static void
ud_drops_strays(void)
{
	struct pair p = idle_pair(&ud_setup);
	struct end *gone = new_end(SIDE_B, &ud_setup);
	struct rnic_wr wrong_key = datagram(p.a, p.b, RNIC_OP_SEND, 1);
	struct rnic_wr wrong_qp = datagram(p.a, gone, RNIC_OP_SEND, 2);

	destroy_qp(gone);
	wrong_key.remote_qkey ^= 1;
	post_recv(p.b, 1, buf_at(p.b, 0, KIB));
	perform(p.a, wrong_key);
	perform(p.a, wrong_qp);
	perform(p.a, datagram(p.a, p.b, RNIC_OP_SEND, 3));
	expect_received(p.b, 1, RNIC_GRH_SIZE + 3);
}

static void
ud_key_changes(void)
{
	struct pair p = idle_pair(&ud_setup);
	struct rnic_wr new_key = datagram(p.a, p.b, RNIC_OP_SEND, 2);

	new_key.remote_qkey = QKEY + 1;
	post_recv(p.b, 1, buf_at(p.b, 0, KIB));
	OK(rnic_qp_set_qkey(p.b->qp, QKEY + 1));
	perform(p.a, datagram(p.a, p.b, RNIC_OP_SEND, 1));
	perform(p.a, new_key);
	expect_received(p.b, 1, RNIC_GRH_SIZE + 2);
}

static void
ud_drops_without_receive(void)
{
	struct pair p = idle_pair(&ud_setup);

	expect_survival(p, datagram(p.a, p.b, RNIC_OP_SEND, 0), RNIC_GRH_SIZE);
}

static void
ud_refuses_invalid_requests(void)
{
	struct pair p = idle_pair(&ud_setup);
	struct rnic_wr wr = datagram(p.a, p.b, RNIC_OP_SEND, 8);

	expect_post_refused(p.a, datagram(p.a, p.b, RNIC_OP_SEND, suite.info[SIDE_A].mtu + 1),
			    EINVAL);
	for (int opcode = RNIC_OP_WRITE; opcode <= RNIC_OP_FETCH_ADD; opcode++)
		if (opcode != RNIC_OP_SEND && opcode != RNIC_OP_SEND_IMM)
			expect_post_refused(p.a, datagram(p.a, p.b, opcode, 8), EINVAL);
	wr.ah = NULL;
	expect_post_refused(p.a, wr, EINVAL);
}

static void
ud_receive_too_small(void)
{
	struct pair p = idle_pair(&ud_setup);

	fill(p.a->buf, 100, 1);
	post_recv(p.b, 1, buf_at(p.b, 0, RNIC_GRH_SIZE + 99));
	perform(p.a, datagram(p.a, p.b, RNIC_OP_SEND, 100));
	expect_receive_failure(p.b, 1, RNIC_STATUS_LOCAL_LENGTH);
	expect_untouched(p.b->buf + RNIC_GRH_SIZE + 99, KIB);
}

static void
ud_drains(void)
{
	struct end *end = new_end(SIDE_A, &ud_setup);
	struct rnic_wr wr = datagram(end, end, RNIC_OP_SEND, 8);

	for (uint32_t i = 0; i < 3; i++)
		post_recv(end, i, buf_at(end, KIB, KIB));
	perform(end, wr);
	expect_received(end, 0, RNIC_GRH_SIZE + 8);
	OK(rnic_qp_drain(end->qp));
	attend(end);
	CHECK_EQ(unseen(&end->received), 2);
	expect_recvs_flushed(end, 1, 2);
	expect_post_refused(end, wr, ENOTCONN);
}

static void
ud_takes_from_an_srq(void)
{
	struct end *a = new_end(SIDE_A, &ud_setup), *home = new_end(SIDE_B, NULL);
	struct rnic_srq *srq = new_srq(home->pd, 4, 1, NULL);
	struct end *b = new_end(SIDE_B, &(struct setup){RNIC_QP_UD, .sibling = home, .srq = srq});
	struct rnic_recv_wr receive;

	rnic_prep_recv(&receive, 1, buf_at(b, 0, KIB));
	CHECK_EQ(rnic_srq_recv_burst(srq, &receive, 1), 1);
	fill(a->buf, 100, 1);
	perform(a, datagram(a, b, RNIC_OP_SEND, 100));
	expect_received(b, 1, RNIC_GRH_SIZE + 100);
	expect_filled(b->buf + RNIC_GRH_SIZE, 100, 1);
}

const struct test_case ud_cases[] = {
	{"send", "Datagrams up to the MTU arrive behind room for a header", ud_sizes, UD,
	 RNIC_OP_SEND},
	{"send_imm", "Datagrams carry immediates", ud_sizes, UD | RNIC_CAP_SEND_IMM,
	 RNIC_OP_SEND_IMM},
	{"reply", "A completion and its header lead back to the sender", ud_replies_find_their_way,
	 UD},
	{"scatter", "The header may have a buffer of its own", ud_header_has_its_own_buffer, UD},
	{"strays", "A wrong key or QP number is dropped in silence", ud_drops_strays, UD},
	{"set_qkey", "After a change of key only the new one works", ud_key_changes, UD},
	{"no_receive", "A datagram that finds no receive harms nothing", ud_drops_without_receive,
	 UD},
	{"invalid", "Only a SEND within the MTU, with an address, is taken",
	 ud_refuses_invalid_requests, UD},
	{"receive_too_small", "A receive without room for the header fails", ud_receive_too_small,
	 UD},
	{"drain", "A QP reaches itself, and flushes when drained", ud_drains, UD},
	{"srq", "Datagrams take an SRQ's receives", ud_takes_from_an_srq, UD | RNIC_CAP_SRQ},
	{0},
};
