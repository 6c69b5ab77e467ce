/* SPDX-License-Identifier: BSD-3-Clause
 * Commands that post requests and poll completions by hand.
 */

#include <errno.h>
#include <inttypes.h>

#include "shell.h"

struct request {
	struct shell_qp *qp;
	struct rnic_sge buf;
};

static int
read_request(struct shell *shell, const struct args *args, uint64_t length, struct request *request)
{
	struct shell_mr *mr;

	request->qp = table_get(&shell->qps, args, "QP");
	if (!request->qp || shell_find_bytes(shell, args, length, &mr, &request->buf) < 0)
		return -1;
	if (mr->dev != request->qp->dev)
		return APP_FAIL("mr %u is on dev %u, but qp %u is on dev %u", mr->id, mr->dev->id,
				request->qp->id, request->qp->dev->id);
	return 0;
}

/* All of a command's requests are posted, or none. */
static int
check_room(const struct shell_qp *qp, uint64_t count, uint32_t space)
{
	if (count == 0)
		return APP_FAIL("count is at least 1");
	if (count > space && rnic_qp_state(qp->qp) != RNIC_QP_CLOSED)
		return APP_FAIL("qp %u has room for %u more; 'poll %u' frees slots", qp->id, space,
				qp->cq->id);
	return 0;
}

static int
refused(const struct shell_qp *qp, int error, const char *invalid)
{
	if (error == ENOTCONN)
		return APP_FAIL("qp %u is %s", qp->id, rnic_qp_state_name(rnic_qp_state(qp->qp)));
	return APP_FAIL("qp %u refused the request: %s", qp->id,
			invalid ? invalid : strerror(error));
}

static void
print_posted(const struct shell *shell, const struct shell_qp *qp, uint64_t count)
{
	printf("qp %u: posted id %" PRIu64, qp->id, shell->next_id - count);
	if (count > 1)
		printf(" to %" PRIu64, shell->next_id - 1);
	putchar('\n');
}

/* Another shell's traffic may be waiting for the receives that were posted by hand. */
static void
announce_receives(struct shell_qp *qp)
{
	if (qp->connected && !qp->paired)
		stream_grant(qp);
}

static int
post_recv(struct shell *shell, const struct args *args)
{
	uint64_t count = args_number(args, "count", 1);
	struct request request;
	struct rnic_recv_wr wr;

	if (read_request(shell, args, SHELL_REST, &request) < 0 ||
	    check_room(request.qp, count, rnic_qp_recv_space(request.qp->qp)) < 0)
		return -1;
	for (uint64_t i = 0; i < count; i++, shell->next_id++) {
		rnic_prep_recv(&wr, shell->next_id, request.buf);
		if (rnic_recv_burst(request.qp->qp, &wr, 1) == 0) {
			int error = errno;

			return refused(request.qp, error,
				       rnic_recv_wr_explain(request.qp->qp, &wr));
		}
		request.qp->stream.all_receives++;
	}
	announce_receives(request.qp);
	print_posted(shell, request.qp, count);
	return 0;
}

static int
post(struct shell *shell, const struct args *args, struct shell_qp *qp, struct rnic_wr *wr)
{
	uint64_t count = args_number(args, "count", 1);

	wr->flags = (args_find(args, "unsignaled") ? 0 : RNIC_WR_SIGNALED) |
		    (args_find(args, "inline") ? RNIC_WR_INLINE : 0) |
		    (args_find(args, "fence") ? RNIC_WR_FENCE : 0);
	if (args_find(args, "imm"))
		rnic_wr_set_imm(wr, args_number(args, "imm", 0));
	if (!qp->connected)
		return APP_FAIL("qp %u has no peer; see 'connect'", qp->id);
	if (check_room(qp, count, rnic_qp_send_space(qp->qp)) < 0)
		return -1;
	for (uint64_t i = 0; i < count; i++, shell->next_id++) {
		wr->id = shell->next_id;
		if (rnic_send_burst(qp->qp, wr, 1) == 0) {
			int error = errno;

			return refused(qp, error, rnic_wr_explain(qp->qp, wr));
		}
		qp->stream.all_sends +=
			wr->opcode > RNIC_OP_WRITE && wr->opcode <= RNIC_OP_SEND_IMM;
	}
	print_posted(shell, qp, count);
	return 0;
}

static int
post_send(struct shell *shell, const struct args *args)
{
	struct request request;
	struct rnic_wr wr = {0};

	if (read_request(shell, args, SHELL_REST, &request) < 0)
		return -1;
	rnic_prep_send(&wr, 0, request.buf, 0);
	if (request.qp->type == RNIC_QP_UD)
		rnic_wr_set_ud(&wr, request.qp->ah, request.qp->peer_qp_num, SHELL_QKEY);
	return post(shell, args, request.qp, &wr);
}

/* A region of this shell, or else the buffer of the peer's QP; `raddr` and `rkey` override it. */
static int
find_target(struct shell *shell, const struct args *args, const struct stream *stream,
	    struct rnic_wr *wr)
{
	uint64_t addr = stream_peer_target(stream), rkey = stream->peer_rkey;

	if (args_find(args, "remote")) {
		const struct shell_mr *mr = table_get(&shell->mrs, args, "remote");

		if (!mr)
			return -1;
		addr = (uintptr_t)mr->mr->addr;
		rkey = mr->mr->rkey;
	} else if (stream->peer_size == 0 &&
		   !(args_find(args, "raddr") && args_find(args, "rkey"))) {
		return APP_FAIL("the QP knows no buffer of a peer; give 'raddr' and 'rkey'");
	}
	wr->remote_addr = args_number(args, "raddr", addr) + args_number(args, "roffset", 0);
	wr->rkey = args_number(args, "rkey", rkey);
	return 0;
}

static int
post_remote(struct shell *shell, const struct args *args)
{
	bool adds = args_find(args, "fetch-add"), swaps = args_find(args, "cmp-swap");
	struct request request;
	struct rnic_wr wr = {0};

	if (read_request(shell, args, adds || swaps ? sizeof(uint64_t) : SHELL_REST, &request) < 0)
		return -1;
	if (adds)
		rnic_prep_fetch_add(&wr, 0, request.buf, 0, 0, args_number(args, "VALUE", 0), 0);
	else if (swaps)
		rnic_prep_cmp_swap(&wr, 0, request.buf, 0, 0, args_number(args, "compare", 0),
				   args_number(args, "VALUE", 0), 0);
	else if (args_find(args, "read"))
		rnic_prep_read(&wr, 0, request.buf, 0, 0, 0);
	else
		rnic_prep_write(&wr, 0, request.buf, 0, 0, 0);
	if (find_target(shell, args, &request.qp->stream, &wr) < 0)
		return -1;
	return post(shell, args, request.qp, &wr);
}

void
shell_print_completion(const struct shell *shell, const struct shell_cq *cq,
		       const struct rnic_wc *wc)
{
	const struct shell_qp *qp;

	flockfile(stdout);
	printf("cq %u:", cq->id);
	TABLE_FOREACH(qp, &shell->qps) {
		if (qp->cq == cq && rnic_qp_num(qp->qp) == wc->qp_num)
			printf(" qp %u,", qp->id);
	}
	if (wc->id & TRAFFIC_ID)
		printf(" traffic's");
	else
		printf(" id %" PRIu64 ",", wc->id);
	printf(" %s: %s", rnic_opcode_name(wc->opcode), rnic_status_name(wc->status));
	if (wc->status != RNIC_STATUS_OK && wc->vendor_error != 0)
		printf(", vendor error %#x", wc->vendor_error);
	if (wc->status == RNIC_STATUS_OK && wc->opcode >= RNIC_OP_READ)
		printf(", %u bytes", wc->length);
	if (wc->status == RNIC_STATUS_OK && wc->flags & RNIC_WC_IMM)
		printf(", imm %#x", wc->imm);
	putchar('\n');
	funlockfile(stdout);
}

static int
poll_cq(struct shell *shell, const struct args *args)
{
	struct shell_cq *cq = table_get(&shell->cqs, args, "CQ");
	uint64_t wanted = args_number(args, "count", UINT64_MAX), taken = 0;
	uint64_t deadline = shell_deadline(args);
	struct shell_qp *qp;
	struct rnic_wc wc;

	if (!cq)
		return -1;
	TABLE_FOREACH(qp, &shell->qps)
		announce_receives(qp);
	while (taken < wanted) {
		if (rnic_poll_burst(cq->cq, &wc, 1) == 1) {
			if (wc.id & TRAFFIC_ID)
				stream_complete(shell, &wc);
			shell_print_completion(shell, cq, &wc);
			taken++;
		} else if (wanted == UINT64_MAX) {
			break;
		} else if (!shell_idle(shell, deadline)) {
			return APP_FAIL("cq %u gave %" PRIu64 " of %" PRIu64 " completions in time",
					cq->id, taken, wanted);
		}
	}
	if (taken == 0 && wanted > 0)
		printf("cq %u: empty\n", cq->id);
	return 0;
}

#define RANGE  "[offset BYTES] [length BYTES] "
#define TARGET "[remote MR] [raddr VALUE] [rkey N] [roffset BYTES] "
#define FLAGS  "[count N] [fence] [unsignaled]"

const struct command post_commands[] = {
	{"post recv QP MR " RANGE "[count N]", "Post a receive into a region.", post_recv,
	 NEEDS_STOP},
	{"post send QP MR " RANGE "[imm N] [inline] " FLAGS, "SEND a region's bytes.", post_send,
	 NEEDS_STOP},
	{"post write QP MR " RANGE TARGET "[imm N] [inline] " FLAGS,
	 "WRITE to the peer QP's buffer, to a 'remote' region of this shell, or to raddr and rkey.",
	 post_remote, NEEDS_STOP},
	{"post read QP MR " RANGE TARGET FLAGS, "READ from there into a region.", post_remote,
	 NEEDS_STOP},
	{"post fetch-add QP MR VALUE [offset BYTES] " TARGET FLAGS,
	 "Add to 8 bytes there. The region gets their old value.", post_remote, NEEDS_STOP},
	{"post cmp-swap QP MR VALUE [compare VALUE] [offset BYTES] " TARGET FLAGS,
	 "Store VALUE there if they equal 'compare', or 0. The region gets their old value.",
	 post_remote, NEEDS_STOP},
	{"poll CQ [count N] [timeout SECONDS]",
	 "Show the completions that are there; with 'count', wait for that many.", poll_cq,
	 NEEDS_STOP},
	{0},
};
