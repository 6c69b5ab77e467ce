/* SPDX-License-Identifier: BSD-3-Clause
 * Faults and queues, in words.
 */

#include <inttypes.h>

#include <rte_common.h>

#include "base/log.h"
#include "link.h"

const char *
eng_fault_text(enum eng_fault fault)
{
	static const char *const texts[] = {
		[ENG_FAULT_NONE] = "no fault",
		[ENG_FAULT_KEY] = "an unknown key",
		[ENG_FAULT_PD] = "a key of another protection domain",
		[ENG_FAULT_RIGHTS] = "an access that the region does not allow",
		[ENG_FAULT_WRAP] = "a range that wraps around",
		[ENG_FAULT_BOUNDS] = "a range outside the region",
		[ENG_FAULT_ALIGNMENT] = "an address that is not a multiple of 8",
		[ENG_FAULT_MEMORY] = "memory that cannot be reached",
		[ENG_FAULT_NO_RECEIVE] = "no receive was posted",
		[ENG_FAULT_TOO_LONG] = "a message longer than its receive",
		[ENG_FAULT_READ_DEPTH] = "more READs and atomics than the agreed depth",
		[ENG_FAULT_INVALIDATE] = "a key that cannot be invalidated",
		[ENG_FAULT_CRC] = "a wrong CRC",
		[ENG_FAULT_SEQUENCE] = "a message out of sequence",
		[ENG_FAULT_PROTOCOL] = "a malformed message",
	};

	return fault < RTE_DIM(texts) ? texts[fault] : "an unknown fault";
}

int
eng_status_error(enum rnic_status status)
{
	switch (status) {
	case RNIC_STATUS_LOCAL_LENGTH:
		return -EMSGSIZE;
	case RNIC_STATUS_LOCAL_PROTECTION:
	case RNIC_STATUS_LOCAL_ACCESS:
	case RNIC_STATUS_REMOTE_ACCESS:
		return -EACCES;
	case RNIC_STATUS_RETRY_EXCEEDED:
		return -ETIMEDOUT;
	case RNIC_STATUS_RNR_RETRY_EXCEEDED:
		return -ENOBUFS;
	default:
		return -EPROTO;
	}
}

static void
dump_sends(const struct eng_sq *sq, FILE *out)
{
	fprintf(out,
		"send queue: depth %u, posted %" PRIu64 ", started %" PRIu64 ", retired %" PRIu64
		", %u fetching\n",
		sq->depth, sq->posted, sq->started, sq->retired, sq->fetching);
	for (uint64_t i = sq->retired; i < sq->posted; i++) {
		const struct eng_tag *tag = eng_sq_tag(sq, i);
		const char *stage = i < sq->started ? "under way" : "waiting";

		fprintf(out, "  %" PRIu64 ": %s id %" PRIu64 ", %u bytes, flags %#x, %s\n", i,
			rnic_opcode_name(tag->opcode), tag->id, tag->length, tag->flags,
			i < eng_sq_done(sq) ? "done" : stage);
	}
}

void
eng_qp_dump(const struct eng_qp *qp, FILE *out)
{
	const struct eng_rq *rq = qp->rq;

	dump_sends(&qp->sq, out);
	fprintf(out, "%sreceive queue: depth %u, posted %" PRIu64 ", taken %" PRIu64 "\n",
		qp->conf.srq ? "shared " : "", rq->depth, rq->posted, rq->taken);
	for (uint64_t i = rq->taken; i < rq->posted; i++) {
		const struct rnic_recv_wr *wr = eng_rq_entry(rq, i);

		fprintf(out, "  %" PRIu64 ": RECV id %" PRIu64 ", %" PRIu64 " bytes\n", i, wr->id,
			rnic_sges_length(RNIC_WR_SGES(wr), RNIC_WR_SGE_COUNT(wr)));
	}
	if (qp->holding || qp->send_room.queue)
		fprintf(out, "held back by a full CQ\n");
}
