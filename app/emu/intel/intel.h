/* SPDX-License-Identifier: BSD-3-Clause
 * What Intel's E810 and X722 have alike, as one port and one function:
 *
 *   card.c       the PCI function, its resets and failures
 *   regs.c       BAR0, interrupts and the protocol engine's doorbells
 *   admin.c      the admin queue
 *   commands.c   the admin commands that both have, and the link
 *   queues.c     the LAN queues
 *   pe/          the protocol engine
 *
 * A card adds the rest through struct intel_model.
 */
#ifndef RNIC_EMU_INTEL_H
#define RNIC_EMU_INTEL_H

#include <limits.h>

#include "irdma/hw/ice_adminq.h"
#include "irdma/hw/ice_lan.h"
#include "irdma/hw/ice_regs.h"
#include "irdma/hw/icrdma.h"
#include "lan/lan.h"
#include "pe/pe.h"

#define INTEL_VECTORS  32
#define INTEL_QUEUES   64
#define INTEL_FCS_SIZE 4

/* A fault, as an expression that has an admin command's status. */
#define INTEL_REFUSE(card, status, ...) (emu_fault((card)->dev, __VA_ARGS__), ICE_AQ_RC_##status)

/* A register, as it was last written. */
#define INTEL_REG(card, offset) ((card)->regs[(offset) / sizeof(uint32_t)])

#define INTEL_NO_RDMA_OPTION                                             \
	{                                                                \
		"no-rdma", NULL, "be a board that has RDMA switched off" \
	}

struct intel;

struct intel_command {
	uint8_t desc[ICE_AQ_DESC_SIZE];
	uint8_t buffer[ICE_AQ_MAX_BUF_LEN]; /* zero past what the driver gave */
	size_t length;                      /* of the driver's buffer, then of the answer */
};

typedef enum ice_aq_err intel_admin_fn(struct intel *card, struct intel_command *command);

/* Steps of bring-up, in their order. */
enum intel_step {
	INTEL_WAS_RESET = 1 << 0,
	INTEL_CLEARED_CONFIG = 1 << 1,
	INTEL_LEFT_PXE = 1 << 2,
};

/* Lists of these two end with an opcode of 0. */
struct intel_handler {
	uint16_t opcode;
	intel_admin_fn *run;
	unsigned int needs; /* bits of enum intel_step */
	size_t input;       /* the least that its buffer gives */
};

/* For --trace. Of a buffer with several entries, the first is decoded. */
struct intel_admin_layout {
	uint16_t opcode;
	const char *name;
	const struct emu_field *descriptor, *buffer;
	bool is_data; /* its buffer is left out */
};

struct intel_txq {
	uint64_t base;
	uint64_t head_address; /* where the head is written back; 0 to mark descriptors */
	uint16_t entries;      /* 0 unless the queue is enabled */
	uint16_t head;
};

struct intel_rxq {
	uint64_t base;
	uint16_t entries; /* 0 unless the queue is enabled */
	uint16_t head, buffer_size, max_frame, descriptor_size;
};

/* What a PF reset clears, with the registers. A model's own structure begins with it. */
struct intel_chip {
	uint32_t enabled_vectors, waiting_vectors;
	unsigned int steps; /* bits of enum intel_step */
	unsigned int locks; /* a bit for each resource */
	bool halted, admin_hangs, reports_link;
	uint16_t hidden_link_events;
	struct intel_txq txqs[INTEL_QUEUES];
	struct intel_rxq rxqs[INTEL_QUEUES];
};

/* What only power-on clears. */
struct intel_board {
	bool removed, link_disabled;
	uint8_t mac[RNIC_MAC_SIZE]; /* as the driver has set it */
	uint16_t max_frame;
};

/* A model's own structure begins with it. */
struct intel {
	const struct intel_model *model;
	struct emu_dev *dev;
	struct lan *lan;
	struct emu_injector injector;
	uint8_t mac[RNIC_MAC_SIZE];
	bool cable_out, lacks_rdma;
	struct intel_board board;
	struct intel_chip *chip;
	uint32_t *regs;
	struct pe *pe; /* NULL unless there is a CQP */
};

/* Where a model has the registers that both have. Of those for each queue, queue 0's. */
struct intel_registers {
	uint32_t pf_control, other_causes;
	uint32_t txq_head, txq_tail, txq_interrupt, rxq_tail, rxq_interrupt;
	uint32_t lbar_control, cpu_status, ceq_interrupt, aeq_interrupt, doorbell_page;
	uint32_t cqp_low, cqp_high, cqp_status, cqp_doorbell, cqp_tail, cqp_errors;
	uint32_t wqe_alloc, cq_arm, cq_ack, aeq_alloc;
};

/* Those that the vendor names alike, but for a prefix. */
#define INTEL_PE_REGISTERS(p)                                                            \
	.regs.lbar_control = p##GLPCI_LBARCTRL, .regs.cpu_status = p##GLPE_CPUSTATUS(0), \
	.regs.aeq_interrupt = p##PFINT_AEQCTL, .regs.cqp_low = p##PFPE_CCQPLOW,          \
	.regs.cqp_high = p##PFPE_CCQPHIGH, .regs.cqp_status = p##PFPE_CCQPSTATUS,        \
	.regs.cqp_doorbell = p##PFPE_CQPDB, .regs.cqp_tail = p##PFPE_CQPTAIL,            \
	.regs.cqp_errors = p##PFPE_CQPERRCODES, .regs.wqe_alloc = p##PFPE_WQEALLOC,      \
	.regs.cq_arm = p##PFPE_CQARM, .regs.cq_ack = p##PFPE_CQACK,                      \
	.regs.aeq_alloc = p##PFPE_AEQALLOC

struct intel_model {
	struct emu_pci pci; /* the function, the revision and the link; the rest is added */
	size_t card_size, chip_size;
	uint32_t bar_size;
	uint16_t default_frame;
	struct intel_registers regs;
	/* Fields: of a cause's register, of GET_LINK_STATUS, and of a receive descriptor. */
	uint32_t vector, link_events, rx_length, rx_tag, rx_has_tag;
	const struct intel_handler *commands;
	const struct intel_admin_layout *layouts;
	struct lan_ops lan_ops;

	void (*preset)(struct intel *card); /* after any reset */
	/* A write that regs.c has stored, and has no meaning for. */
	void (*write_register)(struct intel *card, uint32_t offset, uint32_t value);
	/* Tells the driver of an admin event, or else that the protocol engine has crashed. */
	void (*alert)(struct intel *card, bool admin_event);
	void (*describe_link)(const struct intel *card, struct intel_command *status);

	/* The first returns the engine after pe_init(), and the second frees it. */
	struct pe *(*start_rdma)(struct intel *card);
	void (*stop_rdma)(struct pe *pe);
	bool (*run_rdma)(struct pe *pe); /* returns whether there is more to do at once */
};

/* card.c: for a struct emu_card. The first returns NULL after emu_error(). */
struct intel *intel_create(struct emu_dev *dev, struct emu_pci *pci,
			   const struct intel_model *model);
void intel_destroy(void *opaque);
void intel_reset(void *opaque);
bool intel_take_turn(void *opaque);

void intel_reset_function(struct intel *card);
bool intel_start_rdma(struct intel *card, uint64_t cqp_context);
void intel_stop_rdma(struct intel *card);

static inline struct intel *
intel_of(struct pe *pe)
{
	return container_of(pe->injector, struct intel, injector);
}

/* regs.c */
void intel_preset_registers(struct intel *card);
uint64_t intel_bar_read(void *opaque, unsigned int bar, uint64_t offset, unsigned int size);
void intel_bar_write(void *opaque, unsigned int bar, uint64_t offset, unsigned int size,
		     uint64_t value);
/* Whether the register is one of `count` in a row, and which. */
bool intel_is_among(uint32_t offset, uint32_t first, unsigned int count, unsigned int *index);
/* `value` has the fields of GLINT_DYN_CTL. */
void intel_control_vector(struct intel *card, unsigned int vector, uint32_t value);
void intel_raise(struct intel *card, unsigned int vector);
/* Raises the vector that the register at `control` gives a cause. */
void intel_interrupt(struct intel *card, uint32_t control);
void intel_pe_interrupt(struct pe *pe, unsigned int cause);

/* admin.c */
void intel_run_admin_queue(struct intel *card);
const char *intel_admin_name(const struct intel *card, const uint8_t *desc);
/* The event has its parameters, and its buffer if it has a length. */
void intel_post_admin_event(struct intel *card, uint16_t opcode, struct intel_command *event);
/* Makes the answer `length` bytes of zeros. Returns false after a fault if they do not fit. */
bool intel_answer(struct intel *card, struct intel_command *command, size_t length);

/* commands.c. intel_agree() is for what changes nothing that the model has. */
intel_admin_fn intel_agree, intel_clear_pxe, intel_request_lock, intel_release_lock,
	intel_write_mac, intel_set_mac_config, intel_get_link_status, intel_set_event_mask;
bool intel_holds_lock(const struct intel *card, unsigned int resource);
/* Each capability is its id, its number and its logical id. */
enum ice_aq_err intel_list_caps(struct intel *card, struct intel_command *command,
				const uint32_t (*caps)[3], size_t count);
enum ice_aq_err intel_read_flash(struct intel *card, struct intel_command *command, uint32_t offset,
				 uint32_t length, uint16_t (*word)(uint32_t index));
/* Copies the sections of a VSI that are marked. Each is its mark, its first field and the next's.
 */
void intel_update_sections(uint8_t *vsi, const uint8_t *update, const uint32_t (*sections)[3],
			   size_t count);
bool intel_has_link(const struct intel *card);
/* Sets `cable_out` or `board.link_disabled`, and tells the driver what that does to the link. */
void intel_change_link(struct intel *card, bool *obstacle, bool present);

/* queues.c. The first two return false after a fault. */
bool intel_start_txq(struct intel *card, unsigned int queue, const struct intel_txq *txq);
bool intel_start_rxq(struct intel *card, unsigned int queue, const void *context);
/* Acts on a write to QRX_CTRL or its like, whose queue has these `entries`. */
void intel_switch_queue(struct intel *card, uint32_t control, unsigned int queue, uint16_t *entries,
			bool (*start)(struct intel *card, unsigned int queue));
void intel_ring_txq(struct intel *card, unsigned int queue, uint32_t tail);
/* Whether the port takes the frame in. */
bool intel_hears(const struct intel *card, const uint8_t *frame, size_t length,
		 struct rnic_eth *eth);
/* `done` has what the model adds to the frame's descriptors. A frame that finds no room is lost. */
void intel_deliver(struct intel *card, unsigned int queue, const uint8_t *frame, size_t length,
		   bool strips_tag, uint8_t done[ICE_RX_DESC_SIZE]);

#endif
