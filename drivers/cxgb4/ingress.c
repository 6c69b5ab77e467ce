/* SPDX-License-Identifier: BSD-3-Clause
 * The control path's ingress queues, each with an interrupt, and their free lists (Linux:
 * t4_sge_alloc_rxq() and process_responses()).
 *
 * Every payload is copied out at once. So a free list's entries never change, and giving a buffer
 * back is only a doorbell.
 */

#include <rte_bitops.h>

#include "cxgb4.h"

#define RING_ENTRIES  1024U /* with the status page */
#define LEAST_BUFFERS 72U
#define RING_ALIGN    4096U
#define BUDGET        256 /* entries in one turn of the loop */

struct iq_entry {
	struct rss_header rss;
	uint8_t cpl[40];
	struct rsp_ctrl ctrl;
};
T4_ASSERT_SIZE(iq_entry, 64);

/* Arms for the next entry, with no hold-off. */
#define GTS_ARM (T4_SET(GTS_TIMERREG, SGE_TIMER_RSTRT_CNTR) | GTS_SEINTARM)

/* One unit stays back, because the card would take a full list for an empty one. */
static void
refill(struct cxgb4_iq *iq)
{
	uint32_t units = iq->list.idle / FL_PER_EQ_UNIT;

	if (units < 2)
		return;
	iq->list.idle -= (units - 1) * FL_PER_EQ_UNIT;
	/* The buffers are read before the card may overwrite them. */
	rte_io_rmb();
	cxgb4_ring(&iq->list.doorbell,
		   (units - 1) | (iq->adapter->chip == CHELSIO_T5 ? DB_PRIO | DB_TYPE : 0));
}

static void
next_buffer(struct cxgb4_iq *iq)
{
	iq->list.next = (iq->list.next + 1) % iq->list.buffers;
	iq->list.offset = 0;
	iq->list.idle++;
}

/* Copies the start of a payload, and moves past all of it. False if it cannot be where it is. */
static bool
take_payload(struct cxgb4_iq *iq, uint32_t word, struct cxgb4_message *message)
{
	const struct cxgb4_sge *sge = &iq->adapter->sge;
	uint32_t length = T4_GET(RSPD_LEN, word);

	if (iq->list.idle >= iq->list.buffers)
		return false;
	if ((word & RSPD_NEWBUF) && iq->list.offset)
		next_buffer(iq);
	if (iq->list.offset ? iq->list.offset + length > sge->buffer_size
			    : length > (iq->list.buffers - iq->list.idle) * sge->buffer_size)
		return false;

	message->length = RTE_MIN((size_t)length, sizeof(message->bytes));
	memcpy(message->bytes,
	       iq->list.memory + (size_t)iq->list.next * sge->buffer_size + iq->list.offset,
	       message->length);
	for (; length > sge->buffer_size; length -= sge->buffer_size)
		next_buffer(iq);
	iq->list.offset += RTE_ALIGN_CEIL(length, sge->buffer_align);
	return true;
}

static void
take_frame(struct cxgb4_adapter *adapter, const struct cxgb4_message *frame)
{
	size_t shift = adapter->sge.frame_shift;

	adapter->counters.frames_received++;
	if (frame->length <= shift ||
	    !rnic_neigh_input(adapter->neigh, frame->bytes + shift, frame->length - shift))
		adapter->counters.frames_ignored++;
}

static void
take_entry(struct cxgb4_iq *iq, const struct iq_entry *entry)
{
	struct cxgb4_adapter *adapter = iq->adapter;
	uint32_t word = be32toh(entry->ctrl.pldbuflen_qid);
	struct cxgb4_message message = {.length = sizeof(entry->cpl)};

	switch (T4_GET(RSPD_TYPE, entry->ctrl.type_gen)) {
	case RSPD_TYPE_INTR:
		cxgb4_cq_notified(adapter, word);
		break;
	case RSPD_TYPE_CPL:
		memcpy(message.bytes, entry->cpl, sizeof(entry->cpl));
		cxgb4_take_message(adapter, &message);
		break;
	case RSPD_TYPE_FLBUF:
		if (!take_payload(iq, word, &message))
			rnic_hw_fail(&adapter->hw, "the card wrote past its receive buffers");
		else if (entry->rss.opcode == CPL_RX_PKT)
			take_frame(adapter, &message);
		else
			cxgb4_take_message(adapter, &message);
		break;
	default:
		rnic_hw_fail(&adapter->hw, "the card wrote a corrupt entry in an ingress queue");
	}
}

void
cxgb4_iq_service(struct cxgb4_iq *iq)
{
	const struct iq_entry *ring = iq->dma.addr;
	uint32_t taken = 0;

	for (; taken < BUDGET && !iq->adapter->hw.dead; taken++) {
		const struct iq_entry *next = &ring[iq->next];
		struct iq_entry entry;

		if ((__atomic_load_n(&next->ctrl.type_gen, __ATOMIC_RELAXED) & RSPD_GEN) !=
		    iq->generation)
			break;
		/* The entry and its payload are read after its generation. */
		rte_io_rmb();
		entry = *next;
		if (++iq->next == iq->entries) {
			iq->next = 0;
			iq->generation ^= RSPD_GEN;
		}
		take_entry(iq, &entry);
	}
	if (iq->adapter->hw.dead)
		return;
	refill(iq);
	/* The entries are read before the card may overwrite them. It interrupts if more are left.
	 */
	rte_io_rmb();
	cxgb4_ring(&iq->gts, GTS_ARM | T4_SET(GTS_CIDXINC, taken));
}

static void
interrupted(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	rnic_hw_acknowledge(watch);
	cxgb4_iq_service(container_of(watch, struct cxgb4_iq, interrupt));
}

/* One block holds the ring, the free list and its buffers. Describes them in `cmd`. */
static int
allocate(struct cxgb4_iq *iq, struct fw_iq_cmd *cmd)
{
	const struct cxgb4_sge *sge = &iq->adapter->sge;
	bool t6 = iq->adapter->chip == CHELSIO_T6;
	uint32_t buffers = iq->list.buffers;
	uint32_t list_slots = buffers / FL_PER_EQ_UNIT + sge->status_slots;
	size_t list_at = RTE_ALIGN_CEIL((iq->entries + 1) * sizeof(struct iq_entry), RING_ALIGN);
	size_t buffers_at = RTE_ALIGN_CEIL(list_at + list_slots * SGE_EQ_IDXSIZE, RING_ALIGN);
	size_t size = buffers ? buffers_at + (size_t)buffers * sge->buffer_size : list_at;
	int ret = rnic_dma_alloc(&iq->adapter->hw.dev, size, 0, &iq->dma);
	__be64 *list;

	cmd->ring.iqsize = htobe16(iq->entries + 1);
	cmd->ring.iqaddr = htobe64(iq->dma.iova);
	if (ret < 0 || buffers == 0)
		return ret;

	list = RTE_PTR_ADD(iq->dma.addr, list_at);
	for (uint32_t i = 0; i < buffers; i++)
		list[i] = htobe64(iq->dma.iova + buffers_at + (size_t)i * sge->buffer_size);
	iq->list.memory = RTE_PTR_ADD(iq->dma.addr, buffers_at);
	iq->list.idle = buffers;
	cmd->iqns_to_fl0congen |= htobe32(FW_IQ_CMD_FL0PACKEN | FW_IQ_CMD_FL0PADEN |
					  FW_IQ_CMD_FL0CONGCIF | FW_IQ_CMD_FL0CONGEN);
	cmd->fl0dcaen_to_fl0cidxfthresh =
		htobe16(T4_SET(FW_IQ_CMD_FL0FBMIN, t6 ? FETCHBURSTMIN_64B_T6 : FETCHBURSTMIN_128B) |
			T4_SET(FW_IQ_CMD_FL0FBMAX, t6 ? FETCHBURSTMAX_256B : FETCHBURSTMAX_512B));
	cmd->fl0size = htobe16(list_slots);
	cmd->fl0addr = htobe64(iq->dma.iova + list_at);
	return 0;
}

static void
choose_sizes(struct cxgb4_iq *iq, enum cxgb4_iq_kind kind)
{
	const struct cxgb4_adapter *adapter = iq->adapter;
	uint32_t with_status = RING_ENTRIES;
	uint32_t buffers = RTE_ALIGN_CEIL(adapter->sge.least_buffers, FL_PER_EQ_UNIT);

	/* Every CQ may be armed at once. */
	if (kind == CXGB4_IQ_NOTIFY)
		with_status = RTE_MIN(RTE_ALIGN_CEIL(adapter->res.qids.size + 64, 16),
				      (uint32_t)SGE_MAX_IQ_SIZE);
	iq->entries = with_status - 1;
	if (kind == CXGB4_IQ_OFFLOAD || kind == CXGB4_IQ_ETHERNET)
		iq->list.buffers = RTE_MAX(buffers + 3 * FL_PER_EQ_UNIT, LEAST_BUFFERS);
}

/* The channels that the port's Ethernet queue holds up when it is full (t4_get_tp_ch_map()). */
static uint32_t
channel_map(const struct cxgb4_adapter *adapter)
{
	uint32_t ports_shift = T4_GET(NUMPORTS, cxgb4_read(adapter, MPS_CMN_CTL_A));
	uint32_t channels = adapter->chip == CHELSIO_T6 ? 1 : 4 >> RTE_MIN(ports_shift, 2U);

	return ((1U << channels) - 1) << (channels * adapter->port.index) & 0xf;
}

static int
set_congestion_mode(struct cxgb4_iq *iq, uint32_t channels)
{
	unsigned int bits_shift = iq->adapter->chip == CHELSIO_T6 ? 3 : 2;
	uint32_t mode = T4_SET(CONMCTXT_CNGTPMODE,
			       channels ? CONMCTXT_CNGTPMODE_CHANNEL : CONMCTXT_CNGTPMODE_QUEUE);

	for (unsigned int channel = 0; channel < 4; channel++)
		mode |= T4_SET(CONMCTXT_CNGCHMAP, (channels >> channel & 1)
							  << (channel << bits_shift));
	return cxgb4_optional(
		cxgb4_set_param(iq->adapter, FW_PARAM_DMAQ(CONM_CTXT) | iq->id, mode));
}

static int
start(struct cxgb4_iq *iq, const struct fw_iq_cmd *reply)
{
	struct cxgb4_adapter *adapter = iq->adapter;
	int ret;

	iq->exists = true;
	iq->id = be16toh(reply->iqid);
	iq->abs_id = be16toh(reply->physiqid);
	iq->list.id = iq->list.buffers ? be16toh(reply->fl0id) : FW_IQ_NO_FL;
	ret = cxgb4_ingress_doorbell(&adapter->bar2, iq->id, &iq->gts);
	if (ret == 0 && iq->list.buffers)
		ret = cxgb4_egress_doorbell(&adapter->bar2, iq->list.id, &iq->list.doorbell);
	ret = ret ?: rnic_loop_add(adapter->hw.dev.loop, &iq->interrupt, EPOLLIN);
	if (ret < 0)
		return ret;
	refill(iq);
	cxgb4_ring(&iq->gts, GTS_ARM);
	return 0;
}

int
cxgb4_iq_create(struct cxgb4_adapter *adapter, enum cxgb4_iq_kind kind, int interrupt_fd)
{
	struct cxgb4_iq *iq = &adapter->iq[kind];
	bool for_firmware = kind == CXGB4_IQ_FIRMWARE;
	uint32_t channels = kind == CXGB4_IQ_ETHERNET ? channel_map(adapter) : 0;
	struct fw_iq_cmd cmd = {
		.hdr = CXGB4_CMD(fw_iq_cmd, FW_IQ_CMD,
				 FW_CMD_WRITE | FW_CMD_EXEC | T4_SET(FW_CMD_PFN, adapter->pf),
				 FW_CMD_ALLOC | FW_CMD_START),
		.ring.type_to_iqandstindex =
			htobe32(T4_SET(FW_IQ_IQASYNCH, for_firmware) |
				T4_SET(FW_IQ_VIID, adapter->port.viid) |
				T4_SET(FW_IQ_IQANUD, SGE_UPDATEDEL_INTR) |
				T4_SET(FW_IQ_IQANDSTINDEX, CXGB4_VECTOR(kind))),
		.ring.iqdroprss_to_iqesize =
			htobe16(FW_IQ_IQGTSMODE | T4_SET(FW_IQ_IQPCIECH, adapter->port.index) |
				T4_SET(FW_IQ_IQESIZE, rte_log2_u32(sizeof(struct iq_entry)) - 4)),
	};
	int ret;

	*iq = (struct cxgb4_iq){adapter, {interrupt_fd, interrupted}, .generation = RSPD_GEN};
	choose_sizes(iq, kind);
	if (!for_firmware)
		cmd.iqns_to_fl0congen = htobe32(
			FW_IQ_CMD_IQFLINTCONGEN | T4_SET(FW_IQ_CMD_FL0CNGCHMAP, channels) |
			T4_SET(FW_IQ_CMD_IQTYPE, channels ? FW_IQ_IQTYPE_NIC : FW_IQ_IQTYPE_OFLD));
	ret = allocate(iq, &cmd)
		      ?: cxgb4_command(adapter, &cmd, sizeof(cmd), "make an ingress queue")
		      ?: start(iq, &cmd);
	return ret ?: for_firmware ? 0 : set_congestion_mode(iq, channels);
}

static void
end(const struct cxgb4_iq *iq, uint32_t action)
{
	struct fw_iq_cmd cmd = {
		.hdr = CXGB4_CMD(fw_iq_cmd, FW_IQ_CMD,
				 FW_CMD_EXEC | T4_SET(FW_CMD_PFN, iq->adapter->pf), action),
		.iqid = htobe16(iq->id),
		.fl0id = htobe16(iq->list.id),
		.fl1id = htobe16(FW_IQ_NO_FL),
	};

	cxgb4_try_command(iq->adapter, &cmd, sizeof(cmd));
}

/* The caller frees the memory, once the card can do no more DMA. */
void
cxgb4_iq_destroy(struct cxgb4_adapter *adapter, enum cxgb4_iq_kind kind)
{
	struct cxgb4_iq *iq = &adapter->iq[kind];

	if (!iq->exists)
		return;
	rnic_loop_remove(adapter->hw.dev.loop, &iq->interrupt);
	if (kind == CXGB4_IQ_ETHERNET)
		end(iq, FW_CMD_STOP);
	end(iq, FW_CMD_FREE);
}
