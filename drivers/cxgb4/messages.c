/* SPDX-License-Identifier: BSD-3-Clause
 * Who gets each message from the card, and the operations that wait for one.
 */

#include "conn.h"

/* An operation that waits for its reply. */
struct cxgb4_call {
	LIST_ENTRY(cxgb4_call) link;
	uint64_t cookie;
	bool answered;
	int status;
};

int
cxgb4_call_for(struct cxgb4_adapter *adapter, uint64_t cookie, const void *wr, size_t size)
{
	uint64_t deadline = rnic_deadline_ms(adapter->timeout_ms);
	struct cxgb4_call call = {.cookie = cookie};

	LIST_INSERT_HEAD(&adapter->calls, &call, link);
	cxgb4_post(adapter, CXGB4_EQ_CONTROL, wr, size);
	while (!call.answered && !adapter->hw.dead && rnic_dev_wait(&adapter->hw.dev, deadline))
		;
	/* The card is not at fault if it was the control thread that did not run. */
	if (!call.answered)
		cxgb4_iq_service(&adapter->iq[CXGB4_IQ_OFFLOAD]);
	LIST_REMOVE(&call, link);

	if (adapter->hw.dead)
		return rnic_hw_refuse(&adapter->hw);
	return call.answered ? call.status : cxgb4_no_answer(adapter, "a work request");
}

int
cxgb4_call(struct cxgb4_adapter *adapter, struct work_request_hdr *wr, size_t size)
{
	wr->hi |= htobe32(FW_WR_COMPL);
	wr->cookie = CXGB4_COOKIE(CALL, ++adapter->call_serial);
	return cxgb4_call_for(adapter, wr->cookie, wr, size);
}

static bool
answer_call(struct cxgb4_adapter *adapter, uint64_t cookie, int status)
{
	struct cxgb4_call *call;

	LIST_FOREACH(call, &adapter->calls, link) {
		if (call->cookie == cookie && !call->answered) {
			call->answered = true;
			call->status = status;
			return true;
		}
	}
	return false;
}

static bool
take_reply(struct cxgb4_adapter *adapter, const struct work_request_hdr *reply)
{
	int status = (int)T4_GET(FW_CMD_RETVAL, be32toh(reply->lo));
	struct cxgb4_conn *conn;

	if (reply->cookie >> 32 != CXGB4_COOKIE_CONN)
		return answer_call(adapter, reply->cookie, status);
	conn = cxgb4_conn_find(adapter, (uint32_t)reply->cookie);
	if (conn && conn->state == CXGB4_CONN_INITIALISING)
		cxgb4_conn_initialised(conn, status);
	else if (conn && conn->state == CXGB4_CONN_FINISHING)
		cxgb4_conn_finished(conn, status);
	return true;
}

static bool
take_error(struct cxgb4_adapter *adapter, const void *data)
{
	const struct rnic_qp_slot *slot;
	struct t4_cqe cqe;

	memcpy(&cqe, data, sizeof(cqe));
	slot = rnic_qp_table_slot(&adapter->hw.qp_table, T4_GET(CQE_QPID, be32toh(cqe.header)));
	if (!slot || !slot->qp)
		return false;
	cxgb4_qp_failed(cxgb4_qp(&slot->qp->qp), &cqe);
	return true;
}

static bool
take_firmware_message(struct cxgb4_adapter *adapter, const struct cpl_fw6_msg *message)
{
	switch (message->type) {
	case FW6_TYPE_CMD_RPL:
		cxgb4_port_news(adapter, message->data);
		return true;
	case FW6_TYPE_WR_RPL:
		return take_reply(adapter, &message->wr_rpl);
	case FW6_TYPE_CQE:
		return take_error(adapter, message->data);
	default:
		return message->type == FW_TYPE_RSSCPL; /* only ever a CPL_SGE_EGR_UPDATE */
	}
}

static bool
take_connection_message(struct cxgb4_conn *conn, const struct cxgb4_message *message)
{
	switch (message->opcode) {
	case CPL_PASS_ESTABLISH:
		return cxgb4_passive_established(conn, &message->establish);
	case CPL_RX_DATA:
		return cxgb4_conn_take_data(conn, message);
	case CPL_RDMA_TERMINATE:
		return cxgb4_conn_terminated(conn, message);
	case CPL_PEER_CLOSE:
		return cxgb4_conn_peer_closed(conn);
	case CPL_CLOSE_CON_RPL:
		return cxgb4_conn_close_acked(conn);
	case CPL_ABORT_REQ_RSS:
		return cxgb4_conn_reset(conn, message->status.status);
	case CPL_ABORT_RPL_RSS:
		return cxgb4_conn_abort_acked(conn);
	default:
		return false;
	}
}

/* Returns false for a message that makes no sense now. */
static bool
dispatch(struct cxgb4_adapter *adapter, const struct cxgb4_message *message)
{
	uint32_t tid = T4_GET(CPL_TID, be32toh(message->ot));
	struct cxgb4_conn *conn;

	switch (message->opcode) {
	case CPL_FW4_MSG:
	case CPL_FW6_MSG:
		return take_firmware_message(adapter, &message->firmware);
	case CPL_FW4_ACK:
	case CPL_SGE_EGR_UPDATE:
		return true;
	case CPL_L2T_WRITE_RPL:
		return cxgb4_l2t_written(adapter, tid % L2T_SIZE, message->l2t.status);
	case CPL_PASS_OPEN_RPL:
	case CPL_CLOSE_LISTSRV_RPL:
		return answer_call(adapter, CXGB4_COOKIE(SERVER, tid), message->status.status);
	case CPL_PASS_ACCEPT_REQ:
		return cxgb4_take_syn(adapter, tid, message);
	case CPL_ACT_ESTABLISH:
		return cxgb4_active_established(adapter, tid, &message->establish);
	case CPL_ACT_OPEN_RPL:
		return cxgb4_active_failed(adapter, tid, &message->open_failed);
	default:
		conn = cxgb4_conn_find(adapter, tid);
		return conn && take_connection_message(conn, message);
	}
}

void
cxgb4_take_message(struct cxgb4_adapter *adapter, const struct cxgb4_message *message)
{
	adapter->counters.messages++;
	if (dispatch(adapter, message))
		return;
	adapter->counters.messages_unexpected++;
	RNIC_LOG(DEBUG, "%s: unexpected message %08x", adapter->hw.dev.info.name,
		 be32toh(message->ot));
}
