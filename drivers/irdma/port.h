/* SPDX-License-Identifier: BSD-3-Clause
 * The PCI function and its Ethernet port: what Linux's ice and i40e do before irdma can start. The
 * E810 inherited the X722's admin queue and LAN descriptors, which have its names (ICE_*) here.
 */

#ifndef IRDMA_PORT_H
#define IRDMA_PORT_H

#include "hw/ice_adminq.h"
#include "hw/ice_lan.h"
#include "hw/ice_regs.h"
#include "irdma.h"

#define IRDMA_LAN_QUEUE     0
#define IRDMA_LAN_ENTRIES   256
#define IRDMA_LAN_RX_BUFFER 2048

/* What differs between the chips' functions and ports. */
struct irdma_port {
	const char *chip_name;
	const char *const *arg_names; /* that only this chip takes, ended by NULL */
	struct {
		uint32_t function_id, reset, causes, engine_error, engine_status, bar_control;
		uint32_t unmask[IRDMA_VECTORS];
		uint32_t tx_tail, rx_tail;
	} regs;
	uint32_t settings_loaded; /* bits of GLNVM_ULD */
	struct {
		uint32_t version[3]; /* the firmware's, in parts; a last one that it lacks is 0 */
		uint32_t api_major;
		uint32_t rx_error, rx_length;
	} fields;
	uint64_t tx_flags; /* of every transmit descriptor */

	int (*read_args)(struct irdma_card *card, const struct rnic_devargs *args);
	/* From the reset until the LAN queue runs. */
	int (*start)(struct irdma_card *card, const struct rnic_devargs *args);
	/* Leads every cause of an interrupt to its vector. */
	void (*route_interrupts)(struct irdma_card *card);
	/* Optional: once the engine runs, and before it stops. */
	int (*attach_engine)(struct irdma_card *card);
	void (*detach_engine)(struct irdma_card *card);
	/* Lets the transport's frames in. */
	int (*admit_rdma)(struct irdma_card *card);
	/* With `events`, the firmware reports the next change. */
	int (*read_link)(struct irdma_card *card, bool events, bool *up, uint32_t *mbit);
	/* What an event about the link says. */
	bool (*link_is_up)(const void *desc, const void *buffer);
	/* Undoes as much as `start` has done. The second is optional, and runs once DMA has ended.
	 */
	void (*stop)(struct irdma_card *card);
	void (*free_memory)(struct irdma_card *card);
};

/* An admin command. Its descriptor and buffer come back as the firmware left them. */
struct irdma_admin_command {
	uint8_t desc[ICE_AQ_DESC_SIZE];
	void *buffer;
	size_t length;
	bool gives; /* the firmware reads the buffer */
};

/* The causes that end a card, which both chips have at the same bits. */
#define IRDMA_FATAL_CAUSES                                              \
	(IRDMA_MASK(PFINT_OICR_GRST) | IRDMA_MASK(PFINT_OICR_HMC_ERR) | \
	 IRDMA_MASK(PFINT_OICR_PE_CRITERR))

/* For a register that routes a cause to a vector. */
static inline uint32_t
irdma_route(enum irdma_vector vector, uint32_t throttle)
{
	return IRDMA_SET(ICE_INT_CTL_MSIX_INDX, vector) |
	       IRDMA_SET(ICE_INT_CTL_ITR_INDX, throttle) | IRDMA_MASK(ICE_INT_CTL_CAUSE_ENA);
}

/* irdma.c */
int irdma_read_switch(const struct rnic_devargs *args, const char *key, bool *on);

/* adminq.c. `purpose` completes "the firmware refused to ...". */
int irdma_adminq_start(struct irdma_card *card);
void irdma_adminq_stop(struct irdma_card *card);
/* Returns the firmware's enum ice_aq_err, or a negative errno if it gave none. */
int irdma_admin_try(struct irdma_card *card, uint16_t opcode, struct irdma_admin_command *command,
		    const char *purpose);
int irdma_admin_run(struct irdma_card *card, uint16_t opcode, struct irdma_admin_command *command,
		    const char *purpose);
/* For tearing down: a card that has failed is left alone, and a refusal is only logged. */
void irdma_admin_undo(struct irdma_card *card, uint16_t opcode, struct irdma_admin_command *command,
		      const char *purpose);
/* Takes the firmware's events, and returns whether there were any. */
bool irdma_take_admin_events(struct irdma_card *card);

/* function.c */
/* Resets the function, starts its admin queue, and checks the firmware's version. */
int irdma_function_start(struct irdma_card *card);
int irdma_leave_pxe_mode(struct irdma_card *card);
/* The number of a capability in a list from the firmware; 0 if it is not there. */
uint32_t irdma_capability(const struct irdma_admin_command *list, enum ice_cap id);
int irdma_check_capabilities(struct irdma_card *card);
int irdma_await_engine(struct irdma_card *card);

/* lan.c */
int irdma_lan_alloc(struct irdma_card *card);
/* Fills the receive queue's context, of ICE_RXQ_CTX_SIZE_DWORDS zeroed words. */
void irdma_lan_describe_rx(const struct irdma_card *card, void *context);
/* Gives the receive queue its buffers. */
void irdma_lan_fill_rx(struct irdma_card *card);
/* `reg` is laid out as QRX_CTRL. */
int irdma_lan_switch(struct irdma_card *card, uint32_t reg, bool on);
void irdma_send_frame(void *arg, const void *frame, size_t length);
void irdma_take_frames(struct irdma_card *card);

#endif
