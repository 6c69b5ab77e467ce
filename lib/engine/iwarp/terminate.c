/* SPDX-License-Identifier: BSD-3-Clause
 * Terminates: the faults that we find in the peer's stream, and those that it finds in ours.
 */

#include <rte_common.h>

#include "base/log.h"
#include "conn.h"

enum finder {
	BY_ANY,
	BY_TAGGED_DDP, /* which checks a WRITE */
	BY_NONE,       /* only for reading a peer's cause */
};

/* RFC 5040 section 7.2, RFC 5041 section 7.2, RFC 7306 section 8. The first match counts. */
static const struct {
	uint16_t cause;
	enum eng_fault fault;
	enum finder finder;
} causes[] = {
	{RDMAP_TERM_TAGGED_STAG, ENG_FAULT_KEY, BY_TAGGED_DDP},
	{RDMAP_TERM_TAGGED_BOUNDS, ENG_FAULT_BOUNDS, BY_TAGGED_DDP},
	{RDMAP_TERM_TAGGED_STREAM, ENG_FAULT_PD, BY_TAGGED_DDP},
	{RDMAP_TERM_TAGGED_WRAP, ENG_FAULT_WRAP, BY_TAGGED_DDP},
	{RDMAP_TERM_STAG, ENG_FAULT_KEY, BY_ANY},
	{RDMAP_TERM_BOUNDS, ENG_FAULT_BOUNDS, BY_ANY},
	{RDMAP_TERM_STREAM, ENG_FAULT_PD, BY_ANY},
	{RDMAP_TERM_WRAP, ENG_FAULT_WRAP, BY_ANY},
	{RDMAP_TERM_RIGHTS, ENG_FAULT_RIGHTS, BY_ANY},
	{RDMAP_TERM_INVALIDATE, ENG_FAULT_INVALIDATE, BY_ANY},
	{RDMAP_TERM_STREAM_FAILED, ENG_FAULT_ALIGNMENT, BY_ANY},
	{RDMAP_TERM_NO_BUFFER, ENG_FAULT_NO_RECEIVE, BY_ANY},
	{RDMAP_TERM_TOO_LONG, ENG_FAULT_TOO_LONG, BY_ANY},
	{RDMAP_TERM_IRD, ENG_FAULT_READ_DEPTH, BY_ANY},
	{RDMAP_TERM_CRC, ENG_FAULT_CRC, BY_NONE},
	{RDMAP_TERM_MSN, ENG_FAULT_SEQUENCE, BY_NONE},
	{RDMAP_TERM_OFFSET, ENG_FAULT_SEQUENCE, BY_NONE},
	{RDMAP_TERM_LOCAL, ENG_FAULT_NONE, BY_NONE},
	{RDMAP_TERM_DDP_LOCAL, ENG_FAULT_NONE, BY_NONE},
};

void
iwarp_fault(struct eng_iwarp *conn, const uint8_t *fpdu, enum rnic_opcode opcode,
	    enum eng_fault kind, uint16_t cause)
{
	const struct ddp_untagged *header;
	size_t size;

	conn->fault.found = true;
	conn->fault.opcode = opcode;
	conn->fault.kind = kind;
	conn->fault.cause = cause;
	conn->fault.parts = conn->fault.quote_size = 0;
	if (!fpdu)
		return;
	header = (const void *)(fpdu + MPA_LENGTH_SIZE);
	size = header->ddp & DDP_TAGGED ? sizeof(struct ddp_tagged) : sizeof(*header);
	conn->fault.parts = RDMAP_TERM_HAS_LENGTH | RDMAP_TERM_HAS_DDP;
	if (opcode == RNIC_OP_READ) {
		conn->fault.parts |= RDMAP_TERM_HAS_RDMAP;
		size += sizeof(struct rdmap_read_request);
	}
	conn->fault.quote_size = MPA_LENGTH_SIZE + size;
	memcpy(conn->fault.quote, fpdu, conn->fault.quote_size);
}

void
iwarp_refuse(struct eng_iwarp *conn, const uint8_t *fpdu, enum rnic_opcode opcode,
	     enum eng_fault kind)
{
	/* A receive's bad key is no fault of the peer's. */
	bool ours = opcode == RNIC_OP_SEND && eng_fault_is_protection(kind);
	uint16_t cause = RDMAP_TERM_LOCAL;

	for (size_t i = 0; i < RTE_DIM(causes) && !ours && !cause; i++)
		if (causes[i].fault == kind &&
		    (causes[i].finder == BY_ANY ||
		     (causes[i].finder == BY_TAGGED_DDP && opcode == RNIC_OP_WRITE)))
			cause = causes[i].cause;
	iwarp_fault(conn, fpdu, opcode, kind, cause);
}

void
iwarp_close_on_fault(struct eng_iwarp *conn)
{
	uint8_t opcode = conn->fault.opcode;
	struct eng_closure why = eng_inbound_closure(opcode, conn->fault.kind);
	char reason[RNIC_REASON_SIZE];

	snprintf(reason, sizeof(reason), "the peer's %s failed: %s (Terminate cause %#06x)",
		 opcode == RNIC_OP_RECV ? "stream" : rnic_opcode_name(opcode), why.reason,
		 conn->fault.cause);
	why.link_code = conn->fault.cause;
	why.reason = reason;
	eng_inbound_fail_with(conn->qp, &why);
}

void
eng_iwarp_terminate(struct eng_iwarp *conn, uint16_t cause)
{
	struct {
		uint8_t length[MPA_LENGTH_SIZE];
		struct ddp_untagged header;
		struct rdmap_terminate terminate;
		uint8_t rest[IWARP_QUOTE_SIZE + 2 * MPA_CRC_SIZE];
	} fpdu = {
		.header = iwarp_untagged(RDMAP_TERMINATE, DDP_QUEUE_TERMINATE, 1, 0, true),
		.terminate = {rte_cpu_to_be_16(cause), conn->fault.parts, 0},
	};
	size_t size;

	if (conn->tx.terminated)
		return;
	conn->tx.terminated = true;
	memcpy(fpdu.rest, conn->fault.quote, conn->fault.quote_size);
	size = mpa_fpdu_seal((uint8_t *)&fpdu,
			     sizeof(fpdu.header) + sizeof(fpdu.terminate) + conn->fault.quote_size,
			     conn->conf.crc);
	if (!iwarp_backlog_add(&conn->tx.backlog, (uint8_t *)&fpdu, size))
		conn->tx.error = ENOMEM;
}

static enum eng_fault
fault_of(uint16_t cause)
{
	for (size_t i = 0; i < RTE_DIM(causes); i++)
		if (causes[i].cause == cause)
			return causes[i].fault;
	return ENG_FAULT_PROTOCOL;
}

/* Whether a Terminate is about our oldest READ or atomic. A SEND or WRITE has completed by now. */
static bool
blames_oldest_fetch(const struct eng_iwarp *conn, const uint8_t *body, uint32_t length)
{
	const struct rdmap_terminate *terminate = (const void *)body;
	const size_t quote_at = sizeof(*terminate) + MPA_LENGTH_SIZE;
	const struct ddp_untagged *quote = (const void *)(body + quote_at);

	return conn->qp->sq.fetching && length >= quote_at + sizeof(*quote) &&
	       terminate->parts & RDMAP_TERM_HAS_DDP && !(quote->ddp & DDP_TAGGED) &&
	       rte_be_to_cpu_32(quote->queue) == DDP_QUEUE_REQUEST &&
	       rte_be_to_cpu_32(quote->msn) == conn->rx.fetch_msn;
}

struct eng_closure
eng_iwarp_read_terminate(const void *body, size_t length, char reason[RNIC_REASON_SIZE])
{
	const struct rdmap_terminate *terminate = body;
	uint16_t cause = length < sizeof(*terminate) ? RDMAP_TERM_UNSPECIFIED
						     : rte_be_to_cpu_16(terminate->cause);
	enum eng_fault fault = fault_of(cause);
	enum rnic_status status =
		fault ? eng_remote_status(RNIC_OP_WRITE, fault) : RNIC_STATUS_REMOTE_OPERATION;

	snprintf(reason, RNIC_REASON_SIZE,
		 "the peer ended the connection: %s (Terminate cause %#06x)",
		 fault ? eng_fault_text(fault) : "a failure of its own", cause);
	return (struct eng_closure){
		.type = RNIC_EVENT_QP_ERROR,
		.error = eng_status_error(status),
		.status = status,
		.fault = fault,
		.by_peer = true,
		.link_code = cause,
		.reason = reason,
	};
}

void
iwarp_take_terminate(struct eng_iwarp *conn, const uint8_t *body, uint32_t length)
{
	char reason[RNIC_REASON_SIZE];
	struct eng_closure why = eng_iwarp_read_terminate(body, length, reason);
	struct eng_qp *qp = conn->qp;

	conn->tx.terminated = true;
	if (blames_oldest_fetch(conn, body, length)) {
		why.opcode = eng_sq_tag(&qp->sq, qp->sq.oldest_fetch)->opcode;
		eng_sq_fail_with(qp, qp->sq.oldest_fetch, &why);
	} else {
		eng_qp_close(qp, &why);
	}
}
