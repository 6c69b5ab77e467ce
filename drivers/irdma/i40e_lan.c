/* SPDX-License-Identifier: BSD-3-Clause
 * The contexts of the X722's LAN queue pair, which it keeps in memory of ours: the LAN's own HMC
 * (Linux: i40e_lan_hmc.c, i40e_main.c).
 */

#include <unistd.h>

#include "i40e.h"

#define QUEUE            IRDMA_LAN_QUEUE
#define RX_CONTEXT_AT    IRDMA_FPM_BASE_UNIT
#define QUEUES_PER_BLOCK 128
#define PRE_DISABLE_US   10

/* Segment 0 is one block, of which only the first page is used. Address 0 takes it back. */
static void
lend_segment(const struct irdma_card *card, uint64_t iova)
{
	uint32_t entry[IRDMA_SD_ENTRY_SIZE / sizeof(uint32_t)] = {0};

	irdma_put(entry, IRDMA_PFHMC_SDCMD_PMSDWR, 1);
	irdma_put(entry, IRDMA_PFHMC_SDDATALOW_PMSDVALID, iova != 0);
	irdma_put(entry, IRDMA_PFHMC_SDDATALOW_PMSDTYPE, 1);
	irdma_put(entry, IRDMA_PFHMC_SDDATALOW_PMSDBPCOUNT, IRDMA_HMC_PD_CNT_IN_SD);
	irdma_put(entry, IRDMA_PFHMC_SDDATA_PAGE, iova >> IRDMA_HW_PAGE_SHIFT);
	irdma_write(card, I40E_PFHMC_SDDATAHIGH, le32toh(entry[3]));
	irdma_write(card, I40E_PFHMC_SDDATALOW, le32toh(entry[2]));
	irdma_write(card, I40E_PFHMC_SDCMD, le32toh(entry[0]));
}

int
i40e_lan_hmc_start(struct irdma_card *card)
{
	struct i40e_card *i40e = i40e_card(card);
	int ret = rnic_dma_alloc(&card->hw.dev, IRDMA_PAGE, 0, &i40e->contexts);

	if (ret < 0)
		return ret;
	lend_segment(card, i40e->contexts.iova);
	i40e->has_contexts = true;
	irdma_write(card, I40E_GLHMC_LANTXBASE(card->function), 0);
	irdma_write(card, I40E_GLHMC_LANTXCNT(card->function), 1);
	irdma_write(card, I40E_GLHMC_LANRXBASE(card->function),
		    RX_CONTEXT_AT / IRDMA_FPM_BASE_UNIT);
	irdma_write(card, I40E_GLHMC_LANRXCNT(card->function), 1);
	return 0;
}

/* The transmitter is warned first, by the queue's number among those of all functions. */
static int
switch_sending(struct irdma_card *card, bool on)
{
	uint32_t queue =
		IRDMA_GET(I40E_PFLAN_QALLOC_FIRSTQ, irdma_read(card, I40E_PFLAN_QALLOC)) + QUEUE;

	irdma_write(card, I40E_GLLAN_TXPRE_QDIS(queue / QUEUES_PER_BLOCK),
		    IRDMA_SET(I40E_TXPRE_QDIS_QINDX, queue % QUEUES_PER_BLOCK) |
			    IRDMA_SET(I40E_TXPRE_QDIS_CLEAR_QDIS, on) |
			    IRDMA_SET(I40E_TXPRE_QDIS_SET_QDIS, !on));
	if (on)
		irdma_write(card, I40E_QTX_HEAD(QUEUE), 0);
	else
		usleep(PRE_DISABLE_US);
	return irdma_lan_switch(card, I40E_QTX_ENA(QUEUE), on);
}

static int
start_sending(struct irdma_card *card)
{
	void *context = i40e_card(card)->contexts.addr;

	irdma_put(context, I40E_TXQ_CTX_NEW_CONTEXT, 1);
	irdma_put(context, I40E_TXQ_CTX_BASE, card->tx.dma.iova / ICE_LAN_UNIT);
	irdma_put(context, I40E_TXQ_CTX_QLEN, IRDMA_LAN_ENTRIES);
	irdma_put(context, I40E_TXQ_CTX_RDYLIST, card->qset_handle);
	irdma_write(card, I40E_QTX_CTL(QUEUE),
		    IRDMA_SET(I40E_QTX_CTL_PFVF_Q, I40E_QTX_CTL_PF_QUEUE) |
			    IRDMA_SET(I40E_QTX_CTL_PF_INDX, card->function));
	i40e_card(card)->sending = true;
	return switch_sending(card, true);
}

static int
start_receiving(struct irdma_card *card)
{
	irdma_lan_describe_rx(card, RTE_PTR_ADD(i40e_card(card)->contexts.addr, RX_CONTEXT_AT));
	irdma_lan_fill_rx(card);
	i40e_card(card)->receiving = true;
	return irdma_lan_switch(card, QRX_CTRL(QUEUE), true);
}

int
i40e_lan_start(struct irdma_card *card)
{
	return irdma_lan_alloc(card) ?: start_receiving(card) ?: start_sending(card);
}

void
i40e_lan_stop(struct irdma_card *card)
{
	const struct i40e_card *i40e = i40e_card(card);

	if (i40e->sending && !card->hw.dead)
		switch_sending(card, false);
	if (i40e->receiving && !card->hw.dead)
		irdma_lan_switch(card, QRX_CTRL(QUEUE), false);
	if (i40e->has_contexts && !card->hw.dead)
		lend_segment(card, 0);
}
