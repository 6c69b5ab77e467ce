/* SPDX-License-Identifier: BSD-3-Clause
 * An shm end whose peer is a child process. Each of the two has its own `end`.
 */

#ifndef TEST_SHM_PEER_H
#define TEST_SHM_PEER_H

#include <signal.h>
#include <sys/wait.h>

#include "shm_end.h"

/* What the peer is told, once our end listens. */
struct invitation {
	struct rnic_addr addr;
	struct target target;
	uint16_t lid;
};

extern struct end end;
extern struct invitation invitation;
extern pid_t peer;
extern int line; /* a socket to the other process */

/* Forks before this process has a thread, and then opens our end. `life` awaits invite(). */
void start_peer(void (*life)(void), enum memory memory);
void invite(void);
/* Invites the peer, and accepts its join(). */
void accept_peer(uint8_t ack_timeout);
void join(void);
/* Each hear() waits for a tell() of the other process. */
void tell(void);
void hear(void);
/* Returns the status from waitpid(). */
int await_peer(int options);
int clean_up(void **state);

/* The process's descriptors, and its mappings of rnic's files. */
int count_resources(void);

#endif
