/* SPDX-License-Identifier: BSD-3-Clause
 * Keeps ranges in the C library's balanced tree, where two that overlap compare equal.
 */
#include "spans.h"

#include <errno.h>
#include <search.h>

static int
compare(const void *left, const void *right)
{
	const struct rnic_span *a = left, *b = right;

	return (a->first > b->last) - (a->last < b->first);
}

int
rnic_spans_insert(struct rnic_spans *spans, struct rnic_span *span)
{
	struct rnic_span **node = tsearch(span, &spans->root, compare);

	if (node == NULL)
		return -ENOMEM;
	if (*node != span)
		return -EEXIST;
	spans->count++;
	return 0;
}

void
rnic_spans_remove(struct rnic_spans *spans, struct rnic_span *span)
{
	tdelete(span, &spans->root, compare);
	spans->count--;
}

struct rnic_span *
rnic_spans_find(const struct rnic_spans *spans, uint64_t first, uint64_t last)
{
	struct rnic_span key = {first, last};
	struct rnic_span **node = tfind(&key, &spans->root, compare);

	return node != NULL ? *node : NULL;
}
