/* SPDX-License-Identifier: BSD-3-Clause
 * Memory that another process can map: each allocation is a memfd, sealed against resizing.
 * Thread-safe.
 */

#ifndef RNIC_PAGES_H
#define RNIC_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A mapping and the file behind it. */
struct rnic_pages {
	void *addr;
	size_t length; /* whole pages */
	size_t page_size;
	int fd;
	uint64_t offset; /* of `addr` in the file */
};

/*
 * Makes zeroed pages, on `numa_node` (-1: any) if it has room. They are hugepages if some can be
 * faulted in and `length` fills at least half of one. Small pages are committed when touched.
 */
int rnic_pages_create(size_t length, int numa_node, struct rnic_pages *pages);
/* The same on small pages alone, for a table that stays mostly untouched. */
int rnic_pages_create_sparse(size_t length, int numa_node, struct rnic_pages *pages);
/* The caller may have closed the descriptor and set it to -1. */
void rnic_pages_destroy(struct rnic_pages *pages);

/* The same, in a registry that can be searched by address. This is rnic_mem_alloc()'s memory. */
int rnic_pages_alloc(size_t length, int numa_node, void **addr);
int rnic_pages_free(void *addr);

/* Finds the allocation that holds all of a range. Its descriptor stays the registry's. */
bool rnic_pages_find(const void *addr, size_t length, struct rnic_pages *pages);

/* The same for DPDK's heap: `pages` become those under the range, if one file holds them all. */
bool rnic_pages_find_in_eal(const void *addr, size_t length, struct rnic_pages *pages);

/* Whether a hugepage of the default size can be had now. */
bool rnic_hugepages_usable(void);

/* Says that ordinary pages stand in for hugepages, the first time that it is called. */
void rnic_note_no_hugepages(void);

#endif
