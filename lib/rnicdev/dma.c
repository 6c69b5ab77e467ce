/* SPDX-License-Identifier: BSD-3-Clause
 * Memory for a card's rings.
 */

#include <unistd.h>

#include <rte_malloc.h>

#include "rnic_driver.h"
#include "vfio/vfio.h"

static void *
allocate_near(struct rnic_dev *dev, size_t length, size_t align)
{
	static bool warned;
	int node = dev->info.numa_node;
	void *addr = node >= 0 ? rte_zmalloc_socket("rnic", length, align, node) : NULL;

	if (addr)
		return addr;
	addr = rte_zmalloc("rnic", length, align);
	if (addr && node >= 0 && !__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
		RNIC_LOG(WARNING,
			 "%s: NUMA node %d has no free hugepages, so rings are on another; "
			 "\"dpdk-hugepages.py --node %d --reserve 1G\" reserves some",
			 dev->info.name, node, node);
	return addr;
}

int
rnic_dma_alloc(struct rnic_dev *dev, size_t length, size_t align, struct rnic_dma *dma)
{
	size_t page = getpagesize();
	int ret;

	*dma = (struct rnic_dma){.length = RTE_ALIGN_CEIL(length, page)};
	/*
	 * Each aligned block leaves a gap of less than a page, and DPDK would look at them all for
	 * a block of one page. It keeps those that are larger on another list.
	 */
	dma->addr = allocate_near(dev, RTE_MAX(dma->length, page + 1), RTE_MAX(align, page));
	if (!dma->addr)
		return RNIC_FAIL(ENOMEM,
				 "%s: DPDK's heap has no %zu bytes for a ring; reserve more "
				 "hugepages with dpdk-hugepages.py, or raise the EAL's -m",
				 dev->info.name, dma->length);
	ret = rnic_vfio_dma_map(dev->pci, dma->addr, dma->length, true, &dma->iova);
	if (ret < 0) {
		rte_free(dma->addr);
		*dma = (struct rnic_dma){0};
	}
	return ret;
}

void
rnic_dma_free(struct rnic_dev *dev, struct rnic_dma *dma)
{
	if (!dma->addr)
		return;
	rnic_vfio_dma_unmap(dev->pci, dma->iova, dma->length);
	rte_free(dma->addr);
	*dma = (struct rnic_dma){0};
}
