/* SPDX-License-Identifier: BSD-3-Clause
 * Frames vfio-user messages and their descriptors on a Unix stream socket.
 */
#include "user_stream.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_common.h>

#include "base/clock.h"

#define MAX_MESSAGE_BYTES (RNIC_VFU_MAX_DATA + 4096)
#define MAX_QUEUED_BYTES  ((size_t)64 << 20)
#define READ_BYTES        32768

union fd_control {
	struct cmsghdr align;
	char space[CMSG_SPACE(RNIC_VFU_MAX_FDS * sizeof(int))];
};

int
rnic_vfu_address(const char *path, struct sockaddr_un *address)
{
	bool abstract = path[0] == '@';
	size_t len = strlen(path);

	if (len == (size_t)abstract)
		return -EINVAL;
	if (len >= sizeof(address->sun_path))
		return -ENAMETOOLONG;
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	memcpy(address->sun_path + abstract, path + abstract, len - abstract);
	return (int)(offsetof(struct sockaddr_un, sun_path) + len + !abstract);
}

int
rnic_vfu_connect(const char *path)
{
	struct sockaddr_un address;
	int len = rnic_vfu_address(path, &address);
	int fd, error;

	if (len < 0)
		return len;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	if (connect(fd, (struct sockaddr *)&address, len) == 0)
		return fd;
	error = -errno;
	close(fd);
	return error;
}

bool
rnic_vfu_peer_is_own_user(int fd)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	errno = EACCES;
	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 && peer.uid == geteuid();
}

static void
close_fds(struct rnic_vfu_fds *fds)
{
	for (unsigned int i = 0; i < fds->count; i++)
		if (fds->fd[i] >= 0)
			close(fds->fd[i]);
	fds->count = 0;
}

void
rnic_vfu_msg_free(struct rnic_vfu_msg *msg)
{
	if (msg != NULL)
		close_fds(&msg->fds);
	free(msg);
}

struct rnic_vfu_msg *
rnic_vfu_next(struct rnic_vfu_stream *stream, struct rnic_vfu_queue *queue)
{
	struct rnic_vfu_msg *msg = STAILQ_FIRST(queue);

	if (msg != NULL) {
		STAILQ_REMOVE_HEAD(queue, link);
		stream->queued_bytes -= sizeof(*msg) + msg->len;
	}
	return msg;
}

void
rnic_vfu_stream_open(struct rnic_vfu_stream *stream, int fd)
{
	*stream = (struct rnic_vfu_stream){.fd = fd};
	STAILQ_INIT(&stream->commands);
	STAILQ_INIT(&stream->replies);
}

void
rnic_vfu_stream_close(struct rnic_vfu_stream *stream)
{
	struct rnic_vfu_msg *msg;

	while ((msg = rnic_vfu_next(stream, &stream->commands)) != NULL ||
	       (msg = rnic_vfu_next(stream, &stream->replies)) != NULL)
		rnic_vfu_msg_free(msg);
	free(stream->partial);
	close_fds(&stream->fds);
	close(stream->fd);
	rnic_vfu_stream_open(stream, -1);
}

static int
begin_message(struct rnic_vfu_stream *stream)
{
	const struct rnic_vfu_header *header = &stream->header;
	size_t len = header->size - sizeof(*header);

	if (header->size < sizeof(*header) || header->size > MAX_MESSAGE_BYTES ||
	    (header->flags & RNIC_VFU_TYPE_MASK) > RNIC_VFU_REPLY)
		return -EPROTO;
	if (stream->queued_bytes > MAX_QUEUED_BYTES)
		return -ENOBUFS;
	stream->partial = malloc(sizeof(*stream->partial) + len);
	if (stream->partial == NULL)
		return -ENOMEM;
	stream->partial->header = *header;
	stream->partial->len = len;
	return 0;
}

static void
queue_message(struct rnic_vfu_stream *stream)
{
	struct rnic_vfu_msg *msg = stream->partial;
	struct rnic_vfu_queue *queue =
		msg->header.flags & RNIC_VFU_REPLY ? &stream->replies : &stream->commands;

	msg->fds = stream->fds;
	STAILQ_INSERT_TAIL(queue, msg, link);
	stream->queued_bytes += sizeof(*msg) + msg->len;
	stream->fds.count = 0;
	stream->partial = NULL;
	stream->received = 0;
}

static int
move_fds(struct rnic_vfu_fds *to, struct rnic_vfu_fds *from)
{
	if (to->count + from->count > RNIC_VFU_MAX_FDS)
		return -EPROTO;
	memcpy(to->fd + to->count, from->fd, from->count * sizeof(int));
	to->count += from->count;
	from->count = 0;
	return 0;
}

/* The kernel ends a read with the bytes that brought descriptors, so the last byte owns them. */
static int
parse(struct rnic_vfu_stream *stream, const uint8_t *bytes, size_t len, struct rnic_vfu_fds *fds)
{
	while (len > 0) {
		struct rnic_vfu_msg *msg = stream->partial;
		uint8_t *part = msg != NULL ? (uint8_t *)msg->body : (uint8_t *)&stream->header;
		size_t size = msg != NULL ? msg->len : sizeof(stream->header);
		size_t n = RTE_MIN(len, size - stream->received);
		int error = n == len ? move_fds(&stream->fds, fds) : 0;

		memcpy(part + stream->received, bytes, n);
		stream->received += n;
		bytes += n;
		len -= n;
		if (error == 0 && msg == NULL && stream->received == size) {
			error = begin_message(stream);
			stream->received = 0;
		}
		if (error != 0)
			return error;
		if (stream->partial != NULL && stream->received == stream->partial->len)
			queue_message(stream);
	}
	return 0;
}

static int
read_once(struct rnic_vfu_stream *stream)
{
	uint8_t bytes[READ_BYTES];
	union fd_control control;
	struct iovec iov = {bytes, sizeof(bytes)};
	struct msghdr packet = {.msg_iov = &iov,
				.msg_iovlen = 1,
				.msg_control = &control,
				.msg_controllen = sizeof(control)};
	struct rnic_vfu_fds fds = {0};
	ssize_t len = recvmsg(stream->fd, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	struct cmsghdr *rights;
	int error;

	if (len <= 0)
		return len == 0 ? -ECONNRESET : errno == EAGAIN ? -ETIMEDOUT : -errno;
	rights = CMSG_FIRSTHDR(&packet);
	if (rights != NULL && rights->cmsg_type == SCM_RIGHTS) {
		fds.count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds.fd, CMSG_DATA(rights), fds.count * sizeof(int));
	}
	error = packet.msg_flags & MSG_CTRUNC ? -EPROTO : parse(stream, bytes, len, &fds);
	close_fds(&fds);
	return error;
}

int
rnic_vfu_receive(struct rnic_vfu_stream *stream, int timeout_ms)
{
	struct pollfd readable = {.fd = stream->fd, .events = POLLIN};

	if (timeout_ms != 0 && poll(&readable, 1, timeout_ms) <= 0)
		return -ETIMEDOUT;
	return read_once(stream);
}

/* Starts the wait if *deadline is 0. Returns the milliseconds that are left of it. */
static int
time_left(uint64_t *deadline)
{
	uint64_t now = rnic_now_ns() / RNIC_NS_PER_MS;

	if (*deadline == 0)
		*deadline = now + RNIC_VFU_TIMEOUT_MS;
	return now < *deadline ? (int)(*deadline - now) : 0;
}

int
rnic_vfu_await_reply(struct rnic_vfu_stream *stream)
{
	uint64_t deadline = 0;

	while (STAILQ_EMPTY(&stream->replies)) {
		int left = time_left(&deadline);
		int error = rnic_vfu_receive(stream, left);

		if (error != 0 && (error != -ETIMEDOUT || left == 0))
			return error;
	}
	return 0;
}

static int
wait_for_room(struct rnic_vfu_stream *stream, uint64_t *deadline)
{
	struct pollfd ready = {.fd = stream->fd, .events = POLLOUT};
	int left = time_left(deadline);
	int error = 0;

	if (left == 0)
		return -ETIMEDOUT;
	if (stream->receives_while_sending)
		ready.events |= POLLIN;
	if (poll(&ready, 1, left) > 0 && ready.revents & POLLIN)
		error = read_once(stream);
	return error == -ETIMEDOUT ? 0 : error;
}

static void
skip_sent(struct msghdr *packet, size_t sent)
{
	packet->msg_control = NULL;
	packet->msg_controllen = 0;
	while (packet->msg_iovlen > 0 && sent >= packet->msg_iov->iov_len) {
		sent -= packet->msg_iov->iov_len;
		packet->msg_iov++;
		packet->msg_iovlen--;
	}
	if (sent > 0) {
		packet->msg_iov->iov_base = (uint8_t *)packet->msg_iov->iov_base + sent;
		packet->msg_iov->iov_len -= sent;
	}
}

int
rnic_vfu_send(struct rnic_vfu_stream *stream, const struct rnic_vfu_out *out)
{
	struct rnic_vfu_header header = out->header;
	struct iovec iov[] = {{&header, sizeof(header)},
			      {(void *)out->body, out->body_len},
			      {(void *)out->data, out->data_len}};
	struct msghdr packet = {.msg_iov = iov, .msg_iovlen = RTE_DIM(iov)};
	union fd_control control = {.space = {0}};
	uint64_t deadline = 0;
	int error = 0;

	header.size = sizeof(header) + out->body_len + out->data_len;
	if (out->fd != NULL) {
		control.align.cmsg_len = CMSG_LEN(sizeof(int));
		control.align.cmsg_level = SOL_SOCKET;
		control.align.cmsg_type = SCM_RIGHTS;
		packet.msg_control = &control;
		packet.msg_controllen = CMSG_SPACE(sizeof(int));
		memcpy(control.space + CMSG_LEN(0), out->fd, sizeof(int));
	}
	while (error == 0 && packet.msg_iovlen > 0) {
		ssize_t sent = sendmsg(stream->fd, &packet, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent >= 0)
			skip_sent(&packet, sent);
		else if (errno == EAGAIN)
			error = wait_for_room(stream, &deadline);
		else
			error = errno == EPIPE ? -ECONNRESET : -errno;
	}
	return error;
}

int
rnic_vfu_reply(struct rnic_vfu_stream *stream, const struct rnic_vfu_header *command, int error,
	       struct rnic_vfu_out *out)
{
	if (command->flags & RNIC_VFU_NO_REPLY)
		return 0;
	if (error != 0)
		*out = (struct rnic_vfu_out){0};
	out->header.id = command->id;
	out->header.command = command->command;
	out->header.flags = RNIC_VFU_REPLY | (error != 0 ? RNIC_VFU_ERROR : 0);
	out->header.error = -error;
	return rnic_vfu_send(stream, out);
}

int
rnic_vfu_reply_status(const struct rnic_vfu_msg *reply, const struct rnic_vfu_header *command)
{
	const uint32_t max_errno = 4095;
	uint32_t error = reply->header.error;

	if (reply->header.id != command->id || reply->header.command != command->command)
		return -EPROTO;
	if (!(reply->header.flags & RNIC_VFU_ERROR))
		return 0;
	return error != 0 && error <= max_errno ? -(int)error : -EIO;
}

#define STORE_WHOLE(type, dst, src)                                      \
	do {                                                             \
		type word;                                               \
		memcpy(&word, src, sizeof(word));                        \
		__atomic_store_n((type *)(dst), word, __ATOMIC_RELEASE); \
	} while (0)

void
rnic_vfu_dma_store(void *dst, const void *src, size_t len)
{
	size_t tail = sizeof(uint64_t);
	const uint8_t *from;
	void *to;

	if (len == 0)
		return;
	while (tail > len || ((uintptr_t)dst + len) % tail != 0)
		tail /= 2;
	/* Earlier DMA before this body. The release stores then put the body before the tail. */
	atomic_thread_fence(memory_order_release);
	to = mempcpy(dst, src, len - tail);
	from = (const uint8_t *)src + len - tail;
	if (tail == sizeof(uint64_t))
		STORE_WHOLE(uint64_t, to, from);
	else if (tail == sizeof(uint32_t))
		STORE_WHOLE(uint32_t, to, from);
	else if (tail == sizeof(uint16_t))
		STORE_WHOLE(uint16_t, to, from);
	else
		STORE_WHOLE(uint8_t, to, from);
}
