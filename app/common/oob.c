/* SPDX-License-Identifier: BSD-3-Clause
 * A TCP connection over which two programs swap endpoints.
 */

#include "oob.h"

#include <endian.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_common.h>

#include "base/clock.h"
#include "cli.h"

/* A signal may go to another thread, so a wait looks at app_interrupted() this often. */
#define GLANCE_MS 100

int
app_oob_wait(int fd, short events, uint64_t deadline)
{
	struct pollfd wanted = {fd, events};

	while (!app_interrupted()) {
		uint64_t glance = rnic_deadline_ms(GLANCE_MS);
		struct timespec left = rnic_time_left(RTE_MIN(glance, deadline));

		if (ppoll(&wanted, 1, &left, NULL) > 0)
			return 0;
		if (rnic_now_ns() >= deadline)
			return -ETIMEDOUT;
	}
	return -EINTR;
}

static int
close_with(int fd, int error)
{
	close(fd);
	return error;
}

/* Makes a socket and calls `attach`, which is bind() or connect(), with `addr`. */
static int
open_socket(const struct rnic_addr *addr, __typeof__(bind) *attach)
{
	struct sockaddr_storage name;
	socklen_t length = rnic_addr_to_sockaddr(addr, &name);
	int fd = socket(name.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const int on = 1;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	if (attach(fd, (struct sockaddr *)&name, length) < 0 && errno != EINPROGRESS)
		return close_with(fd, -errno);
	return fd;
}

static int
parse(const char *address, struct rnic_addr *addr)
{
	char text[RNIC_ADDR_STRING_SIZE];

	address += strspn(address, " \t");
	if (address[0] != ':' || strchr(address + 1, ':'))
		return rnic_addr_parse(address, addr);
	snprintf(text, sizeof(text), "127.0.0.1%s", address);
	return rnic_addr_parse(text, addr);
}

int
app_oob_listen(const char *address, struct rnic_addr *bound)
{
	struct sockaddr_storage name = {0};
	socklen_t length = sizeof(name);
	int fd = parse(address, bound);

	if (fd == 0)
		fd = open_socket(bound, bind);
	if (fd < 0)
		return fd;
	if (listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)&name, &length) < 0)
		return close_with(fd, -errno);
	*bound = rnic_addr_from_sockaddr(&name);
	return fd;
}

int
app_oob_accept(int listener, uint64_t deadline)
{
	for (;;) {
		int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC), result;

		if (fd >= 0)
			return fd;
		if (errno != EAGAIN && errno != ECONNABORTED)
			return -errno;
		result = app_oob_wait(listener, POLLIN, deadline);
		if (result < 0)
			return result;
	}
}

int
app_oob_connect(const char *address, uint64_t deadline)
{
	socklen_t length = sizeof(int);
	struct rnic_addr addr;
	int fd = parse(address, &addr), error;

	if (fd == 0)
		fd = open_socket(&addr, connect);
	if (fd < 0)
		return fd;
	error = -app_oob_wait(fd, POLLOUT, deadline);
	if (error == 0)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &length);
	return error == 0 ? fd : close_with(fd, -error);
}

static int
transfer(int fd, char *bytes, size_t length, short direction, uint64_t deadline)
{
	while (length > 0) {
		ssize_t moved = direction == POLLIN
					? recv(fd, bytes, length, MSG_DONTWAIT)
					: send(fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
		int result;

		if (moved > 0) {
			bytes += moved;
			length -= moved;
			continue;
		}
		if (moved == 0 || errno == EPIPE)
			return -ECONNRESET;
		result = errno == EAGAIN ? app_oob_wait(fd, direction, deadline) : -errno;
		if (result < 0)
			return result;
	}
	return 0;
}

int
app_oob_write(int fd, const void *bytes, size_t length, uint64_t deadline)
{
	return transfer(fd, (char *)bytes, length, POLLOUT, deadline);
}

int
app_oob_read(int fd, void *bytes, size_t length, uint64_t deadline)
{
	return transfer(fd, bytes, length, POLLIN, deadline);
}

/* Between host order and the wire's, which is big-endian. */
static struct rnic_endpoint
swapped(struct rnic_endpoint endpoint)
{
	_Static_assert(sizeof(endpoint) == APP_ENDPOINT_SIZE, "an endpoint has no padding");

	endpoint.qp_num = htobe32(endpoint.qp_num);
	endpoint.psn = htobe32(endpoint.psn);
	endpoint.lid = htobe16(endpoint.lid);
	endpoint.mtu = htobe16(endpoint.mtu);
	return endpoint;
}

void
app_endpoint_encode(const struct rnic_endpoint *endpoint, uint8_t bytes[APP_ENDPOINT_SIZE])
{
	struct rnic_endpoint wire = swapped(*endpoint);

	memcpy(bytes, &wire, sizeof(wire));
}

struct rnic_endpoint
app_endpoint_decode(const uint8_t bytes[APP_ENDPOINT_SIZE])
{
	struct rnic_endpoint wire;

	memcpy(&wire, bytes, sizeof(wire));
	return swapped(wire);
}
