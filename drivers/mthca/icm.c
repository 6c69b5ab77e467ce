/* SPDX-License-Identifier: BSD-3-Clause
 * The memory that we lend the card: its tables, a chunk at a time, and among them the doorbell
 * records (Linux: mthca_memfree.c).
 */

#include <stdlib.h>

#include "mthca.h"

#define CHUNK_SIZE (256 * 1024) /* as Linux's */
#define RECORDS    (MTHCA_UARC_SIZE / MTHCA_RECORD_SIZE)

/*
 * The card takes pieces that are aligned to their size, and these grow and then shrink, so the list
 * is short. They are no larger than Linux's, unless the mailbox would not hold them then.
 */
static uint32_t
list_pieces(void *inbox, uint64_t icm_address, uint64_t iova, uint64_t length, bool in_icm)
{
	uint64_t largest = RTE_MAX((uint64_t)CHUNK_SIZE, rte_align64pow2(length / 128));
	uint32_t count = 0;

	for (uint64_t done = 0, size; done < length; done += size) {
		void *piece = RTE_PTR_ADD(inbox, count++ * MTHCA_CHUNK_SIZE);
		uint64_t bits = (iova + done) | (in_icm ? icm_address + done : 0) | largest;

		size = RTE_MIN(bits & -bits, rte_align64prevpow2(length - done));
		mthca_put(piece, MTHCA_CHUNK_ICM, in_icm ? icm_address + done : 0);
		mthca_put(piece, MTHCA_CHUNK_PAGE, (iova + done) >> MTHCA_PAGE_SHIFT);
		mthca_put(piece, MTHCA_CHUNK_LOG_PAGES, rte_log2_u64(size) - MTHCA_PAGE_SHIFT);
	}
	return count;
}

int
mthca_lend(struct mthca_hca *hca, struct mthca_call call, uint64_t icm_address, size_t length,
	   struct rnic_dma *dma)
{
	int ret = rnic_dma_alloc(&hca->hw.dev, length, 0, dma);

	if (ret < 0)
		return ret;
	call.in = hca->inbox_iova;
	call.modifier = list_pieces(mthca_new_inbox(hca), icm_address, dma->iova, length,
				    call.opcode == MTHCA_CMD_MAP_ICM);
	ret = mthca_call(hca, &call);
	if (ret < 0)
		rnic_dma_free(&hca->hw.dev, dma);
	return ret;
}

int
mthca_table_back(struct mthca_hca *hca, enum mthca_table_kind kind, uint64_t first, uint64_t count)
{
	struct mthca_table *table = &hca->tables[kind];
	uint64_t end = (first + count) * table->entry_size;
	int ret = 0;

	for (uint64_t i = first * table->entry_size / table->chunk_size;
	     ret == 0 && i * table->chunk_size < end; i++)
		if (!table->chunks[i].addr)
			ret = mthca_lend(hca, (struct mthca_call){MTHCA_CMD_MAP_ICM, "MAP_ICM"},
					 table->start + i * table->chunk_size, table->chunk_size,
					 &table->chunks[i]);
	return ret;
}

void *
mthca_table_entry(const struct mthca_hca *hca, enum mthca_table_kind kind, uint64_t index)
{
	const struct mthca_table *table = &hca->tables[kind];
	uint64_t offset = index * table->entry_size;

	return RTE_PTR_ADD(table->chunks[offset / table->chunk_size].addr,
			   offset % table->chunk_size);
}

/* Keys are drawn from all over their table, and the card hashes groups into any entry of theirs. */
static uint64_t
entries_at_start(const struct mthca_table *table, enum mthca_table_kind kind)
{
	bool whole = kind == MTHCA_TABLE_MPT || kind == MTHCA_TABLE_MCG || kind == MTHCA_TABLE_EQC;

	return whole ? UINT64_C(1) << table->log_entries : table->reserved;
}

static int
create_table(struct mthca_hca *hca, enum mthca_table_kind kind)
{
	struct mthca_table *table = &hca->tables[kind];
	bool records = kind == MTHCA_TABLE_UARC;
	uint64_t size = records ? MTHCA_UARC_SIZE : table->size;

	table->start = table->base + (records ? (uint64_t)hca->uar_index * MTHCA_UARC_SIZE : 0);
	table->chunk_size = records ? MTHCA_PAGE_SIZE : RTE_MIN(size, (uint64_t)CHUNK_SIZE);
	table->chunks = calloc(size / table->chunk_size, sizeof(*table->chunks));
	if (!table->chunks)
		return MTHCA_FAIL(hca, ENOMEM, "no memory for a map of the card's tables");
	table->chunk_count = size / table->chunk_size;
	return mthca_table_back(hca, kind, 0, entries_at_start(table, kind));
}

int
mthca_tables_create(struct mthca_hca *hca)
{
	int ret = rnic_ids_init(&hca->record_places, 0, MTHCA_MAX_QUEUES);

	for (int kind = 0; ret == 0 && kind < MTHCA_TABLES; kind++)
		ret = create_table(hca, kind);
	return ret;
}

void
mthca_tables_destroy(struct mthca_hca *hca)
{
	for (int kind = MTHCA_TABLES - 1; kind >= 0; kind--) {
		struct mthca_table *table = &hca->tables[kind];

		for (uint64_t i = 0; i < table->chunk_count; i++) {
			if (table->chunks[i].addr)
				MTHCA_TAKE_BACK(hca, UNMAP_ICM,
						table->start + i * table->chunk_size,
						.modifier = table->chunk_size / MTHCA_PAGE_SIZE);
			rnic_dma_free(&hca->hw.dev, &table->chunks[i]);
		}
		free(table->chunks);
	}
	rnic_ids_fini(&hca->record_places);
}

/* The card wants the records of SQs and of arming from the start on, and the rest from the end. */
int
mthca_records_take(struct mthca_hca *hca, struct mthca_records *records)
{
	uint32_t place;
	int ret;

	if (rnic_ids_take(&hca->record_places, &place) < 0)
		return MTHCA_FAIL(hca, ENOSPC, "the device has %u QPs and CQs, which is its limit",
				  MTHCA_MAX_QUEUES - 2);
	ret = mthca_table_back(hca, MTHCA_TABLE_UARC, RECORDS - 1 - place, 1)
		      ?: mthca_table_back(hca, MTHCA_TABLE_UARC, place, 1);
	if (ret < 0)
		rnic_ids_give(&hca->record_places, place);
	else
		*records = (struct mthca_records){place, RECORDS - 1 - place};
	return ret;
}

struct mthca_record *
mthca_record_init(struct mthca_hca *hca, uint32_t index, enum mthca_record_type type,
		  uint32_t queue)
{
	struct mthca_record *record = mthca_table_entry(hca, MTHCA_TABLE_UARC, index);

	record->queue =
		htobe32(MTHCA_SET(MTHCA_RECORD_QN, queue) | MTHCA_SET(MTHCA_RECORD_TYPE, type));
	return record;
}

void
mthca_records_give(struct mthca_hca *hca, struct mthca_records *records)
{
	if (!records->high)
		return;
	memset(mthca_table_entry(hca, MTHCA_TABLE_UARC, records->low), 0, MTHCA_RECORD_SIZE);
	memset(mthca_table_entry(hca, MTHCA_TABLE_UARC, records->high), 0, MTHCA_RECORD_SIZE);
	rnic_ids_give(&hca->record_places, records->low);
	*records = (struct mthca_records){0};
}
