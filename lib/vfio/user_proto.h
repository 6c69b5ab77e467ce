/* SPDX-License-Identifier: BSD-3-Clause
 * The vfio-user messages that the client and the emulator exchange.
 *
 * The source is QEMU's docs/interop/vfio-user.rst. Bodies that are not here are those of
 * <linux/vfio.h>. Fields are in host order, which rnic requires to be little-endian.
 */
#ifndef RNIC_VFIO_USER_PROTO_H
#define RNIC_VFIO_USER_PROTO_H

#include <stdint.h>

#include <linux/vfio.h>

#define RNIC_VFU_MAJOR 0
#define RNIC_VFU_MINOR 0

#define RNIC_VFU_MAX_FDS  16
#define RNIC_VFU_MAX_DATA 1048576 /* the protocol's default max_data_xfer_size */

enum rnic_vfu_command {
	RNIC_VFU_VERSION = 1,
	RNIC_VFU_DMA_MAP = 2,
	RNIC_VFU_DMA_UNMAP = 3,
	RNIC_VFU_DEVICE_GET_INFO = 4,
	RNIC_VFU_DEVICE_GET_REGION_INFO = 5,
	RNIC_VFU_DEVICE_GET_IRQ_INFO = 7,
	RNIC_VFU_DEVICE_SET_IRQS = 8,
	RNIC_VFU_REGION_READ = 9,
	RNIC_VFU_REGION_WRITE = 10,
	RNIC_VFU_DMA_READ = 11,
	RNIC_VFU_DMA_WRITE = 12,
	RNIC_VFU_DEVICE_RESET = 13,
};

#define RNIC_VFU_TYPE_MASK 0x0f
#define RNIC_VFU_COMMAND   0x00
#define RNIC_VFU_REPLY     0x01
#define RNIC_VFU_NO_REPLY  0x10
#define RNIC_VFU_ERROR     0x20

struct rnic_vfu_header {
	uint16_t id;
	uint16_t command;
	uint32_t size; /* with this header */
	uint32_t flags;
	uint32_t error; /* a positive errno */
};

/* A NUL-terminated JSON object of capabilities may follow. */
struct rnic_vfu_version {
	uint16_t major, minor;
};

struct rnic_vfu_dma_map {
	uint32_t argsz;
	uint32_t flags;  /* VFIO_DMA_MAP_FLAG_READ and _WRITE */
	uint64_t offset; /* in the file that comes with the message, if one does */
	uint64_t iova, size;
};

#define RNIC_VFU_UNMAP_ALL 0x2

struct rnic_vfu_dma_unmap {
	uint32_t argsz, flags;
	uint64_t iova, size;
};

struct rnic_vfu_device_info {
	uint32_t argsz, flags;
	uint32_t num_regions, num_irqs;
};

/* The data follows in a write, and in the reply to a read. */
struct rnic_vfu_region_access {
	uint64_t offset;
	uint32_t region, count;
};

/* Likewise. */
struct rnic_vfu_dma_access {
	uint64_t iova, count;
};

#endif
