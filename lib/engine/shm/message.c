/* SPDX-License-Identifier: BSD-3-Clause
 * The shm link's sockets.
 */

#include "message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

union one_descriptor {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static socklen_t
make_name(enum shm_name kind, uint16_t number, struct sockaddr_un *name)
{
	*name = (struct sockaddr_un){.sun_family = AF_UNIX};
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(name->sun_path + 1, sizeof(name->sun_path) - 1, "rnic/%u/%s/%u", geteuid(),
			kind == SHM_NAME_LID ? "lid" : "port", number);
}

static int
give_up(int fd, int error)
{
	if (fd >= 0)
		close(fd);
	return -error;
}

int
shm_socket_listen(enum shm_name kind, uint16_t number)
{
	struct sockaddr_un name;
	socklen_t length = make_name(kind, number, &name);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&name, length) < 0 || listen(fd, SOMAXCONN) < 0)
		return give_up(fd, errno);
	return fd;
}

int
shm_socket_listen_any(enum shm_name kind, uint16_t first, uint16_t last, uint16_t *number)
{
	uint32_t count = last - first + 1, start = arc4random_uniform(count);
	int fd = -EADDRINUSE;

	for (uint32_t i = 0; i < count && fd == -EADDRINUSE; i++) {
		*number = first + (start + i) % count;
		fd = shm_socket_listen(kind, *number);
	}
	return fd;
}

static int
get_credentials(int fd, struct ucred *peer)
{
	socklen_t length = sizeof(*peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &length);
}

static int
admit(int fd)
{
	struct ucred peer;

	if (get_credentials(fd, &peer) < 0)
		return give_up(fd, errno);
	return peer.uid == geteuid() ? fd : give_up(fd, EACCES);
}

int
shm_socket_connect(enum shm_name kind, uint16_t number)
{
	struct sockaddr_un name;
	socklen_t length = make_name(kind, number, &name);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);

	if (fd < 0 || connect(fd, (struct sockaddr *)&name, length) < 0)
		return give_up(fd, errno);
	return admit(fd);
}

int
shm_socket_accept(int listener)
{
	int fd = accept4(listener, NULL, NULL, SOCKET_FLAGS);

	return fd < 0 ? -errno : admit(fd);
}

int
shm_socket_process(int socket)
{
	struct ucred peer;
	int fd = get_credentials(socket, &peer) ?: (int)syscall(SYS_pidfd_open, peer.pid, 0);

	return fd < 0 ? -errno : fd;
}

/* A full or empty socket, and a peer that has gone, are no news. */
static int
transfer_failed(const char *what)
{
	if (errno == EAGAIN || errno == EPIPE || errno == ECONNRESET || errno == ETOOMANYREFS)
		return -errno;
	return RNIC_FAIL(errno, "cannot %s a peer: %m", what);
}

int
shm_socket_send(int socket, const struct shm_message *message, int fd)
{
	struct iovec data = {(void *)message, sizeof(*message)};
	struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
	union one_descriptor control = {.bytes = {0}};

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof(fd));
		header.msg_control = &control;
		header.msg_controllen = sizeof(control);
	}
	return sendmsg(socket, &header, MSG_NOSIGNAL) < 0 ? transfer_failed("write to") : 0;
}

int
shm_socket_receive(int socket, struct shm_message *message, int *fd)
{
	struct iovec data = {message, sizeof(*message)};
	union one_descriptor control;
	struct msghdr header = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(*fd)), /* the kernel drops any further ones */
	};
	ssize_t length = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);

	*fd = -1;
	/* A reset is reported once, ahead of what the peer had sent. */
	if (length < 0 && errno == ECONNRESET)
		length = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
	if (length < 0)
		return transfer_failed("read from");
	if (header.msg_controllen >= CMSG_LEN(sizeof(*fd)))
		memcpy(fd, control.bytes + CMSG_LEN(0), sizeof(*fd));
	if (length == sizeof(*message) && !(header.msg_flags & MSG_TRUNC))
		return 0;
	length = give_up(*fd, length == 0 ? EPIPE : EPROTO);
	*fd = -1;
	return (int)length;
}

void *
shm_map_file(int fd, uint64_t offset, uint64_t length, bool writable)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;
	void *addr;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) < 0 ||
	    offset > (uint64_t)status.st_size || length > (uint64_t)status.st_size - offset)
		return NULL;
	addr = mmap(NULL, length, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd,
		    (off_t)offset);
	return addr == MAP_FAILED ? NULL : addr;
}
