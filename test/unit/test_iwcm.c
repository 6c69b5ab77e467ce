/* SPDX-License-Identifier: BSD-3-Clause
 * iWARP's connection manager: TCP's handshake and MPA's exchange under loss, repeats, reordering,
 * splits, forged segments and floods.
 */

#include <rte_common.h>

#include "check.h"
#include "iwcm_net.h"

#define SEEDS        300
#define LONGEST      RNIC_MAX_PRIVATE_DATA
#define LONG_FRAME   (MPA_HEADER_SIZE + 4 + LONGEST)
#define SILENT_PORT  40000
#define TIMED_OUT_MS 61000

static struct iw_net net;
static struct iw_station *const client = &net.stations[0], *const server = &net.stations[1];
static struct iw_qp active, passive;

static void
finish(void)
{
	iw_release(&active);
	iw_release(&passive);
	active = passive = (struct iw_qp){0};
	assert_true(iw_stop(&net));
}

static void
request(uint32_t length)
{
	assert_int_equal(iw_connect(client, &active, IW_PORT, length), 0);
	for (int i = 0; i < 600 && !server->request && !active.closures; i++)
		iw_run(&net, 100);
	assert_non_null(server->request);
	assert_int_equal(server->requester.private_data_len, length);
	assert_memory_equal(server->requester.private_data, iw_pattern, length);
}

/* Both cards must get the same view of the connection. */
static void
accept_with(uint32_t length)
{
	const struct rnic_tcp_state *one = &active.given.tcp, *other = &passive.given.tcp;

	assert_int_equal(iw_accept(server, &passive, length), 0);
	iw_run(&net, 20000);
	assert_int_equal(active.starts, 1);
	assert_int_equal(active.closures + passive.closures, 0);
	assert_int_equal(one->send_next, other->recv_next);
	assert_int_equal(one->recv_next, (uint32_t)(other->send_next + passive.given.reply_size));
	assert_memory_equal(&one->local, &other->peer, sizeof(one->local));
	assert_memory_equal(one->eth.dst, other->eth.src, RNIC_MAC_SIZE);
	assert_memory_equal(other->eth.dst, one->eth.src, RNIC_MAC_SIZE);
	assert_int_equal(one->send_scale, other->recv_scale);
	assert_int_equal(one->mss, other->mss);
	assert_int_equal(active.peer.private_data_len, length);
	assert_memory_equal(active.peer.private_data, iw_pattern, length);
}

static void
reject_with(uint32_t length)
{
	iw_reject(server, length);
	iw_run(&net, 20000);
	assert_int_equal(active.closures, 1);
	assert_int_equal(active.why.type, RNIC_EVENT_REJECTED);
	assert_null(active.conn);
	assert_int_equal(active.peer.private_data_len, length);
	assert_memory_equal(active.peer.private_data, iw_pattern, length);
	assert_false(rnic_iwcm_is_rejecting(server->cm));
}

static void
the_terms_are_agreed(void **state __rte_unused)
{
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		iw_start(&net, ipv6, 2, 1);
		request(0);
		assert_int_equal(server->requester.initiator_depth, 16);
		accept_with(5);
		assert_int_equal(active.given.tcp.mss, ipv6 ? 1440 : 1460);
		assert_int_equal(active.given.terms.initiator_depth, 4);
		assert_int_equal(passive.given.terms.initiator_depth, 2);
		assert_int_equal(active.given.terms.rtr, MPA_RTR_WRITE);
		assert_int_equal(rnic_iwcm_stats(client->cm)->retransmissions, 0);
		finish();
	}
}

/* Some of the seeds make the sequence numbers wrap. */
static void
a_bad_network_only_delays(void **state __rte_unused)
{
	uint64_t resent = 0;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		uint32_t length = seed * 7 % (LONGEST + 1);

		iw_start(&net, seed & 1, 1 + (seed >> 1 & 1), seed);
		/* Neighbours are asked only three times. */
		assert_int_equal(iw_connect(client, &active, IW_PORT + 1, 0), 0);
		iw_run(&net, 1);
		net.loss = 10;
		net.repeats = net.swaps = 25;
		net.cut = seed % 40;
		request(length);
		if (seed & 4)
			reject_with(LONGEST - length);
		else
			accept_with(LONGEST - length);
		assert_int_equal(server->requests, 1);
		resent += rnic_iwcm_stats(client->cm)->retransmissions;
		finish();
	}
	assert_true(resent > SEEDS / 10);
}

static void
frames_may_be_split_anywhere(void **state __rte_unused)
{
	for (unsigned int i = 2; i < 2 * LONG_FRAME; i++) {
		iw_start(&net, false, 2, i);
		net.cut = i / 2;
		request(LONGEST);
		(i % 2 ? reject_with : accept_with)(LONGEST);
		finish();
	}
}

static void
expect_failure(enum rnic_event_type type, int error)
{
	assert_int_equal(active.closures, 1);
	assert_int_equal(active.why.type, type);
	assert_int_equal(active.why.error, -error);
	assert_null(active.conn);
}

static void
every_attempt_ends(void **state __rte_unused)
{
	iw_start(&net, false, 2, 1);
	net.loss = 100;
	assert_int_equal(iw_connect(client, &active, IW_PORT, 0), 0);
	iw_run(&net, TIMED_OUT_MS);
	expect_failure(RNIC_EVENT_UNREACHABLE, EHOSTUNREACH);

	net.loss = 0;
	assert_int_equal(iw_connect(client, &active, IW_PORT + 1, 0), 0);
	iw_run(&net, 1);
	expect_failure(RNIC_EVENT_REJECTED, ECONNREFUSED);

	request(0);
	iw_run(&net, TIMED_OUT_MS);
	expect_failure(RNIC_EVENT_UNREACHABLE, ETIMEDOUT);
	assert_fails(iw_accept(server, &passive, 0), ECONNRESET, "has withdrawn its request");

	request(0);
	server->refuses = true;
	assert_fails(iw_accept(server, &passive, 0), EIO, "the card refuses");
	iw_run(&net, 1);
	expect_failure(RNIC_EVENT_REJECTED, ECONNREFUSED);

	request(0);
	server->refuses = false;
	client->refuses = true;
	assert_int_equal(iw_accept(server, &passive, 0), 0);
	iw_run(&net, 1);
	expect_failure(RNIC_EVENT_UNREACHABLE, EIO);
	finish();
}

static void
a_request_outlives_its_listener(void **state __rte_unused)
{
	struct rnic_listener second = {.addr.port = IW_PORT};

	iw_start(&net, false, 2, 1);
	assert_fails(rnic_iwcm_listen(server->cm, &second), EADDRINUSE, "choose another");
	request(0);
	rnic_iwcm_unlisten(server->cm, &server->listener);
	accept_with(0);
	assert_int_equal(server->ports, 1);
	assert_int_equal(rnic_iwcm_listen(server->cm, &server->listener), 0);
	assert_int_equal(server->ports, 1);
	finish();
}

/* Answers what `station` last sent, `ahead` bytes past what it expects. */
static void
forge(struct iw_station *station, uint8_t flags, uint32_t ahead, const char *data)
{
	const struct rnic_tcp_segment *last = &station->last;
	struct rnic_tcp_segment segment =
		iw_segment(station, last->dst.port, last->src.port, flags);

	segment.seq = last->ack + ahead;
	segment.ack = last->seq + last->length + !!(last->flags & RNIC_TCP_SYN);
	segment.data = (const uint8_t *)data;
	segment.length = strlen(data);
	assert_true(rnic_iwcm_input(station->cm, &segment));
}

static void
only_an_exact_reset_counts(void **state __rte_unused)
{
	iw_start(&net, false, 1, 1);
	request(0);
	net.loss = 100;
	forge(client, RNIC_TCP_RST, 1, "");
	assert_int_equal(client->last.flags, RNIC_TCP_ACK);
	forge(client, RNIC_TCP_RST, -1, "");
	forge(client, RNIC_TCP_SYN, 0, "");
	forge(client, RNIC_TCP_ACK | RNIC_TCP_FIN, 1, "");
	assert_int_equal(active.closures, 0);
	forge(client, RNIC_TCP_RST, 0, "");
	expect_failure(RNIC_EVENT_UNREACHABLE, ECONNRESET);
	finish();
}

static void
a_responder_that_hangs_up_is_tried_with_revision_1(void **state __rte_unused)
{
	iw_start(&net, false, 2, 1);
	request(3);
	forge(client, RNIC_TCP_ACK | RNIC_TCP_FIN, 0, "");
	iw_reject(server, 0);
	iw_run(&net, 10);
	accept_with(3);
	assert_int_equal(active.given.terms.revision, 1);
	finish();
}

static void
another_protocol_is_reset(void **state __rte_unused)
{
	struct rnic_tcp_segment syn;

	iw_start(&net, false, 2, 1);
	net.loss = 100;
	syn = iw_segment(server, SILENT_PORT, IW_PORT, RNIC_TCP_SYN);
	assert_true(rnic_iwcm_input(server->cm, &syn));
	assert_false(server->last.scales);
	forge(server, RNIC_TCP_ACK, 0, "GET / HTTP/1.1\r\n");
	assert_true(server->last.flags & RNIC_TCP_RST);
	assert_int_equal(server->filters, 1);
	syn.eth.vlan_tci = 7;
	assert_false(rnic_iwcm_input(server->cm, &syn));
	finish();
}

/* Each end takes the other for its connector. The forged numbers cover each way of being wrong. */
static void
ends_out_of_step_fall_silent(void **state __rte_unused)
{
	for (unsigned int i = 0; i < 256; i++) {
		iw_start(&net, false, 2, i);
		for (unsigned int side = 0; side < 2; side++) {
			struct iw_station *station = &net.stations[side];
			struct rnic_tcp_segment syn =
				iw_segment(station, IW_PORT, IW_PORT, RNIC_TCP_SYN);

			syn.seq = client->last.seq + (i >> 2 * side & 3) - 1;
			assert_true(rnic_iwcm_input(station->cm, &syn));
			if (i >> (4 + side) & 1)
				forge(station, RNIC_TCP_ACK, 0, i >> (6 + side) & 1 ? "MPA" : "");
		}
		iw_run(&net, 100);
		assert_in_range(net.tail, 2, 16);
		finish();
	}
}

static void
a_flood_is_bounded_and_keeps_nobody_out(void **state __rte_unused)
{
	iw_start(&net, false, 2, 1);
	net.loss = 100;
	for (uint16_t port = 1; port <= 3 * RNIC_IWCM_MAX_STRANGERS; port++) {
		struct rnic_tcp_segment syn = iw_segment(server, port, IW_PORT, RNIC_TCP_SYN);

		assert_true(rnic_iwcm_input(server->cm, &syn));
	}
	assert_int_equal(server->filters, 1 + RNIC_IWCM_MAX_STRANGERS);
	net.loss = 0;
	request(0);
	assert_int_equal(iw_accept(server, &passive, 0), 0);
	iw_run(&net, 1);
	assert_int_equal(active.starts, 1);
	net.loss = 100;
	iw_run(&net, RNIC_IWCM_STRANGER_MS);
	assert_int_equal(server->filters, 1);
	assert_int_equal(rnic_iwcm_stats(server->cm)->strangers_dropped,
			 3 * RNIC_IWCM_MAX_STRANGERS);
	finish();
}

static void
a_damaged_frame_is_no_segment(void **state __rte_unused)
{
	struct rnic_tcp_segment sent, read;
	uint8_t frame[RNIC_IWCM_MAX_FRAME];
	size_t length;

	iw_start(&net, false, 2, 1);
	sent = iw_segment(server, 1, 2, RNIC_TCP_SYN);
	sent.mss = 1234;
	sent.scales = true;
	sent.scale = 200;
	sent.data = iw_pattern;
	sent.length = 5;
	length = rnic_tcp_build(frame, &sent);
	assert_true(rnic_tcp_parse(frame, length, &read));
	assert_int_equal(read.mss, 1234);
	assert_int_equal(read.scale, RNIC_TCP_MAX_SCALE);
	assert_int_equal(read.length, 5);
	for (size_t at = 2 * (size_t)RNIC_MAC_SIZE; at < length; at++) {
		assert_false(rnic_tcp_parse(frame, at, &read));
		frame[at] ^= 0x10;
		assert_false(rnic_tcp_parse(frame, length, &read));
		frame[at] ^= 0x10;
	}
	finish();
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_terms_are_agreed),
		cmocka_unit_test(a_bad_network_only_delays),
		cmocka_unit_test(frames_may_be_split_anywhere),
		cmocka_unit_test(every_attempt_ends),
		cmocka_unit_test(a_request_outlives_its_listener),
		cmocka_unit_test(only_an_exact_reset_counts),
		cmocka_unit_test(a_responder_that_hangs_up_is_tried_with_revision_1),
		cmocka_unit_test(another_protocol_is_reset),
		cmocka_unit_test(ends_out_of_step_fall_silent),
		cmocka_unit_test(a_flood_is_bounded_and_keeps_nobody_out),
		cmocka_unit_test(a_damaged_frame_is_no_segment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
