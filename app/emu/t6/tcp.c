/* SPDX-License-Identifier: BSD-3-Clause
 * An established connection: streaming data, close and abort (iw_cxgb4/cm.c).
 */

#include <unistd.h>

#include "t6.h"

/* What Linux's send_flowc() names, less the two that it added in later releases. */
#define FLOWC_NEEDED ((2U << FW_FLOWC_MNEM_MSS) - 1)

static void
socket_ready(struct rnic_watch *watch, uint32_t events)
{
	struct t6_conn *conn = container_of(watch, struct t6_conn, watch);

	if (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR))
		conn->hung_up = true;
	if (conn->state == T6_SYN_SENT)
		t6_tcp_syn_sent_ready(conn, events);
	else if (conn->input == T6_INPUT_RDMA)
		t6_qp_ready(conn->qp, events);
	else
		t6_conn_service(conn);
}

struct t6_conn *
t6_conn_create(struct t6 *card)
{
	struct t6_conn *conn;
	uint32_t tid;

	if (rnic_ids_take(&card->tids, &tid) < 0)
		return NULL;
	conn = card->chip.conns[tid] = emu_alloc(card->dev, sizeof(*conn));
	conn->card = card;
	conn->tid = tid;
	conn->watch = (struct rnic_watch){.fd = -1, .ready = socket_ready};
	return conn;
}

int
t6_conn_watch(struct t6_conn *conn)
{
	return rnic_loop_add(emu_loop(conn->card->dev), &conn->watch, ENG_IWARP_EVENTS);
}

static void
close_socket(struct t6_conn *conn, bool reset)
{
	struct rnic_loop *loop = emu_loop(conn->card->dev);

	if (conn->qp != NULL)
		t6_qp_destroy(conn->qp);
	eng_iwarp_destroy(conn->link);
	conn->link = NULL;
	conn->state = T6_CLOSED;
	t6_tcp_forget_tuple(conn);
	rnic_loop_cancel_timer(loop, &conn->syn_timer);
	if (conn->watch.fd < 0)
		return;
	rnic_loop_remove(loop, &conn->watch);
	if (reset)
		lan_reset(conn->watch.fd);
	else
		close(conn->watch.fd);
	conn->watch.fd = -1;
}

void
t6_conn_reset(struct t6_conn *conn)
{
	close_socket(conn, true);
}

static void
post_status(struct t6_conn *conn, enum cpl_opcode opcode, enum cpl_error status)
{
	struct cpl_close_con_rpl cpl = {
		.head = {.ot = t6_ot(opcode, conn->tid), .status = status},
		.snd_nxt = htobe32(conn->snd_nxt),
		.rcv_nxt = htobe32(conn->rcv_nxt),
	};

	t6_post_cpl(conn->card, conn->iqid, &cpl,
		    opcode == CPL_CLOSE_CON_RPL ? sizeof(cpl) : sizeof(cpl.head));
}

void
t6_conn_fail(struct t6_conn *conn, enum cpl_error status)
{
	t6_conn_reset(conn);
	post_status(conn, CPL_ABORT_REQ_RSS, status);
}

static void
destroy_conn(struct t6_conn *conn)
{
	t6_conn_reset(conn);
	conn->card->chip.conns[conn->tid] = NULL;
	rnic_ids_give(&conn->card->tids, conn->tid);
	free(conn);
}

void
t6_tcp_release_all(struct t6 *card)
{
	for (size_t i = 0; i < RTE_DIM(card->chip.conns); i++)
		if (card->chip.conns[i] != NULL)
			destroy_conn(card->chip.conns[i]);
	for (size_t i = 0; i < RTE_DIM(card->chip.listeners); i++)
		if (card->chip.listeners[i] != NULL)
			t6_listener_destroy(card->chip.listeners[i]);
}

/* Returns whether anything was read. The end of the stream is reported here. */
static bool
read_socket(struct t6_conn *conn, void *to, size_t size, size_t *got)
{
	ssize_t length = recv(conn->watch.fd, to, size, 0);

	if (length == 0) {
		struct cpl_peer_close cpl = {t6_ot(CPL_PEER_CLOSE, conn->tid),
					     htobe32(conn->rcv_nxt)};

		conn->input = T6_INPUT_ENDED;
		t6_post_cpl(conn->card, conn->iqid, &cpl, sizeof(cpl));
	} else if (length < 0 && errno != EAGAIN) {
		t6_conn_fail(conn, errno == ETIMEDOUT ? CPL_ERR_CONN_TIMEDOUT : CPL_ERR_CONN_RESET);
	}
	*got = length;
	return length > 0;
}

/* Linux refuses bytes beyond the frame. What is no frame is passed on for the driver to refuse. */
static void
pass_mpa_frame(struct t6_conn *conn)
{
	for (;;) {
		uint8_t *next = conn->mpa + conn->mpa_length;
		struct cpl_rx_data cpl = {.ot = t6_ot(CPL_RX_DATA, conn->tid),
					  .seq = htobe32(conn->rcv_nxt)};
		struct mpa_frame frame;
		const char *why;
		int wanted =
			mpa_frame_parse(conn->mpa, conn->mpa_length, conn->active, &frame, &why);
		size_t got;

		if (wanted <= (int)conn->mpa_length) {
			conn->input = T6_INPUT_HELD;
			return;
		}
		if (!read_socket(conn, next, wanted - conn->mpa_length, &got))
			return;
		cpl.len = htobe16(got);
		conn->mpa_length += got;
		conn->rcv_nxt += got;
		t6_post_data(conn->card, conn->iqid, &cpl, sizeof(cpl), next, got);
	}
}

static void
take_input(struct t6_conn *conn)
{
	uint8_t waste[16384];
	size_t got;

	if (conn->input == T6_INPUT_MPA)
		pass_mpa_frame(conn);
	if (conn->input == T6_INPUT_DISCARDED || (conn->input == T6_INPUT_HELD && conn->hung_up))
		while (read_socket(conn, waste, sizeof(waste), &got))
			;
}

/* A FIN is acknowledged at once, since the peer's kernel takes it. */
static void
give_output(struct t6_conn *conn)
{
	int error = conn->link == NULL || conn->output == T6_OUTPUT_CLOSED
			    ? 0
			    : eng_iwarp_flush(conn->link);

	if (error == 0 && conn->output == T6_OUTPUT_CLOSING) {
		error = shutdown(conn->watch.fd, SHUT_WR) < 0 ? -errno : 0;
		conn->output = T6_OUTPUT_CLOSED;
		if (error == 0)
			post_status(conn, CPL_CLOSE_CON_RPL, CPL_ERR_NONE);
	}
	if (error != 0 && error != -EAGAIN)
		t6_conn_fail(conn, CPL_ERR_CONN_RESET);
}

static bool
has_been_reset(const struct t6_conn *conn)
{
	socklen_t size = sizeof(int);
	int error = 0;

	getsockopt(conn->watch.fd, SOL_SOCKET, SO_ERROR, &error, &size);
	return error != 0;
}

void
t6_conn_service(struct t6_conn *conn)
{
	if (conn->state == T6_ESTABLISHED)
		take_input(conn);
	if (conn->state == T6_ESTABLISHED)
		give_output(conn);
	if (conn->state != T6_ESTABLISHED || conn->input != T6_INPUT_ENDED)
		return;
	if (conn->output == T6_OUTPUT_CLOSED)
		close_socket(conn, false);
	else if (has_been_reset(conn))
		t6_conn_fail(conn, CPL_ERR_CONN_RESET);
}

struct t6_conn *
t6_conn_need(struct t6 *card, const struct t6_work *work, uint32_t tid)
{
	struct t6_conn *conn = tid < RTE_DIM(card->chip.conns) ? card->chip.conns[tid] : NULL;

	/* The driver learns the id of an active open only with its result. */
	if (conn == NULL || conn->state == T6_SYN_SENT) {
		emu_fault(card->dev, "%s for connection %u, which does not exist",
			  t6_work_name(work), tid);
		return NULL;
	}
	return conn;
}

struct t6_conn *
t6_conn_of_flow(struct t6 *card, const struct t6_work *work)
{
	uint32_t tid = GET32(FW_WR_FLOWID, work->wr.lo);
	struct t6_conn *conn = t6_conn_need(card, work, tid);

	if (conn == NULL)
		return NULL;
	if (GET32(FW_WR_OP, work->wr.hi) == FW_TP_WR && GET32(CPL_TID, work->cpl.ot) != tid)
		return T6_REFUSE(card, NULL, "%s names two connections", t6_work_name(work));
	if (conn->flowc_iqid == 0)
		return T6_REFUSE(card, NULL, "%s before FLOWC on connection %u", t6_work_name(work),
				 tid);
	return conn;
}

void
t6_tcp_flowc(struct t6 *card, const struct t6_work *work)
{
	const struct fw_flowc_wr *flowc = (const void *)work->bytes;
	struct t6_conn *conn = t6_conn_need(card, work, GET32(FW_WR_FLOWID, work->wr.lo));
	size_t count = GET32(FW_FLOWC_WR_NPARAMS, work->wr.hi);
	uint32_t values[FW_FLOWC_MNEM_MAX] = {0}, given = 0;

	if (conn == NULL)
		return;
	for (size_t i = 0; i < RTE_MIN(count, (size_t)FW_FLOWC_MNEM_MAX); i++) {
		if (flowc->mnemval[i].mnemonic < FW_FLOWC_MNEM_MAX) {
			values[flowc->mnemval[i].mnemonic] = be32toh(flowc->mnemval[i].val);
			given |= 1U << flowc->mnemval[i].mnemonic;
		}
	}
	if (sizeof(flowc->wr) + count * sizeof(flowc->mnemval[0]) > work->length ||
	    (given & FLOWC_NEEDED) != FLOWC_NEEDED ||
	    values[FW_FLOWC_MNEM_PFNVFN] != T4_SET(FW_CMD_PFN, CXGB4_UNIFIED_PF))
		emu_fault(card->dev, "malformed FLOWC: a parameter is missing, or its function");
	else if (conn->state == T6_SYN_RECEIVED)
		emu_fault(card->dev, "FLOWC before connection %u is established", conn->tid);
	else if (values[FW_FLOWC_MNEM_SNDNXT] != conn->snd_nxt ||
		 conn->rcv_nxt - values[FW_FLOWC_MNEM_RCVNXT] > conn->mpa_length)
		emu_fault(card->dev, "FLOWC has wrong sequence numbers for connection %u",
			  conn->tid);
	else if (t6_iq_need(card, values[FW_FLOWC_MNEM_IQID], "FLOWC") != NULL)
		conn->flowc_iqid = values[FW_FLOWC_MNEM_IQID];
}

static bool
fetch_data(struct t6 *card, const struct t6_work *work, uint8_t *data, size_t length)
{
	size_t header = sizeof(struct fw_ofld_tx_data_wr);
	size_t immediate = GET32(FW_WR_IMMDLEN, work->wr.hi);

	if (length > MPA_MAX_FRAME)
		return T6_REFUSE(card, false, "TX_DATA has %zu bytes, so it is no MPA frame",
				 length);
	if (immediate == 0)
		return t6_work_gather(card, work, header, data, length);
	if (immediate != length || header + length > work->length)
		return T6_REFUSE(card, false, "malformed TX_DATA: its lengths disagree");
	memcpy(data, work->bytes + header, length);
	return true;
}

void
t6_tcp_send(struct t6 *card, const struct t6_work *work)
{
	size_t length = be32toh(((const struct fw_ofld_tx_data_wr *)work->bytes)->plen);
	struct t6_conn *conn = t6_conn_of_flow(card, work);
	uint8_t data[MPA_MAX_FRAME];

	if (conn == NULL || !fetch_data(card, work, data, length) || conn->state == T6_CLOSED)
		return;
	/* A responder's reply is the one thing that follows INIT. */
	if (conn->output != T6_OUTPUT_OPEN || (conn->link != NULL && conn->active)) {
		emu_fault(card->dev, "TX_DATA on connection %u, which is not streaming", conn->tid);
		return;
	}
	if (send(conn->watch.fd, data, length, MSG_NOSIGNAL) != (ssize_t)length) {
		t6_conn_fail(conn, CPL_ERR_CONN_RESET);
		return;
	}
	conn->snd_nxt += length;
	if (GET32(FW_WR_COMPL, work->wr.hi)) {
		struct cpl_fw4_ack ack = {.ot = t6_ot(CPL_FW4_ACK, conn->tid),
					  .credits = T4_LEN16(work->length),
					  .seq_vld = 1,
					  .snd_nxt = htobe32(conn->snd_nxt),
					  .snd_una = htobe32(conn->snd_nxt)};

		t6_post_cpl(card, conn->flowc_iqid, &ack, sizeof(ack));
	}
}

void
t6_tcp_close(struct t6 *card, const struct t6_work *work)
{
	struct t6_conn *conn = t6_conn_of_flow(card, work);

	if (conn == NULL || conn->state == T6_CLOSED)
		return;
	if (conn->output != T6_OUTPUT_OPEN) {
		emu_fault(card->dev, "CLOSE_CON_REQ for connection %u is repeated", conn->tid);
		return;
	}
	/* Linux answers a FIN so if it crosses the destruction of the QP, which sends no FINI. */
	if (conn->qp != NULL && conn->input != T6_INPUT_ENDED)
		emu_fault(card->dev, "CLOSE_CON_REQ before RI_FINI on connection %u", conn->tid);
	if (conn->qp != NULL)
		t6_qp_destroy(conn->qp);
	conn->output = T6_OUTPUT_CLOSING;
	t6_conn_service(conn);
}

/* It is answered even if it has crossed CPL_ABORT_REQ_RSS, since Linux then still waits. */
void
t6_tcp_abort(struct t6 *card, const struct t6_work *work)
{
	struct t6_conn *conn = t6_conn_of_flow(card, work);

	if (conn != NULL) {
		t6_conn_reset(conn);
		post_status(conn, CPL_ABORT_RPL_RSS, CPL_ERR_NONE);
	}
}

void
t6_tcp_release(struct t6 *card, const struct t6_work *work)
{
	struct t6_conn *conn = t6_conn_need(card, work, GET32(CPL_TID, work->cpl.ot));

	if (conn == NULL)
		return;
	if (conn->state == T6_ESTABLISHED)
		emu_fault(card->dev, "TID_RELEASE for connection %u, which is still open",
			  conn->tid);
	destroy_conn(conn);
}

/* CPL_RX_DATA_ACK and CPL_ABORT_RPL. CPL_TID_RELEASE may overtake them on another queue. */
void
t6_tcp_ignore(struct t6 *card __rte_unused, const struct t6_work *work __rte_unused)
{
}
