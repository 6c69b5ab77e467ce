/* SPDX-License-Identifier: BSD-3-Clause
 * The command register: what each command takes and gives, and when it may come.
 */

#include <stdarg.h>

#include "infinihost.h"
#include "layouts.h"

struct command_kind {
	struct emu_layout layout; /* of the inbox; its entries are counted by the modifier */
	ih_handler *run;
	uint16_t opcode;
	uint8_t first_phase, last_phase;
	uint16_t in_size, out_size;
};

static int
succeed(struct ih *card __rte_unused, struct ih_command *cmd __rte_unused)
{
	return MTHCA_STATUS_OK;
}

static int
no_local_memory(struct ih *card __rte_unused, struct ih_command *cmd __rte_unused)
{
	return MTHCA_STATUS_LAM_NOT_PRE;
}

/* The chip has these, so asking for one is no fault. */
static int
not_modelled(struct ih *card, struct ih_command *cmd)
{
	emu_error(card->dev, "%s is not modelled", cmd->name);
	return MTHCA_STATUS_BAD_OP;
}

#define COMMAND(id, handler, first, last)                                                        \
	.layout.name = #id, .opcode = MTHCA_CMD_##id, .run = handler, .first_phase = IH_##first, \
	.last_phase = IH_##last
#define WHEN_OPEN(id, handler) COMMAND(id, handler, OPEN, OPEN)
#define TAKES(size, list)      .in_size = (size), .layout.fields = (list)
#define TAKES_CHUNKS           .layout.entry = ih_chunk_fields, .layout.entry_size = MTHCA_CHUNK_SIZE
#define TRANSITION(id)         WHEN_OPEN(id, ih_modify_qp), TAKES(MTHCA_QPC_SIZE, ih_qpc_fields)

static const struct command_kind commands[] = {
	{COMMAND(QUERY_FW, ih_query_fw, BOOTED, OPEN), .out_size = MTHCA_QUERY_SIZE},
	{COMMAND(ENABLE_LAM, no_local_memory, BOOTED, BOOTED)},
	{COMMAND(DISABLE_LAM, no_local_memory, BOOTED, BOOTED)},
	{COMMAND(MAP_FA, ih_map_area, BOOTED, BOOTED), TAKES_CHUNKS},
	{COMMAND(UNMAP_FA, ih_unmap_area, BOOTED, SIZED)},
	{COMMAND(RUN_FW, ih_run_fw, BOOTED, BOOTED)},
	{COMMAND(NOP, succeed, RUNNING, OPEN)},
	{COMMAND(QUERY_DEV_LIM, ih_query_dev_lim, RUNNING, OPEN), .out_size = MTHCA_QUERY_SIZE},
	{COMMAND(QUERY_ADAPTER, ih_query_adapter, RUNNING, OPEN), .out_size = MTHCA_QUERY_SIZE},
	{COMMAND(SET_ICM_SIZE, ih_set_icm_size, RUNNING, RUNNING)},
	{COMMAND(MAP_ICM_AUX, ih_map_area, SIZED, SIZED), TAKES_CHUNKS},
	{COMMAND(UNMAP_ICM_AUX, ih_unmap_area, SIZED, SIZED)},
	{COMMAND(MAP_ICM, ih_map_icm, SIZED, OPEN), TAKES_CHUNKS},
	{COMMAND(UNMAP_ICM, ih_unmap_icm, SIZED, OPEN)},
	{COMMAND(INIT_HCA, ih_init_hca, SIZED, SIZED), TAKES(MTHCA_INIT_HCA_SIZE, ih_hca_fields)},
	{WHEN_OPEN(CLOSE_HCA, ih_close_hca)},

	{WHEN_OPEN(INIT_IB, ih_init_ib), TAKES(MTHCA_INIT_IB_SIZE, ih_ib_fields)},
	{WHEN_OPEN(SET_IB, ih_set_ib), TAKES(MTHCA_SET_IB_SIZE, ih_set_ib_fields)},
	{WHEN_OPEN(CLOSE_IB, ih_close_ib)},
	{WHEN_OPEN(MAD_IFC, ih_mad_ifc), TAKES(MTHCA_MAD_SIZE, ih_mad_fields),
	 .out_size = MTHCA_MAD_SIZE},

	{WHEN_OPEN(SW2HW_MPT, ih_sw2hw_mpt), TAKES(MTHCA_MPT_SIZE, ih_mpt_fields)},
	{WHEN_OPEN(HW2SW_MPT, ih_hw2sw_mpt), .out_size = MTHCA_MPT_SIZE},
	{WHEN_OPEN(WRITE_MTT, ih_write_mtt), TAKES(MTHCA_WRITE_MTT_ENTRIES, ih_write_mtt_fields),
	 .layout.entry = ih_mtt_fields, .layout.entries_at = MTHCA_WRITE_MTT_ENTRIES,
	 .layout.entry_size = MTHCA_MTT_SIZE},
	{WHEN_OPEN(SYNC_TPT, succeed)},

	{WHEN_OPEN(SW2HW_EQ, ih_sw2hw_eq), TAKES(MTHCA_EQC_SIZE, ih_eqc_fields)},
	{WHEN_OPEN(HW2SW_EQ, ih_hw2sw_eq), .out_size = MTHCA_EQC_SIZE},
	{WHEN_OPEN(MAP_EQ, ih_map_eq)},
	{WHEN_OPEN(SW2HW_CQ, ih_sw2hw_cq), TAKES(MTHCA_CQC_SIZE, ih_cqc_fields)},
	{WHEN_OPEN(HW2SW_CQ, ih_hw2sw_cq), .out_size = MTHCA_CQC_SIZE},
	{WHEN_OPEN(RESIZE_CQ, ih_resize_cq), TAKES(MTHCA_RESIZE_CQ_SIZE, ih_resize_cq_fields)},
	{WHEN_OPEN(SW2HW_SRQ, ih_sw2hw_srq), TAKES(MTHCA_SRQC_SIZE, ih_srqc_fields)},
	{WHEN_OPEN(HW2SW_SRQ, ih_hw2sw_srq), .out_size = MTHCA_SRQC_SIZE},
	{WHEN_OPEN(QUERY_SRQ, ih_query_srq), .out_size = MTHCA_SRQC_SIZE},
	{WHEN_OPEN(ARM_SRQ, ih_arm_srq)},

	{WHEN_OPEN(CONF_SPECIAL_QP, ih_conf_special_qp)},
	{TRANSITION(RST2INIT_QP)},
	{TRANSITION(INIT2INIT_QP)},
	{TRANSITION(INIT2RTR_QP)},
	{TRANSITION(RTR2RTS_QP)},
	{TRANSITION(RTS2RTS_QP)},
	{WHEN_OPEN(2ERR_QP, ih_stop_qp)},
	{WHEN_OPEN(ERR2RST_QP, ih_reset_qp), .out_size = MTHCA_QPC_SIZE},
	{WHEN_OPEN(QUERY_QP, ih_query_qp), .out_size = MTHCA_QPC_SIZE},

	{WHEN_OPEN(SQERR2RTS_QP, not_modelled)},
	{WHEN_OPEN(RTS2SQD_QP, not_modelled)},
	{WHEN_OPEN(SQD2SQD_QP, not_modelled)},
	{WHEN_OPEN(SQD2RTS_QP, not_modelled)},
	{WHEN_OPEN(MGID_HASH, not_modelled)},
	{WHEN_OPEN(READ_MGM, not_modelled)},
	{WHEN_OPEN(WRITE_MGM, not_modelled)},
	{.layout.name = "UNKNOWN"},
};

int
ih_refuse(struct ih *card, int status, const char *format, ...)
{
	va_list arguments;
	char reason[256];

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	emu_fault(card->dev, "%s: %s", card->command.name, reason);
	return status;
}

static int
check_phase(struct ih *card, const struct command_kind *kind)
{
	static const char *const steps[] = {
		[IH_RUNNING] = "RUN_FW", [IH_SIZED] = "SET_ICM_SIZE", [IH_OPEN] = "INIT_HCA"};

	if (card->chip.phase < kind->first_phase)
		return ih_refuse(card, MTHCA_STATUS_BAD_SYS_STATE, "it comes before %s",
				 steps[kind->first_phase]);
	if (card->chip.phase > kind->last_phase)
		return ih_refuse(card, MTHCA_STATUS_BAD_SYS_STATE, "it comes after %s",
				 steps[kind->last_phase + 1]);
	return MTHCA_STATUS_OK;
}

static int
read_inbox(struct ih *card, const struct command_kind *kind, struct ih_command *cmd)
{
	uint64_t size = kind->in_size + (uint64_t)kind->layout.entry_size * cmd->modifier;

	if (cmd->opcode == MTHCA_CMD_MAD_IFC && (cmd->op_modifier & MTHCA_MAD_HAS_SENDER))
		size = MTHCA_MAD_WITH_SENDER_SIZE;
	if (size == 0)
		return MTHCA_STATUS_OK;
	if (size > MTHCA_MAILBOX_SIZE)
		return IH_BAD_PARAM(card, "%u entries do not fit a mailbox", cmd->modifier);
	if (cmd->in_param % MTHCA_MAILBOX_SIZE != 0)
		return IH_BAD_PARAM(card, "the inbox is not aligned to 4 KiB");
	if (emu_dma_read(card->dev, cmd->in_param, cmd->in, size) < 0)
		return MTHCA_STATUS_INTERNAL_ERR;
	cmd->in_size = size;
	return MTHCA_STATUS_OK;
}

static int
execute(struct ih *card, const struct command_kind *kind, struct ih_command *cmd)
{
	bool may_decline =
		cmd->opcode == MTHCA_CMD_HW2SW_MPT || cmd->opcode == MTHCA_CMD_ERR2RST_QP;
	bool has_outbox =
		kind->out_size != 0 && !(may_decline && (cmd->op_modifier & MTHCA_NO_OUTBOX));
	int status;

	if (kind->run == NULL)
		return ih_refuse(card, MTHCA_STATUS_BAD_OP, "there is no opcode 0x%x", cmd->opcode);
	if (has_outbox && cmd->out_param % MTHCA_MAILBOX_SIZE != 0)
		return IH_BAD_PARAM(card, "the outbox is not aligned to 4 KiB");
	status = check_phase(card, kind) ?: read_inbox(card, kind, cmd);
	if (status == MTHCA_STATUS_OK && emu_inject_take(&card->injector, EMU_INJECT_ERROR))
		return MTHCA_STATUS_INTERNAL_ERR;
	status = status ?: kind->run(card, cmd);
	if (status == MTHCA_STATUS_OK && has_outbox &&
	    emu_dma_write(card->dev, cmd->out_param, cmd->out, kind->out_size) < 0)
		return MTHCA_STATUS_INTERNAL_ERR;
	return status;
}

static void
report_by_event(struct ih *card, int status)
{
	uint8_t eqe[MTHCA_ENTRY_SIZE] = {0};

	if (card->chip.event_eqs[MTHCA_EVENT_COMMAND] == 0)
		ih_refuse(card, status, "it asks for an event, but no EQ takes those of commands");
	PUT(eqe, EQE_TOKEN, GET(card->chip.hcr, HCR_TOKEN));
	PUT(eqe, EQE_STATUS, status);
	PUT(eqe, EQE_OUT_PARAM, card->command.out_param);
	ih_event(card, MTHCA_EVENT_COMMAND, eqe);
}

void
ih_run_command(struct ih *card)
{
	const struct command_kind *kind = commands;
	struct ih_command *cmd = &card->command;
	uint8_t *hcr = card->chip.hcr;
	int status;

	emu_inject_count(&card->injector, EMU_TRIGGER_COMMAND);
	if (ih_halted(card) || emu_inject_take(&card->injector, EMU_INJECT_TIMEOUT))
		return;
	while (kind->run != NULL && kind->opcode != GET(hcr, HCR_OPCODE))
		kind++;
	*cmd = (struct ih_command){
		.name = kind->layout.name,
		.opcode = GET(hcr, HCR_OPCODE),
		.op_modifier = GET(hcr, HCR_OP_MODIFIER),
		.modifier = GET(hcr, HCR_IN_MODIFIER),
		.in_param = GET(hcr, HCR_IN_PARAM),
		.out_param = GET(hcr, HCR_OUT_PARAM),
	};
	status = execute(card, kind, cmd);
	ih_trace_command(card, &kind->layout, status);
	PUT(hcr, HCR_OUT_PARAM, cmd->out_param);
	PUT(hcr, HCR_STATUS, status);
	PUT(hcr, HCR_GO, 0);
	if (GET(hcr, HCR_EVENT))
		report_by_event(card, status);
}
