/* SPDX-License-Identifier: BSD-3-Clause
 * What the process holds, for finding leaks. A test that uses this links with the `holdings`
 * dependency, which lets it count DMA maps.
 */

#ifndef TEST_HOLDINGS_H
#define TEST_HOLDINGS_H

#include <stddef.h>

struct holdings {
	size_t descriptors;
	size_t heap_bytes; /* 0 under AddressSanitizer, which has its own check */
	size_t rings;      /* blocks of DPDK's heap */
	size_t dma_maps;
};

/* It is exact with no device open. Libraries keep things from their first use, so warm them up. */
struct holdings count_holdings(void);
void assert_holdings(const struct holdings *before);

#endif
