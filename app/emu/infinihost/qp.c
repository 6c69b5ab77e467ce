/* SPDX-License-Identifier: BSD-3-Clause
 * A QP's context and states. One in RESET does not exist here.
 */

#include "base/loop.h"
#include "infinihost.h"

/* Receives have no doorbell, so the card looks this often for new ones to flush. */
#define SWEEP_NS (5 * RNIC_NS_PER_MS)

/* Beyond enum mthca_qp_optional: fields that only one transition sets. */
#define AT_RTR        (1U << 30)
#define AT_RTS        (1U << 31)
#define REMOTE_RIGHTS (MTHCA_OPT_REMOTE_READ | MTHCA_OPT_REMOTE_WRITE | MTHCA_OPT_REMOTE_ATOMIC)

static const struct {
	uint32_t group;
	uint32_t fields[12];
} groups[] = {
	{MTHCA_OPT_REMOTE_READ, {MTHCA_QPC_REMOTE_READ}},
	{MTHCA_OPT_REMOTE_WRITE, {MTHCA_QPC_REMOTE_WRITE}},
	{MTHCA_OPT_REMOTE_ATOMIC, {MTHCA_QPC_REMOTE_ATOMIC}},
	{MTHCA_OPT_PKEY_INDEX, {MTHCA_QPC_PKEY_INDEX}},
	{MTHCA_OPT_PORT, {MTHCA_QPC_PORT}},
	{MTHCA_OPT_QKEY, {MTHCA_QPC_QKEY}},
	{MTHCA_OPT_RNR_TIMER, {MTHCA_QPC_RNR_TIMER}},
	{AT_RTR,
	 {MTHCA_QPC_MTU, MTHCA_QPC_LOG_MAX_MESSAGE, MTHCA_QPC_REMOTE_QPN, MTHCA_QPC_RECV_PSN,
	  MTHCA_QPC_RNR_TIMER, MTHCA_QPC_LOG_RESPONDER_DEPTH, MTHCA_QPC_RDB}},
	{AT_RTR,
	 {MTHCA_QPC_GRH, MTHCA_QPC_PATH_BITS, MTHCA_QPC_RLID, MTHCA_QPC_GID_INDEX,
	  MTHCA_QPC_STATIC_RATE, MTHCA_QPC_HOP_LIMIT, MTHCA_QPC_SL, MTHCA_QPC_TCLASS,
	  MTHCA_QPC_FLOW_LABEL, MTHCA_U64(MTHCA_QPC_RGID), MTHCA_U64(MTHCA_QPC_RGID + 8)}},
	{AT_RTS,
	 {MTHCA_QPC_SEND_PSN, MTHCA_QPC_ACK_TIMEOUT, MTHCA_QPC_RETRY_COUNT, MTHCA_QPC_RNR_RETRY,
	  MTHCA_QPC_LOG_INITIATOR_DEPTH, MTHCA_QPC_SEND_READ, MTHCA_QPC_SEND_ATOMIC}},
};

static const struct transition {
	uint16_t opcode;
	enum mthca_qp_state from, to;
	uint32_t required, optional;
} transitions[] = {
	{MTHCA_CMD_RST2INIT_QP, MTHCA_QP_RESET, MTHCA_QP_INIT},
	{MTHCA_CMD_INIT2INIT_QP, MTHCA_QP_INIT, MTHCA_QP_INIT, 0,
	 REMOTE_RIGHTS | MTHCA_OPT_QKEY | MTHCA_OPT_PKEY_INDEX | MTHCA_OPT_PORT},
	{MTHCA_CMD_INIT2RTR_QP, MTHCA_QP_INIT, MTHCA_QP_RTR, AT_RTR,
	 REMOTE_RIGHTS | MTHCA_OPT_QKEY | MTHCA_OPT_PKEY_INDEX},
	{MTHCA_CMD_RTR2RTS_QP, MTHCA_QP_RTR, MTHCA_QP_RTS, AT_RTS,
	 REMOTE_RIGHTS | MTHCA_OPT_QKEY | MTHCA_OPT_RNR_TIMER},
	{MTHCA_CMD_RTS2RTS_QP, MTHCA_QP_RTS, MTHCA_QP_RTS, 0,
	 REMOTE_RIGHTS | MTHCA_OPT_QKEY | MTHCA_OPT_RNR_TIMER},
};

static const char *const state_names[] = {
	[MTHCA_QP_RESET] = "RESET", [MTHCA_QP_INIT] = "INIT",   [MTHCA_QP_RTR] = "RTR",
	[MTHCA_QP_RTS] = "RTS",     [MTHCA_QP_ERROR] = "ERROR",
};

/* 0 or 1 if the QP stands for QP0 or QP1, and otherwise its own number. */
static uint32_t
number_on_the_wire(const struct ih *card, uint32_t qpn)
{
	for (uint32_t special = 0; special < MTHCA_SPECIAL_QPS; special++)
		if (card->chip.special_qps[special] == qpn)
			return special;
	return qpn;
}

static int
check_port(struct ih *card, const uint8_t *context)
{
	if (GET(context, QPC_PORT) != IH_PORT || GET(context, QPC_PKEY_INDEX) >= IH_PKEYS ||
	    GET(context, QPC_GID_INDEX) >= IH_GIDS)
		return IH_BAD_PARAM(card, "there is no such port, P_Key index or GID index");
	return MTHCA_STATUS_OK;
}

static void
plan_queues(struct ih_qp *qp)
{
	const uint8_t *context = qp->context;
	uint32_t lkey = GET(context, QPC_WQE_LKEY), pd = GET(context, QPC_PD),
		 uar = GET(context, QPC_UAR);
	uint64_t base = GET(context, QPC_WQE_BASE) << 32;

	qp->sq = (struct ih_ring){base | GET(context, QPC_SQ_BASE), lkey, pd,
				  1U << GET(context, QPC_LOG_SQ_SIZE),
				  MTHCA_WQE_UNIT << GET(context, QPC_LOG_SQ_STRIDE)};
	qp->rq.ring = (struct ih_ring){base | GET(context, QPC_RQ_BASE), lkey, pd,
				       1U << GET(context, QPC_LOG_RQ_SIZE),
				       MTHCA_WQE_UNIT << GET(context, QPC_LOG_RQ_STRIDE)};
	qp->sq_record =
		(struct ih_record){uar, GET(context, QPC_SQ_RECORD), qp->number, MTHCA_RECORD_SQ};
	qp->rq.record =
		(struct ih_record){uar, GET(context, QPC_RQ_RECORD), qp->number, MTHCA_RECORD_RQ};
}

static int
check_new(struct ih *card, struct ih_qp *qp)
{
	bool special = number_on_the_wire(card, qp->number) < MTHCA_SPECIAL_QPS;
	const uint8_t *context = qp->context;
	int status =
		ih_check_free(card, IH_QP, qp->number) ?: ih_check_free(card, IH_EQP, qp->number);

	if (status != MTHCA_STATUS_OK)
		return status;
	if (GET(context, QPC_QPN) != qp->number)
		return IH_BAD_PARAM(card, "the context is not QP %u's", qp->number);
	if (!(ih_operations[MTHCA_OP_SEND].services >> qp->service & 1) ||
	    special != (qp->service == MTHCA_SERVICE_MLX))
		return IH_BAD_PARAM(card, "QP %u cannot have service %d", qp->number, qp->service);
	if (!GET(context, QPC_SIGNAL_ALL_RECVS))
		return IH_BAD_PARAM(card, "without SIGNAL_ALL_RECVS, receives would not complete");
	if ((qp->send_cq = ih_require(card, IH_CQ, GET(context, QPC_SEND_CQN))) == NULL ||
	    (qp->recv_cq = ih_require(card, IH_CQ, GET(context, QPC_RECV_CQN))) == NULL ||
	    (GET(context, QPC_HAS_SRQ) &&
	     (qp->srq = ih_require(card, IH_SRQ, GET(context, QPC_SRQN))) == NULL))
		return MTHCA_STATUS_BAD_RES_STATE;
	status = check_port(card, context) ?: ih_check_work_queue(card, &qp->sq, &qp->sq_record);
	return status != MTHCA_STATUS_OK || qp->srq != NULL
		       ? status
		       : ih_check_work_queue(card, &qp->rq.ring, &qp->rq.record);
}

/* What may change in any state. */
static void
apply_context(struct ih_qp *qp)
{
	qp->eng.qkey = GET(qp->context, QPC_QKEY);
	qp->eng.remote_access = GET(qp->context, QPC_REMOTE_READ) * RNIC_ACCESS_REMOTE_READ |
				GET(qp->context, QPC_REMOTE_WRITE) * RNIC_ACCESS_REMOTE_WRITE |
				GET(qp->context, QPC_REMOTE_ATOMIC) * RNIC_ACCESS_REMOTE_ATOMIC;
	qp->link.responder.rnr_timer = GET(qp->context, QPC_RNR_TIMER);
}

static void
count_user(struct ih_qp *qp, int change)
{
	qp->send_cq->users += change;
	qp->recv_cq->users += change;
	if (qp->srq != NULL)
		qp->srq->users += change;
}

static int
create(struct ih *card, uint32_t qpn, const uint8_t *context)
{
	struct ih_qp *qp = emu_alloc(card->dev, sizeof(*qp));
	int status;

	*qp = (struct ih_qp){.card = card,
			     .number = qpn,
			     .state = MTHCA_QP_INIT,
			     .service = GET(context, QPC_SERVICE)};
	memcpy(qp->context, context, sizeof(qp->context));
	plan_queues(qp);
	status = check_new(card, qp);
	if (status != MTHCA_STATUS_OK) {
		free(qp);
		return status;
	}
	if (eng_qp_init(&card->eng, &qp->eng,
			&(struct eng_qp_conf){
				.worker = &card->worker,
				.send_cq = &qp->send_cq->eng,
				.recv_cq = &qp->recv_cq->eng,
				.srq = qp->srq != NULL ? &qp->srq->eng : NULL,
				.type = qp->service == MTHCA_SERVICE_RC   ? RNIC_QP_RC
					: qp->service == MTHCA_SERVICE_UC ? RNIC_QP_UC
									  : RNIC_QP_UD,
				.num = number_on_the_wire(card, qpn),
				.pd = qp->sq.pd,
				.send_depth = qp->sq.size,
				.recv_depth = 1,
				.max_send_sge = qp->sq.stride / MTHCA_WQE_UNIT,
				.max_recv_sge = IH_MAX_SEGMENTS,
				.max_inline = qp->sq.stride,
			}) < 0)
		emu_out_of_memory(card->dev);
	if (qp->service == MTHCA_SERVICE_UD)
		qp->paths = emu_alloc(card->dev, qp->sq.size * sizeof(*qp->paths));
	apply_context(qp);
	count_user(qp, 1);
	ih_insert(card, IH_QP, qpn, qp);
	ih_insert(card, IH_EQP, qpn, qp);
	return MTHCA_STATUS_OK;
}

void
ih_qp_free(struct ih_qp *qp)
{
	eng_qp_fini(&qp->eng);
	eng_roce_fini(&qp->link);
	if (qp->failing)
		LIST_REMOVE(qp, failing_link);
	count_user(qp, -1);
	ih_icm_pin(qp->card, qp->rdb, qp->rdb_size, -1);
	ih_remove(qp->card, IH_QP, qp->number);
	ih_remove(qp->card, IH_EQP, qp->number);
	free(qp->paths);
	free(qp);
}

static int
start_receiving(struct ih_qp *qp, const uint8_t *context)
{
	uint32_t mtu = rnic_ib_mtu_bytes(GET(context, QPC_MTU));
	uint32_t depth = 1U << GET(context, QPC_LOG_RESPONDER_DEPTH);
	uint64_t rdb = GET(context, QPC_RDB), rdb_size = (uint64_t)depth * MTHCA_RDB_SIZE;
	struct ih *card = qp->card;

	if (mtu == 0 || mtu > IH_MTU)
		return IH_BAD_PARAM(card, "the port has no MTU of code %" PRIu64,
				    GET(context, QPC_MTU));
	if (qp->service == MTHCA_SERVICE_RC) {
		if (rdb % rdb_size != 0 || !ih_icm_is_mapped(card, rdb, rdb_size))
			return IH_BAD_PARAM(card,
					    "ICM at 0x%" PRIx64
					    " is not aligned and mapped for %u RDB entries",
					    rdb, depth);
		qp->rdb = rdb;
		qp->rdb_size = rdb_size;
		ih_icm_pin(card, rdb, rdb_size, 1);
		qp->eng.responder_depth = depth;
	}
	if (eng_roce_start(&qp->link, &qp->eng,
			   &(struct eng_roce_conf){
				   .port = &card->wire.port,
				   .path = ih_path(card, context + MTHCA_OFFSET(MTHCA_QPC_PORT),
						   GET(context, QPC_PKEY_INDEX)),
				   .peer_qp_num = GET(context, QPC_REMOTE_QPN),
				   .recv_psn = GET(context, QPC_RECV_PSN),
				   .mtu = mtu,
			   }) < 0)
		emu_out_of_memory(card->dev);
	return MTHCA_STATUS_OK;
}

static void
start_sending(struct ih_qp *qp)
{
	const uint8_t *context = qp->context;

	qp->eng.initiator_depth = 1U << GET(context, QPC_LOG_INITIATOR_DEPTH);
	eng_roce_start_sending(&qp->link, &(struct eng_roce_sending){GET(context, QPC_SEND_PSN),
								     GET(context, QPC_ACK_TIMEOUT),
								     GET(context, QPC_RETRY_COUNT),
								     GET(context, QPC_RNR_RETRY)});
}

static void
merge(uint8_t *context, const uint8_t *given, const struct transition *transition)
{
	uint32_t chosen = transition->required | (transition->optional & GET(given, QPC_OPTIONAL));

	for (size_t i = 0; i < RTE_DIM(groups); i++)
		for (const uint32_t *field = groups[i].fields;
		     (groups[i].group & chosen) && *field != 0; field++)
			mthca_put(context, *field, mthca_get(given, *field));
}

int
ih_modify_qp(struct ih *card, struct ih_command *cmd)
{
	uint32_t qpn = MTHCA_GET(MTHCA_MODIFY_QPN, cmd->modifier);
	const struct transition *transition = transitions;
	struct ih_qp *qp = ih_find(card, IH_QP, qpn);
	enum mthca_qp_state state = qp != NULL ? qp->state : MTHCA_QP_RESET;
	uint8_t context[MTHCA_QPC_SIZE];
	int status;

	while (transition->opcode != cmd->opcode)
		transition++;
	/* The driver may not know of the error yet. */
	if (state == MTHCA_QP_ERROR && transition->from >= MTHCA_QP_RTR)
		return MTHCA_STATUS_BAD_QP_STATE;
	if (state != transition->from)
		return ih_refuse(card, MTHCA_STATUS_BAD_QP_STATE, "QP %u is in %s", qpn,
				 state_names[state]);
	if (qp == NULL)
		return create(card, qpn, cmd->in);
	memcpy(context, qp->context, sizeof(context));
	merge(context, cmd->in, transition);
	status = check_port(card, context);
	if (status == MTHCA_STATUS_OK && transition->required == AT_RTR)
		status = start_receiving(qp, context);
	if (status != MTHCA_STATUS_OK)
		return status;
	memcpy(qp->context, context, sizeof(context));
	apply_context(qp);
	if (transition->required == AT_RTS)
		start_sending(qp);
	qp->state = transition->to;
	return MTHCA_STATUS_OK;
}

static void
stop(struct ih_qp *qp, const char *reason)
{
	eng_qp_close(&qp->eng,
		     &(struct eng_closure){.type = RNIC_EVENT_DISCONNECTED, .reason = reason});
	ih_flush_receives(qp);
}

int
ih_stop_qp(struct ih *card, struct ih_command *cmd)
{
	struct ih_qp *qp = ih_require(card, IH_QP, MTHCA_GET(MTHCA_MODIFY_QPN, cmd->modifier));

	if (qp == NULL)
		return MTHCA_STATUS_BAD_QP_STATE;
	stop(qp, "the driver asked");
	return MTHCA_STATUS_OK;
}

int
ih_query_qp(struct ih *card, struct ih_command *cmd)
{
	const struct ih_qp *qp = ih_find(card, IH_QP, MTHCA_GET(MTHCA_MODIFY_QPN, cmd->modifier));

	if (qp == NULL)
		return MTHCA_STATUS_OK;
	memcpy(cmd->out, qp->context, sizeof(qp->context));
	PUT(cmd->out, QPC_STATE, qp->state);
	PUT(cmd->out, QPC_SQ_COUNTER, qp->eng.sq.retired);
	PUT(cmd->out, QPC_RQ_COUNTER, qp->eng.own_rq.taken);
	if (qp->link.port != NULL)
		PUT(cmd->out, QPC_RECV_PSN, qp->link.responder.psn);
	if (qp->link.requester.started)
		PUT(cmd->out, QPC_SEND_PSN, qp->link.requester.fresh_psn);
	return MTHCA_STATUS_OK;
}

int
ih_reset_qp(struct ih *card, struct ih_command *cmd)
{
	struct ih_qp *qp = ih_find(card, IH_QP, MTHCA_GET(MTHCA_MODIFY_QPN, cmd->modifier));

	if (!(cmd->op_modifier & MTHCA_FROM_ANY_STATE) &&
	    (qp == NULL || qp->state != MTHCA_QP_ERROR))
		return ih_refuse(card, MTHCA_STATUS_BAD_QP_STATE, "the QP is not in ERROR");
	ih_query_qp(card, cmd);
	if (qp != NULL)
		ih_qp_free(qp);
	return MTHCA_STATUS_OK;
}

int
ih_conf_special_qp(struct ih *card, struct ih_command *cmd)
{
	if (cmd->op_modifier >= MTHCA_SPECIAL_QPS || cmd->modifier % 2 != 0)
		return IH_BAD_PARAM(card,
				    "only QP0 and QP1 are special, and an even QP stands for each");
	card->chip.special_qps[cmd->op_modifier] = cmd->modifier;
	return MTHCA_STATUS_OK;
}

void
ih_qp_doom(struct ih_qp *qp)
{
	struct ih *card = qp->card;

	if (qp->failing)
		return;
	qp->failing = true;
	LIST_INSERT_HEAD(&card->chip.failing, qp, failing_link);
	rnic_loop_set_timer(emu_loop(card->dev), &card->sweep, rnic_now_ns());
}

void
ih_sweep(struct rnic_timer *timer)
{
	struct ih *card = container_of(timer, struct ih, sweep);
	struct ih_qp *qp;

	if (ih_halted(card) || LIST_EMPTY(&card->chip.failing))
		return;
	LIST_FOREACH(qp, &card->chip.failing, failing_link) {
		if (qp->state != MTHCA_QP_ERROR)
			ih_queue_event(card, MTHCA_EVENT_QP_FATAL, qp->number);
		stop(qp, "one of its queues has failed");
	}
	rnic_loop_set_timer(emu_loop(card->dev), timer, rnic_now_ns() + SWEEP_NS);
}

/* An error that no WQE can carry is an event (InfiniBand Architecture, volume 1, 11.6.3.2). */
void
ih_qp_closed(struct eng_qp *eng, const struct eng_closure *why)
{
	struct ih_qp *qp = container_of(eng, struct ih_qp, eng);
	bool is_send = why->opcode == RNIC_OP_SEND || why->opcode == RNIC_OP_SEND_IMM;
	enum mthca_event event = MTHCA_EVENT_QP_INVALID_REQUEST;

	emu_trace(qp->card->dev, "card QP %u stops: %s", qp->number, why->reason);
	qp->state = MTHCA_QP_ERROR;
	ih_qp_doom(qp);
	if (!why->inbound || (is_send && eng->receiving))
		return;
	if (why->fault == ENG_FAULT_MEMORY)
		event = MTHCA_EVENT_QP_FATAL;
	else if (why->status == RNIC_STATUS_LOCAL_ACCESS)
		event = MTHCA_EVENT_QP_ACCESS;
	ih_queue_event(qp->card, event, qp->number);
}

void
ih_qp_last_wqe(struct eng_qp *eng)
{
	struct ih_qp *qp = container_of(eng, struct ih_qp, eng);

	ih_queue_event(qp->card, MTHCA_EVENT_LAST_WQE, qp->number);
}
