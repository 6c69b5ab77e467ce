/* SPDX-License-Identifier: BSD-3-Clause
 * A QP's rings, decoded for people: the WQEs as the card sees them, and the CQEs not yet polled.
 */

#include "datapath.h"

#include <inttypes.h>

#include "hw/ri_ctrl.h"
#include "pmd/dump.h"

static void
dump_flags(unsigned int flags, FILE *out)
{
	static const struct {
		unsigned int bit;
		const char *name;
	} names[] = {
		{FW_RI_COMPLETION_FLAG, "completion"},
		{FW_RI_SOLICITED_EVENT_FLAG, "solicited"},
		{FW_RI_READ_FENCE_FLAG, "fence"},
	};

	for (size_t i = 0; i < RTE_DIM(names); i++)
		if (flags & names[i].bit)
			fprintf(out, " %s", names[i].name);
}

static void
dump_data(const struct fw_ri_data *data, unsigned int max_sge, FILE *out)
{
	const struct fw_ri_sge *sges = (const struct fw_ri_sge *)(data + 1);

	if (data->op == FW_RI_DATA_IMMD) {
		rnic_dump_inline(data + 1, be32toh(data->immdlen), out);
		return;
	}
	for (unsigned int i = 0; i < be16toh(data->nsge) && i < max_sge; i++)
		rnic_dump_sge(be64toh(sges[i].to), be32toh(sges[i].len), be32toh(sges[i].stag),
			      out);
}

static void
dump_wqe(const union cxgb4_slot *wqe, FILE *out)
{
	const struct fw_ri_rdma_read_wr *read = &wqe->read;

	switch (wqe->hdr.opcode) {
	case FW_RI_RDMA_WRITE_WR:
		fprintf(out, "WRITE len=%u to=0x%" PRIx64 "/0x%x", be32toh(wqe->write.plen),
			(uint64_t)be64toh(wqe->write.to_sink), be32toh(wqe->write.stag_sink));
		if (wqe->hdr.flags & FW_RI_RDMA_WRITE_WITH_IMMEDIATE)
			fprintf(out, " imm=0x%x", be32toh(wqe->write.imm_data32));
		dump_data(&wqe->write.data, T4_MAX_SEND_SGE, out);
		break;
	case FW_RI_SEND_WR:
		fprintf(out, "SEND len=%u", be32toh(wqe->send.plen));
		dump_data(&wqe->send.data, T4_MAX_SEND_SGE, out);
		break;
	case FW_RI_RDMA_READ_WR:
		fprintf(out, "READ len=%u from=0x%" PRIx64 "/0x%x into=0x%" PRIx64 "/0x%x",
			be32toh(read->plen),
			(uint64_t)be32toh(read->to_src_hi) << 32 | be32toh(read->to_src_lo),
			be32toh(read->stag_src),
			(uint64_t)be32toh(read->to_sink_hi) << 32 | be32toh(read->to_sink_lo),
			be32toh(read->stag_sink));
		break;
	case FW_RI_RECV_WR:
		fputs("RECV", out);
		dump_data(&wqe->recv.data, T4_MAX_RECV_SGE, out);
		break;
	default:
		fprintf(out, "opcode=0x%x", wqe->hdr.opcode);
	}
	dump_flags(wqe->hdr.flags, out);
}

static uint32_t
entry_slots(const struct rnic_wq *wq, uint64_t position)
{
	return T4_GET(CXGB4_EXTRA_SLOTS, rnic_wq_entry(wq, position)->flags) + 1;
}

static void
dump_ring(const struct cxgb4_queue_pair *qp, enum rnic_side side, FILE *out)
{
	const struct rnic_wq *wq = &qp->hw.wq[side];
	const struct cxgb4_ring *ring = &qp->ring[side];
	uint32_t size = ring->end - ring->start;
	uint32_t slot = ring->next - ring->start;
	uint64_t first = rnic_dump_first(wq);

	fprintf(out,
		"%s: %u of %u outstanding, %u slots, next slot %u, doorbell BAR2+0x%" PRIx64 "\n",
		rnic_side_name(side), rnic_wq_outstanding(wq), wq->depth, size, slot,
		ring->doorbell.offset);
	for (uint64_t position = first; position != wq->head; position++)
		slot = (slot + size - entry_slots(wq, position)) % size;

	for (uint64_t position = first; position != wq->head; position++) {
		union cxgb4_slot wqe[T4_SQ_NUM_SLOTS] = {0};

		rnic_dump_request(wq, position, "slot", slot, out);
		for (uint32_t i = 0; i < entry_slots(wq, position); i++) {
			wqe[i] = ring->start[slot];
			slot = (slot + 1) % size;
		}
		dump_wqe(wqe, out);
		fputc('\n', out);
	}
}

static void
dump_cqe(const struct t4_cqe *cqe, FILE *out)
{
	static const char *const opcodes[T4_MAX(CQE_OPCODE) + 1] = {
		[FW_RI_RDMA_WRITE] = "WRITE",          [FW_RI_READ_REQ] = "READ_REQ",
		[FW_RI_READ_RESP] = "READ_RESP",       [FW_RI_SEND] = "SEND",
		[FW_RI_SEND_WITH_SE] = "SEND_SE",      [FW_RI_TERMINATE] = "TERMINATE",
		[FW_RI_WRITE_IMMEDIATE] = "WRITE_IMM",
	};
	uint32_t header = be32toh(cqe->header);
	uint32_t opcode = T4_GET(CQE_OPCODE, header);

	fprintf(out, "%s %s status=0x%x", rnic_side_name(T4_GET(CQE_TYPE, header)),
		opcodes[opcode] ? opcodes[opcode] : "unknown", T4_GET(CQE_STATUS, header));
	if (header & CQE_TYPE)
		fprintf(out, " index=%u\n", cqe->cidx);
	else if (opcode == FW_RI_READ_RESP)
		fprintf(out, " stag=0x%x\n", be32toh(cqe->stag));
	else
		fprintf(out, " len=%u msn=%u\n", be32toh(cqe->len), be32toh(cqe->msn));
}

static void
dump_cq(const struct cxgb4_queue_pair *qp, enum rnic_side side, FILE *out)
{
	const struct cxgb4_completion_queue *cq = cxgb4_completion_queue(&qp->hw.wq[side].cq->cq);
	struct cxgb4_cq_cursor at = {cq->next, cq->generation};

	fprintf(out, "CQ of the %s: %u entries, next entry %td, generation %d\n",
		rnic_side_name(side), cq->hw.ring_entries, cq->next - cq->start,
		cq->generation != 0);
	for (uint32_t i = 0; i < cq->hw.ring_entries && cxgb4_cqe_is_new(at.cqe, at.generation);
	     i++) {
		if (T4_GET(CQE_QPID, be32toh(at.cqe->body.header)) == qp->hw.qp.num) {
			fprintf(out, "  entry %-5td ", at.cqe - cq->start);
			dump_cqe(&at.cqe->body, out);
		}
		cxgb4_cursor_advance(cq, &at);
	}
}

void
cxgb4_dump_rings(const struct cxgb4_queue_pair *qp, FILE *out)
{
	dump_ring(qp, RNIC_SIDE_SEND, out);
	dump_ring(qp, RNIC_SIDE_RECV, out);
	dump_cq(qp, RNIC_SIDE_SEND, out);
	if (qp->hw.wq[RNIC_SIDE_RECV].cq != qp->hw.wq[RNIC_SIDE_SEND].cq)
		dump_cq(qp, RNIC_SIDE_RECV, out);
}
