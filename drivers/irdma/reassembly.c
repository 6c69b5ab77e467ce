/* SPDX-License-Identifier: BSD-3-Clause
 * FPDUs without markers, from TCP segments (Linux: irdma_ieq_handle_exception()).
 */

#include "reassembly.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "wire/mpa.h"

static void
skip(struct irdma_span *span, uint32_t count)
{
	*span = (struct irdma_span){span->seq + count, span->length - count, span->bytes + count};
}

/* How many bytes to have of the FPDU of which `length` are there. */
static uint32_t
wanted(const uint8_t *fpdu, uint32_t length)
{
	return length < MPA_LENGTH_SIZE ? MPA_LENGTH_SIZE : mpa_fpdu_size(mpa_ulpdu_length(fpdu));
}

/* Adds to the piece until it is a whole FPDU, or the segment is used up. */
static int
extend_piece(struct irdma_reassembly *stream, struct irdma_span *segment, irdma_deliver_fn *deliver,
	     void *arg)
{
	uint32_t size;

	stream->piece = stream->piece ?: calloc(1, stream->most);
	if (!stream->piece)
		return -ENOMEM;
	while ((size = wanted(stream->piece, stream->held)) != stream->held) {
		uint32_t count = RTE_MIN(size - stream->held, segment->length);

		if (size > stream->most)
			return -EMSGSIZE;
		if (count == 0)
			return 0;
		memcpy(stream->piece + stream->held, segment->bytes, count);
		stream->held += count;
		skip(segment, count);
	}
	if (!mpa_fpdu_intact(stream->piece))
		return -EBADMSG;
	deliver(arg, &(struct irdma_span){segment->seq - size, size, stream->piece});
	stream->held = 0;
	return 0;
}

/* Stops at an FPDU that is cut short or bad. */
static void
pass_whole_fpdus(const struct irdma_reassembly *stream, struct irdma_span *segment,
		 irdma_deliver_fn *deliver, void *arg)
{
	struct irdma_span run = {segment->seq, 0, segment->bytes};
	uint32_t size;

	while ((size = wanted(segment->bytes, segment->length)) <= segment->length &&
	       size <= stream->most && mpa_fpdu_intact(segment->bytes)) {
		run.length += size;
		skip(segment, size);
	}
	if (run.length)
		deliver(arg, &run);
}

int
irdma_reassemble(struct irdma_reassembly *stream, uint32_t first, struct irdma_span segment,
		 irdma_deliver_fn *deliver, void *arg)
{
	int ret = 0;

	if (!stream->begun || first != stream->first) {
		stream->begun = true;
		stream->first = stream->next = first;
		stream->held = 0;
	}
	if (stream->next - segment.seq >= segment.length)
		return segment.length ? -EAGAIN : 0;
	skip(&segment, stream->next - segment.seq);
	stream->next += segment.length;
	if (stream->held)
		ret = extend_piece(stream, &segment, deliver, arg);
	if (ret < 0)
		return ret;
	pass_whole_fpdus(stream, &segment, deliver, arg);
	return segment.length ? extend_piece(stream, &segment, deliver, arg) : 0;
}

void
irdma_reassembly_fini(struct irdma_reassembly *stream)
{
	free(stream->piece);
	stream->piece = NULL;
}
