/* SPDX-License-Identifier: BSD-3-Clause
 * A made-up sysfs tree and VFIO, in place of the machine's. The linker wraps open() and ioctl().
 */
#ifndef TEST_MOCK_VFIO_H
#define TEST_MOCK_VFIO_H

#include <stdbool.h>

#include <linux/vfio.h>

#include "check.h"

#define MOCK_CARD     "0000:01:00.4"
#define MOCK_SIBLING  "0000:01:00.5"
#define MOCK_MAX_MAPS 64
#define MOCK_BAR_SIZE 65536

/* An IOMMU with 39 address bits, which refuses overlapping maps and partial unmaps. */
extern struct mock_vfio {
	int open_error, set_iommu_error, map_error;
	bool group_is_shared;
	struct vfio_iova_range valid[2];
	struct vfio_iommu_type1_dma_map maps[MOCK_MAX_MAPS];
	unsigned int map_count;
	int request_fd; /* signals that the kernel wants the function back */
} mock_vfio;

/* cmocka fixtures. The card is in group 7 with its sibling, and both are bound to vfio-pci. */
int mock_vfio_setup(void **state);
int mock_vfio_teardown(void **state);

/* Runs a shell command in the made-up /sys/bus/pci/devices. */
void mock_sysfs(const char *command);

/* Where the card's DMA to that IOVA would land, or NULL. */
void *mock_vfio_translate(uint64_t iova);

#endif
