/* SPDX-License-Identifier: BSD-3-Clause */

#include "on_card.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_common.h>
#include <rte_malloc.h>

#include "base/clock.h"

#define MESSAGE_SIZE 3000
#define SLICE_MS     5

struct end {
	struct rnic_pd *pd;
	const struct rnic_mr *mr;
	struct rnic_cq *cq;
	struct rnic_qp *qp;
	unsigned int posted, completed, succeeded;
	uint8_t buffers[SESSION_REQUESTS][MESSAGE_SIZE];
};

int
cards_set_up(void **state __rte_unused)
{
	static char name[] = "test", no_pci[] = "--no-pci", no_huge[] = "--no-huge",
		    quiet[] = "--log-level=*:critical";
	char *argv[] = {name, no_pci, no_huge, quiet, NULL};
	char network[32];
	cpu_set_t cpus;
	int ret;

	snprintf(network, sizeof(network), "unit-%d", getpid());
	setenv("RNIC_EMU_NETWORK", network, 1);
	/* The cards must not inherit the one CPU to which the EAL pins us. */
	sched_getaffinity(0, sizeof(cpus), &cpus);
	ret = rnic_eal_init(RTE_DIM(argv) - 1, argv);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	return ret < 0;
}

int
cards_tear_down(void **state __rte_unused)
{
	rnic_eal_cleanup();
	return 0;
}

void
card_start(struct card *card, const char *format, ...)
{
	static unsigned int started;
	static char program[] = RNIC_EMU;
	char words[256], *argv[16] = {program}, *rest = words, ready[16];
	struct pollfd lifeline = {.events = POLLIN};
	int ends[2], length;
	va_list args;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	assert_int_equal(fcntl(ends[1], F_SETFD, 0), 0);
	*card = (struct card){.lifeline = ends[0], .number = started++};
	snprintf(card->socket, sizeof(card->socket), "@rnic-unit-%d-%u", getpid(), card->number);
	va_start(args, format);
	length = vsnprintf(words, sizeof(words), format, args);
	va_end(args);
	snprintf(words + length, sizeof(words) - length, " --socket %s --parent-fd %d",
		 card->socket, ends[1]);
	for (size_t i = 1; rest && i < RTE_DIM(argv) - 1; i++)
		argv[i] = strsep(&rest, " ");

	assert_int_equal(posix_spawn(&card->pid, program, NULL, NULL, argv, environ), 0);
	close(ends[1]);
	lifeline.fd = card->lifeline;
	assert_int_equal(poll(&lifeline, 1, CARD_WAIT_MS), 1);
	assert_true(read(card->lifeline, ready, sizeof(ready)) > 0);
}

int
card_open(struct card *card, const char *args)
{
	char devargs[256];

	snprintf(devargs, sizeof(devargs), "rnic_vfio_user%u,path=%s,%s", card->number,
		 card->socket, args);
	return rnic_dev_probe(devargs, &card->dev);
}

void
card_close(struct card *card)
{
	rnic_dev_close(card->dev);
	card->dev = NULL;
}

bool
card_stop(struct card *card)
{
	int status;

	card_close(card);
	close(card->lifeline);
	assert_int_equal(waitpid(card->pid, &status, 0), card->pid);
	return status == 0;
}

uint64_t
card_counter(const struct card *card, const char *name)
{
	struct rnic_counter counters[64];
	int count = rnic_dev_counters(card->dev, counters, RTE_DIM(counters));

	for (int i = 0; i < count && i < (int)RTE_DIM(counters); i++)
		if (strcmp(counters[i].name, name) == 0)
			return counters[i].value;
	fail_msg("there is no counter %s", name);
	return 0;
}

static bool
make_end(struct end *end, struct rnic_dev *dev)
{
	struct rnic_qp_conf conf;

	if (rnic_pd_create(dev, &end->pd) < 0 ||
	    rnic_mr_reg(end->pd, end->buffers, sizeof(end->buffers), RNIC_ACCESS_REMOTE_WRITE,
			&end->mr) < 0 ||
	    rnic_cq_create(dev, NULL, &end->cq) < 0)
		return false;
	conf = rnic_qp_defaults(end->cq);
	return rnic_qp_create(end->pd, &conf, &end->qp) == 0;
}

static void
post_all(struct end *end, bool sends)
{
	for (uint16_t took = 1; took && end->posted < SESSION_REQUESTS; end->posted += took) {
		struct rnic_sge buffer = rnic_buf(end->mr, end->buffers[end->posted], MESSAGE_SIZE);
		struct rnic_recv_wr receive;
		struct rnic_wr send;

		rnic_prep_send(&send, end->posted, buffer, RNIC_WR_SIGNALED);
		rnic_prep_recv(&receive, end->posted, buffer);
		took = sends ? rnic_send_burst(end->qp, &send, 1)
			     : rnic_recv_burst(end->qp, &receive, 1);
	}
}

static int
take_completion(struct end *end, int timeout_ms)
{
	struct rnic_wc wc;
	int got = rnic_poll_wait(end->cq, &wc, 1, timeout_ms);

	assert_in_range(got, 0, 1);
	if (got) {
		assert_int_equal(wc.id, end->completed++);
		end->succeeded += wc.status == RNIC_STATUS_OK;
	}
	return got;
}

static bool
connect_to(struct end *client, struct end *server, struct rnic_listener *listener)
{
	struct rnic_addr where = rnic_listener_addr(listener);
	char address[RNIC_ADDR_STRING_SIZE];
	struct rnic_event event;

	if (rnic_connect(client->qp, rnic_addr_format(&where, address), NULL) < 0)
		return false;
	/* The connection's own timeout ends this. */
	while (rnic_listener_event_get(listener, &event, SLICE_MS) < 0)
		if (rnic_qp_state(client->qp) == RNIC_QP_CLOSED)
			return false;
	return rnic_accept(event.request, server->qp, NULL) == 0 &&
	       rnic_wait_connected(server->qp, NULL) == 0 &&
	       rnic_wait_connected(client->qp, NULL) == 0;
}

static bool
connect_ends(struct end *client, struct end *server, struct rnic_dev *server_dev)
{
	struct rnic_dev_info info = {sizeof(info)};
	struct rnic_endpoint near, far;
	struct rnic_listener *listener;
	bool connected;

	assert_int_equal(rnic_dev_info(server_dev, &info), 0);
	if (!(info.caps & RNIC_CAP_CONNECT))
		return rnic_qp_endpoint(client->qp, &near) == 0 &&
		       rnic_qp_endpoint(server->qp, &far) == 0 &&
		       rnic_connect_endpoint(server->qp, &near, NULL) == 0 &&
		       rnic_connect_endpoint(client->qp, &far, NULL) == 0;
	if (rnic_listen(server_dev, ":0", NULL, &listener) < 0)
		return false;
	connected = connect_to(client, server, listener);
	rnic_listener_destroy(listener);
	return connected;
}

static bool
is_open(const struct end *end)
{
	return rnic_qp_state(end->qp) == RNIC_QP_CONNECTED;
}

static void
exchange(struct end *client, struct end *server)
{
	uint64_t deadline = rnic_deadline_ms(CARD_WAIT_MS);

	for (size_t i = 0; i < sizeof(client->buffers); i++)
		client->buffers[i / MESSAGE_SIZE][i % MESSAGE_SIZE] = (uint8_t)(i % 251);
	post_all(client, true);
	while (is_open(client) && is_open(server) &&
	       client->completed + server->completed < 2 * SESSION_REQUESTS) {
		assert_true(rnic_now_ns() < deadline);
		take_completion(client, 0);
		take_completion(server, server->completed < SESSION_REQUESTS ? SLICE_MS : 0);
	}
}

static void
finish_end(struct end *end)
{
	if (end->qp) {
		assert_int_equal(rnic_qp_drain(end->qp), 0);
		while (take_completion(end, 0))
			;
		assert_int_equal(end->completed, end->posted);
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

bool
run_session(struct rnic_dev *client_dev, struct rnic_dev *server_dev)
{
	static struct end client, server;

	client = server = (struct end){0};
	if (make_end(&client, client_dev) && make_end(&server, server_dev)) {
		post_all(&server, false);
		if (connect_ends(&client, &server, server_dev))
			exchange(&client, &server);
	}
	finish_end(&client);
	finish_end(&server);
	assert_int_equal(memcmp(client.buffers, server.buffers, server.succeeded * MESSAGE_SIZE),
			 0);
	return client.succeeded == SESSION_REQUESTS && server.succeeded == SESSION_REQUESTS;
}

static unsigned int
rings_in_heap(void)
{
	struct rte_malloc_socket_stats stats = {0};
	unsigned int count = 0;

	for (int node = 0; node < RTE_MAX_NUMA_NODES; node++)
		if (rte_malloc_get_socket_stats(node, &stats) == 0)
			count += stats.alloc_count;
	return count;
}

void
expect_event(struct card *card, enum rnic_event_type type, const char *words)
{
	struct rnic_event event;

	do
		assert_int_equal(rnic_event_get(card->dev, &event, CARD_WAIT_MS), 0);
	while (event.type != type);
	assert_contains(event.reason, words);
}

unsigned int
count_in_session(const char *model, const char *args, const char *counter)
{
	unsigned int count;
	struct card card;

	card_start(&card, "%s", model);
	assert_int_equal(card_open(&card, args), 0);
	assert_true(run_session(card.dev, card.dev));
	count = (unsigned int)card_counter(&card, counter);
	assert_true(card_stop(&card));
	return count;
}

bool
card_survives(const char *model, const char *args, const char *fault, const char *trigger,
	      unsigned int at)
{
	unsigned int rings = rings_in_heap();
	struct card card;
	char impatient[256];
	bool whole;

	/* A loaded machine may miss this too, which only moves the failure. */
	snprintf(impatient, sizeof(impatient), "%s,fw_timeout_ms=100", args);
	card_start(&card, "%s --inject %s@%s:%u", model, fault, trigger, at);
	whole = card_open(&card, strcmp(fault, "timeout") ? args : impatient) == 0 &&
		run_session(card.dev, card.dev);
	card_close(&card);
	assert_int_equal(rings_in_heap(), rings);
	/* A fault that the first session did not reach may still come in the second. */
	for (int tries = 0; card_open(&card, args) < 0 || !run_session(card.dev, card.dev);
	     tries++) {
		if (tries)
			fail_msg("after %s@%s:%u: %s", fault, trigger, at, rnic_last_error());
		card_close(&card);
	}
	card_stop(&card);
	return !whole;
}
