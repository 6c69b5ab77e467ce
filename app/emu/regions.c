/* SPDX-License-Identifier: BSD-3-Clause
 * Routes a client's reads and writes to config space, the MSI-X structures or the card.
 */
#include "device.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include <rte_common.h>

#define PBA_WORD_BITS 64

uint64_t
emu_region_size(const struct emu_dev *dev, uint32_t region)
{
	if (region < EMU_BARS)
		return dev->pci.bar[region].size;
	return region == VFIO_PCI_CONFIG_REGION_INDEX ? dev->config.size : 0;
}

static void
write_config(struct emu_dev *dev, uint32_t offset, const uint8_t *data, uint32_t len)
{
	bool was_master = emu_config_command(&dev->config, PCI_COMMAND_MASTER);

	if (emu_config_write(&dev->config, offset, data, len)) {
		emu_dev_reset(dev);
		return;
	}
	if (was_master && !emu_config_command(&dev->config, PCI_COMMAND_MASTER) &&
	    dev->card->dma_unmap)
		dev->card->dma_unmap(dev->state, 0, UINT64_MAX);
	emu_intx_set(dev, dev->intx_asserted); /* the write may have let it through */
}

/* The client masks vectors on its own side, so the table is plain storage and none is pending. */
static bool
access_msix(struct emu_dev *dev, unsigned int bar, uint64_t offset, uint8_t *data,
	    unsigned int size, bool write)
{
	uint64_t vectors = dev->pci.msix.vectors;
	uint64_t in_table = offset - dev->pci.msix.table_offset;

	if (bar != dev->pci.msix.bar)
		return false;
	if (in_table < vectors * PCI_MSIX_ENTRY_SIZE) {
		uint8_t *entry = dev->msix_table + in_table;

		memcpy(write ? entry : data, write ? data : entry, size);
		return true;
	}
	if (offset - dev->pci.msix.pba_offset >= RTE_ALIGN_CEIL(vectors, PBA_WORD_BITS) / CHAR_BIT)
		return false;
	memset(data, 0, size);
	return true;
}

static void
access_register(struct emu_dev *dev, unsigned int bar, uint64_t offset, uint8_t *data,
		unsigned int size, bool write)
{
	uint64_t value = 0;

	if (access_msix(dev, bar, offset, data, size, write))
		return;
	if (write) {
		memcpy(&value, data, size);
		dev->card->bar_write(dev->state, bar, offset, size, value);
	} else {
		value = dev->card->bar_read(dev->state, bar, offset, size);
		memcpy(data, &value, size);
	}
}

static void
access_bar(struct emu_dev *dev, const struct rnic_vfu_region_access *access, uint8_t *data,
	   bool write)
{
	unsigned int size;

	if (!emu_config_command(&dev->config, PCI_COMMAND_MEMORY)) {
		emu_fault(dev, "BAR%u accessed at %#" PRIx64 " while memory decoding is off",
			  access->region, access->offset);
		memset(data, UINT8_MAX, access->count);
		return;
	}
	for (uint32_t done = 0; done < access->count; done += size) {
		uint64_t offset = access->offset + done;

		size = sizeof(uint64_t);
		while (size > access->count - done || offset % size != 0)
			size /= 2;
		access_register(dev, access->region, offset, data + done, size, write);
	}
}

int
emu_region_access(struct emu_dev *dev, const struct rnic_vfu_region_access *access, uint8_t *data,
		  bool write)
{
	uint64_t size = emu_region_size(dev, access->region);

	if (access->offset >= size || access->count > size - access->offset) {
		if (access->region < EMU_BARS)
			emu_fault(dev, "BAR%u accessed at %#" PRIx64 ", past its end",
				  access->region, access->offset);
		return -EINVAL;
	}
	if (access->region < EMU_BARS)
		access_bar(dev, access, data, write);
	else if (write)
		write_config(dev, access->offset, data, access->count);
	else
		memcpy(data, dev->config.value + access->offset, access->count);
	return 0;
}
