/* SPDX-License-Identifier: BSD-3-Clause
 * The data path: rings, their sizes, posting and polling. It needs only memory and a doorbell, so
 * tests and benchmarks run it with no card.
 */

#ifndef IRDMA_DATAPATH_H
#define IRDMA_DATAPATH_H

#include <rte_bitops.h>

#include "hw/wqe.h"
#include "pmd/device.h"
#include "vfio/vfio.h"

#define IRDMA_VALID       IRDMA_MASK(IRDMAQPSQ_VALID) /* the same bit in every ring's entries */
#define IRDMA_HEADER_WORD IRDMA_WORD(IRDMA_WQE_HEADER)
#define IRDMA_PAGE        4096

enum irdma_generation {
	IRDMA_GEN_1 = 1, /* the X722 */
	IRDMA_GEN_2,     /* the E810 */
};

/* What a generation allows. */
struct irdma_queue_limits {
	enum irdma_generation generation;
	uint32_t max_sge, max_read_sge, max_inline;
	uint32_t max_quanta[RNIC_SIDES], min_shift[RNIC_SIDES];
	uint32_t immediate_sges; /* how many of a WQE's fragments immediate data takes */
	/* By shift: the most fragments and inline bytes of a WQE of 1 << shift quanta. */
	struct {
		uint32_t sges, inline_bytes;
	} fits[4];
};

extern const struct irdma_queue_limits i40iw_queue_limits, icrdma_queue_limits;

struct irdma_ring_size {
	uint32_t shift;  /* log2 of the quanta that a request may take */
	uint32_t quanta; /* of the ring */
	uint32_t usable; /* requests that it holds, however long they are */
};

/* One block holds the SQ, the RQ and the shadow area. */
struct irdma_qp_layout {
	enum irdma_generation generation;
	struct irdma_ring_size ring[RNIC_SIDES];
	size_t rq_offset, shadow_offset, bytes;
};

/* A quantum of a work queue, or a slot of a CQ. */
struct irdma_slot {
	uint64_t word[IRDMA_QUANTUM / sizeof(uint64_t)];
};

struct irdma_doorbells {
	struct rnic_bar bar;
	uint64_t page;
};

/* A request that the card has named in an event, in one word so that setting it is atomic. */
union irdma_culprit {
	uint64_t word;
	struct {
		uint16_t index; /* in quanta */
		uint16_t code;
		uint32_t status;
	};
};

/* A request's record has the index of its WQE as its `span`. */
struct irdma_work_ring {
	struct irdma_slot *start;
	uint64_t valid; /* IRDMA_VALID or 0, on this lap */
	uint32_t next;  /* in quanta. The SQ's wraps only when the next WQE begins. */
	struct irdma_ring_size size;
	union irdma_culprit culprit;
};

struct irdma_queue_pair {
	struct rnic_hw_qp hw;
	struct irdma_work_ring ring[RNIC_SIDES];
	struct irdma_doorbells doorbells;
	uint64_t signal_due;  /* the position that asks for a completion, if none has before */
	uint32_t signal_span; /* the most requests from one completion to the next */
	uint32_t receive_quanta;
	volatile void *doorbell; /* the SQ's, or NULL if writes travel as messages */
	enum irdma_generation generation;
};

/* The first WQE of an iWARP QP, which ends the MPA exchange. */
enum irdma_opening {
	IRDMA_OPEN_LSMM,  /* the acceptor's reply: the last message in streaming mode */
	IRDMA_OPEN_READ,  /* the connector's empty READ */
	IRDMA_OPEN_WRITE, /* or empty WRITE */
	IRDMA_OPEN_NOP,   /* or nothing at all */
};

struct irdma_cq_cursor {
	uint32_t index;
	uint64_t valid;
};

struct irdma_completion_queue {
	struct rnic_hw_cq hw;
	struct irdma_slot *start, *end;
	struct rnic_qp_table qps; /* a copy of the device's */
	uint64_t *shadow;
	struct irdma_cq_cursor next;
	struct irdma_doorbells doorbells;
	uint32_t id;
	uint32_t armings;
	/* Of the last datagram, on a QP that asks for them. */
	uint8_t source_mac[IRDMA_MAC_SIZE];
	uint16_t source_tci;
};

struct irdma_address {
	struct rnic_ah ah;
	uint32_t id;
};

static inline struct irdma_queue_pair *
irdma_queue_pair(struct rnic_qp *qp)
{
	return container_of(qp, struct irdma_queue_pair, hw.qp);
}

static inline struct irdma_completion_queue *
irdma_completion_queue(struct rnic_cq *cq)
{
	return container_of(cq, struct irdma_completion_queue, hw.cq);
}

/* One load of a word that the card may be writing. */
static inline uint64_t
irdma_load(const uint64_t *word)
{
	return le64toh(__atomic_load_n(word, __ATOMIC_RELAXED));
}

/* One store of a word that the card may be reading. */
static inline void
irdma_store(uint64_t *word, uint64_t value) /* NOLINT(readability-non-const-parameter) */
{
	__atomic_store_n(word, htole64(value), __ATOMIC_RELAXED);
}

/* Stores the word with a WQE's valid bit. The card may fetch a WQE before its doorbell. */
static inline void
irdma_hand_over(uint64_t *header, uint64_t value)
{
	rte_io_wmb(); /* the rest of the WQE, before its valid bit */
	irdma_store(header, value);
}

/* Takes the word with an entry's valid bit. If the card has written it, the rest may be read. */
static inline bool
irdma_is_new(const uint64_t *word, uint64_t valid, uint64_t *value)
{
	*value = irdma_load(word);
	if ((*value ^ valid) & IRDMA_VALID)
		return false;
	rte_io_rmb(); /* the valid bit, before the rest of the entry and the data that it reports */
	return true;
}

static inline struct irdma_cq_cursor
irdma_cursor_after(struct irdma_cq_cursor at, uint32_t entries)
{
	if (unlikely(++at.index == entries))
		return (struct irdma_cq_cursor){0, at.valid ^ IRDMA_VALID};
	return at;
}

static inline void
irdma_give_slots_back(const struct irdma_completion_queue *cq)
{
	rte_io_rmb(); /* our reads of the slots, before the store that lets the card write them */
	irdma_store(&cq->shadow[IRDMA_WORD(IRDMA_CQ_DBSA_CQEIDX)], cq->next.index);
}

/* sizes.c. These two return false, and log nothing, if the card cannot hold the queue. */
bool irdma_size_ring(const struct irdma_queue_limits *limits, enum rnic_side side, uint32_t depth,
		     uint32_t sges, uint32_t inline_bytes, struct irdma_ring_size *size);
bool irdma_lay_out_qp(const struct irdma_queue_limits *limits, const struct rnic_qp_conf *conf,
		      struct irdma_qp_layout *layout);
uint32_t irdma_cq_slots(uint32_t depth);
/* A CQ's shadow area follows its ring. */
size_t irdma_cq_bytes(uint32_t slots);
void irdma_describe_queues(const struct irdma_queue_limits *limits, struct rnic_dev_info *info);

/* post.c. `memory` is zeroed. */
void irdma_qp_start(struct irdma_queue_pair *qp, const struct irdma_qp_layout *layout, void *memory,
		    const struct irdma_doorbells *doorbells);
/*
 * Fills the quantum that generation 1 keeps at the start of its SQ; `reply` is for IRDMA_OPEN_LSMM.
 * It is no request and rings no doorbell: the card starts there once the QP is ready to send.
 */
void irdma_put_opening(struct irdma_queue_pair *qp, enum irdma_opening opening,
		       const struct rnic_sge *reply);

/* poll.c. `memory` is zeroed. */
void irdma_cq_start(struct irdma_completion_queue *cq, uint32_t id, void *memory, uint32_t slots,
		    const struct irdma_doorbells *doorbells);
int irdma_cq_arm(struct rnic_cq *base, bool solicited_only);
/* By the owner, once the card has forgotten the QP: keeps its CQEs from being polled. */
void irdma_qp_stop(struct irdma_queue_pair *qp);

/* dump.c */
void irdma_dump_rings(struct rnic_qp *qp, FILE *out);

#endif
