/* SPDX-License-Identifier: BSD-3-Clause
 * A QP takes a connection over at RTS. The card then only reports what happens to it, and software
 * decides on the Terminate, the FIN or the reset (irdma/hw.c:irdma_process_aeq).
 */

#include "x722.h"

#define MIN_MSS 256

void
x722_describe_event(struct pe_qp *pe_qp, uint8_t *aeqe)
{
	const struct x722_qp *qp = x722_qp_of(pe_qp);
	uint8_t state = pe_qp->state;

	if (qp->was_reset)
		state = IRDMA_QP_STATE_ERROR;
	else if (state == IRDMA_QP_STATE_CLOSING && qp->conn == NULL)
		state = IRDMA_QP_STATE_IDLE;
	irdma_put(aeqe, IRDMA_AEQE_IWSTATE, state);
	irdma_put(aeqe, IRDMA_AEQE_TCPSTATE, qp->tcp_state);
	irdma_put(aeqe, IRDMA_AEQE_Q2DATA, qp->quotes);
}

void
x722_qp_end(struct x722_qp *qp, uint16_t code)
{
	qp->was_reset = code != IRDMA_AE_LLP_CLOSE_COMPLETE;
	qp->tcp_state = qp->was_reset || qp->reported_fin ? IRDMA_TCP_STATE_CLOSED
							  : IRDMA_TCP_STATE_TIME_WAIT;
	qp->pe.has_left_rts = true;
	pe_stop_qp(&qp->pe);
	if (qp->conn != NULL)
		x722_conn_destroy(qp->conn, code == IRDMA_AE_RESET_SENT || !qp->sent_fin);
	qp->conn = NULL;
	if (code != 0)
		pe_post_qp_event(&qp->pe, code, IRDMA_AE_SOURCE_RSVD, 0);
}

/* Linux looks for the FPDU behind a MAC header with no tag. */
static void
quote_last_fpdu(struct x722_qp *qp)
{
	struct rnic_tcp_segment segment = x722_segment(qp->conn, qp->rcv_next);
	uint8_t frame[RNIC_TCP_MAX_HEADERS + X722_QUOTE_SIZE];

	segment.eth.vlan_tci = 0;
	segment.data = qp->quote;
	segment.length = qp->quote_length;
	qp->quotes = emu_dma_write(qp->pe.pe->dev, qp->q2 + IRDMA_Q2_BAD_FRAME_OFFSET, frame,
				   rnic_tcp_build(frame, &segment)) == 0;
}

/* For the faults that only a stream can have; otherwise 0. */
static uint16_t
event_code(uint32_t cause)
{
	static const uint16_t codes[][2] = {
		{RDMAP_TERM_CRC, IRDMA_AE_LLP_RECEIVED_MPA_CRC_ERROR},
		{RDMAP_TERM_DDP_LOCAL, IRDMA_AE_LLP_SEGMENT_TOO_SMALL},
		{RDMAP_TERM_TAGGED_VERSION, IRDMA_AE_DDP_UBE_INVALID_DDP_VERSION},
		{RDMAP_TERM_UNTAGGED_VERSION, IRDMA_AE_DDP_UBE_INVALID_DDP_VERSION},
		{RDMAP_TERM_QUEUE, IRDMA_AE_DDP_UBE_INVALID_QN},
		{RDMAP_TERM_MSN, IRDMA_AE_DDP_INVALID_MSN_GAP_IN_MSN},
		{RDMAP_TERM_OFFSET, IRDMA_AE_DDP_UBE_INVALID_MO},
		{RDMAP_TERM_NO_BUFFER, IRDMA_AE_DDP_UBE_INVALID_MSN_NO_BUFFER_AVAILABLE},
		{RDMAP_TERM_VERSION, IRDMA_AE_RDMAP_ROE_INVALID_RDMAP_VERSION},
		{RDMAP_TERM_OPCODE, IRDMA_AE_RDMAP_ROE_UNEXPECTED_OPCODE},
	};

	for (size_t i = 0; i < RTE_DIM(codes); i++)
		if (codes[i][0] == cause)
			return codes[i][1];
	return 0;
}

void
x722_qp_closed(struct pe_qp *pe_qp, const struct eng_closure *why)
{
	struct x722_qp *qp = x722_qp_of(pe_qp);

	emu_trace(pe_qp->pe->dev, "card QP_STOPPED qpid=%u reason=\"%s\"", pe_qp->id,
		  why->reason ?: "");
	if (why->inbound || why->by_peer)
		quote_last_fpdu(qp);
	if (why->inbound && pe_qp->refusal == 0)
		pe_qp->refusal = event_code(why->link_code);
	if (why->by_peer)
		pe_post_qp_event(pe_qp, IRDMA_AE_LLP_TERMINATE_RECEIVED, IRDMA_AE_SOURCE_RSVD, 0);
	else
		pe_report_error(pe_qp, why);
	qp->quotes = false;
	x722_conn_wake(qp->conn);
}

/* Each returns what is wrong with the hand-over, or NULL. */
static const char *
check_context(struct pe *pe, const struct pe_command *command)
{
	const uint8_t *wqe = command->wqe, *context = command->context;
	uint64_t mac = irdma_get(context, IRDMAQPC_GEN1_SRCMACADDRIDX);
	uint64_t arp = irdma_get(context, IRDMAQPC_ARPIDX);

	if (!irdma_get(wqe, IRDMA_CQPSQ_QP_TOECTXVALID) ||
	    !irdma_get(wqe, IRDMA_CQPSQ_QP_ORDVALID) ||
	    !irdma_get(wqe, IRDMA_CQPSQ_QP_ARPTABIDXVALID))
		return "without TOECTXVALID, ORDVALID and ARPTABIDXVALID";
	if (!irdma_get(context, IRDMAQPC_IWARPMODE) || irdma_get(context, IRDMAQPC_DDP_VER) != 1 ||
	    irdma_get(context, IRDMAQPC_RDMAP_VER) != 1 ||
	    irdma_get(context, IRDMAQPC_TCPSTATE) != IRDMA_TCP_STATE_ESTABLISHED)
		return "without IWARPMODE, version 1 of DDP and RDMAP, and an established TCP";
	if (irdma_get(context, IRDMAQPC_SNDMARKERS) || irdma_get(context, IRDMAQPC_RCVMARKERS))
		return "with markers, which this card lacks";
	if (irdma_get(context, IRDMAQPC_ORDSIZE) > I40IW_MAX_ORD_SIZE ||
	    irdma_get(context, IRDMAQPC_IRDSIZE) > IRDMA_IRD_HW_SIZE_128)
		return "with too large a read depth";
	if (irdma_get(context, IRDMAQPC_SNDMSS) < MIN_MSS ||
	    irdma_get(context, IRDMAQPC_RCVWND) == 0)
		return "with no MSS or receive window";
	if (mac >= X722_LOCAL_MACS || !x722_rdma_of(pe)->local_macs[mac].valid)
		return "with no valid local MAC entry";
	if (arp >= PE_ARPS || !pe->arps[arp].valid)
		return "with no valid ARP entry";
	if (irdma_get(context, IRDMAQPC_QSHANDLE) != X722_QS_HANDLE)
		return "without its VSI's queue set";
	if (irdma_get(context, IRDMAQPC_EXCEPTION_LAN_QUEUE) == IRDMA_ILQ_ID ||
	    x722_uda_qp(pe, irdma_get(context, IRDMAQPC_EXCEPTION_LAN_QUEUE)) == NULL ||
	    irdma_get(context, IRDMAQPC_Q2ADDR) == 0)
		return "with no IEQ or Q2";
	return NULL;
}

static const char *
check_conn(const struct x722_conn *conn, const uint8_t *context, bool has_reply)
{
	if (conn->qp != NULL || !conn->has_mpa || conn->host_fin)
		return "without having had the peer's MPA frame, or after its own FIN";
	if (irdma_get(context, IRDMAQPC_SNDNXT) != conn->host_next ||
	    irdma_get(context, IRDMAQPC_SNDUNA) != conn->host_next ||
	    (uint32_t)irdma_get(context, IRDMAQPC_RCVNXT) != x722_mpa_end(conn))
		return "with wrong sequence numbers";
	if (irdma_get(context, IRDMAQPC_SNDMSS) > conn->peer_mss)
		return "with a larger MSS than the peer's";
	return has_reply == conn->active ? "with an MPA reply at the wrong end" : NULL;
}

/* The acceptor's first WQE. Returns whether the peer must be the first to send an FPDU. */
static bool
send_reply(struct x722_qp *qp, uint8_t wqe[PE_MAX_WQE])
{
	uint32_t key = pe_local_key(&qp->pe, irdma_get(wqe, IRDMAQPSQ_GEN1_FRAG_STAG));
	uint64_t address = irdma_get(wqe, IRDMAQPSQ_FRAG_TO);
	ssize_t length = irdma_get(wqe, IRDMAQPSQ_GEN1_FRAG_LEN);
	const struct eng_region *region = eng_region_check(&qp->pe.engine, key, address, length, 0);
	uint8_t reply[MPA_MAX_FRAME];

	pe_fetch(&qp->pe, &qp->pe.sq, wqe);
	if (region == NULL || length > MPA_MAX_FRAME || irdma_get(wqe, IRDMAQPSQ_SIGCOMPL) ||
	    pe_region_read(region, address - region->start, reply, length) < 0) {
		pe_malformed(&qp->pe, &qp->pe.sq, "it is no unsignalled MPA reply in a region");
		qp->conn->broken = qp->input_ended = true;
	} else if (send(qp->conn->watch.fd, reply, length, MSG_NOSIGNAL) != length) {
		qp->conn->broken = true;
	}
	qp->conn->host_next += length;
	pe_ring_advance(&qp->pe.sq.ring, 1);
	return irdma_get(wqe, IRDMAQPSQ_WAITFORRCVPDU);
}

static void
take_over(struct x722_qp *qp, struct x722_conn *conn, const uint8_t *context, uint8_t *reply)
{
	struct eng_iwarp_conf conf = {
		.buffers = conn->rdma->buffers,
		.crc = !irdma_get(context, IRDMAQPC_RCVNOMPACRC),
		.manual_terminate = true,
		/* An FPDU fills a TCP segment, and needs no padding (RFC 5044 section 4.5). */
		.max_ulpdu = irdma_get(context, IRDMAQPC_SNDMSS) / 4 * 4 - MPA_LENGTH_SIZE -
			     MPA_CRC_SIZE,
	};

	qp->conn = conn;
	conn->qp = qp;
	qp->tcp_state = IRDMA_TCP_STATE_ESTABLISHED;
	qp->ieq_id = irdma_get(context, IRDMAQPC_EXCEPTION_LAN_QUEUE);
	qp->q2 = irdma_get(context, IRDMAQPC_Q2ADDR) << IRDMA_Q2_SHIFT;
	qp->window = irdma_get(context, IRDMAQPC_RCVWND);
	qp->rcv_next = qp->rcv_high = x722_mpa_end(conn);
	pe_start_engine(&qp->pe, RNIC_QP_RC, context);
	qp->pe.engine.initiator_depth = irdma_get(context, IRDMAQPC_ORDSIZE);
	conf.initiator = reply == NULL || !send_reply(qp, reply);
	x722_stream_start(qp, &conf);
}

/* The entry of the quad hash becomes the QP's. The peer may have reset the connection since. */
static bool
enter_rts(struct x722_qp *qp, const struct pe_command *command)
{
	const uint8_t *context = command->context;
	bool ipv4 = irdma_get(context, IRDMAQPC_IPV4);
	struct x722_tuple tuple = {
		pe_address(context + IRDMAQPC_LOCAL_IPADDR_AT, ipv4,
			   irdma_get(context, IRDMAQPC_SRCPORTNUM)),
		pe_address(context + IRDMAQPC_DESTIPADDR_AT, ipv4,
			   irdma_get(context, IRDMAQPC_DESTPORTNUM)),
	};
	struct pe *pe = qp->pe.pe;
	struct x722_filter *filter = x722_find_filter(x722_rdma_of(pe), &tuple);
	struct x722_conn *conn = x722_conn_find(x722_rdma_of(pe), &tuple);
	const char *problem = check_context(pe, command);
	uint8_t wqe[PE_MAX_WQE];
	bool has_reply = pe_peek(pe, &qp->pe.sq, wqe) && irdma_get(wqe, IRDMAQPSQ_STREAMMODE);

	if (problem == NULL && filter == NULL)
		problem = "with a connection that the quad hash lacks";
	if (problem == NULL && conn != NULL)
		problem = check_conn(conn, context, has_reply);
	if (problem != NULL)
		return PE_REFUSE(pe, "QP %u goes to RTS %s", qp->pe.id, problem);
	if (--filter->uses == 0)
		x722_remove_filter(filter);
	qp->pe.state = IRDMA_QP_STATE_RTS;
	if (conn == NULL)
		x722_qp_end(qp, IRDMA_AE_LLP_CONNECTION_RESET);
	else
		take_over(qp, conn, context, has_reply ? wqe : NULL);
	pe_fetch_sends(&qp->pe);
	return true;
}

/* The link quotes the faulty FPDU as software would have, so only the cause is read from Q2. */
static void
terminate(struct x722_qp *qp, enum irdma_term_action action)
{
	rte_be16_t cause;

	qp->wants_fin |=
		action == IRDMAQP_TERM_SEND_TERM_AND_FIN || action == IRDMAQP_TERM_SEND_FIN_ONLY;
	if (action > IRDMAQP_TERM_SEND_TERM_ONLY ||
	    emu_dma_read(qp->pe.pe->dev, qp->q2, &cause, sizeof(cause)) < 0)
		return;
	if (!qp->sent_fin)
		eng_iwarp_terminate(qp->link, be16toh(cause));
	pe_post_qp_event(&qp->pe, IRDMA_AE_TERMINATE_SENT, IRDMA_AE_SOURCE_RSVD, 0);
}

/* What was rung before the command gets its turn before it. */
static void
leave_rts(struct x722_qp *qp, enum irdma_qp_state state, const uint8_t *wqe)
{
	eng_worker_run(&qp->pe.pe->worker);
	qp->pe.state = RTE_MAX(qp->pe.state, (uint8_t)state);
	qp->pe.has_left_rts = true;
	pe_stop_qp(&qp->pe);
	if (qp->conn == NULL)
		return;
	if (state == IRDMA_QP_STATE_TERMINATE)
		terminate(qp, irdma_get(wqe, IRDMA_CQPSQ_QP_TERMACT));
	qp->wants_fin |= state == IRDMA_QP_STATE_CLOSING;
	x722_stream_flush(qp);
	if (irdma_get(wqe, IRDMA_CQPSQ_QP_RESETCON))
		x722_qp_end(qp, IRDMA_AE_RESET_SENT);
	else if (state == IRDMA_QP_STATE_ERROR)
		x722_qp_end(qp, 0);
	else
		x722_conn_wake(qp->conn);
}

/* Linux's ways to end race with each other, so one that comes too late is no fault. */
bool
x722_modify_qp(struct pe *pe, struct pe_command *command)
{
	enum irdma_qp_state state = irdma_get(command->wqe, IRDMA_CQPSQ_QP_NEXTIWSTATE);
	struct pe_qp *qp = pe_modified_qp(pe, command);
	bool ends = state == IRDMA_QP_STATE_CLOSING || state == IRDMA_QP_STATE_TERMINATE;

	if (qp == NULL)
		return false;
	if (qp->type != IRDMA_QP_TYPE_IWARP)
		return PE_REFUSE(pe, "MODIFY_QP names QP %u, which is a UDA QP", qp->id);
	if (state == IRDMA_QP_STATE_RTS && qp->state == IRDMA_QP_STATE_IDLE)
		return enter_rts(x722_qp_of(qp), command);
	if (state == IRDMA_QP_STATE_ERROR || (ends && qp->state != IRDMA_QP_STATE_IDLE))
		leave_rts(x722_qp_of(qp), state, command->wqe);
	else if (state != qp->state)
		return PE_REFUSE(pe, "QP %u cannot go from state %u to %u", qp->id, qp->state,
				 state);
	return true;
}

void
x722_release_qp(struct pe_qp *pe_qp)
{
	struct x722_qp *qp = x722_qp_of(pe_qp);

	if (qp->conn != NULL) {
		x722_stream_flush(qp);
		x722_conn_destroy(qp->conn, true);
	}
	if (qp->link != NULL)
		x722_stream_stop(qp);
}
