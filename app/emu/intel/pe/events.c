/* SPDX-License-Identifier: BSD-3-Clause
 * The rings that the card fills. An armed CQ puts its context on a CEQ, and that raises a vector.
 */

#include "pe.h"

static bool
load_ring(struct pe *pe, const uint8_t *wqe, uint32_t size_field, uint32_t entry_size,
	  struct pe_ring *ring)
{
	bool paged = irdma_get(wqe, IRDMA_CQPSQ_Q_VIRTMAP);
	struct pe_ring loaded = {
		.base = irdma_get(wqe, paged ? IRDMA_CQPSQ_Q_FIRSTPMPBLIDX : IRDMA_CQPSQ_Q_ADDR),
		.paged = paged,
		.polarity = true,
		.entries = irdma_get(wqe, size_field),
		.entry_size = entry_size,
	};

	if (loaded.entries == 0 || loaded.entries > IRDMA_MAX_CQ_SIZE ||
	    (paged ? irdma_get(wqe, IRDMA_CQPSQ_Q_LPBLSIZE) != IRDMA_PBL_ONE_LEVEL
		   : loaded.base % IRDMA_EQ_ALIGNMENT != 0))
		return PE_REFUSE(pe, "a ring cannot have %u entries at %s%#" PRIx64, loaded.entries,
				 paged ? "PBLE " : "", loaded.base);
	*ring = loaded;
	return true;
}

static bool
load_cq_ring(struct pe *pe, const uint8_t *wqe, struct pe_ring *ring)
{
	return load_ring(pe, wqe, IRDMA_CQPSQ_CQ_CQSIZE,
			 IRDMA_CQE_SIZE << irdma_get(wqe, IRDMA_CQPSQ_CQ_AVOIDMEMCNFLCT), ring);
}

struct pe_cq *
pe_find_cq(struct pe *pe, uint64_t id, const char *use)
{
	if (id < PE_CQS && pe->cqs[id].ring.entries != 0)
		return &pe->cqs[id];
	emu_fault(pe->dev, "%s names CQ %" PRIu64 ", which does not exist", use, id);
	return NULL;
}

bool
pe_create_cq(struct pe *pe, struct pe_command *command)
{
	const uint8_t *wqe = command->wqe;
	struct pe_cq cq = {
		.context = irdma_get(wqe, IRDMA_CQPSQ_CQ_CQCTX),
		.shadow = irdma_get(wqe, IRDMA_CQPSQ_CQ_SHADOWADDR),
		.id = irdma_get(wqe, pe->generation->cq_cqid),
		.ceq = irdma_get(wqe, pe->generation->cq_ceqid),
		.has_ceq = irdma_get(wqe, IRDMA_CQPSQ_CQ_CEQIDVALID),
		.checks_overflow = irdma_get(wqe, IRDMA_CQPSQ_CQ_CHKOVERFLOW),
		.wants_acks = irdma_get(wqe, IRDMA_CQPSQ_CQ_ENCEQEMASK),
	};

	if (!pe_evict_object(pe, IRDMA_HMC_IW_CQ, cq.id))
		return false;
	if (pe->cqs[cq.id].ring.entries != 0)
		return PE_REFUSE(pe, "CQ %u is created twice", cq.id);
	if (cq.id != 0 && pe->stage != PE_HAS_CCQ)
		return PE_REFUSE(pe, "CQ %u is created before CQ 0", cq.id);
	/* CQ 0 comes before any CEQ. */
	if (cq.has_ceq && (cq.ceq >= PE_CEQS || (cq.id != 0 && pe->ceqs[cq.ceq].entries == 0)))
		return PE_REFUSE(pe, "CQ %u names CEQ %u, which does not exist", cq.id, cq.ceq);
	if (!load_cq_ring(pe, wqe, &cq.ring))
		return false;
	pe->cqs[cq.id] = cq;
	pe->stage = PE_HAS_CCQ;
	return true;
}

/* Software goes on reading the old ring, so nothing is copied. */
bool
pe_modify_cq(struct pe *pe, struct pe_command *command)
{
	struct pe_cq *cq =
		pe_find_cq(pe, irdma_get(command->wqe, pe->generation->cq_cqid), "MODIFY_CQ");

	if (cq == NULL || !irdma_get(command->wqe, IRDMA_CQPSQ_CQ_CQRESIZE))
		return cq != NULL;
	if (!load_cq_ring(pe, command->wqe, &cq->ring))
		return false;
	cq->head = cq->since_solicited = 0;
	cq->resized = true;
	return true;
}

bool
pe_destroy_cq(struct pe *pe, struct pe_command *command)
{
	struct pe_cq *cq =
		pe_find_cq(pe, irdma_get(command->wqe, pe->generation->cq_cqid), "DESTROY_CQ");

	if (cq == NULL)
		return false;
	if (cq->users != 0)
		return PE_REFUSE(pe, "CQ %u is destroyed while a QP uses it", cq->id);
	if (cq->id == 0)
		pe->stage = PE_BACKED;
	*cq = (struct pe_cq){0};
	return true;
}

/* NULL after a fault. */
static struct pe_ring *
find_ceq(struct pe *pe, const struct pe_command *command, bool exists)
{
	uint64_t id = irdma_get(command->wqe, IRDMA_CQPSQ_CEQ_CEQID);

	if (id < PE_CEQS && (pe->ceqs[id].entries != 0) == exists)
		return &pe->ceqs[id];
	emu_fault(pe->dev, "CEQ %" PRIu64 " cannot be %s", id, exists ? "destroyed" : "created");
	return NULL;
}

bool
pe_create_ceq(struct pe *pe, struct pe_command *command)
{
	struct pe_ring *ceq = find_ceq(pe, command, false);

	return ceq && load_ring(pe, command->wqe, IRDMA_CQPSQ_CEQ_CEQSIZE, IRDMA_CEQE_SIZE, ceq);
}

bool
pe_destroy_ceq(struct pe *pe, struct pe_command *command)
{
	struct pe_ring *ceq = find_ceq(pe, command, true);

	if (ceq != NULL)
		ceq->entries = 0;
	return ceq != NULL;
}

bool
pe_create_aeq(struct pe *pe, struct pe_command *command)
{
	if (pe->aeq.entries != 0)
		return PE_REFUSE(pe, "the AEQ is created twice");
	pe->aeq_used = 0;
	return load_ring(pe, command->wqe, IRDMA_CQPSQ_AEQ_AEQECNT, IRDMA_AEQE_SIZE, &pe->aeq);
}

bool
pe_destroy_aeq(struct pe *pe, struct pe_command *command __rte_unused)
{
	if (pe->aeq.entries == 0)
		return PE_REFUSE(pe, "DESTROY_AEQ with no AEQ");
	pe->aeq.entries = 0;
	return true;
}

void
pe_return_aeqes(struct pe *pe, uint32_t count)
{
	if (count > pe->aeq_used)
		emu_fault(pe->dev, "AEQALLOC returns %u entries, but software has %u", count,
			  pe->aeq_used);
	pe->aeq_used -= RTE_MIN(count, pe->aeq_used);
}

static void
post_event(struct pe *pe, uint8_t *aeqe, uint32_t id, uint64_t context, uint16_t code,
	   enum irdma_ae_source source)
{
	if (pe->aeq_used >= pe->aeq.entries) {
		emu_fault(pe->dev, "the AEQ has no room for event %#x", code);
		return;
	}
	irdma_put(aeqe, IRDMA_AEQE_COMPCTX, context);
	irdma_put(aeqe, IRDMA_AEQE_QPCQID_LOW, id);
	irdma_put(aeqe, IRDMA_AEQE_AECODE, code);
	irdma_put(aeqe, IRDMA_AEQE_AESRC, source);
	irdma_put(aeqe, IRDMA_AEQE_VALID, pe->aeq.polarity);
	pe_trace(pe->dev, "host", &pe_aeqe, aeqe, IRDMA_AEQE_SIZE);
	pe_ring_write(pe, &pe->aeq, aeqe, IRDMA_AEQE_SIZE);
	pe_ring_advance(&pe->aeq, 1);
	pe->aeq_used++;
	pe->generation->interrupt(pe, PE_AEQ);
}

void
pe_post_qp_event(struct pe_qp *qp, uint16_t code, enum irdma_ae_source source, uint32_t index)
{
	uint8_t aeqe[IRDMA_AEQE_SIZE] = {0};

	irdma_put(aeqe, IRDMA_AEQE_WQDESCIDX, index);
	irdma_put(aeqe, IRDMA_AEQE_IWSTATE, qp->stopped ? IRDMA_QP_STATE_ERROR : qp->state);
	if (qp->pe->generation->describe_event != NULL)
		qp->pe->generation->describe_event(qp, aeqe);
	post_event(qp->pe, aeqe, qp->id, qp->context, code, source);
}

/* A CQ that wants acknowledgements has one entry on its CEQ at most. */
static void
notify(struct pe *pe, struct pe_cq *cq)
{
	struct pe_ring *ceq = &pe->ceqs[cq->has_ceq ? cq->ceq : 0];
	uint8_t ceqe[IRDMA_CEQE_SIZE] = {0};

	cq->armed = ENG_ARM_NONE;
	cq->event_waits = cq->awaits_ack;
	if (cq->event_waits || !cq->has_ceq || ceq->entries == 0)
		return;
	cq->awaits_ack = cq->wants_acks;
	irdma_put(ceqe, IRDMA_CEQE_CQCTX, cq->context);
	irdma_put(ceqe, IRDMA_CEQE_VALID, ceq->polarity);
	pe_ring_write(pe, ceq, ceqe, sizeof(ceqe));
	pe_ring_advance(ceq, 1);
	pe->generation->interrupt(pe, cq->ceq);
}

/* Software may meet the entry of a CQ that it has destroyed since. */
void
pe_ack_cq(struct pe *pe, uint32_t id)
{
	if (id >= PE_CQS)
		return;
	pe->cqs[id].awaits_ack = false;
	if (pe->cqs[id].event_waits)
		notify(pe, &pe->cqs[id]);
}

static uint32_t
unread(const struct pe_cq *cq)
{
	return (cq->ring.index + cq->ring.entries - cq->head) % cq->ring.entries;
}

static void
read_shadow(struct pe *pe, struct pe_cq *cq, uint8_t shadow[IRDMA_SHADOW_AREA_BYTES])
{
	emu_dma_read(pe->dev, cq->shadow, shadow, IRDMA_SHADOW_AREA_BYTES);
	cq->head = irdma_get(shadow, IRDMA_CQ_DBSA_CQEIDX) % cq->ring.entries;
}

/* Linux arms CQ 0 after it has drained it, and does not look again. */
void
pe_arm_cq(struct pe *pe, uint32_t id)
{
	struct pe_cq *cq = pe_find_cq(pe, id, "the arming doorbell");
	uint8_t shadow[IRDMA_SHADOW_AREA_BYTES];

	if (cq == NULL)
		return;
	read_shadow(pe, cq, shadow);
	if (irdma_get(shadow, IRDMA_CQ_DBSA_ARM_NEXT))
		cq->armed = ENG_ARM_ANY;
	else if (irdma_get(shadow, IRDMA_CQ_DBSA_ARM_NEXT_SE))
		cq->armed = RTE_MAX(cq->armed, ENG_ARM_SOLICITED);
	else
		emu_fault(pe->dev, "CQ %u is armed, but its shadow area does not say for what", id);
	if (cq->armed == ENG_ARM_ANY ? unread(cq) != 0
				     : cq->since_solicited && cq->since_solicited <= unread(cq))
		notify(pe, cq);
}

bool
pe_cq_is_half_empty(struct pe *pe, struct pe_cq *cq)
{
	uint8_t shadow[IRDMA_SHADOW_AREA_BYTES];

	if (cq->checks_overflow && unread(cq) >= cq->ring.entries / 2)
		read_shadow(pe, cq, shadow);
	return !cq->checks_overflow || unread(cq) < cq->ring.entries / 2;
}

static bool
has_room(struct pe *pe, struct pe_cq *cq, uint32_t slots)
{
	uint8_t shadow[IRDMA_SHADOW_AREA_BYTES], aeqe[IRDMA_AEQE_SIZE] = {0};

	if (cq->overflowed)
		return false;
	if (!cq->checks_overflow || unread(cq) + slots < cq->ring.entries)
		return true;
	read_shadow(pe, cq, shadow);
	if (unread(cq) + slots < cq->ring.entries || cq->resized)
		return true;
	cq->overflowed = true;
	post_event(pe, aeqe, cq->id, cq->context, IRDMA_AE_CQ_OPERATION_ERROR, IRDMA_AE_SOURCE_CQ);
	return PE_REFUSE(pe, "CQ %u overflows its %u entries", cq->id, cq->ring.entries);
}

static void
write_entry(struct pe *pe, struct pe_cq *cq, uint8_t *cqe, size_t size)
{
	for (size_t at = 0; at < size; at += IRDMA_CQE_SIZE)
		irdma_put(cqe + at, IRDMA_CQ_VALID, cq->ring.polarity);
	pe_ring_write(pe, &cq->ring, cqe, size);
	pe_ring_advance(&cq->ring, 1);
	cq->resized &= cq->ring.index != 0;
	cq->since_solicited += cq->since_solicited != 0 && cq->since_solicited < cq->ring.entries;
}

void
pe_post_cqe(struct pe *pe, struct pe_cq *cq, uint8_t *cqe)
{
	/* In generation 1 that bit is IRDMA_VLAN_TAG_VALID. */
	bool is_extended = pe->generation->version != IRDMA_CQPHC_HW_MAJVER_GEN_1 &&
			   irdma_get(cqe, IRDMA_CQ_EXTCQE);
	size_t size = IRDMA_CQE_SIZE << is_extended;
	bool takes_two = size > cq->ring.entry_size;
	bool solicited = irdma_get(cqe, IRDMACQ_SOEVENT) || irdma_get(cqe, IRDMA_CQ_ERROR);

	if (!has_room(pe, cq, 1 + takes_two))
		return;
	write_entry(pe, cq, cqe, takes_two ? IRDMA_CQE_SIZE : size);
	if (takes_two)
		write_entry(pe, cq, cqe + IRDMA_CQE_SIZE, IRDMA_CQE_SIZE);
	if (cq->id != 0)
		pe_trace(pe->dev, "host", &pe_cqe, cqe, size);
	if (solicited)
		cq->since_solicited = 1;
	if (cq->armed == ENG_ARM_ANY || (cq->armed == ENG_ARM_SOLICITED && solicited))
		notify(pe, cq);
}
