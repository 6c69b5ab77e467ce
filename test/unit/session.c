/* SPDX-License-Identifier: BSD-3-Clause */

#include "session.h"

#include <rte_common.h>

#include "base/clock.h"

#define SLICE_MS       5
#define SPARE_RECEIVES 2
#define RECEIVE_ID     (UINT64_C(1) << 32)

/* Request n moves buffer n. Receive n takes the nth SEND. */
static const enum rnic_opcode opcodes[SESSION_REQUESTS] = {
	RNIC_OP_SEND, RNIC_OP_SEND,  RNIC_OP_SEND, RNIC_OP_SEND,
	RNIC_OP_SEND, RNIC_OP_WRITE, RNIC_OP_READ, RNIC_OP_WRITE,
};
#define SENDS 5

static uint8_t
byte_of(size_t buffer, size_t offset)
{
	return (uint8_t)((buffer * SESSION_MESSAGE + offset) % 251);
}

static void
fill(struct session *session)
{
	for (size_t i = 0; i < SESSION_REQUESTS; i++) {
		struct session_end *source =
			opcodes[i] == RNIC_OP_READ ? &session->server : &session->client;

		for (size_t at = 0; at < SESSION_MESSAGE; at++)
			source->buffers[i][at] = byte_of(i, at);
	}
}

static void
assert_arrived(const struct session_end *end, size_t buffer)
{
	for (size_t at = 0; at < SESSION_MESSAGE; at++)
		if (end->buffers[buffer][at] != byte_of(buffer, at))
			fail_msg("byte %zu of message %zu is wrong", at, buffer);
}

static void
complain(struct session *session, const char *text)
{
	assert_true(text[0]);
	if (!session->complaint[0])
		snprintf(session->complaint, sizeof(session->complaint), "%s", text);
}

static void
post_receives(struct session_end *end, unsigned int count)
{
	for (unsigned int *n = &end->receives.posted; *n < count; ++*n) {
		struct rnic_recv_wr wr;

		rnic_prep_recv(&wr, RECEIVE_ID | *n,
			       rnic_buf(end->mr, end->buffers[*n], SESSION_MESSAGE));
		if (!rnic_recv_burst(end->qp, &wr, 1))
			return;
	}
}

static void
post_sends(struct session_end *end, const struct session_end *peer)
{
	for (unsigned int *n = &end->sends.posted; *n < SESSION_REQUESTS; ++*n) {
		struct rnic_wr wr;

		rnic_prep_write(&wr, *n, rnic_buf(end->mr, end->buffers[*n], SESSION_MESSAGE),
				(uintptr_t)peer->buffers[*n], peer->mr->rkey, RNIC_WR_SIGNALED);
		wr.opcode = opcodes[*n];
		if (!rnic_send_burst(end->qp, &wr, 1))
			return;
	}
}

static int
make_end(struct session_end *end, struct rnic_dev *dev, unsigned int receives)
{
	struct rnic_qp_conf conf;
	int ret = rnic_pd_create(dev, &end->pd)
		?: rnic_mr_reg(end->pd, end->buffers, sizeof(end->buffers),
			       RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ, &end->mr)
		?: rnic_cq_create(dev, NULL, &end->cq);

	if (ret < 0)
		return ret;
	conf = rnic_qp_defaults(end->cq);
	ret = rnic_qp_create(end->pd, &conf, &end->qp);
	if (ret == 0)
		post_receives(end, receives);
	return ret;
}

static int
connect_to(struct rnic_qp *client, struct rnic_qp *server, struct rnic_listener *listener)
{
	struct rnic_addr where = rnic_listener_addr(listener);
	char address[RNIC_ADDR_STRING_SIZE];
	struct rnic_event event;
	int ret = rnic_connect(client, rnic_addr_format(&where, address), NULL);

	if (ret < 0)
		return ret;
	/* The connection's own timeout ends this. */
	while (rnic_listener_event_get(listener, &event, SLICE_MS) < 0)
		if (rnic_qp_state(client) == RNIC_QP_CLOSED)
			return rnic_wait_connected(client, NULL);
	return rnic_accept(event.request, server, NULL)
		?: rnic_wait_connected(server, NULL)
		?: rnic_wait_connected(client, NULL);
}

int
connect_qps(struct rnic_qp *client, struct rnic_qp *server, struct rnic_dev *server_dev)
{
	struct rnic_dev_info info = {sizeof(info)};
	struct rnic_endpoint near, far;
	struct rnic_listener *listener;
	int ret;

	assert_int_equal(rnic_dev_info(server_dev, &info), 0);
	if (!(info.caps & RNIC_CAP_CONNECT))
		return rnic_qp_endpoint(client, &near)
			?: rnic_qp_endpoint(server, &far)
			?: rnic_connect_endpoint(server, &near, NULL)
			?: rnic_connect_endpoint(client, &far, NULL);
	ret = rnic_listen(server_dev, ":0", NULL, &listener);
	if (ret < 0)
		return ret;
	ret = connect_to(client, server, listener);
	rnic_listener_destroy(listener);
	return ret;
}

bool
session_connect(struct session *session, struct rnic_dev *client, struct rnic_dev *server)
{
	int ret;

	memset(session, 0, sizeof(*session));
	fill(session);
	ret = make_end(&session->client, client, SPARE_RECEIVES)
		?: make_end(&session->server, server, SENDS + SPARE_RECEIVES)
		?: connect_qps(session->client.qp, session->server.qp, server);
	if (ret < 0)
		complain(session, rnic_last_error());
	return ret == 0;
}

static int
take_completion(struct session_end *end, int timeout_ms)
{
	struct session_queue *queue;
	struct rnic_wc wc;
	int got = rnic_poll_wait(end->cq, &wc, 1, timeout_ms);

	assert_in_range(got, 0, 1);
	if (!got)
		return 0;
	queue = wc.id & RECEIVE_ID ? &end->receives : &end->sends;
	assert_true(queue->completed < queue->posted);
	assert_int_equal(wc.id & ~RECEIVE_ID, queue->completed);
	if (wc.status == RNIC_STATUS_OK) {
		assert_int_equal(queue->succeeded++, queue->completed);
		if (queue == &end->receives)
			assert_int_equal(wc.length, SESSION_MESSAGE);
		if (queue == &end->receives || opcodes[queue->completed] == RNIC_OP_READ)
			assert_arrived(end, queue->completed);
	}
	queue->completed++;
	return 1;
}

static bool
is_open(const struct session_end *end)
{
	return rnic_qp_state(end->qp) == RNIC_QP_CONNECTED;
}

static void
note_closure(struct session *session, struct rnic_qp *qp)
{
	struct rnic_event event;

	while (rnic_qp_event_get(qp, &event, 0) == 0)
		if (event.error)
			complain(session, event.reason);
}

bool
session_exchange(struct session *session)
{
	struct session_end *client = &session->client, *server = &session->server;
	uint64_t deadline = rnic_deadline_ms(SESSION_WAIT_MS);

	post_sends(client, server);
	while (client->sends.succeeded < SESSION_REQUESTS || server->receives.succeeded < SENDS) {
		bool received = server->receives.succeeded == SENDS;

		assert_true(rnic_now_ns() < deadline);
		if (!is_open(client) || !is_open(server)) {
			note_closure(session, client->qp);
			note_closure(session, server->qp);
			return false;
		}
		take_completion(client, received ? SLICE_MS : 0);
		take_completion(server, received ? 0 : SLICE_MS);
	}
	/* The READ behind it has answered, so the first WRITE is in place. */
	assert_arrived(server, SENDS);
	return true;
}

static void
finish_end(struct session_end *end)
{
	if (end->qp) {
		assert_int_equal(rnic_qp_drain(end->qp), 0);
		while (take_completion(end, 0))
			;
		assert_int_equal(end->sends.completed, end->sends.posted);
		assert_int_equal(end->receives.completed, end->receives.posted);
		assert_int_equal(rnic_qp_destroy(end->qp), 0);
	}
	if (end->cq)
		assert_int_equal(rnic_cq_destroy(end->cq), 0);
	/* A card may refuse once; the region then stays, and can be deregistered again. */
	if (end->mr && rnic_mr_dereg(end->mr) < 0)
		assert_int_equal(rnic_mr_dereg(end->mr), 0);
	if (end->pd)
		assert_int_equal(rnic_pd_destroy(end->pd), 0);
}

void
session_finish(struct session *session)
{
	finish_end(&session->client);
	finish_end(&session->server);
}

bool
run_session(struct rnic_dev *client, struct rnic_dev *server)
{
	static struct session session;
	bool whole = session_connect(&session, client, server) && session_exchange(&session);

	session_finish(&session);
	if (!whole)
		print_message("# the session failed: %s\n", session.complaint);
	return whole;
}
