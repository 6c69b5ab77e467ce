/* SPDX-License-Identifier: BSD-3-Clause
 * The data path: the rings of QPs and CQs, as their owner sees them. It knows nothing of the
 * firmware or of connections, so it also runs on rings and doorbells that are plain memory.
 *
 * The card writes a CQE for a send only if asked to, and that CQE stands for the sends before it
 * too. A request's `span` is how many it stands for, itself included; it is 0 if the card writes
 * no send CQE for it. A READ always gets a CQE, of another kind, which later sends' may overtake.
 */

#ifndef CXGB4_DATAPATH_H
#define CXGB4_DATAPATH_H

#include "bar2.h"
#include "hw/ri.h"
#include "pmd/device.h"
#include "wire/rdmap.h"

#define CXGB4_MAX_MESSAGE (UINT32_C(1) << 31)
/* An entry is spare, and two may go to the status page (Linux's t4_max_qp_depth). */
#define CXGB4_MAX_QP_DEPTH (T4_MAX_RQ_SIZE - 3)
#define CXGB4_MAX_CQ_DEPTH (56 * 1024)

/* In the `flags` of a request's record: the slots of its WQE, less one. */
#define CXGB4_EXTRA_SLOTS T4_FIELD(4, 4)

/* The unit of an egress ring. */
union cxgb4_slot {
	struct fw_ri_wqe_hdr hdr;
	struct fw_ri_rdma_write_wr write;
	struct fw_ri_send_wr send;
	struct fw_ri_rdma_read_wr read;
	struct fw_ri_recv_wr recv;
	uint8_t bytes[SGE_EQ_IDXSIZE];
};

/* The 64-byte form, which has room for immediate data. */
struct cxgb4_cqe {
	struct t4_cqe body;
	uint8_t reserved[32];
	uint8_t generation; /* its top bit is CQE_GENBIT */
	uint8_t timestamp[7];
};

#define CXGB4_GENERATION ((uint8_t)(CQE_GENBIT >> 56))

/* An SQ or an RQ. */
struct cxgb4_ring {
	union cxgb4_slot *next, *end, *start;
	const union cxgb4_slot *brink; /* a WQE that starts before this ends before `end` */
	struct cxgb4_doorbell doorbell;
};

struct cxgb4_queue_pair {
	struct rnic_hw_qp hw;
	struct cxgb4_ring ring[RNIC_SIDES];
	uint32_t silent;     /* sends since the last request that gets a CQE */
	uint32_t max_span;   /* half the queue: a send that reaches it gets a hidden CQE */
	uint32_t reads;      /* posted, and without their CQE */
	uint32_t quick_size; /* inline data shorter than this fits one slot, and is allowed */
	union {
		struct {
			uint16_t acked;      /* requests from the tail that a send CQE covers */
			uint16_t reads_done; /* READs that have their CQE, and are not retired */
			bool faulty;         /* the card's CQEs for it no longer count */
			bool awaits_rtr; /* the READ that opened the connection has no CQE yet */
		};
		uint64_t irregular; /* 0 while CQEs can be taken the quick way */
	};
};

struct cxgb4_completion_queue {
	struct rnic_hw_cq hw;
	struct cxgb4_cqe *next;
	struct cxgb4_cqe *pause; /* where credits are next due, or the ring's end */
	/* The last CQE taken completes more of this QP's requests than the poll had room for. */
	struct cxgb4_queue_pair *unfinished;
	struct rnic_qp_table qps; /* a copy of the device's */
	uint8_t generation;       /* CXGB4_GENERATION or 0: what a new CQE has */

	struct cxgb4_cqe *start, *end;
	struct cxgb4_cqe *credited; /* the card may reuse the entries before this */
	struct cxgb4_doorbell gts;
};

/* sizes.c: sizes leave out the status page. */
void cxgb4_describe_queues(struct rnic_dev_info *info);
/* In slots. */
uint32_t cxgb4_longest_wqe(const struct rnic_qp_conf *conf, enum rnic_side side);
uint32_t cxgb4_ring_slots(const struct rnic_qp_conf *conf, enum rnic_side side);
uint32_t cxgb4_cq_entries(uint32_t depth);
/* How many CQEs the card can write before the first is polled. */
uint32_t cxgb4_cq_room(uint32_t entries);

/* Credits go back to the card in batches of this many, as in libcxgb4. */
static inline uint32_t
cxgb4_cq_credit_batch(uint32_t entries)
{
	return entries / 16;
}

/* post.c: sets the QP's burst functions. The doorbells must be set. */
void cxgb4_qp_start(struct cxgb4_queue_pair *qp, void *sq_ring, void *rq_ring);

/* poll.c: sets the CQ's poll function. The doorbell must be set, and the ring zeroed. */
void cxgb4_cq_start(struct cxgb4_completion_queue *cq, void *ring, uint32_t entries);
int cxgb4_cq_arm(struct rnic_cq *base, bool solicited_only);
/* By the owner: keeps the CQEs of a QP that is being destroyed from being polled. */
void cxgb4_qp_stop(const struct cxgb4_queue_pair *qp);

/* errors.c: what the status of a CQE means. */
struct cxgb4_error {
	enum rnic_status status;
	enum rdmap_cause cause; /* for the Terminate that tells the peer */
	const char *text;
};

struct cxgb4_error cxgb4_explain_cqe(const struct t4_cqe *cqe);
/* From any thread: makes the flush give the CQE's error to the request that it names, if any. */
void cxgb4_blame(struct cxgb4_queue_pair *qp, const struct t4_cqe *cqe);

/* dump.c */
void cxgb4_dump_rings(const struct cxgb4_queue_pair *qp, FILE *out);

static inline struct cxgb4_queue_pair *
cxgb4_queue_pair(struct rnic_qp *qp)
{
	return container_of(qp, struct cxgb4_queue_pair, hw.qp);
}

static inline struct cxgb4_completion_queue *
cxgb4_completion_queue(struct rnic_cq *cq)
{
	return container_of(cq, struct cxgb4_completion_queue, hw.cq);
}

static inline uint32_t
cxgb4_slots(uint32_t bytes)
{
	return (bytes + SGE_EQ_IDXSIZE - 1) / SGE_EQ_IDXSIZE;
}

/* A place in a CQ's ring, for walks over the CQEs that are not polled yet. */
struct cxgb4_cq_cursor {
	struct cxgb4_cqe *cqe;
	uint8_t generation;
};

static inline bool
cxgb4_cqe_is_new(const struct cxgb4_cqe *cqe, uint8_t generation)
{
	if ((__atomic_load_n(&cqe->generation, __ATOMIC_RELAXED) ^ generation) & CXGB4_GENERATION)
		return false;
	/* The rest of the CQE, and the data that it announces, are read after its generation. */
	rte_io_rmb();
	return true;
}

static inline void
cxgb4_cursor_advance(const struct cxgb4_completion_queue *cq, struct cxgb4_cq_cursor *cursor)
{
	if (++cursor->cqe == cq->end)
		*cursor =
			(struct cxgb4_cq_cursor){cq->start, cursor->generation ^ CXGB4_GENERATION};
}

#endif
