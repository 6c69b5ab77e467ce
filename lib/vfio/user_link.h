/* SPDX-License-Identifier: BSD-3-Clause
 * The client's end of a vfio-user connection.
 *
 * A thread of its own does all receiving. It answers the server's DMA, which may come at any time,
 * even while a caller waits for a reply. The calls here are thread-safe, and log only why
 * the connection was lost or a DMA failed.
 */
#ifndef RNIC_VFIO_USER_LINK_H
#define RNIC_VFIO_USER_LINK_H

#include "backend.h"
#include "user_stream.h"

struct rnic_user_link {
	struct rnic_vfio *vfio;
	struct rnic_vfu_stream stream;
	pthread_t thread;

	/* In the order of taking. The function's maps_lock comes before send_lock too. */
	pthread_mutex_t call_lock; /* one command at a time awaits a reply */
	pthread_mutex_t send_lock;
	pthread_mutex_t state_lock;

	uint16_t next_id; /* under send_lock */

	/* Under state_lock. */
	pthread_cond_t changed;
	bool awaiting;
	struct rnic_vfu_msg *reply;
	int lost; /* 0, or the negative errno that ended the connection */
};

/* Takes the socket over, even if it fails. `link->vfio` is set only on success. */
int rnic_user_link_open(struct rnic_user_link *link, struct rnic_vfio *vfio, int fd);
void rnic_user_link_close(struct rnic_user_link *link);

/* Sends a command that wants no reply. */
int rnic_user_link_post(struct rnic_user_link *link, struct rnic_vfu_out *command);

/* Sends a command and waits. On success the caller frees `*out`, unless `out` is NULL. */
int rnic_user_link_call(struct rnic_user_link *link, struct rnic_vfu_out *command,
			struct rnic_vfu_msg **out);

bool rnic_user_link_is_lost(struct rnic_user_link *link);

#endif
