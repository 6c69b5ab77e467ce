/* SPDX-License-Identifier: BSD-3-Clause
 * A set of address ranges that do not overlap, with lookups in logarithmic time.
 */
#ifndef RNIC_SPANS_H
#define RNIC_SPANS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Embedded in its owner. Both ends are inside, so that a range may reach 2^64 - 1. */
struct rnic_span {
	uint64_t first, last;
};

/* Empty when zeroed. */
struct rnic_spans {
	void *root;
	size_t count;
};

/* False if the size is zero or the range would wrap. */
static inline bool
rnic_span_init(struct rnic_span *span, uint64_t first, uint64_t size)
{
	span->first = first;
	span->last = first + size - 1;
	return size != 0 && span->last >= first;
}

/* Returns 0, -EEXIST if it overlaps a member, or -ENOMEM. */
int rnic_spans_insert(struct rnic_spans *spans, struct rnic_span *span);
void rnic_spans_remove(struct rnic_spans *spans, struct rnic_span *span);

/* Any one member that overlaps first..last, or NULL. */
struct rnic_span *rnic_spans_find(const struct rnic_spans *spans, uint64_t first, uint64_t last);

#endif
