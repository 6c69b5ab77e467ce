/* SPDX-License-Identifier: BSD-3-Clause
 * IP addresses. rnic.h has the type, and the functions that parse and format it.
 */

#ifndef RNIC_ADDR_H
#define RNIC_ADDR_H

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>

#include "rnic.h"

/* An address as text, in a buffer that lasts to the end of the enclosing block. */
#define RNIC_ADDR_TEXT(addr) rnic_addr_format(addr, (char[RNIC_ADDR_STRING_SIZE]){0})

/* As rnic_addr_parse(), but it logs nothing. */
bool rnic_addr_read(const char *text, struct rnic_addr *addr);

/* `ipv4` is in network byte order, here and below. */
struct rnic_addr rnic_addr_from_ipv4(uint32_t ipv4, uint16_t port);
uint32_t rnic_addr_ipv4(const struct rnic_addr *addr);
bool rnic_addr_is_ipv4(const struct rnic_addr *addr);

/* Whether it is 0.0.0.0 or ::. */
bool rnic_addr_is_any(const struct rnic_addr *addr);
bool rnic_addr_is_loopback(const struct rnic_addr *addr);

/* These ignore the ports. `prefix_len` is that of the 128-bit form. */
bool rnic_addr_same_ip(const struct rnic_addr *a, const struct rnic_addr *b);
bool rnic_addr_same_subnet(const struct rnic_addr *a, const struct rnic_addr *b,
			   unsigned int prefix_len);

#endif
