/* SPDX-License-Identifier: BSD-3-Clause
 * Posting: each burst is one verbs call.
 */

#include <stdlib.h>

#include <rte_branch_prediction.h>
#include <rte_byteorder.h>

#include "base/wr.h"
#include "verbs.h"

#define SEND_SLOT(request) container_of(request, struct verbs_send_slot, wr)
#define RECV_SLOT(request) container_of(request, struct verbs_recv_slot, wr)

/* Which members a request has beside its buffers. Each gets a loop of its own. */
enum form {
	FORM_PLAIN,
	FORM_IMMEDIATE,
	FORM_ATOMIC,
	FORM_DATAGRAM,
	FORM_DATAGRAM_IMMEDIATE,
};

/* The opcode, the flags and the list's length in one word. */
static inline uint32_t
shape_of(const struct rnic_wr *wr)
{
	uint32_t shape;

	memcpy(&shape, &wr->opcode, sizeof(shape));
	return shape;
}

/* Some devices read a length of 0 as 2 GiB, and others check its key, so none may see one. */
static __rte_noinline int
take_buffers(const struct verbs_slot *slot, const struct rnic_sge *given, unsigned int count,
	     struct ibv_sge **list)
{
	const struct verbs_queue *queue = slot->queue;
	unsigned int first = 0, kept = 0;

	*list = (struct ibv_sge *)(uintptr_t)given;
	while (first < count && given[first].length != 0)
		first++;
	if (first == count || count == 1)
		return (int)first;
	*list = &queue->sges[(size_t)slot->index * queue->max_sge];
	(*list)->length = 0; /* libcxgb4 reads it even from an empty list */
	for (unsigned int i = 0; i < count; i++)
		if (given[i].length != 0)
			memcpy(&(*list)[kept++], &given[i], sizeof(**list));
	return (int)kept;
}

static __rte_always_inline void
set_operands(struct ibv_send_wr *out, const struct rnic_wr *wr, enum form form)
{
	if (form == FORM_ATOMIC) {
		out->wr.atomic.remote_addr = wr->remote_addr;
		out->wr.atomic.compare_add = wr->compare_add;
		out->wr.atomic.swap = wr->swap;
		out->wr.atomic.rkey = wr->rkey;
	} else if (form >= FORM_DATAGRAM) {
		out->wr.ud.ah = VERBS_AH(wr->ah)->ah;
		out->wr.ud.remote_qpn = wr->remote_qp_num;
		out->wr.ud.remote_qkey = wr->remote_qkey;
	} else {
		/* The address and the key in one move; what follows them lands in padding. */
		memcpy(&out->wr.rdma, &wr->remote_addr, sizeof(out->wr.rdma));
	}
}

/* What the requests of one shape share: the label, and ibv_send_wr from `num_sge` to `imm_data`. */
struct pattern {
	uint64_t label;
	uint32_t words __attribute__((vector_size(16)));
};

static __rte_always_inline struct pattern
pattern_of(const struct verbs_qp *qp, const struct rnic_wr *wr)
{
	const uint64_t kind = wr->flags & RNIC_WR_SIGNALED ? VERBS_SIGNALED : VERBS_UNSIGNALED;

	return (struct pattern){
		qp->base.num | kind << 32 | (uint64_t)wr->opcode << 40,
		{1, wr->opcode, wr->flags | qp->added_flags[wr->opcode]},
	};
}

static __rte_always_inline void
fill_slot(struct ibv_send_wr *out, const struct rnic_wr *wr, const struct pattern *pattern,
	  enum form form)
{
	set_operands(out, wr, form);
	SEND_SLOT(out)->slot.id = wr->id;
	memcpy(&SEND_SLOT(out)->slot.label, &pattern->label, sizeof(pattern->label));
	out->sg_list = (struct ibv_sge *)(uintptr_t)&wr->sge;
	memcpy(RTE_PTR_ADD(out, offsetof(struct ibv_send_wr, num_sge)), &pattern->words,
	       sizeof(pattern->words));
	if (form == FORM_IMMEDIATE || form == FORM_DATAGRAM_IMMEDIATE)
		out->imm_data = rte_cpu_to_be_32(wr->imm);
}

/*
 * Fills slots from `*out` on, for as long as the requests have the shape of the first and one
 * buffer of 1 to `most` bytes. Returns the first request that has not.
 */
static __rte_always_inline const struct rnic_wr *
fill_run(const struct verbs_qp *qp, struct ibv_send_wr **out, const struct rnic_wr *wr,
	 const struct rnic_wr *end, uint32_t most, enum form form)
{
	const struct pattern pattern = pattern_of(qp, wr);
	const uint32_t shape = shape_of(wr);

	for (; wr != end && shape_of(wr) == shape; wr++) {
		if (form == FORM_ATOMIC ? wr->sge.length != sizeof(uint64_t)
					: wr->sge.length - 1 >= most)
			break;
		if (form >= FORM_DATAGRAM && !wr->ah)
			break;
		fill_slot(*out, wr, &pattern, form);
		*out = (*out)->next;
	}
	return wr;
}

static __rte_always_inline enum form
form_of(const struct verbs_qp *qp, uint32_t opcode_bit)
{
	if (qp->base.conf.type == RNIC_QP_UD)
		return opcode_bit & RNIC_OPS(SEND) ? FORM_DATAGRAM : FORM_DATAGRAM_IMMEDIATE;
	if (opcode_bit & (RNIC_OPS(SEND) | RNIC_OPS(WRITE) | RNIC_OPS(READ)))
		return FORM_PLAIN;
	return opcode_bit & RNIC_OPS_ATOMIC ? FORM_ATOMIC : FORM_IMMEDIATE;
}

static __rte_always_inline const struct rnic_wr *
fill_common(const struct verbs_qp *qp, struct ibv_send_wr **out, const struct rnic_wr *wr,
	    const struct rnic_wr *end)
{
	uint32_t most = qp->base.max_message, bit;

	if (wr->opcode > RNIC_OP_FETCH_ADD || wr->flags & ~RNIC_WR_ALL_FLAGS || wr->list_len)
		return wr;
	bit = qp->base.opcodes & 1U << wr->opcode;
	if (wr->flags & RNIC_WR_INLINE) {
		bit &= ~RNIC_OPS_FETCH;
		most = RTE_MIN(most, qp->base.conf.max_inline);
	}
	if (!bit)
		return wr;
	switch (form_of(qp, bit)) {
	case FORM_PLAIN:
		return fill_run(qp, out, wr, end, most, FORM_PLAIN);
	case FORM_IMMEDIATE:
		return fill_run(qp, out, wr, end, most, FORM_IMMEDIATE);
	case FORM_ATOMIC:
		return fill_run(qp, out, wr, end, most, FORM_ATOMIC);
	case FORM_DATAGRAM:
		return fill_run(qp, out, wr, end, most, FORM_DATAGRAM);
	default:
		return fill_run(qp, out, wr, end, most, FORM_DATAGRAM_IMMEDIATE);
	}
}

/* Lists, empty messages, and whatever is invalid. */
static __rte_noinline bool
fill_any(const struct verbs_qp *qp, struct ibv_send_wr *out, const struct rnic_wr *wr)
{
	struct pattern pattern;

	if (rnic_wr_explain(&qp->base, wr))
		return false;
	pattern = pattern_of(qp, wr);
	fill_slot(out, wr, &pattern, form_of(qp, 1U << wr->opcode));
	out->num_sge = take_buffers(&SEND_SLOT(out)->slot, RNIC_WR_SGES(wr), RNIC_WR_SGE_COUNT(wr),
				    &out->sg_list);
	return true;
}

/* Why a provider refused a valid request. They differ in the sign and choice of their errors. */
static __rte_noinline int
provider_errno(struct verbs_qp *qp, int error)
{
	if (abs(error) == ENOMEM)
		return ENOSPC;
	return qp && verbs_qp_is_closing(qp) ? ENOTCONN : EINVAL;
}

static __rte_always_inline void
advance(struct verbs_queue *queue, struct verbs_slot *head, int count)
{
	queue->head = head;
	verbs_count(&queue->posted, count);
}

/* Takes back the requests from `bad` on. Returns how many of the `count` remain. */
static __rte_noinline uint16_t
withdraw_sends(struct verbs_qp *qp, struct ibv_send_wr *bad, uint16_t count, int error)
{
	struct verbs_queue *queue = &qp->sends;
	uint32_t refused =
		bad ? verbs_queue_distance(queue, &SEND_SLOT(bad)->slot, queue->head->index) + 1
		    : 0;

	if (refused > 0)
		advance(queue, &SEND_SLOT(bad)->slot, -(int)refused);
	qp->unsignaled = queue->depth; /* the request that was to give a completion is lost */
	errno = provider_errno(qp, error);
	return count - refused;
}

/* Posts the `count` filled slots that come before `after`. */
static __rte_always_inline uint16_t
post_sends(struct verbs_qp *qp, struct ibv_send_wr *after, uint16_t count)
{
	struct verbs_queue *queue = &qp->sends;
	struct verbs_send_slot *slots = queue->slots, *next = SEND_SLOT(after);
	struct ibv_send_wr *first = &container_of(queue->head, struct verbs_send_slot, slot)->wr;
	struct ibv_send_wr *last = &(next == slots ? slots + queue->depth : next - 1)->wr;
	struct ibv_send_wr *bad = first;
	int error;

	/* Only a completion frees slots, so every half ring gives one that the program never sees.
	 */
	qp->unsignaled += count;
	if (qp->unsignaled > queue->depth / 2 || last->send_flags & IBV_SEND_SIGNALED) {
		last->send_flags |= IBV_SEND_SIGNALED;
		qp->unsignaled = 0;
	}
	advance(queue, &next->slot, count);
	last->next = NULL;
	error = ibv_post_send(qp->qp, first, &bad);
	last->next = after;
	return unlikely(error) ? withdraw_sends(qp, bad, count, error) : count;
}

static __rte_noinline uint16_t
post_short(struct verbs_qp *qp, struct ibv_send_wr *after, uint16_t count, int refusal)
{
	uint16_t taken = count > 0 ? post_sends(qp, after, count) : 0;

	if (taken == count)
		errno = refusal;
	return taken;
}

uint16_t
verbs_send(struct rnic_qp *base, const struct rnic_wr *wr, uint16_t n)
{
	struct verbs_qp *qp = VERBS_QP(base);
	struct ibv_send_wr *out = &container_of(qp->sends.head, struct verbs_send_slot, slot)->wr;
	const uint32_t room = qp->sends.depth - verbs_queue_used(&qp->sends);
	const struct rnic_wr *next = wr, *end = wr + RTE_MIN((uint32_t)n, room);
	uint16_t count;

	while (next < end) {
		const struct rnic_wr *stop = fill_common(qp, &out, next, end);

		if (unlikely(stop == next)) {
			if (!fill_any(qp, out, stop++))
				break;
			out = out->next;
		}
		next = stop;
	}
	count = next - wr;
	if (unlikely(count < n))
		return post_short(qp, out, count, next < end ? EINVAL : ENOSPC);
	return likely(count > 0) ? post_sends(qp, out, count) : 0;
}

/* Fills up to `n` slots, and sets `*last` to the last of them. */
static __rte_always_inline uint16_t
fill_receives(const struct verbs_queue *queue, struct ibv_recv_wr *out,
	      const struct rnic_recv_wr *first, uint32_t n, struct ibv_recv_wr **last)
{
	const struct rnic_recv_wr *wr = first, *end = first + n;

	for (; wr != end && likely(wr->list_len == 0 && wr->sge.length != 0); wr++) {
		RECV_SLOT(out)->slot.id = wr->id;
		out->sg_list = (struct ibv_sge *)(uintptr_t)&wr->sge;
		out->num_sge = 1;
		*last = out;
		out = out->next;
	}
	for (; wr != end && RNIC_WR_SGE_COUNT(wr) <= queue->max_sge; wr++) {
		RECV_SLOT(out)->slot.id = wr->id;
		out->num_sge = take_buffers(&RECV_SLOT(out)->slot, RNIC_WR_SGES(wr),
					    RNIC_WR_SGE_COUNT(wr), &out->sg_list);
		*last = out;
		out = out->next;
	}
	return wr - first;
}

/* To the SRQ if there is one, and otherwise to the queue's QP. */
static __rte_always_inline uint16_t
post_receives(struct verbs_queue *queue, struct ibv_srq *srq, const struct rnic_recv_wr *wr,
	      uint16_t n, uint32_t room)
{
	struct ibv_recv_wr *first = &container_of(queue->head, struct verbs_recv_slot, slot)->wr;
	struct ibv_recv_wr *last = first, *bad = first, *after;
	uint16_t count = fill_receives(queue, first, wr, RTE_MIN((uint32_t)n, room), &last);
	int refusal = count < room ? EINVAL : ENOSPC, error;

	if (likely(count > 0)) {
		after = last->next;
		last->next = NULL;
		error = srq ? ibv_post_srq_recv(srq, first, &bad)
			    : ibv_post_recv(queue->qp->qp, first, &bad);
		last->next = after;
		if (unlikely(error && bad)) {
			for (count = 0, after = first; after != bad; after = after->next)
				count++;
			refusal = provider_errno(queue->qp, error);
		}
		advance(queue, &RECV_SLOT(after)->slot, count);
	}
	if (unlikely(count < n))
		errno = refusal;
	return count;
}

uint16_t
verbs_recv(struct rnic_qp *base, const struct rnic_recv_wr *wr, uint16_t n)
{
	struct verbs_queue *queue = &VERBS_QP(base)->receives;

	return post_receives(queue, NULL, wr, n, queue->depth - verbs_queue_used(queue));
}

uint16_t
verbs_srq_recv(struct rnic_srq *base, const struct rnic_recv_wr *wr, uint16_t n)
{
	struct verbs_srq *srq = VERBS_SRQ(base);
	uint16_t taken = post_receives(&srq->queue, srq->srq, wr, n, srq->free);

	srq->free -= taken;
	return taken;
}
