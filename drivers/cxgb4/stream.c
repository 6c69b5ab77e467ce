/* SPDX-License-Identifier: BSD-3-Clause
 * An open connection: MPA's frame from the peer, and the requests that enter and leave RDMA mode
 * (Linux: rdma_init(), rdma_fini() and post_terminate()).
 */

#include <stdlib.h>

#include "conn.h"
#include "hw/ri_ctrl.h"
#include "wire/bytes.h"

static void
take_frame_bytes(struct cxgb4_conn *conn, const uint8_t *bytes, size_t length)
{
	struct cxgb4_handshake *handshake = conn->handshake;
	const char *fault = "the peer sent data before MPA had agreed on it";
	int size = 0;

	if (length <= sizeof(handshake->in) - handshake->in_size) {
		memcpy(handshake->in + handshake->in_size, bytes, length);
		handshake->in_size += length;
		size = mpa_frame_parse(handshake->in, handshake->in_size, conn->active,
				       &handshake->frame, &fault);
	}
	if (size <= 0 || (size_t)size < handshake->in_size)
		cxgb4_conn_give_up(conn, -EPROTO, fault);
	else if ((size_t)size > handshake->in_size)
		return;
	else if (conn->active)
		cxgb4_take_mpa_reply(conn);
	else
		cxgb4_take_mpa_request(conn);
}

bool
cxgb4_conn_take_data(struct cxgb4_conn *conn, const struct cxgb4_message *message)
{
	uint32_t length = be16toh(message->data.len);

	if (conn->state < CXGB4_CONN_AWAITING_REPLY)
		return false;
	if (conn->state == CXGB4_CONN_ABORTING)
		return true;
	cxgb4_tcp_consumed(conn, length);
	if (conn->state <= CXGB4_CONN_AWAITING_REQUEST) {
		/* What is too long for the message is too long for a frame, and is not read. */
		take_frame_bytes(conn, message->bytes + sizeof(message->data), length);
	} else if (conn->state < CXGB4_CONN_FINISHING) {
		cxgb4_conn_report(conn, RNIC_EVENT_QP_ERROR, -EPROTO,
				  "the peer sent data that is no part of MPA");
		cxgb4_conn_abort(conn);
	}
	return true;
}

_Static_assert(sizeof(struct cpl_rx_data) + MPA_MAX_FRAME <=
		       sizeof(((struct cxgb4_message *)0)->bytes),
	       "a message holds a whole frame");

void
cxgb4_describe_peer(const struct cxgb4_conn *conn, struct rnic_peer *peer)
{
	*peer = (struct rnic_peer){.local = conn->local, .addr = conn->peer};
	mpa_peer(&conn->handshake->frame, conn->adapter->hw.dev.info.max_responder_depth, peer);
}

int
cxgb4_reserve_ird(struct cxgb4_conn *conn)
{
	struct cxgb4_adapter *adapter = conn->adapter;
	uint32_t depth = conn->handshake->terms.responder_depth;

	if (depth > adapter->conns->ird_left)
		return CXGB4_FAIL(adapter, ENOSPC,
				  "the card serves %u READs at once, and has %u left; lower the "
				  "connections' responder_depth",
				  adapter->res.max_ird_total, adapter->conns->ird_left);
	adapter->conns->ird_left -= depth;
	conn->ird = depth;
	return 0;
}

static struct fw_ri_wr
rdma_request(const struct cxgb4_conn *conn, enum fw_ri_type type)
{
	bool answered = type != FW_RI_TYPE_TERMINATE;
	struct fw_ri_wr wr;

	memset(&wr, 0, sizeof(wr));
	wr.wr.hi = htobe32(T4_SET(FW_WR_OP, FW_RI_INIT_WR) | (answered ? FW_WR_COMPL : 0));
	wr.wr.lo = htobe32(T4_SET(FW_WR_FLOWID, conn->tid) | T4_LEN16(sizeof(wr)));
	wr.wr.cookie = answered ? CXGB4_COOKIE(CONN, conn->tid) : 0;
	wr.type = type;
	return wr;
}

/* The empty READ with which an initiator says that it is ready. We offer no other kind. */
static void
put_ready_to_receive(struct fw_ri_init *init)
{
	init->read.hdr.opcode = FW_RI_RDMA_READ_WR;
	init->read.hdr.len16 = T4_LEN16(sizeof(init->read));
	init->read.stag_sink = htobe32(T4_STAG_RTR);
	init->read.to_sink_lo = htobe32(1);
	init->read.stag_src = htobe32(T4_STAG_RTR);
	init->read.to_src_lo = htobe32(1);
}

void
cxgb4_rdma_init(struct cxgb4_conn *conn)
{
	const struct mpa_terms *terms = &conn->handshake->terms;
	struct cxgb4_qp *qp = conn->qp;
	const struct rnic_qp *base = &qp->path.hw.qp;
	bool sends_rtr = conn->active && terms->rtr == MPA_RTR_READ;
	uint8_t rtr = terms->rtr == MPA_RTR_READ    ? FW_RI_INIT_P2PTYPE_READ_REQ
		      : terms->rtr == MPA_RTR_WRITE ? FW_RI_INIT_P2PTYPE_RDMA_WRITE
						    : FW_RI_INIT_P2PTYPE_DISABLED;
	struct fw_ri_wr wr = rdma_request(conn, FW_RI_TYPE_INIT);
	struct fw_ri_init *init = &wr.init;

	/* `nrqe` stays 0, as for libcxgb4's QPs: the card counts the RQ's doorbells. */
	init->mpareqbit_p2ptype = T4_SET(FW_RI_WR_MPAREQBIT, conn->active) | rtr;
	init->mpa_attrs = FW_RI_MPA_IETF_ENABLE | (terms->crc ? FW_RI_MPA_CRC_ENABLE : 0);
	init->qp_caps =
		FW_RI_QP_RDMA_READ_ENABLE | FW_RI_QP_RDMA_WRITE_ENABLE | FW_RI_QP_BIND_ENABLE;
	init->pdid = htobe32(cxgb4_pd_id(base->pd));
	init->qpid = htobe32(base->num);
	init->sq_eqid = htobe32(qp->ids[RNIC_SIDE_SEND]);
	init->rq_eqid = htobe32(qp->ids[RNIC_SIDE_RECV]);
	init->scqid = htobe32(cxgb4_cq(base->conf.cq)->id);
	init->rcqid = htobe32(cxgb4_cq(base->conf.recv_cq)->id);
	init->ord_max = htobe32(RTE_MAX(terms->initiator_depth, (uint32_t)sends_rtr));
	init->ird_max = htobe32(terms->responder_depth);
	init->iss = htobe32(conn->send_seq);
	init->irs = htobe32(conn->recv_seq);
	init->hwrqsize = htobe32(qp->rqt_entries);
	init->hwrqaddr = htobe32(qp->rqt - conn->adapter->res.rqt.start);
	if (sends_rtr)
		put_ready_to_receive(init);
	qp->path.awaits_rtr = sends_rtr;
	cxgb4_conn_enter(conn, CXGB4_CONN_INITIALISING, 0);
	cxgb4_post(conn->adapter, CXGB4_EQ_OFFLOAD, &wr, sizeof(wr));
}

void
cxgb4_conn_initialised(struct cxgb4_conn *conn, int status)
{
	struct cxgb4_handshake *handshake = conn->handshake;
	struct rnic_qp *qp;
	struct rnic_peer peer;

	if (status || !conn->qp) {
		cxgb4_conn_give_up(conn, -EIO, "the firmware refused to enter RDMA mode");
		return;
	}
	if (conn->peer_closed && !conn->active) {
		cxgb4_conn_give_up(conn, -ECONNRESET, "the peer has withdrawn its request");
		return;
	}
	if (!conn->active)
		cxgb4_tcp_send(conn, handshake->out, handshake->out_size);
	qp = &conn->qp->path.hw.qp;
	qp->initiator_depth = handshake->terms.initiator_depth;
	qp->responder_depth = handshake->terms.responder_depth;
	cxgb4_describe_peer(conn, &peer);
	free(handshake);
	conn->handshake = NULL;
	cxgb4_conn_enter(conn, CXGB4_CONN_RDMA, RNIC_FOREVER);
	rnic_report_established(qp, &peer);
	if (conn->peer_closed)
		cxgb4_conn_peer_closed(conn);
}

void
cxgb4_rdma_fini(const struct cxgb4_conn *conn)
{
	struct fw_ri_wr wr = rdma_request(conn, FW_RI_TYPE_FINI);

	cxgb4_post(conn->adapter, CXGB4_EQ_OFFLOAD, &wr, sizeof(wr));
}

void
cxgb4_rdma_terminate(const struct cxgb4_conn *conn, enum rdmap_cause cause)
{
	struct fw_ri_wr wr = rdma_request(conn, FW_RI_TYPE_TERMINATE);

	wr.terminate.immdlen = htobe32(sizeof(struct rdmap_terminate));
	rnic_put_be16(wr.terminate.termmsg, cause);
	conn->adapter->counters.terminates_sent++;
	cxgb4_post(conn->adapter, CXGB4_EQ_OFFLOAD, &wr, sizeof(wr));
}
