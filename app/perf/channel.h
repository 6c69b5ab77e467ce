/* SPDX-License-Identifier: BSD-3-Clause
 * Carries the ends' messages. A card that rnic drives has no kernel interface, so between hosts
 * this is an RC QP. It is a socket within one program, and for devices that cannot connect by
 * address.
 */

#ifndef PERF_CHANNEL_H
#define PERF_CHANNEL_H

#include "message.h"

struct perf_channel {
	int timeout_ms;
	int fd;                     /* or -1 */
	struct perf_qp_channel *qp; /* or NULL */
	bool aborted;
	bool holding; /* `held` has come, and is the next to be taken */
	struct perf_message held;
};

/* Waits for a client, without a deadline. Requests of other programs are rejected. */
int perf_channel_accept(struct perf_channel *channel, struct rnic_dev *dev,
			struct rnic_listener *listener);

/* Returns a negative errno, and records a reason unless that is -ECONNREFUSED. */
int perf_channel_connect(struct perf_channel *channel, struct rnic_dev *dev, const char *address);

void perf_channel_close(struct perf_channel *channel);

int perf_channel_send(struct perf_channel *channel, const struct perf_message *message);

/* Returns 1 with a message, or 0 if none came by `deadline`. ABORT is a failure. */
int perf_channel_poll(struct perf_channel *channel, struct perf_message *message,
		      uint64_t deadline);

/* Fails if the peer has failed or gone, or on Ctrl-C. It does not wait, and takes no message. */
int perf_channel_check(struct perf_channel *channel);

/* Takes the next message other than BEAT. It must be of `type`, unless that is 0. */
int perf_channel_expect(struct perf_channel *channel, enum perf_message_type type,
			struct perf_message *message);

/* Sends `message`, and replaces it with the peer's of the same type. */
int perf_channel_swap(struct perf_channel *channel, struct perf_message *message);

/* Fails because the peer has said nothing for the length of the timeout. */
int perf_channel_silent(const struct perf_channel *channel);

/* After a failure: takes the peer's reason if it failed first, or else tells it ours. */
void perf_channel_abort(struct perf_channel *channel);

#endif
