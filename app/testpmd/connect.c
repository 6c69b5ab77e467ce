/* SPDX-License-Identifier: BSD-3-Clause
 * Commands that connect QPs, and the events that follow.
 *
 * An RC QP on a device that connects by address uses that, and its stream's offer is the private
 * data. Any other QP swaps its endpoint and the offer with the peer's shell over TCP.
 */

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "common/oob.h"
#include "shell.h"

/* How long a TCP peer gets to say who it is, during which the shell does nothing else. */
#define INTRODUCTION_MS 2000

struct introduction {
	uint8_t endpoint[APP_ENDPOINT_SIZE];
	uint8_t offer[STREAM_OFFER_SIZE];
	uint8_t type;
};

static bool
is_out_of_band(const struct shell_qp *qp, const struct args *args)
{
	return qp->type != RNIC_QP_RC || !(qp->dev->info.caps & RNIC_CAP_CONNECT) ||
	       args_find(args, "oob");
}

static int
introduce(const struct shell_qp *qp, struct introduction *ours)
{
	struct rnic_endpoint endpoint;

	if (rnic_qp_endpoint(qp->qp, &endpoint) < 0)
		return -1;
	app_endpoint_encode(&endpoint, ours->endpoint);
	stream_offer(&qp->stream, ours->offer);
	ours->type = qp->type;
	return 0;
}

static int
meet(struct shell *shell, struct shell_qp *qp, const struct introduction *theirs)
{
	struct rnic_endpoint peer = app_endpoint_decode(theirs->endpoint);

	stream_take_offer(&qp->stream, theirs->offer, sizeof(theirs->offer));
	if (qp->stream.peer_size == 0 || theirs->type != qp->type) {
		qp->stream.peer_size = 0;
		return APP_FAIL("qp %u: the peer is not a %s QP of rnic-testpmd", qp->id,
				rnic_qp_type_name(qp->type));
	}
	qp->peer_qp_num = peer.qp_num;
	if (qp->type != RNIC_QP_UD)
		return rnic_connect_endpoint(qp->qp, &peer, NULL) < 0 ? -1 : 0;
	if (rnic_ah_create(qp->dev->pd, &peer, &qp->ah) < 0)
		return -1;
	qp->connected = true;
	shell_notify(shell, "qp %u: sends to QP number %u", qp->id, peer.qp_num);
	return 0;
}

void
shell_stop_listening(struct shell_qp *qp)
{
	if (qp->listener)
		rnic_listener_destroy(qp->listener);
	if (qp->oob_listener >= 0)
		close(qp->oob_listener);
	qp->listener = NULL;
	qp->oob_listener = -1;
}

/* It answers only once it is connected, so the peer may send as soon as it has the answer. */
static void
serve_oob(struct shell *shell, struct shell_qp *qp)
{
	uint64_t deadline = rnic_deadline_ms(INTRODUCTION_MS);
	int fd = app_oob_accept(qp->oob_listener, 0);
	struct introduction ours, theirs;

	if (fd < 0)
		return;
	if (app_oob_read(fd, &theirs, sizeof(theirs), deadline) < 0) {
		shell_notify(shell, "qp %u: a peer connected and sent no endpoint", qp->id);
	} else if (introduce(qp, &ours) == 0 && meet(shell, qp, &theirs) == 0) {
		app_oob_write(fd, &ours, sizeof(ours), deadline);
		shell_stop_listening(qp);
	}
	close(fd);
}

static struct rnic_conn_param
param_with_offer(const struct shell_qp *qp, uint8_t offer[STREAM_OFFER_SIZE])
{
	struct rnic_conn_param param = rnic_conn_defaults();

	stream_offer(&qp->stream, offer);
	param.private_data = offer;
	param.private_data_len = STREAM_OFFER_SIZE;
	param.timeout_ms = SHELL_TIMEOUT_US / 1000;
	return param;
}

static void
accept_request(struct shell_qp *qp, const struct rnic_event *event)
{
	uint8_t offer[STREAM_OFFER_SIZE];
	struct rnic_conn_param param = param_with_offer(qp, offer);

	if (rnic_accept(event->request, qp->qp, &param) < 0)
		return;
	stream_take_offer(&qp->stream, event->private_data, event->private_data_len);
	shell_stop_listening(qp);
}

static void
handle_event(struct shell *shell, const struct shell_dev *dev, const struct rnic_event *event)
{
	char peer[RNIC_ADDR_STRING_SIZE];
	struct shell_qp *qp = event->context;

	if (event->type == RNIC_EVENT_CONNECT_REQUEST) {
		accept_request(qp, event);
	} else if (event->type == RNIC_EVENT_ESTABLISHED) {
		qp->connected = true;
		stream_take_offer(&qp->stream, event->private_data, event->private_data_len);
		shell_notify(shell, "qp %u: connected%s%s", qp->id, event->peer.port ? " to " : "",
			     event->peer.port ? rnic_addr_format(&event->peer, peer) : "");
	} else {
		if (qp)
			qp->closed = true;
		shell_notify(shell, "%s %u: %s%s%s", qp ? "qp" : "dev", qp ? qp->id : dev->id,
			     rnic_event_name(event->type), event->reason[0] ? ": " : "",
			     event->reason);
	}
}

void
shell_handle_events(struct shell *shell)
{
	struct rnic_event event;
	struct shell_dev *dev;
	struct shell_qp *qp;

	TABLE_FOREACH(qp, &shell->qps) {
		if (qp->oob_listener >= 0)
			serve_oob(shell, qp);
	}
	TABLE_FOREACH(dev, &shell->devs) {
		while (rnic_event_get(dev->dev, &event, 0) == 0)
			handle_event(shell, dev, &event);
	}
}

/* The QP of a command, if it has never had a peer. */
static struct shell_qp *
unused_qp(struct shell *shell, const struct args *args)
{
	struct shell_qp *qp = table_get(&shell->qps, args, "QP");

	if (!qp)
		return NULL;
	if (qp->listener || qp->oob_listener >= 0)
		app_note("qp %u is listening on %s", qp->id, qp->address);
	else if (qp->connected || qp->closed || rnic_qp_state(qp->qp) == RNIC_QP_CONNECTING)
		app_note("qp %u is %s; a QP serves one connection, so create another", qp->id,
			 rnic_qp_state_name(rnic_qp_state(qp->qp)));
	else
		return qp;
	return NULL;
}

static int
listen_on_device(struct shell_qp *qp, const char *address)
{
	struct rnic_listen_conf conf = rnic_listen_defaults();
	struct rnic_addr bound;

	conf.context = qp;
	if (rnic_listen(qp->dev->dev, address, &conf, &qp->listener) < 0)
		return -1;
	bound = rnic_listener_addr(qp->listener);
	rnic_addr_format(&bound, qp->address);
	return 0;
}

static int
listen_command(struct shell *shell, const struct args *args)
{
	struct shell_qp *qp = unused_qp(shell, args);
	const char *address = args_text(args, "ADDR");
	struct introduction ours;
	struct rnic_addr bound;
	int fd;

	if (!qp)
		return -1;
	if (is_out_of_band(qp, args)) {
		if (introduce(qp, &ours) < 0)
			return -1;
		fd = app_oob_listen(address, &bound);
		if (fd < 0)
			return APP_FAIL("cannot listen on TCP %s: %s", address, strerror(-fd));
		qp->oob_listener = fd;
		rnic_addr_format(&bound, qp->address);
	} else if (listen_on_device(qp, address) < 0) {
		return -1;
	}
	printf("qp %u: listening on %s%s\n", qp->id, qp->address, qp->listener ? "" : " (TCP)");
	return 0;
}

static int
await_state(struct shell *shell, struct shell_qp *qp, bool closed, uint64_t deadline)
{
	shell_service(shell);
	while (!qp->closed && (closed || !qp->connected)) {
		if (!shell_idle(shell, deadline))
			return APP_FAIL("qp %u is still %s", qp->id,
					rnic_qp_state_name(rnic_qp_state(qp->qp)));
	}
	return closed || qp->connected ? 0 : APP_FAIL("qp %u did not connect", qp->id);
}

static int
await_link(struct shell *shell, const struct shell_dev *dev, uint64_t deadline)
{
	while (!app_await_link(dev->dev, 0)) {
		if (!shell_idle(shell, deadline))
			return APP_FAIL("the link of dev %u is down", dev->id);
	}
	return 0;
}

static int
connect_by_address(struct shell_qp *qp, const char *address)
{
	uint8_t offer[STREAM_OFFER_SIZE];
	struct rnic_conn_param param = param_with_offer(qp, offer);

	return rnic_connect(qp->qp, address, &param) < 0 ? -1 : 0;
}

static int
connect_oob(struct shell *shell, struct shell_qp *qp, const char *address, uint64_t deadline)
{
	struct introduction ours, theirs = {0};
	int fd, result;

	if (introduce(qp, &ours) < 0)
		return -1;
	result = fd = app_oob_connect(address, deadline);
	if (fd >= 0) {
		result = app_oob_write(fd, &ours, sizeof(ours), deadline);
		/* The listener may be this shell. */
		while (result == 0 && app_oob_wait(fd, POLLIN, 0) < 0 &&
		       shell_idle(shell, deadline))
			continue;
		if (result == 0)
			result = app_oob_read(fd, &theirs, sizeof(theirs), deadline);
		close(fd);
	}
	if (result < 0)
		return APP_FAIL("cannot swap endpoints with TCP %s: %s", address,
				strerror(-result));
	return meet(shell, qp, &theirs);
}

static int
connect_command(struct shell *shell, const struct args *args)
{
	struct shell_qp *qp = unused_qp(shell, args);
	const char *address = args_text(args, "ADDR");
	uint64_t deadline = shell_deadline(args);

	if (!qp || await_link(shell, qp->dev, deadline) < 0)
		return -1;
	if ((is_out_of_band(qp, args) ? connect_oob(shell, qp, address, deadline)
				      : connect_by_address(qp, address)) < 0)
		return -1;
	return await_state(shell, qp, false, deadline);
}

static int
connect_pair(struct shell *shell, struct shell_qp *server, struct shell_qp *client,
	     const struct args *args)
{
	uint64_t deadline = shell_deadline(args);
	struct introduction of_server, of_client;

	server->paired = client->paired = true;
	if (await_link(shell, server->dev, deadline) < 0 ||
	    await_link(shell, client->dev, deadline) < 0)
		return -1;
	if (is_out_of_band(client, args)) {
		if (introduce(server, &of_server) < 0 || introduce(client, &of_client) < 0 ||
		    meet(shell, server, &of_client) < 0 || meet(shell, client, &of_server) < 0)
			return -1;
	} else if (listen_on_device(server, ":0") < 0 ||
		   connect_by_address(client, server->address) < 0) {
		return -1;
	}
	if (await_state(shell, client, false, deadline) < 0)
		return -1;
	return await_state(shell, server, false, deadline);
}

int
shell_create_pair(struct shell *shell, const struct args *args)
{
	struct shell_qp *server = shell_qp_create(shell, shell->devs.items[0], args);
	struct shell_qp *client =
		server ? shell_qp_create(shell, shell->devs.items[shell->devs.count > 1], args)
		       : NULL;

	if (client && connect_pair(shell, server, client, args) == 0)
		return 0;
	if (client)
		shell_qp_destroy(shell, client, true);
	if (server)
		shell_qp_destroy(shell, server, true);
	return -1;
}

static int
disconnect(struct shell *shell, const struct args *args)
{
	struct shell_qp *qp = table_get(&shell->qps, args, "QP");

	if (!qp || rnic_disconnect(qp->qp) < 0)
		return -1;
	shell_stop_listening(qp);
	return await_state(shell, qp, true, shell_deadline(args));
}

static int
wait_command(struct shell *shell, const struct args *args)
{
	struct shell_qp *qp = table_get(&shell->qps, args, "QP");

	return qp ? await_state(shell, qp, args_choice(args, "connected"), shell_deadline(args))
		  : -1;
}

const struct command connect_commands[] = {
	{"listen QP ADDR [oob]",
	 "Give the QP to the next peer that connects to ADDR:PORT. UC, UD and InfiniBand use TCP.",
	 listen_command},
	{"connect QP ADDR [oob] [timeout SECONDS]", "Connect the QP to a listener.",
	 connect_command},
	{"disconnect QP", "Close the QP. 'poll' then shows what was flushed.", disconnect},
	{"wait QP connected|closed [timeout SECONDS]", "Wait until the QP has got that far.",
	 wait_command},
	{0},
};
