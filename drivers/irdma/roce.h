/* SPDX-License-Identifier: BSD-3-Clause
 * RoCEv2, which generation 2 has: QP contexts, addresses, and QP 1 for the connection manager.
 */

#ifndef IRDMA_ROCE_H
#define IRDMA_ROCE_H

#include "cm/ibcm.h"
#include "irdma.h"

#define IRDMA_MADS_UNDER_WAY 64

struct irdma_roce_qp {
	struct irdma_qp qp;
	struct rnic_ibcm_conn *conn;
	struct rnic_ib_agreement agreed;
	uint32_t qkey;
	uint32_t neighbour; /* its ARP entry, if `has_neighbour` */
	bool has_neighbour;
};

struct irdma_roce_ah {
	struct irdma_address address;
	struct rnic_ib_path path;
	uint32_t neighbour;
	bool live;
};

/* QP 1. Its buffers are named by their bus addresses, as the kernel's are. */
struct irdma_gsi {
	struct irdma_pd pd;
	struct irdma_cq cq[RNIC_SIDES];
	struct irdma_roce_qp qp;
	struct rnic_dma buffers;
	unsigned int cqs_made;
	bool has_qp;
	/* Each send has a slot, whose address handle is kept for the next send. */
	struct irdma_roce_ah ahs[IRDMA_MADS_UNDER_WAY];
	uint64_t busy_slots;
};

struct irdma_roce {
	struct irdma_card card;
	bool dcqcn;
	struct rnic_ib_path path; /* our end of every path */
	struct rnic_ibcm *cm;
	struct irdma_gsi gsi;
	struct rnic_ids ah_ids;
	uint64_t mads_sent, mads_received, mads_dropped;
};

static inline struct irdma_roce *
irdma_roce(struct rnic_dev *dev)
{
	return container_of(dev, struct irdma_roce, card.hw.dev);
}

static inline struct irdma_roce_qp *
irdma_roce_qp(struct rnic_qp *qp)
{
	return container_of(qp, struct irdma_roce_qp, qp.path.hw.qp);
}

extern const struct irdma_transport irdma_roce_transport;

/* roce_qp.c */
int irdma_roce_create_qp(struct irdma_qp *common);
int irdma_roce_halt_qp(struct irdma_qp *common);
void irdma_roce_forget_qp(struct irdma_qp *common);
int irdma_roce_start_receiving(struct rnic_qp *base, const struct rnic_ib_agreement *agreed);
/* Takes the settings for sending from the QP's `agreed`. */
int irdma_roce_start_sending(struct rnic_qp *qp);
int irdma_roce_set_qkey(struct rnic_qp *base, uint32_t qkey);

/* roce_ah.c */
/* Gives the card a handle whose `path` and domain are set. */
int irdma_ah_open(struct irdma_roce *roce, struct irdma_roce_ah *ah);
/* Does nothing to a handle that is not open. */
void irdma_ah_close(struct irdma_roce *roce, struct irdma_roce_ah *ah);

/* roce_gsi.c */
int irdma_gsi_start(struct irdma_roce *roce);
void irdma_gsi_stop(struct irdma_roce *roce);
void irdma_send_mad(void *arg, const struct rnic_ib_path *path, const uint8_t mad[RNIC_MAD_SIZE]);

#endif
