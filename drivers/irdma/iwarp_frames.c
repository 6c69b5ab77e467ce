/* SPDX-License-Identifier: BSD-3-Clause
 * The TCP segments that software sees: on the ILQ those of connections that are being opened, and
 * on the IEQ those of a QP's connection that do not hold whole FPDUs.
 */

#include <stdlib.h>

#include "base/addr.h"
#include "iwarp.h"

/* The segment whose headers go on the FPDUs that are looped back. */
struct exception {
	struct irdma_iwarp *iwarp;
	struct rnic_tcp_segment segment;
};

void
irdma_send_segment(void *arg, const struct rnic_tcp_segment *segment)
{
	struct irdma_iwarp *iwarp = arg;

	if (irdma_raw_send(&iwarp->card, &iwarp->ilq, segment,
			   rnic_addr_same_ip(&segment->src, &segment->dst)))
		iwarp->counters.segments_sent++;
	else
		iwarp->counters.segments_dropped++;
}

bool
irdma_take_segment(struct irdma_card *card, const void *frame, size_t length)
{
	struct rnic_tcp_segment segment;

	return rnic_tcp_parse(frame, length, &segment) &&
	       rnic_iwcm_input(irdma_iwarp(&card->hw.dev)->cm, &segment);
}

static void
serve_ilq(struct irdma_card *card)
{
	struct irdma_iwarp *iwarp = irdma_iwarp(&card->hw.dev);
	uint32_t length;

	irdma_raw_refresh(card, &iwarp->ilq);
	/* What a send counts meanwhile came after the arming, and so is notified too. */
	for (int left = IRDMA_RAW_ENTRIES;
	     left && !card->hw.dead && irdma_raw_take(&iwarp->ilq, iwarp->frame, &length); left--) {
		if (irdma_take_segment(card, iwarp->frame, length))
			iwarp->counters.segments_received++;
		else
			iwarp->counters.segments_dropped++;
	}
}

static void
loop_back(void *arg, const struct irdma_span *fpdus)
{
	const struct exception *exception = arg;
	struct rnic_tcp_segment segment = exception->segment;

	segment.seq = fpdus->seq;
	segment.data = fpdus->bytes;
	segment.length = fpdus->length;
	segment.mss = 0;
	segment.scales = false;
	/* A FIN belongs behind the segment's last byte, and to no earlier FPDU. */
	if (segment.seq + segment.length != exception->segment.seq + exception->segment.length)
		segment.flags &= ~RNIC_TCP_FIN;
	irdma_raw_send(&exception->iwarp->card, &exception->iwarp->ieq, &segment, true);
}

static void
lose_stream(struct irdma_iwarp_qp *qp, int error)
{
	struct rnic_closure why = {RNIC_EVENT_QP_ERROR, error == -ENOMEM ? error : -EPROTO,
				   error == -ENOMEM ? RNIC_STATUS_GENERAL
						    : RNIC_STATUS_BAD_RESPONSE};
	struct rnic_qp *base = &qp->qp.path.hw.qp;

	if (error == -EBADMSG)
		rnic_report_closed(base, &why, "a segment from the peer has a wrong CRC");
	else if (error == -EMSGSIZE)
		rnic_report_closed(
			base, &why,
			"the peer sent an FPDU of over %u bytes; give both ends the same MTU",
			qp->stream.most);
	else
		rnic_report_closed(base, &why, "no memory to put an FPDU together");
	irdma_iwarp_terminate(qp, error == -ENOMEM ? RDMAP_TERM_LOCAL : RDMAP_TERM_CRC);
}

/* Returns whether the frame was of use. */
static bool
take_exception(struct irdma_iwarp *iwarp, uint32_t length)
{
	struct exception exception = {iwarp};
	const struct rnic_tcp_segment *segment = &exception.segment;
	struct irdma_iwarp_qp *qp;
	struct rnic_qp *base;
	int ret;

	if (!rnic_tcp_parse(iwarp->frame, length, &exception.segment) ||
	    segment->length > iwarp->card.net.mtu)
		return false;
	base = rnic_iwcm_find_qp(iwarp->cm, segment);
	if (!base || irdma_qp(base)->state == IRDMA_QP_STATE_TERMINATE)
		return false;
	qp = irdma_iwarp_qp(base);
	ret = irdma_reassemble(&qp->stream, irdma_get(irdma_iwarp_buffer(qp)->q2, IRDMA_Q2_FPSN),
			       (struct irdma_span){segment->seq, segment->length, segment->data},
			       loop_back, &exception);
	if (ret == -EAGAIN)
		rnic_iwcm_acknowledge(qp->conn, segment->ack, qp->stream.next);
	else if (ret < 0)
		lose_stream(qp, ret);
	return ret == 0;
}

/* Without room to loop them back, frames wait; the end of a send brings us here again. */
static void
serve_ieq(struct irdma_card *card)
{
	struct irdma_iwarp *iwarp = irdma_iwarp(&card->hw.dev);
	uint32_t length;

	irdma_raw_refresh(card, &iwarp->ieq);
	while (!card->hw.dead && irdma_raw_room(&iwarp->ieq) >= IRDMA_SPANS_PER_SEGMENT &&
	       irdma_raw_take(&iwarp->ieq, iwarp->frame, &length)) {
		if (take_exception(iwarp, length))
			iwarp->counters.segments_reassembled++;
		else
			iwarp->counters.segments_dropped++;
	}
}

/* Linux gives the ILQ 1,024 bytes, but any host may send it a segment of the MSS that we offer. */
int
irdma_frames_start(struct irdma_iwarp *iwarp)
{
	struct irdma_card *card = &iwarp->card;
	uint32_t longest = RNIC_TCP_MAX_HEADERS + card->net.mtu;
	int ret = irdma_raw_start(card, &iwarp->ilq, IRDMA_ILQ_ID, longest, serve_ilq)
			  ?: irdma_raw_start(card, &iwarp->ieq, IRDMA_IEQ_ID, longest, serve_ieq);

	if (ret < 0)
		return ret;
	iwarp->frame = malloc(iwarp->ilq.buffer_size);
	return iwarp->frame ? 0 : IRDMA_FAIL(card, ENOMEM, "no memory for a frame");
}

void
irdma_frames_stop(struct irdma_iwarp *iwarp)
{
	irdma_raw_stop(&iwarp->card, &iwarp->ieq);
	irdma_raw_stop(&iwarp->card, &iwarp->ilq);
	free(iwarp->frame);
}
