/* SPDX-License-Identifier: BSD-3-Clause
 * The socket between two hosts, and how its end tells that the peer has died.
 */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "internal.h"

#define MESSAGES_PER_TURN 256
#define HELLO_MS          10000
/* Enough to open and close every QP of a device while the peer is stopped. */
#define MAX_UNSENT  (1U << 19)
#define TABLES_SIZE (SHM_MAX_WINDOWS * (sizeof(struct shm_window) + sizeof(uint64_t)))

/* A message that the socket has not taken yet. */
struct shm_letter {
	STAILQ_ENTRY(shm_letter) link;
	int fd;
	struct shm_message message;
};

/* The socket then reads as ended, once what the peer had sent has been read. */
static void
hang_up(struct shm_channel *channel)
{
	channel->ending = true;
	shutdown(channel->socket.fd, SHUT_RDWR);
}

static void
drop_first_letter(struct shm_channel *channel)
{
	struct shm_letter *letter = STAILQ_FIRST(&channel->unsent);

	STAILQ_REMOVE_HEAD(&channel->unsent, link);
	channel->unsent_count--;
	if (letter->fd >= 0)
		close(letter->fd);
	free(letter);
}

/* Returns false if the socket is full. */
static bool
try_send(struct shm_channel *channel, const struct shm_message *message, int fd)
{
	int ret = shm_socket_send(channel->socket.fd, message, fd);

	if (ret == -EAGAIN)
		return false;
	/* A region that is not mapped is reached through the rings. */
	if (ret == 0 || (ret == -ETOOMANYREFS && message->type == SHM_GRANT))
		return true;
	if (ret == -ETOOMANYREFS)
		RNIC_LOG(ERR, "cannot write to the peer with LID %u: %s", channel->lid,
			 strerror(-ret));
	hang_up(channel);
	return true;
}

static void
send_letters(struct shm_channel *channel)
{
	struct shm_letter *letter;

	while ((letter = STAILQ_FIRST(&channel->unsent))) {
		if (!try_send(channel, &letter->message, letter->fd))
			return;
		drop_first_letter(channel);
	}
	rnic_loop_modify(channel->host->loop, &channel->socket, EPOLLIN);
}

void
shm_channel_send(struct shm_channel *channel, const struct shm_message *message, int fd)
{
	struct shm_letter *letter;

	if (channel->ending || (channel->unsent_count == 0 && try_send(channel, message, fd)))
		return;
	letter = channel->unsent_count < MAX_UNSENT ? malloc(sizeof(*letter)) : NULL;
	if (letter)
		letter->fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (!letter || (fd >= 0 && letter->fd < 0)) {
		free(letter);
		if (message->type == SHM_GRANT)
			return;
		RNIC_LOG(ERR, "the peer with LID %u has left %u messages unread, and is given up",
			 channel->lid, channel->unsent_count);
		hang_up(channel);
		return;
	}
	letter->message = *message;
	STAILQ_INSERT_TAIL(&channel->unsent, letter, link);
	if (channel->unsent_count++ == 0)
		rnic_loop_modify(channel->host->loop, &channel->socket, EPOLLIN | EPOLLOUT);
}

static void
stop_awaiting_hello(struct shm_channel *channel)
{
	struct shm_host *host = channel->host;

	if (!channel->is_caller)
		return;
	channel->is_caller = false;
	TAILQ_REMOVE(&host->callers, channel, caller);
	host->caller_count--;
	rnic_loop_cancel_timer(host->loop, &channel->hello_deadline);
}

static bool
take_hello(struct shm_channel *channel, const struct shm_message *message, int fd)
{
	uint32_t lid = message->hello.lid;
	struct shm_board *board;

	if (message->type != SHM_HELLO)
		return false;
	if (message->hello.version != SHM_VERSION) {
		RNIC_LOG(ERR,
			 "a peer speaks version %u of the shm link, and we speak %u; run the "
			 "same release of rnic at both ends",
			 message->hello.version, SHM_VERSION);
		return false;
	}
	if (lid == 0 || lid > SHM_MAX_LID || (channel->dialled && lid != channel->lid))
		return false;
	board = shm_map_file(fd, 0, sizeof(*board), true);
	if (!board)
		return false;
	channel->lid = (uint16_t)lid;
	stop_awaiting_hello(channel);
	/* Release: a worker that finds the board finds the LID too. */
	SHM_RELEASE(channel->board, board);
	shm_lanes_greeted(channel);
	return true;
}

static bool
take_message(struct shm_channel *channel, const struct shm_message *message, int fd)
{
	if (!channel->board)
		return take_hello(channel, message, fd);
	switch (message->type) {
	case SHM_WAKE:
		return true;
	case SHM_SLAB ... SHM_CLOSED:
		return shm_lane_message(channel, message, fd);
	case SHM_GRANT ... SHM_REVOKE:
		return shm_window_message(channel, message, fd);
	case SHM_CM_REQUEST ... SHM_CM_NO_ENTRY:
		if (message->cm.private_data_len > RNIC_MAX_PRIVATE_DATA)
			return false;
		channel->host->ops->cm_message(channel->host, channel->lid, message);
		return true;
	default:
		return false;
	}
}

/* Takes a turn's worth of messages. Returns false if that has closed the channel. */
static bool
take_messages(struct shm_channel *channel)
{
	struct shm_host *host = channel->host;
	struct shm_message message;
	int ret = 0, fd;

	for (int i = 0; i < MESSAGES_PER_TURN && ret == 0; i++) {
		ret = shm_socket_receive(channel->socket.fd, &message, &fd);
		if (ret == 0 && !take_message(channel, &message, fd))
			ret = -EPROTO;
		if (fd >= 0)
			close(fd);
	}
	if (ret == -EPROTO) {
		host->counts.broken_channels++;
		RNIC_LOG(ERR,
			 "the peer with LID %u is given up: it sent a bad message, or this "
			 "process is out of memory or descriptors",
			 channel->lid);
	}
	if (ret != 0 && ret != -EAGAIN)
		shm_channel_close(channel);
	shm_host_wake_workers(host);
	return ret == 0 || ret == -EAGAIN;
}

static void
socket_ready(struct rnic_watch *watch, uint32_t events)
{
	struct shm_channel *channel = container_of(watch, struct shm_channel, socket);

	if (events & EPOLLOUT)
		send_letters(channel);
	take_messages(channel);
}

/* Its greeting may be there, unread, if we are the slow one. */
static void
drop_if_silent(struct rnic_timer *hello_deadline)
{
	struct shm_channel *channel =
		container_of(hello_deadline, struct shm_channel, hello_deadline);

	if (take_messages(channel) && channel->is_caller) {
		channel->host->counts.silent_callers++;
		shm_channel_close(channel);
	}
}

static void
forget_process(struct shm_channel *channel)
{
	if (channel->process.fd < 0)
		return;
	rnic_loop_remove(channel->host->loop, &channel->process);
	close(channel->process.fd);
	channel->process.fd = -1;
}

/* The socket does not end by itself if the peer has forked a child that lives on. */
static void
process_exited(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct shm_channel *channel = container_of(watch, struct shm_channel, process);

	forget_process(channel);
	hang_up(channel);
}

/* Takes `fd`, even if it fails. `lid` is 0 if the peer dialled. */
static int
open_channel(struct shm_host *host, int fd, uint16_t lid, struct shm_channel **out)
{
	struct shm_channel *channel = calloc(1, sizeof(*channel));
	struct shm_message hello = shm_host_hello(host);
	void *tables;
	int ret;

	if (!channel) {
		close(fd);
		return RNIC_FAIL(ENOMEM, "out of memory for a peer");
	}
	channel->host = host;
	channel->lid = lid;
	channel->dialled = lid != 0;
	channel->socket = (struct rnic_watch){fd, socket_ready};
	/* A process in another PID namespace has no descriptor; its socket must do. */
	channel->process = (struct rnic_watch){shm_socket_process(fd), process_exited};
	STAILQ_INIT(&channel->unsent);
	LIST_INSERT_HEAD(&host->channels, channel, link);
	host->counts.channels++;
	tables = mmap(NULL, TABLES_SIZE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (tables == MAP_FAILED) {
		ret = RNIC_FAIL(errno, "cannot map a peer's tables: %m");
	} else {
		channel->windows = tables;
		channel->granted = (uint64_t *)(channel->windows + SHM_MAX_WINDOWS);
		ret = rnic_loop_add(host->loop, &channel->socket, EPOLLIN);
	}
	if (ret == 0 && channel->process.fd >= 0)
		ret = rnic_loop_add(host->loop, &channel->process, EPOLLIN);
	if (ret < 0) {
		channel->dialled = false;
		shm_channel_close(channel);
		return ret;
	}
	shm_channel_send(channel, &hello, host->board_pages.fd);
	*out = channel;
	return 0;
}

void
shm_channel_accept(struct shm_host *host, int fd)
{
	struct shm_channel *channel;

	if (host->caller_count == SHM_MAX_CALLERS)
		drop_if_silent(&TAILQ_FIRST(&host->callers)->hello_deadline);
	if (open_channel(host, fd, 0, &channel) < 0)
		return;
	channel->is_caller = true;
	TAILQ_INSERT_TAIL(&host->callers, channel, caller);
	host->caller_count++;
	channel->hello_deadline.expired = drop_if_silent;
	rnic_loop_set_timer(host->loop, &channel->hello_deadline, rnic_deadline_ms(HELLO_MS));
}

int
shm_channel_to(struct shm_host *host, uint16_t lid, struct shm_channel **out)
{
	struct shm_channel *channel;
	int fd;

	LIST_FOREACH(channel, &host->channels, link) {
		if (channel->dialled && channel->lid == lid && !channel->ending) {
			*out = channel;
			return 0;
		}
	}
	fd = shm_socket_connect(SHM_NAME_LID, lid);
	if (fd >= 0)
		return open_channel(host, fd, lid, out);
	if (fd == -EACCES)
		host->counts.strangers++;
	if (fd == -EACCES || fd == -ECONNREFUSED)
		return -EHOSTUNREACH;
	return RNIC_FAIL(-fd, "cannot reach the peer with LID %u: %s%s", lid, strerror(-fd),
			 fd == -EMFILE ? "; raise the limit with \"ulimit -n\"" : "");
}

void
shm_channel_close(struct shm_channel *channel)
{
	struct shm_host *host = channel->host;

	if (channel->unsent_count)
		send_letters(channel);
	hang_up(channel);
	stop_awaiting_hello(channel);
	shm_lanes_lost(channel);
	shm_slabs_close(channel);
	shm_windows_close(channel);
	if (channel->dialled)
		host->ops->host_lost(host, channel->lid);
	while (channel->unsent_count)
		drop_first_letter(channel);
	forget_process(channel);
	rnic_loop_remove(host->loop, &channel->socket);
	close(channel->socket.fd);
	if (channel->board)
		munmap(channel->board, sizeof(*channel->board));
	if (channel->windows)
		munmap(channel->windows, TABLES_SIZE);
	LIST_REMOVE(channel, link);
	host->counts.channels--;
	free(channel);
}
