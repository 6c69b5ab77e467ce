/* SPDX-License-Identifier: BSD-3-Clause
 * Putting FPDUs together that came in pieces. The card places only whole ones, and leaves a stream
 * to software from the first that is not, until software has caught up. This needs no card.
 */

#ifndef IRDMA_REASSEMBLY_H
#define IRDMA_REASSEMBLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed at first, but for `most`. */
struct irdma_reassembly {
	uint32_t most; /* bytes of an FPDU */
	bool begun;
	uint32_t first, next; /* sequence numbers: where the card left off, and the byte we want */
	uint32_t held;
	uint8_t *piece; /* the start of an FPDU */
};

/* Bytes of the stream. */
struct irdma_span {
	uint32_t seq, length;
	const uint8_t *bytes;
};

#define IRDMA_SPANS_PER_SEGMENT 2

/* Takes whole FPDUs with right CRCs. It lasts for the call only. */
typedef void irdma_deliver_fn(void *arg, const struct irdma_span *fpdus);

/*
 * Takes a segment, and delivers up to IRDMA_SPANS_PER_SEGMENT times, no more than `most` bytes or
 * the segment's length each. `first` is where the card last left off. Returns 0, or:
 *
 *   -EAGAIN    the segment does not hold byte `next`, and was dropped
 *   -EBADMSG   an FPDU has a wrong CRC; after this and the next two, the stream is lost
 *   -EMSGSIZE  an FPDU is longer than `most`
 *   -ENOMEM
 */
int irdma_reassemble(struct irdma_reassembly *stream, uint32_t first, struct irdma_span segment,
		     irdma_deliver_fn *deliver, void *arg);
void irdma_reassembly_fini(struct irdma_reassembly *stream);

#endif
