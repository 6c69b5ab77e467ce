/* SPDX-License-Identifier: BSD-3-Clause
 * The page list of a region. Its IOVAs are contiguous, so its pages may be larger than the host's.
 */

#ifndef RNIC_PMD_PAGES_H
#define RNIC_PMD_PAGES_H

#include <stdint.h>

#define RNIC_HW_MIN_PAGE_SHIFT 12

static inline uint64_t
rnic_hw_page_count(uint64_t address, uint64_t length, unsigned int shift)
{
	return ((address + length - 1) >> shift) - (address >> shift) + 1;
}

/*
 * A card takes an offset within a page from the virtual address, so the two addresses must agree
 * in those bits. Within that, pages grow until there are no more than `few`.
 */
static inline unsigned int
rnic_hw_page_shift(uint64_t va, uint64_t iova, uint64_t length, unsigned int max_shift,
		   uint64_t few)
{
	unsigned int shift = RNIC_HW_MIN_PAGE_SHIFT;

	while (shift < max_shift && !((va ^ iova) >> shift & 1) &&
	       rnic_hw_page_count(va, length, shift) > few)
		shift++;
	return shift;
}

#endif
