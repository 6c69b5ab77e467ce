/* SPDX-License-Identifier: BSD-3-Clause
 * The LAN queues. The card vouches for no checksum.
 */

#include "intel.h"
#include "lan/offload.h"

#define RING_MULTIPLE    32
#define SHORT_DESCRIPTOR (ICE_RX_DESC_SIZE / 2)
#define MAX_TSO_FRAME    (UINT16_MAX + RNIC_ETH_SIZE + RNIC_VLAN_SIZE + RNIC_IPV6_SIZE)

struct outgoing {
	struct lan_offload offload;
	bool is_frame; /* and not a filter for the flow director */
	size_t length;
	uint8_t bytes[MAX_TSO_FRAME];
};

/* clang-format off */
static const struct emu_layout rxq_context = {"ENABLE_RXQ", PE_FIELDS(
	PE_HEX("base", ICE_RLAN_CTX_BASE), PE_DEC("qlen", ICE_RLAN_CTX_QLEN), PE_DEC("dbuf", ICE_RLAN_CTX_DBUF),
	PE_DEC("dsize", ICE_RLAN_CTX_DSIZE), PE_DEC("crcstrip", ICE_RLAN_CTX_CRCSTRIP),
	PE_DEC("l2tsel", ICE_RLAN_CTX_L2TSEL), PE_DEC("showiv", ICE_RLAN_CTX_SHOWIV),
	PE_DEC("rxmax", ICE_RLAN_CTX_RXMAX), PE_DEC("lrxqthresh", ICE_RLAN_CTX_LRXQTHRESH),
	PE_DEC("prefena", ICE_RLAN_CTX_PREFENA))};

static const struct emu_layout tx_descriptor = {"TX_PKT", PE_FIELDS(
	PE_HEX("addr", ICE_TXD_BUF_ADDR), PE_DEC("buf_sz", ICE_TXD_BUF_SZ), PE_DEC("eop", ICE_TXD_CMD_EOP),
	PE_DEC("rs", ICE_TXD_CMD_RS), PE_DEC("iipt", ICE_TXD_CMD_IIPT), PE_DEC("l4t", ICE_TXD_CMD_L4T),
	PE_DEC("il2tag1", ICE_TXD_CMD_IL2TAG1), PE_DEC("l2tag1", ICE_TXD_L2TAG1))};
/* clang-format on */

bool
intel_start_txq(struct intel *card, unsigned int queue, const struct intel_txq *txq)
{
	if (txq->entries == 0 || txq->entries % RING_MULTIPLE != 0)
		return PE_REFUSE(card, "a transmit queue needs a multiple of %d entries, not %u",
				 RING_MULTIPLE, txq->entries);
	card->chip->txqs[queue] = *txq;
	return true;
}

/* Returns false after a fault. */
static bool
take_descriptor(struct intel *card, const uint8_t *desc, struct outgoing *out)
{
	uint64_t type = irdma_get(desc, ICE_TXD_DTYPE), size = irdma_get(desc, ICE_TXD_BUF_SZ);

	if (type == ICE_TX_DESC_DTYPE_CTX) {
		out->offload.segments = irdma_get(desc, ICE_TXD_CTX_CMD_TSO);
		out->offload.mss = irdma_get(desc, ICE_TXD_CTX_MSS);
		return true;
	}
	if (type == ICE_TX_DESC_DTYPE_FLTR_PROG)
		return true;
	if (type != ICE_TX_DESC_DTYPE_DATA || size == 0 ||
	    out->length + size > sizeof(out->bytes)) {
		emu_fault(card->dev,
			  "malformed transmit descriptor: type %" PRIu64 ", %" PRIu64 " bytes",
			  type, size);
		return false;
	}
	if (out->length == 0) {
		pe_trace(card->dev, "eth", &tx_descriptor, desc, ICE_TX_DESC_SIZE);
		out->is_frame = !irdma_get(desc, ICE_TXD_CMD_DUMMY);
		out->offload.checksum = irdma_get(desc, ICE_TXD_CMD_L4T) != 0;
		out->offload.tags = irdma_get(desc, ICE_TXD_CMD_IL2TAG1);
		out->offload.vlan_tci = irdma_get(desc, ICE_TXD_L2TAG1);
	}
	out->length += size;
	return emu_dma_read(card->dev, irdma_get(desc, ICE_TXD_BUF_ADDR),
			    out->bytes + out->length - size, size) == 0;
}

static void
send_frame(struct intel *card, struct outgoing *out)
{
	if (!out->is_frame)
		return;
	if (out->length < ICE_TX_MIN_FRAME_SIZE ||
	    (!out->offload.segments && out->length + INTEL_FCS_SIZE > card->board.max_frame))
		emu_fault(card->dev, "the port cannot send a frame of %zu bytes", out->length);
	else if (intel_has_link(card))
		lan_send_offloaded(card->dev, card->lan, out->bytes, out->length, &out->offload);
}

/* Returns false if the queue has stopped. */
static bool
transmit(struct intel *card, unsigned int queue, uint32_t tail)
{
	const struct intel_registers *regs = &card->model->regs;
	struct intel_txq *txq = &card->chip->txqs[queue];
	uint8_t desc[ICE_TX_DESC_SIZE];
	struct outgoing out;
	uint64_t address;

	memset(&out, 0, offsetof(struct outgoing, bytes));
	do {
		if (txq->head == tail) {
			emu_fault(card->dev, "the tail of transmit queue %u is inside a frame",
				  queue);
			return false;
		}
		address = txq->base + (uint64_t)txq->head * ICE_TX_DESC_SIZE;
		if (emu_dma_read(card->dev, address, desc, sizeof(desc)) < 0 ||
		    !take_descriptor(card, desc, &out))
			return false;
		txq->head = (txq->head + 1) % txq->entries;
	} while (irdma_get(desc, ICE_TXD_DTYPE) != ICE_TX_DESC_DTYPE_DATA ||
		 !irdma_get(desc, ICE_TXD_CMD_EOP));
	send_frame(card, &out);
	(&INTEL_REG(card, regs->txq_head))[queue] = txq->head;
	if (txq->head_address != 0) {
		irdma_put(desc, IRDMA_U32(0), txq->head);
		emu_dma_write(card->dev, txq->head_address, desc, sizeof(uint32_t));
	} else if (irdma_get(desc, ICE_TXD_CMD_RS)) {
		irdma_put(desc, ICE_TXD_DTYPE, ICE_TX_DESC_DTYPE_DESC_DONE);
		emu_dma_write(card->dev, address, desc, sizeof(desc));
	} else {
		return true;
	}
	intel_interrupt(card, regs->txq_interrupt + queue * sizeof(uint32_t));
	return true;
}

void
intel_ring_txq(struct intel *card, unsigned int queue, uint32_t tail)
{
	const struct intel_txq *txq = &card->chip->txqs[queue];

	if (tail >= txq->entries) {
		emu_fault(card->dev, "transmit queue %u is not enabled, or has no entry %u", queue,
			  tail);
		return;
	}
	while (txq->head != tail && transmit(card, queue, tail))
		continue;
}

bool
intel_start_rxq(struct intel *card, unsigned int queue, const void *context)
{
	struct intel_rxq rxq = {
		.base = irdma_get(context, ICE_RLAN_CTX_BASE) * ICE_LAN_UNIT,
		.entries = irdma_get(context, ICE_RLAN_CTX_QLEN),
		.buffer_size = irdma_get(context, ICE_RLAN_CTX_DBUF) * ICE_LAN_UNIT,
		.max_frame = irdma_get(context, ICE_RLAN_CTX_RXMAX),
		.descriptor_size = SHORT_DESCRIPTOR << irdma_get(context, ICE_RLAN_CTX_DSIZE),
	};

	pe_trace(card->dev, "reg", &rxq_context, context,
		 ICE_RXQ_CTX_SIZE_DWORDS * sizeof(uint32_t));
	/* The flow director's queue may have no buffers. */
	if (rxq.entries == 0 || rxq.entries % RING_MULTIPLE != 0 ||
	    !irdma_get(context, ICE_RLAN_CTX_CRCSTRIP))
		return PE_REFUSE(card,
				 "receive queue %u needs CRCSTRIP and a multiple of %d entries",
				 queue, RING_MULTIPLE);
	card->chip->rxqs[queue] = rxq;
	emu_inject_start_clock(&card->injector);
	return true;
}

void
intel_switch_queue(struct intel *card, uint32_t control, unsigned int queue, uint16_t *entries,
		   bool (*start)(struct intel *card, unsigned int queue))
{
	bool wanted = IRDMA_GET(QRX_CTRL_QENA_REQ, INTEL_REG(card, control));

	if (card->chip->halted)
		return;
	if (!wanted)
		*entries = 0;
	INTEL_REG(card, control) =
		IRDMA_SET(QRX_CTRL_QENA_REQ, wanted) |
		IRDMA_SET(QRX_CTRL_QENA_STAT, wanted && (*entries != 0 || start(card, queue)));
}

/* The word with the DD bit lands last. */
static void
fill_buffer(struct intel *card, struct intel_rxq *rxq, const uint8_t *bytes, size_t length,
	    uint8_t *done)
{
	uint64_t address = rxq->base + (uint64_t)rxq->head * rxq->descriptor_size;
	uint8_t desc[SHORT_DESCRIPTOR];

	rxq->head = (rxq->head + 1) % rxq->entries;
	irdma_put(done, card->model->rx_length, length);
	if (emu_dma_read(card->dev, address, desc, sizeof(desc)) == 0 &&
	    emu_dma_write(card->dev, irdma_get(desc, ICE_RXD_PKT_ADDR), bytes, length) == 0 &&
	    (rxq->descriptor_size == sizeof(desc) ||
	     emu_dma_write(card->dev, address + sizeof(desc), done + sizeof(desc), sizeof(desc)) ==
		     0))
		emu_dma_write(card->dev, address, done, sizeof(desc));
}

void
intel_deliver(struct intel *card, unsigned int queue, const uint8_t *frame, size_t length,
	      bool strips_tag, uint8_t done[ICE_RX_DESC_SIZE])
{
	const struct intel_model *model = card->model;
	struct intel_rxq *rxq = &card->chip->rxqs[queue];
	uint32_t tail = (&INTEL_REG(card, model->regs.rxq_tail))[queue];
	uint8_t untagged[LAN_MAX_FRAME];
	struct rnic_eth eth;

	if (strips_tag && rnic_eth_parse(frame, length, &eth) > RNIC_ETH_SIZE) {
		irdma_put(done, model->rx_has_tag, 1);
		irdma_put(done, model->rx_tag, eth.vlan_tci);
		length = lan_untag(untagged, frame, length);
		frame = untagged;
	}
	if (tail >= rxq->entries || length + INTEL_FCS_SIZE > rxq->max_frame ||
	    (size_t)((tail + rxq->entries - rxq->head) % rxq->entries) * rxq->buffer_size < length)
		return;
	emu_trace(card->dev, "host RX_PKT queue=%u len=%zu vlan=%" PRIu64, queue, length,
		  irdma_get(done, model->rx_tag));
	irdma_put(done, ICE_RXD_DD, 1);
	for (size_t at = 0, part; at < length; at += part) {
		part = RTE_MIN(length - at, (size_t)rxq->buffer_size);
		irdma_put(done, ICE_RXD_EOF, at + part == length);
		fill_buffer(card, rxq, frame + at, part, done);
	}
	intel_interrupt(card, model->regs.rxq_interrupt + queue * sizeof(uint32_t));
}

/* The segment gives a card its own broadcasts back, which a switch would not. */
bool
intel_hears(const struct intel *card, const uint8_t *frame, size_t length, struct rnic_eth *eth)
{
	return rnic_eth_parse(frame, length, eth) != 0 && !card->chip->halted &&
	       intel_has_link(card) && memcmp(eth->src, card->board.mac, RNIC_MAC_SIZE) != 0 &&
	       length + INTEL_FCS_SIZE <= card->board.max_frame;
}
