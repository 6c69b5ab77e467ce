/* SPDX-License-Identifier: BSD-3-Clause
 * IP addresses.
 */

#include "addr.h"

#include <arpa/inet.h>
#include <strings.h>

#include "log.h"
#include "text.h"

#define IPV4_OFFSET 12

static const uint8_t ipv4_prefix[IPV4_OFFSET] = {[10] = 0xff, [11] = 0xff};

struct rnic_addr
rnic_addr_from_ipv4(uint32_t ipv4, uint16_t port)
{
	struct rnic_addr addr = {.port = port};

	memcpy(addr.ip, ipv4_prefix, IPV4_OFFSET);
	memcpy(addr.ip + IPV4_OFFSET, &ipv4, sizeof(ipv4));
	return addr;
}

uint32_t
rnic_addr_ipv4(const struct rnic_addr *addr)
{
	uint32_t ipv4;

	memcpy(&ipv4, addr->ip + IPV4_OFFSET, sizeof(ipv4));
	return ipv4;
}

bool
rnic_addr_is_ipv4(const struct rnic_addr *addr)
{
	return memcmp(addr->ip, ipv4_prefix, IPV4_OFFSET) == 0;
}

bool
rnic_addr_is_any(const struct rnic_addr *addr)
{
	if (rnic_addr_is_ipv4(addr))
		return rnic_addr_ipv4(addr) == htonl(INADDR_ANY);
	return memcmp(addr->ip, &in6addr_any, sizeof(addr->ip)) == 0;
}

bool
rnic_addr_is_loopback(const struct rnic_addr *addr)
{
	if (rnic_addr_is_ipv4(addr))
		return addr->ip[IPV4_OFFSET] == IN_LOOPBACKNET;
	return memcmp(addr->ip, &in6addr_loopback, sizeof(addr->ip)) == 0;
}

bool
rnic_addr_same_ip(const struct rnic_addr *a, const struct rnic_addr *b)
{
	return memcmp(a->ip, b->ip, sizeof(a->ip)) == 0;
}

bool
rnic_addr_same_subnet(const struct rnic_addr *a, const struct rnic_addr *b, unsigned int prefix_len)
{
	unsigned int bytes = prefix_len / 8, bits = prefix_len % 8;

	return memcmp(a->ip, b->ip, bytes) == 0 &&
	       (bits == 0 || (a->ip[bytes] ^ b->ip[bytes]) >> (8 - bits) == 0);
}

unsigned int
rnic_addr_to_sockaddr(const struct rnic_addr *addr, struct sockaddr_storage *sockaddr)
{
	struct sockaddr_in v4 = {AF_INET, htons(addr->port), {rnic_addr_ipv4(addr)}};
	struct sockaddr_in6 v6 = {AF_INET6, htons(addr->port)};

	memset(sockaddr, 0, sizeof(*sockaddr));
	if (rnic_addr_is_ipv4(addr)) {
		memcpy(sockaddr, &v4, sizeof(v4));
		return sizeof(v4);
	}
	memcpy(&v6.sin6_addr, addr->ip, sizeof(addr->ip));
	memcpy(sockaddr, &v6, sizeof(v6));
	return sizeof(v6);
}

struct rnic_addr
rnic_addr_from_sockaddr(const void *sockaddr)
{
	struct rnic_addr addr = {0};
	struct sockaddr_in6 v6;
	struct sockaddr_in v4;
	sa_family_t family;

	memcpy(&family, sockaddr, sizeof(family));
	if (family == AF_INET) {
		memcpy(&v4, sockaddr, sizeof(v4));
		addr = rnic_addr_from_ipv4(v4.sin_addr.s_addr, ntohs(v4.sin_port));
	} else if (family == AF_INET6) {
		memcpy(&v6, sockaddr, sizeof(v6));
		memcpy(addr.ip, &v6.sin6_addr, sizeof(addr.ip));
		addr.port = ntohs(v6.sin6_port);
	}
	return addr;
}

static bool
parse_ip(const char *text, struct rnic_addr *addr)
{
	uint32_t ipv4 = htonl(INADDR_LOOPBACK);

	*addr = (struct rnic_addr){0};
	if (strcasecmp(text, "localhost") == 0 || inet_pton(AF_INET, text, &ipv4) == 1) {
		*addr = rnic_addr_from_ipv4(ipv4, 0);
		return true;
	}
	return *text == '\0' || inet_pton(AF_INET6, text, addr->ip) == 1;
}

/* Cuts the port off `text` and returns it, or NULL. Only brackets give an IPv6 address one. */
static char *
split_port(char **text)
{
	char *colon = strrchr(*text, ':'), *bracket = strchr(*text, ']');

	if (**text == '[' && bracket && (bracket[1] == '\0' || bracket + 1 == colon)) {
		*bracket = '\0';
		(*text)++;
		return bracket[1] ? colon + 1 : NULL;
	}
	if (!colon || colon != strchr(*text, ':'))
		return NULL;
	*colon = '\0';
	return colon + 1;
}

bool
rnic_addr_read(const char *text, struct rnic_addr *addr)
{
	char copy[2 * RNIC_ADDR_STRING_SIZE], *ip, *port_text;
	uint64_t port = 0;

	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return false;
	ip = rnic_trim(copy);
	port_text = split_port(&ip);
	if (!parse_ip(rnic_trim(ip), addr) ||
	    (port_text && (!rnic_parse_number(port_text, &port) || port > UINT16_MAX)))
		return false;
	addr->port = (uint16_t)port;
	return true;
}

int
rnic_addr_parse(const char *text, struct rnic_addr *addr)
{
	if (text && rnic_addr_read(text, addr))
		return 0;
	return RNIC_FAIL(EINVAL,
			 "\"%s\" is not an address: write it in numbers, with a port up to 65535, "
			 "such as 192.0.2.1:7000 or [2001:db8::1]:7000",
			 text ? text : "");
}

char *
rnic_addr_format(const struct rnic_addr *addr, char text[RNIC_ADDR_STRING_SIZE])
{
	bool ipv4 = rnic_addr_is_ipv4(addr);
	char ip[INET6_ADDRSTRLEN];

	inet_ntop(ipv4 ? AF_INET : AF_INET6, addr->ip + (ipv4 ? IPV4_OFFSET : 0), ip, sizeof(ip));
	if (addr->port == 0)
		snprintf(text, RNIC_ADDR_STRING_SIZE, "%s", ip);
	else
		snprintf(text, RNIC_ADDR_STRING_SIZE, ipv4 ? "%s:%u" : "[%s]:%u", ip, addr->port);
	return text;
}
