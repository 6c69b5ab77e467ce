/* SPDX-License-Identifier: BSD-3-Clause
 * What the process holds, for finding leaks. A test that uses this links with the `holdings`
 * dependency, which lets it count DMA maps.
 */

#ifndef TEST_HOLDINGS_H
#define TEST_HOLDINGS_H

#include <stdbool.h>
#include <stddef.h>

struct holdings {
	size_t descriptors;
	size_t heap_bytes;
	size_t rings; /* blocks of DPDK's heap */
	size_t dma_maps;
	size_t threads; /* one that has been joined may count for a moment longer */
	size_t mapped_bytes;
};

/* It is exact with no device open. Libraries keep things from their first use, so warm them up. */
struct holdings count_holdings(void);
void assert_holdings(const struct holdings *before);

/* Whether the process now has more of something. If so, `what` says of what, and how much. */
bool holdings_have_grown(const struct holdings *before, char *what, size_t size);

#endif
