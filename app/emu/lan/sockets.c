/* SPDX-License-Identifier: BSD-3-Clause */

#include "sockets.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "lan.h"

static int
give_up(int fd)
{
	int error = errno;

	if (fd >= 0)
		close(fd);
	return -error;
}

/* An accepted socket inherits the options. */
static int
tcp_socket(int flags, int mss)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), on = 1;

	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0 ||
	    setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &mss, sizeof(mss)) < 0)
		return give_up(fd);
	return fd;
}

int
lan_tcp_listen(uint32_t ipv4, uint16_t port, int flags, int mss)
{
	struct sockaddr_in address = {AF_INET, htons(port), {ipv4}};
	int fd = tcp_socket(flags, mss), reuse = port != 0;

	if (fd < 0)
		return fd;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof(reuse)) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return give_up(fd);
	return fd;
}

int
lan_tcp_connect(uint16_t port, int mss)
{
	struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
	int fd = tcp_socket(SOCK_NONBLOCK, mss);

	if (fd < 0)
		return fd;
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 && errno != EINPROGRESS)
		return give_up(fd);
	return fd;
}

static uint16_t
local_port(int fd)
{
	struct sockaddr_in address = {0};
	socklen_t size = sizeof(address);

	getsockname(fd, (struct sockaddr *)&address, &size);
	return ntohs(address.sin_port);
}

/* Accepts the connection that `near` made, and no other that found the port meanwhile. */
static int
accept_own(int door, int near)
{
	static const struct timeval patience = {.tv_sec = 5};
	struct sockaddr_in peer = {0};
	socklen_t size = sizeof(peer);
	int far;

	setsockopt(door, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	far = accept4(door, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (far < 0)
		return -errno;
	if (peer.sin_addr.s_addr == htonl(INADDR_LOOPBACK) &&
	    ntohs(peer.sin_port) == local_port(near))
		return far;
	close(far);
	return -ECONNABORTED;
}

int
lan_tcp_pair(int *far)
{
	int door = lan_tcp_listen(htonl(INADDR_LOOPBACK), 0, 0, 0), near;

	if (door < 0)
		return door;
	near = lan_tcp_connect(local_port(door), 0);
	*far = near < 0 ? near : accept_own(door, near);
	close(door);
	if (*far >= 0)
		return near;
	if (near >= 0)
		close(near);
	return *far;
}

void
lan_reset(int fd)
{
	static const struct linger at_once = {.l_onoff = 1};

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
	close(fd);
}
