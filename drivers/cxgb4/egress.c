/* SPDX-License-Identifier: BSD-3-Clause
 * The control path's egress queues (Linux: t4_sge_alloc_*_txq() and ctrl_xmit()). The card tells
 * in each ring's status page how far it has read. Requests that find no room wait in one backlog
 * for all rings, so they reach the card in the order of their making.
 */

#include <stdlib.h>

#include "cxgb4.h"

#define RING_SLOTS 1024U
#define RETRY_NS   (200 * RNIC_NS_PER_US)

struct cxgb4_delayed {
	STAILQ_ENTRY(cxgb4_delayed) link;
	struct cxgb4_eq *eq;
	size_t size;
	uint8_t wr[];
};

static const uint8_t commands[CXGB4_EQS] = {
	[CXGB4_EQ_OFFLOAD] = FW_EQ_OFLD_CMD,
	[CXGB4_EQ_ETHERNET] = FW_EQ_ETH_CMD,
	[CXGB4_EQ_CONTROL] = FW_EQ_CTRL_CMD,
};

static bool
try_post(struct cxgb4_eq *eq, const uint8_t *wr, size_t size)
{
	union cxgb4_slot *ring = eq->dma.addr;
	const struct sge_qstat *status = (const struct sge_qstat *)&ring[RING_SLOTS];
	uint32_t consumed = be16toh(__atomic_load_n(&status->cidx, __ATOMIC_RELAXED));
	uint32_t slots = cxgb4_slots(size);

	if (slots > (consumed - eq->next - 1) % RING_SLOTS)
		return false;
	/* A slot is overwritten only after the report that the card has read it. */
	rte_io_rmb();
	for (size_t done = 0; done < size; done += sizeof(*ring)) {
		memset(&ring[eq->next], 0, sizeof(*ring));
		memcpy(&ring[eq->next], wr + done, RTE_MIN(size - done, sizeof(*ring)));
		eq->next = (eq->next + 1) % RING_SLOTS;
	}
	cxgb4_ring(&eq->doorbell, slots);
	return true;
}

static void
retry_backlog(struct rnic_timer *timer)
{
	struct cxgb4_adapter *adapter = container_of(timer, struct cxgb4_adapter, backlog.retry);
	struct cxgb4_delayed *first;

	if (adapter->hw.dead)
		return;
	while ((first = STAILQ_FIRST(&adapter->backlog.queue)) &&
	       try_post(first->eq, first->wr, first->size)) {
		STAILQ_REMOVE_HEAD(&adapter->backlog.queue, link);
		free(first);
		adapter->backlog.deadline = rnic_deadline_ms(adapter->timeout_ms);
	}
	if (first && rnic_now_ns() >= adapter->backlog.deadline)
		cxgb4_no_answer(adapter, "a full ring of requests");
	else if (first)
		rnic_loop_set_timer(adapter->hw.dev.loop, timer, rnic_now_ns() + RETRY_NS);
}

void
cxgb4_post(struct cxgb4_adapter *adapter, enum cxgb4_eq_kind kind, const void *wr, size_t size)
{
	bool none_delayed = STAILQ_EMPTY(&adapter->backlog.queue);
	struct cxgb4_delayed *delayed;

	adapter->counters.work_requests++;
	adapter->ask_at = adapter->ask_at ?: rnic_deadline_ms(adapter->timeout_ms / 4);
	if (adapter->hw.dead || (none_delayed && try_post(&adapter->eq[kind], wr, size)))
		return;
	delayed = malloc(sizeof(*delayed) + size);
	if (!delayed) {
		rnic_hw_fail(&adapter->hw, "no memory for a request that the card must get");
		return;
	}
	*delayed = (struct cxgb4_delayed){.eq = &adapter->eq[kind], .size = size};
	memcpy(delayed->wr, wr, size);
	STAILQ_INSERT_TAIL(&adapter->backlog.queue, delayed, link);
	adapter->counters.work_requests_delayed++;
	if (none_delayed) {
		adapter->backlog.deadline = rnic_deadline_ms(adapter->timeout_ms);
		rnic_loop_set_timer(adapter->hw.dev.loop, &adapter->backlog.retry,
				    rnic_now_ns() + RETRY_NS);
	}
}

void
cxgb4_send_frame(void *arg, const void *frame, size_t length)
{
	struct cxgb4_adapter *adapter = arg;
	size_t size = sizeof(struct fw_eth_tx_pkt_wr) + length;
	struct {
		struct fw_eth_tx_pkt_wr head;
		uint8_t frame[RNIC_ARP_MAX_FRAME];
	} wr = {{
		.wr.hi = htobe32(T4_SET(FW_WR_OP, FW_ETH_TX_PKT_WR) |
				 T4_SET(FW_WR_IMMDLEN, sizeof(wr.head.c) + length)),
		.wr.lo = htobe32(T4_LEN16(size)),
		.c.ctrl0 = htobe32(T4_SET(TXPKT_OPCODE, CPL_TX_PKT_XT) |
				   T4_SET(TXPKT_INTF, adapter->port.index) |
				   T4_SET(TXPKT_PF, adapter->pf)),
		.c.len = htobe16(length),
		.c.ctrl1 = htobe64(TXPKT_L4CSUM_DIS | TXPKT_IPCSUM_DIS),
	}};

	memcpy(wr.frame, frame, RTE_MIN(length, sizeof(wr.frame)));
	if (size <= sizeof(wr) && !adapter->hw.dead &&
	    try_post(&adapter->eq[CXGB4_EQ_ETHERNET], (const uint8_t *)&wr, size))
		adapter->counters.frames_sent++;
	else
		adapter->counters.frames_dropped++;
}

void
cxgb4_backlog_init(struct cxgb4_adapter *adapter)
{
	STAILQ_INIT(&adapter->backlog.queue);
	adapter->backlog.retry.expired = retry_backlog;
}

void
cxgb4_backlog_fini(struct cxgb4_adapter *adapter)
{
	struct cxgb4_delayed *first;

	rnic_loop_cancel_timer(adapter->hw.dev.loop, &adapter->backlog.retry);
	while ((first = STAILQ_FIRST(&adapter->backlog.queue))) {
		STAILQ_REMOVE_HEAD(&adapter->backlog.queue, link);
		free(first);
	}
}

/* Only FW_EQ_ETH_CMD goes on after its fw_eq_cmd. */
static int
run(struct cxgb4_adapter *adapter, enum cxgb4_eq_kind kind, struct fw_eq_eth_cmd *cmd,
    uint32_t flags, uint32_t action)
{
	size_t size = kind == CXGB4_EQ_ETHERNET ? sizeof(*cmd) : sizeof(cmd->eq);

	cmd->eq.hdr.hi = htobe32(T4_SET(FW_CMD_OP, commands[kind]) | FW_CMD_REQUEST | FW_CMD_EXEC |
				 T4_SET(FW_CMD_PFN, adapter->pf) | flags);
	cmd->eq.hdr.lo = htobe32(action | T4_LEN16(size));
	return cxgb4_try_command(adapter, cmd, size);
}

int
cxgb4_eq_create(struct cxgb4_adapter *adapter, enum cxgb4_eq_kind kind)
{
	struct cxgb4_eq *eq = &adapter->eq[kind];
	uint32_t slots = RING_SLOTS + adapter->sge.status_slots;
	uint32_t burst = adapter->chip == CHELSIO_T6 ? FETCHBURSTMIN_64B_T6 : FETCHBURSTMIN_64B;
	struct fw_eq_eth_cmd cmd = {
		.eq.ring.fetchszm_to_iqid =
			htobe32(FW_EQ_FETCHRO | T4_SET(FW_EQ_HOSTFCMODE, SGE_HOSTFCMODE_STPG) |
				T4_SET(FW_EQ_PCIECHN, adapter->port.index) |
				T4_SET(FW_EQ_IQID, adapter->iq[CXGB4_IQ_FIRMWARE].id)),
		.eq.ring.dcaen_to_eqsize = htobe32(T4_SET(FW_EQ_FBMIN, burst) |
						   T4_SET(FW_EQ_FBMAX, FETCHBURSTMAX_512B) |
						   T4_SET(FW_EQ_CIDXFTHRESH, CIDXFLUSHTHRESH_32) |
						   T4_SET(FW_EQ_EQSIZE, slots)),
		.autoequiqe_to_viid = htobe32(FW_EQ_ETH_CMD_AUTOEQUEQE |
					      T4_SET(FW_EQ_ETH_CMD_VIID, adapter->port.viid)),
	};
	int ret = rnic_dma_alloc(&adapter->hw.dev, (size_t)slots * SGE_EQ_IDXSIZE, 0, &eq->dma);

	if (ret < 0)
		return ret;
	cmd.eq.ring.eqaddr = htobe64(eq->dma.iova);
	if (kind == CXGB4_EQ_CONTROL)
		cmd.eq.cmpliqid_eqid =
			htobe32(T4_SET(FW_EQ_CTRL_CMD_CMPLIQID, adapter->iq[CXGB4_IQ_OFFLOAD].id));
	ret = run(adapter, kind, &cmd, FW_CMD_WRITE, FW_CMD_ALLOC | FW_CMD_START);
	if (ret != 0)
		return cxgb4_required(adapter, ret, "make an egress queue");
	eq->exists = true;
	eq->id = T4_GET(FW_EQ_CMD_EQID, be32toh(cmd.eq.cmpliqid_eqid));
	return cxgb4_egress_doorbell(&adapter->bar2, eq->id, &eq->doorbell);
}

/* The caller frees the memory, once the card can do no more DMA. */
void
cxgb4_eq_destroy(struct cxgb4_adapter *adapter, enum cxgb4_eq_kind kind)
{
	struct fw_eq_eth_cmd cmd = {.eq.cmpliqid_eqid = htobe32(adapter->eq[kind].id)};

	if (adapter->eq[kind].exists)
		run(adapter, kind, &cmd, 0, FW_CMD_FREE);
}
