/* SPDX-License-Identifier: BSD-3-Clause
 * What the status of a CQE means to the program and to the peer. The Terminate's causes are those
 * of Linux's build_term_codes().
 */

#include "datapath.h"

#define PROTECTION(cause, text)                                        \
	{                                                              \
		RNIC_STATUS_LOCAL_PROTECTION, RDMAP_TERM_##cause, text \
	}
#define PROTOCOL(cause, text)                                      \
	{                                                          \
		RNIC_STATUS_BAD_RESPONSE, RDMAP_TERM_##cause, text \
	}
#define CARD(cause, text)                                     \
	{                                                     \
		RNIC_STATUS_GENERAL, RDMAP_TERM_##cause, text \
	}

static const struct cxgb4_error errors[T4_MAX(CQE_STATUS) + 1] = {
	[T4_ERR_SUCCESS] = CARD(LOCAL, "the card wrote a completion that fits no request"),
	[T4_ERR_STAG] = PROTECTION(STAG, "a request used an unknown key"),
	[T4_ERR_PDID] = PROTECTION(STREAM, "a request used a key of another protection domain"),
	[T4_ERR_QPID] = PROTECTION(STREAM, "a request used a key of another QP"),
	[T4_ERR_ACCESS] = PROTECTION(RIGHTS, "a request lacked the right to its region"),
	[T4_ERR_WRAP] = PROTECTION(WRAP, "a request's addresses wrap around"),
	[T4_ERR_BOUND] = PROTECTION(BOUNDS, "a request reached outside its region"),
	[T4_ERR_INVALIDATE_SHARED_MR] = PROTECTION(INVALIDATE, "a key cannot be invalidated"),
	[T4_ERR_INVALIDATE_MR_WITH_MW_BOUND] =
		PROTECTION(INVALIDATE, "a key cannot be invalidated"),
	[T4_ERR_ECC] = CARD(LOCAL, "the card's memory has an ECC error"),
	[T4_ERR_ECC_PSTAG] = CARD(LOCAL, "the card's table of keys has an ECC error"),
	[T4_ERR_PBL_ADDR_BOUND] = CARD(TAGGED_BOUNDS, "a page list lies outside the card's memory"),
	[T4_ERR_CRC] = PROTOCOL(CRC, "a segment from the peer has a wrong CRC"),
	[T4_ERR_MARKER] = PROTOCOL(CRC, "a segment from the peer has a wrong marker"),
	[T4_ERR_PDU_LEN_ERR] = {RNIC_STATUS_LOCAL_LENGTH, RDMAP_TERM_TOO_LONG,
				"a message was longer than its receive"},
	[T4_ERR_OUT_OF_RQE] = {RNIC_STATUS_LOCAL_OPERATION, RDMAP_TERM_NO_BUFFER,
			       "a message found no receive; iWARP needs one posted beforehand"},
	[T4_ERR_DDP_VERSION] = PROTOCOL(UNTAGGED_VERSION, "the peer has another version of DDP"),
	[T4_ERR_RDMA_VERSION] = PROTOCOL(VERSION, "the peer has another version of RDMAP"),
	[T4_ERR_OPCODE] = PROTOCOL(OPCODE, "the peer sent an operation that the card lacks"),
	[T4_ERR_DDP_QUEUE_NUM] = PROTOCOL(QUEUE, "the peer named an unknown DDP queue"),
	[T4_ERR_MSN] = PROTOCOL(MSN, "a message from the peer is out of sequence"),
	[T4_ERR_TBIT] = PROTOCOL(DDP_LOCAL, "a segment from the peer is wrongly tagged"),
	[T4_ERR_MO] = PROTOCOL(OFFSET, "a segment from the peer has a wrong offset"),
	[T4_ERR_MSN_GAP] = PROTOCOL(MSN, "the peer skipped a message"),
	[T4_ERR_MSN_RANGE] = PROTOCOL(MSN, "a message from the peer is out of sequence"),
	[T4_ERR_IRD_OVERFLOW] = PROTOCOL(MSN, "the peer has more READs than the responder depth"),
	[T4_ERR_RQE_ADDR_BOUND] = CARD(DDP_LOCAL, "a receive lies outside the card's memory"),
	[T4_ERR_INTERNAL_ERR] = CARD(LOCAL, "the card had an internal error"),
};

static bool
is_receive(uint32_t header)
{
	uint32_t opcode = T4_GET(CQE_OPCODE, header);

	return !(header & CQE_TYPE) && opcode >= FW_RI_SEND && opcode <= FW_RI_SEND_WITH_SE_INV;
}

/* A WRITE or READ of the peer's, which is no request of ours. */
static bool
is_peers(uint32_t header)
{
	uint32_t opcode = T4_GET(CQE_OPCODE, header);

	if (header & CQE_TYPE)
		return opcode == FW_RI_READ_RESP;
	return opcode == FW_RI_RDMA_WRITE || opcode == FW_RI_WRITE_IMMEDIATE ||
	       opcode == FW_RI_READ_REQ;
}

struct cxgb4_error
cxgb4_explain_cqe(const struct t4_cqe *cqe)
{
	uint32_t header = be32toh(cqe->header);
	uint32_t opcode = T4_GET(CQE_OPCODE, header);
	struct cxgb4_error error = errors[T4_GET(CQE_STATUS, header)];
	bool tagged = opcode == FW_RI_RDMA_WRITE || opcode == FW_RI_WRITE_IMMEDIATE ||
		      (opcode == FW_RI_READ_RESP && !(header & CQE_TYPE));

	if (!error.text)
		return (struct cxgb4_error)CARD(DDP_LOCAL, "the card reported an unknown error");
	/* Linux takes a receive's T4_ERR_BOUND for a wrong length too. */
	if (is_receive(header) && T4_GET(CQE_STATUS, header) == T4_ERR_BOUND)
		return errors[T4_ERR_PDU_LEN_ERR];
	if (tagged && error.cause == RDMAP_TERM_BOUNDS)
		error.cause = RDMAP_TERM_TAGGED_BOUNDS;
	if (tagged && error.cause == RDMAP_TERM_UNTAGGED_VERSION)
		error.cause = RDMAP_TERM_TAGGED_VERSION;
	if (error.status != RNIC_STATUS_LOCAL_PROTECTION)
		return error;
	/* The peer is told that it broke a region's rules only if it did. */
	if (is_peers(header))
		error.status = RNIC_STATUS_LOCAL_ACCESS;
	else
		error.cause = RDMAP_TERM_LOCAL;
	return error;
}

void
cxgb4_blame(struct cxgb4_queue_pair *qp, const struct t4_cqe *cqe)
{
	uint32_t header = be32toh(cqe->header);
	uint16_t code = T4_GET(CQE_STATUS, header);
	enum rnic_status status = cxgb4_explain_cqe(cqe).status;

	if (code == T4_ERR_SUCCESS || is_peers(header))
		return;
	if (header & CQE_TYPE)
		rnic_wq_blame(&qp->hw.wq[RNIC_SIDE_SEND], cqe->cidx, status, code);
	else if (is_receive(header) && code != T4_ERR_OUT_OF_RQE)
		rnic_wq_blame(&qp->hw.wq[RNIC_SIDE_RECV], be32toh(cqe->msn) - 1, status, code);
}
