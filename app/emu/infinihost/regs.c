/* SPDX-License-Identifier: BSD-3-Clause
 * The registers of BAR0 and the doorbells of BAR2.
 */

#include "infinihost.h"

#define WORD          sizeof(uint32_t)
#define EQS_IN_A_MASK 32

static bool
is_within(uint64_t offset, uint64_t start, uint64_t size)
{
	return offset - start < size;
}

uint64_t
ih_bar_read(void *opaque, unsigned int bar, uint64_t offset, unsigned int size)
{
	struct ih *card = opaque;
	bool is_register = bar == MTHCA_BAR_REGS && size == WORD;
	uint32_t word = 0;

	if (card->chip.removed)
		return UINT64_MAX;
	if (is_register && is_within(offset, MTHCA_HCR, MTHCA_HCR_SIZE))
		memcpy(&word, card->chip.hcr + (offset - MTHCA_HCR), WORD);
	else if (is_register && is_within(offset, IH_CATAS, IH_CATAS_WORDS * WORD))
		word = card->chip.crashed ? htobe32(MTHCA_SET(MTHCA_CATAS_TYPE, MTHCA_CATAS_PARITY))
					  : 0;
	else
		emu_fault(card->dev,
			  "a read of %u bytes at 0x%" PRIx64 " of BAR%u meets no register", size,
			  offset, bar);
	return le32toh(word);
}

static void
write_hcr(struct ih *card, uint64_t offset, uint32_t word)
{
	if (GET(card->chip.hcr, HCR_GO)) {
		emu_fault(card->dev, "the command register was written while its go bit was set");
		return;
	}
	rnic_put_be32(card->chip.hcr + offset, word);
	if (GET(card->chip.hcr, HCR_GO) && !card->chip.crashed)
		ih_run_command(card);
}

/* Returns false if there is no such register. */
static bool
write_register(struct ih *card, uint64_t offset, uint32_t word)
{
	if (offset == MTHCA_RESET && word == MTHCA_RESET_VALUE) {
		ih_reset(card);
	} else if (is_within(offset, MTHCA_HCR, MTHCA_HCR_SIZE)) {
		write_hcr(card, offset - MTHCA_HCR, word);
	} else if (offset == IH_CLR_INT + MTHCA_MASK_LOW_WORD) {
		if (word & 1U << IH_INTA_PIN)
			emu_intx_set(card->dev, false);
	} else if (offset == IH_EQ_ARM + MTHCA_MASK_LOW_WORD) {
		ih_eq_arm(card, word);
	} else if (is_within(offset, IH_EQ_SET_CI, EQS_IN_A_MASK * MTHCA_EQ_SET_CI_STRIDE) &&
		   offset % MTHCA_EQ_SET_CI_STRIDE == 0) {
		ih_eq_set_ci(card, (offset - IH_EQ_SET_CI) / MTHCA_EQ_SET_CI_STRIDE, word);
	} else {
		return false;
	}
	return true;
}

/* Returns false if that is neither a doorbell nor the next half of one. */
static bool
write_doorbell(struct ih *card, uint64_t offset, unsigned int size, uint64_t value)
{
	struct ih_chip *chip = &card->chip;
	uint64_t first = RTE_ALIGN_FLOOR(offset, MTHCA_DOORBELL_SIZE), bytes = htole64(value);
	uint64_t place = first & ((UINT64_C(1) << chip->uar_shift) - 1);
	uint8_t *doorbell = chip->half_doorbell.bytes;

	if (chip->phase != IH_OPEN || size < WORD ||
	    (place != MTHCA_SEND_DOORBELL && place != MTHCA_CQ_DOORBELL) ||
	    (offset != first && chip->half_doorbell.offset != first))
		return false;
	memcpy(doorbell + (offset - first), &bytes, size);
	chip->half_doorbell.offset = offset + size - first < MTHCA_DOORBELL_SIZE ? first : 0;
	if (chip->half_doorbell.offset != 0)
		return true;
	if (place == MTHCA_SEND_DOORBELL)
		ih_send_doorbell(card, first >> chip->uar_shift, doorbell);
	else
		ih_cq_doorbell(card, first >> chip->uar_shift, doorbell);
	return true;
}

void
ih_bar_write(void *opaque, unsigned int bar, uint64_t offset, unsigned int size, uint64_t value)
{
	struct ih *card = opaque;
	bool taken;

	if (card->chip.removed)
		return;
	if (bar == MTHCA_BAR_UAR)
		taken = card->chip.crashed || write_doorbell(card, offset, size, value);
	else
		taken = size == WORD && write_register(card, offset, __builtin_bswap32(value));
	if (!taken)
		emu_fault(card->dev, "a write of %u bytes at 0x%" PRIx64 " of BAR%u meets no %s",
			  size, offset, bar, bar == MTHCA_BAR_UAR ? "doorbell" : "register");
}
