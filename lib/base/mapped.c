/* SPDX-License-Identifier: BSD-3-Clause
 * Asks the kernel about memory, where touching it could raise a signal.
 */

#include "mapped.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_common.h>

bool
rnic_memory_is_accessible(void *addr, size_t length, bool write)
{
	void *page = RTE_PTR_ALIGN_FLOOR(addr, (uintptr_t)getpagesize());

	return madvise(page, RTE_PTR_DIFF(addr, page) + length,
		       write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0;
}

bool
rnic_memory_looks_accessible(void *addr, size_t length, bool write)
{
	uintptr_t page = getpagesize();
	void *first = RTE_PTR_ALIGN_FLOOR(addr, page);
	void *last = RTE_PTR_ALIGN_FLOOR(RTE_PTR_ADD(addr, length - 1), page);

	if ((uintptr_t)addr + (length - 1) < (uintptr_t)addr) {
		errno = EFAULT;
		return false;
	}
	if (RTE_PTR_DIFF(last, first) <= page)
		return rnic_memory_is_accessible(addr, length, write);
	/* msync() finds the holes. */
	return msync(first, RTE_PTR_DIFF(last, first) + page, MS_ASYNC) == 0 &&
	       rnic_memory_is_accessible(first, 1, write) &&
	       rnic_memory_is_accessible(last, 1, write);
}
