/* SPDX-License-Identifier: BSD-3-Clause
 * BAR0 and interrupts. A register that is not named here starts as zero and reads back.
 */

#include "e810.h"

#define SHADOW_RAM_LOG2_KIWORDS 5
#define FLOW_DIRECTOR_SIZE      0x800080 /* 128 guaranteed filters, and as many shared */

void
e810_regs_preset(struct e810 *card)
{
	E810_REG(card, GLNVM_ULD) =
		GLNVM_ULD_RESET_DONE | (card->lacks_rdma ? 0 : GLNVM_ULD_PE_DONE);
	E810_REG(card, GLNVM_GENS) = IRDMA_SET(GLNVM_GENS_SR_SIZE, SHADOW_RAM_LOG2_KIWORDS);
	E810_REG(card, GLNVM_FLA) = IRDMA_MASK(GLNVM_FLA_LOCKED);
	E810_REG(card, GLQF_FD_SIZE) = FLOW_DIRECTOR_SIZE;
	if (card->lacks_rdma)
		return;
	E810_REG(card, GLPCI_LBARCTRL) = IRDMA_SET(GLPCI_LBARCTRL_PE_DB_SIZE, IRDMA_PE_DB_SIZE_8M);
	for (unsigned int i = 0; i < GLPE_CPUS; i++)
		E810_REG(card, GLPE_CPUSTATUS(i)) = GLPE_CPUSTATUS_READY;
}

/* A cause waits while its vector is off. */
static void
send_vector(struct e810 *card, unsigned int vector)
{
	struct e810_chip *chip = card->chip;
	uint32_t bit = 1U << vector;

	if (!(chip->enabled_vectors & chip->waiting_vectors & bit) || card->board.removed)
		return;
	chip->enabled_vectors &= ~bit;
	chip->waiting_vectors &= ~bit;
	emu_irq_raise(card->dev, vector);
}

void
e810_interrupt(struct e810 *card, uint32_t control)
{
	uint32_t value = E810_REG(card, control), vector = IRDMA_GET(ICE_INT_CTL_MSIX_INDX, value);

	if (!IRDMA_GET(ICE_INT_CTL_CAUSE_ENA, value))
		return;
	if (vector >= E810_VECTORS) {
		emu_fault(card->dev, "register %#x names vector %u of %d", control, vector,
			  E810_VECTORS);
		return;
	}
	card->chip->waiting_vectors |= 1U << vector;
	send_vector(card, vector);
}

static void
control_vector(struct e810 *card, unsigned int vector, uint32_t value)
{
	struct e810_chip *chip = card->chip;

	if (!IRDMA_GET(GLINT_DYN_CTL_INTENA_MSK, value))
		chip->enabled_vectors = (chip->enabled_vectors & ~(1U << vector)) |
					IRDMA_GET(GLINT_DYN_CTL_INTENA, value) << vector;
	chip->waiting_vectors |= IRDMA_GET(GLINT_DYN_CTL_SWINT_TRIG, value) << vector;
	send_vector(card, vector);
}

void
e810_crash(struct e810 *card)
{
	card->chip->halted = true;
	if (card->rdma != NULL)
		card->rdma->pe.halted = true;
	E810_REG(card, PF_FW_ATQLEN) |= IRDMA_MASK(PF_FW_LEN_CRIT);
	E810_REG(card, PF_FW_ARQLEN) |= IRDMA_MASK(PF_FW_LEN_CRIT);
	E810_REG(card, PFINT_OICR) |= IRDMA_MASK(PFINT_OICR_PE_CRITERR);
	if (E810_REG(card, PFINT_OICR) & E810_REG(card, PFINT_OICR_ENA))
		e810_interrupt(card, PFINT_OICR_CTL);
}

static uint32_t
read_register(struct e810 *card, uint32_t offset)
{
	const struct pe *pe = card->rdma != NULL ? &card->rdma->pe : NULL;
	uint32_t value = E810_REG(card, offset);

	if (offset == PFINT_OICR)
		E810_REG(card, offset) = 0;
	if (offset == PFPE_CQPTAIL && pe != NULL)
		return pe->cqp.index | IRDMA_SET(IRDMA_CQPTAIL_CQP_OP_ERR, pe->cqp_error != 0);
	return offset == PFPE_CQPERRCODES && pe != NULL ? pe->cqp_error : value;
}

uint64_t
e810_bar_read(void *opaque, unsigned int bar, uint64_t offset, unsigned int size)
{
	struct e810 *card = opaque;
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
load_cqp(struct e810 *card, uint64_t address)
{
	uint32_t status = 0;

	if (address == 0)
		e810_stop_rdma(card);
	else if (e810_start_rdma(card, address))
		status = IRDMA_MASK(ICRDMA_CCQPSTATUS_CCQP_DONE);
	else
		status = IRDMA_MASK(ICRDMA_CCQPSTATUS_CCQP_ERR);
	E810_REG(card, PFPE_CCQPSTATUS) = status;
}

/* Returns false if it is no doorbell of the protocol engine. */
static bool
ring_doorbell(struct e810 *card, uint32_t offset, uint32_t value)
{
	static const struct {
		uint32_t offset;
		void (*ring)(struct pe *pe, uint32_t value);
	} doorbells[] = {
		{ICRDMA_DB_ADDR_OFFSET + IRDMA_DB_WQE_ALLOC, pe_ring_sq},
		{ICRDMA_DB_ADDR_OFFSET + IRDMA_DB_CQ_ARM, pe_arm_cq},
		{PFPE_WQEALLOC, pe_ring_sq},
		{PFPE_CQARM, pe_arm_cq},
		{PFPE_CQACK, pe_ack_cq},
		{PFPE_AEQALLOC, pe_return_aeqes},
		{PFPE_CQPDB, pe_ring_cqp},
	};

	for (size_t i = 0; i < RTE_DIM(doorbells); i++) {
		if (doorbells[i].offset != offset)
			continue;
		if (card->rdma != NULL)
			doorbells[i].ring(&card->rdma->pe, value);
		else if (offset != PFPE_CQPDB || value != 0) /* Linux clears that one first */
			emu_fault(card->dev, "doorbell %#x is rung before the CQP is created",
				  offset);
		return true;
	}
	if (offset >= ICRDMA_DB_ADDR_OFFSET)
		emu_fault(card->dev, "there is no doorbell at %#x", offset);
	return offset >= ICRDMA_DB_ADDR_OFFSET;
}

static bool
is_among(uint32_t offset, uint32_t first, unsigned int count, unsigned int *index)
{
	*index = (offset - first) / sizeof(uint32_t);
	return *index < count;
}

static void
write_register(struct e810 *card, uint32_t offset, uint32_t value)
{
	unsigned int index;

	if (offset == PFGEN_CTRL && IRDMA_GET(PFGEN_CTRL_PFSWR, value)) {
		emu_trace(card->dev, "reg PF_RESET");
		e810_reset_function(card);
		card->chip->steps = E810_WAS_RESET;
		return;
	}
	if (ring_doorbell(card, offset, value))
		return;
	E810_REG(card, offset) = value;
	if (is_among(offset, GLINT_DYN_CTL(0), E810_VECTORS, &index))
		control_vector(card, index, value);
	else if (card->chip->halted)
		return;
	else if (is_among(offset, QTX_COMM_DBELL(0), E810_QUEUES, &index))
		e810_ring_txq(card, index, value);
	else if (is_among(offset, QRX_CTRL(0), E810_QUEUES, &index))
		E810_REG(card, offset) = e810_control_rxq(card, index, value);
	else if (offset == PF_FW_ATQT)
		e810_run_admin_queue(card);
	else if (offset == PFPE_CCQPLOW)
		load_cqp(card, (uint64_t)E810_REG(card, PFPE_CCQPHIGH) << 32 | value);
}

void
e810_bar_write(void *opaque, unsigned int bar, uint64_t offset, unsigned int size, uint64_t value)
{
	struct e810 *card = opaque;

	if (card->board.removed)
		return;
	if (bar == ICE_BAR_REGS && size == sizeof(uint32_t))
		write_register(card, offset, value);
	else
		emu_fault(card->dev, "BAR%u has no register of %u bytes at %#" PRIx64, bar, size,
			  offset);
}
