/* SPDX-License-Identifier: BSD-3-Clause
 * A card's DMA: straight to memory that the client shared, and by message to the rest.
 */
#include "device.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include <rte_common.h>

/* The map that allows the access at `iova`, with *len cut to what it holds; or NULL. */
static const struct emu_dma_map *
translate(struct emu_dev *dev, uint64_t iova, size_t *len, bool write)
{
	const struct emu_dma_map *map = emu_dma_table_find(&dev->dma, iova);

	if (!map || !(map->flags & (write ? VFIO_DMA_MAP_FLAG_WRITE : VFIO_DMA_MAP_FLAG_READ)))
		return NULL;
	if (*len > map->range.last - iova)
		*len = map->range.last - iova + 1;
	return map;
}

/*
 * Commands that arrive while this waits are queued, so the card is never entered twice. A write
 * waits too: it must have landed before a later one to shared memory, or an interrupt.
 */
static int
by_message(struct emu_client *client, uint64_t iova, uint8_t *buf, size_t len, bool write)
{
	struct rnic_vfu_dma_access access = {iova, len};
	struct rnic_vfu_out command = {
		.header = {client->next_id++, write ? RNIC_VFU_DMA_WRITE : RNIC_VFU_DMA_READ},
		.body = &access,
		.body_len = sizeof(access),
		.data = buf,
		.data_len = write ? len : 0,
	};
	struct rnic_vfu_msg *reply;
	int ret = rnic_vfu_send(&client->stream, &command);

	if (ret == 0)
		ret = rnic_vfu_await_reply(&client->stream);
	if (ret < 0) {
		client->lost = ret;
		return -ECONNRESET;
	}
	reply = rnic_vfu_next(&client->stream, &client->stream.replies);
	ret = rnic_vfu_reply_status(reply, &command.header);
	if (ret == 0 && !write) {
		if (reply->len == sizeof(access) + len)
			memcpy(buf, (const uint8_t *)reply->body + sizeof(access), len);
		else
			ret = -EPROTO;
	}
	rnic_vfu_msg_free(reply);
	if (ret != -EPROTO)
		return ret == 0 ? 0 : -EFAULT;
	client->lost = ret;
	return -ECONNRESET;
}

/* Moves as much as one map and one message allow, and cuts *len to that. */
static int
move_piece(struct emu_dev *dev, uint64_t iova, uint8_t *buf, size_t *len, bool write)
{
	const struct emu_dma_map *map = translate(dev, iova, len, write);
	uint8_t *memory;

	if (!map)
		return -EFAULT;
	if (!map->memory) {
		size_t room = dev->client.limits.max_data - iova % sizeof(uint64_t);

		*len = RTE_MIN(*len, room);
		return by_message(&dev->client, iova, buf, *len, write);
	}
	memory = map->memory + (iova - map->range.first);
	if (write) {
		rnic_vfu_dma_store(memory, buf, *len);
	} else {
		memcpy(buf, memory, *len);
		/* This read before the card's later DMA, such as that of what a descriptor names.
		 */
		atomic_thread_fence(memory_order_acquire);
	}
	return 0;
}

static int
transfer(struct emu_dev *dev, uint64_t iova, uint8_t *buf, size_t len, bool write)
{
	const char *verb = write ? "write" : "read";
	size_t piece;

	if (dev->client.lost)
		return -ECONNRESET;
	if (!emu_config_command(&dev->config, PCI_COMMAND_MASTER)) {
		if (!dev->config.was_bus_master)
			emu_fault(dev, "DMA %s at IOVA %#" PRIx64 " before bus mastering is on",
				  verb, iova);
		dev->blind = dev->config.was_bus_master;
		return -EPERM;
	}
	dev->blind = false;
	for (size_t done = 0; done < len; done += piece) {
		uint64_t at = iova + done;
		int ret;

		piece = len - done;
		ret = at < iova ? -EFAULT : move_piece(dev, at, buf + done, &piece, write);
		if (ret == -EFAULT)
			emu_fault(dev, "DMA %s of %zu bytes: IOVA %#" PRIx64 " %s", verb, len, at,
				  emu_dma_table_find(&dev->dma, at) ? "forbids it" : "is unmapped");
		if (ret < 0)
			return ret;
	}
	return 0;
}

int
emu_dma_read(struct emu_dev *dev, uint64_t iova, void *buf, size_t len)
{
	int ret = transfer(dev, iova, buf, len, false);

	if (ret < 0 && len > 0)
		memset(buf, 0, len);
	return ret;
}

int
emu_dma_write(struct emu_dev *dev, uint64_t iova, const void *buf, size_t len)
{
	return transfer(dev, iova, (void *)buf, len, true);
}

void *
emu_dma_pointer(struct emu_dev *dev, uint64_t iova, size_t *len, bool write)
{
	size_t contiguous = *len;
	const struct emu_dma_map *map = translate(dev, iova, &contiguous, write);

	if (!map || !map->memory || dev->client.lost ||
	    !emu_config_command(&dev->config, PCI_COMMAND_MASTER))
		return NULL;
	*len = contiguous;
	return map->memory + (iova - map->range.first);
}
