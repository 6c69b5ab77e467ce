/* SPDX-License-Identifier: BSD-3-Clause
 * One LAN queue pair, for ARP and neighbour discovery (Linux: ice_base.c, ice_txrx.c).
 */

#include "hw/ice_lan.h"

#include "ice.h"

#define QUEUE       0
#define ENTRIES     256
#define RX_BUFFER   2048
#define TX_BUFFER   128
#define BUFFERS_AT  ((size_t)ENTRIES * ICE_RX_DESC_SIZE)
#define TAIL_STEP   8 /* the card ignores the low bits of the receive tail */
#define RX_PRIORITY 3 /* of our descriptor format, as Linux */
#define STATUS_WORD IRDMA_WORD(ICE_RXD_DD)

_Static_assert(RNIC_ARP_MAX_FRAME <= TX_BUFFER, "a frame fits its buffer");

static uint64_t *
descriptor(const struct ice_ring *ring, uint32_t index, size_t size)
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
is_free(const struct ice_ring *ring, uint32_t index)
{
	uint64_t word =
		irdma_load(&descriptor(ring, index, ICE_TX_DESC_SIZE)[IRDMA_WORD(ICE_TXD_DTYPE)]);

	return word == 0 || IRDMA_GET(ICE_TXD_DTYPE, word) == ICE_TX_DESC_DTYPE_DESC_DONE;
}

void
ice_send_frame(void *roce, const void *frame, size_t length)
{
	struct ice_card *ice = container_of(roce, struct ice_card, roce);
	struct irdma_card *card = ice_common(ice);
	struct ice_ring *ring = &ice->tx;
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
			IRDMA_MASK(ICE_TXD_CMD_RS));
	ring->next = after;
	ice_write(ice, QTX_COMM_DBELL(QUEUE), after);
	card->counters.frames_sent++;
}

static void
offer_buffer(const struct ice_ring *ring, uint32_t index)
{
	void *desc = memset(descriptor(ring, index, ICE_RX_DESC_SIZE), 0, ICE_RX_DESC_SIZE);

	irdma_put(desc, ICE_RXD_PKT_ADDR, ring->dma.iova + buffer_offset(index, RX_BUFFER));
}

static void
move_receive_tail(struct ice_card *ice)
{
	ice_write(ice, QRX_TAIL(QUEUE),
		  RTE_ALIGN_FLOOR((ice->rx.next + ENTRIES - 1) % ENTRIES, TAIL_STEP));
}

static bool
take_frame(struct ice_card *ice, const uint64_t *desc, uint64_t status)
{
	const struct ice_ring *ring = &ice->rx;
	size_t length = irdma_get(desc, ICE_RXD_PKT_LEN);
	uint8_t frame[RX_BUFFER];

	if (!IRDMA_GET(ICE_RXD_EOF, status) || IRDMA_GET(ICE_RXD_RXE, status) ||
	    length > sizeof(frame))
		return false;
	memcpy(frame, RTE_PTR_ADD(ring->dma.addr, buffer_offset(ring->next, RX_BUFFER)), length);
	return rnic_neigh_input(ice->roce.neigh, frame, length);
}

void
ice_take_frames(struct ice_card *ice)
{
	struct irdma_card *card = ice_common(ice);
	struct ice_ring *ring = &ice->rx;
	uint32_t taken = 0;

	for (; taken < ENTRIES && !card->hw.dead; taken++) {
		const uint64_t *desc = descriptor(ring, ring->next, ICE_RX_DESC_SIZE);
		uint64_t status = irdma_load(&desc[STATUS_WORD]);

		if (!IRDMA_GET(ICE_RXD_DD, status))
			break;
		rte_io_rmb(); /* the done bit, before the rest of the descriptor and the frame */
		if (take_frame(ice, desc, status))
			card->counters.frames_received++;
		else
			card->counters.frames_dropped++;
		offer_buffer(ring, ring->next);
		ring->next = (ring->next + 1) % ENTRIES;
	}
	if (taken && !card->hw.dead)
		move_receive_tail(ice);
}

static int
start_sending(struct ice_card *ice)
{
	const struct irdma_card *card = ice_common(ice);
	uint8_t queue[ICE_TXQ_SIZE] = {0}, *context = queue + ICE_TXQ_CTX_AT;

	irdma_put(queue, ICE_LEAF_ID, QUEUE);
	irdma_put(context, ICE_TLAN_CTX_BASE, ice->tx.dma.iova / ICE_LAN_UNIT);
	irdma_put(context, ICE_TLAN_CTX_PORT_NUM, ice->port);
	irdma_put(context, ICE_TLAN_CTX_PF_NUM, card->function);
	irdma_put(context, ICE_TLAN_CTX_VMVF_TYPE, ICE_TLAN_CTX_VMVF_TYPE_PF);
	irdma_put(context, ICE_TLAN_CTX_SRC_VSI, card->vsi);
	irdma_put(context, ICE_TLAN_CTX_TSYN_ENA, 1);
	irdma_put(context, ICE_TLAN_CTX_QLEN, ENTRIES);
	irdma_put(context, ICE_TLAN_CTX_TSO_ENA, 1);
	irdma_put(context, ICE_TLAN_CTX_TSO_QNUM, QUEUE);
	irdma_put(context, ICE_TLAN_CTX_LEGACY_INT, 1);
	/* Descriptors are written back when their queue's interrupt is due. */
	ice_write(ice, QINT_TQCTL(QUEUE), ice_route(ICE_VECTOR_PORT, 0));
	return ice_sched_add_leaf(ice, &ice->tx_queue, queue, sizeof(queue));
}

static int
switch_receiving(struct ice_card *ice, bool on)
{
	ice_write(ice, QRX_CTRL(QUEUE), IRDMA_SET(QRX_CTRL_QENA_REQ, on));
	return irdma_await(ice_common(ice), QRX_CTRL(QUEUE), IRDMA_MASK(QRX_CTRL_QENA_STAT),
			   IRDMA_SET(QRX_CTRL_QENA_STAT, on), "switch its receive queue");
}

static int
start_receiving(struct ice_card *ice)
{
	uint32_t context[ICE_RXQ_CTX_SIZE_DWORDS] = {0};

	irdma_put(context, ICE_RLAN_CTX_BASE, ice->rx.dma.iova / ICE_LAN_UNIT);
	irdma_put(context, ICE_RLAN_CTX_QLEN, ENTRIES);
	irdma_put(context, ICE_RLAN_CTX_DBUF, RX_BUFFER / ICE_LAN_UNIT);
	irdma_put(context, ICE_RLAN_CTX_DSIZE, 1);
	irdma_put(context, ICE_RLAN_CTX_CRCSTRIP, 1);
	irdma_put(context, ICE_RLAN_CTX_L2TSEL, 1);
	irdma_put(context, ICE_RLAN_CTX_RXMAX, RX_BUFFER);
	irdma_put(context, ICE_RLAN_CTX_LRXQTHRESH, 1);
	irdma_put(context, ICE_RLAN_CTX_PREFENA, 1);
	ice_write(ice, QRXFLXP_CNTXT(QUEUE),
		  IRDMA_SET(QRXFLXP_CNTXT_RXDID_IDX, ICE_RXDID_FLEX_NIC) |
			  IRDMA_SET(QRXFLXP_CNTXT_RXDID_PRIO, RX_PRIORITY));
	for (uint32_t word = 0; word < RTE_DIM(context); word++)
		ice_write(ice, QRX_CONTEXT(word, QUEUE), le32toh(context[word]));
	for (uint32_t i = 0; i < ENTRIES; i++)
		offer_buffer(&ice->rx, i);
	move_receive_tail(ice);
	ice_write(ice, QINT_RQCTL(QUEUE), ice_route(ICE_VECTOR_PORT, 0));
	ice->receiving = true;
	return switch_receiving(ice, true);
}

int
ice_lan_start(struct ice_card *ice)
{
	struct rnic_dev *dev = &ice_common(ice)->hw.dev;

	return rnic_dma_alloc(dev, buffer_offset(ENTRIES, TX_BUFFER), 0, &ice->tx.dma)
		?: rnic_dma_alloc(dev, buffer_offset(ENTRIES, RX_BUFFER), 0, &ice->rx.dma)
		?: start_sending(ice)
		?: start_receiving(ice);
}

void
ice_lan_stop(struct ice_card *ice)
{
	ice_sched_remove_leaf(ice, &ice->tx_queue);
	if (ice->receiving && !ice_common(ice)->hw.dead)
		switch_receiving(ice, false);
}
