/* SPDX-License-Identifier: BSD-3-Clause */

#include "switch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_common.h>

#define MAX_BACKLOG_BYTES (16 << 20)
#define RECEIVE_BURST     64

struct message {
	STAILQ_ENTRY(message) link;
	int fd;
	size_t length;
	uint8_t bytes[];
};

/* The way to one station. It is connected on first use; until then its descriptor is -1. */
struct outlet {
	struct rnic_watch watch;
	struct emu_switch *sw;
	STAILQ_HEAD(, message) backlog;
	size_t backlog_bytes;
};

struct inlet {
	struct rnic_watch watch;
	struct emu_switch *sw;
	LIST_ENTRY(inlet) link;
};

struct emu_switch {
	struct rnic_watch door;
	struct rnic_loop *loop;
	switch_receive_fn *receive;
	void *context;
	const char *network, *medium;
	unsigned int station;
	struct outlet outlets[SWITCH_STATIONS];
	LIST_HEAD(, inlet) inlets;
};

union one_descriptor {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

static socklen_t
station_address(const struct emu_switch *sw, unsigned int station, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "rnic-emu/%u/%s/%s%u",
			geteuid(), sw->network, sw->medium, station);
}

static int
station_socket(void)
{
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool
is_same_user(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static void
close_watch(struct emu_switch *sw, struct rnic_watch *watch)
{
	if (watch->fd < 0)
		return;
	rnic_loop_remove(sw->loop, watch);
	close(watch->fd);
	watch->fd = -1;
}

static void
drop_first(struct outlet *outlet)
{
	struct message *message = STAILQ_FIRST(&outlet->backlog);

	STAILQ_REMOVE_HEAD(&outlet->backlog, link);
	outlet->backlog_bytes -= message->length;
	if (message->fd >= 0)
		close(message->fd);
	free(message);
}

static void
close_outlet(struct outlet *outlet)
{
	while (!STAILQ_EMPTY(&outlet->backlog))
		drop_first(outlet);
	close_watch(outlet->sw, &outlet->watch);
}

static int
transmit(const struct outlet *outlet, const void *bytes, size_t length, int fd)
{
	union one_descriptor control = {
		.header = {CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS},
	};
	struct iovec data = {(void *)(uintptr_t)bytes, length};
	struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};

	if (fd >= 0) {
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		header.msg_control = &control;
		header.msg_controllen = sizeof(control);
	}
	return sendmsg(outlet->watch.fd, &header, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static void
outlet_ready(struct rnic_watch *watch, uint32_t events)
{
	struct outlet *outlet = container_of(watch, struct outlet, watch);

	if (events & (EPOLLHUP | EPOLLERR)) {
		close_outlet(outlet);
		return;
	}
	while (!STAILQ_EMPTY(&outlet->backlog)) {
		const struct message *message = STAILQ_FIRST(&outlet->backlog);

		if (transmit(outlet, message->bytes, message->length, message->fd) == -EAGAIN)
			return;
		drop_first(outlet);
	}
	rnic_loop_modify(outlet->sw->loop, watch, 0);
}

static bool
open_outlet(struct emu_switch *sw, unsigned int station)
{
	struct rnic_watch *watch = &sw->outlets[station].watch;
	struct sockaddr_un address;
	socklen_t size = station_address(sw, station, &address);

	if (watch->fd >= 0)
		return true;
	watch->fd = station_socket();
	if (watch->fd >= 0 && connect(watch->fd, (struct sockaddr *)&address, size) == 0 &&
	    is_same_user(watch->fd) && rnic_loop_add(sw->loop, watch, 0) == 0)
		return true;
	close_watch(sw, watch);
	return false;
}

static void
hold_back(struct outlet *outlet, const void *bytes, size_t length, int fd)
{
	struct message *message;

	if (outlet->backlog_bytes + length > MAX_BACKLOG_BYTES)
		return;
	message = malloc(sizeof(*message) + length);
	if (message == NULL)
		return;
	message->fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	message->length = length;
	memcpy(message->bytes, bytes, length);
	STAILQ_INSERT_TAIL(&outlet->backlog, message, link);
	outlet->backlog_bytes += length;
	rnic_loop_modify(outlet->sw->loop, &outlet->watch, EPOLLOUT);
}

static void
send_to(struct emu_switch *sw, unsigned int station, const void *bytes, size_t length, int fd)
{
	struct outlet *outlet = &sw->outlets[station];
	int error;

	if (!open_outlet(sw, station))
		return;
	error = STAILQ_EMPTY(&outlet->backlog) ? transmit(outlet, bytes, length, fd) : -EAGAIN;
	if (error == -EPIPE || error == -ECONNRESET) {
		/* Another emulator may have taken the station of one that ended. */
		close_outlet(outlet);
		error = open_outlet(sw, station) ? transmit(outlet, bytes, length, fd) : 0;
	}
	if (error == -EAGAIN)
		hold_back(outlet, bytes, length, fd);
}

void
switch_send(struct emu_switch *sw, unsigned int station, const void *message, size_t length, int fd)
{
	if (station < SWITCH_STATIONS) {
		send_to(sw, station, message, length, fd);
		return;
	}
	for (station = 0; station < SWITCH_STATIONS; station++)
		send_to(sw, station, message, length, fd);
}

static void
close_inlet(struct inlet *inlet)
{
	close_watch(inlet->sw, &inlet->watch);
	LIST_REMOVE(inlet, link);
	free(inlet);
}

static void
inlet_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct inlet *inlet = container_of(watch, struct inlet, watch);
	uint64_t message[SWITCH_MAX_MESSAGE / sizeof(uint64_t)];

	for (int i = 0; i < RECEIVE_BURST; i++) {
		union one_descriptor control;
		struct iovec data = {message, sizeof(message)};
		struct msghdr header = {.msg_iov = &data,
					.msg_iovlen = 1,
					.msg_control = &control,
					.msg_controllen = CMSG_LEN(sizeof(int))};
		ssize_t length = recvmsg(watch->fd, &header, MSG_CMSG_CLOEXEC);
		int fd = -1;

		if (length <= 0) {
			if (length == 0 || errno != EAGAIN)
				close_inlet(inlet);
			return;
		}
		if (CMSG_FIRSTHDR(&header) != NULL)
			memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
		inlet->sw->receive(inlet->sw->context, message, length, fd);
	}
}

static void
door_ready(struct rnic_watch *door, uint32_t events __rte_unused)
{
	struct emu_switch *sw = container_of(door, struct emu_switch, door);
	struct inlet *inlet = malloc(sizeof(*inlet));

	if (inlet == NULL)
		return;
	inlet->sw = sw;
	inlet->watch = (struct rnic_watch){
		.fd = accept4(door->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC),
		.ready = inlet_ready,
	};
	LIST_INSERT_HEAD(&sw->inlets, inlet, link);
	if (!is_same_user(inlet->watch.fd) || rnic_loop_add(sw->loop, &inlet->watch, EPOLLIN) < 0)
		close_inlet(inlet);
}

static int
take_station(struct emu_switch *sw)
{
	for (sw->station = 0; sw->station < SWITCH_STATIONS; sw->station++) {
		struct sockaddr_un address;
		socklen_t size = station_address(sw, sw->station, &address);

		if (bind(sw->door.fd, (struct sockaddr *)&address, size) == 0)
			return listen(sw->door.fd, SWITCH_STATIONS) < 0 ? -errno : 0;
		if (errno != EADDRINUSE)
			return -errno;
	}
	return -EUSERS;
}

struct emu_switch *
switch_open(struct emu_dev *dev, const char *medium, switch_receive_fn *receive, void *context)
{
	const char *network = emu_option(dev, "network") ?: getenv("RNIC_EMU_NETWORK");
	struct emu_switch *sw;
	int error;

	if (network == NULL || *network == '\0')
		network = "default";
	if (strlen(network) > SWITCH_MAX_NAME) {
		emu_error(dev, "a network's name has at most %d characters", SWITCH_MAX_NAME);
		return NULL;
	}
	sw = emu_alloc(dev, sizeof(*sw));
	sw->loop = emu_loop(dev);
	sw->receive = receive;
	sw->context = context;
	sw->medium = medium;
	sw->network = network;
	for (unsigned int i = 0; i < SWITCH_STATIONS; i++) {
		sw->outlets[i].watch = (struct rnic_watch){.fd = -1, .ready = outlet_ready};
		sw->outlets[i].sw = sw;
		STAILQ_INIT(&sw->outlets[i].backlog);
	}
	sw->door = (struct rnic_watch){.fd = station_socket(), .ready = door_ready};
	error = sw->door.fd < 0 ? -errno : take_station(sw);
	if (error == 0)
		error = rnic_loop_add(sw->loop, &sw->door, EPOLLIN);
	if (error == 0)
		return sw;
	emu_error(dev, "cannot join network \"%s\": %s", network,
		  error == -EUSERS ? "it is full; name another with --network" : strerror(-error));
	switch_leave(sw);
	return NULL;
}

void
switch_leave(struct emu_switch *sw)
{
	for (struct inlet *inlet = LIST_FIRST(&sw->inlets), *next; inlet != NULL; inlet = next) {
		next = LIST_NEXT(inlet, link);
		close_inlet(inlet);
	}
	for (unsigned int i = 0; i < SWITCH_STATIONS; i++)
		close_outlet(&sw->outlets[i]);
	close_watch(sw, &sw->door);
	free(sw);
}

unsigned int
switch_station(const struct emu_switch *sw)
{
	return sw->station;
}

size_t
switch_backlog(const struct emu_switch *sw)
{
	size_t bytes = 0;

	for (unsigned int i = 0; i < SWITCH_STATIONS; i++)
		bytes += sw->outlets[i].backlog_bytes;
	return bytes;
}
