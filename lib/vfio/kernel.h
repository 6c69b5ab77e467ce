/* SPDX-License-Identifier: BSD-3-Clause
 * A function that is reached through the kernel's VFIO, in a container of its own.
 */
#ifndef RNIC_VFIO_KERNEL_H
#define RNIC_VFIO_KERNEL_H

#include "backend.h"

struct rnic_vfio_kernel {
	struct rnic_vfio vfio;
	int container, group, device; /* -1 until opened */
	struct vfio_region_info regions[VFIO_PCI_CONFIG_REGION_INDEX + 1];
};

static inline struct rnic_vfio_kernel *
rnic_vfio_kernel(struct rnic_vfio *vfio)
{
	return container_of(vfio, struct rnic_vfio_kernel, vfio);
}

/* Puts the group in the container, with a type 1 IOMMU, and learns which IOVAs are valid. */
int rnic_kernel_iommu_attach(struct rnic_vfio_kernel *kernel);

int rnic_kernel_iommu_map(struct rnic_vfio *vfio, const struct rnic_vfio_map *map);
int rnic_kernel_iommu_unmap(struct rnic_vfio *vfio, const struct rnic_vfio_map *map);

#endif
