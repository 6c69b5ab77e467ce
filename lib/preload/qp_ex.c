/* SPDX-License-Identifier: BSD-3-Clause
 * The extended QP interface: it gathers plain requests, and posts them as one list.
 */

#include <stdalign.h>

#include "preload.h"

#define FIRST_ROOM 16

/* The QP's SGEs follow, and then its inline data. */
struct record {
	struct ibv_send_wr wr;
	bool has_own_data;
	struct ibv_sge sges[];
};

static struct record *
record_at(const struct qp *qp, uint32_t index)
{
	return (struct record *)(qp->batch.records + index * qp->batch.record_size);
}

static char *
own_data(const struct qp *qp, struct record *record)
{
	return (char *)(record->sges + qp->attr.cap.max_send_sge);
}

/* NULL once the batch has failed. */
static struct record *
latest(struct ibv_qp_ex *ex)
{
	struct qp *qp = (struct qp *)ex;

	if (qp->batch.count == 0 && !qp->batch.error)
		qp->batch.error = EINVAL;
	return qp->batch.error ? NULL : record_at(qp, qp->batch.count - 1);
}

static void
add(struct ibv_qp_ex *ex, struct ibv_send_wr wr)
{
	struct qp *qp = (struct qp *)ex;
	struct wr_batch *batch = &qp->batch;

	if (batch->count == batch->room) {
		uint32_t room = 2 * batch->room ?: FIRST_ROOM;
		char *records = batch->count < qp->attr.cap.max_send_wr
					? reallocarray(batch->records, room, batch->record_size)
					: NULL;

		if (!records) {
			batch->error = ENOMEM;
			return;
		}
		batch->records = records;
		batch->room = room;
	}
	wr.wr_id = ex->wr_id;
	wr.send_flags = ex->wr_flags & ~IBV_SEND_INLINE;
	record_at(qp, batch->count)->wr = wr;
	record_at(qp, batch->count++)->has_own_data = false;
}

static void
wr_send(struct ibv_qp_ex *ex)
{
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_SEND});
}

static void
wr_send_imm(struct ibv_qp_ex *ex, __be32 imm)
{
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_SEND_WITH_IMM, .imm_data = imm});
}

static void
wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr)
{
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE, .wr.rdma = {addr, rkey}});
}

static void
wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, __be32 imm)
{
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
				     .imm_data = imm,
				     .wr.rdma = {addr, rkey}});
}

static void
wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr)
{
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_READ, .wr.rdma = {addr, rkey}});
}

static void
wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, uint64_t compare,
		  uint64_t swap)
{
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
				     .wr.atomic = {addr, compare, swap, rkey}});
}

static void
wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, uint64_t addend)
{
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
				     .wr.atomic = {addr, addend, 0, rkey}});
}

static void
wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
	   const struct ibv_mw_bind_info *info)
{
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_BIND_MW, .bind_mw = {mw, rkey, *info}});
}

static void
wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = rkey});
}

static void
wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey)
{
	struct record *record = latest(ex);

	if (record) {
		record->wr.wr.ud.ah = ah;
		record->wr.wr.ud.remote_qpn = qp_num;
		record->wr.wr.ud.remote_qkey = qkey;
	}
}

static void
wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *list)
{
	struct record *record = latest(ex);
	struct qp *qp = (struct qp *)ex;

	if (count > qp->attr.cap.max_send_sge) {
		qp->batch.error = EINVAL;
	} else if (record && count) {
		memcpy(record->sges, list, count * sizeof(*list));
		record->wr.num_sge = (int)count;
	}
}

static void
wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t addr, uint32_t length)
{
	wr_set_sge_list(ex, 1, &(struct ibv_sge){addr, length, lkey});
}

static void
wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_data_buf *list)
{
	struct record *record = latest(ex);
	struct qp *qp = (struct qp *)ex;
	uint32_t length = 0;

	if (!record)
		return;
	for (size_t i = 0; i < count; length += list[i++].length) {
		if (list[i].length > qp->attr.cap.max_inline_data - length) {
			qp->batch.error = EINVAL;
			return;
		}
		memcpy(own_data(qp, record) + length, list[i].addr, list[i].length);
	}
	wr_set_sge(ex, 0, 0, length);
	record->wr.send_flags |= IBV_SEND_INLINE;
	record->has_own_data = true;
}

static void
wr_set_inline_data(struct ibv_qp_ex *ex, void *addr, size_t length)
{
	wr_set_inline_data_list(ex, 1, &(struct ibv_data_buf){addr, length});
}

static void
wr_start(struct ibv_qp_ex *ex)
{
	struct qp *qp = (struct qp *)ex;

	pthread_mutex_lock(&qp->pub.mutex);
	qp->batch.count = 0;
	qp->batch.error = 0;
}

static void
wr_abort(struct ibv_qp_ex *ex)
{
	pthread_mutex_unlock(&ex->qp_base.mutex);
}

static int
wr_complete(struct ibv_qp_ex *ex)
{
	struct qp *qp = (struct qp *)ex;
	struct ibv_send_wr *list = NULL;
	int error = qp->batch.error;

	/* The records no longer move, so now they can point at each other. */
	for (uint32_t i = qp->batch.count; i-- > 0;) {
		struct record *record = record_at(qp, i);

		if (record->has_own_data)
			record->sges[0].addr = (uintptr_t)own_data(qp, record);
		record->wr.sg_list = record->sges;
		record->wr.next = list;
		list = &record->wr;
	}
	if (!error)
		error = post_send_whole(qp, list, qp->batch.count);
	wr_abort(ex);
	return error;
}

uint64_t
qp_extended_ops(void)
{
	uint64_t caps = process.info.caps;

	return IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE |
	       (caps & RNIC_CAP_SEND_IMM ? IBV_QP_EX_WITH_SEND_WITH_IMM : 0) |
	       (caps & RNIC_CAP_WRITE_IMM ? IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM : 0) |
	       (caps & RNIC_CAP_READ ? IBV_QP_EX_WITH_RDMA_READ : 0) |
	       (caps & RNIC_CAP_ATOMIC
			? IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD
			: 0) |
	       (caps & RNIC_CAP_MR_REBIND ? IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV : 0);
}

void
qp_extend(struct qp *qp)
{
	size_t size = sizeof(struct record) + qp->attr.cap.max_send_sge * sizeof(struct ibv_sge) +
		      qp->attr.cap.max_inline_data;
	struct ibv_qp_ex *ex = &qp->ex;

	qp->batch.record_size = (size + alignof(struct record) - 1) & -alignof(struct record);
	ex->wr_start = wr_start;
	ex->wr_complete = wr_complete;
	ex->wr_abort = wr_abort;
	ex->wr_send = wr_send;
	ex->wr_send_imm = wr_send_imm;
	ex->wr_rdma_write = wr_rdma_write;
	ex->wr_rdma_write_imm = wr_rdma_write_imm;
	ex->wr_rdma_read = wr_rdma_read;
	ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ex->wr_bind_mw = wr_bind_mw;
	ex->wr_local_inv = wr_local_inv;
	ex->wr_set_ud_addr = wr_set_ud_addr;
	ex->wr_set_sge = wr_set_sge;
	ex->wr_set_sge_list = wr_set_sge_list;
	ex->wr_set_inline_data = wr_set_inline_data;
	ex->wr_set_inline_data_list = wr_set_inline_data_list;
}

struct ibv_qp_ex *
ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	struct ibv_qp_ex *ex = &((struct qp *)qp)->ex;

	return ex->wr_start ? ex : NULL;
}
