/* SPDX-License-Identifier: BSD-3-Clause
 * qemu-user takes most advice about memory, and does nothing.
 */

#ifndef TEST_NEEDS_MADVISE_H
#define TEST_NEEDS_MADVISE_H

#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

/* Skips the test there. Linux itself refuses to populate the page at address 0. */
static inline void
needs_madvise(void)
{
	if (madvise(NULL, getpagesize(), MADV_POPULATE_WRITE) != 0)
		return;
	print_message("# madvise() is ignored here, as under qemu-user\n");
	skip();
}

#endif
