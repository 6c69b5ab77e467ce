/* SPDX-License-Identifier: BSD-3-Clause
 * The responder's burst loops. They take whole SENDs straight into a poll's array, and leave
 * anything else, valid or not, to shm_rx_take().
 */

#include "receive.h"

#define MAX_RUN 256U

/* A completion as words. Built member by member, it would go through the stack and stall. */
union completion {
	struct rnic_wc wc;
	uint64_t words[4];
};

/* Where a loop stands. */
struct cursor {
	struct rnic_wc *wc, *end;
	const struct rnic_recv_wr *recv;
	uint64_t header; /* of the next record */
	uint32_t position;
};

static __rte_always_inline void
complete(struct cursor *at, uint32_t qp_num, uint32_t length)
{
	static const union completion opcode = {{.opcode = RNIC_OP_RECV}};
	static const union completion ones = {{.qp_num = 1, .length = 1}};
	const uint64_t words[] = {at->recv->id, opcode.words[1] + qp_num * ones.words[1],
				  length * ones.words[2], 0};

	for (size_t i = 0; i < RTE_DIM(words); i++)
		memcpy(RTE_PTR_ADD(at->wc, i * sizeof(*words)), &words[i], sizeof(*words));
	at->wc++;
	at->recv++;
}

/* Takes the messages that are like the first, and whose receives are. Returns the last header. */
static __rte_always_inline uint64_t
take_run(struct shm_rx *rx, struct cursor *at, struct shm_span span, const enum shm_kind kind)
{
	const struct shm_end end = {.ring = rx->end.ring, .mask = rx->end.mask};
	const uint32_t form = SHM_FORM(at->header), size = shm_short_size(SHM_PAYLOAD(form));
	const uint32_t qp_num = rx->end.conn->qp->conf.num;
	const uint64_t shape = shm_shape(&at->recv->sge);
	uint64_t last = 0;

	shm_prefetch_batch(&end, at->position, at->header);
	do {
		const void *bytes = shm_record_at(&end, at->position) + 1;
		uint32_t length = SHM_PAYLOAD(form);

		if (kind == SHM_MAPPED_SEND &&
		    (!(bytes = shm_follow_reference(rx, bytes, &length)) ||
		     length > RTE_MIN(at->recv->sge.length, SHM_MAX_REFERENCE)))
			break;
		shm_copy(at->recv->sge.addr, bytes, length);
		if (kind == SHM_MAPPED_SEND && shm_requester_closed(rx))
			break;
		complete(at, qp_num, length);
		at->position += size;
		last = at->header;
		if (at->wc == at->end)
			break;
		at->header = shm_load_header(&end, at->position);
	} while ((uint32_t)at->header == form && shm_shape(&at->recv->sge) == shape &&
		 !at->recv->list_len && shm_span_holds(span, (uintptr_t)at->recv->sge.addr));
	return last;
}

static __rte_always_inline bool
fits_loop(uint64_t header, const struct rnic_recv_wr *recv, const enum shm_kind kind)
{
	if (recv->list_len)
		return false;
	if (kind == SHM_MAPPED_SEND)
		return SHM_FORM(header) == shm_header(kind, 0, sizeof(struct shm_reference), 0);
	return (uint16_t)SHM_FORM(header) == kind &&
	       SHM_PAYLOAD(header) <= RTE_MIN(recv->sge.length, SHM_MAX_SHORT);
}

/* Takes up to `most` SENDs of one kind, and returns how many. */
static __rte_always_inline uint32_t
take_sends(struct shm_rx *rx, uint64_t header, uint32_t most, const enum shm_kind kind)
{
	struct shm_conn *conn = rx->end.conn;
	struct eng_qp *qp = conn->qp;
	struct eng_cq *cq = qp->conf.recv_cq;
	struct eng_rq *rq = qp->rq;
	struct cursor at = {cq->direct, NULL, eng_rq_entry(rq, rq->taken), header,
			    rx->end.position};
	uint32_t count = RTE_MIN(shm_plain_receives(qp), most);
	struct shm_span span;

	if (unlikely(count == 0 || qp->conf.type == RNIC_QP_UD))
		return 0;
	at.end = at.wc + count;
	/* With many busy QPs, the receives have left the cache since they were posted. */
	if (conn->worker->task_count > 2)
		for (uint32_t i = 0; i < count; i += SHM_LINE / sizeof(*at.recv))
			__builtin_prefetch(at.recv + i);
	while (at.wc != at.end && fits_loop(at.header, at.recv, kind) &&
	       shm_span_find(&span, qp, &at.recv->sge, RNIC_ACCESS_LOCAL_WRITE) &&
	       (header = take_run(rx, &at, span, kind)))
		conn->heard = SHM_HEARD(header);
	count = (uint32_t)(at.wc - cq->direct);
	cq->direct = at.wc;
	rq->taken += count;
	rx->finished += count;
	rx->end.position = at.position;
	if (unlikely(rx->stalled) && count)
		shm_rx_set_stalled(rx, false);
	return count;
}

static __rte_noinline uint32_t
take_short_sends(struct shm_rx *rx, uint64_t header)
{
	return take_sends(rx, header, UINT32_MAX, SHM_SHORT_SEND);
}

/* A turn's worth, if they are as long as the first. */
static __rte_noinline uint32_t
take_mapped_sends(struct shm_rx *rx, uint64_t header, uint32_t most, uint32_t *moved)
{
	const struct shm_reference *first = (void *)(shm_record_at(&rx->end, rx->end.position) + 1);
	uint32_t length = RTE_MIN(SHM_LOAD(first->length), SHM_MAX_REFERENCE) | 1;
	uint32_t count =
		take_sends(rx, header, RTE_MIN(most, SHM_TURN_BYTES / length), SHM_MAPPED_SEND);

	*moved += count * length;
	return count;
}

/* Takes a SHM_LONE record. Returns false if it stays. */
static __rte_always_inline bool
take_lone(struct shm_rx *rx, uint64_t header, uint32_t *moved)
{
	uint32_t count;

	header &= ~(uint64_t)SHM_LONE;
	if (likely(SHM_KIND(header) == SHM_SHORT_SEND))
		count = take_sends(rx, header, 1, SHM_SHORT_SEND);
	else if (SHM_KIND(header) == SHM_MAPPED_SEND)
		count = take_mapped_sends(rx, header, 1, moved);
	else
		count = shm_rx_take_requests(rx, header, 1, moved);
	if (!count && !shm_rx_take(rx, header, moved))
		return false;
	rx->end.position = RTE_ALIGN_CEIL(rx->end.position, SHM_LINE);
	return true;
}

/* Returns how many records a loop took. */
static uint32_t
take_run_of_any_kind(struct shm_rx *rx, uint64_t header, uint32_t *moved)
{
	if (SHM_KIND(header) == SHM_SHORT_SEND)
		return take_short_sends(rx, header);
	if (SHM_KIND(header) == SHM_MAPPED_SEND)
		return take_mapped_sends(rx, header, MAX_RUN, moved);
	if (header & SHM_LONE)
		return take_lone(rx, header, moved);
	return shm_rx_take_requests(rx, header, MAX_RUN, moved);
}

static __rte_noinline bool
take_records(struct shm_rx *rx, uint64_t header)
{
	const struct eng_cq *cq = rx->end.conn->qp->conf.recv_cq;
	uint32_t moved = 0;

	shm_claim_line(&rx->end.lane->ack);
	for (; header; header = shm_load_header(&rx->end, rx->end.position)) {
		uint32_t count = take_run_of_any_kind(rx, header, &moved);

		moved += count * SHM_HEADER_SIZE;
		if ((count ? eng_cq_satisfied(cq)
			   : header & SHM_LONE || !shm_rx_take(rx, header, &moved)) ||
		    moved >= SHM_TURN_BYTES)
			break;
	}
	if (moved == 0 || rx->refused)
		return moved > 0;
	shm_rx_acknowledge(rx);
	/* The next batch then comes while the program deals with this one. */
	if (header)
		shm_prefetch_batch(&rx->end, rx->end.position, SHM_LOAD(*rx->task.header));
	return true;
}

bool
shm_rx_serve(struct shm_rx *rx)
{
	uint64_t header = shm_load_header(&rx->end, rx->end.position);
	uint32_t moved = 0;

	if (unlikely(rx->refused))
		return false;
	/* In a poll it goes up at once, since looking for the next means waiting for another line.
	 */
	if (!(header & SHM_LONE) || !rx->end.conn->qp->conf.recv_cq->direct)
		return take_records(rx, header);
	if (!take_lone(rx, header, &moved))
		return false;
	shm_rx_acknowledge(rx);
	return true;
}
