/* SPDX-License-Identifier: BSD-3-Clause
 * The kernel's TCP sockets that carry offloaded connections. Each function returns a socket, or a
 * negative errno. An `mss` of 0 is the kernel's own.
 */
#ifndef RNIC_EMU_LAN_SOCKETS_H
#define RNIC_EMU_LAN_SOCKETS_H

#include <stdint.h>

/* `ipv4` is in network order, and `flags` are those of socket(). */
int lan_tcp_listen(uint32_t ipv4, uint16_t port, int flags, int mss);
/* To 127.0.0.1, without waiting. */
int lan_tcp_connect(uint16_t port, int mss);
/* As socketpair(), but TCP, for its resets and so that the traffic can be captured. */
int lan_tcp_pair(int *far);

#endif
