/* SPDX-License-Identifier: BSD-3-Clause
 * Event queues and interrupts.
 */

#include "infinihost.h"
#include "layouts.h"

int
ih_sw2hw_eq(struct ih *card, struct ih_command *cmd)
{
	const uint8_t *context = cmd->in;
	struct ih_ring ring = {GET(context, EQC_START), GET(context, EQC_LKEY),
			       GET(context, EQC_PD), 1U << GET(context, EQC_LOG_SIZE),
			       MTHCA_ENTRY_SIZE};
	unsigned int interrupt = GET(context, EQC_INTERRUPT);
	struct ih_eq *eq;
	int status;

	if (cmd->modifier >= card->chip.tables[IH_EQ].count)
		return ih_refuse(card, MTHCA_STATUS_BAD_INDEX, "EQ %u is beyond the last",
				 cmd->modifier);
	if (!GET(context, EQC_HW_OWNS) || !GET(context, EQC_TRANSLATE) ||
	    !GET(context, EQC_ARBEL) || GET(context, EQC_STATE) == 0)
		return IH_BAD_PARAM(card, "the context lacks HW_OWNS, TRANSLATE, ARBEL or a state");
	if (interrupt != IH_INTA_PIN && interrupt - MTHCA_EQ_MSIX >= IH_VECTORS)
		return IH_BAD_PARAM(card, "interrupt %u is neither the pin nor a vector",
				    interrupt);
	status = ih_check_free(card, IH_EQ, cmd->modifier)
			 ?: ih_check_ring(card, &ring, RNIC_ACCESS_LOCAL_WRITE);
	if (status != MTHCA_STATUS_OK)
		return status;
	eq = emu_alloc(card->dev, sizeof(*eq));
	memcpy(eq->context, context, sizeof(eq->context));
	eq->ring = ring;
	ih_insert(card, IH_EQ, cmd->modifier, eq);
	return MTHCA_STATUS_OK;
}

int
ih_hw2sw_eq(struct ih *card, struct ih_command *cmd)
{
	struct ih_eq *eq = ih_require(card, IH_EQ, cmd->modifier);

	if (eq == NULL)
		return MTHCA_STATUS_BAD_RES_STATE;
	memcpy(cmd->out, eq->context, sizeof(eq->context));
	PUT(cmd->out, EQC_CONSUMER, eq->consumer);
	PUT(cmd->out, EQC_PRODUCER, eq->producer);
	ih_remove(card, IH_EQ, cmd->modifier);
	free(eq);
	return MTHCA_STATUS_OK;
}

int
ih_map_eq(struct ih *card, struct ih_command *cmd)
{
	uint32_t eqn = MTHCA_GET(MTHCA_MAP_EQ_EQN, cmd->modifier);

	if (ih_require(card, IH_EQ, eqn) == NULL)
		return MTHCA_STATUS_BAD_RES_STATE;
	for (int type = 0; type < IH_EVENT_TYPES; type++)
		if (cmd->in_param >> type & 1)
			card->chip.event_eqs[type] =
				MTHCA_GET(MTHCA_MAP_EQ_UNMAP, cmd->modifier) ? 0 : eqn;
	return MTHCA_STATUS_OK;
}

static void
notify(struct ih *card, struct ih_eq *eq)
{
	unsigned int interrupt = GET(eq->context, EQC_INTERRUPT);

	if (GET(eq->context, EQC_STATE) == MTHCA_EQ_FIRED || eq->producer == eq->consumer ||
	    ih_halted(card))
		return;
	if (GET(eq->context, EQC_STATE) == MTHCA_EQ_ARMED)
		PUT(eq->context, EQC_STATE, MTHCA_EQ_FIRED);
	if (interrupt == IH_INTA_PIN)
		emu_intx_set(card->dev, true);
	else
		emu_irq_raise(card->dev, interrupt - MTHCA_EQ_MSIX);
}

void
ih_eq_arm(struct ih *card, uint32_t mask)
{
	for (; mask != 0; mask &= mask - 1) {
		struct ih_eq *eq = ih_find(card, IH_EQ, __builtin_ctz(mask));

		if (eq == NULL) {
			emu_fault(card->dev, "there is no EQ %d to arm", __builtin_ctz(mask));
		} else if (GET(eq->context, EQC_STATE) == MTHCA_EQ_FIRED) {
			PUT(eq->context, EQC_STATE, MTHCA_EQ_ARMED);
			notify(card, eq);
		}
	}
}

void
ih_eq_set_ci(struct ih *card, uint32_t eqn, uint32_t consumer)
{
	struct ih_eq *eq = ih_find(card, IH_EQ, eqn);

	if (eq == NULL || consumer - eq->consumer > eq->producer - eq->consumer)
		emu_fault(card->dev, "EQ %u has no entries to consume up to %u", eqn, consumer);
	else
		eq->consumer = consumer;
}

void
ih_eq_post(struct ih *card, uint32_t eqn, const uint8_t *eqe)
{
	struct ih_eq *eq = ih_find(card, IH_EQ, eqn);

	if (eq == NULL || eq->producer - eq->consumer == eq->ring.size) {
		emu_fault(card->dev, "an event is lost: EQ %u is %s", eqn,
			  eq == NULL ? "gone" : "full");
		return;
	}
	ih_trace(card, "host", &ih_eqe_layout, eqe, MTHCA_ENTRY_SIZE);
	if (ih_ring_produce(card, &eq->ring, eq->producer, eqe)) {
		eq->producer++;
		notify(card, eq);
	}
}

void
ih_event(struct ih *card, enum mthca_event type, uint8_t *eqe)
{
	PUT(eqe, EQE_TYPE, type);
	if (card->chip.event_eqs[type] != 0)
		ih_eq_post(card, card->chip.event_eqs[type], eqe);
}

void
ih_queue_event(struct ih *card, enum mthca_event type, uint32_t number)
{
	uint8_t eqe[MTHCA_ENTRY_SIZE] = {0};

	PUT(eqe, EQE_QN, number);
	ih_event(card, type, eqe);
}
