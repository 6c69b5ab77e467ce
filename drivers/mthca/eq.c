/* SPDX-License-Identifier: BSD-3-Clause
 * The event queue, in which the card tells the control thread of armed CQs, failed QPs and the
 * port (Linux: mthca_eq.c).
 */

#include "mthca.h"

/* Each CQ or QP has one event under way at most, and the rest is spare. */
#define LOG_ENTRIES MTHCA_LOG_QUEUES
#define ENTRIES     (1U << LOG_ENTRIES)
#define BATCH       64 /* the card learns of free entries at least this often */

#define EVENT(name) (UINT64_C(1) << MTHCA_EVENT_##name)
#define EVENTS                                                                          \
	(EVENT(CQ_ERROR) | EVENT(QP_FATAL) | EVENT(DEVICE_FATAL) | EVENT(PORT_CHANGE) | \
	 EVENT(QP_INVALID_REQUEST) | EVENT(QP_ACCESS))

static void
cq_notified(struct mthca_hca *hca, uint32_t number)
{
	struct mthca_cq *cq =
		number >> hca->tables[MTHCA_TABLE_CQC].log_entries ? NULL : hca->cqs[number];

	if (!cq)
		return;
	hca->counters.cq_notifications++;
	/* Before the wake-up, after which the owner arms with this count. */
	__atomic_store_n(&cq->path.events, cq->path.events + 1, __ATOMIC_RELAXED);
	if (cq == &hca->agent.cq)
		mthca_agent_wake(hca);
	else
		rnic_hw_cq_notify(&cq->path.hw);
}

static void
qp_failed(struct mthca_hca *hca, uint32_t number, enum rnic_status status, const char *reason)
{
	const struct rnic_qp_slot *slot = rnic_qp_table_slot(&hca->hw.qp_table, number);

	if (!slot || !slot->qp)
		return;
	rnic_report_closed(&slot->qp->qp, &(struct rnic_closure){RNIC_EVENT_QP_ERROR, -EIO, status},
			   "%s", reason);
	mthca_qp_halt(mthca_qp(&slot->qp->qp));
}

static void
handle(struct mthca_hca *hca, const void *event)
{
	uint32_t number = mthca_get(event, MTHCA_EQE_QN);

	switch (mthca_get(event, MTHCA_EQE_TYPE)) {
	case MTHCA_EVENT_COMPLETION:
		cq_notified(hca, number);
		break;
	case MTHCA_EVENT_QP_ACCESS:
		qp_failed(hca, number, RNIC_STATUS_LOCAL_ACCESS,
			  "the peer's request has a wrong rkey, right or range");
		break;
	case MTHCA_EVENT_QP_INVALID_REQUEST:
		qp_failed(hca, number, RNIC_STATUS_LOCAL_OPERATION,
			  "the peer's request is invalid, or past our responder depth");
		break;
	case MTHCA_EVENT_QP_FATAL:
		qp_failed(hca, number, RNIC_STATUS_GENERAL, "the card cannot go on with the QP");
		break;
	case MTHCA_EVENT_PORT_CHANGE:
		if (mthca_get(event, MTHCA_EQE_PORT) != hca->port.number)
			break;
		/* The port may be up again by the time that we ask. */
		if (mthca_get(event, MTHCA_EQE_SUBTYPE) == MTHCA_PORT_DOWN)
			rnic_report_link(&hca->hw.dev, false, 0);
		mthca_port_refresh(hca);
		break;
	case MTHCA_EVENT_CQ_ERROR:
		rnic_hw_fail(&hca->hw, "the card has lost a completion of CQ %u", number);
		break;
	case MTHCA_EVENT_EQ_OVERFLOW:
		rnic_hw_fail(&hca->hw, "the card has lost an event");
		break;
	case MTHCA_EVENT_DEVICE_FATAL:
		rnic_hw_fail(&hca->hw, "the firmware has stopped; probe the device again");
		break;
	default:
		break;
	}
}

static void *
entry_at(const struct mthca_eq *eq, uint32_t position)
{
	return RTE_PTR_ADD(eq->buffer.dma.addr, position % ENTRIES * MTHCA_ENTRY_SIZE);
}

static void
tell_consumed(struct mthca_hca *hca)
{
	/* We have read the entries before the card may overwrite them. */
	rte_io_rmb();
	mthca_write(hca,
		    mthca_firmware_reg(hca, MTHCA_FW_EQ_SET_CI_BASE) +
			    hca->eq.number * MTHCA_EQ_SET_CI_STRIDE,
		    hca->eq.consumed);
}

/* Asks for an interrupt, which comes at once if events are left. */
static void
arm(struct mthca_hca *hca)
{
	mthca_write(hca, mthca_firmware_reg(hca, MTHCA_FW_EQ_ARM_BASE) + MTHCA_MASK_LOW_WORD,
		    1U << hca->eq.number);
}

/* It stops after one turn of the ring, so a card cannot hold the lock for ever. */
void
mthca_eq_poll(struct mthca_hca *hca)
{
	struct mthca_eq *eq = &hca->eq;
	uint32_t count = 0;

	while (count < ENTRIES && !hca->hw.dead &&
	       mthca_entry_is_ours(entry_at(eq, eq->consumed))) {
		uint8_t event[MTHCA_ENTRY_SIZE];

		memcpy(event, entry_at(eq, eq->consumed), sizeof(event));
		mthca_entry_give_back(entry_at(eq, eq->consumed++));
		hca->counters.events++;
		handle(hca, event);
		if (++count % BATCH == 0)
			tell_consumed(hca);
	}
	if (count && !hca->hw.dead)
		tell_consumed(hca);
}

static void
interrupted(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct mthca_hca *hca = container_of(watch, struct mthca_hca, eq.interrupt);

	rnic_hw_acknowledge(watch);
	mthca_eq_poll(hca);
	if (!hca->hw.dead)
		arm(hca);
}

static int
give_card_eq(struct mthca_hca *hca)
{
	struct mthca_eq *eq = &hca->eq;
	void *context = mthca_new_inbox(hca);
	int ret;

	for (uint32_t i = 0; i < ENTRIES; i++)
		mthca_entry_give_back(entry_at(eq, i));
	mthca_put(context, MTHCA_EQC_HW_OWNS, 1);
	mthca_put(context, MTHCA_EQC_TRANSLATE, 1);
	mthca_put(context, MTHCA_EQC_ARBEL, 1);
	mthca_put(context, MTHCA_EQC_STATE, MTHCA_EQ_ARMED);
	mthca_put(context, MTHCA_EQC_LOG_SIZE, LOG_ENTRIES);
	mthca_put(context, MTHCA_EQC_INTERRUPT, MTHCA_EQ_MSIX);
	mthca_put(context, MTHCA_EQC_PD, hca->own_pd.number);
	mthca_put(context, MTHCA_EQC_LKEY, eq->buffer.key.value);
	ret = MTHCA_CALL(hca, SW2HW_EQ, hca->inbox_iova, .modifier = eq->number);
	eq->on_card = ret == 0;
	return ret;
}

int
mthca_eq_create(struct mthca_hca *hca)
{
	struct mthca_eq *eq = &hca->eq;
	int ret;

	eq->number = hca->tables[MTHCA_TABLE_EQC].reserved;
	eq->interrupt.ready = interrupted;
	ret = rnic_vfio_msix_enable(hca->hw.dev.pci, 1, &eq->interrupt.fd)
		?: mthca_buffer_create(hca, &hca->own_pd.pd, ENTRIES * MTHCA_ENTRY_SIZE,
				       RNIC_ACCESS_LOCAL_WRITE, &eq->buffer)
		?: give_card_eq(hca)
		?: MTHCA_CALL(hca, MAP_EQ, EVENTS, .modifier = eq->number);
	if (ret < 0)
		return ret;
	eq->mapped = true;
	arm(hca);
	return rnic_loop_add(hca->hw.dev.loop, &eq->interrupt, EPOLLIN);
}

void
mthca_eq_destroy(struct mthca_hca *hca)
{
	struct mthca_eq *eq = &hca->eq;

	if (eq->mapped) {
		rnic_loop_remove(hca->hw.dev.loop, &eq->interrupt);
		MTHCA_TAKE_BACK(hca, MAP_EQ, EVENTS,
				.modifier = MTHCA_MASK(MTHCA_MAP_EQ_UNMAP) | eq->number);
	}
	if (eq->on_card)
		MTHCA_TAKE_BACK(hca, HW2SW_EQ, .out = hca->outbox_iova, .modifier = eq->number);
	mthca_buffer_destroy(hca, &eq->buffer);
}
