/* SPDX-License-Identifier: BSD-3-Clause
 * The E810's function and port: what Linux's ice does before irdma can start.
 */

#ifndef IRDMA_ICE_H
#define IRDMA_ICE_H

#include "hw/ice_adminq.h"
#include "hw/ice_regs.h"
#include "hw/ice_switch.h"
#include "roce.h"

#define ICE_FAIL(ice, ...) IRDMA_FAIL(&(ice)->roce.card, __VA_ARGS__)
#define ICE_NO_PFC         UINT32_MAX

enum ice_vector {
	ICE_VECTOR_PORT,   /* admin events and the LAN queue */
	ICE_VECTOR_ENGINE, /* the CEQ and the AEQ */
	ICE_VECTORS,
};

/* A ring of descriptors, followed by a buffer for each. */
struct ice_ring {
	struct rnic_dma dma;
	uint32_t next;
};

/* A queue or a qset in the transmit scheduler. */
struct ice_leaf {
	uint32_t parent, id;
	bool added;
};

struct ice_card {
	struct irdma_roce roce;
	uint32_t pfc; /* the lossless priority, or ICE_NO_PFC */
	struct ice_ring commands, events, tx, rx;
	struct rnic_watch interrupt;
	bool has_adminq, has_vsi, receiving;

	uint32_t port, switch_id;
	uint32_t layers, vsi_layer;
	uint32_t class_node, entry_layer; /* where our part of the scheduler's tree starts */
	uint32_t vsi_node;
	struct ice_leaf tx_queue, qset;
	unsigned int work_nodes; /* how many the engine's scheduler has */
};

/* An admin command. Its descriptor and buffer come back as the firmware left them. */
struct ice_command {
	uint8_t desc[ICE_AQ_DESC_SIZE];
	void *buffer;
	size_t length;
	bool gives; /* the firmware reads the buffer */
};

static inline struct irdma_card *
ice_common(struct ice_card *ice)
{
	return &ice->roce.card;
}

static inline void
ice_write(struct ice_card *ice, uint32_t reg, uint32_t value)
{
	irdma_write(ice_common(ice), reg, value);
}

static inline uint32_t
ice_read(struct ice_card *ice, uint32_t reg)
{
	return irdma_read(ice_common(ice), reg);
}

/* For a register that routes a cause to a vector. */
static inline uint32_t
ice_route(enum ice_vector vector, uint32_t throttle)
{
	return IRDMA_SET(ICE_INT_CTL_MSIX_INDX, vector) |
	       IRDMA_SET(ICE_INT_CTL_ITR_INDX, throttle) | IRDMA_MASK(ICE_INT_CTL_CAUSE_ENA);
}

/* ice_adminq.c. `purpose` completes "the firmware refused to ...". */
int ice_adminq_start(struct ice_card *ice);
void ice_adminq_stop(struct ice_card *ice);
/* Returns the firmware's enum ice_aq_err, or a negative errno if it gave none. */
int ice_try(struct ice_card *ice, enum ice_adminq_opc opcode, struct ice_command *command,
	    const char *purpose);
int ice_run(struct ice_card *ice, enum ice_adminq_opc opcode, struct ice_command *command,
	    const char *purpose);
/* For tearing down: a card that has failed is left alone, and a refusal is only logged. */
void ice_undo(struct ice_card *ice, enum ice_adminq_opc opcode, struct ice_command *command,
	      const char *purpose);
/* Takes the firmware's events, and returns whether there were any. */
bool ice_take_events(struct ice_card *ice);

/* ice_function.c */
int ice_function_start(struct ice_card *ice);
int ice_await_engine(struct ice_card *ice);

/* ice_ddp.c. `path` is NULL to look where Linux does. */
int ice_load_package(struct ice_card *ice, const char *path);

/* ice_port.c */
int ice_port_query(struct ice_card *ice);
int ice_port_start(struct ice_card *ice);
/* With `events`, the firmware reports the next change. */
int ice_read_link(struct ice_card *ice, bool events, bool *up, uint32_t *mbit);
int ice_update_link(struct ice_card *ice);

/* ice_switch.c */
int ice_switch_query(struct ice_card *ice);
int ice_vsi_create(struct ice_card *ice);
int ice_vsi_add_filters(struct ice_card *ice);
int ice_vsi_admit_rdma(struct ice_card *ice);
void ice_vsi_destroy(struct ice_card *ice);

/* ice_sched.c */
int ice_sched_query(struct ice_card *ice);
int ice_sched_add_vsi(struct ice_card *ice);
/* Adds a transmit queue or a qset, whose `size` bytes at `entry` lack only their element. */
int ice_sched_add_leaf(struct ice_card *ice, struct ice_leaf *leaf, const void *entry, size_t size);
void ice_sched_remove_leaf(struct ice_card *ice, struct ice_leaf *leaf);
int ice_sched_add_rdma(struct ice_card *ice);
void ice_sched_remove_rdma(struct ice_card *ice);

/* ice_lan.c */
int ice_lan_start(struct ice_card *ice);
void ice_lan_stop(struct ice_card *ice);
void ice_send_frame(void *roce, const void *frame, size_t length);
void ice_take_frames(struct ice_card *ice);

#endif
