/* SPDX-License-Identifier: BSD-3-Clause
 * A listening socket, which waits out a want of descriptors.
 */

#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "internal.h"

#define ENTRIES_PER_TURN 64
#define DOOR_PAUSE_NS    (100 * RNIC_NS_PER_MS)

static void
door_reopens(struct rnic_timer *timer)
{
	struct shm_door *door = container_of(timer, struct shm_door, pause);

	rnic_loop_modify(door->host->loop, &door->watch, EPOLLIN);
}

static void
door_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct shm_door *door = container_of(watch, struct shm_door, watch);
	struct shm_host *host = door->host;

	for (int i = 0; i < ENTRIES_PER_TURN; i++) {
		int fd = shm_socket_accept(watch->fd);

		if (fd == -EAGAIN)
			return;
		if (fd >= 0) {
			door->entered(door, fd);
		} else if (fd == -EACCES) {
			host->counts.strangers++;
		} else {
			RNIC_LOG(WARNING, "a peer must wait: %s%s", strerror(-fd),
				 fd == -EMFILE ? "; raise the limit with \"ulimit -n\"" : "");
			rnic_loop_modify(host->loop, watch, 0);
			rnic_loop_set_timer(host->loop, &door->pause,
					    rnic_now_ns() + DOOR_PAUSE_NS);
			return;
		}
	}
}

int
shm_door_open(struct shm_door *door, struct shm_host *host, int fd)
{
	int ret;

	door->watch = (struct rnic_watch){fd, door_ready};
	door->pause = (struct rnic_timer){.expired = door_reopens};
	ret = rnic_loop_add(host->loop, &door->watch, EPOLLIN);
	if (ret < 0)
		close(fd);
	else
		door->host = host;
	return ret;
}

void
shm_door_close(struct shm_door *door)
{
	if (!door->host)
		return;
	rnic_loop_cancel_timer(door->host->loop, &door->pause);
	rnic_loop_remove(door->host->loop, &door->watch);
	/* Refuses callers even if a forked child still has the socket. */
	shutdown(door->watch.fd, SHUT_RDWR);
	close(door->watch.fd);
	door->host = NULL;
}
