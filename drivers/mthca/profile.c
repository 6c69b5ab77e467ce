/* SPDX-License-Identifier: BSD-3-Clause
 * How large the card's tables are, and where in ICM they lie (Linux: mthca_profile.c). A table
 * costs memory only where it is used, so most are generous.
 */

#include "mthca.h"

#define LOG_MTT_ENTRIES 23 /* 32 GiB in pages of 4 KiB */
#define LOG_EQS         5
#define LOG_SRQS        16
#define LOG_GROUPS      13
#define LOG_GROUP_SIZE  8
#define LOG_MAX_UARS    11
#define LOG_MIB         20
#define MAX_ENTRY_SIZE  MTHCA_PAGE_SIZE
/* A QP names its RDB entries by an address of 32 bits. */
#define MAX_ICM_SIZE (UINT64_C(1) << 32)

static struct mthca_table
table(uint32_t entry_size, uint32_t log_entries, uint32_t reserved)
{
	return (struct mthca_table){
		.size = RTE_MAX((uint64_t)entry_size << log_entries, (uint64_t)MTHCA_PAGE_SIZE),
		.entry_size = entry_size,
		.log_entries = log_entries,
		.reserved = reserved,
	};
}

#define LIMIT(name)       mthca_limit(hca, MTHCA_LIM_##name)
#define RESERVED(name)    (1U << LIMIT(LOG_RSVD_##name))
#define LOG(name, wanted) RTE_MIN(LIMIT(LOG_##name), (uint32_t)(wanted))

static void
size_tables(struct mthca_hca *hca, uint32_t log_uars)
{
	struct mthca_table *tables = hca->tables;
	uint32_t log_qps = LOG(QPS, MTHCA_LOG_QUEUES);

	hca->log_reads = LOG(RESPONDER_DEPTH, MTHCA_LOG_READS);
	tables[MTHCA_TABLE_MTT] = table(MTHCA_MTT_SIZE, LOG_MTT_ENTRIES, RESERVED(MTTS));
	tables[MTHCA_TABLE_MPT] = table(LIMIT(MPT_SIZE), LOG(MPTS, MTHCA_LOG_KEYS), RESERVED(MPTS));
	tables[MTHCA_TABLE_QPC] = table(LIMIT(QPC_SIZE), log_qps, RESERVED(QPS));
	tables[MTHCA_TABLE_EQPC] = table(LIMIT(EQPC_SIZE), log_qps, RESERVED(QPS));
	tables[MTHCA_TABLE_RDB] = table(MTHCA_RDB_SIZE << hca->log_reads, log_qps, 0);
	tables[MTHCA_TABLE_CQC] = table(LIMIT(CQC_SIZE), LOG(CQS, MTHCA_LOG_QUEUES), RESERVED(CQS));
	tables[MTHCA_TABLE_EQC] = table(LIMIT(EQC_SIZE), LOG_EQS, RESERVED(EQS));
	tables[MTHCA_TABLE_MCG] = table(1 << LOG_GROUP_SIZE, LOG_GROUPS, 0);
	tables[MTHCA_TABLE_SRQC] =
		LIMIT(FLAGS) & MTHCA_HAS_SRQ
			? table(LIMIT(SRQC_SIZE), LOG(SRQS, LOG_SRQS), RESERVED(SRQS))
			: table(1, 0, 0);
	tables[MTHCA_TABLE_UAR_SCRATCH] = table(LIMIT(UAR_SCRATCH_SIZE), log_uars, 0);
	tables[MTHCA_TABLE_UARC] = table(
		MTHCA_RECORD_SIZE, log_uars + rte_log2_u32(MTHCA_UARC_SIZE / MTHCA_RECORD_SIZE), 0);
	tables[MTHCA_TABLE_EEC] = table(1, 0, 0);
	tables[MTHCA_TABLE_EEEC] = table(1, 0, 0);
}

/* Each must leave us a few entries. */
static bool
tables_are_sound(const struct mthca_table *tables)
{
	for (const struct mthca_table *each = tables; each < tables + MTHCA_TABLES; each++)
		if (!rte_is_power_of_2(each->entry_size) || each->entry_size > MAX_ENTRY_SIZE ||
		    (each->reserved && (uint64_t)each->reserved + 8 > UINT64_C(1)
									      << each->log_entries))
			return false;
	return true;
}

/* Largest first, powers of two are aligned to their sizes with no gaps. */
static uint64_t
place_tables(struct mthca_table *tables)
{
	uint64_t end = 0;

	for (uint64_t size = MAX_ICM_SIZE; size >= MTHCA_PAGE_SIZE; size /= 2) {
		for (struct mthca_table *each = tables; each < tables + MTHCA_TABLES; each++) {
			if (each->size == size) {
				each->base = end;
				end += size;
			}
		}
	}
	return end;
}

int
mthca_plan_tables(struct mthca_hca *hca, uint64_t *icm_size)
{
	uint32_t log_uars =
		RTE_MIN(LIMIT(LOG_UAR_MIB) + LOG_MIB - MTHCA_PAGE_SHIFT, (uint32_t)LOG_MAX_UARS);

	/* Linux keeps one more UAR than the firmware does. */
	hca->uar_index = LIMIT(RSVD_UARS) + 1;
	hca->uar.offset = (uint64_t)hca->uar_index * MTHCA_PAGE_SIZE;
	if (hca->uar.offset + MTHCA_PAGE_SIZE > hca->uar.bar.size)
		return MTHCA_FAIL(hca, ENODEV, "BAR2 is too small for the card's doorbells");
	size_tables(hca, log_uars);
	if (!tables_are_sound(hca->tables))
		return MTHCA_FAIL(hca, EPROTO, "the firmware reports a table that cannot be right");
	*icm_size = place_tables(hca->tables);
	if (*icm_size > RTE_MIN(mthca_get(hca->limits, MTHCA_LIM_ICM_SIZE), MAX_ICM_SIZE))
		return MTHCA_FAIL(hca, ENOSPC, "the card cannot address %ju MiB of tables",
				  (uintmax_t)*icm_size >> LOG_MIB);
	return 0;
}

void
mthca_describe_tables(const struct mthca_hca *hca, void *inbox)
{
	static const struct {
		uint32_t base, log_entries; /* fields of INIT_HCA; the second may be 0 */
	} fields[MTHCA_TABLES] = {
		[MTHCA_TABLE_MTT] = {MTHCA_HCA_MTT_BASE},
		[MTHCA_TABLE_MPT] = {MTHCA_HCA_MPT_BASE, MTHCA_HCA_LOG_MPTS},
		[MTHCA_TABLE_QPC] = {MTHCA_HCA_QPC_BASE, MTHCA_HCA_LOG_QPS},
		[MTHCA_TABLE_EQPC] = {MTHCA_HCA_EQPC_BASE},
		[MTHCA_TABLE_RDB] = {MTHCA_HCA_RDB_BASE},
		[MTHCA_TABLE_CQC] = {MTHCA_HCA_CQC_BASE, MTHCA_HCA_LOG_CQS},
		[MTHCA_TABLE_SRQC] = {MTHCA_HCA_SRQC_BASE, MTHCA_HCA_LOG_SRQS},
		[MTHCA_TABLE_MCG] = {MTHCA_HCA_MC_BASE, MTHCA_HCA_LOG_MC_ENTRIES},
		[MTHCA_TABLE_EQC] = {MTHCA_HCA_EQC_BASE, MTHCA_HCA_LOG_EQS},
		[MTHCA_TABLE_UARC] = {MTHCA_HCA_UARC_BASE},
		[MTHCA_TABLE_UAR_SCRATCH] = {MTHCA_HCA_UAR_SCRATCH_BASE, MTHCA_HCA_LOG_UARS},
		[MTHCA_TABLE_EEC] = {MTHCA_HCA_EEC_BASE},
		[MTHCA_TABLE_EEEC] = {MTHCA_HCA_EEEC_BASE},
	};

	for (int kind = 0; kind < MTHCA_TABLES; kind++) {
		mthca_put(inbox, fields[kind].base, hca->tables[kind].base);
		if (fields[kind].log_entries)
			mthca_put(inbox, fields[kind].log_entries, hca->tables[kind].log_entries);
	}
	mthca_put(inbox, MTHCA_HCA_LOG_MC_ENTRY_SIZE, LOG_GROUP_SIZE);
	mthca_put(inbox, MTHCA_HCA_MC_HASH_SIZE, 1U << (LOG_GROUPS - 1));
	mthca_put(inbox, MTHCA_HCA_LOG_UARC_PAGES, rte_log2_u32(MTHCA_UARC_SIZE / MTHCA_PAGE_SIZE));
}
