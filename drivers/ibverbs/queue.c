/* SPDX-License-Identifier: BSD-3-Clause
 * Sets up the slots of a queue, and counts them.
 */

#include <assert.h>
#include <stdlib.h>

#include "verbs.h"

#define SAME_PLACE(ours, our_member, theirs, their_member)                                        \
	static_assert(offsetof(struct ours, our_member) == offsetof(struct theirs, their_member), \
		      "")
#define SAME_VALUE(ours, theirs) static_assert((int)(ours) == (int)(theirs), "")

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "labels are built as words");
static_assert(sizeof(struct rnic_sge) == sizeof(struct ibv_sge), "");
SAME_PLACE(rnic_sge, length, ibv_sge, length);
SAME_PLACE(rnic_sge, lkey, ibv_sge, lkey);
SAME_PLACE(rnic_wc, qp_num, verbs_slot, label.qp_num);
SAME_PLACE(rnic_wc, status, verbs_slot, label.kind);
SAME_PLACE(rnic_wc, opcode, verbs_slot, label.opcode);
static_assert(offsetof(struct rnic_wc, flags) == offsetof(struct rnic_wc, opcode) + 1, "");
SAME_PLACE(rnic_wc, length, verbs_slot, queue);
SAME_VALUE(RNIC_OP_WRITE, IBV_WR_RDMA_WRITE);
SAME_VALUE(RNIC_OP_WRITE_IMM, IBV_WR_RDMA_WRITE_WITH_IMM);
SAME_VALUE(RNIC_OP_SEND, IBV_WR_SEND);
SAME_VALUE(RNIC_OP_SEND_IMM, IBV_WR_SEND_WITH_IMM);
SAME_VALUE(RNIC_OP_READ, IBV_WR_RDMA_READ);
SAME_VALUE(RNIC_OP_CMP_SWAP, IBV_WR_ATOMIC_CMP_AND_SWP);
SAME_VALUE(RNIC_OP_FETCH_ADD, IBV_WR_ATOMIC_FETCH_AND_ADD);
SAME_VALUE(RNIC_OP_RECV, IBV_WC_RECV);
SAME_VALUE(RNIC_OP_RECV_WRITE_IMM, IBV_WC_RECV_RDMA_WITH_IMM);
SAME_VALUE(RNIC_WR_FENCE, IBV_SEND_FENCE);
SAME_VALUE(RNIC_WR_SIGNALED, IBV_SEND_SIGNALED);
SAME_VALUE(RNIC_WR_SOLICITED, IBV_SEND_SOLICITED);
SAME_VALUE(RNIC_WR_INLINE, IBV_SEND_INLINE);
SAME_VALUE(RNIC_WC_GRH, IBV_WC_GRH);
SAME_VALUE(RNIC_WC_IMM, IBV_WC_WITH_IMM);
SAME_VALUE(RNIC_ACCESS_LOCAL_WRITE, IBV_ACCESS_LOCAL_WRITE);
SAME_VALUE(RNIC_ACCESS_REMOTE_WRITE, IBV_ACCESS_REMOTE_WRITE);
SAME_VALUE(RNIC_ACCESS_REMOTE_READ, IBV_ACCESS_REMOTE_READ);
SAME_VALUE(RNIC_ACCESS_REMOTE_ATOMIC, IBV_ACCESS_REMOTE_ATOMIC);

static void
link_slot(struct verbs_slot *slot, struct verbs_slot *next)
{
	if (slot->label.kind == VERBS_SIGNALED) {
		struct verbs_send_slot *send = container_of(slot, struct verbs_send_slot, slot);

		send->wr.wr_id = (uintptr_t)slot;
		send->wr.next = &container_of(next, struct verbs_send_slot, slot)->wr;
	} else {
		struct verbs_recv_slot *recv = container_of(slot, struct verbs_recv_slot, slot);

		recv->wr.wr_id = (uintptr_t)slot;
		recv->wr.next = &container_of(next, struct verbs_recv_slot, slot)->wr;
	}
}

int
verbs_queue_init(struct verbs_queue *queue, uint32_t depth, uint32_t max_sge,
		 enum verbs_slot_kind kind, struct verbs_qp *qp)
{
	*queue = (struct verbs_queue){.depth = depth, .max_sge = max_sge, .qp = qp};
	queue->slot_size = kind == VERBS_SIGNALED ? sizeof(struct verbs_send_slot)
						  : sizeof(struct verbs_recv_slot);
	queue->slots = calloc(depth + 1, queue->slot_size);
	if (max_sge > 1)
		queue->sges = calloc((size_t)(depth + 1) * max_sge, sizeof(*queue->sges));
	if (!queue->slots || (max_sge > 1 && !queue->sges)) {
		verbs_queue_fini(queue);
		return RNIC_FAIL(ENOMEM, "no memory for a queue of depth %u", depth);
	}
	queue->head = queue->slots;
	for (uint32_t i = 0; i <= depth; i++) {
		struct verbs_slot *slot = queue->head;

		slot->label = (struct verbs_label){qp ? qp->base.num : 0, kind, RNIC_OP_RECV};
		slot->queue = queue;
		slot->index = i;
		queue->done = slot;
		queue->head = verbs_queue_after(queue, slot);
		link_slot(slot, queue->head);
	}
	return 0;
}

void
verbs_queue_fini(struct verbs_queue *queue)
{
	free(queue->slots);
	free(queue->sges);
	queue->slots = queue->sges = NULL;
}

void
verbs_queue_count(const struct verbs_queue *queue, uint64_t *posted, uint64_t *done)
{
	const struct verbs_slot *last_done;

	/* The ring tells nothing of laps, so the two values must be of one moment. */
	do {
		*posted = __atomic_load_n(&queue->posted, __ATOMIC_ACQUIRE);
		last_done = __atomic_load_n(&queue->done, __ATOMIC_ACQUIRE);
	} while (*posted != __atomic_load_n(&queue->posted, __ATOMIC_RELAXED));
	*done = *posted - verbs_queue_distance(queue, last_done, *posted % (queue->depth + 1));
}
