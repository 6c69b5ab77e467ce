/* SPDX-License-Identifier: BSD-3-Clause
 * The control QP, which runs one command at a time (Linux: irdma/ctrl.c). A command's end shows in
 * a register until CQ 0 exists, and there afterwards.
 */

#include "irdma.h"

#define CQP_SIZE_CODE 10 /* as Linux */

struct outcome {
	bool failed;
	uint32_t major, minor;
};

static int
give_up(struct irdma_card *card, const char *purpose)
{
	return rnic_hw_fail(&card->hw,
			    "the card did not %s within %u ms; probe the device again, or "
			    "power-cycle the card",
			    purpose, card->timeout_ms);
}

int
irdma_await(struct irdma_card *card, uint32_t reg, uint32_t mask, uint32_t value,
	    const char *purpose)
{
	uint64_t deadline = rnic_deadline_ms(card->timeout_ms);
	unsigned int pause_us = 0;

	for (;;) {
		bool late = rnic_now_ns() >= deadline;
		uint32_t seen = irdma_read(card, reg);

		if (seen == UINT32_MAX)
			return rnic_hw_fail_absent(&card->hw);
		if ((seen & mask) == value)
			return 0;
		if (irdma_check_registers(card) < 0)
			return -EIO;
		if (late)
			return give_up(card, purpose);
		rnic_hw_pause(&pause_us);
	}
}

int
irdma_ring_alloc(struct irdma_card *card, struct irdma_ring *ring, uint32_t entries,
		 size_t entry_size)
{
	ring->entries = entries;
	ring->next = (struct irdma_cq_cursor){0, IRDMA_VALID};
	return rnic_dma_alloc(&card->hw.dev, entries * entry_size, 0, &ring->dma);
}

/* Each of these two returns 1 if the command at `index` has ended, and 0 if not yet. */

static int
look_in_registers(struct irdma_card *card, uint32_t index, uint32_t tail, struct outcome *outcome)
{
	if (IRDMA_GET(IRDMA_CQPTAIL_CQP_OP_ERR, tail)) {
		uint32_t codes = irdma_read(card, card->chip->regs.cqp_error);

		*outcome =
			(struct outcome){true, IRDMA_GET(IRDMA_CQPERRCODES_CQP_MAJOR_CODE, codes),
					 IRDMA_GET(IRDMA_CQPERRCODES_CQP_MINOR_CODE, codes)};
		return 1;
	}
	return IRDMA_GET(IRDMA_CQPTAIL_WQTAIL, tail) != index;
}

static int
look_in_cq(struct irdma_card *card, uint32_t index, struct irdma_command *command,
	   struct outcome *outcome)
{
	struct irdma_completion_queue *cq = &card->ccq.path;
	const struct irdma_slot *cqe = &cq->start[cq->next.index];
	uint64_t header;

	if (!irdma_is_new(&cqe->word[IRDMA_HEADER_WORD], cq->next.valid, &header))
		return 0;
	if (IRDMA_GET(IRDMA_CQ_WQEIDX, header) != index)
		return rnic_hw_fail(&card->hw,
				    "the card completed a command that it was not given");
	command->result = irdma_get(cqe, IRDMA_CCQ_OPRETVAL);
	*outcome = (struct outcome){IRDMA_GET(IRDMA_CQ_ERROR, header),
				    IRDMA_GET(IRDMA_CQ_MAJERR, header),
				    IRDMA_GET(IRDMA_CQ_MINERR, header)};
	cq->next = irdma_cursor_after(cq->next, cq->hw.ring_entries);
	irdma_give_slots_back(cq);
	return 1;
}

/* The command that makes CQ 0 already ends there, unless it fails. */
static bool
ends_in_cq(const struct irdma_card *card, uint32_t tail)
{
	return card->has_ccq || (card->ccq.dma.addr && !IRDMA_GET(IRDMA_CQPTAIL_CQP_OP_ERR, tail));
}

static uint32_t
post(struct irdma_card *card, const struct irdma_command *command)
{
	struct irdma_ring *ring = &card->cqp;
	uint32_t index = ring->next.index;
	uint64_t *wqe = RTE_PTR_ADD(ring->dma.addr, (size_t)index * IRDMA_CQP_WQE_BYTES);

	for (size_t i = 0; i < RTE_DIM(command->word); i++)
		if (i != IRDMA_HEADER_WORD)
			wqe[i] = command->word[i];
	irdma_hand_over(&wqe[IRDMA_HEADER_WORD],
			le64toh(command->word[IRDMA_HEADER_WORD]) | ring->next.valid);
	ring->next = irdma_cursor_after(ring->next, ring->entries);
	irdma_write(card, card->chip->regs.cqp_doorbell, ring->next.index);
	card->counters.commands++;
	return index;
}

int
irdma_run(struct irdma_card *card, enum irdma_cqp_op opcode, struct irdma_command *command,
	  const char *purpose)
{
	uint64_t deadline = rnic_deadline_ms(card->timeout_ms);
	struct outcome outcome = {0};
	unsigned int pause_us = 0;
	uint32_t index;

	if (card->hw.dead)
		return rnic_hw_refuse(&card->hw);
	irdma_put(command, IRDMA_CQPSQ_OPCODE, opcode);
	index = post(card, command);
	for (;;) {
		bool late = rnic_now_ns() >= deadline;
		uint32_t tail = irdma_read(card, card->chip->regs.cqp_tail);
		int ret;

		if (tail == UINT32_MAX)
			return rnic_hw_fail_absent(&card->hw);
		ret = ends_in_cq(card, tail) ? look_in_cq(card, index, command, &outcome)
					     : look_in_registers(card, index, tail, &outcome);
		if (ret > 0)
			break;
		ret = ret ?: irdma_check_registers(card);
		if (ret < 0 || late)
			return ret ?: give_up(card, purpose);
		rnic_hw_pause(&pause_us);
	}
	if (outcome.failed)
		return IRDMA_FAIL(card, EIO,
				  "the card refused to %s (command 0x%02x, error 0x%x/0x%x)",
				  purpose, opcode, outcome.major, outcome.minor);
	return 0;
}

void
irdma_insist(struct irdma_card *card, enum irdma_cqp_op opcode, struct irdma_command *command,
	     const char *purpose)
{
	if (!card->hw.dead && irdma_run(card, opcode, command, purpose) < 0 && !card->hw.dead)
		rnic_hw_fail(&card->hw, "the card refused to %s; probe the device again", purpose);
}

static void
point_to_context(const struct irdma_card *card, uint64_t iova)
{
	irdma_write(card, card->chip->regs.cqp_high, iova >> 32);
	irdma_write(card, card->chip->regs.cqp_low, (uint32_t)iova);
}

int
irdma_cqp_start(struct irdma_card *card)
{
	const struct irdma_chip *chip = card->chip;
	int ret = irdma_ring_alloc(card, &card->cqp, IRDMA_CQP_ENTRIES(CQP_SIZE_CODE),
				   IRDMA_CQP_WQE_BYTES)
		?: rnic_dma_alloc(&card->hw.dev, IRDMA_CQP_CTX_BYTES, 0, &card->cqp_context)
		?: rnic_dma_alloc(&card->hw.dev, IRDMA_PAGE, 0, &card->scratch);
	void *context = card->cqp_context.addr;

	if (ret < 0)
		return ret;
	irdma_put(context, IRDMA_CQPHC_SQSIZE, CQP_SIZE_CODE);
	irdma_put(context, IRDMA_CQPHC_PROTOCOL_USED, chip->protocol);
	irdma_put(context, IRDMA_CQPHC_SQADDR, card->cqp.dma.iova);
	irdma_put(context, IRDMA_CQPHC_HMC_PROFILE, chip->hmc_profile);
	irdma_put(context, IRDMA_CQPHC_HW_MAJVER, chip->major_version);
	point_to_context(card, card->cqp_context.iova);
	card->has_cqp = true;
	return irdma_await(card, chip->regs.cqp_status, UINT32_MAX, 1, "start its control QP");
}

void
irdma_cqp_stop(struct irdma_card *card)
{
	if (!card->has_cqp || card->hw.dead)
		return;
	point_to_context(card, 0);
	irdma_await(card, card->chip->regs.cqp_status, 1, 0, "stop its control QP");
}
