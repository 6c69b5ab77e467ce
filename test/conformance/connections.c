/* SPDX-License-Identifier: BSD-3-Clause
 * Connects ends, and waits for their events.
 */

#include "ends.h"

#define USUAL_READ_DEPTH 16 /* what RNIC_AUTO gives */

struct rnic_event
next_event(struct end *end)
{
	struct rnic_event event;

	for (unsigned int rounds = 0; rnic_qp_event_get(end->qp, &event, 0) != 0;)
		keep_waiting(end, &rounds, "an event");
	CHECK(event.qp == end->qp);
	CHECK(event.context == end);
	return event;
}

struct rnic_event
expect_event(struct end *end, enum rnic_event_type type)
{
	struct rnic_event event = next_event(end);

	if (event.type != type)
		FAIL("%c got the event %s, not %s: %s", 'A' + end->side,
		     rnic_event_name(event.type), rnic_event_name(type), event.reason);
	return event;
}

void
expect_no_event(struct end *end)
{
	struct rnic_event event;

	settle();
	if (rnic_qp_event_get(end->qp, &event, 0) == 0)
		FAIL("%c has an event too many, %s: %s", 'A' + end->side,
		     rnic_event_name(event.type), event.reason);
}

struct rnic_event
expect_closed(struct end *end)
{
	struct rnic_event event = next_event(end);

	if (event.type < RNIC_EVENT_REJECTED || event.type > RNIC_EVENT_QP_ERROR)
		FAIL("%c got the event %s, not one that closes its QP", 'A' + end->side,
		     rnic_event_name(event.type));
	CHECK_EQ(rnic_qp_state(end->qp), RNIC_QP_CLOSED);
	CHECK(event.reason[0] != '\0');
	CHECK(event.type == RNIC_EVENT_DISCONNECTED ? event.error <= 0 : event.error < 0);
	return event;
}

void
start_connect(struct end *end, const struct rnic_listener *listener)
{
	struct rnic_addr addr = rnic_listener_addr(listener);
	char address[RNIC_ADDR_STRING_SIZE];

	OK(rnic_connect(end->qp, rnic_addr_format(&addr, address), &end->param));
}

struct rnic_event
next_request(struct rnic_listener *listener)
{
	struct rnic_event event;

	for (unsigned int rounds = 0; rnic_listener_event_get(listener, &event, 0) != 0;)
		keep_waiting(NULL, &rounds, "a connection request");
	CHECK_EQ(event.type, RNIC_EVENT_CONNECT_REQUEST);
	CHECK(event.listener == listener);
	CHECK(event.request != NULL);
	return event;
}

static void
await_established(struct pair pair)
{
	pair.a->peer = pair.b;
	pair.b->peer = pair.a;
	pair.a->established = expect_event(pair.a, RNIC_EVENT_ESTABLISHED);
	pair.b->established = expect_event(pair.b, RNIC_EVENT_ESTABLISHED);
}

void
finish_connect(struct pair pair, struct rnic_request *request)
{
	OK(rnic_accept(request, pair.b->qp, &pair.b->param));
	await_established(pair);
}

struct rnic_endpoint
endpoint_of(const struct end *end)
{
	struct rnic_endpoint endpoint;

	OK(rnic_qp_endpoint(end->qp, &endpoint));
	if (end->param.send_psn != RNIC_AUTO)
		endpoint.psn = end->param.send_psn;
	return endpoint;
}

/* Nothing is negotiated out of band, and the peer's device may serve fewer READs than ours. */
static void
suit_the_peer(struct end *end)
{
	if (end->param.initiator_depth == RNIC_AUTO &&
	    LIMIT(max_responder_depth) < USUAL_READ_DEPTH)
		end->param.initiator_depth =
			MIN(LIMIT(max_responder_depth), LIMIT(max_initiator_depth));
}

void
connect_by_endpoint(struct pair pair)
{
	struct rnic_endpoint a = endpoint_of(pair.a), b = endpoint_of(pair.b);

	suit_the_peer(pair.a);
	suit_the_peer(pair.b);
	OK(rnic_connect_endpoint(pair.a->qp, &b, &pair.a->param));
	OK(rnic_connect_endpoint(pair.b->qp, &a, &pair.b->param));
	await_established(pair);
}

void
connect_pair(struct pair pair)
{
	struct rnic_listener *listener;

	if (!has(RNIC_CAP_CONNECT) || info_of(pair.a).type != RNIC_QP_RC) {
		connect_by_endpoint(pair);
		return;
	}
	listener = new_listener(NULL);
	start_connect(pair.a, listener);
	finish_connect(pair, next_request(listener).request);
	release(listener);
}

struct pair
connected_pair(const struct setup *setup)
{
	struct pair pair = idle_pair(setup);

	connect_pair(pair);
	return pair;
}
