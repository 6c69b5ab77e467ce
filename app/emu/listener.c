/* SPDX-License-Identifier: BSD-3-Clause
 * Binds the card's socket and lets clients in.
 */
#include "listener.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_common.h>

#define BACKLOG 8

/* An abstract socket has no file mode, so the peer's user is checked as well. */
static void
accept_client(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct emu_listener *listener = container_of(watch, struct emu_listener, watch);
	int fd = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return;
	if (rnic_vfu_peer_is_own_user(fd)) {
		emu_dev_attach(listener->dev, fd);
	} else {
		emu_error(listener->dev, "refused a client of another user");
		close(fd);
	}
}

/* What a server that was killed leaves behind: a socket's file on which nobody listens. */
static bool
is_stale(const char *path)
{
	struct stat status;
	int fd;

	if (path[0] == '@' || lstat(path, &status) < 0 || !S_ISSOCK(status.st_mode))
		return false;
	fd = rnic_vfu_connect(path);
	if (fd >= 0)
		close(fd);
	return fd == -ECONNREFUSED;
}

static int
bind_privately(int fd, const char *path)
{
	struct sockaddr_un address;
	int len = rnic_vfu_address(path, &address);

	if (len < 0)
		return len;
	if (is_stale(path))
		unlink(path);
	/* Linux gives the file the socket's own mode. */
	if (fchmod(fd, S_IRUSR | S_IWUSR) < 0 || bind(fd, (struct sockaddr *)&address, len) < 0)
		return -errno;
	return 0;
}

bool
emu_listener_open(struct emu_listener *listener, struct emu_dev *dev, const char *path)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int ret = fd < 0 ? -errno : bind_privately(fd, path);

	*listener = (struct emu_listener){{fd, accept_client}, dev, path};
	if (ret == 0) {
		ret = listen(fd, BACKLOG) < 0 ? -errno
					      : rnic_loop_add(dev->loop, &listener->watch, EPOLLIN);
		if (ret == 0)
			return true;
		emu_listener_close(listener);
	} else if (fd >= 0) {
		close(fd);
	}
	emu_error(dev, "cannot listen on \"%s\": %s; give --socket another path", path,
		  strerror(-ret));
	return false;
}

void
emu_listener_close(struct emu_listener *listener)
{
	if (listener->path[0] != '@')
		unlink(listener->path);
	rnic_loop_remove(listener->dev->loop, &listener->watch);
	close(listener->watch.fd);
}
