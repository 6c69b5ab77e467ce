/* SPDX-License-Identifier: BSD-3-Clause
 * Taking completions.
 */

#include <endian.h>

#include "preload.h"

_Static_assert((int)RNIC_WC_GRH == IBV_WC_GRH && (int)RNIC_WC_IMM == IBV_WC_WITH_IMM &&
		       (int)RNIC_OP_RECV == IBV_WC_RECV &&
		       (int)RNIC_OP_RECV_WRITE_IMM == IBV_WC_RECV_RDMA_WITH_IMM,
	       "rnic numbers these as verbs does");

static const uint8_t send_opcodes[] = {
	[RNIC_OP_WRITE] = IBV_WC_RDMA_WRITE,    [RNIC_OP_WRITE_IMM] = IBV_WC_RDMA_WRITE,
	[RNIC_OP_SEND] = IBV_WC_SEND,           [RNIC_OP_SEND_IMM] = IBV_WC_SEND,
	[RNIC_OP_READ] = IBV_WC_RDMA_READ,      [RNIC_OP_CMP_SWAP] = IBV_WC_COMP_SWAP,
	[RNIC_OP_FETCH_ADD] = IBV_WC_FETCH_ADD,
};

static inline void
convert(const struct rnic_wc *from, struct ibv_wc *to)
{
	*to = (struct ibv_wc){
		.wr_id = from->id,
		.status = from->status,
		.opcode = from->opcode < sizeof(send_opcodes) ? send_opcodes[from->opcode]
							      : from->opcode,
		.vendor_err = from->status ? from->vendor_error : 0,
		.byte_len = from->length,
		.imm_data = htobe32(from->imm),
		.qp_num = from->qp_num,
		.src_qp = from->src_qp_num,
		.wc_flags = from->flags,
		.slid = (uint16_t)from->src_lid,
		.sl = from->sl,
	};
}

/* Gives stand-ins their requests' own ids and opcodes, or drops them. Returns how many are left. */
static int
unmask_stand_ins(struct cq *cq, struct ibv_wc *wc, int count)
{
	int kept = 0;

	for (int i = 0; i < count; i++) {
		struct stand_in *stand_in;

		wc[kept++] = wc[i];
		LIST_FOREACH(stand_in, &cq->stand_ins, link)
			if ((uintptr_t)stand_in == wc[i].wr_id)
				break;
		if (!stand_in)
			continue;
		wc[kept - 1].wr_id = stand_in->wr_id;
		wc[kept - 1].opcode = stand_in->opcode;
		kept -= !stand_in->signaled && wc[i].status == IBV_WC_SUCCESS;
		LIST_REMOVE(stand_in, link);
		free(stand_in);
	}
	return kept;
}

static inline __attribute__((always_inline)) int
poll_device(struct cq *cq, int room, struct ibv_wc *wc)
{
	struct rnic_wc batch[BATCH];
	int taken = 0;

	while (taken < room) {
		int wanted = AT_MOST(room - taken, BATCH);
		int count = rnic_poll_burst(cq->cq, batch, wanted);

		for (int i = 0; i < count; i++)
			convert(&batch[i], &wc[taken + i]);
		taken += LIST_EMPTY(&cq->stand_ins) ? count
						    : unmask_stand_ins(cq, wc + taken, count);
		if (count < wanted)
			break;
	}
	return taken;
}

static int
take_held(struct cq *cq, int room, struct ibv_wc *wc)
{
	uint32_t count = AT_MOST(cq->held_end - cq->held_first, (uint32_t)room);

	memcpy(wc, cq->held + cq->held_first, count * sizeof(*wc));
	cq->held_first += count;
	if (cq->held_first == cq->held_end)
		cq->held_first = cq->held_end = 0;
	return (int)count;
}

int
cq_poll(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	struct cq *self = (struct cq *)cq;
	struct owner *owner;
	int taken = 0;

	if (self->object.inherited)
		return -ENODEV;
	owner = owner_lock(self->owner);
	if (self->held_end && count > 0)
		taken = take_held(self, count, wc);
	taken += poll_device(self, count - taken, wc + taken);
	owner_unlock(owner);
	return taken;
}

/* Makes room for a batch, and one more. */
static int
grow_held(struct cq *cq)
{
	uint32_t count = cq->held_end - cq->held_first, room = 2 * (count + BATCH);
	struct ibv_wc *held;

	if (cq->held_room - cq->held_end > BATCH)
		return 0;
	held = calloc(room, sizeof(*held));
	if (!held)
		return -ENOMEM;
	if (count)
		memcpy(held, cq->held + cq->held_first, count * sizeof(*held));
	free(cq->held);
	cq->held = held;
	cq->held_first = 0;
	cq->held_end = count;
	cq->held_room = room;
	return 0;
}

int
cq_hold_all(struct cq *cq)
{
	int count, ret;

	do {
		ret = grow_held(cq);
		count = ret < 0 ? 0 : poll_device(cq, BATCH, cq->held + cq->held_end);
		cq->held_end += count;
	} while (count > 0);
	return ret;
}

/* It follows all that the device has completed. */
int
cq_append(struct cq *cq, const struct ibv_wc *wc)
{
	int ret = cq_hold_all(cq);

	if (ret < 0)
		return ret;
	cq->held[cq->held_end++] = *wc;
	cq_wake(cq);
	return 0;
}

void
cq_forget_qp(struct cq *cq, const struct qp *qp)
{
	uint32_t kept = cq->held_first;

	for (uint32_t i = cq->held_first; i < cq->held_end; i++)
		if (cq->held[i].qp_num != qp->pub.qp_num)
			cq->held[kept++] = cq->held[i];
	cq->held_end = kept;
	for (struct stand_in *each = LIST_FIRST(&cq->stand_ins), *next; each; each = next) {
		next = LIST_NEXT(each, link);
		if (each->qp == qp) {
			LIST_REMOVE(each, link);
			free(each);
		}
	}
}
