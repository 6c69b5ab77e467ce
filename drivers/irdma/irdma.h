/* SPDX-License-Identifier: BSD-3-Clause
 * The control path that Intel's RDMA chips share: the protocol engine, its commands and its
 * objects.
 *
 * ice*.c is the E810's function and port, and roce*.c is the transport that only it has. The rest
 * knows a chip through struct irdma_chip. Everything here needs `dev->lock`.
 */

#ifndef IRDMA_H
#define IRDMA_H

#include "base/ids.h"
#include "cm/ibcm.h"
#include "datapath.h"
#include "hw/cqp.h"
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
	X(frames_received) X(frames_dropped) X(mads_sent) X(mads_received) X(mads_dropped)

struct irdma_card;
struct irdma_qp;

/* What differs between generations. */
struct irdma_chip {
	const struct irdma_queue_limits *queues;
	uint32_t max_initiator_depth, max_responder_depth;
	uint32_t major_version, protocol;
	uint64_t doorbell_page;
	struct {
		uint32_t cqp_doorbell, cqp_tail, cqp_status, cqp_low, cqp_high, cqp_error;
		uint32_t cq_ack, aeq_alloc;
	} regs;
	struct {
		uint32_t cq_id, stag_pd_id;
	} fields;

	/* Returns 0, or rnic_hw_fail() if the registers show that the card has stopped. */
	int (*check)(struct irdma_card *card);
	/* Undoes as much as probing has done. */
	void (*tear_down)(struct irdma_card *card);
	/* Lets the event queues interrupt once more. */
	void (*unmask_events)(struct irdma_card *card);
	/* The transport's part of making a QP, and of stopping it. */
	int (*create_qp)(struct irdma_qp *qp);
	int (*halt_qp)(struct irdma_qp *qp);
	/* The card has forgotten the QP, or never knew it. */
	void (*forget_qp)(struct irdma_qp *qp);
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
	uint32_t function, vsi;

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
};

struct irdma_qp {
	struct irdma_queue_pair path;
	struct rnic_dma dma; /* the layout's block, and then the context */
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

/* mr.c */
int irdma_pd_create(struct rnic_pd *pd);
void irdma_pd_destroy(struct rnic_pd *pd);
int irdma_mr_reg(struct rnic_region *region);
int irdma_mr_dereg(struct rnic_region *region, bool force);
int irdma_mr_rebind(struct rnic_region *region, const struct rnic_mr *mr, unsigned int access);

/* queues.c. The functions "numbered" serve the driver's own queues too. */
int irdma_cq_create_numbered(struct irdma_cq *cq, uint32_t id);
int irdma_cq_create(struct rnic_cq *base);
void irdma_cq_destroy(struct rnic_cq *base);
int irdma_qp_create_numbered(struct irdma_qp *qp);
void irdma_qp_destroy_numbered(struct irdma_qp *qp);
int irdma_qp_create(struct rnic_qp *qp);
void irdma_qp_destroy(struct rnic_qp *qp);
/* A command about the QP, which names its context and shadow area. */
struct irdma_command irdma_qp_command(const struct irdma_qp *qp);
void *irdma_qp_context(const struct irdma_qp *qp);
/* The QP is reported closed. Stops it, has it flushed, and releases it. Repeats are free. */
void irdma_qp_abort(struct rnic_hw_qp *hw);
void irdma_qp_disconnect(struct rnic_qp *qp);
int irdma_qp_drain(struct rnic_qp *qp, uint64_t deadline);

#endif
