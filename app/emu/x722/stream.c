/* SPDX-License-Identifier: BSD-3-Clause
 * A connection while a QP has it. The card stands between its socket and the engine's link.
 *
 * It cuts the peer's stream into segments. One that is a whole FPDU goes to the link. Any other
 * goes to the IEQ, as do all after it until software has looped their FPDUs back (irdma/puda.c).
 */

#include <unistd.h>

#include "x722.h"

#define INPUT_SIZE  (2 * MPA_MAX_FPDU)
#define OUTPUT_SIZE 65536
#define TURN        64 /* segments */
#define IEQ_POLL_MS 1  /* receives have no doorbell */

static void
pipe_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct x722_qp *qp = container_of(watch, struct x722_qp, pipe);

	if (qp->conn != NULL)
		x722_conn_wake(qp->conn);
}

void
x722_stream_start(struct x722_qp *qp, struct eng_iwarp_conf *conf)
{
	struct emu_dev *dev = qp->pe.pe->dev;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0) {
		emu_error(dev, "cannot make a pair of sockets: %m");
		x722_qp_end(qp, IRDMA_AE_LLP_CONNECTION_RESET);
		return;
	}
	conf->fd = qp->link_fd = ends[0];
	qp->pipe = (struct rnic_watch){ends[1], pipe_ready};
	qp->input = malloc(INPUT_SIZE);
	if (qp->input == NULL || rnic_loop_add(emu_loop(dev), &qp->pipe, EPOLLIN | EPOLLET) < 0 ||
	    eng_iwarp_start(&qp->pe.engine, conf, &qp->link) < 0)
		emu_out_of_memory(dev);
	x722_conn_wake(qp->conn);
}

void
x722_stream_stop(struct x722_qp *qp)
{
	eng_iwarp_destroy(qp->link);
	rnic_loop_remove(emu_loop(qp->pe.pe->dev), &qp->pipe);
	close(qp->pipe.fd);
	close(qp->link_fd);
	free(qp->input);
}

/* Bytes stay in the pipe until the socket has taken them. Returns whether the pipe is empty. */
static bool
drain_pipe(struct x722_qp *qp)
{
	uint8_t bytes[OUTPUT_SIZE];
	ssize_t length, sent;

	while ((length = recv(qp->pipe.fd, bytes, sizeof(bytes), MSG_PEEK)) > 0) {
		sent = send(qp->conn->watch.fd, bytes, length, MSG_NOSIGNAL);
		if (sent < 0) {
			qp->conn->broken |= errno != EAGAIN;
			return false;
		}
		qp->conn->host_next += recv(qp->pipe.fd, bytes, sent, 0);
		eng_iwarp_ready(qp->link, EPOLLOUT);
	}
	return true;
}

bool
x722_stream_flush(struct x722_qp *qp)
{
	bool more = true;

	if (!x722_conn_has_link(qp->conn) || qp->pe.pe->halted)
		return false;
	while (more) {
		more = qp->pe.stopped && eng_iwarp_flush(qp->link) == -EAGAIN;
		if (!drain_pipe(qp))
			return false;
	}
	if (qp->wants_fin && !qp->sent_fin) {
		shutdown(qp->conn->watch.fd, SHUT_WR);
		qp->sent_fin = true;
		qp->tcp_state =
			qp->reported_fin ? IRDMA_TCP_STATE_LAST_ACK : IRDMA_TCP_STATE_FIN_WAIT_2;
	}
	return true;
}

/* One at a time, since a receive is fetched only when a SEND needs it. */
static void
give_to_link(struct x722_qp *qp, const uint8_t *fpdu, size_t size)
{
	static const struct eng_closure unknown = {.type = RNIC_EVENT_QP_ERROR,
						   .inbound = true,
						   .opcode = RNIC_OP_RECV,
						   .link_code = RDMAP_TERM_OPCODE,
						   .reason = "the chip lacks RFC 7306"};
	uint8_t opcode = fpdu[MPA_LENGTH_SIZE + 1] & RDMAP_OPCODE_MASK;

	qp->rcv_next += size;
	/* A link that has found a fault reads no more. */
	if (qp->pe.stopped || eng_iwarp_stats(qp->link)->rx_fpdus != qp->fpdus)
		return;
	qp->quote_length = RTE_MIN(size, sizeof(qp->quote));
	memcpy(qp->quote, fpdu, qp->quote_length);
	if (opcode >= RDMAP_SEND && opcode <= RDMAP_SEND_SE_INV)
		pe_offer_receive(&qp->pe);
	else if (opcode > RDMAP_TERMINATE)
		eng_qp_close(&qp->pe.engine, &unknown);
	if (qp->pe.stopped)
		return;
	if (send(qp->pipe.fd, fpdu, size, MSG_NOSIGNAL) != (ssize_t)size)
		emu_out_of_memory(qp->pe.pe->dev);
	qp->fpdus++;
	eng_iwarp_ready(qp->link, EPOLLIN);
	eng_worker_run(&qp->pe.pe->worker);
}

/* The size of the FPDU at `bytes`, or 0 if `length` does not hold it. */
static size_t
whole_fpdu(const uint8_t *bytes, size_t length)
{
	size_t size = length < MPA_LENGTH_SIZE ? 0 : mpa_fpdu_size(mpa_ulpdu_length(bytes));

	return size <= length ? size : 0;
}

void
x722_stream_take(struct x722_qp *qp, const struct rnic_tcp_segment *segment)
{
	size_t at = 0, size;

	if (qp->pe.stopped)
		return;
	if (segment->seq != qp->rcv_next || segment->length > qp->rcv_high - qp->rcv_next) {
		emu_fault(qp->pe.pe->dev,
			  "the IEQ gives QP %u %u bytes from %u, but has those from %u to %u",
			  qp->pe.id, segment->length, segment->seq, qp->rcv_next, qp->rcv_high);
		return;
	}
	for (; (size = whole_fpdu(segment->data + at, segment->length - at)) != 0; at += size)
		give_to_link(qp, segment->data + at, size);
	if (at != segment->length)
		emu_fault(qp->pe.pe->dev, "the IEQ gives QP %u a part of an FPDU", qp->pe.id);
	x722_conn_wake(qp->conn);
}

/* Where --split cuts the next FPDU. */
static size_t
next_cut(const struct x722 *card, size_t size)
{
	if (size <= card->first_cut)
		return size;
	return card->first_cut +
	       card->cuts[size / 4] % (RTE_MIN(card->last_cut, size - 1) - card->first_cut + 1);
}

struct piece {
	size_t length;
	size_t uncut; /* what it leaves of its last FPDU */
	size_t begun; /* the size of the FPDU that it begins, or 0 */
};

/* The next segment, if the input has it. The end of an FPDU shares one with the start of the next.
 */
static struct piece
next_piece(const struct x722_qp *qp)
{
	const struct x722 *card = qp->conn->rdma->card;
	size_t limit = RTE_MIN(card->segment_size, (uint64_t)qp->conn->host_mss);
	size_t tail = RTE_MIN(qp->uncut, limit), size, head;

	if (tail < qp->uncut)
		return (struct piece){tail, qp->uncut - tail};
	size = whole_fpdu(qp->input + qp->start + tail, qp->end - qp->start - tail);
	head = next_cut(card, size);
	if (tail + head > limit)
		head = tail != 0 && head < size ? 0 : limit - tail;
	return (struct piece){tail + head, head != 0 ? size - head : 0, head != 0 ? size : 0};
}

static bool
give_to_ieq(struct x722_qp *qp, size_t length)
{
	struct rnic_tcp_segment segment = x722_segment(qp->conn, qp->rcv_high);
	struct pe_qp *ieq = x722_uda_qp(qp->pe.pe, qp->ieq_id);
	uint32_t first = htole32(qp->rcv_next);

	if (qp->rcv_high - qp->rcv_next >= qp->window)
		return false;
	if (qp->rcv_high == qp->rcv_next)
		emu_dma_write(qp->pe.pe->dev, qp->q2 + IRDMA_FIRST_BIT(IRDMA_Q2_FPSN) / CHAR_BIT,
			      &first, sizeof(first));
	segment.data = qp->input + qp->start;
	segment.length = length;
	if (ieq != NULL && x722_deliver(ieq, &segment))
		return true;
	x722_conn_wake_in(qp->conn, IEQ_POLL_MS);
	return false;
}

/* Returns whether anything was read. */
static bool
read_socket(struct x722_qp *qp)
{
	ssize_t got;

	if (qp->input_ended)
		return false;
	memmove(qp->input, qp->input + qp->start, qp->end - qp->start);
	qp->end -= qp->start;
	qp->start = 0;
	got = recv(qp->conn->watch.fd, qp->input + qp->end, INPUT_SIZE - qp->end, 0);
	qp->conn->broken |= got < 0 && errno != EAGAIN;
	qp->input_ended = got == 0 || (got < 0 && qp->conn->broken);
	qp->end += RTE_MAX(got, 0);
	return got > 0;
}

/* Returns whether all that has arrived whole is passed on. A QP that has stopped discards it. */
static bool
take_input(struct x722_qp *qp)
{
	for (unsigned int turns = 0; turns < TURN; turns++) {
		struct piece piece;

		if (qp->pe.stopped)
			qp->start = qp->end = qp->uncut = 0;
		piece = next_piece(qp);
		if (piece.length == 0) {
			if (!read_socket(qp))
				return true;
			continue;
		}
		if (qp->rcv_high == qp->rcv_next && piece.uncut == 0)
			give_to_link(qp, qp->input + qp->start, piece.length);
		else if (!give_to_ieq(qp, piece.length))
			return false;
		qp->rcv_high += piece.length;
		qp->start += piece.length;
		qp->uncut = piece.uncut;
		qp->conn->rdma->card->cuts[piece.begun / 4]++;
	}
	x722_conn_wake(qp->conn);
	return false;
}

/* The end of the stream is reported after the FPDUs before it. */
void
x722_stream_run(struct x722_qp *qp)
{
	bool has_all = take_input(qp);

	x722_stream_flush(qp);
	if (!has_all || (!qp->pe.stopped && qp->rcv_high != qp->rcv_next))
		return;
	if (qp->conn->broken && !qp->input_ended) {
		x722_conn_wake(qp->conn);
	} else if (qp->conn->broken) {
		x722_qp_end(qp, IRDMA_AE_LLP_CONNECTION_RESET);
	} else if (qp->input_ended && qp->sent_fin) {
		x722_qp_end(qp, IRDMA_AE_LLP_CLOSE_COMPLETE);
	} else if (qp->input_ended && !qp->reported_fin) {
		qp->reported_fin = true;
		qp->tcp_state = IRDMA_TCP_STATE_CLOSE_WAIT;
		pe_post_qp_event(&qp->pe,
				 qp->start == qp->end ? IRDMA_AE_LLP_FIN_RECEIVED
						      : IRDMA_AE_RDMAP_ROE_BAD_LLP_CLOSE,
				 IRDMA_AE_SOURCE_RSVD, 0);
	}
}
