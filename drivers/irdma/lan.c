/* SPDX-License-Identifier: BSD-3-Clause
 * One LAN queue pair, for ARP, neighbour discovery, and frames that the engine has no filter for
 * (Linux: ice_txrx.c, i40e_txrx.c).
 */

#include "port.h"

#define ENTRIES     IRDMA_LAN_ENTRIES
#define RX_BUFFER   IRDMA_LAN_RX_BUFFER
#define TX_BUFFER   128
#define BUFFERS_AT  ((size_t)ENTRIES * ICE_RX_DESC_SIZE)
#define TAIL_STEP   8 /* the card ignores the low bits of the receive tail */
#define STATUS_WORD IRDMA_WORD(ICE_RXD_DD)

_Static_assert(RNIC_ARP_MAX_FRAME <= TX_BUFFER, "a frame fits its buffer");

static uint64_t *
descriptor(const struct irdma_lan_ring *ring, uint32_t index, size_t size)
{
	return RTE_PTR_ADD(ring->dma.addr, index * size);
}

static size_t
buffer_offset(uint32_t index, size_t size)
{
	return BUFFERS_AT + index * size;
}

/* Whether the card has finished with a transmit descriptor, or never had it. */
static bool
is_free(const struct irdma_lan_ring *ring, uint32_t index)
{
	uint64_t word =
		irdma_load(&descriptor(ring, index, ICE_TX_DESC_SIZE)[IRDMA_WORD(ICE_TXD_DTYPE)]);

	return word == 0 || IRDMA_GET(ICE_TXD_DTYPE, word) == ICE_TX_DESC_DTYPE_DESC_DONE;
}

void
irdma_send_frame(void *arg, const void *frame, size_t length)
{
	struct irdma_card *card = arg;
	struct irdma_lan_ring *ring = &card->tx;
	size_t offset = buffer_offset(ring->next, TX_BUFFER);
	uint32_t after = (ring->next + 1) % ENTRIES;
	uint64_t *desc = descriptor(ring, ring->next, ICE_TX_DESC_SIZE);

	/* One descriptor is spare, because the card would take a full ring for an empty one. */
	if (card->hw.dead || length > TX_BUFFER || !is_free(ring, after)) {
		card->counters.frames_dropped++;
		return;
	}
	memcpy(RTE_PTR_ADD(ring->dma.addr, offset), frame, length);
	desc[IRDMA_WORD(ICE_TXD_BUF_ADDR)] = htole64(ring->dma.iova + offset);
	desc[IRDMA_WORD(ICE_TXD_DTYPE)] =
		htole64(IRDMA_SET(ICE_TXD_BUF_SZ, length) | IRDMA_MASK(ICE_TXD_CMD_EOP) |
			IRDMA_MASK(ICE_TXD_CMD_RS) | card->chip->port->tx_flags);
	ring->next = after;
	irdma_write(card, card->chip->port->regs.tx_tail, after);
	card->counters.frames_sent++;
}

static void
offer_buffer(const struct irdma_lan_ring *ring, uint32_t index)
{
	void *desc = memset(descriptor(ring, index, ICE_RX_DESC_SIZE), 0, ICE_RX_DESC_SIZE);

	irdma_put(desc, ICE_RXD_PKT_ADDR, ring->dma.iova + buffer_offset(index, RX_BUFFER));
}

static void
move_receive_tail(struct irdma_card *card)
{
	irdma_write(card, card->chip->port->regs.rx_tail,
		    RTE_ALIGN_FLOOR((card->rx.next + ENTRIES - 1) % ENTRIES, TAIL_STEP));
}

static bool
take_frame(struct irdma_card *card, const uint64_t *desc, uint64_t status)
{
	const struct irdma_transport *transport = card->chip->transport;
	const struct irdma_port *port = card->chip->port;
	const struct irdma_lan_ring *ring = &card->rx;
	size_t length = irdma_get(desc, port->fields.rx_length);
	uint8_t frame[RX_BUFFER];

	if (!IRDMA_GET(ICE_RXD_EOF, status) || IRDMA_GET(port->fields.rx_error, status) ||
	    length > sizeof(frame))
		return false;
	memcpy(frame, RTE_PTR_ADD(ring->dma.addr, buffer_offset(ring->next, RX_BUFFER)), length);
	return rnic_neigh_input(card->neigh, frame, length) ||
	       (transport->take_frame && transport->take_frame(card, frame, length));
}

void
irdma_take_frames(struct irdma_card *card)
{
	struct irdma_lan_ring *ring = &card->rx;
	uint32_t taken = 0;

	for (; taken < ENTRIES && !card->hw.dead; taken++) {
		const uint64_t *desc = descriptor(ring, ring->next, ICE_RX_DESC_SIZE);
		uint64_t status = irdma_load(&desc[STATUS_WORD]);

		if (!IRDMA_GET(ICE_RXD_DD, status))
			break;
		rte_io_rmb(); /* the done bit, before the rest of the descriptor and the frame */
		if (take_frame(card, desc, status))
			card->counters.frames_received++;
		else
			card->counters.frames_dropped++;
		offer_buffer(ring, ring->next);
		ring->next = (ring->next + 1) % ENTRIES;
	}
	if (taken && !card->hw.dead)
		move_receive_tail(card);
}

int
irdma_lan_alloc(struct irdma_card *card)
{
	return rnic_dma_alloc(&card->hw.dev, buffer_offset(ENTRIES, TX_BUFFER), 0, &card->tx.dma)
		       ?: rnic_dma_alloc(&card->hw.dev, buffer_offset(ENTRIES, RX_BUFFER), 0,
					 &card->rx.dma);
}

void
irdma_lan_describe_rx(const struct irdma_card *card, void *context)
{
	irdma_put(context, ICE_RLAN_CTX_BASE, card->rx.dma.iova / ICE_LAN_UNIT);
	irdma_put(context, ICE_RLAN_CTX_QLEN, ENTRIES);
	irdma_put(context, ICE_RLAN_CTX_DBUF, RX_BUFFER / ICE_LAN_UNIT);
	irdma_put(context, ICE_RLAN_CTX_DSIZE, 1);
	irdma_put(context, ICE_RLAN_CTX_CRCSTRIP, 1);
	irdma_put(context, ICE_RLAN_CTX_L2TSEL, 1);
	irdma_put(context, ICE_RLAN_CTX_RXMAX, RX_BUFFER);
	irdma_put(context, ICE_RLAN_CTX_LRXQTHRESH, 1);
	irdma_put(context, ICE_RLAN_CTX_PREFENA, 1);
}

void
irdma_lan_fill_rx(struct irdma_card *card)
{
	for (uint32_t i = 0; i < ENTRIES; i++)
		offer_buffer(&card->rx, i);
	move_receive_tail(card);
}

int
irdma_lan_switch(struct irdma_card *card, uint32_t reg, bool on)
{
	irdma_write(card, reg, IRDMA_SET(QRX_CTRL_QENA_REQ, on));
	return irdma_await(card, reg, IRDMA_MASK(QRX_CTRL_QENA_STAT),
			   IRDMA_SET(QRX_CTRL_QENA_STAT, on), "switch its LAN queue");
}
