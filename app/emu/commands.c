/* SPDX-License-Identifier: BSD-3-Clause
 * The vfio-user commands that a client may send. None of their fields is trusted.
 */
#include "device.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#define DMA_RIGHTS (VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE)

/* A command in progress. A handler turns the body into the reply's, in place. */
struct request {
	void *body;
	size_t len;
	struct rnic_vfu_fds *fds;
	struct rnic_vfu_out reply;
	void *allocated; /* freed once the reply is sent */
};

static int
version(struct emu_dev *dev, struct request *request)
{
	int ret = rnic_vfu_version_parse(request->body, request->len, &dev->client.limits);

	rnic_vfu_version_fill(&request->reply);
	dev->client.greeted = ret == 0;
	return ret;
}

static int
dma_map(struct emu_dev *dev, struct request *request)
{
	const struct rnic_vfu_dma_map *map = request->body;

	if (map->flags & ~DMA_RIGHTS || request->fds->count > 1)
		return -EINVAL;
	return emu_dma_table_add(&dev->dma, map, request->fds->count ? request->fds->fd[0] : -1);
}

static int
dma_unmap(struct emu_dev *dev, struct request *request)
{
	const struct rnic_vfu_dma_unmap *unmap = request->body;
	struct rnic_span range = {0, UINT64_MAX};
	uint64_t size = UINT64_MAX;

	if (unmap->flags != RNIC_VFU_UNMAP_ALL) {
		size = unmap->size;
		if (unmap->flags != 0 || !rnic_span_init(&range, unmap->iova, size) ||
		    emu_dma_table_splits(&dev->dma, &range))
			return -EINVAL;
	}
	if (dev->card->dma_unmap)
		dev->card->dma_unmap(dev->state, range.first, size);
	emu_dma_table_remove(&dev->dma, &range);
	return 0;
}

static int
device_info(struct emu_dev *dev __rte_unused, struct request *request)
{
	struct rnic_vfu_device_info *info = request->body;

	*info = (struct rnic_vfu_device_info){
		.argsz = sizeof(*info),
		.flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
		.num_regions = VFIO_PCI_NUM_REGIONS,
		.num_irqs = VFIO_PCI_NUM_IRQS,
	};
	return 0;
}

static int
region_info(struct emu_dev *dev, struct request *request)
{
	struct vfio_region_info *info = request->body;
	uint32_t index = info->index;

	*info = (struct vfio_region_info){
		.argsz = sizeof(*info), .index = index, .size = emu_region_size(dev, index)};
	if (info->size != 0)
		info->flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
	return index < VFIO_PCI_NUM_REGIONS ? 0 : -EINVAL;
}

static int
irq_info(struct emu_dev *dev, struct request *request)
{
	struct vfio_irq_info *info = request->body;

	info->argsz = sizeof(*info);
	info->count = emu_irq_count(dev, info->index);
	info->flags = VFIO_IRQ_INFO_EVENTFD;
	if (info->index == VFIO_PCI_INTX_IRQ_INDEX)
		info->flags |= VFIO_IRQ_INFO_MASKABLE | VFIO_IRQ_INFO_AUTOMASKED;
	return info->index < VFIO_PCI_NUM_IRQS ? 0 : -EINVAL;
}

static int
set_irqs(struct emu_dev *dev, struct request *request)
{
	return emu_irqs_set(dev, request->body, request->fds);
}

static int
region_read(struct emu_dev *dev, struct request *request)
{
	const struct rnic_vfu_region_access *access = request->body;

	if (access->count == 0 || access->count > RNIC_VFU_MAX_DATA)
		return -EINVAL;
	request->allocated = malloc(access->count);
	if (!request->allocated)
		return -ENOMEM;
	request->reply.data = request->allocated;
	request->reply.data_len = access->count;
	return emu_region_access(dev, access, request->allocated, false);
}

static int
region_write(struct emu_dev *dev, struct request *request)
{
	struct rnic_vfu_region_access *access = request->body;

	if (access->count != request->len - sizeof(*access))
		return -EINVAL;
	return emu_region_access(dev, access, (uint8_t *)(access + 1), true);
}

static int
reset(struct emu_dev *dev, struct request *request __rte_unused)
{
	emu_dev_reset(dev);
	return 0;
}

static const struct command {
	int (*handle)(struct emu_dev *dev, struct request *request);
	size_t body_size;
	bool replies_with_body;
} commands[] = {
	[RNIC_VFU_VERSION] = {version, sizeof(struct rnic_vfu_version), true},
	[RNIC_VFU_DMA_MAP] = {dma_map, sizeof(struct rnic_vfu_dma_map), false},
	[RNIC_VFU_DMA_UNMAP] = {dma_unmap, sizeof(struct rnic_vfu_dma_unmap), true},
	[RNIC_VFU_DEVICE_GET_INFO] = {device_info, sizeof(struct rnic_vfu_device_info), true},
	[RNIC_VFU_DEVICE_GET_REGION_INFO] = {region_info, sizeof(struct vfio_region_info), true},
	[RNIC_VFU_DEVICE_GET_IRQ_INFO] = {irq_info, sizeof(struct vfio_irq_info), true},
	[RNIC_VFU_DEVICE_SET_IRQS] = {set_irqs, sizeof(struct vfio_irq_set), false},
	[RNIC_VFU_REGION_READ] = {region_read, sizeof(struct rnic_vfu_region_access), true},
	[RNIC_VFU_REGION_WRITE] = {region_write, sizeof(struct rnic_vfu_region_access), true},
	[RNIC_VFU_DEVICE_RESET] = {reset, 0, false},
};

static int
handle(struct emu_dev *dev, uint16_t number, struct request *request)
{
	const struct command *command;

	if (dev->client.greeted == (number == RNIC_VFU_VERSION))
		return -EINVAL;
	if (number >= RTE_DIM(commands) || !commands[number].handle)
		return -ENOTSUP;
	command = &commands[number];
	if (request->len < command->body_size)
		return -EINVAL;
	if (command->replies_with_body) {
		request->reply.body = request->body;
		request->reply.body_len = command->body_size;
	}
	return command->handle(dev, request);
}

void
emu_serve(struct emu_dev *dev, struct rnic_vfu_msg *msg)
{
	struct emu_client *client = &dev->client;
	struct request request = {.body = msg->body, .len = msg->len, .fds = &msg->fds};
	int ret = handle(dev, msg->header.command, &request);

	if (ret < 0 && msg->header.flags & RNIC_VFU_NO_REPLY)
		emu_error(dev, "refused command %u: %s", msg->header.command, strerror(-ret));
	if (!client->lost)
		client->lost = rnic_vfu_reply(&client->stream, &msg->header, ret, &request.reply);
	if (!client->lost && !client->greeted)
		client->lost = -EPROTO;
	free(request.allocated);
}
