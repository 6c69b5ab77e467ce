/* SPDX-License-Identifier: BSD-3-Clause
 * UDA QPs, which send and receive whole frames: the ILQ and the IEQ.
 */

#include "lan/offload.h"
#include "x722.h"

#define MAC_UNIT    2
#define HEADER_UNIT 4

struct pe_qp *
x722_uda_qp(struct pe *pe, uint64_t id)
{
	struct pe_qp *qp = id < PE_QPS ? pe->qps[id] : NULL;

	return qp != NULL && qp->type == IRDMA_QP_TYPE_UDA ? qp : NULL;
}

static void
trace(const struct pe_qp *qp, const char *what, const struct rnic_tcp_segment *segment)
{
	if (emu_tracing(qp->pe->dev))
		emu_trace(qp->pe->dev,
			  "%s qp=%u src=%s dst=%s vlan=%u flags=%#x seq=%u ack=%u len=%u", what,
			  qp->id, RNIC_ADDR_TEXT(&segment->src), RNIC_ADDR_TEXT(&segment->dst),
			  segment->eth.vlan_tci, segment->flags, segment->seq, segment->ack,
			  segment->length);
}

static bool
is_lost(const struct pe_qp *qp, const struct rnic_tcp_segment *segment)
{
	struct x722 *card = x722_rdma_of(qp->pe)->card;

	if (qp->id != IRDMA_ILQ_ID)
		return false;
	card->frames++;
	for (size_t i = 0; i < X722_MAX_DROPS; i++) {
		if (card->drops[i] == card->frames) {
			trace(qp, "inject drop", segment);
			return true;
		}
	}
	return false;
}

/* Half of the CQ is left to the completions of sends. */
bool
x722_deliver(struct pe_qp *qp, const struct rnic_tcp_segment *segment)
{
	uint8_t frame[RNIC_TCP_MAX_HEADERS + UINT16_MAX], wqe[PE_MAX_WQE],
		cqe[IRDMA_CQE_SIZE] = {0};
	struct pe *pe = qp->pe;
	size_t length;

	if (!pe_cq_is_half_empty(pe, qp->rq.cq) || !pe_peek(pe, &qp->rq, wqe))
		return false;
	if (is_lost(qp, segment))
		return true;
	pe_fetch(qp, &qp->rq, wqe);
	length = rnic_tcp_build(frame, segment);
	if (length > irdma_get(wqe, IRDMAQPSQ_GEN1_FRAG_LEN)) {
		emu_fault(pe->dev, "a receive of QP %u is too short for a frame of %zu bytes",
			  qp->id, length);
		return true;
	}
	trace(qp, "host SEGMENT", segment);
	emu_dma_write(pe->dev, irdma_get(wqe, IRDMAQPSQ_FRAG_TO), frame, length);
	pe_start_cqe(qp, &qp->rq, qp->rq.ring.index * qp->rq.ring.entry_size / IRDMA_QUANTUM, cqe);
	irdma_put(cqe, IRDMACQ_PAYLDLEN, length);
	irdma_put(cqe, IRDMA_UDA_L3PROTO, !rnic_addr_is_ipv4(&segment->dst));
	irdma_put(cqe, IRDMA_VLAN_TAG_VALID, segment->eth.vlan_tci != 0);
	pe_ring_advance(&qp->rq.ring, 1);
	pe_post_cqe(pe, qp->rq.cq, cqe);
	return true;
}

/* Whether the WQE tells the chip where the frame's checksums are. */
static bool
describes(const uint8_t *wqe, const uint8_t *frame, size_t length,
	  const struct rnic_tcp_segment *segment)
{
	bool ipv4 = rnic_addr_is_ipv4(&segment->dst);
	struct rnic_eth eth;
	size_t ip_at = rnic_eth_parse(frame, length, &eth);
	size_t ip_size = ipv4 ? RNIC_IPV4_SIZE : RNIC_IPV6_SIZE;

	return irdma_get(wqe, IRDMA_UDA_QPSQ_MACLEN) * MAC_UNIT == ip_at &&
	       irdma_get(wqe, IRDMA_UDA_QPSQ_IPLEN) * HEADER_UNIT == ip_size &&
	       irdma_get(wqe, IRDMA_GEN1_UDA_QPSQ_L4LEN) * HEADER_UNIT ==
		       segment->data - frame - ip_at - ip_size &&
	       irdma_get(wqe, IRDMA_UDA_QPSQ_L4T) == IRDMA_E_UDA_SQ_L4T_TCP &&
	       irdma_get(wqe, IRDMA_UDA_QPSQ_IIPT) ==
		       (ipv4 ? IRDMA_E_UDA_SQ_IIPT_IPV4_CSUM : IRDMA_E_UDA_SQ_IIPT_IPV6);
}

/* A segment that is looped back is the peer's if a QP has its connection in that direction. */
static void
route(struct pe_qp *qp, struct rnic_tcp_segment *segment, bool loops)
{
	struct x722_rdma *rdma = x722_rdma_of(qp->pe);
	struct x722_conn *conn;

	trace(qp, loops ? "sq LOOPED_SEGMENT" : "sq SEGMENT", segment);
	if (qp->id == IRDMA_ILQ_ID) {
		if (loops)
			memcpy(segment->eth.dst, segment->eth.src, RNIC_MAC_SIZE);
		if (!is_lost(qp, segment))
			x722_host_segment(rdma, segment);
		return;
	}
	conn = x722_conn_find(rdma, &(struct x722_tuple){segment->dst, segment->src});
	if (!loops)
		pe_malformed(qp, &qp->sq, "FPDUs go back with DOLOOPBACK");
	else if (conn != NULL && conn->qp != NULL)
		x722_stream_take(conn->qp, segment);
}

static void
send_frame(struct pe_qp *qp, const uint8_t *wqe)
{
	size_t length = irdma_get(wqe, IRDMAQPSQ_GEN1_FRAG_LEN);
	struct rnic_tcp_segment segment;
	uint8_t frame[ICE_MAX_FRAME_SIZE];

	if (irdma_get(wqe, IRDMAQPSQ_OPCODE) != IRDMAQP_OP_RDMA_SEND || length > sizeof(frame) ||
	    irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT) != 0 || irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG)) {
		pe_malformed(qp, &qp->sq, "it is no SEND of one frame in one fragment");
		return;
	}
	if (emu_dma_read(qp->pe->dev, irdma_get(wqe, IRDMAQPSQ_FRAG_TO), frame, length) < 0)
		return;
	lan_fill_checksums(frame, length);
	if (rnic_tcp_parse(frame, length, &segment) && describes(wqe, frame, length, &segment))
		route(qp, &segment, irdma_get(wqe, IRDMA_UDA_QPSQ_DOLOOPBACK));
	else
		pe_malformed(qp, &qp->sq, "its frame is not the TCP segment that it describes");
}

void
x722_send_frame(struct pe_qp *qp, const uint8_t *wqe)
{
	uint8_t cqe[IRDMA_CQE_SIZE] = {0};

	send_frame(qp, wqe);
	if (!irdma_get(wqe, IRDMAQPSQ_SIGCOMPL))
		return;
	pe_start_cqe(qp, &qp->sq, qp->sq.ring.index, cqe);
	irdma_put(cqe, IRDMACQ_OP, IRDMAQP_OP_RDMA_SEND);
	pe_post_cqe(qp->pe, qp->sq.cq, cqe);
}
