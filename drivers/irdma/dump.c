/* SPDX-License-Identifier: BSD-3-Clause
 * A QP's rings, decoded for people: the WQEs as the card sees them, and the CQEs not yet polled.
 */

#include "wqe.h"

#include <inttypes.h>

#include "pmd/dump.h"

static void
dump_fragments(const struct irdma_queue_pair *qp, const struct irdma_slot *wqe, FILE *out)
{
	bool gen1 = qp->generation == IRDMA_GEN_1;

	for (uint32_t i = irdma_get(wqe, IRDMAQPSQ_IMMDATAFLAG);
	     i <= irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT); i++) {
		const void *fragment = RTE_PTR_ADD(wqe, IRDMA_FRAG_OFFSET(i));
		uint32_t length =
			irdma_get(fragment, gen1 ? IRDMAQPSQ_GEN1_FRAG_LEN : IRDMAQPSQ_FRAG_LEN);
		uint32_t key =
			irdma_get(fragment, gen1 ? IRDMAQPSQ_GEN1_FRAG_STAG : IRDMAQPSQ_FRAG_STAG);

		if (length)
			rnic_dump_sge(irdma_get(fragment, IRDMAQPSQ_FRAG_TO), length, key, out);
	}
}

static void
dump_inline(const struct irdma_queue_pair *qp, const struct irdma_slot *wqe, FILE *out)
{
	size_t start = qp->generation == IRDMA_GEN_1 ? 0 : IRDMA_INLINE_OFFSET;
	size_t first = IRDMA_FRAG_SIZE - start;
	uint8_t bytes[IRDMA_FRAG_SIZE + IRDMA_QUANTUM];

	memcpy(bytes, RTE_PTR_ADD(wqe, start), first);
	memcpy(bytes + first, &wqe[1], IRDMA_QUANTUM);
	rnic_dump_inline(bytes, irdma_get(wqe, IRDMAQPSQ_INLINEDATALEN), out);
}

static uint32_t
quanta_of(const struct irdma_queue_pair *qp, const struct irdma_slot *wqe)
{
	if (!irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG))
		return fragment_quanta(irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT) + 1);
	return inline_quanta(irdma_get(wqe, IRDMAQPSQ_INLINEDATALEN),
			     qp->generation == IRDMA_GEN_1 ? GEN1_RC : GEN2_RC);
}

static void
dump_send(const struct irdma_queue_pair *qp, const struct irdma_slot *wqe,
	  const struct rnic_wq_entry *entry, FILE *out)
{
	static const char *const names[IRDMA_MAX(IRDMAQPSQ_OPCODE) + 1] = {
		[IRDMAQP_OP_RDMA_WRITE] = "WRITE", [IRDMAQP_OP_RDMA_WRITE_SOL] = "WRITE_SOL",
		[IRDMAQP_OP_RDMA_SEND] = "SEND",   [IRDMAQP_OP_RDMA_SEND_SOL_EVENT] = "SEND_SOL",
		[IRDMAQP_OP_RDMA_READ] = "READ",
	};

	fprintf(out, "%s len=%u quanta=%u", names[irdma_get(wqe, IRDMAQPSQ_OPCODE)] ?: "unknown",
		entry->length, quanta_of(qp, wqe));
	if (qp->hw.qp.conf.type == RNIC_QP_UD)
		fprintf(out, " ah=%" PRIu64 " qp=%" PRIu64 " qkey=0x%" PRIx64,
			irdma_get(wqe, IRDMAQPSQ_AHID), irdma_get(wqe, IRDMAQPSQ_DESTQPN),
			irdma_get(wqe, IRDMAQPSQ_DESTQKEY));
	else if (entry->opcode != RNIC_OP_SEND && entry->opcode != RNIC_OP_SEND_IMM)
		fprintf(out, " remote=0x%" PRIx64 "/0x%" PRIx64, irdma_get(wqe, IRDMAQPSQ_REMTO),
			irdma_get(wqe, IRDMAQPSQ_REMSTAG));
	if (irdma_get(wqe, IRDMAQPSQ_IMMDATAFLAG))
		fprintf(out, " imm=0x%" PRIx64, irdma_get(wqe, IRDMAQPSQ_IMMDATA));
	if (irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG))
		dump_inline(qp, wqe, out);
	else
		dump_fragments(qp, wqe, out);
	fputs(irdma_get(wqe, IRDMAQPSQ_SIGCOMPL) ? " completion" : "", out);
	fputs(irdma_get(wqe, IRDMAQPSQ_READFENCE) ? " fence" : "", out);
}

static void
dump_ring(const struct irdma_queue_pair *qp, enum rnic_side side, FILE *out)
{
	const struct rnic_wq *wq = &qp->hw.wq[side];
	const struct irdma_work_ring *ring = &qp->ring[side];

	fprintf(out,
		"%s: %u of %u outstanding, %u quanta, shift %u, next quantum %u, polarity %d\n",
		rnic_side_name(side), rnic_wq_outstanding(wq), wq->depth, ring->size.quanta,
		ring->size.shift, ring->next, ring->valid != 0);
	for (uint64_t at = rnic_dump_first(wq); at != wq->head; at++) {
		const struct rnic_wq_entry *entry = rnic_wq_entry(wq, at);
		struct irdma_slot wqe[IRDMA_MAX_QUANTA_PER_WR + 1] = {0};

		/* A copy, so that whatever the card may have done to it, we read only the ring. */
		memcpy(wqe, &ring->start[entry->span],
		       sizeof(*wqe) *
			       RTE_MIN(1U << ring->size.shift, ring->size.quanta - entry->span));
		rnic_dump_request(wq, at, "quantum", entry->span, out);
		if (side == RNIC_SIDE_SEND) {
			dump_send(qp, wqe, entry, out);
		} else {
			fputs("RECV", out);
			dump_fragments(qp, wqe, out);
		}
		fputc('\n', out);
	}
}

static void
dump_cq(const struct rnic_qp *qp, struct rnic_cq *base, FILE *out)
{
	const struct irdma_completion_queue *cq = irdma_completion_queue(base);
	struct irdma_cq_cursor at = cq->next;
	uint32_t slots = cq->hw.ring_entries;
	bool extension = false;
	uint64_t header;

	fprintf(out, "CQ of the %s: number %u, %u slots, next slot %u, polarity %d\n",
		rnic_side_name(base == qp->conf.cq ? RNIC_SIDE_SEND : RNIC_SIDE_RECV), cq->id,
		slots, at.index, at.valid != 0);
	for (uint32_t i = 0; i < slots; i++, at = irdma_cursor_after(at, slots)) {
		const struct irdma_slot *cqe = &cq->start[at.index];

		if (!irdma_is_new(&cqe->word[IRDMA_HEADER_WORD], at.valid, &header))
			break;
		if (!extension && irdma_get(cqe, IRDMACQ_QPID) == qp->num)
			fprintf(out,
				"  slot %-5u %s quantum=%" PRIu64 " opcode=0x%" PRIx64
				" len=%" PRIu64 " error=%" PRIu64 "/%" PRIu64 "\n",
				at.index, rnic_side_name(IRDMA_GET(IRDMA_CQ_SQ, header)),
				IRDMA_GET(IRDMA_CQ_WQEIDX, header), IRDMA_GET(IRDMACQ_OP, header),
				irdma_get(cqe, IRDMACQ_PAYLDLEN),
				IRDMA_GET(IRDMA_CQ_MAJERR, header),
				IRDMA_GET(IRDMA_CQ_MINERR, header));
		extension = !extension && IRDMA_GET(IRDMA_CQ_EXTCQE, header);
	}
}

void
irdma_dump_rings(struct rnic_qp *qp, FILE *out)
{
	dump_ring(irdma_queue_pair(qp), RNIC_SIDE_SEND, out);
	dump_ring(irdma_queue_pair(qp), RNIC_SIDE_RECV, out);
	dump_cq(qp, qp->conf.cq, out);
	if (qp->conf.recv_cq != qp->conf.cq)
		dump_cq(qp, qp->conf.recv_cq, out);
}
