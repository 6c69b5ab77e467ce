/* SPDX-License-Identifier: BSD-3-Clause
 * A card that copies memory.
 */
#include "copy_card.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define REGISTER(card, offset) ((card)->registers[(offset) / sizeof(uint64_t)])

struct card {
	struct emu_dev *dev;
	uint64_t registers[COPY_END / sizeof(uint64_t)];
};

static void *
create(struct emu_dev *dev, struct emu_pci *pci)
{
	struct card *card = calloc(1, sizeof(*card));

	if (card)
		card->dev = dev;
	*pci = (struct emu_pci){
		.vendor = COPY_VENDOR,
		.device = COPY_DEVICE,
		.class_code = 0x088000,
		.bar[0] = {.size = COPY_BAR_SIZE, .is_64bit = true},
		.intx = true,
		.msi_vectors = 1,
		.msix = {COPY_VECTORS, 0, COPY_MSIX_TABLE, COPY_MSIX_TABLE + 0x400},
		.express = true,
		.flr = true,
		.vpd = (const uint8_t *)COPY_VPD,
		.vpd_size = sizeof(COPY_VPD),
	};
	return card;
}

static void
reset(void *state)
{
	struct card *card = state;

	memset(card->registers, 0, sizeof(card->registers));
}

static int
copy(const struct card *card)
{
	size_t length = REGISTER(card, COPY_LENGTH), in_place = length;
	const void *data;
	void *buffer;
	int ret;

	if (length == 0 || length > COPY_MAX_LENGTH)
		return -EINVAL;
	buffer = malloc(length);
	if (!buffer)
		return -ENOMEM;
	data = emu_dma_pointer(card->dev, REGISTER(card, COPY_SOURCE), &in_place, false);
	if (data && in_place == length) {
		memcpy(buffer, data, length);
		ret = 0;
	} else {
		ret = emu_dma_read(card->dev, REGISTER(card, COPY_SOURCE), buffer, length);
	}
	if (ret == 0)
		ret = emu_dma_write(card->dev, REGISTER(card, COPY_TARGET), buffer, length);
	free(buffer);
	return ret;
}

static uint64_t
bar_read(void *state, unsigned int bar, uint64_t offset, unsigned int size)
{
	const struct card *card = state;
	uint64_t value = 0;

	if (bar == 0 && offset < COPY_END)
		memcpy(&value, (const uint8_t *)card->registers + offset, size);
	return value;
}

static void
bar_write(void *state, unsigned int bar, uint64_t offset, unsigned int size, uint64_t value)
{
	struct card *card = state;

	if (bar != 0 || offset >= COPY_END)
		return;
	memcpy((uint8_t *)card->registers + offset, &value, size);
	if (offset == COPY_LENGTH) {
		REGISTER(card, COPY_ERROR) = -copy(card);
		REGISTER(card, COPY_COUNT)++;
	} else if (offset == COPY_RAISE) {
		emu_irq_raise(card->dev, value);
	} else if (offset == COPY_PIN) {
		emu_intx_set(card->dev, value);
	}
}

const struct emu_card copy_card = {
	.name = "copy",
	.summary = "copies memory",
	.create = create,
	.destroy = free,
	.reset = reset,
	.bar_read = bar_read,
	.bar_write = bar_write,
};
