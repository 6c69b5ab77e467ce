/* SPDX-License-Identifier: BSD-3-Clause
 * The contexts of the E810's LAN queue pair (Linux: ice_base.c).
 */

#include "ice.h"

#define QUEUE       IRDMA_LAN_QUEUE
#define RX_PRIORITY 3 /* of our descriptor format, as Linux */

static int
start_sending(struct ice_card *ice)
{
	const struct irdma_card *card = ice_common(ice);
	uint8_t queue[ICE_TXQ_SIZE] = {0}, *context = queue + ICE_TXQ_CTX_AT;

	irdma_put(queue, ICE_LEAF_ID, QUEUE);
	irdma_put(context, ICE_TLAN_CTX_BASE, card->tx.dma.iova / ICE_LAN_UNIT);
	irdma_put(context, ICE_TLAN_CTX_PORT_NUM, ice->port);
	irdma_put(context, ICE_TLAN_CTX_PF_NUM, card->function);
	irdma_put(context, ICE_TLAN_CTX_VMVF_TYPE, ICE_TLAN_CTX_VMVF_TYPE_PF);
	irdma_put(context, ICE_TLAN_CTX_SRC_VSI, card->vsi);
	irdma_put(context, ICE_TLAN_CTX_TSYN_ENA, 1);
	irdma_put(context, ICE_TLAN_CTX_QLEN, IRDMA_LAN_ENTRIES);
	irdma_put(context, ICE_TLAN_CTX_TSO_ENA, 1);
	irdma_put(context, ICE_TLAN_CTX_TSO_QNUM, QUEUE);
	irdma_put(context, ICE_TLAN_CTX_LEGACY_INT, 1);
	/* Descriptors are written back when their queue's interrupt is due. */
	ice_write(ice, QINT_TQCTL(QUEUE), irdma_route(IRDMA_VECTOR_PORT, 0));
	return ice_sched_add_leaf(ice, &ice->tx_queue, queue, sizeof(queue));
}

static int
start_receiving(struct ice_card *ice)
{
	struct irdma_card *card = ice_common(ice);
	uint32_t context[ICE_RXQ_CTX_SIZE_DWORDS] = {0};

	irdma_lan_describe_rx(card, context);
	ice_write(ice, QRXFLXP_CNTXT(QUEUE),
		  IRDMA_SET(QRXFLXP_CNTXT_RXDID_IDX, ICE_RXDID_FLEX_NIC) |
			  IRDMA_SET(QRXFLXP_CNTXT_RXDID_PRIO, RX_PRIORITY));
	for (uint32_t word = 0; word < RTE_DIM(context); word++)
		ice_write(ice, QRX_CONTEXT(word, QUEUE), le32toh(context[word]));
	irdma_lan_fill_rx(card);
	ice_write(ice, QINT_RQCTL(QUEUE), irdma_route(IRDMA_VECTOR_PORT, 0));
	ice->receiving = true;
	return irdma_lan_switch(card, QRX_CTRL(QUEUE), true);
}

int
ice_lan_start(struct ice_card *ice)
{
	return irdma_lan_alloc(ice_common(ice)) ?: start_sending(ice) ?: start_receiving(ice);
}

void
ice_lan_stop(struct ice_card *ice)
{
	ice_sched_remove_leaf(ice, &ice->tx_queue);
	if (ice->receiving && !ice_common(ice)->hw.dead)
		irdma_lan_switch(ice_common(ice), QRX_CTRL(QUEUE), false);
}
