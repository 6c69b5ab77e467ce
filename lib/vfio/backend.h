/* SPDX-License-Identifier: BSD-3-Clause
 * What the two ways to reach a function, kernel VFIO and vfio-user, have in common.
 */
#ifndef RNIC_VFIO_BACKEND_H
#define RNIC_VFIO_BACKEND_H

#include <pthread.h>
#include <sys/types.h>

#include <linux/pci_regs.h>
#include <linux/vfio.h>

#include "base/ids.h"
#include "base/spans.h"
#include "vfio.h"

#define RNIC_VFIO_NAME_SIZE 112 /* holds a socket's path */

/* Whole pages of the process, as the function sees them. */
struct rnic_vfio_map {
	struct rnic_span iovas;
	uint8_t *addr;
	size_t length;
	uint32_t flags;   /* VFIO_DMA_MAP_FLAG_READ and _WRITE */
	uint64_t lead_in; /* IOVAs taken before the first, to keep the offset in a hugepage */
};

/* dma_map() fails with RNIC_FAIL(). The others return a negative errno and log nothing. */
struct rnic_vfio_ops {
	/* Also after an open that failed half way. */
	void (*close)(struct rnic_vfio *vfio);
	int (*reset)(struct rnic_vfio *vfio);
	/* `bar->index` is set. Sets `size` and, if it can, `mapped`. */
	int (*open_bar)(struct rnic_vfio *vfio, struct rnic_bar *bar);
	/* Thread-safe. A write to a BAR may be posted. */
	int (*read)(struct rnic_vfio *vfio, unsigned int region, uint64_t offset, void *data,
		    size_t length);
	int (*write)(struct rnic_vfio *vfio, unsigned int region, uint64_t offset, const void *data,
		     size_t length);
	int (*dma_map)(struct rnic_vfio *vfio, const struct rnic_vfio_map *map);
	int (*dma_unmap)(struct rnic_vfio *vfio, const struct rnic_vfio_map *map);
	int (*set_msix)(struct rnic_vfio *vfio, unsigned int count, const int *eventfds);
	void (*set_cpus)(struct rnic_vfio *vfio, const cpu_set_t *cpus); /* optional */
};

/* A backend's own type starts with this. */
struct rnic_vfio {
	const struct rnic_vfio_ops *ops;
	char name[RNIC_VFIO_NAME_SIZE];
	struct rnic_vfio_identity identity;
	pid_t owner;
	bool started;
	int removal_fd; /* an eventfd */
	struct rnic_bar bars[PCI_STD_NUM_BARS];
	unsigned int msix_count;
	int *msix_fds;

	struct rnic_ranges free_iovas; /* the backend adds what the IOMMU can translate */
	pthread_mutex_t maps_lock;     /* held to change `maps`, and for DMA by message */
	struct rnic_spans maps;
	uint64_t mapped_bytes;
};

/* Allocates `size` zeroed bytes. From then on rnic_vfio_close() undoes everything. */
int rnic_vfio_create(const struct rnic_vfio_ops *ops, size_t size, const char *name,
		     struct rnic_vfio **out);

/* Ends an open whose steps so far gave `ret`: starts the function, or closes it. */
int rnic_vfio_finish_open(struct rnic_vfio *vfio, int ret, struct rnic_vfio **out);

/* The map that holds `iova`, or NULL. */
struct rnic_vfio_map *rnic_vfio_find_map(struct rnic_vfio *vfio, uint64_t iova);
void rnic_vfio_unmap_all(struct rnic_vfio *vfio);

/* RNIC_FAIL(EFAULT) for memory that the process itself cannot access, as errno explains. */
int rnic_vfio_fail_bad_memory(const struct rnic_vfio *vfio, const struct rnic_vfio_map *map);

#endif
