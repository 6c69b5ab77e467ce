/* SPDX-License-Identifier: BSD-3-Clause
 * link=iwarp: the engine's iWARP link on the kernel's TCP.
 *
 * The control thread makes a connection and exchanges the MPA frames. The socket then moves to the
 * epoll set of its QP's home, and comes back to the control thread to linger once the QP closes.
 */

#ifndef RNIC_SOFT_IWARP_H
#define RNIC_SOFT_IWARP_H

#include "base/addr.h"
#include "cm/mpa.h"
#include "engine/iwarp/iwarp.h"
#include "soft.h"

#define IWARP_ALL_RTR (MPA_RTR_SEND | MPA_RTR_WRITE | MPA_RTR_READ)

struct iwarp_dev {
	LIST_HEAD(, iwarp_socket) sockets;
	uint64_t bad_requests; /* connections that brought no valid MPA request in time */
	bool warned;           /* of one of them */
};

struct iwarp_cq {
	struct soft_cq cq; /* `wakeup.fd` is the epoll set */
	struct eng_iwarp_buffers *buffers;
	struct eng_iwarp *only; /* of the set, once it has had an event */
	uint32_t running;       /* sockets in the set */
	uint32_t skipped;       /* polls since it was last looked at */
};

struct iwarp_qp {
	struct soft_qp qp;
	struct iwarp_socket *socket;
};

struct iwarp_listener {
	struct rnic_listener listener;
	struct rnic_watch watch;
	struct rnic_timer retry;
	TAILQ_HEAD(, iwarp_socket) silent; /* oldest first */
	uint32_t silent_count;
	bool starved; /* of descriptors or memory, which has been logged */
};

/* One TCP connection. Its stage shows in `watch.ready`. */
struct iwarp_socket {
	struct soft_dev *dev;
	struct rnic_watch watch; /* `fd` is -1 once it has been closed */
	struct rnic_timer deadline;
	LIST_ENTRY(iwarp_socket) link;
	struct iwarp_qp *qp;
	struct eng_iwarp *stream;
	bool lingering, shut;

	/* Set-up. */
	struct iwarp_listener *listener; /* until the request has come */
	TAILQ_ENTRY(iwarp_socket) silent;
	struct mpa_offer offer;
	struct mpa_frame frame; /* the peer's */
	size_t length;          /* of our request, and then of what has come of the peer's frame */
	uint8_t bytes[MPA_MAX_FRAME];
};

static inline struct iwarp_dev *
iwarp_dev(const struct soft_dev *dev)
{
	return dev->link_state;
}

/* All of these need `dev->lock`. */

int iwarp_open(const struct soft_dev *dev, const struct sockaddr_storage *address);
/* Takes over `fd`, and closes it on failure. */
int iwarp_socket_create(struct soft_dev *dev, int fd, struct iwarp_socket **out);
void iwarp_socket_destroy(struct iwarp_socket *socket);

/* Returns what recv() does. */
ssize_t iwarp_socket_discard_input(struct iwarp_socket *socket);

/* Ends the stream in order, and then frees the socket unless a QP still has it. */
void iwarp_socket_linger(struct iwarp_socket *socket);

/* Writes the first bytes of the stream. Returns 0 or a negative errno. */
int iwarp_send_frame(struct iwarp_socket *socket, const uint8_t *bytes, size_t length);

/* Reads on. Returns 0 once `socket->frame` is whole, -EAGAIN, or another error and `*why`. */
int iwarp_read_frame(struct iwarp_socket *socket, bool is_reply, const char **why);

/* The addresses, and what `socket->frame` tells. */
struct rnic_peer iwarp_peer(const struct iwarp_socket *socket);

struct mpa_offer iwarp_offer(const struct rnic_conn_param *param);

/* Held. Starts `socket->qp` and reports it established, or else closes it. */
void iwarp_establish(struct iwarp_socket *socket, const struct mpa_terms *terms, bool initiator);

int iwarp_connect(struct rnic_qp *handle, const struct rnic_addr *peer,
		  const struct rnic_conn_param *param);
int iwarp_listen(struct rnic_listener *handle);
void iwarp_unlisten(struct rnic_listener *handle);
int iwarp_accept(struct rnic_qp *handle, void *conn, const struct rnic_conn_param *param);
void iwarp_reject(struct rnic_dev *dev, void *conn, const void *private_data, uint32_t length);

/* Entered or held, without `dev->lock`. The QP has closed, so the control thread takes over. */
void iwarp_socket_hand_back(struct iwarp_socket *socket);

/* Waits, for a while, until peers have all that lingering sockets hold. */
void iwarp_sockets_finish(struct soft_dev *dev);

#endif
