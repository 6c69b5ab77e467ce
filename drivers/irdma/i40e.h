/* SPDX-License-Identifier: BSD-3-Clause
 * The X722's function and port: what Linux's i40e does before irdma can start.
 */

#ifndef IRDMA_I40E_H
#define IRDMA_I40E_H

#include "hw/i40e_adminq.h"
#include "hw/i40e_regs.h"
#include "iwarp.h"
#include "port.h"

#define I40E_ARG_NAMES "mpa"

struct i40e_card {
	struct irdma_iwarp iwarp;
	uint32_t seid;            /* the VSI's name on the switch */
	struct rnic_dma contexts; /* the LAN's HMC */
	bool has_contexts, sending, receiving;
};

extern const struct irdma_chip irdma_x722;

static inline struct i40e_card *
i40e_card(struct irdma_card *card)
{
	return container_of(card, struct i40e_card, iwarp.card);
}

/* i40e_switch.c */
int i40e_vsi_start(struct irdma_card *card);
int i40e_vsi_admit_rdma(struct irdma_card *card);

/* i40e_lan.c */
int i40e_lan_hmc_start(struct irdma_card *card);
int i40e_lan_start(struct irdma_card *card);
void i40e_lan_stop(struct irdma_card *card);

#endif
