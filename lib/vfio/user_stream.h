/* SPDX-License-Identifier: BSD-3-Clause
 * Carries vfio-user messages over a socket, for the client and for the emulator.
 *
 * One thread at a time may send, and one may receive. Any error but a timeout in
 * rnic_vfu_receive() leaves the stream fit only for closing.
 */
#ifndef RNIC_VFIO_USER_STREAM_H
#define RNIC_VFIO_USER_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "user_proto.h"

/* How long either side waits for the other before it gives the connection up. */
#define RNIC_VFU_TIMEOUT_MS 30000

struct rnic_vfu_fds {
	unsigned int count;
	int fd[RNIC_VFU_MAX_FDS]; /* whoever keeps one leaves -1 here */
};

/* A message that has arrived. */
struct rnic_vfu_msg {
	STAILQ_ENTRY(rnic_vfu_msg) link;
	struct rnic_vfu_fds fds;
	struct rnic_vfu_header header;
	size_t len;
	uint64_t body[]; /* len bytes */
};

/* A message to send. Its size is filled in. */
struct rnic_vfu_out {
	struct rnic_vfu_header header;
	const void *body, *data;
	size_t body_len, data_len;
	const int *fd; /* one descriptor to pass, or NULL */
};

STAILQ_HEAD(rnic_vfu_queue, rnic_vfu_msg);

struct rnic_vfu_stream {
	int fd;
	/* Set on one side at least, or both could block in sending for ever. */
	bool receives_while_sending;
	struct rnic_vfu_queue commands, replies;
	size_t queued_bytes;

	/* The message that is arriving. */
	struct rnic_vfu_header header;
	struct rnic_vfu_msg *partial;
	size_t received;
	struct rnic_vfu_fds fds;
};

/* Fills in a socket address. "@name" is abstract. Returns its length or a negative errno. */
int rnic_vfu_address(const char *path, struct sockaddr_un *address);

/* Returns a connected socket or a negative errno. Never blocks. */
int rnic_vfu_connect(const char *path);

/* If not, errno is EACCES, or why the kernel did not tell. */
bool rnic_vfu_peer_is_own_user(int fd);

/* The stream takes the socket over. */
void rnic_vfu_stream_open(struct rnic_vfu_stream *stream, int fd);
void rnic_vfu_stream_close(struct rnic_vfu_stream *stream);

int rnic_vfu_send(struct rnic_vfu_stream *stream, const struct rnic_vfu_out *out);

/* Answers a command, unless it wants no reply. The error is 0 or a negative errno. */
int rnic_vfu_reply(struct rnic_vfu_stream *stream, const struct rnic_vfu_header *command, int error,
		   struct rnic_vfu_out *out);

/*
 * Reads once, after waiting that long (-1 is for ever), and queues each message that is now
 * whole. Returns 0, -ETIMEDOUT, -ECONNRESET at the end, -EPROTO or another negative errno.
 */
int rnic_vfu_receive(struct rnic_vfu_stream *stream, int timeout_ms);

/* Receives until a reply is queued, for RNIC_VFU_TIMEOUT_MS at most. */
int rnic_vfu_await_reply(struct rnic_vfu_stream *stream);

/* Takes the oldest message off one of the stream's two queues, or returns NULL. */
struct rnic_vfu_msg *rnic_vfu_next(struct rnic_vfu_stream *stream, struct rnic_vfu_queue *queue);
void rnic_vfu_msg_free(struct rnic_vfu_msg *msg);

/* The reply's error as a negative errno, or -EPROTO if it answers another command. */
int rnic_vfu_reply_status(const struct rnic_vfu_msg *reply, const struct rnic_vfu_header *command);

/* Stores as a card does: after all earlier stores, with the last aligned word last and whole. */
void rnic_vfu_dma_store(void *dst, const void *src, size_t len);

#endif
