/* SPDX-License-Identifier: BSD-3-Clause
 * Terminates, which the card sends from a QP's Q2 buffer and receives into it (RFC 5040 section
 * 4.8; Linux: irdma_bld_terminate_hdr()).
 */

#include "engine/iwarp/iwarp.h"
#include "iwarp.h"
#include "wire/bytes.h"

#define FRAME_ROOM   (IRDMA_Q2_BUF_SIZE - IRDMA_Q2_BAD_FRAME_OFFSET)
#define TCP_WORDS_AT 12
/* The length field and DDP's longer header. */
#define FPDU_HEADERS (MPA_LENGTH_SIZE + sizeof(struct ddp_untagged))

#define CAUSE(code, cause, tagged)                                       \
	{                                                                \
		IRDMA_AE_##code, RDMAP_TERM_##cause, RDMAP_TERM_##tagged \
	}

/* DDP checks a WRITE or a READ's response, and RDMAP the rest. */
static const struct {
	enum irdma_ae_code code;
	enum rdmap_cause cause, tagged;
} causes[] = {
	CAUSE(AMP_UNALLOCATED_STAG, STAG, TAGGED_STAG),
	CAUSE(AMP_INVALID_STAG, STAG, TAGGED_STAG),
	CAUSE(AMP_BAD_STAG_KEY, STAG, TAGGED_STAG),
	CAUSE(AMP_BAD_STAG_INDEX, STAG, TAGGED_STAG),
	CAUSE(STAG_ZERO_INVALID, STAG, TAGGED_STAG),
	CAUSE(AMP_BAD_QP, STREAM, TAGGED_STREAM),
	CAUSE(AMP_BAD_PD, STREAM, TAGGED_STREAM),
	CAUSE(AMP_BOUNDS_VIOLATION, BOUNDS, TAGGED_BOUNDS),
	CAUSE(AMP_TO_WRAP, WRAP, TAGGED_WRAP),
	CAUSE(AMP_RIGHTS_VIOLATION, RIGHTS, RIGHTS),
	CAUSE(PRIV_OPERATION_DENIED, RIGHTS, RIGHTS),
	CAUSE(AMP_INVALIDATE_NO_REMOTE_ACCESS_RIGHTS, INVALIDATE, INVALIDATE),
	CAUSE(IB_RREQ_AND_Q1_FULL, IRD, IRD),
	CAUSE(ROE_INVALID_RDMA_READ_REQUEST, IRD, IRD),
	CAUSE(DDP_INVALID_MSN_GAP_IN_MSN, MSN, MSN),
	CAUSE(DDP_UBE_DDP_MESSAGE_TOO_LONG_FOR_AVAILABLE_BUFFER, TOO_LONG, TOO_LONG),
	CAUSE(DDP_UBE_INVALID_DDP_VERSION, UNTAGGED_VERSION, TAGGED_VERSION),
	CAUSE(DDP_UBE_INVALID_MO, OFFSET, OFFSET),
	CAUSE(DDP_UBE_INVALID_MSN_NO_BUFFER_AVAILABLE, NO_BUFFER, NO_BUFFER),
	CAUSE(DDP_UBE_INVALID_QN, QUEUE, QUEUE),
	CAUSE(RDMAP_ROE_INVALID_RDMAP_VERSION, VERSION, VERSION),
	CAUSE(RDMAP_ROE_UNEXPECTED_OPCODE, OPCODE, OPCODE),
	CAUSE(ROE_INVALID_RDMA_WRITE_OR_READ_RESP, OPCODE, OPCODE),
	CAUSE(LLP_RECEIVED_MPA_CRC_ERROR, CRC, CRC),
	CAUSE(LLP_SEGMENT_TOO_SMALL, DDP_LOCAL, DDP_LOCAL),
};

enum rdmap_cause
irdma_terminate_cause(const struct irdma_qp_event *event)
{
	uint32_t source = irdma_event_source(event);
	bool is_access = event->code <= IRDMA_AE_PRIV_OPERATION_DENIED ||
			 event->code == IRDMA_AE_STAG_ZERO_INVALID;

	/* The peer is told that it broke a region's rules only if it did. */
	if (source == IRDMA_AE_SOURCE_SQ || (source == IRDMA_AE_SOURCE_RQ && is_access))
		return RDMAP_TERM_LOCAL;
	for (size_t i = 0; i < RTE_DIM(causes); i++)
		if (causes[i].code == event->code)
			return source == IRDMA_AE_SOURCE_IN_RR_WR ? causes[i].tagged
								  : causes[i].cause;
	return RDMAP_TERM_LOCAL;
}

/* Copies out the first FPDU of the frame in Q2, which may be cut short. Returns that length. */
static size_t
copy_fpdu(const uint8_t *q2, uint8_t fpdu[FRAME_ROOM])
{
	uint8_t frame[FRAME_ROOM];
	struct rnic_eth eth;
	size_t at;

	memcpy(frame, q2 + IRDMA_Q2_BAD_FRAME_OFFSET, sizeof(frame));
	at = rnic_eth_parse(frame, sizeof(frame), &eth);
	/* No length in these headers can lead past the copy. */
	at += eth.type == RNIC_ETH_TYPE_IPV6 ? RNIC_IPV6_SIZE
					     : (frame[at] & 0xf) * sizeof(uint32_t);
	at += (frame[at + TCP_WORDS_AT] >> 4) * sizeof(uint32_t);
	memcpy(fpdu, frame + at, sizeof(frame) - at);
	return RTE_MIN(sizeof(frame) - at, MPA_LENGTH_SIZE + (size_t)mpa_ulpdu_length(fpdu));
}

/* The command's field for the length holds no more than 15, which is too few for a quotation. */
size_t
irdma_write_terminate(uint8_t *q2, enum rdmap_cause cause)
{
	rnic_put_be16(memset(q2, 0, sizeof(struct rdmap_terminate)), cause);
	return sizeof(struct rdmap_terminate);
}

struct rnic_closure
irdma_read_terminate(const uint8_t *q2, char reason[RNIC_REASON_SIZE])
{
	uint8_t fpdu[FRAME_ROOM];
	size_t length = copy_fpdu(q2, fpdu);
	struct eng_closure told = eng_iwarp_read_terminate(
		fpdu + FPDU_HEADERS, length > FPDU_HEADERS ? length - FPDU_HEADERS : 0, reason);

	return (struct rnic_closure){told.type, told.error, told.status};
}
