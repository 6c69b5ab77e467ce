/* SPDX-License-Identifier: BSD-3-Clause
 * Send and receive WQEs (iw_cxgb4/qp.c, and libcxgb4's qp.c).
 */

#include "t6.h"

#define KNOWN_FLAGS                                                                   \
	(FW_RI_COMPLETION_FLAG | FW_RI_SOLICITED_EVENT_FLAG | FW_RI_READ_FENCE_FLAG | \
	 FW_RI_LOCAL_FENCE_FLAG | FW_RI_RDMA_WRITE_WITH_IMMEDIATE)

struct request {
	struct rnic_wr wr;
	struct rnic_sge list[T4_MAX_SEND_SGE];
};

/* Each decoder returns what is wrong with the WQE, or NULL. */

static const char *
decode_list(const struct t6_work *work, const struct fw_ri_data *data, size_t max,
	    struct rnic_sge *list)
{
	const struct fw_ri_sge *sges = (const void *)(data + 1);
	size_t count = be16toh(data->nsge);

	if (data->op != FW_RI_DATA_ISGL)
		return "its data is of an unknown kind";
	if (count > max || (const uint8_t *)(sges + count) > work->bytes + work->length)
		return "its list is too long";
	for (size_t i = 0; i < count; i++)
		list[i] = (struct rnic_sge){(void *)(uintptr_t)be64toh(sges[i].to),
					    be32toh(sges[i].len), be32toh(sges[i].stag)};
	return NULL;
}

static const char *
decode_payload(const struct t6_work *work, const struct fw_ri_data *data, __be32 plen,
	       struct request *request)
{
	const uint8_t *bytes = (const uint8_t *)(data + 1);
	uint64_t length = 0;

	if (bytes > work->bytes + work->length)
		return "it is cut short";
	if (data->op == FW_RI_DATA_IMMD) {
		length = be32toh(data->immdlen);
		if (length > T4_MAX_SEND_INLINE || bytes + length > work->bytes + work->length)
			return "its inline data is too long";
		request->wr.flags |= RNIC_WR_INLINE;
		request->wr.sge = rnic_buf(NULL, bytes, length);
	} else {
		const char *problem = decode_list(work, data, T4_MAX_SEND_SGE, request->list);

		if (problem != NULL)
			return problem;
		if (data->nsge != 0)
			rnic_wr_set_list(&request->wr, request->list, be16toh(data->nsge));
		for (size_t i = 0; i < request->wr.list_len; i++)
			length += request->list[i].length;
	}
	return length == be32toh(plen) ? NULL : "plen is not the length of its data";
}

static const char *
decode_write(const struct t6 *card, const struct t6_work *work, struct request *request)
{
	const struct fw_ri_rdma_write_wr *wqe = (const void *)work->bytes;
	bool immediate = wqe->hdr.flags & FW_RI_RDMA_WRITE_WITH_IMMEDIATE;

	if (immediate && t6_is_t5(card))
		return "a T5 has no WRITE with immediate";
	request->wr.opcode = immediate ? RNIC_OP_WRITE_IMM : RNIC_OP_WRITE;
	request->wr.imm = be32toh(wqe->imm_data32);
	request->wr.rkey = be32toh(wqe->stag_sink);
	request->wr.remote_addr = be64toh(wqe->to_sink);
	return decode_payload(work, &wqe->data, wqe->plen, request);
}

static const char *
decode_send(const struct t6_work *work, struct request *request)
{
	const struct fw_ri_send_wr *wqe = (const void *)work->bytes;
	uint32_t kind = GET32(FW_RI_SEND_WR_SENDOP, wqe->sendop_pkd);

	if (kind != FW_RI_SEND && kind != FW_RI_SEND_WITH_SE)
		return "this card lacks its kind of SEND";
	request->wr.opcode = RNIC_OP_SEND;
	if (kind == FW_RI_SEND_WITH_SE)
		request->wr.flags |= RNIC_WR_SOLICITED;
	return decode_payload(work, &wqe->data, wqe->plen, request);
}

static uint64_t
join_halves(__be32 high, __be32 low)
{
	return (uint64_t)be32toh(high) << 32 | be32toh(low);
}

/* A READ always completes, whatever its flags. */
static const char *
decode_read(const struct t6_work *work, struct request *request)
{
	const struct fw_ri_rdma_read_wr *wqe = (const void *)work->bytes;

	request->wr.opcode = RNIC_OP_READ;
	request->wr.flags |= RNIC_WR_SIGNALED;
	request->wr.rkey = be32toh(wqe->stag_src);
	request->wr.remote_addr = join_halves(wqe->to_src_hi, wqe->to_src_lo);
	request->wr.sge =
		(struct rnic_sge){(void *)(uintptr_t)join_halves(wqe->to_sink_hi, wqe->to_sink_lo),
				  be32toh(wqe->plen), be32toh(wqe->stag_sink)};
	request->wr.id |= (uint64_t)request->wr.sge.lkey << T6_ID_STAG_SHIFT;
	return work->length < sizeof(*wqe) ? "it is cut short" : NULL;
}

static const char *
decode(const struct t6 *card, const struct t6_work *work, struct request *request)
{
	uint8_t flags = work->wqe.flags;

	request->wr = (struct rnic_wr){
		.id = work->wqe.wrid,
		.flags = (flags & FW_RI_COMPLETION_FLAG ? RNIC_WR_SIGNALED : 0) |
			 (flags & FW_RI_SOLICITED_EVENT_FLAG ? RNIC_WR_SOLICITED : 0) |
			 (flags & (FW_RI_READ_FENCE_FLAG | FW_RI_LOCAL_FENCE_FLAG) ? RNIC_WR_FENCE
										   : 0),
	};
	if (flags & ~KNOWN_FLAGS)
		return "it has a flag that this card lacks";
	switch (work->wqe.opcode) {
	case FW_RI_RDMA_WRITE_WR:
		return decode_write(card, work, request);
	case FW_RI_SEND_WR:
		return decode_send(work, request);
	case FW_RI_RDMA_READ_WR:
		return decode_read(work, request);
	default:
		return "this card lacks its opcode";
	}
}

/* Posts a request that fails when its turn comes. Nothing follows it. */
static void
refuse(struct t6_qp *qp, uint16_t wrid, enum eng_fault fault)
{
	qp->sq->stopped = qp->rq->stopped = true;
	eng_sq_post(&qp->engine,
		    &(struct rnic_wr){.id = wrid, .opcode = ENG_OP_LOCAL, .imm = fault}, 1);
}

enum eng_fault
t6_qp_run_refusal(struct eng_qp *engine_qp __rte_unused, const struct rnic_wr *wr)
{
	return wr->imm;
}

static void
report_malformed(const struct t6_qp *qp, const struct t6_work *work, const char *problem)
{
	emu_fault(qp->card->dev, "malformed WQE with opcode %#x on %s %u: %s", work->wqe.opcode,
		  t6_eq_name(work->eq), work->eq->id, problem);
}

static void
post_send(struct t6_qp *qp, const struct t6_work *work)
{
	struct request request;
	const char *problem = decode(qp->card, work, &request);

	if (problem != NULL) {
		report_malformed(qp, work, problem);
		refuse(qp, work->wqe.wrid, ENG_FAULT_PROTOCOL);
	} else if (request.wr.opcode == RNIC_OP_READ &&
		   eng_iwarp_sink_forbids_response(&qp->card->rdma.engine, &request.wr.sge)) {
		refuse(qp, work->wqe.wrid, ENG_FAULT_RIGHTS);
	} else {
		eng_sq_post(&qp->engine, &request.wr, 1);
	}
}

static void
fail_receives(struct t6_qp *qp)
{
	eng_qp_close(&qp->engine, &(struct eng_closure){.type = RNIC_EVENT_QP_ERROR,
							.fault = ENG_FAULT_PROTOCOL,
							.inbound = true,
							.opcode = RNIC_OP_SEND,
							.reason = "a malformed receive"});
	qp->sq->stopped = qp->rq->stopped = true;
}

static void
post_receive(struct t6_qp *qp, const struct t6_work *work)
{
	const struct fw_ri_recv_wr *wqe = (const void *)work->bytes;
	struct rnic_sge list[T4_MAX_RECV_SGE];
	struct rnic_recv_wr wr = {0};
	const char *problem = wqe->hdr.opcode == FW_RI_RECV_WR
				      ? decode_list(work, &wqe->data, T4_MAX_RECV_SGE, list)
				      : "it is no receive";

	if (problem == NULL && wqe->data.nsge != 0)
		rnic_recv_wr_set_list(&wr, list, be16toh(wqe->data.nsge));
	if (problem == NULL && eng_rq_post(&qp->engine, &wr, 1) == 0)
		problem = "the card's table of receives is full";
	if (problem != NULL) {
		report_malformed(qp, work, problem);
		fail_receives(qp);
	}
}

void
t6_qp_fetch(struct t6_qp *qp)
{
	const struct eng_sq *sq = &qp->engine.sq;
	struct t6_work work;
	int fetched;

	while ((fetched = t6_eq_fetch(qp->card, qp->rq, &work)) > 0)
		post_receive(qp, &work);
	if (fetched < 0)
		fail_receives(qp);
	while (sq->posted - sq->retired < sq->depth &&
	       (fetched = t6_eq_fetch(qp->card, qp->sq, &work)) != 0) {
		if (fetched > 0)
			post_send(qp, &work);
		else
			refuse(qp, 0, ENG_FAULT_PROTOCOL);
		t6_qp_mark_busy(qp);
	}
}
