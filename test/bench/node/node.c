/* SPDX-License-Identifier: BSD-3-Clause
 * A process that accepts sessions and keeps opening others, for the soak and for killed peers.
 *
 *	node LINK|CARD server|client|both TOKEN SEED steady|failing
 *
 * A server and a client with one TOKEN share a link. If the peer is `failing`, any session may be
 * cut short. The node prints its address, then obeys lines of input until their end:
 *
 *	run ADDRESS	open sessions to that node
 *	hold		open no more
 *	serve		print the totals when the next session has ended whole
 *	rest		open no more, and print the totals when none is left
 */

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_common.h>

#include "base/clock.h"
#include "common/setup.h"
#include "session.h"

#define MAX_SESSIONS 48
#define MAX_OUTGOING 4
#define POLL_BURST   32
#define STALL_MS     90000
#define LINK_MS      30000

struct node {
	struct session_host host;
	struct session sessions[MAX_SESSIONS];
	unsigned int open, outgoing;
	uint64_t dice;
	bool peer_fails;
	char peer[RNIC_ADDR_STRING_SIZE]; /* empty while it opens no sessions */
	bool resting, input_ended;
	uint64_t whole_to_report;
};

static void
must(int result)
{
	if (result < 0)
		errx(1, "%s", rnic_last_error());
}

static bool
take_completions(struct node *node, int timeout_ms)
{
	struct rnic_wc wc[POLL_BURST];
	int count = rnic_poll_wait(node->host.cq, wc, 1 + session_roll(&node->dice, POLL_BURST),
				   timeout_ms);

	must(count);
	for (int i = 0; i < count; i++) {
		struct session *session = session_of(&wc[i]);
		uint32_t received = session->received;

		session_complete(session, &wc[i]);
		if (session->received != received)
			session->deadline = rnic_deadline_ms(STALL_MS);
	}
	return count > 0;
}

static struct session *
open_session(struct node *node, uint64_t seed, bool outgoing)
{
	struct session *session = node->sessions;

	while (session->qp)
		session++;
	session_open(session, &node->host, seed, outgoing);
	session->deadline = rnic_deadline_ms(STALL_MS);
	node->open++;
	node->outgoing += outgoing;
	return session;
}

static void
end_session(struct node *node, struct session *session, const char *reason)
{
	bool whole;

	if (session->ending != ENDING_DESTROY || !session->outgoing) {
		must(rnic_qp_drain(session->qp));
		while (take_completions(node, 0))
			continue;
		session_check_all_completed(session);
	}
	whole = session->ending == ENDING_ORDERLY && session->received == session->messages;
	if (session->ending == ENDING_ORDERLY && !whole && !node->peer_fails)
		session_fail(session, "messages were lost: %s", reason);
	node->host.totals.whole += whole;
	node->host.totals.cut_short += !whole;
	node->open--;
	node->outgoing -= session->outgoing;
	/* Nothing tells an end that was connected out of band. */
	if (session->twin) {
		session->twin->twin = NULL;
		must(rnic_disconnect(session->twin->qp));
	}
	session_free(session);
}

static struct rnic_conn_param
conn_param(const struct node *node, const struct session_hello *hello)
{
	struct rnic_conn_param param = rnic_conn_defaults();

	param.private_data = hello;
	param.private_data_len = hello ? sizeof(*hello) : 0;
	/* So that sessions with a dead peer make room soon. */
	if (node->peer_fails) {
		param.ack_timeout = 11;
		param.timeout_ms = 200;
	}
	return param;
}

static void
connect_out_of_band(struct node *node, struct session *session, struct session *twin)
{
	struct rnic_conn_param param = conn_param(node, NULL);
	struct rnic_endpoint endpoint;

	session->twin = twin;
	session->peer = session_hello(twin);
	must(rnic_qp_endpoint(twin->qp, &endpoint));
	must(rnic_connect_endpoint(session->qp, &endpoint, &param));
}

static void
start_session(struct node *node)
{
	struct session *session = open_session(node, session_mix(++node->dice), true), *twin;
	struct session_hello hello = session_hello(session);
	struct rnic_conn_param param = conn_param(node, &hello);

	if (node->host.info.caps & RNIC_CAP_CONNECT) {
		if (rnic_connect(session->qp, node->peer, &param) < 0)
			end_session(node, session, rnic_last_error());
		return;
	}
	twin = open_session(node, session->seed, false);
	connect_out_of_band(node, session, twin);
	connect_out_of_band(node, twin, session);
}

static void
accept_session(struct node *node, const struct rnic_event *event)
{
	struct session_hello hello;
	struct rnic_conn_param param = conn_param(node, &hello);
	struct session *session;

	if (node->open + MAX_OUTGOING >= MAX_SESSIONS) {
		rnic_reject(event->request, NULL, 0);
		return;
	}
	memcpy(&hello, event->private_data, sizeof(hello));
	session = open_session(node, hello.seed, false);
	session->peer = hello;
	hello = session_hello(session);
	if (rnic_accept(event->request, session->qp, &param) < 0)
		end_session(node, session, rnic_last_error());
}

static void
take_event(struct node *node, const struct rnic_event *event)
{
	struct session *session = event->context;

	if (event->type == RNIC_EVENT_DEVICE_FATAL)
		errx(1, "the device failed: %s", event->reason);
	if (event->type == RNIC_EVENT_CONNECT_REQUEST) {
		accept_session(node, event);
	} else if (event->type == RNIC_EVENT_ESTABLISHED) {
		if (session->outgoing && !session->peer.memory)
			memcpy(&session->peer, event->private_data, sizeof(session->peer));
		session->established = true;
	} else if (event->qp) {
		end_session(node, session, event->reason);
	}
}

static void
drive(struct node *node, struct session *session, uint64_t now)
{
	if (now > session->deadline)
		session_fail(session, "no message and no closing event for %d ms", STALL_MS);
	if (session->closing)
		return;
	if (session->outgoing && session_is_over(session)) {
		session->closing = true;
		if (session->ending == ENDING_DESTROY)
			end_session(node, session, "destroyed");
		else
			must(rnic_disconnect(session->qp));
	} else if (session->established) {
		session_post(session);
	}
}

static void
report(const struct node *node)
{
	const struct session_totals *totals = &node->host.totals;
	struct mallinfo2 heap;

	malloc_trim(0);
	heap = mallinfo2();
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %zu\n", totals->whole,
	       totals->cut_short, totals->requests, totals->bytes, heap.uordblks + heap.hblkhd);
}

static void
take_command(struct node *node, int timeout_ms)
{
	char line[sizeof("run ") + RNIC_ADDR_STRING_SIZE];

	if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, timeout_ms) <= 0)
		return;
	if (!fgets(line, sizeof(line), stdin)) {
		node->input_ended = true;
	} else if (strcmp(line, "serve\n") == 0) {
		node->whole_to_report = node->host.totals.whole + 1;
	} else if (sscanf(line, "run %55s", node->peer) != 1) {
		node->peer[0] = '\0';
		node->resting = strcmp(line, "rest\n") == 0;
	}
}

static void
turn(struct node *node)
{
	uint64_t now = rnic_now_ns();
	struct rnic_event event;

	/* Now and then the owner stays away, and the control thread takes over. */
	take_command(node, session_roll(&node->dice, 500) ? 0 : 3);
	if (node->peer[0] && node->outgoing < MAX_OUTGOING && node->open + 2 <= MAX_SESSIONS)
		start_session(node);
	for (int i = 0; i < MAX_SESSIONS && rnic_event_get(node->host.dev, &event, 0) == 0; i++)
		take_event(node, &event);
	for (size_t i = 0; i < RTE_DIM(node->sessions); i++) {
		if (node->sessions[i].qp)
			drive(node, &node->sessions[i], now);
	}
	for (int wait_ms = 1; take_completions(node, wait_ms); wait_ms = 0)
		continue;
	if ((node->resting && node->open == 0) ||
	    (node->whole_to_report && node->host.totals.whole >= node->whole_to_report)) {
		node->resting = false;
		node->whole_to_report = 0;
		report(node);
	}
}

static void
open_host(struct session_host *host, struct rnic_dev *dev)
{
	struct rnic_cq_conf conf = rnic_cq_defaults();
	char text[RNIC_ADDR_STRING_SIZE] = "itself";
	struct rnic_listener *listener;
	struct rnic_addr addr;

	host->dev = dev;
	host->info.size = sizeof(host->info);
	must(rnic_dev_info(dev, &host->info));
	must(rnic_pd_create(dev, &host->pd));
	/* Where a full CQ holds work back, a short one shows that it does. */
	conf.depth = host->info.caps & RNIC_CAP_CQ_BACKPRESSURE ? 64 : 32768;
	must(rnic_cq_create(dev, &conf, &host->cq));
	if (host->info.caps & RNIC_CAP_CONNECT) {
		must(rnic_listen(dev, ":0", NULL, &listener));
		addr = rnic_listener_addr(listener);
		rnic_addr_format(&addr, text);
	}
	puts(text);
}

int
main(int argc, char **argv)
{
	static struct node node;
	struct app_setup setup;
	enum app_end end;

	app_setup_init(&setup, &argc, &argv);
	if (argc != 6)
		errx(2, "usage: node LINK|CARD server|client|both TOKEN SEED steady|failing");
	end = argv[2][0] == 's' ? APP_SERVER : argv[2][0] == 'c' ? APP_CLIENT : APP_BOTH_ENDS;
	snprintf(setup.token, sizeof(setup.token), "%s", argv[3]);
	node.dice = session_mix(strtoull(argv[4], NULL, 0));
	node.peer_fails = strcmp(argv[5], "failing") == 0;
	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (app_setup_option(&setup, end == APP_BOTH_ENDS ? APP_OPTION_EMULATE : APP_OPTION_LINK,
			     argv[1]) < 0 ||
	    app_setup_open(&setup, end) < 0)
		return 1;
	if (end != APP_SERVER && !app_await_link(setup.dev[APP_CLIENT], LINK_MS))
		errx(1, "the link did not come up");
	open_host(&node.host, setup.dev[end == APP_SERVER ? APP_SERVER : APP_CLIENT]);
	while (!node.input_ended)
		turn(&node);
	return app_setup_close(&setup) < 0;
}
