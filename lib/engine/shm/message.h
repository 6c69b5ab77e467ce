/* SPDX-License-Identifier: BSD-3-Clause
 * The shm link's sockets, and what is said on them.
 *
 * They are Unix sockets with abstract names, which vanish with their process. A name holds the
 * user's id, and both ends check the other's credentials.
 */

#ifndef RNIC_SHM_MESSAGE_H
#define RNIC_SHM_MESSAGE_H

#include <stdbool.h>

#include "rnic.h"

enum shm_message_type {
	SHM_HELLO,       /* each end's first: `hello`, and the board's descriptor */
	SHM_WAKE,        /* look at the board's `woken` */
	SHM_SLAB,        /* the descriptor of the next slab */
	SHM_LARGE_SLAB,  /* and then that of its large rings */
	SHM_OPEN,        /* lane `id` runs from `from_qp` to `to_qp`: `open` */
	SHM_CLOSE,       /* the requester has left lane `id` */
	SHM_CLOSED,      /* the responder has left lane `id`; once for each SHM_OPEN */
	SHM_GRANT,       /* a region may be mapped: `grant`, and a descriptor */
	SHM_MAPPED,      /* the one with `grant.tag` has been */
	SHM_REVOKE,      /* unmap it */
	SHM_CM_REQUEST,  /* `cm`; `id` is the attempt's, and comes back in the answer */
	SHM_CM_ACCEPT,   /* follows the SHM_OPEN of the acceptor's lane */
	SHM_CM_REJECT,   /* by the program */
	SHM_CM_NO_ENTRY, /* nothing listens there, or the backlog is full */
};

struct shm_message {
	uint32_t type;
	uint32_t id;
	uint32_t from_qp, to_qp;
	union {
		struct {
			uint32_t version;
			uint32_t lid;
		} hello;
		struct {
			uint32_t qp_type;
			uint32_t desk;
		} open;
		struct {
			uint64_t tag;
			uint64_t start, length;           /* the region, as requests name it */
			uint64_t file_offset, map_length; /* the pages under it */
			uint64_t map_offset;              /* of `start` in those */
			uint32_t access, domain;
		} grant;
		struct {
			struct rnic_addr addr; /* the listener's */
			uint32_t initiator_depth, responder_depth;
			uint32_t path_mtu;
			uint32_t private_data_len;
			uint8_t private_data[RNIC_MAX_PRIVATE_DATA];
		} cm;
	};
};

enum shm_name {
	SHM_NAME_LID,  /* a device */
	SHM_NAME_PORT, /* a listener, which answers with its device's SHM_HELLO */
};

/* These never block, and return a negative errno on failure. Only the last two log any. */

int shm_socket_listen(enum shm_name kind, uint16_t number);
/* Listens on a free number from `first` to `last`, starting at a random one. */
int shm_socket_listen_any(enum shm_name kind, uint16_t first, uint16_t last, uint16_t *number);
/* Both fail with -EACCES if the other end is another user's. */
int shm_socket_connect(enum shm_name kind, uint16_t number);
int shm_socket_accept(int listener);
/* A descriptor that becomes readable when the other end's process exits. */
int shm_socket_process(int socket);

/* `fd` is passed along unless it is -1. */
int shm_socket_send(int socket, const struct shm_message *message, int fd);
/* `*fd` is -1 if none came. Fails with -EAGAIN, with -EPIPE at the end, or with -EPROTO. */
int shm_socket_receive(int socket, struct shm_message *message, int *fd);

/* Maps part of a peer's file, if the peer cannot cut that short. NULL on failure. */
void *shm_map_file(int fd, uint64_t offset, uint64_t length, bool writable);

#endif
