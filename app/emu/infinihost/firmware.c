/* SPDX-License-Identifier: BSD-3-Clause
 * What the firmware says of itself, and the steps from a reset to an open HCA and back.
 */

#include <rte_bitops.h>

#include "base/loop.h"
#include "infinihost.h"
#include "smp.h"

#define FIRMWARE_PAGES         64
#define ICM_PAGES_PER_AUX_PAGE 4096
#define BAR0_SEEN_BY_FIRMWARE  UINT64_C(0xf8000000) /* drivers keep only the low bits */
#define BASE_LOG_BITS          UINT64_C(0xff)       /* of a table's base in INIT_HCA */
#define UAR_SCRATCH_SIZE       32

const struct ih_kind_info ih_kinds[IH_KINDS] = {
	[IH_QP] = {"QP", MTHCA_HCA_QPC_BASE, MTHCA_HCA_LOG_QPS, 256, 18, 4},
	[IH_EQP] = {"extended QP", MTHCA_HCA_EQPC_BASE, MTHCA_HCA_LOG_QPS, 32, 18, 4},
	[IH_SRQ] = {"SRQ", MTHCA_HCA_SRQC_BASE, MTHCA_HCA_LOG_SRQS, 64, 10, 4},
	[IH_CQ] = {"CQ", MTHCA_HCA_CQC_BASE, MTHCA_HCA_LOG_CQS, MTHCA_CQC_SIZE, 18, 7},
	[IH_EQ] = {"EQ", MTHCA_HCA_EQC_BASE, MTHCA_HCA_LOG_EQS, MTHCA_EQC_SIZE, 5, 0},
	[IH_MPT] = {"MPT", MTHCA_HCA_MPT_BASE, MTHCA_HCA_LOG_MPTS, MTHCA_MPT_SIZE, 20, 4},
};

int
ih_query_fw(struct ih *card __rte_unused, struct ih_command *cmd)
{
	static const struct ih_setting settings[] = {
		{MTHCA_FW_PAGES, FIRMWARE_PAGES},
		{MTHCA_FW_MAJOR, 5},
		{MTHCA_FW_MINOR, 3},
		{MTHCA_FW_LOG_MAX_CMDS, 4},
		{MTHCA_FW_CLR_INT_BASE, BAR0_SEEN_BY_FIRMWARE + IH_CLR_INT},
		{MTHCA_FW_CATAS_BASE, BAR0_SEEN_BY_FIRMWARE + IH_CATAS},
		{MTHCA_FW_CATAS_WORDS, IH_CATAS_WORDS},
		{MTHCA_FW_EQ_ARM_BASE, BAR0_SEEN_BY_FIRMWARE + IH_EQ_ARM},
		{MTHCA_FW_EQ_SET_CI_BASE, BAR0_SEEN_BY_FIRMWARE + IH_EQ_SET_CI},
	};

	ih_put_all(cmd->out, settings, RTE_DIM(settings));
	return MTHCA_STATUS_OK;
}

int
ih_query_dev_lim(struct ih *card __rte_unused, struct ih_command *cmd)
{
	const struct ih_setting settings[] = {
		{MTHCA_LIM_LOG_QPS, ih_kinds[IH_QP].log_count},
		{MTHCA_LIM_LOG_RSVD_QPS, ih_kinds[IH_QP].log_reserved},
		{MTHCA_LIM_QPC_SIZE, ih_kinds[IH_QP].entry_size},
		{MTHCA_LIM_EQPC_SIZE, ih_kinds[IH_EQP].entry_size},
		{MTHCA_LIM_LOG_SRQS, ih_kinds[IH_SRQ].log_count},
		{MTHCA_LIM_LOG_RSVD_SRQS, ih_kinds[IH_SRQ].log_reserved},
		{MTHCA_LIM_SRQC_SIZE, ih_kinds[IH_SRQ].entry_size},
		{MTHCA_LIM_LOG_CQS, ih_kinds[IH_CQ].log_count},
		{MTHCA_LIM_LOG_RSVD_CQS, ih_kinds[IH_CQ].log_reserved},
		{MTHCA_LIM_CQC_SIZE, ih_kinds[IH_CQ].entry_size},
		{MTHCA_LIM_LOG_EQS, ih_kinds[IH_EQ].log_count},
		{MTHCA_LIM_LOG_RSVD_EQS, ih_kinds[IH_EQ].log_reserved},
		{MTHCA_LIM_EQC_SIZE, ih_kinds[IH_EQ].entry_size},
		{MTHCA_LIM_LOG_MPTS, ih_kinds[IH_MPT].log_count},
		{MTHCA_LIM_LOG_RSVD_MPTS, ih_kinds[IH_MPT].log_reserved},
		{MTHCA_LIM_MPT_SIZE, ih_kinds[IH_MPT].entry_size},
		{MTHCA_LIM_LOG_RSVD_MTTS, rte_log2_u32(IH_RESERVED_MTTS)},
		{MTHCA_LIM_LOG_MTT_SEGS, 24},
		{MTHCA_LIM_MTT_SIZE, MTHCA_MTT_SIZE},
		{MTHCA_LIM_LOG_PAGE_SIZE, MTHCA_PAGE_SHIFT},
		{MTHCA_LIM_LOG_PDS, 24},
		{MTHCA_LIM_RSVD_PDS, 4},
		{MTHCA_LIM_LOG_UAR_MIB, IH_LOG_UAR_MIB},
		{MTHCA_LIM_RSVD_UARS, IH_RESERVED_UARS},
		{MTHCA_LIM_UAR_SCRATCH_SIZE, UAR_SCRATCH_SIZE},
		{MTHCA_LIM_ICM_SIZE, IH_ICM_SIZE},
		{MTHCA_LIM_LOG_QP_WQES, IH_LOG_WQES},
		{MTHCA_LIM_LOG_SRQ_WQES, IH_LOG_WQES},
		{MTHCA_LIM_LOG_CQES, IH_LOG_CQES},
		{MTHCA_LIM_SQ_SGES, IH_MAX_SGES},
		{MTHCA_LIM_RQ_SGES, IH_MAX_SGES},
		{MTHCA_LIM_SQ_WQE_SIZE, IH_MAX_WQE_SIZE},
		{MTHCA_LIM_RQ_WQE_SIZE, IH_MAX_WQE_SIZE},
		{MTHCA_LIM_LOG_INITIATOR_DEPTH, MTHCA_MAX(MTHCA_QPC_LOG_INITIATOR_DEPTH)},
		{MTHCA_LIM_LOG_RESPONDER_DEPTH, MTHCA_MAX(MTHCA_QPC_LOG_RESPONDER_DEPTH)},
		{MTHCA_LIM_LOG_RDBS, 25},
		{MTHCA_LIM_ACK_DELAY, 15},
		{MTHCA_LIM_PORTS, 1},
		{MTHCA_LIM_MTU, rnic_ib_mtu_code(IH_MTU)},
		{MTHCA_LIM_PORT_WIDTH, PORT_WIDTHS_1X_4X},
		{MTHCA_LIM_VLS, PORT_ONLY_VL0},
		{MTHCA_LIM_STATIC_RATES, 0xf},
		{MTHCA_LIM_LOG_GIDS, rte_log2_u32(IH_GIDS)},
		{MTHCA_LIM_LOG_PKEYS, rte_log2_u32(IH_PKEYS)},
		{MTHCA_LIM_FLAGS, MTHCA_HAS_RC | MTHCA_HAS_UC | MTHCA_HAS_UD | MTHCA_HAS_SRQ |
					  MTHCA_HAS_ATOMIC | MTHCA_HAS_AV_PORT_CHECK},
	};

	ih_put_all(cmd->out, settings, RTE_DIM(settings));
	return MTHCA_STATUS_OK;
}

int
ih_query_adapter(struct ih *card __rte_unused, struct ih_command *cmd)
{
	static const char board[] = "rnic-emu";

	PUT(cmd->out, ADAPTER_INTA_PIN, IH_INTA_PIN);
	for (size_t i = 0; i < sizeof(board); i++)
		cmd->out[MTHCA_ADAPTER_BOARD_ID + (i ^ 3)] = board[i];
	return MTHCA_STATUS_OK;
}

/* MAP_FA and MAP_ICM_AUX. The card keeps nothing there. */
int
ih_map_area(struct ih *card, struct ih_command *cmd)
{
	uint64_t pages = 0;

	for (size_t at = 0; at < cmd->in_size; at += MTHCA_CHUNK_SIZE) {
		int status = ih_check_chunk(card, cmd->in + at);

		if (status != MTHCA_STATUS_OK)
			return status;
		pages += UINT64_C(1) << GET(cmd->in + at, CHUNK_LOG_PAGES);
	}
	if (cmd->opcode == MTHCA_CMD_MAP_FA)
		card->chip.firmware_pages += pages;
	else
		card->chip.aux_pages += pages;
	return MTHCA_STATUS_OK;
}

int
ih_unmap_area(struct ih *card, struct ih_command *cmd)
{
	struct ih_chip *chip = &card->chip;

	free(chip->icm);
	chip->icm = NULL;
	chip->icm_pages = chip->aux_pages = 0;
	chip->phase = cmd->opcode == MTHCA_CMD_UNMAP_FA ? IH_BOOTED : IH_RUNNING;
	if (chip->phase == IH_BOOTED)
		chip->firmware_pages = 0;
	return MTHCA_STATUS_OK;
}

int
ih_run_fw(struct ih *card, struct ih_command *cmd __rte_unused)
{
	if (card->chip.firmware_pages < FIRMWARE_PAGES)
		return ih_refuse(card, MTHCA_STATUS_BAD_SYS_STATE,
				 "MAP_FA has given %" PRIu64 " pages of %d",
				 card->chip.firmware_pages, FIRMWARE_PAGES);
	card->chip.phase = IH_RUNNING;
	return MTHCA_STATUS_OK;
}

uint64_t
ih_aux_pages(const struct ih *card)
{
	return card->chip.icm_pages / ICM_PAGES_PER_AUX_PAGE + 1;
}

int
ih_set_icm_size(struct ih *card, struct ih_command *cmd)
{
	struct ih_chip *chip = &card->chip;

	if (cmd->in_param == 0 || cmd->in_param > IH_ICM_SIZE)
		return IH_BAD_PARAM(card, "ICM cannot have %" PRIu64 " bytes", cmd->in_param);
	chip->icm_pages = RTE_ALIGN_CEIL(cmd->in_param, MTHCA_PAGE_SIZE) / MTHCA_PAGE_SIZE;
	chip->icm = emu_alloc(card->dev, chip->icm_pages * sizeof(*chip->icm));
	chip->phase = IH_SIZED;
	cmd->out_param = ih_aux_pages(card);
	return MTHCA_STATUS_OK;
}

struct extent {
	const char *name;
	uint64_t base, size;
	uint64_t reserved; /* bytes at its start that the firmware uses */
};

static int
check_extents(struct ih *card, const struct extent *extents, size_t count)
{
	uint64_t icm_size = card->chip.icm_pages * MTHCA_PAGE_SIZE;

	for (const struct extent *one = extents; one < extents + count; one++) {
		if (one->base % one->size != 0 || one->base >= icm_size ||
		    one->size > icm_size - one->base)
			return IH_BAD_PARAM(
				card, "the %s table is not aligned to its size, or not in ICM",
				one->name);
		for (const struct extent *other = extents; other < one; other++)
			if (one->base < other->base + other->size &&
			    other->base < one->base + one->size)
				return IH_BAD_PARAM(card, "the %s and %s tables overlap",
						    other->name, one->name);
		if (!ih_icm_is_mapped(card, one->base, one->reserved))
			return IH_BAD_PARAM(card, "no ICM is mapped for the reserved %s entries",
					    one->name);
	}
	return MTHCA_STATUS_OK;
}

/* INIT_HCA does not say where the MTT ends, so its reserved entries stand for it. */
static int
plan_tables(struct ih *card, const uint8_t *in)
{
	uint64_t reserved_mtts = (uint64_t)IH_RESERVED_MTTS * MTHCA_MTT_SIZE;
	struct ih_chip *chip = &card->chip;
	struct extent extents[IH_KINDS + 2];

	for (int kind = 0; kind < IH_KINDS; kind++) {
		const struct ih_kind_info *info = &ih_kinds[kind];
		unsigned int log_count = mthca_get(in, info->log_count_field);

		if (log_count > info->log_count || log_count < info->log_reserved)
			return IH_BAD_PARAM(card, "the %s table cannot have 2^%u entries",
					    info->name, log_count);
		chip->tables[kind].base = mthca_get(in, info->base_field) & ~BASE_LOG_BITS;
		chip->tables[kind].count = 1U << log_count;
		extents[kind] = (struct extent){info->name, chip->tables[kind].base,
						(uint64_t)info->entry_size << log_count,
						(uint64_t)info->entry_size << info->log_reserved};
	}
	if (GET(in, HCA_LOG_UARS) + GET(in, HCA_LOG_UAR_PAGES) + MTHCA_PAGE_SHIFT >
		    rte_log2_u64(IH_UAR_BAR_SIZE) ||
	    GET(in, HCA_LOG_UARC_PAGES) + MTHCA_PAGE_SHIFT > rte_log2_u64(IH_ICM_SIZE))
		return IH_BAD_PARAM(card, "the UARs do not fit BAR2, or their contexts ICM");
	chip->mtt_base = GET(in, HCA_MTT_BASE);
	chip->uars = 1U << GET(in, HCA_LOG_UARS);
	chip->uar_shift = MTHCA_PAGE_SHIFT + GET(in, HCA_LOG_UAR_PAGES);
	chip->uarc_base = GET(in, HCA_UARC_BASE);
	chip->uarc_size = (uint64_t)MTHCA_PAGE_SIZE << GET(in, HCA_LOG_UARC_PAGES);
	extents[IH_KINDS] = (struct extent){"MTT", chip->mtt_base, reserved_mtts, reserved_mtts};
	extents[IH_KINDS + 1] =
		(struct extent){"UAR context", chip->uarc_base, chip->uarc_size * chip->uars};
	return check_extents(card, extents, RTE_DIM(extents));
}

int
ih_init_hca(struct ih *card, struct ih_command *cmd)
{
	static const struct eng_ops ops = {
		.read = ih_region_read,
		.write = ih_region_write,
		.closed = ih_qp_closed,
		.last_wqe = ih_qp_last_wqe,
		.run_local = ih_run_local,
	};
	struct ih_table *tables = card->chip.tables;
	int status = plan_tables(card, cmd->in);

	if (status != MTHCA_STATUS_OK)
		return status;
	if (GET(cmd->in, HCA_BIG_ENDIAN_HOST) != (BYTE_ORDER == BIG_ENDIAN))
		return IH_BAD_PARAM(card, "the host's byte order is wrong, so atomics would be");
	if (eng_init(&card->eng, &ops, tables[IH_MPT].count) < 0)
		emu_out_of_memory(card->dev);
	for (int kind = 0; kind < IH_KINDS; kind++)
		tables[kind].slots =
			emu_alloc(card->dev, tables[kind].count * sizeof(struct ih_slot));
	card->chip.phase = IH_OPEN;
	return MTHCA_STATUS_OK;
}

void
ih_release_objects(struct ih *card)
{
	struct ih_chip *chip = &card->chip;

	if (chip->phase != IH_OPEN)
		return;
	ih_port_reset(card);
	/* In the order of the kinds, nothing goes before its users. */
	for (int kind = 0; kind < IH_KINDS; kind++) {
		for (uint32_t i = 0; i < chip->tables[kind].count; i++) {
			struct ih_slot slot = chip->tables[kind].slots[i];

			if (slot.object == NULL)
				continue;
			if (kind == IH_QP) {
				ih_qp_free(slot.object);
				continue;
			}
			if (kind == IH_SRQ)
				eng_rq_fini(&((struct ih_srq *)slot.object)->eng);
			else if (kind == IH_CQ)
				eng_cq_fini(&((struct ih_cq *)slot.object)->eng);
			ih_remove(card, kind, slot.number);
			free(slot.object);
		}
		free(chip->tables[kind].slots);
	}
	eng_fini(&card->eng);
	rnic_loop_cancel_timer(emu_loop(card->dev), &card->sweep);
	memset(chip->tables, 0, sizeof(chip->tables));
	memset(chip->event_eqs, 0, sizeof(chip->event_eqs));
	memset(chip->special_qps, 0, sizeof(chip->special_qps));
	chip->phase = IH_SIZED;
}

int
ih_close_hca(struct ih *card, struct ih_command *cmd __rte_unused)
{
	ih_release_objects(card);
	return MTHCA_STATUS_OK;
}
