/* SPDX-License-Identifier: BSD-3-Clause
 * Polling. A run of CQEs with one header is taken in a loop that looks its QP up once, and that
 * stops at the first CQE which is not exactly the one expected. Such a CQE goes out of line: it has
 * overtaken another, reports an error or is corrupt.
 */

#include "datapath.h"
#include "pmd/burst.h"

/* The bits of a header that say what kind of CQE it is. */
#define CQE_KIND (CQE_SWCQE | CQE_STATUS | CQE_TYPE | CQE_OPCODE)

/* Sets of good kinds, as bit masks. Linux refuses a solicited receive, but silicon may write it. */
#define KIND(kind)    (UINT32_C(1) << (kind))
#define RECEIVE_KINDS (KIND(FW_RI_SEND) | KIND(FW_RI_SEND_WITH_SE) | KIND(FW_RI_WRITE_IMMEDIATE))
#define SEND_KINDS    ((RECEIVE_KINDS | KIND(FW_RI_RDMA_WRITE)) << CQE_TYPE)

/* How far a poll has come. */
struct progress {
	struct cxgb4_cqe *cqe;
	struct rnic_wc *wc;
};

static __rte_always_inline bool
is_kind(uint32_t header, uint32_t kinds)
{
	return (header & CQE_KIND) < 32 && (kinds >> (header & CQE_KIND) & 1);
}

/* The card may change a CQE at any time, so what is checked is read once. */
#define CQE_FIELD(cqe, field) __atomic_load_n(&(cqe)->body.field, __ATOMIC_RELAXED)

/* What does not change within a run. */
struct run {
	__be32 header;
	uint8_t generation;
	const struct cxgb4_cqe *last; /* it ends before this */
};

static __rte_always_inline bool
run_goes_on(const struct run *run, const struct cxgb4_cqe *cqe)
{
	return cqe != run->last && cxgb4_cqe_is_new(cqe, run->generation) &&
	       cqe->body.header == run->header;
}

static __rte_always_inline void
take_sends(struct rnic_hw_qp *qp, const struct run *run, struct progress *at)
{
	struct rnic_wq *sq = &qp->wq[RNIC_SIDE_SEND];
	uint32_t num = qp->qp.num;
	uint64_t tail = sq->tail;

	do {
		uint32_t index = CQE_FIELD(at->cqe, cidx);
		const struct rnic_wq_entry *entry = rnic_wq_entry(sq, index);
		uint64_t before = (uint16_t)(index - tail);

		if (unlikely(before + 1 != entry->span || tail + before >= sq->head))
			break;
		tail += before + 1;
		if (entry->flags & RNIC_WR_SIGNALED)
			rnic_wc_succeed(at->wc++, entry->id, num, entry->opcode, 0);
	} while (run_goes_on(run, ++at->cqe));
	rnic_wq_set_tail(sq, tail);
}

/* READs with nothing before them but sends that get no CQE. */
static __rte_always_inline void
take_reads(struct cxgb4_queue_pair *qp, const struct run *run, struct progress *at)
{
	struct rnic_wq *sq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint64_t tail = sq->tail;

	do {
		const struct rnic_wq_entry *entry = rnic_wq_entry(sq, tail);
		uint64_t read = tail;

		if (unlikely(at->cqe->body.stag == RTE_BE32(T4_STAG_RTR)))
			break;
		while (read != sq->head && entry->opcode != RNIC_OP_READ && entry->span == 0)
			entry = rnic_wq_entry(sq, ++read);
		/* `reads` cannot tell, since a flush retires requests without it. */
		if (unlikely(read == sq->head || entry->opcode != RNIC_OP_READ))
			break;
		tail = read + 1;
		qp->reads--;
		if (entry->flags & RNIC_WR_SIGNALED)
			rnic_wc_succeed(at->wc++, entry->id, qp->hw.qp.num, RNIC_OP_READ,
					entry->length);
	} while (run_goes_on(run, ++at->cqe));
	rnic_wq_set_tail(sq, tail);
}

static __rte_always_inline void
take_receives(struct rnic_hw_qp *qp, const struct run *run, struct progress *at, bool immediate)
{
	struct rnic_wq *rq = &qp->wq[RNIC_SIDE_RECV];
	uint32_t num = qp->qp.num;
	uint64_t tail = rq->tail;

	do {
		const struct rnic_wq_entry *entry = rnic_wq_entry(rq, tail);
		uint32_t length = be32toh(CQE_FIELD(at->cqe, len));

		/* The card checks only four bits of the MSN. */
		if (unlikely(tail == rq->head ||
			     be32toh(at->cqe->body.msn) != (uint32_t)(tail + 1) ||
			     (!immediate && length > entry->length)))
			break;
		tail++;
		rnic_wc_succeed(at->wc, entry->id, num,
				immediate ? RNIC_OP_RECV_WRITE_IMM : RNIC_OP_RECV, length);
		if (immediate) {
			at->wc->flags = RNIC_WC_IMM;
			at->wc->imm = be32toh(at->cqe->body.imm_data32);
		}
		at->wc++;
	} while (run_goes_on(run, ++at->cqe));
	rnic_wq_set_tail(rq, tail);
}

static __rte_always_inline struct cxgb4_queue_pair *
find_qp(const struct cxgb4_completion_queue *cq, uint32_t header, enum rnic_side side)
{
	_Static_assert(offsetof(struct cxgb4_queue_pair, hw) == 0, "NULL stays NULL");
	return (struct cxgb4_queue_pair *)rnic_qp_table_find(&cq->qps, T4_GET(CQE_QPID, header),
							     side, &cq->hw);
}

/* Takes the run of ordinary CQEs that starts at `at` and ends before `last`, which may be empty. */
static __rte_always_inline void
take_run(const struct cxgb4_completion_queue *cq, struct progress *at, const struct cxgb4_cqe *last)
{
	const struct run run = {CQE_FIELD(at->cqe, header), cq->generation, last};
	uint32_t header = be32toh(run.header);
	struct cxgb4_queue_pair *qp;

	if (is_kind(header, RECEIVE_KINDS)) {
		qp = find_qp(cq, header, RNIC_SIDE_RECV);
		if (unlikely(!qp || qp->faulty))
			return;
		if (T4_GET(CQE_OPCODE, header) == FW_RI_WRITE_IMMEDIATE)
			take_receives(&qp->hw, &run, at, true);
		else
			take_receives(&qp->hw, &run, at, false);
		return;
	}
	qp = find_qp(cq, header, RNIC_SIDE_SEND);
	if (unlikely(!qp || qp->irregular))
		return;
	if (is_kind(header, SEND_KINDS))
		take_sends(&qp->hw, &run, at);
	else if ((header & CQE_KIND) == FW_RI_READ_RESP)
		take_reads(qp, &run, at);
}

/* Gives the completions of the finished requests at the tail of a send queue, in their order. */
static struct rnic_wc *
retire_in_order(struct cxgb4_completion_queue *cq, struct cxgb4_queue_pair *qp, struct rnic_wc *wc,
		const struct rnic_wc *wc_end)
{
	struct rnic_wq *sq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint32_t acked = qp->acked, reads_done = qp->reads_done;
	uint64_t tail = sq->tail;

	cq->unfinished = NULL;
	for (; (acked | reads_done) && tail != sq->head; tail++) {
		const struct rnic_wq_entry *entry = rnic_wq_entry(sq, tail);
		bool is_read = entry->opcode == RNIC_OP_READ;

		/* A send that gets no CQE of its own is over when a later READ is. */
		if (is_read ? reads_done == 0 : acked == 0 && entry->span != 0)
			break;
		if (entry->flags & RNIC_WR_SIGNALED) {
			if (wc == wc_end) {
				cq->unfinished = qp;
				break;
			}
			rnic_wc_succeed(wc++, entry->id, qp->hw.qp.num, entry->opcode,
					is_read ? entry->length : 0);
		}
		reads_done -= is_read;
		acked -= acked != 0;
	}
	qp->acked = acked;
	qp->reads_done = reads_done;
	rnic_wq_set_tail(sq, tail);
	return wc;
}

/* Returns false if no READ awaits the CQE, which names none. READs finish in their order. */
static bool
note_read(struct cxgb4_queue_pair *qp)
{
	if (qp->reads == 0)
		return false;
	qp->reads--;
	qp->reads_done++;
	return true;
}

/* Returns false if the CQE's request is not one that awaits it. */
static bool
note_send(struct cxgb4_queue_pair *qp, uint16_t index)
{
	const struct rnic_wq *sq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint32_t covered = (uint16_t)(index - sq->tail) + 1;

	if (covered > rnic_wq_outstanding(sq) || covered <= qp->acked ||
	    rnic_wq_entry(sq, index)->span == 0)
		return false;
	qp->acked = covered;
	return true;
}

static __rte_cold void
take_failure(struct cxgb4_queue_pair *qp, const struct cxgb4_cqe *cqe)
{
	struct t4_cqe body = cqe->body;
	struct cxgb4_error error = cxgb4_explain_cqe(&body);

	qp->faulty = true;
	cxgb4_blame(qp, &body);
	rnic_hw_qp_fault(&qp->hw, error.status, error.text);
}

/* A CQE that names none of this CQ's QPs may have taken the place of any other. */
static __rte_cold void
take_stray(const struct cxgb4_completion_queue *cq, uint32_t num)
{
	const struct rnic_qp_slot *slot = rnic_qp_table_slot(&cq->qps, num);
	/* The card may still write one for a QP that has just been destroyed. */
	bool late = slot && __atomic_load_n(&slot->retired, __ATOMIC_RELAXED) &&
		    !__atomic_load_n(&slot->cq[RNIC_SIDE_SEND], __ATOMIC_RELAXED);

	if (!late && !rnic_hw_cqe_is_stale(&cq->hw, num))
		rnic_hw_distrust(container_of(cq->hw.cq.dev, struct rnic_hw_dev, dev),
				 "the card wrote a completion for a QP that is not on its CQ");
}

static __rte_noinline struct rnic_wc *
take_irregular(struct cxgb4_completion_queue *cq, const struct cxgb4_cqe *cqe, struct rnic_wc *wc,
	       const struct rnic_wc *wc_end)
{
	uint32_t header = be32toh(CQE_FIELD(cqe, header));
	struct cxgb4_queue_pair *sender = find_qp(cq, header, RNIC_SIDE_SEND);
	struct cxgb4_queue_pair *qp = sender ?: find_qp(cq, header, RNIC_SIDE_RECV);
	bool noted = false;

	if (unlikely(!qp)) {
		take_stray(cq, T4_GET(CQE_QPID, header));
		return wc;
	}
	/* The control path hears of a Terminate too. */
	if (unlikely(qp->faulty || T4_GET(CQE_OPCODE, header) == FW_RI_TERMINATE))
		return wc;

	if ((header & CQE_KIND) == FW_RI_READ_RESP) {
		if (CQE_FIELD(cqe, stag) == RTE_BE32(T4_STAG_RTR)) {
			qp->awaits_rtr = false;
			return wc;
		}
		noted = sender && !qp->awaits_rtr && note_read(qp);
	} else if (is_kind(header, SEND_KINDS)) {
		noted = sender && note_send(qp, CQE_FIELD(cqe, cidx));
	}
	if (likely(noted))
		return retire_in_order(cq, qp, wc, wc_end);
	take_failure(qp, cqe);
	return wc;
}

static void
set_pause(struct cxgb4_completion_queue *cq)
{
	size_t batch = cxgb4_cq_credit_batch(cq->hw.ring_entries);

	cq->credited = cq->next;
	cq->pause = cq->next + RTE_MIN(batch, (size_t)(cq->end - cq->next));
}

/* Gives the card back the entries that were taken, and wraps at the ring's end. */
static __rte_noinline void
return_credits(struct cxgb4_completion_queue *cq, uint32_t gts)
{
	/* The CQEs are read before the card may overwrite them. */
	rte_io_rmb();
	cxgb4_ring(&cq->gts, gts | T4_SET(GTS_CIDXINC, cq->next - cq->credited));
	if (cq->next == cq->end) {
		cq->next = cq->start;
		cq->generation ^= CXGB4_GENERATION;
	}
	set_pause(cq);
}

static __rte_always_inline void
move_to(struct cxgb4_completion_queue *cq, struct cxgb4_cqe *cqe)
{
	cq->next = cqe;
	if (unlikely(cqe == cq->pause))
		return_credits(cq, T4_SET(GTS_TIMERREG, SGE_TIMER_UPD_CIDX));
}

static __rte_noinline uint16_t
take_cqes(struct cxgb4_completion_queue *cq, struct rnic_wc *wc, uint16_t n)
{
	struct progress at = {.wc = wc};
	const struct rnic_wc *wc_end = wc + n;

	if (unlikely(cq->unfinished))
		at.wc = retire_in_order(cq, cq->unfinished, wc, wc_end);
	while (at.wc != wc_end && cxgb4_cqe_is_new(cq->next, cq->generation)) {
		/* A CQE of a run gives one completion at most. */
		uintptr_t fitting = (uintptr_t)cq->next + ((uintptr_t)wc_end - (uintptr_t)at.wc) *
								  (sizeof(*at.cqe) / sizeof(*wc));
		uintptr_t last = RTE_MIN(fitting, (uintptr_t)cq->pause);

		at.cqe = cq->next;
		take_run(cq, &at, (const struct cxgb4_cqe *)last);
		if (unlikely(at.cqe == cq->next))
			at.wc = take_irregular(cq, at.cqe++, at.wc, wc_end);
		move_to(cq, at.cqe);
	}
	return (uint16_t)(at.wc - wc);
}

/* Apart from take_cqes(), so that a poll which finds nothing saves no register. */
static uint16_t
poll_burst(struct rnic_cq *base, struct rnic_wc *wc, uint16_t n)
{
	struct cxgb4_completion_queue *cq = cxgb4_completion_queue(base);

	if (cxgb4_cqe_is_new(cq->next, cq->generation) || cq->unfinished)
		return take_cqes(cq, wc, n);
	return 0;
}

static struct cxgb4_cqe *
previous(const struct cxgb4_completion_queue *cq, struct cxgb4_cqe *cqe)
{
	return (cqe == cq->start ? cq->end : cqe) - 1;
}

/* The other CQEs move up over the gaps, towards the newest, and keep their order. */
static void
purge(struct rnic_hw_cq *hw)
{
	struct cxgb4_completion_queue *cq = cxgb4_completion_queue(&hw->cq);
	struct cxgb4_cq_cursor newest = {cq->next, cq->generation};
	struct cxgb4_cqe *from, *to;
	uint32_t waiting = 0, dropped = 0;

	for (; waiting < cq->hw.ring_entries && cxgb4_cqe_is_new(newest.cqe, newest.generation);
	     waiting++)
		cxgb4_cursor_advance(cq, &newest);

	for (from = to = newest.cqe; waiting; waiting--) {
		from = previous(cq, from);
		if (rnic_hw_cqe_is_stale(hw, T4_GET(CQE_QPID, be32toh(from->body.header)))) {
			dropped++;
		} else {
			to = previous(cq, to);
			to->body = from->body;
		}
	}
	for (; dropped; dropped--)
		move_to(cq, cq->next + 1);
}

void
cxgb4_cq_start(struct cxgb4_completion_queue *cq, void *ring, uint32_t entries)
{
	rnic_hw_cq_init(&cq->hw, poll_burst, purge, entries);
	cq->qps = container_of(cq->hw.cq.dev, struct rnic_hw_dev, dev)->qp_table;
	cq->start = ring;
	cq->next = cq->start;
	cq->end = cq->start + entries;
	cq->generation = CXGB4_GENERATION;
	set_pause(cq);
}

int
cxgb4_cq_arm(struct rnic_cq *base, bool solicited_only)
{
	struct cxgb4_completion_queue *cq = cxgb4_completion_queue(base);

	rnic_hw_cq_arm(&cq->hw);
	return_credits(cq, T4_SET(GTS_TIMERREG, SGE_TIMER_RSTRT_CNTR) |
				   T4_SET(GTS_SEINTARM, solicited_only));
	return 0;
}

void
cxgb4_qp_stop(const struct cxgb4_queue_pair *qp)
{
	struct cxgb4_completion_queue *cq = cxgb4_completion_queue(qp->hw.qp.conf.cq);

	if (cq->unfinished == qp)
		cq->unfinished = NULL;
	rnic_hw_qp_disown_cqes(&qp->hw.qp);
}
