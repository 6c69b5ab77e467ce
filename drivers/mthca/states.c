/* SPDX-License-Identifier: BSD-3-Clause
 * Moving a QP through the card's states: reset, init, ready to receive, ready to send, error and
 * reset again (Linux: __mthca_modify_qp()). Each step is a command that takes a context.
 */

#include "mthca.h"
#include "wire/ib.h"

#define DATAGRAM_MTU     2048
#define LOG_MAX_MESSAGE  31
#define USER_SCHED_QUEUE 2 /* Linux's for the RC QPs of programs */
#define LOG_WQE_UNIT     4

#define OPT(name) MTHCA_OPT_##name

static bool
has_datagrams(const struct mthca_qp *qp)
{
	return qp->service == MTHCA_SERVICE_UD || qp->service == MTHCA_SERVICE_MLX;
}

static uint32_t
cq_number(const struct mthca_qp *qp, enum rnic_side side)
{
	return mthca_completion_queue(&qp->path.hw.wq[side].cq->cq)->number;
}

static void
put_rings(void *context, const struct mthca_qp *qp)
{
	const struct mthca_work_ring *ring = qp->path.ring;
	const struct rnic_wq *wq = qp->path.hw.wq;

	mthca_put(context, MTHCA_QPC_WQE_LKEY, qp->buffer.key.value);
	mthca_put(context, MTHCA_QPC_LOG_SQ_SIZE, rte_log2_u32(wq[RNIC_SIDE_SEND].mask + 1));
	mthca_put(context, MTHCA_QPC_LOG_SQ_STRIDE, ring[RNIC_SIDE_SEND].shift - LOG_WQE_UNIT);
	mthca_put(context, MTHCA_QPC_SQ_BASE, ring[RNIC_SIDE_SEND].offset);
	mthca_put(context, MTHCA_QPC_SQ_RECORD, qp->records.low);
	mthca_put(context, MTHCA_QPC_SEND_CQN, cq_number(qp, RNIC_SIDE_SEND));
	mthca_put(context, MTHCA_QPC_LOG_RQ_SIZE, rte_log2_u32(wq[RNIC_SIDE_RECV].mask + 1));
	mthca_put(context, MTHCA_QPC_LOG_RQ_STRIDE, ring[RNIC_SIDE_RECV].shift - LOG_WQE_UNIT);
	mthca_put(context, MTHCA_QPC_RQ_RECORD, qp->records.high);
	mthca_put(context, MTHCA_QPC_RECV_CQN, cq_number(qp, RNIC_SIDE_RECV));
}

/* Starts a context in the inbox, with all that Linux repeats in every step. */
static void *
new_context(const struct mthca_qp *qp, enum mthca_qp_state state, uint32_t optional)
{
	const struct rnic_qp *base = &qp->path.hw.qp;
	struct mthca_hca *hca = mthca_hca(base->dev);
	const struct mthca_table *rdb = &hca->tables[MTHCA_TABLE_RDB];
	void *context = mthca_new_inbox(hca);

	mthca_put(context, MTHCA_QPC_OPTIONAL, optional);
	mthca_put(context, MTHCA_QPC_STATE, state);
	mthca_put(context, MTHCA_QPC_SERVICE, qp->service);
	mthca_put(context, MTHCA_QPC_MIGRATION, MTHCA_QP_MIGRATED);
	mthca_put(context, MTHCA_QPC_DE, 1);
	mthca_put(context, MTHCA_QPC_UAR, hca->uar_index);
	mthca_put(context, MTHCA_QPC_QPN, base->num);
	mthca_put(context, MTHCA_QPC_PD, mthca_pd_number(base->pd));
	mthca_put(context, MTHCA_QPC_ACK_REQ_FREQ, MTHCA_QP_ACK_REQ_FREQ);
	mthca_put(context, MTHCA_QPC_FLIGHT_LIMIT, MTHCA_QP_FLIGHT_LIMIT);
	mthca_put(context, MTHCA_QPC_SEND_WRITE, 1);
	mthca_put(context, MTHCA_QPC_SIGNAL_ALL_SENDS, qp->service == MTHCA_SERVICE_MLX);
	mthca_put(context, MTHCA_QPC_SIGNAL_ALL_RECVS, 1);
	mthca_put(context, MTHCA_QPC_RDB, rdb->base + (uint64_t)base->num * rdb->entry_size);
	put_rings(context, qp);
	if (has_datagrams(qp)) {
		mthca_put(context, MTHCA_QPC_MTU, rnic_ib_mtu_code(DATAGRAM_MTU));
		mthca_put(context, MTHCA_QPC_LOG_MAX_MESSAGE, rte_log2_u32(DATAGRAM_MTU));
	}
	if (qp->service == MTHCA_SERVICE_MLX || state == MTHCA_QP_INIT)
		mthca_put(context, MTHCA_QPC_PORT, hca->port.number);
	return context;
}

#define MOVE(qp, command) move(qp, (struct mthca_call){MTHCA_CMD_##command, #command})

/* Sends the context that is in the inbox. */
static int
move(struct mthca_qp *qp, struct mthca_call call)
{
	struct mthca_hca *hca = mthca_hca(qp->path.hw.qp.dev);
	enum mthca_qp_state state = mthca_get(hca->inbox, MTHCA_QPC_STATE);
	int ret;

	call.in = hca->inbox_iova;
	call.modifier = qp->path.hw.qp.num;
	ret = mthca_call(hca, &call);
	if (ret == 0)
		qp->state = state;
	return ret;
}

/* Regions decide what a peer may write, so a connected QP allows it. Its P_Key is the first. */
int
mthca_qp_to_init(struct mthca_qp *qp)
{
	uint32_t optional =
		OPT(PKEY_INDEX) | (qp->service == MTHCA_SERVICE_MLX ? 0 : OPT(PORT)) |
		(has_datagrams(qp) ? OPT(QKEY)
				   : OPT(REMOTE_READ) | OPT(REMOTE_ATOMIC) | OPT(REMOTE_WRITE));
	void *context = new_context(qp, MTHCA_QP_INIT, optional);

	if (has_datagrams(qp))
		mthca_put(context, MTHCA_QPC_QKEY, qp->path.hw.qp.conf.qkey);
	else
		mthca_put(context, MTHCA_QPC_REMOTE_WRITE, 1);
	return MOVE(qp, RST2INIT_QP);
}

/* Ours, which goes with the send side. The card holds a power of two, so a depth is rounded up. */
void
mthca_put_initiator_depth(void *context, uint32_t depth)
{
	mthca_put(context, MTHCA_QPC_LOG_INITIATOR_DEPTH, rte_log2_u32(depth));
	mthca_put(context, MTHCA_QPC_SEND_READ, depth > 0);
	mthca_put(context, MTHCA_QPC_SEND_ATOMIC, depth > 0);
}

/* The peer's. The field cannot say 0, so then the rights go, but not the one to write. */
void
mthca_put_responder_depth(void *context, uint32_t depth)
{
	mthca_put(context, MTHCA_QPC_LOG_RESPONDER_DEPTH, rte_log2_u32(depth));
	mthca_put(context, MTHCA_QPC_REMOTE_READ, depth > 0);
	mthca_put(context, MTHCA_QPC_REMOTE_ATOMIC, depth > 0);
	mthca_put(context, MTHCA_QPC_REMOTE_WRITE, 1);
}

int
mthca_connect_endpoint(struct rnic_qp *base, const struct rnic_endpoint *peer,
		       const struct rnic_conn_param *param)
{
	static const uint32_t optional[MTHCA_SERVICE_MLX + 1] = {
		[MTHCA_SERVICE_UC] = OPT(PATH),
		[MTHCA_SERVICE_RC] = OPT(PATH) | OPT(RESPONDER_DEPTH) | OPT(REMOTE_READ) |
				     OPT(REMOTE_ATOMIC) | OPT(REMOTE_WRITE) | OPT(RNR_TIMER) |
				     OPT(SCHED_QUEUE),
	};
	struct mthca_qp *qp = mthca_qp(base);
	void *context = new_context(qp, MTHCA_QP_RTR, optional[qp->service]);

	if (!peer)
		return MOVE(qp, INIT2RTR_QP);
	mthca_put(context, MTHCA_QPC_MTU, rnic_ib_mtu_code(base->path_mtu));
	mthca_put(context, MTHCA_QPC_LOG_MAX_MESSAGE, LOG_MAX_MESSAGE);
	mthca_put(context, MTHCA_QPC_RLID, peer->lid);
	mthca_put(context, MTHCA_QPC_REMOTE_QPN, peer->qp_num);
	mthca_put(context, MTHCA_QPC_RECV_PSN, peer->psn);
	if (qp->service == MTHCA_SERVICE_RC) {
		mthca_put(context, MTHCA_QPC_SCHED_QUEUE, USER_SCHED_QUEUE);
		mthca_put(context, MTHCA_QPC_RNR_TIMER, param->rnr_timer);
		mthca_put_responder_depth(context, base->responder_depth);
	}
	return mthca_check_peer(mthca_hca(base->dev), peer) ?: MOVE(qp, INIT2RTR_QP);
}

int
mthca_start_sending(struct rnic_qp *base, const struct rnic_conn_param *param)
{
	struct mthca_qp *qp = mthca_qp(base);
	bool reliable = qp->service == MTHCA_SERVICE_RC;
	void *context =
		new_context(qp, MTHCA_QP_RTS,
			    reliable ? OPT(INITIATOR_DEPTH) | OPT(ACK_TIMEOUT) | OPT(RETRY_COUNT) |
					       OPT(RNR_RETRY) | OPT(ALT_RNR_RETRY)
				     : 0);

	mthca_put(context, MTHCA_QPC_SEND_PSN, base->psn);
	if (reliable) {
		mthca_put(context, MTHCA_QPC_ACK_TIMEOUT, param->ack_timeout);
		mthca_put(context, MTHCA_QPC_RETRY_COUNT, param->retry_count);
		mthca_put(context, MTHCA_QPC_RNR_RETRY, param->rnr_retry);
		mthca_put(context, MTHCA_QPC_ALT_RNR_RETRY, param->rnr_retry);
		mthca_put_initiator_depth(context, base->initiator_depth);
	}
	return MOVE(qp, RTR2RTS_QP);
}

int
mthca_qp_set_qkey(struct rnic_qp *base, uint32_t qkey)
{
	struct mthca_qp *qp = mthca_qp(base);

	mthca_put(new_context(qp, MTHCA_QP_RTS, OPT(QKEY)), MTHCA_QPC_QKEY, qkey);
	return MOVE(qp, RTS2RTS_QP);
}

/* To the error state, and not to reset, since the owner may be ringing its doorbell. */
void
mthca_qp_halt(struct mthca_qp *qp)
{
	struct mthca_hca *hca = mthca_hca(qp->path.hw.qp.dev);

	if (qp->path.hw.released)
		return;
	new_context(qp, MTHCA_QP_ERROR, 0);
	MTHCA_TAKE_BACK(hca, 2ERR_QP, hca->inbox_iova, .modifier = qp->path.hw.qp.num);
	qp->state = MTHCA_QP_ERROR;
	rnic_hw_qp_release(&qp->path.hw);
}

/* Afterwards the card reads none of its WQEs, and writes no CQE for it. */
void
mthca_qp_to_reset(struct mthca_qp *qp)
{
	struct mthca_hca *hca;

	if (qp->state == MTHCA_QP_RESET)
		return;
	hca = mthca_hca(qp->path.hw.qp.dev);
	MTHCA_TAKE_BACK(hca, ERR2RST_QP, .out = hca->outbox_iova, .modifier = qp->path.hw.qp.num,
			.op_modifier = MTHCA_FROM_ANY_STATE);
	qp->state = MTHCA_QP_RESET;
}

/* With no connection manager, there is nobody to tell. */
void
mthca_qp_disconnect(struct rnic_qp *base)
{
	rnic_report_closed(base, &(struct rnic_closure){RNIC_EVENT_DISCONNECTED},
			   "this end disconnected");
	mthca_qp_halt(mthca_qp(base));
}

int
mthca_qp_drain(struct rnic_qp *base, uint64_t deadline __rte_unused)
{
	mthca_qp_halt(mthca_qp(base));
	mthca_qp_to_reset(mthca_qp(base));
	return 0;
}

void
mthca_qp_abort(struct rnic_hw_qp *hw)
{
	static const struct rnic_closure why = {RNIC_EVENT_QP_ERROR, -EIO, RNIC_STATUS_GENERAL};

	/* If the poll saw only a flush, an event may have the reason. */
	mthca_eq_poll(mthca_hca(hw->qp.dev));
	rnic_report_closed(&hw->qp, &why, "the card stopped the QP; a failed completion says why");
	mthca_qp_halt(mthca_qp(&hw->qp));
}
