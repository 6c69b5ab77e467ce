/* SPDX-License-Identifier: BSD-3-Clause
 * A QP's rings, decoded for people: the WQEs as the card sees them, and the CQEs not yet polled.
 */

#include "pmd/dump.h"

#include <inttypes.h>

#include "datapath.h"

#define GET(descriptor, field) ((uint32_t)mthca_get(descriptor, field))

static void
dump_data(const struct mthca_data_seg *at, const struct mthca_data_seg *end, FILE *out)
{
	for (; at < end; at++) {
		if (GET(at, MTHCA_DATA_INLINE)) {
			uint32_t room = RTE_PTR_DIFF(end, at) - MTHCA_INLINE_HEADER;

			rnic_dump_inline(&at->lkey, RTE_MIN(GET(at, MTHCA_DATA_LENGTH), room), out);
			return;
		}
		if (be32toh(at->lkey) == MTHCA_INVALID_LKEY)
			return;
		rnic_dump_sge(be64toh(at->addr), be32toh(at->byte_count), be32toh(at->lkey), out);
	}
}

/* Returns where the data segments start. */
static const void *
dump_target(const struct rnic_qp *qp, unsigned int opcode, const void *at, FILE *out)
{
	const struct mthca_atomic_seg *operands = RTE_PTR_ADD(at, sizeof(struct mthca_raddr_seg));

	if (qp->conf.type == RNIC_QP_UD) {
		fprintf(out, " lid=%u qp=%u qkey=0x%x", GET(at, MTHCA_AV_DLID),
			GET(at, MTHCA_UD_DQPN), GET(at, MTHCA_UD_QKEY));
		return RTE_PTR_ADD(at, sizeof(struct mthca_ud_seg));
	}
	if (opcode == MTHCA_OP_SEND || opcode == MTHCA_OP_SEND_IMM)
		return at;
	fprintf(out, " remote=0x%" PRIx64 "/0x%x", mthca_get(at, MTHCA_RADDR_ADDRESS),
		GET(at, MTHCA_RADDR_RKEY));
	if (opcode != MTHCA_OP_CMP_SWAP && opcode != MTHCA_OP_FETCH_ADD)
		return operands;
	fprintf(out, " operand=0x%" PRIx64 " compare=0x%" PRIx64,
		mthca_get(operands, MTHCA_ATOMIC_SWAP_ADD),
		mthca_get(operands, MTHCA_ATOMIC_COMPARE));
	return operands + 1;
}

static void
dump_wqe(const struct mthca_queue_pair *qp, enum rnic_side side, uint64_t position, FILE *out)
{
	static const char *const names[MTHCA_MAX(MTHCA_NEXT_OPCODE) + 1] = {
		[MTHCA_OP_WRITE] = "WRITE",         [MTHCA_OP_WRITE_IMM] = "WRITE_IMM",
		[MTHCA_OP_SEND] = "SEND",           [MTHCA_OP_SEND_IMM] = "SEND_IMM",
		[MTHCA_OP_READ] = "READ",           [MTHCA_OP_CMP_SWAP] = "CMP_SWAP",
		[MTHCA_OP_FETCH_ADD] = "FETCH_ADD",
	};
	const struct mthca_next_seg *link = mthca_wqe(qp, side, position - 1);
	const struct mthca_next_seg *wqe = mthca_wqe(qp, side, position);
	uint32_t opcode = GET(link, MTHCA_NEXT_OPCODE);
	uint32_t size =
		RTE_MIN(GET(link, MTHCA_NEXT_SIZE) * MTHCA_WQE_UNIT, 1U << qp->ring[side].shift);

	if (side == RNIC_SIDE_RECV) {
		fputs("RECV", out);
		dump_data((const void *)(wqe + 1), RTE_PTR_ADD(wqe, size), out);
		return;
	}
	fputs(names[opcode] ?: "unknown", out);
	if (opcode == MTHCA_OP_SEND_IMM || opcode == MTHCA_OP_WRITE_IMM)
		fprintf(out, " imm=0x%x", be32toh(wqe->imm));
	dump_data(dump_target(&qp->hw.qp, opcode, wqe + 1, out), RTE_PTR_ADD(wqe, size), out);
	fputs(GET(wqe, MTHCA_WQE_SIGNALED) ? " completion" : "", out);
	fputs(GET(wqe, MTHCA_WQE_SOLICITED) ? " solicited" : "", out);
	fputs(GET(link, MTHCA_NEXT_FENCE) ? " fence" : "", out);
}

static void
dump_ring(const struct mthca_queue_pair *qp, enum rnic_side side, FILE *out)
{
	const struct mthca_work_ring *ring = &qp->ring[side];
	const struct rnic_wq *wq = &qp->hw.wq[side];

	fprintf(out, "%s: %u of %u outstanding, %u slots of %u bytes, doorbell record %u\n",
		rnic_side_name(side), rnic_wq_outstanding(wq), wq->depth, wq->mask + 1,
		1U << ring->shift, be32toh(ring->record->counter));
	for (uint64_t position = rnic_dump_first(wq); position != wq->head; position++) {
		rnic_dump_request(wq, position, "slot", position & wq->mask, out);
		dump_wqe(qp, side, position, out);
		fputc('\n', out);
	}
}

static void
dump_cq(const struct mthca_queue_pair *qp, enum rnic_side side, FILE *out)
{
	const struct mthca_completion_queue *cq = mthca_completion_queue(&qp->hw.wq[side].cq->cq);

	fprintf(out, "CQ of the %s: number %u, %u entries, next entry %u\n", rnic_side_name(side),
		cq->number, cq->mask + 1, cq->consumed & cq->mask);
	for (uint32_t i = 0; i < cq->mask; i++) {
		uint32_t index = (cq->consumed + i) & cq->mask;
		const struct mthca_cqe *cqe = &cq->ring[index];
		const struct mthca_work_ring *ring;

		if (!mthca_entry_is_ours(cqe))
			break;
		if (GET(cqe, MTHCA_CQE_QPN) != qp->hw.qp.num)
			continue;
		ring = &qp->ring[mthca_cqe_side(cqe)];
		fprintf(out, "  entry %-5u %s slot=%u", index, rnic_side_name(mthca_cqe_side(cqe)),
			(be32toh(cqe->wqe) - ring->offset) >> ring->shift);
		if (mthca_cqe_failed(cqe))
			fprintf(out, " syndrome=0x%x\n", GET(cqe, MTHCA_CQE_SYNDROME));
		else
			fprintf(out, " opcode=0x%x len=%u\n", cqe->opcode,
				be32toh(cqe->byte_count));
	}
}

void
mthca_qp_dump(struct rnic_qp *base, FILE *out)
{
	const struct mthca_queue_pair *qp = mthca_queue_pair(base);

	dump_ring(qp, RNIC_SIDE_SEND, out);
	dump_ring(qp, RNIC_SIDE_RECV, out);
	dump_cq(qp, RNIC_SIDE_SEND, out);
	if (base->conf.recv_cq != base->conf.cq)
		dump_cq(qp, RNIC_SIDE_RECV, out);
}
