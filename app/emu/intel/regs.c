/* SPDX-License-Identifier: BSD-3-Clause
 * BAR0 and interrupts. A register that is not named here starts as zero and reads back.
 */

#include "intel.h"

#define SHADOW_RAM_LOG2_KIWORDS 5
#define DB_SIZE_UNIT            (4 << 20)

void
intel_preset_registers(struct intel *card)
{
	const struct intel_model *model = card->model;

	INTEL_REG(card, GLNVM_ULD) =
		GLNVM_ULD_RESET_DONE | (card->lacks_rdma ? 0 : GLNVM_ULD_PE_DONE);
	INTEL_REG(card, GLNVM_GENS) = IRDMA_SET(GLNVM_GENS_SR_SIZE, SHADOW_RAM_LOG2_KIWORDS);
	INTEL_REG(card, GLNVM_FLA) = IRDMA_MASK(GLNVM_FLA_LOCKED);
	if (card->lacks_rdma)
		return;
	INTEL_REG(card, model->regs.lbar_control) =
		IRDMA_SET(GLPCI_LBARCTRL_PE_DB_SIZE, model->bar_size / DB_SIZE_UNIT);
	for (unsigned int i = 0; i < GLPE_CPUS; i++)
		(&INTEL_REG(card, model->regs.cpu_status))[i] = GLPE_CPUSTATUS_READY;
}

/* A cause waits while its vector is off. */
static void
send_vector(struct intel *card, unsigned int vector)
{
	struct intel_chip *chip = card->chip;
	uint32_t bit = 1U << vector;

	if (!(chip->enabled_vectors & chip->waiting_vectors & bit) || card->board.removed)
		return;
	chip->enabled_vectors &= ~bit;
	chip->waiting_vectors &= ~bit;
	emu_irq_raise(card->dev, vector);
}

void
intel_raise(struct intel *card, unsigned int vector)
{
	card->chip->waiting_vectors |= 1U << vector;
	send_vector(card, vector);
}

void
intel_interrupt(struct intel *card, uint32_t control)
{
	uint32_t value = INTEL_REG(card, control), vector = IRDMA_GET(card->model->vector, value);

	if (!IRDMA_GET(ICE_INT_CTL_CAUSE_ENA, value))
		return;
	if (vector < INTEL_VECTORS)
		intel_raise(card, vector);
	else
		emu_fault(card->dev, "register %#x names vector %u of %d", control, vector,
			  INTEL_VECTORS);
}

void
intel_pe_interrupt(struct pe *pe, unsigned int cause)
{
	struct intel *card = intel_of(pe);
	const struct intel_registers *regs = &card->model->regs;

	intel_interrupt(card, cause == PE_AEQ ? regs->aeq_interrupt
					      : regs->ceq_interrupt + cause * sizeof(uint32_t));
}

void
intel_control_vector(struct intel *card, unsigned int vector, uint32_t value)
{
	struct intel_chip *chip = card->chip;

	if (!IRDMA_GET(GLINT_DYN_CTL_INTENA_MSK, value))
		chip->enabled_vectors = (chip->enabled_vectors & ~(1U << vector)) |
					IRDMA_GET(GLINT_DYN_CTL_INTENA, value) << vector;
	chip->waiting_vectors |= IRDMA_GET(GLINT_DYN_CTL_SWINT_TRIG, value) << vector;
	send_vector(card, vector);
}

static uint32_t
read_register(struct intel *card, uint32_t offset)
{
	const struct intel_registers *regs = &card->model->regs;
	const struct pe *pe = card->pe;
	uint32_t value = INTEL_REG(card, offset);

	if (offset == regs->other_causes)
		INTEL_REG(card, offset) = 0;
	if (offset == regs->cqp_tail && pe != NULL)
		return pe->cqp.index | IRDMA_SET(IRDMA_CQPTAIL_CQP_OP_ERR, pe->cqp_error != 0);
	return offset == regs->cqp_errors && pe != NULL ? pe->cqp_error : value;
}

uint64_t
intel_bar_read(void *opaque, unsigned int bar, uint64_t offset, unsigned int size)
{
	struct intel *card = opaque;
	uint64_t value;

	if (card->board.removed)
		return UINT64_MAX;
	if (bar != ICE_BAR_REGS)
		return 0;
	value = read_register(card, offset) >> offset % sizeof(uint32_t) * CHAR_BIT;
	if (size == sizeof(uint64_t))
		value |= (uint64_t)read_register(card, offset + sizeof(uint32_t)) << 32;
	return value;
}

static void
load_cqp(struct intel *card, uint64_t address)
{
	uint32_t status = 0;

	if (address == 0)
		intel_stop_rdma(card);
	else if (intel_start_rdma(card, address))
		status = IRDMA_MASK(ICRDMA_CCQPSTATUS_CCQP_DONE);
	else
		status = IRDMA_MASK(ICRDMA_CCQPSTATUS_CCQP_ERR);
	INTEL_REG(card, card->model->regs.cqp_status) = status;
}

/* Returns false if it is no doorbell of the protocol engine. */
static bool
ring_doorbell(struct intel *card, uint32_t offset, uint32_t value)
{
	const struct intel_registers *regs = &card->model->regs;
	const struct {
		uint32_t offset;
		void (*ring)(struct pe *pe, uint32_t value);
	} doorbells[] = {
		{regs->doorbell_page + IRDMA_DB_WQE_ALLOC, pe_ring_sq},
		{regs->doorbell_page + IRDMA_DB_CQ_ARM, pe_arm_cq},
		{regs->wqe_alloc, pe_ring_sq},
		{regs->cq_arm, pe_arm_cq},
		{regs->cq_ack, pe_ack_cq},
		{regs->aeq_alloc, pe_return_aeqes},
		{regs->cqp_doorbell, pe_ring_cqp},
	};

	for (size_t i = 0; i < RTE_DIM(doorbells); i++) {
		if (doorbells[i].offset != offset)
			continue;
		if (card->pe != NULL)
			doorbells[i].ring(card->pe, value);
		else if (offset != regs->cqp_doorbell ||
			 value != 0) /* Linux clears that one first */
			emu_fault(card->dev, "doorbell %#x is rung before the CQP is created",
				  offset);
		return true;
	}
	if (offset >= regs->doorbell_page)
		emu_fault(card->dev, "there is no doorbell at %#x", offset);
	return offset >= regs->doorbell_page;
}

bool
intel_is_among(uint32_t offset, uint32_t first, unsigned int count, unsigned int *index)
{
	*index = (offset - first) / sizeof(uint32_t);
	return *index < count;
}

static void
write_register(struct intel *card, uint32_t offset, uint32_t value)
{
	const struct intel_registers *regs = &card->model->regs;
	bool runs = !card->chip->halted;
	unsigned int index;

	if (offset == regs->pf_control && IRDMA_GET(PFGEN_CTRL_PFSWR, value)) {
		emu_trace(card->dev, "reg PF_RESET");
		intel_reset_function(card);
		card->chip->steps = INTEL_WAS_RESET;
		return;
	}
	if (ring_doorbell(card, offset, value))
		return;
	INTEL_REG(card, offset) = value;
	if (runs && intel_is_among(offset, regs->txq_tail, INTEL_QUEUES, &index))
		intel_ring_txq(card, index, value);
	else if (runs && offset == PF_FW_ATQT)
		intel_run_admin_queue(card);
	else if (runs && offset == regs->cqp_low)
		load_cqp(card, (uint64_t)INTEL_REG(card, regs->cqp_high) << 32 | value);
	else
		card->model->write_register(card, offset, value);
}

void
intel_bar_write(void *opaque, unsigned int bar, uint64_t offset, unsigned int size, uint64_t value)
{
	struct intel *card = opaque;

	if (card->board.removed)
		return;
	if (bar == ICE_BAR_REGS && size == sizeof(uint32_t))
		write_register(card, offset, value);
	else
		emu_fault(card->dev, "BAR%u has no register of %u bytes at %#" PRIx64, bar, size,
			  offset);
}
