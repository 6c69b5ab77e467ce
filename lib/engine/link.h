/* SPDX-License-Identifier: BSD-3-Clause
 * What the engine's core offers a link.
 *
 * The requester's side, for each request in turn:
 *
 *   wr = eng_sq_next()     the next that fence, read depth and keys allow
 *   eng_sq_start()         it is now request `sq.started - 1`
 *   eng_sq_gather()        its bytes, piece by piece; again for a resend
 *   eng_sq_ack()           it has succeeded; for a READ or atomic, eng_sq_scatter() and
 *                          eng_sq_fetched()
 *   eng_sq_retire()        once for a batch: completions and slots
 *
 * The responder's: eng_recv_begin(), eng_recv_scatter() and eng_recv_finish() for a SEND, and
 * eng_remote_*() for the rest. A link must not keep a pointer into a region between its calls.
 *
 * A link's own burst functions may do without these calls where they keep the same accounts; see
 * eng_sq_record() and eng_rq_entry().
 */

#ifndef RNIC_ENGINE_LINK_H
#define RNIC_ENGINE_LINK_H

#include "base/wr.h"
#include "cq.h"
#include "engine.h"

struct eng_link_ops {
	/*
	 * Does a bounded share of the QP's work. It is called after a post, when a receive or CQ
	 * room that it waited for has come, and after eng_qp_schedule(). Never for a closed QP.
	 */
	void (*run)(struct eng_qp *qp);
	/*
	 * The QP is closing, perhaps from within the link's own call. The link may still
	 * acknowledge what has succeeded; after that it leaves the QP and its buffers alone. `why`
	 * is NULL in eng_qp_fini().
	 */
	void (*stop)(struct eng_qp *qp, const struct eng_closure *why);
};

/*
 * Memory for the data path, not zeroed, in cache lines of its own: its neighbour on the heap may be
 * another thread's. NULL if there is none. free() gives it back.
 */
void *eng_alloc_lines(size_t size);

/* Gives an idle QP its link, and schedules it. Set its read depths first. */
void eng_qp_start(struct eng_qp *qp, const struct eng_link_ops *link, void *conn);

static inline void
eng_wait_join(struct eng_wait *wait, struct eng_waiters *queue)
{
	if (!wait->queue) {
		wait->queue = queue;
		TAILQ_INSERT_TAIL(queue, wait, link);
	}
}

static inline void
eng_wait_leave(struct eng_wait *wait)
{
	if (wait->queue) {
		TAILQ_REMOVE(wait->queue, wait, link);
		wait->queue = NULL;
	}
}

/* Asks for a call of the link's run() in the next eng_worker_run(). */
static inline void
eng_qp_schedule(struct eng_qp *qp)
{
	eng_wait_join(&qp->ready, &qp->conf.worker->ready);
}

static inline bool
eng_worker_has_work(const struct eng_worker *worker)
{
	return !TAILQ_EMPTY(&worker->ready);
}

/* Regions */

static inline struct eng_region *
eng_region_slot(const struct eng *eng, uint32_t key)
{
	return &eng->regions[(key >> 8) & eng->region_mask];
}

static inline uint64_t
eng_pd_tag(uint32_t pd)
{
	return UINT64_C(1) << 63 | (uint64_t)pd << 32;
}

/* The region that lets the QP use a range with all of `access` (0 to read it locally), or NULL. */
static inline const struct eng_region *
eng_region_check(const struct eng_qp *qp, uint32_t key, uint64_t addr, uint64_t length,
		 uint32_t access)
{
	const struct eng_region *region = eng_region_slot(qp->eng, key);
	uint64_t offset;

	/* Acquire: the members below were written before the tag. */
	if (unlikely(__atomic_load_n(&region->tag, __ATOMIC_ACQUIRE) != (qp->pd_tag | key)))
		return NULL;
	offset = addr - region->start;
	if (unlikely(offset > region->length || length > region->length - offset ||
		     (region->access & access) != access))
		return NULL;
	return region;
}

/* Why eng_region_check() said no. */
enum eng_fault eng_region_fault(const struct eng_qp *qp, uint32_t key, uint64_t addr,
				uint64_t length, uint32_t access);

/* A peer's requests. A length of 0 is never checked. The QP's `remote_access` counts too. */
enum eng_fault eng_remote_check(const struct eng_qp *qp, uint32_t key, uint64_t addr,
				uint64_t length, uint32_t access);
enum eng_fault eng_remote_read(struct eng_qp *qp, uint32_t key, uint64_t addr, void *to,
			       uint32_t length);
/* The last byte lands last, since programs poll on it. */
enum eng_fault eng_remote_write(struct eng_qp *qp, uint32_t key, uint64_t addr, const void *from,
				uint32_t length);
/* Uses `opcode`, `rkey`, `remote_addr`, `compare_add` and `swap` of `wr`. */
enum eng_fault eng_remote_atomic(struct eng_qp *qp, const struct rnic_wr *wr, uint64_t *old);
enum eng_fault eng_remote_invalidate(struct eng_qp *qp, uint32_t key);

/* Copies a WRITE's bytes, of which there is at least one, so that the last word lands last. */
static inline void
eng_place(void *to, const void *from, size_t length)
{
	size_t last = length < sizeof(uint64_t) ? 1 : sizeof(uint64_t);
	size_t body = length - last;

	memcpy(to, from, body);
	/* Release: a thread that sees the end of the message sees the rest. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (last == 1)
		((uint8_t *)to)[body] = ((const uint8_t *)from)[body];
	else
		memcpy((uint8_t *)to + body, (const uint8_t *)from + body, sizeof(uint64_t));
}

/* Past this many bytes, a message would only push its own start out of the caches. */
#define ENG_CACHED_BYTES (8U << 20)
/* Of such a message, pieces from this length on are worth the fence. */
#define ENG_MIN_STREAM (8U << 10)

/*
 * As memcpy(), but on x86 the stores go past the caches. `length` is at least a cache line. A
 * release does not order such stores, so eng_stream_fence() must come before they are announced.
 */
void eng_stream(void *to, const void *from, size_t length);
void eng_stream_fence(void);

/* Carries out an atomic request on `word`, and returns the old value. */
static inline uint64_t
eng_atomic(uint64_t *word, uint8_t opcode, uint64_t compare_add, uint64_t swap)
{
	if (opcode == RNIC_OP_FETCH_ADD)
		return __atomic_fetch_add(word, compare_add, __ATOMIC_SEQ_CST);
	__atomic_compare_exchange_n(word, &compare_add, swap, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_SEQ_CST);
	return compare_add;
}

/* The send queue. A request's index is how many were posted before it. */

static inline uint32_t
eng_sq_space(const struct eng_sq *sq)
{
	return sq->depth - (uint32_t)(sq->posted - sq->retired);
}

static inline struct eng_tag *
eng_sq_tag(const struct eng_sq *sq, uint64_t index)
{
	return &sq->tags[index & sq->mask];
}

/* The engine's copy of a request. Its inline data is one buffer, `sge`. */
static inline const struct rnic_wr *
eng_sq_wr(const struct eng_sq *sq, uint64_t index)
{
	return &sq->wrs[index & sq->mask];
}

static inline bool
eng_op_fetches(uint8_t opcode)
{
	return (RNIC_OPS_FETCH >> opcode) & 1;
}

/* The right that a WRITE, READ or atomic needs at its target. */
static inline uint32_t
eng_op_access(uint8_t opcode)
{
	if (opcode == RNIC_OP_READ)
		return RNIC_ACCESS_REMOTE_READ;
	return eng_op_fetches(opcode) ? RNIC_ACCESS_REMOTE_ATOMIC : RNIC_ACCESS_REMOTE_WRITE;
}

static inline void
eng_tag_fill(struct eng_tag *tag, const struct rnic_wr *wr, uint32_t length)
{
	memcpy(tag, wr, sizeof(*tag));
	tag->length = length;
}

/*
 * For a burst function that carries out a valid request at once, which it may while the QP runs,
 * `started == posted` and there is space. It records each request here and then advances `posted`
 * and `started`. eng_sq_wr() knows nothing of such a request, and it is not counted as fetching.
 */
static inline void
eng_sq_record(const struct eng_sq *sq, uint64_t index, const struct rnic_wr *wr, uint32_t length)
{
	eng_tag_fill(eng_sq_tag(sq, index), wr, length);
}

/*
 * Request `sq.started`, if it may start now; else NULL. Its local keys are good. One whose keys
 * are bad closes the QP, once those before it have succeeded. ENG_OP_LOCAL is run on the way.
 */
const struct rnic_wr *eng_sq_next(struct eng_qp *qp);

/* READs or atomics from request `first` on are starting. */
static inline void
eng_sq_count_fetches(struct eng_sq *sq, uint64_t first, uint32_t count)
{
	if (sq->fetching == 0)
		sq->oldest_fetch = first;
	sq->fetching += count;
}

static inline void
eng_sq_start(struct eng_qp *qp)
{
	struct eng_sq *sq = &qp->sq;

	if (eng_op_fetches(eng_sq_tag(sq, sq->started)->opcode))
		eng_sq_count_fetches(sq, sq->started, 1);
	sq->started++;
}

/* Copy part of a request's message. They fail if a region has gone since the request started. */
enum eng_fault eng_sq_gather(struct eng_qp *qp, const struct rnic_wr *wr, uint32_t offset, void *to,
			     uint32_t length);
enum eng_fault eng_sq_scatter(struct eng_qp *qp, const struct rnic_wr *wr, uint32_t offset,
			      const void *from, uint32_t length);

/* Requests before `end`, which is at most `sq.started`, have succeeded, if they fetch nothing. */
static inline void
eng_sq_ack(struct eng_qp *qp, uint64_t end)
{
	if (end > qp->sq.acked)
		qp->sq.acked = end;
}

/* Request `sq.oldest_fetch` has its whole answer. This acknowledges it and those before it. */
void eng_sq_fetched(struct eng_qp *qp);

/* The first request that has not succeeded. */
static inline uint64_t
eng_sq_done(const struct eng_sq *sq)
{
	return sq->fetching && sq->oldest_fetch < sq->acked ? sq->oldest_fetch : sq->acked;
}

/* Completes what has succeeded. What a full CQ holds back is completed when that is polled. */
void eng_sq_retire(struct eng_qp *qp);

/*
 * Closes the QP with RNIC_EVENT_QP_ERROR. Request `index` gets `status`, and the others that have
 * not succeeded are flushed. `fault` may be ENG_FAULT_NONE.
 */
void eng_sq_fail(struct eng_qp *qp, uint64_t index, enum rnic_status status, enum eng_fault fault);

/* The same with a closure of the link's own making, whose `status` and `fault` the request gets. */
void eng_sq_fail_with(struct eng_qp *qp, uint64_t index, const struct eng_closure *why);

/* As eng_sq_post(), but the QP is not scheduled: the caller runs the link. */
uint16_t eng_sq_append(struct eng_qp *qp, const struct rnic_wr *wr, uint16_t n);

/* The receive queue */

static inline uint32_t
eng_rq_count(const struct eng_rq *rq)
{
	return (uint32_t)(rq->posted - rq->taken);
}

/*
 * For a loop that takes whole messages itself, which it may while the QP is neither `receiving`
 * nor `holding` and the queue has no `limit`. It uses entries from `taken` on, advances `taken`,
 * and pushes the completions. Nothing has checked the entries' keys.
 */
static inline const struct rnic_recv_wr *
eng_rq_entry(const struct eng_rq *rq, uint64_t index)
{
	return &rq->ring[index & rq->mask];
}

enum eng_recv_result {
	ENG_RECV_OK,
	ENG_RECV_EMPTY, /* no receive is posted; the QP is scheduled when one is */
	ENG_RECV_HELD,  /* the CQ is full; the QP is scheduled when it has room */
};

/* Makes `qp->recv` the receive for a new message. One that was never finished is used again. */
enum eng_recv_result eng_recv_begin(struct eng_qp *qp);

/* Fails with ENG_FAULT_TOO_LONG, or for a bad local key. */
enum eng_fault eng_recv_scatter(struct eng_qp *qp, uint32_t offset, const void *from,
				uint32_t length);

/* Completes `qp->recv`, even if the CQ is full. The link fills all but `id` and `qp_num`. */
void eng_recv_finish(struct eng_qp *qp, struct rnic_wc *wc);

/* UC and UD: `qp->recv` fails by itself, so that no message from outside closes the QP. */
void eng_recv_fail_too_long(struct eng_qp *qp);

/*
 * Closes the QP with RNIC_EVENT_QP_ERROR, for a fault in the peer's request of kind `opcode`. If
 * that is a SEND, the receive that it was filling fails with the status that suits `fault`.
 */
void eng_inbound_fail(struct eng_qp *qp, enum rnic_opcode opcode, enum eng_fault fault);

/* The same with a closure of the link's own making, which starts from eng_inbound_closure(). */
struct eng_closure eng_inbound_closure(enum rnic_opcode opcode, enum eng_fault fault);
void eng_inbound_fail_with(struct eng_qp *qp, const struct eng_closure *why);

static inline bool
eng_fault_is_protection(enum eng_fault fault)
{
	return (fault >= ENG_FAULT_KEY && fault <= ENG_FAULT_BOUNDS) || fault == ENG_FAULT_MEMORY;
}

/* The negative errno that goes with a failure in a closure. */
int eng_status_error(enum rnic_status status);

/* The status that the requester gets for a fault that the responder found. */
enum rnic_status eng_remote_status(enum rnic_opcode opcode, enum eng_fault fault);

#endif
