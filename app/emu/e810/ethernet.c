/* SPDX-License-Identifier: BSD-3-Clause
 * The LAN queues. A VSI receives on its first queue, and the card vouches for no checksum.
 */

#include "e810.h"
#include "lan/offload.h"

#define RING_MULTIPLE 32
#define MAX_TSO_FRAME (UINT16_MAX + RNIC_ETH_SIZE + RNIC_VLAN_SIZE + RNIC_IPV6_SIZE)

struct outgoing {
	struct lan_offload offload;
	bool is_frame; /* and not a filter for the flow director */
	size_t length;
	uint8_t bytes[MAX_TSO_FRAME];
};

bool
e810_start_txq(struct e810 *card, struct e810_txq *txq, const uint8_t *context)
{
	*txq = (struct e810_txq){.base = irdma_get(context, ICE_TLAN_CTX_BASE) * ICE_LAN_UNIT,
				 .entries = irdma_get(context, ICE_TLAN_CTX_QLEN)};
	if (txq->entries != 0 && txq->entries % RING_MULTIPLE == 0 &&
	    e810_vsi(card, irdma_get(context, ICE_TLAN_CTX_SRC_VSI)) != NULL &&
	    irdma_get(context, ICE_TLAN_CTX_VMVF_TYPE) == ICE_TLAN_CTX_VMVF_TYPE_PF)
		return true;
	emu_fault(card->dev,
		  "a transmit queue needs a VSI of the PF and a multiple of %d entries, not %u",
		  RING_MULTIPLE, txq->entries);
	return false;
}

/* Returns false after a fault. */
static bool
take_descriptor(struct e810 *card, const uint8_t *desc, struct outgoing *out)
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
		pe_trace(card->dev, "eth", &e810_tx_descriptor, desc, ICE_TX_DESC_SIZE);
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
send_frame(struct e810 *card, struct outgoing *out)
{
	if (!out->is_frame)
		return;
	if (out->length < ICE_TX_MIN_FRAME_SIZE ||
	    (!out->offload.segments && out->length + E810_FCS_SIZE > card->board.max_frame))
		emu_fault(card->dev, "the port cannot send a frame of %zu bytes", out->length);
	else if (e810_has_link(card))
		lan_send_offloaded(card->dev, card->lan, out->bytes, out->length, &out->offload);
}

/* Returns false if the queue has stopped. */
static bool
transmit(struct e810 *card, unsigned int queue, uint32_t tail)
{
	struct e810_txq *txq = &card->chip->txqs[queue];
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
	E810_REG(card, QTX_COMM_HEAD(queue)) = txq->head;
	if (irdma_get(desc, ICE_TXD_CMD_RS)) {
		irdma_put(desc, ICE_TXD_DTYPE, ICE_TX_DESC_DTYPE_DESC_DONE);
		emu_dma_write(card->dev, address, desc, sizeof(desc));
		e810_interrupt(card, QINT_TQCTL(queue));
	}
	return true;
}

void
e810_ring_txq(struct e810 *card, unsigned int queue, uint32_t tail)
{
	const struct e810_txq *txq = &card->chip->txqs[queue];

	if (txq->teid == 0 || tail >= txq->entries) {
		emu_fault(card->dev, "transmit queue %u is not enabled, or has no entry %u", queue,
			  tail);
		return;
	}
	while (txq->head != tail && transmit(card, queue, tail))
		continue;
}

uint32_t
e810_control_rxq(struct e810 *card, unsigned int queue, uint32_t control)
{
	struct e810_rxq *rxq = &card->chip->rxqs[queue], loaded;
	uint32_t context[ICE_RXQ_CTX_SIZE_DWORDS];

	if (!IRDMA_GET(QRX_CTRL_QENA_REQ, control)) {
		rxq->entries = 0;
		return 0;
	}
	if (rxq->entries != 0)
		return control | IRDMA_MASK(QRX_CTRL_QENA_STAT);
	for (unsigned int i = 0; i < ICE_RXQ_CTX_SIZE_DWORDS; i++)
		context[i] = htole32(E810_REG(card, QRX_CONTEXT(i, queue)));
	pe_trace(card->dev, "reg", &e810_rxq_context, context, sizeof(context));
	loaded = (struct e810_rxq){.base = irdma_get(context, ICE_RLAN_CTX_BASE) * ICE_LAN_UNIT,
				   .entries = irdma_get(context, ICE_RLAN_CTX_QLEN),
				   .buffer_size =
					   irdma_get(context, ICE_RLAN_CTX_DBUF) * ICE_LAN_UNIT,
				   .max_frame = irdma_get(context, ICE_RLAN_CTX_RXMAX)};
	/* The flow director's queue may have no buffers. */
	if (loaded.entries == 0 || loaded.entries % RING_MULTIPLE != 0 ||
	    !irdma_get(context, ICE_RLAN_CTX_DSIZE) || !irdma_get(context, ICE_RLAN_CTX_CRCSTRIP) ||
	    IRDMA_GET(QRXFLXP_CNTXT_RXDID_IDX, E810_REG(card, QRXFLXP_CNTXT(queue))) <
		    ICE_RXDID_FLEX_NIC) {
		emu_fault(card->dev,
			  "receive queue %u needs CRCSTRIP and a multiple of %d flexible "
			  "descriptors of 32 bytes",
			  queue, RING_MULTIPLE);
		return IRDMA_MASK(QRX_CTRL_QENA_REQ);
	}
	*rxq = loaded;
	emu_inject_start_clock(&card->injector);
	return control | IRDMA_MASK(QRX_CTRL_QENA_STAT);
}

/* The word with the DD bit lands last. */
static void
fill_buffer(struct e810 *card, struct e810_rxq *rxq, const uint8_t *bytes, size_t length,
	    uint8_t *done)
{
	uint64_t address = rxq->base + (uint64_t)rxq->head * ICE_RX_DESC_SIZE;
	const size_t half = ICE_RX_DESC_SIZE / 2;
	uint8_t desc[ICE_RX_DESC_SIZE];

	rxq->head = (rxq->head + 1) % rxq->entries;
	irdma_put(done, ICE_RXD_PKT_LEN, length);
	if (emu_dma_read(card->dev, address, desc, sizeof(desc)) == 0 &&
	    emu_dma_write(card->dev, irdma_get(desc, ICE_RXD_PKT_ADDR), bytes, length) == 0 &&
	    emu_dma_write(card->dev, address + half, done + half, half) == 0)
		emu_dma_write(card->dev, address, done, half);
}

/* `done` has what the frame's descriptors share. A frame that finds no room is lost. */
static void
deliver(struct e810 *card, unsigned int queue, const uint8_t *frame, size_t length, uint8_t *done)
{
	struct e810_rxq *rxq = &card->chip->rxqs[queue];
	uint32_t tail = E810_REG(card, QRX_TAIL(queue));

	if (tail >= rxq->entries || length + E810_FCS_SIZE > rxq->max_frame ||
	    (size_t)((tail + rxq->entries - rxq->head) % rxq->entries) * rxq->buffer_size < length)
		return;
	emu_trace(card->dev, "host RX_PKT queue=%u len=%zu vlan=%" PRIu64, queue, length,
		  irdma_get(done, ICE_RXD_L2TAG1));
	irdma_put(done, ICE_RXD_RXDID,
		  IRDMA_GET(QRXFLXP_CNTXT_RXDID_IDX, E810_REG(card, QRXFLXP_CNTXT(queue))));
	irdma_put(done, ICE_RXD_DD, 1);
	for (size_t at = 0, part; at < length; at += part) {
		part = RTE_MIN(length - at, (size_t)rxq->buffer_size);
		irdma_put(done, ICE_RXD_EOF, at + part == length);
		fill_buffer(card, rxq, frame + at, part, done);
	}
	e810_interrupt(card, QINT_RQCTL(queue));
}

/* The segment gives a card its own broadcasts back, which a switch would not. */
static bool
is_echo(const struct e810 *card, const struct rnic_eth *eth)
{
	return memcmp(eth->src, card->board.mac, RNIC_MAC_SIZE) == 0;
}

void
e810_receive(void *opaque, const uint8_t *frame, size_t length)
{
	uint8_t done[ICE_RX_DESC_SIZE] = {0}, untagged[LAN_MAX_FRAME];
	struct e810 *card = opaque;
	struct rnic_eth eth;
	size_t header = rnic_eth_parse(frame, length, &eth);
	const uint8_t *vsi;

	if (header == 0 || card->chip->halted || !e810_has_link(card) || is_echo(card, &eth) ||
	    length + E810_FCS_SIZE > card->board.max_frame ||
	    (vsi = e810_steer(card, eth.dst)) == NULL)
		return;
	if (card->rdma != NULL && irdma_get(vsi, ICE_VSI_Q_OPT_PE_FLTR_EN) &&
	    e810_roce_receive(card->rdma, frame, length))
		return;
	if (header > RNIC_ETH_SIZE &&
	    irdma_get(vsi, ICE_VSI_INNER_VLAN_EMODE) != ICE_VSI_VLAN_EMODE_NOTHING) {
		irdma_put(done, ICE_RXD_L2TAG1P, 1);
		irdma_put(done, ICE_RXD_L2TAG1, eth.vlan_tci);
		length = lan_untag(untagged, frame, length);
		frame = untagged;
	}
	deliver(card, irdma_get(vsi, ICE_VSI_FIRST_RXQ), frame, length, done);
}
