/* SPDX-License-Identifier: BSD-3-Clause
 * The control path that Intel's RDMA chips share: the protocol engine, its commands and its
 * objects. port.h has what they share of the function and the Ethernet port.
 *
 * ice*.c is the E810 and i40e*.c the X722; roce*.c and iwarp*.c are their transports. The rest
 * knows them through struct irdma_chip and struct irdma_transport. Everything here needs
 * `dev->lock`.
 */

#ifndef IRDMA_H
#define IRDMA_H

#include "base/ids.h"
#include "cm/neigh.h"
#include "datapath.h"
#include "hw/cqp.h"
#include "hw/events.h"
#include "hw/hmc.h"
#include "pmd/slots.h"

#define IRDMA_FAIL(card, error, format, ...) \
	RNIC_FAIL(error, "%s: " format, (card)->hw.dev.info.name, ##__VA_ARGS__)

#define IRDMA_FIRST_CQ_ID 3 /* as Linux, which keeps the others for itself */

#define IRDMA_COUNTERS(X)   \
	X(commands)         \
	X(async_events)     \
	X(cq_notifications) \
	X(frames_sent)      \
	X(frames_received) X(frames_dropped)

struct irdma_card;
struct irdma_port;
struct irdma_qp;

/* An entry of the asynchronous event queue, about a QP. */
struct irdma_qp_event {
	uint32_t code;  /* enum irdma_ae_code */
	uint64_t entry; /* the word with the IRDMA_AEQE_* fields */
};

/* What differs between RoCE and iWARP. */
struct irdma_transport {
	const struct rnic_dev_ops *ops;
	uint32_t events_per_qp; /* that may wait in the queue */
	size_t qp_buffer_size;  /* see irdma_qp_buffer() */

	int (*start)(struct irdma_card *card);
	/* Undoes as much as was done, which may be nothing. */
	void (*stop)(struct irdma_card *card);
	/* Optional: a frame from the LAN queue that is not about neighbours. */
	bool (*take_frame)(struct irdma_card *card, const void *frame, size_t length);
	/* Its part of making a QP, and of stopping it at once. */
	int (*create_qp)(struct irdma_qp *qp);
	int (*halt_qp)(struct irdma_qp *qp);
	/* The card has forgotten the QP, or never knew it. */
	void (*forget_qp)(struct irdma_qp *qp);
	void (*take_event)(struct irdma_qp *qp, const struct irdma_qp_event *event);
};

/* What differs between generations. */
struct irdma_chip {
	const struct irdma_transport *transport;
	const struct irdma_port *port;
	const struct irdma_queue_limits *queues;
	uint32_t max_initiator_depth, max_responder_depth, max_pd_id;
	uint32_t major_version, protocol, hmc_profile; /* for the control QP */
	uint64_t doorbell_page;
	struct {
		uint32_t cqp_doorbell, cqp_tail, cqp_status, cqp_low, cqp_high, cqp_error;
		uint32_t cq_ack, aeq_alloc;
	} regs;
	struct {
		uint32_t cq_id, stag_pd_id;
	} fields;
};

enum irdma_vector {
	IRDMA_VECTOR_PORT,   /* admin events and the LAN queue */
	IRDMA_VECTOR_ENGINE, /* the CEQ and the AEQ */
	IRDMA_VECTORS,
};

/* A ring of the admin queue or the LAN queue: descriptors, and then a buffer for each. */
struct irdma_lan_ring {
	struct rnic_dma dma;
	uint32_t next;
};

/* A ring of the control path, whose entries have a valid bit that flips with each lap. */
struct irdma_ring {
	struct rnic_dma dma;
	uint32_t entries;
	struct irdma_cq_cursor next;
};

struct irdma_cq {
	struct irdma_completion_queue path;
	struct rnic_dma dma;
	void (*notified)(struct irdma_card *card); /* set on the driver's own CQs */
};

struct irdma_card {
	struct rnic_hw_dev hw;
	const struct irdma_chip *chip;
	struct rnic_bar regs;
	struct rnic_net_conf net;
	uint32_t timeout_ms, wanted_qps;
	bool page_lists;
	uint32_t function, vsi, qset_handle;

	struct irdma_lan_ring commands, admin_events, tx, rx;
	struct rnic_watch port_interrupt;
	bool has_adminq;
	bool link_unknown; /* and the firmware tells of no change until it has been asked */
	struct rnic_neigh *neigh;
	struct irdma_arp_entry {
		uint8_t mac[RNIC_MAC_SIZE];
		uint32_t users;
	} * arp;
	uint32_t arp_count; /* entries that have ever been used */

	struct irdma_ring cqp, ceq, aeq;
	struct irdma_cq ccq;
	struct rnic_dma cqp_context;
	struct rnic_dma scratch; /* for the buffer of the one command that is under way */
	bool has_cqp, has_ccq, has_ceq, has_aeq;
	struct rnic_watch events;

	struct rnic_dma hmc;
	uint32_t objects[IRDMA_HMC_WORDS]; /* how many of each kind the card has granted */
	uint64_t *page_entries;
	struct rnic_ranges free_page_entries;

	struct rnic_ids pd_ids, cq_ids, qp_ids;
	struct rnic_slots stags;
	struct irdma_cq **cqs; /* by number */
	uint64_t qps_made;

	struct {
#define IRDMA_DECLARE(name) uint64_t name;
		IRDMA_COUNTERS(IRDMA_DECLARE)
#undef IRDMA_DECLARE
	} counters;
};

struct irdma_pd {
	struct rnic_pd pd;
	uint32_t id;
};

struct irdma_region {
	struct rnic_region region;
	bool live; /* the card has its key, and the members below are in use */
	uint64_t iova;
	uint64_t first_entry, entries; /* of its page list, if it has one */
	bool has_sink;                 /* the card has its lkey as a second key */
};

struct irdma_qp {
	struct irdma_queue_pair path;
	struct rnic_dma dma; /* the layout's block, the context, and the transport's buffer */
	struct irdma_qp_layout layout;
	enum irdma_qp_type type;
	enum irdma_qp_state state; /* the card's */
	uint64_t serial;           /* tells its events from those of an earlier QP of its number */
};

struct irdma_command {
	uint64_t word[IRDMA_CQP_WQE_BYTES / sizeof(uint64_t)];
	uint32_t result;
};

static inline struct irdma_card *
irdma_card(struct rnic_dev *dev)
{
	return container_of(dev, struct irdma_card, hw.dev);
}

static inline struct irdma_qp *
irdma_qp(struct rnic_qp *qp)
{
	return container_of(qp, struct irdma_qp, path.hw.qp);
}

static inline struct irdma_cq *
irdma_cq(struct rnic_cq *cq)
{
	return container_of(cq, struct irdma_cq, path.hw.cq);
}

static inline uint32_t
irdma_pd_id(const struct rnic_pd *pd)
{
	return container_of(pd, const struct irdma_pd, pd)->id;
}

static inline uint32_t
irdma_read(const struct irdma_card *card, uint32_t reg)
{
	return rnic_bar_read32(&card->regs, reg);
}

static inline void
irdma_write(const struct irdma_card *card, uint32_t reg, uint32_t value)
{
	rnic_bar_write32(&card->regs, reg, value);
}

/* enum irdma_ae_source */
static inline uint32_t
irdma_event_source(const struct irdma_qp_event *event)
{
	return IRDMA_GET(IRDMA_AEQE_AESRC, event->entry) & ~2U;
}

static inline bool
irdma_is_gen_1(const struct irdma_card *card)
{
	return card->chip->queues->generation == IRDMA_GEN_1;
}

/* irdma.c */
/* Returns 0, or rnic_hw_fail() if the registers show that the card has stopped. */
int irdma_check_registers(struct irdma_card *card);
/* Lets a vector interrupt once more. */
void irdma_unmask(struct irdma_card *card, enum irdma_vector vector);
/* Undoes as much as probing has done. */
void irdma_tear_down(struct irdma_card *card);

/* cqp.c */
/* Waits until the register's bits in `mask` are `value`, or gives the card up. */
int irdma_await(struct irdma_card *card, uint32_t reg, uint32_t mask, uint32_t value,
		const char *purpose);
int irdma_ring_alloc(struct irdma_card *card, struct irdma_ring *ring, uint32_t entries,
		     size_t entry_size);
/* Runs a command, and waits. `purpose` completes "the card refused to ...". */
int irdma_run(struct irdma_card *card, enum irdma_cqp_op opcode, struct irdma_command *command,
	      const char *purpose);
/* For what must not fail: the card is given up if it does, and so lets go of our memory. */
void irdma_insist(struct irdma_card *card, enum irdma_cqp_op opcode, struct irdma_command *command,
		  const char *purpose);
int irdma_cqp_start(struct irdma_card *card);
void irdma_cqp_stop(struct irdma_card *card);

/* engine.c. Each undoes as much as was done; memory is freed only after DMA has been stopped. */
int irdma_engine_start(struct irdma_card *card, int interrupt_fd);
void irdma_engine_stop(struct irdma_card *card);
void irdma_engine_free(struct irdma_card *card);
void irdma_describe(struct irdma_card *card);
void irdma_list_counters(struct rnic_dev *dev, struct rnic_counter_list *list);

/* hmc.c */
int irdma_hmc_start(struct irdma_card *card);

/* events.c */
int irdma_events_start(struct irdma_card *card, int interrupt_fd);
void irdma_events_stop(struct irdma_card *card);
void irdma_take_async_events(struct irdma_card *card);
void irdma_take_events(struct irdma_card *card);
/* Reports the QP closed by an event that is an error, and blames the request that it names. */
void irdma_report_failure(struct irdma_qp *qp, const struct irdma_qp_event *event);

/* address.c */
int irdma_arp_take(struct irdma_card *card, const uint8_t mac[RNIC_MAC_SIZE], uint32_t *index);
void irdma_arp_give(struct irdma_card *card, uint32_t index);
/* Writes an IP address as the card's descriptors hold it. */
void irdma_put_ip(void *descriptor, size_t offset, const struct rnic_addr *addr);

/* context.c: the parts of a QP's context that every transport has. */
/* Clears the context, and describes the QP's rings and CQs in it. */
void *irdma_begin_context(const struct irdma_qp *qp);
/* Tells of the receive that an event has named, if any, for the flush to start at. */
void irdma_mark_failed_receive(const struct irdma_qp *qp);
void irdma_put_read_depths(void *context, uint32_t initiator_depth, uint32_t responder_depth);
/* A command about the QP, which names its context and shadow area. */
struct irdma_command irdma_qp_command(const struct irdma_qp *qp);
/* Completes and runs `command`. The first state, idle, makes the QP. */
int irdma_qp_enter(struct irdma_qp *qp, enum irdma_qp_state state, struct irdma_command *command,
		   const char *purpose);
/* Where the transport's memory for the QP lies in `qp->dma`, at a multiple of 256 bytes. */
size_t irdma_qp_buffer(const struct irdma_qp *qp);

/* mr.c */
int irdma_pd_create(struct rnic_pd *pd);
void irdma_pd_destroy(struct rnic_pd *pd);
int irdma_mr_reg(struct rnic_region *region);
int irdma_mr_dereg(struct rnic_region *region, bool force);
int irdma_mr_rebind(struct rnic_region *region, const struct rnic_mr *mr, unsigned int access);

/* queues.c. The functions "numbered" serve the driver's own queues too. */
int irdma_cq_create_numbered(struct irdma_cq *cq, uint32_t id);
void irdma_cq_destroy_numbered(struct irdma_cq *cq);
int irdma_cq_create(struct rnic_cq *base);
void irdma_cq_destroy(struct rnic_cq *base);
int irdma_qp_create_numbered(struct irdma_qp *qp);
void irdma_qp_destroy_numbered(struct irdma_qp *qp);
int irdma_qp_create(struct rnic_qp *qp);
void irdma_qp_destroy(struct rnic_qp *qp);
/* The QP is reported closed. Stops it, has it flushed, and releases it. Repeats are free. */
void irdma_qp_abort(struct rnic_hw_qp *hw);

/* The members of struct rnic_dev_ops that no transport has a part in. */
#define IRDMA_COMMON_OPS                                                                      \
	.pd_size = sizeof(struct irdma_pd), .region_size = sizeof(struct irdma_region),       \
	.cq_size = sizeof(struct irdma_cq), .pd_create = irdma_pd_create,                     \
	.pd_destroy = irdma_pd_destroy, .mr_reg = irdma_mr_reg, .mr_dereg = irdma_mr_dereg,   \
	.mr_rebind = irdma_mr_rebind, .cq_create = irdma_cq_create,                           \
	.cq_destroy = irdma_cq_destroy, .cq_arm = irdma_cq_arm, .qp_create = irdma_qp_create, \
	.qp_destroy = irdma_qp_destroy, .qp_stats = rnic_hw_qp_stats, .qp_dump = irdma_dump_rings

#endif
