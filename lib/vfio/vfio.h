/* SPDX-License-Identifier: BSD-3-Clause
 * One PCI function, reached through kernel VFIO or a vfio-user server.
 *
 * Register accesses are thread-safe. The caller serialises the other calls. Failures return
 * RNIC_FAIL(), with the cause and the cure.
 */

#ifndef RNIC_VFIO_H
#define RNIC_VFIO_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rte_byteorder.h>
#include <rte_io.h>

struct rnic_vfio;

struct rnic_vfio_identity {
	uint16_t vendor;
	uint16_t device;
	int numa_node; /* -1 for any */
};

struct rnic_bar {
	uint8_t *mapped; /* NULL if accesses travel as messages */
	uint64_t size;
	struct rnic_vfio *vfio;
	unsigned int index;
};

/* Reads what the function at "0000:01:00.4" is, without touching it. */
int rnic_vfio_identify(const char *address, struct rnic_vfio_identity *identity);

/* Each claims the function, resets it, and turns on memory decoding and bus mastering. */
int rnic_vfio_open_kernel(const char *address, struct rnic_vfio **out);
int rnic_vfio_open_user(const char *path, struct rnic_vfio **out);

/* Stops the function's DMA and releases everything. In a forked child it does nothing. */
void rnic_vfio_close(struct rnic_vfio *vfio);

/*
 * A vfio-user function has a thread that answers the server. It starts on the opener's CPUs, and
 * should be moved off any that busy-polls.
 */
void rnic_vfio_set_cpus(struct rnic_vfio *vfio, const cpu_set_t *cpus);

const struct rnic_vfio_identity *rnic_vfio_identity(const struct rnic_vfio *vfio);
int rnic_vfio_reset(struct rnic_vfio *vfio);
int rnic_vfio_config_read(struct rnic_vfio *vfio, uint32_t offset, void *data, size_t length);
int rnic_vfio_config_write(struct rnic_vfio *vfio, uint32_t offset, const void *data,
			   size_t length);

/* Valid until the function is closed. */
int rnic_vfio_bar(struct rnic_vfio *vfio, unsigned int index, struct rnic_bar *bar);

/*
 * Gives the function one contiguous IOVA range for any memory of the process. `*iova` is that of
 * `addr`, and keeps its offset within a page, and within a hugepage where the range is that large.
 */
int rnic_vfio_dma_map(struct rnic_vfio *vfio, const void *addr, size_t length, bool writable,
		      uint64_t *iova);
/* Takes what one map was given and returned. Afterwards the function cannot reach the memory. */
int rnic_vfio_dma_unmap(struct rnic_vfio *vfio, uint64_t iova, size_t length);

/* Turns on the first `count` MSI-X vectors, once. Each has a non-blocking eventfd, `vfio`'s own. */
int rnic_vfio_msix_enable(struct rnic_vfio *vfio, unsigned int count, int *eventfds);

/* A descriptor that turns readable when the function is gone, or the kernel asks for it back. */
int rnic_vfio_removal_fd(const struct rnic_vfio *vfio);

/* For a BAR that is not mapped. Writes are posted. A function that is gone reads as all ones. */
uint64_t rnic_bar_message_read(const struct rnic_bar *bar, uint64_t offset, unsigned int width);
void rnic_bar_message_write(const struct rnic_bar *bar, uint64_t offset, uint64_t value,
			    unsigned int width);

/* Little-endian registers. A write follows all earlier stores to memory. */

static inline uint32_t
rnic_bar_read32(const struct rnic_bar *bar, uint64_t offset)
{
	if (bar->mapped)
		return rte_le_to_cpu_32(rte_read32(bar->mapped + offset));
	return (uint32_t)rnic_bar_message_read(bar, offset, sizeof(uint32_t));
}

static inline uint64_t
rnic_bar_read64(const struct rnic_bar *bar, uint64_t offset)
{
	if (bar->mapped)
		return rte_le_to_cpu_64(rte_read64(bar->mapped + offset));
	return rnic_bar_message_read(bar, offset, sizeof(uint64_t));
}

static inline void
rnic_bar_write32(const struct rnic_bar *bar, uint64_t offset, uint32_t value)
{
	if (bar->mapped)
		rte_write32(rte_cpu_to_le_32(value), bar->mapped + offset);
	else
		rnic_bar_message_write(bar, offset, value, sizeof(value));
}

static inline void
rnic_bar_write64(const struct rnic_bar *bar, uint64_t offset, uint64_t value)
{
	if (bar->mapped)
		rte_write64(rte_cpu_to_le_64(value), bar->mapped + offset);
	else
		rnic_bar_message_write(bar, offset, value, sizeof(value));
}

#endif
