/* SPDX-License-Identifier: BSD-3-Clause
 * The control QP. A command has finished by the time the doorbell's write has.
 */

#include "pe.h"

void
pe_init(struct pe *pe, struct emu_dev *dev, struct emu_injector *injector,
	const struct pe_generation *generation)
{
	static const struct eng_ops ops = {.read = pe_region_read,
					   .write = pe_region_write,
					   .closed = pe_qp_closed,
					   .run_local = pe_run_local};

	pe->dev = dev;
	pe->injector = injector;
	pe->generation = generation;
	eng_worker_init(&pe->worker);
	if (eng_init(&pe->engine, &ops, PE_KEY_SLOTS) < 0 || eng_cq_init(&pe->completions, 0) < 0)
		emu_out_of_memory(dev);
	pe->completions.deliver = pe_complete;
}

void
pe_fini(struct pe *pe)
{
	for (unsigned int i = 0; i < PE_QPS; i++)
		if (pe->qps[i] != NULL)
			pe_free_qp(pe->qps[i]);
	eng_cq_fini(&pe->completions);
	eng_fini(&pe->engine);
}

bool
pe_create_cqp(struct pe *pe, uint64_t context_address)
{
	uint8_t context[IRDMA_CQP_CTX_BYTES];
	struct pe_ring ring = {.polarity = true, .entry_size = IRDMA_CQP_WQE_BYTES};

	if (emu_dma_read(pe->dev, context_address, context, sizeof(context)) < 0)
		return false;
	pe_trace(pe->dev, "reg", &pe_cqp_context, context, sizeof(context));
	ring.base = irdma_get(context, IRDMA_CQPHC_SQADDR);
	ring.entries = IRDMA_CQP_ENTRIES(irdma_get(context, IRDMA_CQPHC_SQSIZE));
	if (ring.base % IRDMA_CQP_ALIGNMENT != 0 || ring.entries < 4 ||
	    ring.entries - 1 > IRDMA_MAX(IRDMA_CQPTAIL_WQTAIL))
		return PE_REFUSE(pe, "the CQP cannot have %u entries at %#" PRIx64, ring.entries,
				 ring.base);
	if (irdma_get(context, IRDMA_CQPHC_HW_MAJVER) != pe->generation->version)
		return PE_REFUSE(pe, "the CQP's context is not of generation %u",
				 pe->generation->version + 1);
	if (pe->generation->accepts_cqp != NULL && !pe->generation->accepts_cqp(pe, context))
		return false;
	pe->cqp = ring;
	pe->cqp_context = irdma_get(context, IRDMA_CQPHC_QPCTX);
	pe->stage = PE_HAS_CQP;
	return true;
}

static bool
manage_arp(struct pe *pe, struct pe_command *command)
{
	uint64_t index = irdma_get(command->wqe, IRDMA_CQPSQ_MAT_ARPENTRYIDX);

	if (!pe_has_object(pe, IRDMA_HMC_IW_ARP, index))
		return false;
	pe->arps[index].valid = irdma_get(command->wqe, IRDMA_CQPSQ_MAT_ENTRYVALID);
	irdma_reverse(pe->arps[index].mac, command->wqe + IRDMA_CQPSQ_MAT_MACADDR_AT,
		      IRDMA_MAC_SIZE);
	return true;
}

static bool
do_nothing(struct pe *pe __rte_unused, struct pe_command *command __rte_unused)
{
	return true;
}

static const struct pe_handler handlers[PE_OPCODES] = {
	[IRDMA_CQP_OP_NOP] = {do_nothing, PE_HAS_CQP},
	[IRDMA_CQP_OP_QUERY_FPM_VAL] = {pe_query_fpm, PE_HAS_CQP},
	[IRDMA_CQP_OP_COMMIT_FPM_VAL] = {pe_commit_fpm, PE_QUERIED},
	[IRDMA_CQP_OP_UPDATE_PE_SDS] = {pe_update_sds, PE_COMMITTED},
	[IRDMA_CQP_OP_SHMC_PAGES_ALLOCATED] = {pe_pages_allocated, PE_COMMITTED},
	[IRDMA_CQP_OP_CREATE_CQ] = {pe_create_cq, PE_BACKED},
	[IRDMA_CQP_OP_MODIFY_CQ] = {pe_modify_cq, PE_HAS_CCQ},
	[IRDMA_CQP_OP_DESTROY_CQ] = {pe_destroy_cq, PE_HAS_CCQ},
	[IRDMA_CQP_OP_CREATE_CEQ] = {pe_create_ceq, PE_HAS_CCQ},
	[IRDMA_CQP_OP_DESTROY_CEQ] = {pe_destroy_ceq, PE_HAS_CCQ},
	[IRDMA_CQP_OP_CREATE_AEQ] = {pe_create_aeq, PE_HAS_CCQ},
	[IRDMA_CQP_OP_DESTROY_AEQ] = {pe_destroy_aeq, PE_HAS_CCQ},
	[IRDMA_CQP_OP_MANAGE_ARP] = {manage_arp, PE_HAS_CCQ},
	[IRDMA_CQP_OP_ALLOC_STAG] = {pe_allocate_stag, PE_HAS_CCQ},
	[IRDMA_CQP_OP_REG_MR] = {pe_register_mr, PE_HAS_CCQ},
	[IRDMA_CQP_OP_DEALLOC_STAG] = {pe_deallocate_stag, PE_HAS_CCQ},
	[IRDMA_CQP_OP_CREATE_QP] = {pe_create_qp, PE_HAS_CCQ},
	[IRDMA_CQP_OP_DESTROY_QP] = {pe_destroy_qp, PE_HAS_CCQ},
	[IRDMA_CQP_OP_FLUSH_WQES] = {pe_flush_wqes, PE_HAS_CCQ},
};

/* A command that the model lacks fails, but is no fault. */
static bool
dispatch(struct pe *pe, struct pe_command *command)
{
	static const char *const next_steps[] = {
		[PE_HAS_CQP] = "QUERY_FPM_VAL",
		[PE_QUERIED] = "COMMIT_FPM_VAL",
		[PE_COMMITTED] = "SHMC_PAGES_ALLOCATED",
		[PE_BACKED] = "CQ 0 is created",
	};
	uint64_t opcode = irdma_get(command->wqe, IRDMA_CQPSQ_OPCODE);
	const struct pe_handler *handler =
		handlers[opcode].run ? &handlers[opcode] : &pe->generation->commands[opcode];

	if (pe->stage < handler->needs)
		return PE_REFUSE(pe, "%s before %s", pe->generation->layouts[opcode].name,
				 next_steps[pe->stage]);
	return handler->run != NULL && handler->run(pe, command);
}

static void
complete(struct pe *pe, const struct pe_command *command, bool succeeded)
{
	uint32_t major = succeeded ? 0 : IRDMA_CQPSQ_MAJ_ERROR;
	uint8_t cqe[IRDMA_CQE_SIZE] = {0};

	pe->cqp_error = IRDMA_SET(IRDMA_CQPERRCODES_CQP_MAJOR_CODE, major);
	if (pe->stage != PE_HAS_CCQ)
		return;
	irdma_put(cqe, IRDMA_CQ_QPCTX, pe->cqp_context);
	irdma_put(cqe, IRDMA_CCQ_OPRETVAL, command->result);
	irdma_put(cqe, IRDMA_CQ_MINERR, command->minor);
	irdma_put(cqe, IRDMA_CQ_MAJERR, major);
	irdma_put(cqe, IRDMA_CQ_ERROR, !succeeded);
	irdma_put(cqe, IRDMA_CQ_WQEIDX, pe->cqp.index);
	irdma_put(cqe, IRDMACQ_OP, irdma_get(command->wqe, IRDMA_CQPSQ_OPCODE));
	irdma_put(cqe, IRDMA_CQ_SQ, 1);
	pe_post_cqe(pe, &pe->cqs[0], cqe);
}

/* Returns false if the CQP has stopped. */
static bool
run_next(struct pe *pe)
{
	struct pe_command command = {0};
	bool succeeded;

	if (!pe_ring_read(pe, &pe->cqp, command.wqe, sizeof(command.wqe)))
		return false;
	if (irdma_get(command.wqe, IRDMA_CQPSQ_WQEVALID) != pe->cqp.polarity)
		return PE_REFUSE(pe, "command %u of the CQP is rung for but not valid",
				 pe->cqp.index);
	emu_inject_count(pe->injector, EMU_TRIGGER_COMMAND);
	if (pe->halted || emu_inject_take(pe->injector, EMU_INJECT_TIMEOUT))
		return false;
	succeeded = !emu_inject_take(pe->injector, EMU_INJECT_ERROR) && dispatch(pe, &command);
	pe_trace_command(pe, &command, succeeded);
	complete(pe, &command, succeeded);
	pe_ring_advance(&pe->cqp, 1);
	return true;
}

void
pe_ring_cqp(struct pe *pe, uint32_t head)
{
	if (head >= pe->cqp.entries) {
		emu_fault(pe->dev, "the CQP's doorbell says %u, but it has %u entries", head,
			  pe->cqp.entries);
		return;
	}
	/* Commands complete in order, so none follows one that hangs. */
	while (pe->cqp.index != head && !pe->cqp_hangs)
		pe->cqp_hangs = !run_next(pe);
}
