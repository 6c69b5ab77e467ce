/* SPDX-License-Identifier: BSD-3-Clause
 * Making connections by address.
 */

#include <poll.h>

#include "cases.h"

#define CM RNIC_CAP_CONNECT

static bool
same_address(struct rnic_addr a, struct rnic_addr b)
{
	return memcmp(a.ip, b.ip, sizeof(a.ip)) == 0 && a.port == b.port;
}

static void
states_and_addresses(void)
{
	struct rnic_listen_conf conf = rnic_listen_defaults();
	struct pair p = idle_pair(NULL);
	struct rnic_listener *listener;
	struct rnic_event asked;
	struct rnic_addr addr;

	conf.context = &conf;
	listener = new_listener(&conf);
	addr = rnic_listener_addr(listener);
	CHECK(addr.port != 0);
	CHECK_EQ(rnic_qp_state(p.a->qp), RNIC_QP_IDLE);
	start_connect(p.a, listener);
	asked = next_request(listener);
	CHECK(asked.context == &conf);
	CHECK(same_address(asked.local, addr));
	CHECK_EQ(rnic_qp_state(p.a->qp), RNIC_QP_CONNECTING);
	expect_post_refused(p.a, request(p.a, RNIC_OP_SEND, 1, 0, 8), ENOTCONN);

	finish_connect(p, asked.request);
	CHECK_EQ(p.a->established.error, 0);
	CHECK_EQ(info_of(p.a).state, RNIC_QP_CONNECTED);
	CHECK_EQ(info_of(p.b).state, RNIC_QP_CONNECTED);
	CHECK(same_address(p.a->established.peer, addr));
	CHECK(same_address(info_of(p.a).peer, addr));
	CHECK(same_address(info_of(p.b).local, addr));
	CHECK(same_address(info_of(p.b).peer, asked.peer));
	CHECK(same_address(info_of(p.a).local, asked.peer));
	expect_working(p);
}

static void
expect_private_data(const struct rnic_event *event, uint32_t length, uint32_t seed)
{
	enum rnic_transport transport = suite.info[SIDE_A].transport;

	if (transport == RNIC_TRANSPORT_ROCE || transport == RNIC_TRANSPORT_INFINIBAND)
		CHECK(event->private_data_len >= length);
	else
		CHECK_EQ(event->private_data_len, length);
	CHECK(event->private_data_len <= RNIC_MAX_PRIVATE_DATA);
	expect_filled(event->private_data, length, seed);
	for (uint32_t i = length; i < event->private_data_len; i++)
		CHECK_EQ(event->private_data[i], 0);
}

static void
give_private_data(struct end *end, uint32_t length, uint32_t seed)
{
	fill(end->buf, length, seed);
	end->param.private_data = end->buf;
	end->param.private_data_len = length;
}

enum answer {
	ACCEPT,
	REJECT,
};

static void
private_data_arrives(void)
{
	const uint32_t lengths[] = {0, 1, 7, LIMIT(max_private_data)};
	struct rnic_listener *listener = new_listener(NULL);

	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		uint32_t back = lengths[COUNT_OF(lengths) - 1 - i];
		struct pair p = idle_pair(NULL);
		struct rnic_event event;

		step("%u bytes there and %u back", lengths[i], back);
		give_private_data(p.a, lengths[i], 1);
		give_private_data(p.b, back, 2);
		start_connect(p.a, listener);
		memset(p.a->buf, 0, lengths[i]);
		event = next_request(listener);
		expect_private_data(&event, lengths[i], 1);
		if (suite.variant == ACCEPT) {
			finish_connect(p, event.request);
			event = p.a->established;
		} else {
			OK(rnic_reject(event.request, p.b->buf, back));
			event = expect_event(p.a, RNIC_EVENT_REJECTED);
		}
		expect_private_data(&event, back, 2);
	}
}

static void
long_private_data_is_refused(void)
{
	struct rnic_listener *listener = new_listener(NULL);
	struct pair p = idle_pair(NULL);

	give_private_data(p.a, RNIC_MAX_PRIVATE_DATA + 1, 1);
	REFUSED(rnic_connect(p.a->qp, ":1", &p.a->param), EINVAL);
	CHECK_EQ(rnic_qp_state(p.a->qp), RNIC_QP_IDLE);

	p.a->param.private_data_len = 0;
	give_private_data(p.b, RNIC_MAX_PRIVATE_DATA + 1, 1);
	start_connect(p.a, listener);
	REFUSED(rnic_accept(next_request(listener).request, p.b->qp, &p.b->param), EINVAL);
	expect_event(p.a, RNIC_EVENT_REJECTED);
	CHECK_EQ(rnic_qp_state(p.b->qp), RNIC_QP_IDLE);
}

static void
rejection_flushes(void)
{
	struct rnic_listener *listener = new_listener(NULL);
	struct end *a = new_end(SIDE_A, NULL);
	struct rnic_event event;

	post_recv(a, 1, buf_at(a, 0, 8));
	start_connect(a, listener);
	post_recv(a, 2, buf_at(a, 8, 8));
	OK(rnic_reject(next_request(listener).request, NULL, 0));
	CHECK_EQ(rnic_wait_connected(a->qp, &event), -ECONNREFUSED);
	CHECK_EQ(event.type, RNIC_EVENT_REJECTED);
	CHECK_EQ(rnic_qp_state(a->qp), RNIC_QP_CLOSED);
	expect_recvs_flushed(a, 1, 2);
	expect_no_event(a);
}

static void
nobody_listens(void)
{
	struct rnic_listener *listener = new_listener(NULL);
	struct rnic_addr addr = rnic_listener_addr(listener);
	struct end *a = new_end(SIDE_A, NULL);
	char address[RNIC_ADDR_STRING_SIZE];

	release(listener);
	OK(rnic_connect(a->qp, rnic_addr_format(&addr, address), &a->param));
	CHECK_EQ(expect_closed(a).type, RNIC_EVENT_REJECTED);
}

static void
port_has_one_listener(void)
{
	struct rnic_listener *listener = new_listener(NULL);
	struct rnic_addr addr = rnic_listener_addr(listener);
	char address[RNIC_ADDR_STRING_SIZE];
	struct rnic_listener *second;

	rnic_addr_format(&addr, address);
	REFUSED(rnic_listen(suite.dev[SIDE_B], address, NULL, &second), EADDRINUSE);
	CHECK(rnic_listener_addr(new_listener(NULL)).port != addr.port);
	release(listener);
	OK(rnic_listen(suite.dev[SIDE_B], address, NULL, &second));
	addr.port ^= rnic_listener_addr(second).port;
	rnic_listener_destroy(second);
	CHECK_EQ(addr.port, 0);
}

static bool
device_has_event(enum side side, int timeout_ms)
{
	struct pollfd watch = {rnic_event_fd(suite.dev[side]), POLLIN, 0};

	return poll(&watch, 1, timeout_ms) == 1;
}

/* Link events may be left from the device's opening. */
static void
discard_events(enum side side)
{
	struct rnic_event event;

	while (rnic_event_get(suite.dev[side], &event, 0) == 0)
		CHECK(event.type == RNIC_EVENT_LINK_UP || event.type == RNIC_EVENT_LINK_DOWN);
}

static void
events_come_by_device(void)
{
	struct rnic_listener *listener = new_listener(NULL);
	struct pair p = idle_pair(NULL);
	struct rnic_event event;

	discard_events(SIDE_B);
	CHECK(!device_has_event(SIDE_B, 0));
	CHECK_EQ(rnic_event_get(suite.dev[SIDE_B], &event, 1), -ETIMEDOUT);
	start_connect(p.a, listener);
	CHECK(device_has_event(SIDE_B, ms_left()));
	OK(rnic_event_get(suite.dev[SIDE_B], &event, 0));
	CHECK_EQ(event.type, RNIC_EVENT_CONNECT_REQUEST);
	CHECK(!device_has_event(SIDE_B, 0));

	OK(rnic_accept(event.request, p.b->qp, NULL));
	OK(rnic_wait_connected(p.a->qp, NULL));
	OK(rnic_event_get(suite.dev[SIDE_B], &event, ms_left()));
	CHECK_EQ(event.type, RNIC_EVENT_ESTABLISHED);
	CHECK(event.qp == p.b->qp);

	step("destroying a QP with an unread event");
	OK(rnic_qp_drain(p.b->qp));
	CHECK(device_has_event(SIDE_B, 0));
	destroy_qp(p.b);
	destroy_qp(p.a);
	CHECK(!device_has_event(SIDE_B, 0));
}

static void
listener_goes_first(void)
{
	struct rnic_listener *listener = new_listener(NULL);
	struct end *unread = new_end(SIDE_A, NULL);
	struct pair p = idle_pair(NULL);
	struct rnic_event event;

	discard_events(SIDE_B);
	start_connect(p.a, listener);
	event = next_request(listener);
	start_connect(unread, listener);
	CHECK(device_has_event(SIDE_B, ms_left()));
	release(listener);
	expect_event(unread, RNIC_EVENT_REJECTED);
	finish_connect(p, event.request);
	expect_working(p);
}

static void
backlog_is_kept(void)
{
	struct rnic_listen_conf conf = rnic_listen_defaults();
	struct pair first = idle_pair(NULL), last = idle_pair(NULL);
	struct end *surplus = new_end(SIDE_A, NULL);
	struct rnic_listener *listener;
	struct rnic_event event;

	conf.backlog = 1;
	listener = new_listener(&conf);
	start_connect(first.a, listener);
	event = next_request(listener);
	start_connect(surplus, listener);
	expect_event(surplus, RNIC_EVENT_REJECTED);
	finish_connect(first, event.request);
	start_connect(last.a, listener);
	finish_connect(last, next_request(listener).request);
}

/* Accepting a peer that has gone may fail at once or by an event, but it must end. */
static void
accept_in_vain(struct end *end, struct rnic_request *stale)
{
	struct rnic_event event;

	end->param.timeout_ms = 200;
	if (rnic_accept(stale, end->qp, &end->param) != 0)
		return;
	event = next_event(end);
	if (event.type == RNIC_EVENT_ESTABLISHED)
		expect_closed(end);
	CHECK_EQ(rnic_qp_state(end->qp), RNIC_QP_CLOSED);
}

static void
unanswered_request_times_out(void)
{
	struct rnic_listener *listener = new_listener(NULL);
	struct end *a = new_end(SIDE_A, NULL);
	struct rnic_event event;

	a->param.timeout_ms = 100;
	post_recv(a, 1, buf_at(a, 0, 8));
	start_connect(a, listener);
	event = expect_event(a, RNIC_EVENT_UNREACHABLE);
	CHECK_EQ(event.error, -ETIMEDOUT);
	expect_recvs_flushed(a, 1, 1);
}

static void
requester_gives_up(void)
{
	struct rnic_listener *listener = new_listener(NULL);
	struct pair p = idle_pair(NULL), next = idle_pair(NULL);
	struct rnic_event event;

	post_recv(p.a, 1, buf_at(p.a, 0, 8));
	start_connect(p.a, listener);
	event = next_request(listener);
	OK(rnic_disconnect(p.a->qp));
	CHECK_EQ(expect_closed(p.a).type, RNIC_EVENT_DISCONNECTED);
	expect_recvs_flushed(p.a, 1, 1);
	destroy_qp(p.a);
	settle();
	if (suite.variant == ACCEPT)
		accept_in_vain(p.b, event.request);
	else
		OK(rnic_reject(event.request, NULL, 0));

	step("the next connection");
	start_connect(next.a, listener);
	finish_connect(next, next_request(listener).request);
	expect_working(next);
}

static void
qp_connects_once(void)
{
	struct pair p = connected_pair(NULL);

	REFUSED(rnic_connect(p.a->qp, ":1", NULL), 0);
	expect_working(p);
	OK(rnic_qp_drain(p.a->qp));
	REFUSED(rnic_connect(p.a->qp, ":1", NULL), 0);
}

/* On iWARP this takes MPA's ready-to-receive message. */
static void
acceptor_sends_first(void)
{
	struct pair p = idle_pair(NULL);

	post_recv(p.a, 1, buf_at(p.a, 0, 64));
	connect_pair(p);
	fill(p.b->buf, 64, 1);
	perform(p.b, request(p.b, RNIC_OP_SEND, 2, 0, 64));
	expect_received(p.a, 1, 64);
	expect_filled(p.a->buf, 64, 1);
}

static void
requests_are_told_apart(void)
{
	const uint32_t count = MIN(effort(32, 4), LIMIT(max_qps) / 2);
	struct pair *pairs = scratch(count, sizeof(*pairs));
	struct rnic_event *asked = scratch(count, sizeof(*asked));
	struct rnic_listener *listener = new_listener(NULL);
	const struct setup small = {.length = 4 * KIB};

	for (uint32_t i = 0; i < count; i++)
		pairs[i] = idle_pair(&small);
	for (uint8_t i = 0; i < count; i++) {
		pairs[i].a->param.private_data = &i;
		pairs[i].a->param.private_data_len = 1;
		start_connect(pairs[i].a, listener);
	}
	for (uint32_t i = 0; i < count; i++)
		asked[i] = next_request(listener);
	for (uint32_t i = count; i-- > 0;) {
		CHECK(asked[i].private_data[0] < count);
		finish_connect(pairs[asked[i].private_data[0]], asked[i].request);
	}
	for (uint32_t i = 0; i < count; i++)
		expect_working(pairs[i]);
}

const struct test_case connect_cases[] = {
	{"states", "Both ends go through their states and agree on the addresses",
	 states_and_addresses, CM},
	{"private_data", "Private data reaches the listener and comes back", private_data_arrives,
	 CM, ACCEPT},
	{"reject_data", "A rejection carries private data", private_data_arrives, CM, REJECT},
	{"long_private_data", "Too much private data is refused", long_private_data_is_refused, CM},
	{"reject", "A rejected QP closes and flushes its receives", rejection_flushes, CM},
	{"no_listener", "A port where nothing listens rejects", nobody_listens, CM},
	{"port_in_use", "A port has one listener, and is free after it", port_has_one_listener, CM},
	{"device_events", "The device's event descriptor follows its queue", events_come_by_device,
	 CM},
	{"listener_destroyed", "Unread requests die with their listener, and read ones do not",
	 listener_goes_first, CM},
	{"backlog", "Requests past the backlog are rejected", backlog_is_kept, CM},
	{"timeout", "An unanswered request times out", unanswered_request_times_out, CM},
	{"accept_abandoned", "A request can be accepted after its sender has gone",
	 requester_gives_up, CM, ACCEPT},
	{"reject_abandoned", "A request can be rejected after its sender has gone",
	 requester_gives_up, CM, REJECT},
	{"once", "A QP serves one connection", qp_connects_once, CM},
	{"acceptor_first", "The accepting end may send first", acceptor_sends_first},
	{"many", "Simultaneous requests may be answered in any order", requests_are_told_apart, CM},
	{0},
};
