/* SPDX-License-Identifier: BSD-3-Clause
 * membarrier(2), which lets the hot side of a handshake do without a fence.
 */

#ifndef RNIC_MEMBARRIER_H
#define RNIC_MEMBARRIER_H

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Takes a MEMBARRIER_CMD_REGISTER_*. Returns -1 and sets errno if the kernel refuses. */
static inline int
rnic_membarrier_register(int command)
{
	return (int)syscall(SYS_membarrier, command, 0, 0);
}

/*
 * A full barrier in every running thread that the registered `command` reaches. Going on without it
 * would corrupt memory, so this outwaits a kernel that cannot allocate its mask of CPUs.
 */
static inline void
rnic_membarrier(int command)
{
	while (syscall(SYS_membarrier, command, 0, 0) < 0 && errno == ENOMEM)
		usleep(1);
}

#endif
