/* SPDX-License-Identifier: BSD-3-Clause
 * Carries the ends' messages, on an RC QP or a socket.
 */

#include "channel.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "common/cli.h"
#include "error.h"

/* The ends take turns, so only BEATs pile up, and only at a peer that has been stopped. */
#define RECEIVES  128
#define GLANCE_MS 100
#define ABORT_MS  1000

struct perf_qp_channel {
	struct rnic_pd *pd;
	struct rnic_cq *send_cq, *recv_cq;
	struct rnic_qp *qp;
	const struct rnic_mr *mr;
	uint8_t buffers[RECEIVES + 1][PERF_MESSAGE_SIZE]; /* the last is for sending */
};

static void
post_receive(struct perf_qp_channel *link, unsigned int slot)
{
	struct rnic_recv_wr wr;

	/* It fails only on a closed QP, whose flushed receives report that. */
	rnic_prep_recv(&wr, slot, rnic_buf(link->mr, link->buffers[slot], PERF_MESSAGE_SIZE));
	rnic_recv_burst(link->qp, &wr, 1);
}

static int
create_qp(struct perf_channel *channel, struct rnic_dev *dev)
{
	struct perf_qp_channel *link = channel->qp = calloc(1, sizeof(*link));
	struct rnic_cq_conf cq_conf = {sizeof(cq_conf), RECEIVES};
	struct rnic_qp_conf conf;

	if (!link)
		return PERF_FAIL("out of memory");
	if (PERF_CALL(rnic_pd_create(dev, &link->pd)) < 0 ||
	    PERF_CALL(rnic_mr_reg(link->pd, link->buffers, sizeof(link->buffers),
				  RNIC_ACCESS_LOCAL_WRITE, &link->mr)) < 0 ||
	    PERF_CALL(rnic_cq_create(dev, &cq_conf, &link->send_cq)) < 0 ||
	    PERF_CALL(rnic_cq_create(dev, &cq_conf, &link->recv_cq)) < 0)
		return -1;
	conf = rnic_qp_defaults(link->send_cq);
	conf.recv_cq = link->recv_cq;
	conf.send_depth = 4;
	conf.recv_depth = RECEIVES;
	if (PERF_CALL(rnic_qp_create(link->pd, &conf, &link->qp)) < 0)
		return -1;
	for (unsigned int slot = 0; slot < RECEIVES; slot++)
		post_receive(link, slot);
	return 0;
}

void
perf_channel_close(struct perf_channel *channel)
{
	struct perf_qp_channel *link = channel->qp;

	if (channel->fd >= 0)
		close(channel->fd);
	channel->fd = -1;
	channel->qp = NULL;
	if (!link)
		return;
	if (link->qp)
		rnic_qp_destroy(link->qp);
	if (link->send_cq)
		rnic_cq_destroy(link->send_cq);
	if (link->recv_cq)
		rnic_cq_destroy(link->recv_cq);
	if (link->mr)
		rnic_mr_dereg(link->mr);
	if (link->pd)
		rnic_pd_destroy(link->pd);
	free(link);
}

int
perf_channel_accept(struct perf_channel *channel, struct rnic_dev *dev,
		    struct rnic_listener *listener)
{
	struct rnic_event event;

	if (create_qp(channel, dev) < 0)
		return -1;
	while (!app_interrupted()) {
		int result = rnic_listener_event_get(listener, &event, GLANCE_MS);

		if (result == -ETIMEDOUT)
			continue;
		if (PERF_CALL(result) < 0)
			return -1;
		if (event.private_data_len < PERF_GREETING_SIZE ||
		    memcmp(event.private_data, PERF_GREETING, PERF_GREETING_SIZE - 1) != 0) {
			rnic_reject(event.request, NULL, 0);
			continue;
		}
		if (PERF_CALL(rnic_accept(event.request, channel->qp->qp, NULL)) < 0)
			return -1;
		return PERF_CALL(rnic_wait_connected(channel->qp->qp, NULL));
	}
	return PERF_FAIL("interrupted");
}

int
perf_channel_connect(struct perf_channel *channel, struct rnic_dev *dev, const char *address)
{
	struct rnic_conn_param param = rnic_conn_defaults();
	struct rnic_event event;
	int result;

	param.private_data = PERF_GREETING;
	param.private_data_len = PERF_GREETING_SIZE;
	param.timeout_ms = channel->timeout_ms;
	if (create_qp(channel, dev) < 0 ||
	    PERF_CALL(rnic_connect(channel->qp->qp, address, &param)) < 0)
		return -EIO;
	while ((result = rnic_qp_event_get(channel->qp->qp, &event, GLANCE_MS)) == -ETIMEDOUT) {
		if (app_interrupted())
			return PERF_FAIL("interrupted");
	}
	if (PERF_CALL(result) < 0)
		return -EIO;
	if (event.type == RNIC_EVENT_ESTABLISHED)
		return 0;
	perf_channel_close(channel);
	if (event.type == RNIC_EVENT_REJECTED)
		return -ECONNREFUSED;
	return PERF_FAIL("cannot connect to %s: %s", address, event.reason);
}

/* The functions on a QP return a negative errno, as those on a socket do. */
static int
complete(struct rnic_cq *cq, struct rnic_wc *wc, uint64_t deadline)
{
	int taken;

	while ((taken = rnic_poll_wait(cq, wc, 1, rnic_now_ns() < deadline ? GLANCE_MS : 0)) <= 0) {
		if (taken < 0 && taken != -EINTR)
			return taken;
		if (app_interrupted())
			return -EINTR;
		if (rnic_now_ns() >= deadline)
			return -ETIMEDOUT;
	}
	return wc->status == RNIC_STATUS_OK ? 0 : -ECONNRESET;
}

static int
send_on_qp(struct perf_qp_channel *link, const uint8_t *bytes, uint64_t deadline)
{
	struct rnic_wr wr;
	struct rnic_wc wc;

	memcpy(link->buffers[RECEIVES], bytes, PERF_MESSAGE_SIZE);
	rnic_prep_send(&wr, 0, rnic_buf(link->mr, link->buffers[RECEIVES], PERF_MESSAGE_SIZE),
		       RNIC_WR_SIGNALED);
	if (rnic_send_burst(link->qp, &wr, 1) == 0)
		return -ECONNRESET;
	return complete(link->send_cq, &wc, deadline);
}

/* Returns the message's length. */
static int
receive(struct perf_channel *channel, uint8_t *bytes, uint64_t deadline)
{
	struct rnic_wc wc;
	int result;

	if (!channel->qp) {
		result = app_oob_wait(channel->fd, POLLIN, deadline);
		if (result < 0)
			return result;
		result = app_oob_read(channel->fd, bytes, PERF_MESSAGE_SIZE,
				      rnic_deadline_ms(channel->timeout_ms));
		if (result == -ETIMEDOUT)
			return -EPROTO;
		return result < 0 ? result : PERF_MESSAGE_SIZE;
	}
	result = complete(channel->qp->recv_cq, &wc, deadline);
	if (result < 0)
		return result;
	memcpy(bytes, channel->qp->buffers[wc.id], PERF_MESSAGE_SIZE);
	post_receive(channel->qp, wc.id);
	return (int)wc.length;
}

int
perf_channel_silent(const struct perf_channel *channel)
{
	return PERF_FAIL("the peer has been silent for %g s; --timeout sets that limit",
			 channel->timeout_ms / 1e3);
}

static int
explain(const struct perf_channel *channel, int error)
{
	switch (error) {
	case -EINTR:
		return PERF_FAIL("interrupted");
	case -ETIMEDOUT:
		return perf_channel_silent(channel);
	case -ECONNRESET:
		return PERF_FAIL("the peer has gone away");
	default:
		return PERF_FAIL("the connection to the peer failed: %s", strerror(-error));
	}
}

int
perf_channel_send(struct perf_channel *channel, const struct perf_message *message)
{
	uint64_t deadline = rnic_deadline_ms(channel->timeout_ms);
	uint8_t bytes[PERF_MESSAGE_SIZE];
	int result;

	perf_message_encode(message, bytes);
	result = channel->qp ? send_on_qp(channel->qp, bytes, deadline)
			     : app_oob_write(channel->fd, bytes, sizeof(bytes), deadline);
	return result < 0 ? explain(channel, result) : 0;
}

int
perf_channel_poll(struct perf_channel *channel, struct perf_message *message, uint64_t deadline)
{
	uint8_t bytes[PERF_MESSAGE_SIZE];
	int length;

	if (channel->holding) {
		channel->holding = false;
		*message = channel->held;
		return 1;
	}
	length = receive(channel, bytes, deadline);
	if (length == -ETIMEDOUT)
		return 0;
	if (length < 0)
		return explain(channel, length);
	if (perf_message_decode(bytes, length, message) < 0)
		return -1;
	if (message->type != PERF_ABORT)
		return 1;
	perf_error = (struct perf_error){.from_peer = true};
	return PERF_FAIL("the peer stopped: %s", message->text);
}

int
perf_channel_check(struct perf_channel *channel)
{
	int result = channel->holding ? 1 : perf_channel_poll(channel, &channel->held, 0);

	channel->holding = result > 0;
	if (app_interrupted())
		return explain(channel, -EINTR);
	return result < 0 ? -1 : 0;
}

int
perf_channel_expect(struct perf_channel *channel, enum perf_message_type type,
		    struct perf_message *message)
{
	uint64_t deadline = rnic_deadline_ms(channel->timeout_ms);
	int result;

	do
		result = perf_channel_poll(channel, message, deadline);
	while (result > 0 && message->type == PERF_BEAT && rnic_now_ns() < deadline);
	if (result <= 0)
		return result < 0 ? -1 : perf_channel_silent(channel);
	if (type != 0 && message->type != type)
		return PERF_FAIL("the peer sent a message out of turn");
	return 0;
}

int
perf_channel_swap(struct perf_channel *channel, struct perf_message *message)
{
	if (perf_channel_send(channel, message) < 0)
		return -1;
	return perf_channel_expect(channel, message->type, message);
}

void
perf_channel_abort(struct perf_channel *channel)
{
	struct perf_message message;

	if (channel->aborted || (channel->fd < 0 && !(channel->qp && channel->qp->qp)))
		return;
	channel->aborted = true;
	channel->timeout_ms = ABORT_MS;
	for (int i = 0; i < RECEIVES && !perf_error.from_peer; i++) {
		if (perf_channel_poll(channel, &message, 0) <= 0)
			break;
	}
	if (perf_error.from_peer)
		return;
	message = (struct perf_message){.type = PERF_ABORT};
	snprintf(message.text, sizeof(message.text), "%s", perf_error.text);
	perf_channel_send(channel, &message);
}
