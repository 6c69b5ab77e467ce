/* SPDX-License-Identifier: BSD-3-Clause
 * Low-latency QPs.
 */

#include <unistd.h>

#include "cases.h"

#define SLOT(shift) (128U << (shift))
#define BURST       20

struct ll_pair {
	struct rnic_llqp *a, *b;
};

static int
destroy_llqp(void *llqp)
{
	int ret = rnic_llqp_destroy(llqp);

	return ret == -EPIPE ? 0 : ret;
}

static struct rnic_llqp_conf
conf_of(enum rnic_qp_type type, uint32_t shift, uint32_t send_depth, uint32_t recv_depth)
{
	return (struct rnic_llqp_conf){
		sizeof(struct rnic_llqp_conf), type, shift, send_depth, recv_depth, QKEY};
}

static struct rnic_llqp *
new_llqp(struct rnic_pd *pd, struct rnic_llqp_conf conf)
{
	struct rnic_llqp *llqp;

	OK(rnic_llqp_create(pd, &conf, &llqp));
	return own(llqp, destroy_llqp);
}

static void
join(struct rnic_qp *a, struct rnic_qp *b)
{
	struct rnic_endpoint of_a, of_b;

	if (has(RNIC_CAP_CONNECT)) {
		struct rnic_listener *listener = new_listener(NULL);

		start_connect(&(struct end){.qp = a, .param = rnic_conn_defaults()}, listener);
		OK(rnic_accept(next_request(listener).request, b, NULL));
		release(listener);
	} else {
		OK(rnic_qp_endpoint(a, &of_a));
		OK(rnic_qp_endpoint(b, &of_b));
		OK(rnic_connect_endpoint(a, &of_b, NULL));
		OK(rnic_connect_endpoint(b, &of_a, NULL));
	}
}

static struct ll_pair
rc_pair(struct rnic_llqp_conf of_a, struct rnic_llqp_conf of_b)
{
	struct ll_pair p = {new_llqp(new_pd(SIDE_A), of_a), new_llqp(new_pd(SIDE_B), of_b)};

	join(rnic_llqp_qp(p.a), rnic_llqp_qp(p.b));
	OK(rnic_wait_connected(rnic_llqp_qp(p.a), NULL));
	OK(rnic_wait_connected(rnic_llqp_qp(p.b), NULL));
	return p;
}

static uint32_t
length_of(uint32_t sequence, uint32_t most)
{
	return sequence % 5 == 4 ? most : sequence * 37 % (most + 1);
}

/* Sends what it can of messages `*next` to `total`. */
static void
send_some(struct rnic_llqp *llqp, uint32_t *next, uint32_t total, uint32_t most, uint8_t *bytes)
{
	uint16_t count = MIN(total - *next, 1 + *next % BURST), taken;
	struct rnic_msg msgs[BURST];

	for (uint32_t i = 0; i < count; i++) {
		msgs[i] = (struct rnic_msg){bytes + (size_t)i * most, length_of(*next + i, most)};
		fill(bytes + (size_t)i * most, msgs[i].length, *next + i);
	}
	taken = rnic_llqp_send_burst(llqp, msgs, count);
	CHECK(taken == count || errno == ENOSPC);
	memset(bytes, 0, (size_t)count * most);
	*next += taken;
}

/* Checks what has come, and releases it last first. */
static void
receive_some(struct rnic_llqp *llqp, uint32_t *next, uint32_t most)
{
	struct rnic_msg msgs[BURST];
	uint16_t count = rnic_llqp_recv_burst(llqp, msgs, BURST);

	for (uint16_t i = 0; i < count; i++, ++*next) {
		CHECK_EQ(msgs[i].length, length_of(*next, most));
		expect_filled(msgs[i].data, msgs[i].length, *next);
	}
	while (count-- > 0)
		OK(rnic_llqp_release(llqp, &msgs[count], 1));
}

static void
stream(struct ll_pair p, uint32_t sent, uint32_t total, uint32_t most, bool both_ways)
{
	uint32_t back_sent = 0, received = 0, back_received = both_ways ? 0 : total;
	uint8_t *bytes = scratch(BURST, most);
	unsigned int rounds = 0;

	while (received < total || back_received < total) {
		uint32_t before = received + back_received;

		send_some(p.a, &sent, total, most, bytes);
		if (both_ways)
			send_some(p.b, &back_sent, total, most, bytes);
		receive_some(p.b, &received, most);
		receive_some(p.a, &back_received, most);
		rounds = received + back_received == before ? rounds : 0;
		keep_waiting(NULL, &rounds, "messages");
	}
}

static void
messages_arrive_whole_and_in_order(void)
{
	static const uint32_t shapes[][3] = {{0, 1, 1}, {1, 255, 255}, {5, 3, 7}, {5, 64, 2}};

	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		struct rnic_llqp_conf conf =
			conf_of(RNIC_QP_RC, shapes[i][0], shapes[i][1], shapes[i][2]);

		step("shift %u, depths %u and %u", conf.slot_shift, conf.send_depth,
		     conf.recv_depth);
		stream(rc_pair(conf, conf), 0, effort(600, 300), SLOT(conf.slot_shift), true);
	}
}

static void
a_stalled_receiver_holds_the_sender_back(void)
{
	struct ll_pair p = rc_pair(conf_of(RNIC_QP_RC, 0, 255, 1), conf_of(RNIC_QP_RC, 0, 1, 16));
	uint8_t *bytes = scratch(BURST, SLOT(0));
	unsigned int rounds = 0;
	struct rnic_msg msg;
	uint32_t sent = 0;

	CHECK_EQ(rnic_llqp_recv_burst(p.b, &msg, 1), 0);
	while (sent < 16) {
		send_some(p.a, &sent, 100, SLOT(0), bytes);
		keep_waiting(NULL, &rounds, "the first credits");
	}
	for (int ms = 0; ms < 1000; ms += 10) {
		send_some(p.a, &sent, 100, SLOT(0), bytes);
		usleep(10000);
	}
	CHECK_EQ(sent, 16);
	CHECK_EQ(rnic_qp_state(rnic_llqp_qp(p.a)), RNIC_QP_CONNECTED);
	stream(p, sent, 100, SLOT(0), false);
}

static struct rnic_msg
next_message(struct rnic_llqp *llqp)
{
	struct rnic_msg msg;

	CHECK_EQ(rnic_llqp_recv_wait(llqp, &msg, 1, ms_left()), 1);
	return msg;
}

/* One slot serves on, however long the others are held. */
static void
held_slots_do_not_stop_the_rest(void)
{
	struct ll_pair p = rc_pair(conf_of(RNIC_QP_RC, 0, 8, 8), conf_of(RNIC_QP_RC, 0, 8, 8));
	struct rnic_msg first = {0}, msg;

	for (uint32_t i = 0; i < 30; i++) {
		for (unsigned int rounds = 0;
		     rnic_llqp_send_burst(p.a, &(struct rnic_msg){&i, sizeof(i)}, 1) == 0;)
			keep_waiting(NULL, &rounds, "a credit");
		msg = next_message(p.b);
		expect_same(msg.data, (uint8_t *)&i, sizeof(i));
		if (i == 0)
			first = msg;
		if (i >= 7)
			OK(rnic_llqp_release(p.b, &msg, 1));
	}
	expect_same(first.data, (uint8_t *)&(uint32_t){0}, sizeof(uint32_t));
	REFUSED(rnic_llqp_release(p.b, &msg, 1), EINVAL);
	REFUSED(rnic_llqp_release(p.b, &(struct rnic_msg){&msg}, 1), EINVAL);
}

static void
the_smaller_slot_bounds_a_message(void)
{
	struct ll_pair p = rc_pair(conf_of(RNIC_QP_RC, 2, 4, 4), conf_of(RNIC_QP_RC, 1, 4, 4));
	struct rnic_msg msg = {scratch(1, SLOT(2)), 0};

	CHECK_EQ(rnic_llqp_send_burst(p.b, &msg, 1), 1);
	next_message(p.a);
	msg.length = SLOT(1) + 1;
	CHECK_EQ(rnic_llqp_send_burst(p.a, &msg, 1), 0);
	CHECK_EQ(errno, EMSGSIZE);
	msg.length = SLOT(1);
	CHECK_EQ(rnic_llqp_send_burst(p.a, &msg, 1), 1);
	CHECK_EQ(next_message(p.b).length, SLOT(1));
}

static void
what_was_sent_outlives_its_sender(void)
{
	struct ll_pair p = rc_pair(rnic_llqp_defaults(), rnic_llqp_defaults());
	struct rnic_msg msg = {"last", 5};

	CHECK_EQ(rnic_llqp_send_burst(p.a, &msg, 1), 1);
	disown(p.a);
	OK(rnic_llqp_destroy(p.a));
	expect_same(next_message(p.b).data, msg.data, msg.length);
	if (!has(RNIC_CAP_CONNECT))
		OK(rnic_disconnect(rnic_llqp_qp(p.b)));
	CHECK_EQ(rnic_llqp_recv_wait(p.b, &msg, 1, ms_left()), -ENOTCONN);
	CHECK_EQ(rnic_llqp_send_burst(p.b, &msg, 1), 0);
	CHECK_EQ(errno, ENOTCONN);
}

static void
limits_are_those_of_ehca(void)
{
	static const struct {
		enum rnic_qp_type type;
		uint32_t shift, send_depth, recv_depth;
		int error;
	} rows[] = {
		{RNIC_QP_RC, 0, 255, 255},       {RNIC_QP_RC, 5, 1, 1},
		{RNIC_QP_RC, 10, 1, 1, EINVAL},  {RNIC_QP_RC, 1, 256, 1, EINVAL},
		{RNIC_QP_RC, 1, 1, 256, EINVAL}, {RNIC_QP_UC, 1, 1, 1, EINVAL},
		{RNIC_QP_UD, 1, 255, 256},       {RNIC_QP_UD, 5, 1, 1},
		{RNIC_QP_UD, 0, 1, 1, EINVAL},   {RNIC_QP_UD, 6, 1, 1, EINVAL},
		{RNIC_QP_UD, 1, 256, 1, EINVAL},
	};
	struct rnic_pd *pd = new_pd(SIDE_A);

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		struct rnic_llqp_conf conf = conf_of(rows[i].type, rows[i].shift,
						     rows[i].send_depth, rows[i].recv_depth);
		struct rnic_qp_info info = {sizeof(info)};
		struct rnic_llqp *llqp;
		int error = rows[i].error;

		step("row %zu", i);
		if (conf.type == RNIC_QP_UD && SLOT(conf.slot_shift) > suite.info[SIDE_A].mtu)
			error = EINVAL;
		if (conf.type == RNIC_QP_UD && !(suite.info[SIDE_A].caps & RNIC_CAP_UD))
			error = ENOSYS;
		if (error) {
			REFUSED(rnic_llqp_create(pd, &conf, &llqp), error);
			continue;
		}
		OK(rnic_qp_info(rnic_llqp_qp(new_llqp(pd, conf)), &info));
		CHECK(info.max_send_sge == 1 && info.max_recv_sge == 1);
	}
}

static void
send_datagram(struct rnic_llqp *from, struct rnic_pd *pd, const struct rnic_endpoint *to,
	      uint32_t length)
{
	uint8_t *bytes = scratch(1, length);
	struct rnic_msg msg = {bytes, length, to->qp_num, new_ah(pd, to), QKEY};

	fill(bytes, length, length);
	CHECK_EQ(rnic_llqp_send_burst(from, &msg, 1), 1);
	OK(rnic_llqp_flush(from, ms_left()));
}

static void
datagrams_can_be_answered(void)
{
	struct rnic_pd *pd_a = new_pd(SIDE_A), *pd_b = new_pd(SIDE_B);
	struct rnic_llqp *a = new_llqp(pd_a, conf_of(RNIC_QP_UD, 2, 4, 4));
	struct rnic_llqp *b = new_llqp(pd_b, conf_of(RNIC_QP_UD, 1, 4, 2));
	struct rnic_endpoint endpoint;
	struct rnic_msg msg;

	OK(rnic_qp_endpoint(rnic_llqp_qp(b), &endpoint));
	send_datagram(a, pd_a, &endpoint, SLOT(1) + 1);
	send_datagram(a, pd_a, &endpoint, SLOT(1));
	msg = next_message(b);
	CHECK_EQ(msg.length, SLOT(1));
	CHECK_EQ(msg.qp_num, rnic_qp_num(rnic_llqp_qp(a)));
	expect_filled(msg.data, msg.length, SLOT(1));
	OK(rnic_llqp_sender(b, &msg, &endpoint));
	send_datagram(b, pd_b, &endpoint, 9);
	expect_filled(next_message(a).data, 9, 9);
}

const struct test_case low_latency_cases[] = {
	{"stream", "Messages arrive whole and in order", messages_arrive_whole_and_in_order,
	 RNIC_CAP_RC},
	{"stall", "A stalled receiver shortens bursts and breaks nothing",
	 a_stalled_receiver_holds_the_sender_back, RNIC_CAP_RC},
	{"hold", "Slots are released once, in any order", held_slots_do_not_stop_the_rest,
	 RNIC_CAP_RC},
	{"unequal", "The smaller slot bounds a message", the_smaller_slot_bounds_a_message,
	 RNIC_CAP_RC},
	{"last", "Destroying the sender loses no message", what_was_sent_outlives_its_sender,
	 RNIC_CAP_RC},
	{"limits", "Sizes are granted or refused as on the eHCA", limits_are_those_of_ehca,
	 RNIC_CAP_RC},
	{"ud", "A datagram tells its sender, and a long one is dropped", datagrams_can_be_answered,
	 RNIC_CAP_UD},
	{0},
};
