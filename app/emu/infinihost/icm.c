/* SPDX-License-Identifier: BSD-3-Clause
 * ICM, the context memory that the driver lends, with the tables and doorbell records in it.
 */

#include "infinihost.h"

static uint64_t
chunk_address(const uint8_t *chunk)
{
	return GET(chunk, CHUNK_PAGE) << MTHCA_PAGE_SHIFT;
}

static uint64_t
chunk_size(const uint8_t *chunk)
{
	return (uint64_t)MTHCA_PAGE_SIZE << GET(chunk, CHUNK_LOG_PAGES);
}

int
ih_check_chunk(struct ih *card, const uint8_t *chunk)
{
	uint64_t address = chunk_address(chunk), size = chunk_size(chunk);
	uint8_t byte;

	if (address % size != 0)
		return IH_BAD_PARAM(card, "the chunk at 0x%" PRIx64 " is not aligned to its size",
				    address);
	if (emu_dma_read(card->dev, address, &byte, 1) < 0 ||
	    emu_dma_read(card->dev, address + size - 1, &byte, 1) < 0)
		return MTHCA_STATUS_INTERNAL_ERR;
	return MTHCA_STATUS_OK;
}

/* Linux maps a process's page of records again when its first record comes back into use. */
static bool
holds_records(const struct ih_chip *chip, uint64_t address)
{
	return chip->phase == IH_OPEN && address - chip->uarc_base < chip->uars * chip->uarc_size;
}

static int
map_chunk(struct ih *card, const uint8_t *chunk)
{
	uint64_t start = GET(chunk, CHUNK_ICM), first = start / MTHCA_PAGE_SIZE;
	uint64_t count = chunk_size(chunk) / MTHCA_PAGE_SIZE;
	struct ih_page *icm = card->chip.icm;

	if (start % MTHCA_PAGE_SIZE != 0 || first + count > card->chip.icm_pages)
		return IH_BAD_PARAM(card, "the chunk for 0x%" PRIx64 " is not on pages of ICM",
				    start);
	for (uint64_t i = 0; i < count; i++)
		if (icm[first + i].mapped &&
		    !holds_records(&card->chip, start + i * MTHCA_PAGE_SIZE))
			return IH_BAD_PARAM(card, "ICM at 0x%" PRIx64 " is mapped already",
					    start + i * MTHCA_PAGE_SIZE);
	for (uint64_t i = 0; i < count; i++) {
		icm[first + i].address = chunk_address(chunk) + i * MTHCA_PAGE_SIZE;
		icm[first + i].mapped = true;
	}
	return MTHCA_STATUS_OK;
}

int
ih_map_icm(struct ih *card, struct ih_command *cmd)
{
	int status = MTHCA_STATUS_OK;

	if (card->chip.aux_pages < ih_aux_pages(card))
		return ih_refuse(card, MTHCA_STATUS_BAD_SYS_STATE,
				 "MAP_ICM_AUX has given %" PRIu64 " pages of %" PRIu64,
				 card->chip.aux_pages, ih_aux_pages(card));
	for (size_t at = 0; at < cmd->in_size && status == MTHCA_STATUS_OK; at += MTHCA_CHUNK_SIZE)
		status = ih_check_chunk(card, cmd->in + at) ?: map_chunk(card, cmd->in + at);
	return status;
}

/* Linux unmaps 256 KiB even of a smaller table, so pages that are not there are no fault. */
int
ih_unmap_icm(struct ih *card, struct ih_command *cmd)
{
	uint64_t first = cmd->in_param / MTHCA_PAGE_SIZE;
	uint64_t end = RTE_MIN(first + cmd->modifier, card->chip.icm_pages);

	for (uint64_t page = first; page < end; page++)
		if (card->chip.icm[page].pins != 0)
			return ih_refuse(card, MTHCA_STATUS_RESOURCE_BUSY,
					 "ICM at 0x%" PRIx64 " holds a context in use",
					 page * MTHCA_PAGE_SIZE);
	for (uint64_t page = first; page < end; page++)
		card->chip.icm[page].mapped = false;
	return MTHCA_STATUS_OK;
}

bool
ih_icm_is_mapped(const struct ih *card, uint64_t address, uint64_t size)
{
	if (address > IH_ICM_SIZE)
		return false;
	for (uint64_t page = address / MTHCA_PAGE_SIZE; page * MTHCA_PAGE_SIZE < address + size;
	     page++)
		if (page >= card->chip.icm_pages || !card->chip.icm[page].mapped)
			return false;
	return true;
}

void
ih_icm_pin(struct ih *card, uint64_t address, uint64_t size, int change)
{
	for (uint64_t page = address / MTHCA_PAGE_SIZE; page * MTHCA_PAGE_SIZE < address + size;
	     page++)
		card->chip.icm[page].pins += change;
}

bool
ih_icm_locate(struct ih *card, uint64_t address, const char *what, uint64_t *bus_address)
{
	if (!ih_icm_is_mapped(card, address, 1)) {
		emu_fault(card->dev, "no ICM is mapped at 0x%" PRIx64 " for %s", address, what);
		return false;
	}
	*bus_address =
		card->chip.icm[address / MTHCA_PAGE_SIZE].address + address % MTHCA_PAGE_SIZE;
	return true;
}

static uint32_t
index_of(const struct ih *card, enum ih_kind kind, uint32_t number)
{
	return number & (card->chip.tables[kind].count - 1);
}

static struct ih_slot *
slot_of(const struct ih *card, enum ih_kind kind, uint32_t number)
{
	return &card->chip.tables[kind].slots[index_of(card, kind, number)];
}

static uint64_t
context_address(const struct ih *card, enum ih_kind kind, uint32_t number)
{
	return card->chip.tables[kind].base +
	       (uint64_t)index_of(card, kind, number) * ih_kinds[kind].entry_size;
}

int
ih_check_free(struct ih *card, enum ih_kind kind, uint32_t number)
{
	const struct ih_kind_info *info = &ih_kinds[kind];

	if (index_of(card, kind, number) < 1U << info->log_reserved)
		return ih_refuse(card, MTHCA_STATUS_BAD_RESOURCE, "%s %u is reserved", info->name,
				 number);
	if (slot_of(card, kind, number)->object != NULL)
		return ih_refuse(card, MTHCA_STATUS_BAD_RES_STATE, "%s %u is in use", info->name,
				 number);
	if (!ih_icm_is_mapped(card, context_address(card, kind, number), info->entry_size))
		return ih_refuse(card, MTHCA_STATUS_BAD_RESOURCE, "no ICM is mapped for %s %u",
				 info->name, number);
	return MTHCA_STATUS_OK;
}

void
ih_insert(struct ih *card, enum ih_kind kind, uint32_t number, void *object)
{
	*slot_of(card, kind, number) = (struct ih_slot){object, number};
	ih_icm_pin(card, context_address(card, kind, number), ih_kinds[kind].entry_size, 1);
}

void
ih_remove(struct ih *card, enum ih_kind kind, uint32_t number)
{
	slot_of(card, kind, number)->object = NULL;
	ih_icm_pin(card, context_address(card, kind, number), ih_kinds[kind].entry_size, -1);
}

void *
ih_find(const struct ih *card, enum ih_kind kind, uint32_t number)
{
	if (card->chip.phase != IH_OPEN || slot_of(card, kind, number)->number != number)
		return NULL;
	return slot_of(card, kind, number)->object;
}

void *
ih_require(struct ih *card, enum ih_kind kind, uint32_t number)
{
	void *object = ih_find(card, kind, number);

	if (object == NULL)
		ih_refuse(card, MTHCA_STATUS_BAD_RES_STATE, "there is no %s %u",
			  ih_kinds[kind].name, number);
	return object;
}

static const char *const record_names[] = {
	[MTHCA_RECORD_CQ_SET_CI] = "a CQ's consumer record",
	[MTHCA_RECORD_CQ_ARM] = "a CQ's arm record",
	[MTHCA_RECORD_SQ] = "an SQ's record",
	[MTHCA_RECORD_RQ] = "an RQ's record",
	[MTHCA_RECORD_SRQ] = "an SRQ's record",
};

static uint64_t
record_address(const struct ih *card, const struct ih_record *record)
{
	return card->chip.uarc_base + record->uar * card->chip.uarc_size +
	       (uint64_t)record->index * MTHCA_RECORD_SIZE;
}

int
ih_check_record(struct ih *card, const struct ih_record *record)
{
	if (record->uar < IH_RESERVED_UARS || record->uar >= card->chip.uars)
		return IH_BAD_PARAM(card, "UAR %u is reserved or beyond the last", record->uar);
	if (record->index >= card->chip.uarc_size / MTHCA_RECORD_SIZE ||
	    !ih_icm_is_mapped(card, record_address(card, record), MTHCA_RECORD_SIZE))
		return IH_BAD_PARAM(card, "%s, number %u, is not in the mapped context of UAR %u",
				    record_names[record->type], record->index, record->uar);
	return MTHCA_STATUS_OK;
}

bool
ih_read_record(struct ih *card, const struct ih_record *record, uint32_t *counter)
{
	const char *name = record_names[record->type];
	uint64_t address, bytes;

	if (!ih_icm_locate(card, record_address(card, record), name, &address) ||
	    emu_dma_read(card->dev, address, &bytes, sizeof(bytes)) < 0)
		return false;
	/* Acquire: the entries that the counter covers are read after it. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (GET(&bytes, RECORD_QN) != record->owner || GET(&bytes, RECORD_TYPE) != record->type) {
		emu_fault(card->dev,
			  "%s names queue %" PRIu64 " of type %" PRIu64 ", not %u of type %d", name,
			  GET(&bytes, RECORD_QN), GET(&bytes, RECORD_TYPE), record->owner,
			  record->type);
		return false;
	}
	*counter = GET(&bytes, RECORD_COUNTER);
	return true;
}
