/* SPDX-License-Identifier: BSD-3-Clause
 * Whether this process can touch memory that it was given. A false result leaves errno set.
 */

#ifndef RNIC_MAPPED_H
#define RNIC_MAPPED_H

#include <stdbool.h>
#include <stddef.h>

/* Whether all of the range can be read, or written, now. This faults it in. */
bool rnic_memory_is_accessible(void *addr, size_t length, bool write);

/*
 * The same, but it tries the rights of the first and last pages only. So it is as quick for 4 GiB
 * as for 4 KiB, and sparse memory stays sparse.
 */
bool rnic_memory_looks_accessible(void *addr, size_t length, bool write);

#endif
