/* SPDX-License-Identifier: BSD-3-Clause
 * An Intel E810 with one port and one function, as its drivers see it.
 *
 *   ../intel/                       what the X722 has too
 *   card.c                          the PCI function, its registers and LAN queues
 *   function.c                      the admin commands, with more of them in
 *   ddp.c, port.c, switch.c, sched.c
 *   roce.c, ws.c, wqe.c             what generation 2 adds to the protocol engine
 *   layouts.c                       --trace
 */
#ifndef RNIC_EMU_E810_H
#define RNIC_EMU_E810_H

#include "engine/roce/roce.h"
#include "intel/intel.h"
#include "irdma/hw/ice_ddp.h"
#include "irdma/hw/ice_switch.h"

#define E810_NODES    512
#define E810_RULES    512
#define E810_WS_NODES 64
#define E810_VSIS     16
/* None is 0, so that a driver has to read them. */
#define E810_FIRST_VSI 4
#define E810_SWITCH_ID 3
#define E810_FIRST_QS  0x40

extern const struct emu_card e810_card;

struct e810_node {
	uint8_t element[ICE_ELEM_SIZE]; /* its type is 0 if there is no such node */
	uint32_t parent;
	uint8_t layer, children;
};

struct e810_ws_node {
	bool exists, is_leaf, enabled;
	uint16_t parent, children, vsi;
};

struct e810_ah {
	struct rnic_ib_template template;
	uint32_t pd;
	bool exists;
};

struct e810_qp {
	struct pe_qp pe;
	struct eng_roce link;
	uint16_t qs_handle;
	uint8_t mac[RNIC_MAC_SIZE];
	bool reports_sender;
};

struct e810_frame {
	STAILQ_ENTRY(e810_frame) link;
	size_t length;
	uint8_t bytes[];
};

/* What goes with the CQP. */
struct e810_rdma {
	struct pe pe;
	struct e810_ws_node ws_nodes[E810_WS_NODES];
	struct e810_ah ahs[PE_AHS];
	struct eng_roce_wire wire;
	STAILQ_HEAD(, e810_frame) looped;
	struct rnic_timer wake; /* for the engine's timers */
	const struct rnic_ib_packet *arriving;
	uint8_t statistics[IRDMA_GATHER_STATS_BUF_SIZE];
};

/* What a PF reset clears. */
struct e810_chip {
	struct intel_chip intel;
	uint16_t next_resource;

	struct {
		bool exists;
		uint8_t properties[ICE_VSI_PROPS_SIZE];
	} vsis[E810_VSIS];
	uint8_t rules[E810_RULES][ICE_RULE_HDR_AT + ICE_DUMMY_ETH_HDR_LEN];
	bool rule_exists[E810_RULES];
	uint32_t rules_end;
	struct e810_node nodes[E810_NODES]; /* by TEID */
	uint32_t qset_teids[E810_WS_NODES]; /* by work scheduler node; 0 for none */
	uint32_t txq_teids[INTEL_QUEUES];   /* likewise */
};

struct e810 {
	struct intel intel;
	/* Only power-on clears these. */
	uint8_t package[ICE_META_SIZE];
	bool has_package;
};

static inline struct e810 *
e810_of(struct intel *card)
{
	return container_of(card, struct e810, intel);
}

static inline struct e810_chip *
e810_chip(const struct intel *card)
{
	return container_of(card->chip, struct e810_chip, intel);
}

/* card.c */
bool e810_start_txq(struct intel *card, unsigned int queue, const uint8_t *context);

/* function.c */
extern const struct intel_handler e810_commands[];

/* ddp.c */
intel_admin_fn e810_download_package, e810_list_packages;
/* Returns false after emu_error(). */
bool e810_write_package(struct emu_dev *dev, const char *path);

/* port.c */
intel_admin_fn e810_read_mac, e810_get_phy_caps, e810_set_phy_config, e810_restart_link,
	e810_get_link_status;
void e810_describe_link(const struct intel *card, struct intel_command *command);

/* switch.c */
intel_admin_fn e810_get_switch_config, e810_set_port_params, e810_allocate_resources, e810_add_vsi,
	e810_update_vsi, e810_free_vsi, e810_add_rules, e810_update_rules, e810_remove_rules;
/* A VSI's properties, or NULL. */
const uint8_t *e810_vsi(const struct intel *card, uint64_t number);
/* Those of the VSI that takes frames for this address, or NULL. */
const uint8_t *e810_steer(const struct intel *card, const uint8_t mac[RNIC_MAC_SIZE]);

/* sched.c */
intel_admin_fn e810_query_scheduler, e810_get_topology, e810_add_nodes, e810_get_nodes,
	e810_move_nodes, e810_suspend_nodes, e810_delete_nodes, e810_add_txqs, e810_add_qsets,
	e810_disable_leaves;
void e810_scheduler_preset(struct intel *card);

/* roce.c */
struct pe *e810_start_rdma(struct intel *card);
void e810_stop_rdma(struct pe *pe);
/* Returns false if the frame is not RoCE. */
bool e810_roce_receive(struct e810_rdma *rdma, const uint8_t *frame, size_t length);
bool e810_run_rdma(struct pe *pe);

static inline struct e810_rdma *
e810_rdma_of(struct pe *pe)
{
	return container_of(pe, struct e810_rdma, pe);
}

/* ws.c */
bool e810_manage_ws_node(struct pe *pe, struct pe_command *command);
/* The leaf with this handle, or NULL. */
struct e810_ws_node *e810_ws_leaf(struct intel *card, uint64_t qs_handle);

/* wqe.c */
unsigned int e810_wqe_quanta(const void *wqe);
uint16_t e810_decode_wqe(struct pe_qp *qp, const struct pe_wq *wq, const uint8_t *wqe,
			 struct pe_request *request);

/* layouts.c */
extern const struct emu_layout e810_cqp_layouts[PE_OPCODES];
extern const struct emu_field e810_qp_context[];
extern const struct intel_admin_layout e810_admin_layouts[];

#endif
