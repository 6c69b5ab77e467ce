/* SPDX-License-Identifier: BSD-3-Clause
 * The E810's function and port: what Linux's ice does before irdma can start.
 */

#ifndef IRDMA_ICE_H
#define IRDMA_ICE_H

#include "hw/ice_switch.h"
#include "port.h"
#include "roce.h"

#define ICE_FAIL(ice, ...) IRDMA_FAIL(&(ice)->roce.card, __VA_ARGS__)
#define ICE_ARG_NAMES      "pfc", "dcqcn", "ddp"
#define ICE_NO_PFC         UINT32_MAX

/* A queue or a qset in the transmit scheduler. */
struct ice_leaf {
	uint32_t parent, id;
	bool added;
};

struct ice_card {
	struct irdma_roce roce;
	uint32_t pfc; /* the lossless priority, or ICE_NO_PFC */
	bool has_vsi, receiving;

	uint32_t port, switch_id;
	uint32_t layers, vsi_layer;
	uint32_t class_node, entry_layer; /* where our part of the scheduler's tree starts */
	uint32_t vsi_node;
	struct ice_leaf tx_queue, qset;
	unsigned int work_nodes; /* how many the engine's scheduler has */
};

extern const struct irdma_chip irdma_e810;

static inline struct ice_card *
ice_card(struct irdma_card *card)
{
	return container_of(card, struct ice_card, roce.card);
}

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

static inline int
ice_try(struct ice_card *ice, enum ice_adminq_opc opcode, struct irdma_admin_command *command,
	const char *purpose)
{
	return irdma_admin_try(ice_common(ice), opcode, command, purpose);
}

static inline int
ice_run(struct ice_card *ice, enum ice_adminq_opc opcode, struct irdma_admin_command *command,
	const char *purpose)
{
	return irdma_admin_run(ice_common(ice), opcode, command, purpose);
}

static inline void
ice_undo(struct ice_card *ice, enum ice_adminq_opc opcode, struct irdma_admin_command *command,
	 const char *purpose)
{
	irdma_admin_undo(ice_common(ice), opcode, command, purpose);
}

/* ice_ddp.c. `path` is NULL to look where Linux does. */
int ice_load_package(struct ice_card *ice, const char *path);

/* ice_port.c */
int ice_port_query(struct ice_card *ice);
int ice_port_start(struct ice_card *ice);
int ice_read_link(struct irdma_card *card, bool events, bool *up, uint32_t *mbit);

/* ice_switch.c */
int ice_switch_query(struct ice_card *ice);
int ice_vsi_create(struct ice_card *ice);
int ice_vsi_add_filters(struct ice_card *ice);
int ice_vsi_admit_rdma(struct irdma_card *card);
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

#endif
