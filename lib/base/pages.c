/* SPDX-License-Identifier: BSD-3-Clause
 * Memory that another process can map.
 */

#include "pages.h"

#include <fcntl.h>
#include <limits.h>
#include <numaif.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_common.h>
#include <rte_memory.h>

#include "log.h"
#include "spans.h"

#define MAX_LENGTH     (UINT64_C(1) << 46)
#define MAX_NUMA_NODES 1024

struct allocation {
	struct rnic_span addresses;
	struct rnic_pages pages;
};

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rnic_spans registry;

/* Makes an empty file, and learns its page size. */
static int
open_file(bool huge, struct rnic_pages *pages)
{
	unsigned int flags = MFD_CLOEXEC | MFD_ALLOW_SEALING | (huge ? MFD_HUGETLB : 0);
	struct stat status;

	*pages = (struct rnic_pages){.fd = memfd_create("rnic", flags)};
	if (pages->fd < 0 || fstat(pages->fd, &status) < 0)
		return -1;
	pages->page_size = huge ? (size_t)status.st_blksize : (size_t)getpagesize();
	return 0;
}

/* Not with libnuma's masks: it ends the process when it cannot allocate one. */
static void
prefer_node(const struct rnic_pages *pages, int node)
{
	unsigned long mask[MAX_NUMA_NODES / LONG_BIT] = {0};

	if (node < 0 || node >= MAX_NUMA_NODES)
		return;
	mask[node / LONG_BIT] = 1UL << node % LONG_BIT;
	mbind(pages->addr, pages->length, MPOL_PREFERRED, mask, MAX_NUMA_NODES + 1, 0);
}

static int
map_file(size_t length, int numa_node, struct rnic_pages *pages)
{
	void *addr;

	pages->length = RTE_ALIGN_CEIL(length, pages->page_size);
	if (ftruncate(pages->fd, (off_t)pages->length) < 0 ||
	    fcntl(pages->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return -1;
	addr = mmap(NULL, pages->length, PROT_READ | PROT_WRITE, MAP_SHARED, pages->fd, 0);
	if (addr == MAP_FAILED)
		return -1;
	pages->addr = addr;
	prefer_node(pages, numa_node);
	return 0;
}

/*
 * A container may forbid hugepages that look free, and touching one then raises SIGBUS. Faulting
 * them in with madvise() gives an error instead.
 */
static bool
map_hugepages(size_t length, int numa_node, struct rnic_pages *pages)
{
	return map_file(length, numa_node, pages) == 0 &&
	       madvise(pages->addr, pages->length, MADV_POPULATE_WRITE) == 0;
}

bool
rnic_hugepages_usable(void)
{
	struct rnic_pages pages;
	bool usable = open_file(true, &pages) == 0 && map_hugepages(1, -1, &pages);

	rnic_pages_destroy(&pages);
	return usable;
}

void
rnic_note_no_hugepages(void)
{
	static bool noted;

	if (!__atomic_exchange_n(&noted, true, __ATOMIC_RELAXED))
		RNIC_LOG(NOTICE, "no hugepages are free, so ordinary pages are used; "
				 "\"dpdk-hugepages.py --setup 1G\" reserves some");
}

int
rnic_pages_create(size_t length, int numa_node, struct rnic_pages *pages)
{
	if (length == 0 || length > MAX_LENGTH)
		return RNIC_FAIL(length ? ENOMEM : EINVAL, "cannot allocate %zu bytes", length);
	if (open_file(true, pages) == 0 && length >= pages->page_size / 2) {
		if (map_hugepages(length, numa_node, pages))
			return 0;
		rnic_note_no_hugepages();
	}
	rnic_pages_destroy(pages);
	return rnic_pages_create_sparse(length, numa_node, pages);
}

int
rnic_pages_create_sparse(size_t length, int numa_node, struct rnic_pages *pages)
{
	int ret;

	if (open_file(false, pages) == 0 && map_file(length, numa_node, pages) == 0)
		return 0;
	ret = RNIC_FAIL(errno, "cannot allocate %zu bytes: %m%s", length,
			errno == EMFILE ? "; raise the limit with \"ulimit -n\"" : "");
	rnic_pages_destroy(pages);
	return ret;
}

void
rnic_pages_destroy(struct rnic_pages *pages)
{
	if (pages->addr)
		munmap(pages->addr, pages->length);
	if (pages->fd >= 0)
		close(pages->fd);
	*pages = (struct rnic_pages){.fd = -1};
}

static struct allocation *
find_allocation(const void *addr)
{
	RTE_BUILD_BUG_ON(offsetof(struct allocation, addresses) != 0);
	return (struct allocation *)rnic_spans_find(&registry, (uintptr_t)addr, (uintptr_t)addr);
}

int
rnic_pages_alloc(size_t length, int numa_node, void **addr)
{
	struct allocation *allocation;
	struct rnic_pages pages;
	int ret = rnic_pages_create(length, numa_node, &pages);

	if (ret < 0)
		return ret;
	allocation = malloc(sizeof(*allocation));
	if (allocation) {
		allocation->pages = pages;
		rnic_span_init(&allocation->addresses, (uintptr_t)pages.addr, pages.length);
		pthread_mutex_lock(&registry_lock);
		ret = rnic_spans_insert(&registry, &allocation->addresses);
		pthread_mutex_unlock(&registry_lock);
	}
	if (!allocation || ret < 0) {
		free(allocation);
		rnic_pages_destroy(&pages);
		return RNIC_FAIL(ENOMEM, "out of memory to record an allocation");
	}
	*addr = pages.addr;
	return 0;
}

int
rnic_pages_free(void *addr)
{
	struct allocation *allocation;

	pthread_mutex_lock(&registry_lock);
	allocation = find_allocation(addr);
	if (allocation && allocation->pages.addr == addr)
		rnic_spans_remove(&registry, &allocation->addresses);
	else
		allocation = NULL;
	pthread_mutex_unlock(&registry_lock);
	if (!allocation)
		return RNIC_FAIL(EINVAL, "%p is not from rnic_mem_alloc(), or is already freed",
				 addr);
	rnic_pages_destroy(&allocation->pages);
	free(allocation);
	return 0;
}

bool
rnic_pages_find(const void *addr, size_t length, struct rnic_pages *pages)
{
	const struct allocation *found;
	bool holds;

	pthread_mutex_lock(&registry_lock);
	found = find_allocation(addr);
	holds = found && length <= found->pages.length - RTE_PTR_DIFF(addr, found->pages.addr);
	if (holds)
		*pages = found->pages;
	pthread_mutex_unlock(&registry_lock);
	return holds;
}

/* The file behind one of the EAL's pages, or -1. */
static int
eal_page_file(const void *addr, const struct rte_memseg_list *list, size_t *offset)
{
	const struct rte_memseg *page = rte_mem_virt2memseg(addr, list);

	if (!page || !page->addr || rte_memseg_get_fd_offset(page, offset) < 0)
		return -1;
	return rte_memseg_get_fd(page);
}

bool
rnic_pages_find_in_eal(const void *addr, size_t length, struct rnic_pages *pages)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list(addr);
	size_t first_offset = 0, last_offset = 0;

	if (!list || list->external || length == 0 ||
	    length > list->len - RTE_PTR_DIFF(addr, list->base_va))
		return false;
	pages->page_size = list->page_sz;
	pages->addr = RTE_PTR_ALIGN_FLOOR((void *)addr, pages->page_size);
	pages->length = RTE_ALIGN_CEIL(RTE_PTR_DIFF(addr, pages->addr) + length, pages->page_size);
	pages->fd = eal_page_file(addr, list, &first_offset);
	pages->offset = first_offset;
	return pages->fd >= 0 &&
	       eal_page_file(RTE_PTR_ADD(addr, length - 1), list, &last_offset) == pages->fd &&
	       last_offset - first_offset == pages->length - pages->page_size;
}
