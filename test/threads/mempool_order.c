/* SPDX-License-Identifier: BSD-3-Clause
 * DPDK is not built with ThreadSanitizer, which so does not see a mempool pass an mbuf from one
 * thread to the next. These operations pass it through DPDK's own, and tell that of each mbuf
 * alone.
 */

#include "mempool_order.h"

#include <rte_mempool.h>

/* NULL without the sanitizer. */
void __tsan_acquire(void *addr) __attribute__((weak));
void __tsan_release(void *addr) __attribute__((weak));

static struct rte_mempool_ops real;

static int
enqueue(struct rte_mempool *pool, void *const *objects, unsigned int n)
{
	for (unsigned int i = 0; i < n; i++)
		__tsan_release(objects[i]);
	return real.enqueue(pool, objects, n);
}

static int
dequeue(struct rte_mempool *pool, void **objects, unsigned int n)
{
	int ret = real.dequeue(pool, objects, n);

	for (unsigned int i = 0; ret == 0 && i < n; i++)
		__tsan_acquire(objects[i]);
	return ret;
}

void
show_mempool_order(void)
{
	for (uint32_t i = 0; __tsan_acquire && i < rte_mempool_ops_table.num_ops; i++) {
		struct rte_mempool_ops *ops = &rte_mempool_ops_table.ops[i];

		if (strcmp(ops->name, RTE_MBUF_DEFAULT_MEMPOOL_OPS) == 0) {
			real = *ops;
			ops->enqueue = enqueue;
			ops->dequeue = dequeue;
		}
	}
}
