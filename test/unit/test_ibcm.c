/* SPDX-License-Identifier: BSD-3-Clause
 * Neighbours and the InfiniBand connection manager, on an Ethernet that loses and repeats frames.
 */

#include <rte_common.h>

#include "base/addr.h"
#include "check.h"
#include "cm/ibcm_conn.h"
#include "cm_net.h"

#define SERVER "192.0.2.2:7000"

static struct net net;
static struct net_station *client, *server;
static struct net_qp a, b;

static int
finish(void **state __rte_unused)
{
	net_fini(&net);
	return 0;
}

static void
begin(uint32_t server_mtu)
{
	net_fini(&net);
	client = net_add(&net, "ip=192.0.2.1/24", 4096);
	server = net_add(&net, "ip=192.0.2.2/24", server_mtu);
}

static void
expect_closure(const struct net_qp *qp, enum rnic_event_type type, int error)
{
	assert_int_equal(qp->closures, 1);
	assert_int_equal(qp->why.type, type);
	assert_int_equal(qp->why.error, -error);
	assert_null(qp->conn);
}

static void
connect_and_accept(const char *address, const struct rnic_conn_param *ours,
		   const struct rnic_conn_param *theirs)
{
	assert_int_equal(net_connect(client, &a, address, ours), 0);
	net_run(&net, 4000);
	assert_int_equal(net_accept(server, &b, theirs), 0);
	net_run(&net, 5000);
	assert_int_equal(server->requests, 1);
	assert_true(a.starts == 1 && a.establishments == 1 && a.closures == 0);
	assert_true(b.starts == 1 && b.establishments == 1 && b.closures == 0);
	assert_int_equal(a.agreed.mtu, b.agreed.mtu);
}

static void
both_ends_agree(void **state __rte_unused)
{
	struct rnic_conn_param ours = rnic_conn_defaults(), theirs = ours;

	client = net_add(&net, "ip=2001:db8::1/64,vlan=5,dscp=26", 4096);
	server = net_add(&net, "ip=2001:db8::2/64,vlan=5", 4096);
	ours.private_data = "request";
	theirs.private_data = "replied";
	ours.private_data_len = theirs.private_data_len = 8;
	ours.send_psn = 11;
	theirs.send_psn = 22;
	ours.initiator_depth = 9;
	ours.responder_depth = theirs.initiator_depth = 3;
	theirs.responder_depth = 5;
	connect_and_accept("[2001:db8::2]:7000", &ours, &theirs);
	assert_string_equal((const char *)server->requester.private_data, "request");
	assert_string_equal((const char *)a.peer.private_data, "replied");
	assert_true(server->requester.initiator_depth == 9 &&
		    server->requester.responder_depth == 3);
	assert_true(a.agreed.initiator_depth == 5 && b.agreed.initiator_depth == 3);
	assert_true(a.agreed.recv_psn == 11 && b.agreed.send_psn == 11);
	assert_true(a.agreed.send_psn == 22 && b.agreed.recv_psn == 22);
	assert_true(a.agreed.peer_qp_num == b.qp.num && b.agreed.peer_qp_num == a.qp.num);
	assert_memory_equal(&a.peer.local, &b.peer.addr, sizeof(a.peer.local));
	assert_memory_equal(a.agreed.path.dst_mac, server->conf.mac, RNIC_MAC_SIZE);
	assert_memory_equal(b.agreed.path.dst_mac, client->conf.mac, RNIC_MAC_SIZE);
	assert_int_equal(a.agreed.path.flow_label, b.agreed.path.flow_label);
	assert_int_equal(a.agreed.path.vlan_tci, 3 << 13 | 5);
	assert_int_equal(a.agreed.path.traffic_class, 26 << 2);
}

/* Each round loses or repeats three of the first frames, in every combination. */
static void
connection_survives_lost_and_repeated_frames(void **state __rte_unused)
{
	for (unsigned int round = 0; round < 2 * 24 * 24 * 24; round += 7) {
		unsigned int n = round / 2;
		uint64_t chosen = 1U << n % 24 | 1U << n / 24 % 24 | 1U << n / 576;

		begin(n % 3 ? 4096 : 1024);
		*(round % 2 ? &net.losses : &net.repeats) = chosen;
		connect_and_accept(SERVER, NULL, NULL);
		rnic_ibcm_disconnect(n % 2 ? a.conn : b.conn);
		net_run(&net, 4000);
		expect_closure(n % 2 ? &b : &a, RNIC_EVENT_DISCONNECTED, 0);
		assert_false(client->cm->finishing || server->cm->finishing);
		/* Nothing is remembered for ever. */
		net_run(&net, 100000);
		assert_null(net.timers.earliest);
	}
}

static void
mtu_is_the_most_that_both_take(void **state __rte_unused)
{
	struct rnic_conn_param param = rnic_conn_defaults();

	begin(2048);
	connect_and_accept(SERVER, NULL, NULL);
	assert_int_equal(a.agreed.mtu, 2048);
	begin(2048);
	param.path_mtu = 256;
	connect_and_accept(SERVER, NULL, &param);
	assert_int_equal(a.agreed.mtu, 256);
}

static void
lost_rejection_is_repeated(void **state __rte_unused)
{
	begin(4096);
	assert_int_equal(net_connect(client, &a, SERVER, NULL), 0);
	net_run(&net, 1);
	net.losses = UINT64_C(1) << net.sent;
	rnic_ibcm_reject(server->request, "no", 3);
	net_run(&net, 1000);
	expect_closure(&a, RNIC_EVENT_REJECTED, ECONNREFUSED);
	assert_string_equal((const char *)a.peer.private_data, "no");
	assert_int_equal(server->requests, 1);
}

static void
disconnection_stands_in_for_a_lost_rtu(void **state __rte_unused)
{
	begin(4096);
	assert_int_equal(net_connect(client, &a, SERVER, NULL), 0);
	net_run(&net, 1);
	net.losses = UINT64_C(2) << net.sent;
	assert_int_equal(net_accept(server, &b, NULL), 0);
	net_run(&net, 1);
	assert_int_equal(b.establishments, 0);
	rnic_ibcm_disconnect(a.conn);
	net_run(&net, 1);
	assert_int_equal(b.establishments, 1);
	expect_closure(&b, RNIC_EVENT_DISCONNECTED, 0);
}

static void
failures_say_what_went_wrong(void **state __rte_unused)
{
	begin(4096);
	assert_int_equal(net_connect(client, &a, "192.0.2.2:7001", NULL), 0);
	net_run(&net, 1);
	expect_closure(&a, RNIC_EVENT_REJECTED, ECONNREFUSED);
	assert_int_equal(net_connect(client, &a, "192.0.2.9:7000", NULL), 0);
	net_run(&net, 4000);
	expect_closure(&a, RNIC_EVENT_UNREACHABLE, EHOSTUNREACH);
	assert_int_equal(net_connect(client, &a, SERVER, NULL), 0);
	net_run(&net, 9999);
	assert_int_equal(a.closures, 0);
	net_run(&net, 1);
	expect_closure(&a, RNIC_EVENT_UNREACHABLE, ETIMEDOUT);
	assert_int_equal(net_accept(server, &b, NULL), 0);
	expect_closure(&b, RNIC_EVENT_UNREACHABLE, ECONNRESET);
	assert_fails(net_connect(client, &a, "198.51.100.1:7000", NULL), ENETUNREACH, "gateway=");
	assert_fails(net_connect(client, &a, "[2001:db8::1]:7000", NULL), ENETUNREACH,
		     "IP version");
	assert_fails(net_connect(client, &a, "224.0.0.1:7000", NULL), ENETUNREACH,
		     "not the address");
	assert_null(a.conn);
	assert_fails(rnic_ibcm_listen(server->cm, &client->listener), EADDRINUSE, "another port");
}

static int answer;

static void
note_answer(struct rnic_neigh_query *query __rte_unused, int error)
{
	answer = error;
}

/* The last byte of the MAC address that leads there, or a negative errno. */
static int
resolve(const char *address)
{
	struct rnic_neigh_query query = {note_answer};
	struct rnic_addr addr;

	assert_int_equal(rnic_addr_parse(address, &addr), 0);
	answer = rnic_neigh_resolve(client->neigh, &addr, &query);
	net_run(&net, 4000);
	return answer ?: query.mac[5];
}

static void
far_peers_are_reached_through_the_gateway(void **state __rte_unused)
{
	client = net_add(&net, "ip=192.0.2.1/25,gateway=192.0.2.3", 4096);
	net_add(&net, "ip=192.0.2.200/24", 4096);
	net_add(&net, "ip=192.0.2.3/24", 4096);
	assert_int_equal(resolve("192.0.2.200"), 3);
	assert_int_equal(resolve("198.51.100.1"), 3);
	assert_int_equal(resolve("192.0.2.1"), 1);
	assert_int_equal(net.sent, 2);
	net_fini(&net);
	client = net_add(&net, "ip=2001:db8::1/64,gateway=fe80::2", 4096);
	net_add(&net, "ip=fe80::2/64", 4096);
	assert_int_equal(resolve("2001:db8:1::9"), 2);
}

static void
neighbours_keep_to_their_vlan(void **state __rte_unused)
{
	client = net_add(&net, "ip=192.0.2.1/24,vlan=5", 4096);
	net_add(&net, "ip=192.0.2.2/24,vlan=6", 4096);
	net_add(&net, "ip=192.0.2.3/24,vlan=5", 4096);
	assert_int_equal(resolve("192.0.2.2"), -EHOSTUNREACH);
	assert_int_equal(resolve("192.0.2.3"), 3);
}

static void
announcement_moves_an_address(void **state __rte_unused)
{
	static const char *const ips[][2] = {{"ip=192.0.2.1", "ip=192.0.2.2"},
					     {"ip=2001:db8::1", "ip=2001:db8::2"}};

	for (unsigned int i = 0; i < RTE_DIM(ips); i++) {
		net_fini(&net);
		client = net_add(&net, ips[i][0], 4096);
		net_add(&net, ips[i][1], 4096);
		assert_int_equal(resolve(ips[i][1] + 3), 2);
		rnic_neigh_announce(net_add(&net, ips[i][1], 4096)->neigh);
		net_run(&net, 1);
		assert_int_equal(resolve(ips[i][1] + 3), 3);
	}
}

/* The server's program rejects each, and its connection manager would remember them all. */
static void
flood_of_requests_is_bounded(void **state __rte_unused)
{
	struct rnic_ibcm_msg request = {RNIC_IBCM_REQ, .service = RNIC_IBCM_SERVICE(NET_PORT),
					.mtu_code = 1};
	struct rnic_ib_path from = {.dst_mac = {2, 0, 0, 0, 0, 99}};
	struct net_qp newcomer, accepted;
	uint8_t mad[RNIC_MAD_SIZE];

	begin(4096);
	connect_and_accept(SERVER, NULL, NULL);
	assert_int_equal(rnic_addr_parse("192.0.2.99", &from.dst), 0);
	request.src = from.dst;
	request.dst = server->conf.net.ip;
	while (++request.local_id < RNIC_IBCM_MAX_ENDED + 1000) {
		rnic_ibcm_build(mad, &request);
		rnic_ibcm_input(server->cm, &from, mad, sizeof(mad));
		rnic_ibcm_reject(server->request, NULL, 0);
		server->request = NULL;
	}
	assert_int_equal(server->cm->ended_count, RNIC_IBCM_MAX_ENDED);
	net_run(&net, 1);
	assert_int_equal(net_connect(client, &newcomer, SERVER, NULL), 0);
	net_run(&net, 1);
	assert_int_equal(net_accept(server, &accepted, NULL), 0);
	net_run(&net, 100000);
	assert_true(newcomer.establishments == 1 && accepted.establishments == 1);
	assert_true(a.closures == 0 && b.closures == 0 && server->cm->ended_count == 0);
	net_fini(&net);
}

/* Returns whether the client's table has the station, which has just asked for the client. */
static bool
learns_from_request(uint32_t host)
{
	struct rnic_arp arp = {.sender = rnic_addr_from_ipv4(htobe32(10 << 24 | host), 0),
			       .target = client->conf.net.ip,
			       .mac = {2, 0, 0, 0, 0, 99}};
	struct rnic_neigh_query query = {0};
	uint8_t frame[RNIC_ARP_MAX_FRAME];
	unsigned int sent = net.sent;
	int ret;

	assert_true(rnic_neigh_input(client->neigh, frame, rnic_arp_build(frame, &arp)));
	assert_int_equal(net.sent, sent + 1);
	ret = rnic_neigh_resolve(client->neigh, &arp.sender, &query);
	rnic_neigh_cancel(&query);
	return ret == 0;
}

static void
flood_of_neighbours_is_bounded(void **state __rte_unused)
{
	unsigned int learnt = 0;

	client = net_add(&net, "ip=10.0.0.1/8", 4096);
	net_add(&net, "ip=10.0.0.2/8", 4096);
	net_add(&net, "ip=10.0.0.3/8", 4096);
	assert_int_equal(resolve("10.0.0.2"), 2);
	for (uint32_t host = 100; host < 10000; host++)
		learnt += learns_from_request(host);
	assert_int_equal(learnt, 4096 - 1);
	net_run(&net, 1);
	assert_int_equal(resolve("10.0.0.2"), 2);
	assert_int_equal(resolve("10.0.0.3"), 3);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(both_ends_agree, finish),
		cmocka_unit_test_teardown(connection_survives_lost_and_repeated_frames, finish),
		cmocka_unit_test_teardown(mtu_is_the_most_that_both_take, finish),
		cmocka_unit_test_teardown(lost_rejection_is_repeated, finish),
		cmocka_unit_test_teardown(disconnection_stands_in_for_a_lost_rtu, finish),
		cmocka_unit_test_teardown(failures_say_what_went_wrong, finish),
		cmocka_unit_test_teardown(far_peers_are_reached_through_the_gateway, finish),
		cmocka_unit_test_teardown(neighbours_keep_to_their_vlan, finish),
		cmocka_unit_test_teardown(announcement_moves_an_address, finish),
		cmocka_unit_test_teardown(flood_of_requests_is_bounded, finish),
		cmocka_unit_test_teardown(flood_of_neighbours_is_bounded, finish),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
