/* SPDX-License-Identifier: BSD-3-Clause
 * An Intel E810 with one port and one function, as its drivers see it.
 *
 *   card.c, regs.c                  the PCI function, its registers and interrupts
 *   admin.c                         the admin queue; its commands are in
 *   function.c, ddp.c, port.c, switch.c, sched.c
 *   ethernet.c                      the LAN queues
 *   pe/                             the protocol engine, as far as the X722 has it too
 *   roce.c, ws.c, wqe.c             what generation 2 adds to it
 *   layouts.c                       --trace
 */
#ifndef RNIC_EMU_E810_H
#define RNIC_EMU_E810_H

#include <limits.h>

#include "engine/roce/roce.h"
#include "irdma/hw/ice_adminq.h"
#include "irdma/hw/ice_ddp.h"
#include "irdma/hw/ice_lan.h"
#include "irdma/hw/ice_regs.h"
#include "irdma/hw/ice_switch.h"
#include "irdma/hw/icrdma.h"
#include "lan/lan.h"
#include "pe/pe.h"

#define E810_BAR0_SIZE (8 << 20)
#define E810_VECTORS   32
#define E810_QUEUES    64
#define E810_NODES     512
#define E810_RULES     512
#define E810_WS_NODES  64
#define E810_VSIS      16
#define E810_FCS_SIZE  4
/* None is 0, so that a driver has to read them. */
#define E810_FIRST_VSI 4
#define E810_SWITCH_ID 3
#define E810_FIRST_QS  0x40

/* A fault, as an expression that has an admin command's status. */
#define E810_REFUSE(card, status, ...) (emu_fault((card)->dev, __VA_ARGS__), ICE_AQ_RC_##status)

/* A register, as it was last written. */
#define E810_REG(card, offset) ((card)->chip->regs[(offset) / sizeof(uint32_t)])

extern const struct emu_card e810_card;

struct e810_command {
	uint8_t desc[ICE_AQ_DESC_SIZE];
	uint8_t buffer[ICE_AQ_MAX_BUF_LEN]; /* zero past what the driver gave */
	size_t length;                      /* of the driver's buffer, then of the answer */
};

/* Steps of bring-up, in their order. */
enum e810_step {
	E810_WAS_RESET = 1 << 0,
	E810_CLEARED_CONFIG = 1 << 1,
	E810_LEFT_PXE = 1 << 2,
};

struct e810_node {
	uint8_t element[ICE_ELEM_SIZE]; /* its type is 0 if there is no such node */
	uint32_t parent;
	uint8_t layer, children;
};

struct e810_ws_node {
	bool exists, is_leaf, enabled;
	uint16_t parent, children, vsi;
};

struct e810_txq {
	uint64_t base;
	uint32_t teid; /* 0 unless the queue is enabled */
	uint16_t entries, head;
};

struct e810_rxq {
	uint64_t base;
	uint16_t entries; /* 0 unless the queue is enabled */
	uint16_t head, buffer_size, max_frame;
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
	struct e810 *card;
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
	uint32_t regs[E810_BAR0_SIZE / sizeof(uint32_t)];
	uint32_t enabled_vectors, waiting_vectors;
	unsigned int steps; /* bits of enum e810_step */
	unsigned int locks; /* a bit for each resource */
	bool halted, admin_hangs, reports_link;
	uint16_t next_resource, hidden_link_events;

	struct {
		bool exists;
		uint8_t properties[ICE_VSI_PROPS_SIZE];
	} vsis[E810_VSIS];
	uint8_t rules[E810_RULES][ICE_RULE_HDR_AT + ICE_DUMMY_ETH_HDR_LEN];
	bool rule_exists[E810_RULES];
	uint32_t rules_end;
	struct e810_node nodes[E810_NODES]; /* by TEID */
	uint32_t qset_teids[E810_WS_NODES]; /* by work scheduler node; 0 for none */
	struct e810_txq txqs[E810_QUEUES];
	struct e810_rxq rxqs[E810_QUEUES];
};

/* What only power-on clears. */
struct e810_board {
	uint8_t package[ICE_META_SIZE];
	bool has_package, removed;
	uint8_t mac[RNIC_MAC_SIZE]; /* as the driver has set it */
	uint8_t phy[ICE_PHY_CFG_SIZE];
	uint16_t max_frame;
};

struct e810 {
	struct emu_dev *dev;
	struct lan *lan;
	struct emu_injector injector;
	uint8_t mac[RNIC_MAC_SIZE];
	bool cable_out, lacks_rdma;
	struct e810_board board;
	struct e810_chip *chip;
	struct e810_rdma *rdma; /* NULL unless there is a CQP */
};

typedef enum ice_aq_err e810_admin_fn(struct e810 *card, struct e810_command *command);

/* card.c */
void e810_reset_function(struct e810 *card);

/* regs.c */
void e810_regs_preset(struct e810 *card);
uint64_t e810_bar_read(void *opaque, unsigned int bar, uint64_t offset, unsigned int size);
void e810_bar_write(void *opaque, unsigned int bar, uint64_t offset, unsigned int size,
		    uint64_t value);
/* Raises the vector that the register at `control` gives a cause. */
void e810_interrupt(struct e810 *card, uint32_t control);
void e810_crash(struct e810 *card);

/* admin.c */
void e810_run_admin_queue(struct e810 *card);
void e810_post_admin_event(struct e810 *card, enum ice_adminq_opc opcode, const void *data,
			   size_t length);
/* Makes the answer `length` bytes of zeros. Returns false after a fault if they do not fit. */
bool e810_answer(struct e810 *card, struct e810_command *command, size_t length);

/* function.c */
e810_admin_fn e810_get_version, e810_request_lock, e810_release_lock, e810_list_caps,
	e810_read_flash, e810_clear_config, e810_clear_pxe;
bool e810_holds_lock(const struct e810 *card, unsigned int resource);

/* ddp.c */
e810_admin_fn e810_download_package, e810_list_packages;
/* Returns false after emu_error(). */
bool e810_write_package(struct emu_dev *dev, const char *path);

/* port.c */
e810_admin_fn e810_read_mac, e810_write_mac, e810_get_phy_caps, e810_set_phy_config,
	e810_set_mac_config, e810_restart_link, e810_get_link_status, e810_set_event_mask;
void e810_port_preset(struct e810 *card);
bool e810_has_link(const struct e810 *card);
void e810_set_cable(struct e810 *card, bool plugged);

/* switch.c */
e810_admin_fn e810_get_switch_config, e810_set_port_params, e810_allocate_resources, e810_add_vsi,
	e810_update_vsi, e810_free_vsi, e810_add_rules, e810_update_rules, e810_remove_rules;
/* A VSI's properties, or NULL. */
const uint8_t *e810_vsi(const struct e810 *card, uint64_t number);
/* Those of the VSI that takes frames for this address, or NULL. */
const uint8_t *e810_steer(const struct e810 *card, const uint8_t mac[RNIC_MAC_SIZE]);

/* sched.c */
e810_admin_fn e810_query_scheduler, e810_get_topology, e810_add_nodes, e810_get_nodes,
	e810_move_nodes, e810_suspend_nodes, e810_delete_nodes, e810_add_txqs, e810_add_qsets,
	e810_disable_leaves;
void e810_scheduler_preset(struct e810 *card);

/* ethernet.c */
bool e810_start_txq(struct e810 *card, struct e810_txq *txq, const uint8_t *context);
void e810_ring_txq(struct e810 *card, unsigned int queue, uint32_t tail);
/* Returns the new value of QRX_CTRL. */
uint32_t e810_control_rxq(struct e810 *card, unsigned int queue, uint32_t control);
void e810_receive(void *opaque, const uint8_t *frame, size_t length);

/* roce.c */
bool e810_start_rdma(struct e810 *card, uint64_t cqp_context);
void e810_stop_rdma(struct e810 *card);
/* Returns false if the frame is not RoCE. */
bool e810_roce_receive(struct e810_rdma *rdma, const uint8_t *frame, size_t length);
bool e810_run_rdma(struct e810_rdma *rdma);

static inline struct e810_rdma *
e810_rdma_of(struct pe *pe)
{
	return container_of(pe, struct e810_rdma, pe);
}

/* ws.c */
bool e810_manage_ws_node(struct pe *pe, struct pe_command *command);
/* The leaf with this handle, or NULL. */
struct e810_ws_node *e810_ws_leaf(struct e810 *card, uint64_t qs_handle);

/* wqe.c */
unsigned int e810_wqe_quanta(const void *wqe);
uint16_t e810_decode_wqe(struct pe_qp *qp, const struct pe_wq *wq, const uint8_t *wqe,
			 struct pe_request *request);

/* layouts.c */
extern const struct emu_layout e810_cqp_layouts[PE_OPCODES], e810_rxq_context, e810_tx_descriptor;
extern const struct emu_field e810_qp_context[];
const char *e810_admin_name(uint16_t opcode);
void e810_trace_admin(struct e810 *card, const struct e810_command *request,
		      enum ice_aq_err status);

#endif
