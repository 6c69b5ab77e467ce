/* SPDX-License-Identifier: BSD-3-Clause
 * RDMA queues, and the way of a connection into and out of RDMA mode (iw_cxgb4/qp.c, cq.c).
 */

#include <rte_bitops.h>

#include "t6.h"
#include "wire/bytes.h"

#define SEND_WINDOW    64 /* WQEs that the card holds; the rest wait in the ring */
#define MIN_ULPDU      128
#define MAX_RQ_ENTRIES (2 * T4_MAX_RQ_SIZE)

/* The engine has yet to give its last completions, which the driver must see first. */
static void
engine_closed(struct eng_qp *engine_qp, const struct eng_closure *why)
{
	struct t6_qp *qp = container_of(engine_qp, struct t6_qp, engine);

	qp->closure = *why;
	qp->closure.reason = NULL;
	qp->closure_due = true;
	t6_qp_mark_busy(qp);
	emu_trace(qp->card->dev, "card QP_STOPPED qpid=%u reason=\"%s\"", engine_qp->conf.num,
		  why->reason);
}

void
t6_rdma_init(struct t6 *card)
{
	static const struct eng_ops ops = {.read = t6_region_read,
					   .write = t6_region_write,
					   .closed = engine_closed,
					   .run_local = t6_qp_run_refusal};
	struct t6_rdma *rdma = &card->rdma;

	rdma->memory = emu_alloc(card->dev, T6_PBL_START + T6_PBL_SIZE - T6_STAG_START);
	rdma->buffers = eng_iwarp_buffers_create();
	if (rdma->buffers == NULL || eng_init(&rdma->engine, &ops, T6_STAGS) < 0 ||
	    eng_cq_init(&rdma->completions, 0) < 0)
		emu_out_of_memory(card->dev);
	rdma->completions.deliver = t6_qp_deliver;
	eng_worker_init(&rdma->worker);
	TAILQ_INIT(&rdma->busy);
}

void
t6_rdma_fini(struct t6 *card)
{
	struct t6_rdma *rdma = &card->rdma;

	if (rdma->memory == NULL)
		return;
	eng_cq_fini(&rdma->completions);
	eng_fini(&rdma->engine);
	eng_iwarp_buffers_destroy(rdma->buffers);
	free(rdma->memory);
	*rdma = (struct t6_rdma){0};
}

void
t6_qp_mark_busy(struct t6_qp *qp)
{
	if (!qp->busy)
		TAILQ_INSERT_TAIL(&qp->card->rdma.busy, qp, link);
	qp->busy = true;
}

static void
mark_idle(struct t6_qp *qp)
{
	if (qp->busy)
		TAILQ_REMOVE(&qp->card->rdma.busy, qp, link);
	qp->busy = false;
}

void
t6_qp_ready(struct t6_qp *qp, uint32_t epoll_events)
{
	eng_iwarp_ready(qp->conn->link, epoll_events);
}

/* The host may ring a QP that it has not yet seen stop, so its rings stay, and ignore that. */
void
t6_qp_destroy(struct t6_qp *qp)
{
	struct t6_conn *conn = qp->conn;

	eng_qp_fini(&qp->engine);
	mark_idle(qp);
	qp->sq->stopped = qp->rq->stopped = true;
	qp->sq->qp = qp->rq->qp = conn->qp = NULL;
	if (conn->input == T6_INPUT_RDMA)
		conn->input = T6_INPUT_DISCARDED;
	free(qp);
}

/* After an error the card only tells the driver, which decides what becomes of the connection. */
static void
act_on_closure(struct t6_qp *qp)
{
	struct t6_conn *conn = qp->conn;

	mark_idle(qp);
	qp->closure_due = false;
	qp->sq->stopped = qp->rq->stopped = true;
	conn->input = T6_INPUT_DISCARDED;
	if (qp->closure.type == RNIC_EVENT_QP_ERROR)
		t6_qp_report_error(qp);
	if (qp->closure.type == RNIC_EVENT_DISCONNECTED && qp->closure.error != 0)
		t6_conn_fail(conn, CPL_ERR_CONN_RESET);
	else
		t6_conn_service(conn);
}

bool
t6_rdma_run(struct t6 *card)
{
	struct t6_rdma *rdma = &card->rdma;

	if (rdma->memory == NULL)
		return false;
	eng_worker_run(&rdma->worker);
	for (struct t6_qp *qp = TAILQ_FIRST(&rdma->busy), *next; qp != NULL; qp = next) {
		next = TAILQ_NEXT(qp, link);
		if (qp->closure_due) {
			act_on_closure(qp);
			continue;
		}
		t6_qp_let_sends_overtake(qp);
		t6_qp_fetch(qp);
		if (qp->engine.sq.retired == qp->engine.sq.posted && !qp->closure_due)
			mark_idle(qp);
	}
	return !TAILQ_EMPTY(&rdma->worker.ready);
}

static int
change_cq(struct t6 *card, const struct fw_ri_res *res, uint32_t id)
{
	bool resets = res->op == FW_RI_RES_OP_RESET;

	if ((t6_cq_find(card, id) != NULL) != resets)
		return T6_REFUSE(card, EINVAL, "CQ %u %s", id,
				 resets ? "does not exist" : "exists already");
	if (!resets)
		return t6_iq_create(card, id, &res->iq);
	t6_iq_destroy(card, id);
	return 0;
}

static int
change_resource(struct t6 *card, const struct fw_ri_res *res)
{
	uint32_t id = be32toh(res->qid), cqid = GET32(FW_EQ_IQID, res->eq.fetchszm_to_iqid);

	if (id < T6_QID_START || id >= T6_QID_END)
		return T6_REFUSE(card, EINVAL, "queue id %u is outside the SQRQ and CQ range", id);
	if (res->restype == FW_RI_RES_TYPE_CQ && res->op <= FW_RI_RES_OP_RESET)
		return change_cq(card, res, id);
	if (res->restype > FW_RI_RES_TYPE_RQ || res->op != FW_RI_RES_OP_WRITE)
		return T6_REFUSE(card, EINVAL, "RI_RES has operation %u for type %u", res->op,
				 res->restype);
	if (card->chip.eqs[id] != NULL && card->chip.eqs[id]->qp != NULL)
		return T6_REFUSE(card, EBUSY, "queue %u is written while in RDMA mode", id);
	if (t6_cq_find(card, cqid) == NULL)
		return T6_REFUSE(card, EINVAL, "queue %u names CQ %u, which does not exist", id,
				 cqid);
	return t6_eq_create(card, id, res->restype == FW_RI_RES_TYPE_SQ ? T6_EQ_SQ : T6_EQ_RQ,
			    &res->eq);
}

void
t6_rdma_resources(struct t6 *card, const struct t6_work *work)
{
	const struct fw_ri_res_wr *request = (const void *)work->bytes;
	size_t count = GET32(FW_RI_RES_WR_NRES, work->wr.hi);
	int status = 0;

	if (card->chip.rdma_caps == 0)
		status = T6_REFUSE(card, EPERM, "RI_RES needs the RDMA capability");
	else if (count == 0 || count > RTE_DIM(request->res) ||
		 sizeof(request->wr) + count * sizeof(request->res[0]) > work->length)
		status = T6_REFUSE(card, EINVAL, "malformed RI_RES: %zu resources in %zu bytes",
				   count, work->length);
	else if (t6_firmware_refuses(card))
		status = EIO;
	for (size_t i = 0; i < count && status == 0; i++)
		status = change_resource(card, &request->res[i]);
	t6_work_reply(card, work, work->eq->reply_iqid, status);
}

static bool
is_unused(const struct t6_eq *eq)
{
	return eq != NULL && eq->qp == NULL && !eq->stopped;
}

/* Returns what is wrong with the request, or NULL. */
static const char *
check_init(const struct t6_conn *conn, const struct fw_ri_init *init)
{
	const struct t6 *card = conn->card;
	const struct t6_eq *sq = t6_eq_find(card, be32toh(init->sq_eqid), T6_EQ_SQ);
	const struct t6_eq *rq = t6_eq_find(card, be32toh(init->rq_eqid), T6_EQ_RQ);
	uint64_t entries = be32toh(init->hwrqsize);
	uint32_t rtr = T4_GET(FW_RI_WR_P2PTYPE, init->mpareqbit_p2ptype);

	if (conn->link != NULL || conn->input == T6_INPUT_MPA)
		return "does not follow the peer's MPA frame";
	if (!is_unused(sq) || !is_unused(rq) || init->qpid != init->sq_eqid)
		return "names no fresh SQ and RQ";
	if (!t6_cq_find(card, be32toh(init->scqid)) || !t6_cq_find(card, be32toh(init->rcqid)))
		return "names a CQ that does not exist";
	if (be32toh(init->iss) != conn->snd_nxt || be32toh(init->irs) != conn->rcv_nxt)
		return "has wrong sequence numbers";
	if (be32toh(init->ord_max) > T6_MAX_ORDIRD || be32toh(init->ird_max) > T6_MAX_ORDIRD)
		return "has a read depth above MAXORDIRD_QP";
	if (!rte_is_power_of_2(entries) || entries < T4_RQT_MIN_ENTRIES ||
	    entries > MAX_RQ_ENTRIES ||
	    be32toh(init->hwrqaddr) + entries * T4_RQT_ENTRY_SIZE > T6_RQT_SIZE)
		return "has no valid table of receives";
	if (be32toh(init->pdid) > T4_MAX(FW_RI_TPTE_PDID))
		return "has too large a protection domain";
	if (T4_GET(FW_RI_WR_MPAREQBIT, init->mpareqbit_p2ptype) != conn->active)
		return "has MPAREQBIT at the wrong end";
	if (rtr > FW_RI_INIT_P2PTYPE_READ_REQ && rtr != FW_RI_INIT_P2PTYPE_DISABLED)
		return "has an unknown ready-to-receive message";
	if (conn->active && rtr != FW_RI_INIT_P2PTYPE_DISABLED &&
	    init->read.hdr.opcode !=
		    (rtr == FW_RI_INIT_P2PTYPE_READ_REQ ? FW_RI_RDMA_READ_WR : FW_RI_RDMA_WRITE_WR))
		return "lacks its ready-to-receive WQE";
	if ((init->mpa_attrs & ~FW_RI_MPA_CRC_ENABLE) != FW_RI_MPA_IETF_ENABLE)
		return "asks for markers or for other than IETF framing, which this card lacks";
	return NULL;
}

static struct t6_qp *
create_qp(struct t6_conn *conn, const struct fw_ri_init *init)
{
	struct t6 *card = conn->card;
	struct t6_qp *qp = emu_alloc(card->dev, sizeof(*qp));
	struct eng_qp_conf conf = {
		.worker = &card->rdma.worker,
		.send_cq = &card->rdma.completions,
		.recv_cq = &card->rdma.completions,
		.type = RNIC_QP_RC,
		.num = be32toh(init->qpid),
		.pd = be32toh(init->pdid),
		.send_depth = SEND_WINDOW,
		.recv_depth = be32toh(init->hwrqsize),
		.max_send_sge = T4_MAX_SEND_SGE,
		.max_recv_sge = T4_MAX_RECV_SGE,
		.max_inline = T4_MAX_SEND_INLINE,
	};

	if (eng_qp_init(&card->rdma.engine, &qp->engine, &conf) < 0)
		emu_out_of_memory(card->dev);
	qp->engine.initiator_depth = be32toh(init->ord_max);
	qp->engine.responder_depth = be32toh(init->ird_max);
	qp->engine.remote_access =
		(init->qp_caps & FW_RI_QP_RDMA_READ_ENABLE ? RNIC_ACCESS_REMOTE_READ : 0) |
		(init->qp_caps & FW_RI_QP_RDMA_WRITE_ENABLE ? RNIC_ACCESS_REMOTE_WRITE : 0);
	/* Not the rings' FW_EQ_IQID: Linux's create_qp() gives each the other's CQ. */
	qp->send_cqid = be32toh(init->scqid);
	qp->recv_cqid = be32toh(init->rcqid);
	qp->card = card;
	qp->conn = conn;
	qp->sq = card->chip.eqs[be32toh(init->sq_eqid)];
	qp->rq = card->chip.eqs[be32toh(init->rq_eqid)];
	qp->sq->qp = qp->rq->qp = conn->qp = qp;
	return qp;
}

static int
enter_rdma_mode(struct t6_conn *conn, const struct fw_ri_init *init)
{
	const char *problem = check_init(conn, init);
	uint32_t rtr = T4_GET(FW_RI_WR_P2PTYPE, init->mpareqbit_p2ptype);
	struct eng_iwarp_conf conf = {
		.fd = conn->watch.fd,
		.buffers = conn->card->rdma.buffers,
		.initiator = conn->active,
		.rtr = rtr == FW_RI_INIT_P2PTYPE_READ_REQ     ? MPA_RTR_READ
		       : rtr == FW_RI_INIT_P2PTYPE_RDMA_WRITE ? MPA_RTR_WRITE
							      : MPA_RTR_NONE,
		.crc = init->mpa_attrs & FW_RI_MPA_CRC_ENABLE,
		.manual_terminate = true,
		/* An FPDU fills a TCP segment, and needs no padding (RFC 5044 section 4.5). */
		.max_ulpdu = RTE_MAX(conn->mss / 4 * 4 - MPA_LENGTH_SIZE - MPA_CRC_SIZE, MIN_ULPDU),
	};
	struct t6_qp *qp;

	if (problem != NULL)
		return T6_REFUSE(conn->card, EINVAL, "RI_INIT on connection %u %s", conn->tid,
				 problem);
	qp = create_qp(conn, init);
	/* If the peer's FIN came first, the driver has been told, and its FINI follows. */
	if (conn->input == T6_INPUT_ENDED || conn->output != T6_OUTPUT_OPEN) {
		qp->sq->stopped = qp->rq->stopped = true;
		return 0;
	}
	if (eng_iwarp_start(&qp->engine, &conf, &conn->link) < 0)
		emu_out_of_memory(conn->card->dev);
	conn->input = T6_INPUT_RDMA;
	t6_qp_ready(qp, EPOLLIN | EPOLLOUT | (conn->hung_up ? EPOLLRDHUP : 0));
	t6_qp_fetch(qp);
	if (conf.initiator && conf.rtr == MPA_RTR_READ)
		t6_qp_complete_rtr(qp);
	return 0;
}

/* Linux sends a Terminate in place of FINI after an error, and after FINI in MPA's own errors. */
static int
leave_rdma_mode(struct t6_conn *conn, const struct fw_ri_wr *request)
{
	if (conn->qp != NULL)
		t6_qp_destroy(conn->qp);
	else if (conn->link == NULL && request->type == FW_RI_TYPE_FINI)
		return T6_REFUSE(conn->card, EINVAL, "RI_FINI before RI_INIT on connection %u",
				 conn->tid);
	if (request->type == FW_RI_TYPE_TERMINATE && conn->link != NULL)
		eng_iwarp_terminate(conn->link, rnic_get_be16(request->terminate.termmsg));
	return 0;
}

void
t6_rdma_mode(struct t6 *card, const struct t6_work *work)
{
	const struct fw_ri_wr *request = (const void *)work->bytes;
	struct t6_conn *conn = t6_conn_of_flow(card, work);
	int status;

	if (conn == NULL)
		return;
	/* What was rung before this request gets its turn before it. */
	if (conn->qp != NULL && !card->cable_out)
		t6_rdma_run(card);
	if (request->type > FW_RI_TYPE_TERMINATE)
		status = T6_REFUSE(card, EINVAL, "RI_INIT has the unknown type %u", request->type);
	else if (conn->state == T6_CLOSED)
		status = ECONNRESET;
	else if (GET32(FW_WR_COMPL, work->wr.hi) && t6_firmware_refuses(card))
		status = EIO;
	else if (request->type == FW_RI_TYPE_INIT)
		status = enter_rdma_mode(conn, &request->init);
	else
		status = leave_rdma_mode(conn, request);
	t6_work_reply(card, work, conn->flowc_iqid, status);
	if (conn->input != T6_INPUT_RDMA)
		t6_conn_service(conn);
}
