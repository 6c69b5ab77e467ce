/* SPDX-License-Identifier: BSD-3-Clause
 * MPA negotiation (RFC 5044 section 7.1, RFC 6581 section 9).
 */

#include "mpa.h"

#include <rte_common.h>

#include "rnic_driver.h"

/* A WRITE is the cheapest: it needs no answer and no sequence number. */
static enum mpa_rtr
best_rtr(uint8_t kinds)
{
	if (kinds & MPA_RTR_WRITE)
		return MPA_RTR_WRITE;
	return kinds & MPA_RTR_READ ? MPA_RTR_READ : kinds & MPA_RTR_SEND;
}

static uint16_t
wire_depth(uint32_t depth)
{
	/* All ones would mean that the depth is left to the applications. */
	return (uint16_t)RTE_MIN(depth, MPA_MAX_DEPTH - 1U);
}

size_t
mpa_request(const struct mpa_offer *offer, uint8_t out[MPA_MAX_FRAME])
{
	const struct mpa_frame request = {
		.crc = offer->crc,
		.revision = offer->revision,
		.enhanced = offer->revision >= 2,
		.peer_to_peer = offer->rtr != MPA_RTR_NONE,
		.rtr = offer->rtr,
		.ird = wire_depth(offer->responder_depth),
		.ord = wire_depth(offer->initiator_depth),
		.private_data_len = (uint16_t)offer->private_data_len,
		.private_data = offer->private_data,
	};

	return mpa_frame_build(&request, out);
}

static const char *
check_frame(const struct mpa_frame *frame, uint8_t newest_revision, uint8_t rtr_kinds)
{
	if (frame->revision < 1 || frame->revision > newest_revision)
		return "the peer uses a revision of MPA that is not supported";
	if (frame->markers)
		return "the peer wants MPA markers, which are not supported; turn them off there";
	if (frame->peer_to_peer && !(frame->rtr & rtr_kinds))
		return "the peer knows no ready-to-receive message that this end does";
	return NULL;
}

const char *
mpa_check_request(const struct mpa_frame *request, uint8_t rtr_taken)
{
	if (request->private_data_len > RNIC_MAX_PRIVATE_DATA)
		return "the peer's private data is too long";
	return check_frame(request, 2, rtr_taken);
}

static struct mpa_terms
agree(const struct mpa_offer *offer, const struct mpa_frame *theirs)
{
	return (struct mpa_terms){
		.revision = theirs->revision,
		.crc = offer->crc || theirs->crc,
		.rtr = theirs->peer_to_peer ? best_rtr(offer->rtr & theirs->rtr) : MPA_RTR_NONE,
		.initiator_depth = theirs->enhanced
					   ? RTE_MIN(offer->initiator_depth, (uint32_t)theirs->ird)
					   : offer->initiator_depth,
		.responder_depth = offer->responder_depth,
	};
}

static struct mpa_frame
reply_to(const struct mpa_frame *request, const void *private_data, uint32_t length)
{
	return (struct mpa_frame){
		.is_reply = true,
		.crc = request->crc,
		.revision = request->revision >= 2 ? 2 : 1,
		.enhanced = request->enhanced,
		.private_data_len = (uint16_t)length,
		.private_data = private_data,
	};
}

size_t
mpa_accept(const struct mpa_frame *request, const struct mpa_offer *offer, struct mpa_terms *terms,
	   uint8_t out[MPA_MAX_FRAME])
{
	struct mpa_frame reply = reply_to(request, offer->private_data, offer->private_data_len);

	*terms = agree(offer, request);
	if (terms->rtr == MPA_RTR_READ)
		terms->responder_depth = RTE_MAX(terms->responder_depth, 1U);
	reply.crc = terms->crc;
	reply.peer_to_peer = terms->rtr != MPA_RTR_NONE;
	reply.rtr = terms->rtr;
	reply.ird = wire_depth(terms->responder_depth);
	reply.ord = wire_depth(terms->initiator_depth);
	return mpa_frame_build(&reply, out);
}

size_t
mpa_reject(const struct mpa_frame *request, const void *private_data, uint32_t length,
	   uint8_t out[MPA_MAX_FRAME])
{
	struct mpa_frame reply = reply_to(request, private_data, length);

	reply.rejected = true;
	/* Linux's irdma drops a reply, private data and all, whose terms it could not have taken.
	 */
	reply.peer_to_peer = request->peer_to_peer;
	reply.rtr = request->peer_to_peer ? best_rtr(request->rtr) : MPA_RTR_NONE;
	reply.ird = reply.rtr == MPA_RTR_READ;
	return mpa_frame_build(&reply, out);
}

const char *
mpa_conclude(const struct mpa_offer *offer, const struct mpa_frame *reply, struct mpa_terms *terms)
{
	*terms = agree(offer, reply);
	return check_frame(reply, offer->revision, offer->rtr);
}

void
mpa_peer(const struct mpa_frame *frame, uint32_t assumed_depth, struct rnic_peer *peer)
{
	bool told_ord = frame->enhanced && frame->ord != MPA_MAX_DEPTH;
	bool told_ird = frame->enhanced && frame->ird != MPA_MAX_DEPTH;

	peer->initiator_depth = told_ord ? frame->ord : assumed_depth;
	peer->responder_depth = told_ird ? frame->ird : assumed_depth;
	peer->private_data_len = RTE_MIN(frame->private_data_len, (uint16_t)RNIC_MAX_PRIVATE_DATA);
	if (peer->private_data_len)
		memcpy(peer->private_data, frame->private_data, peer->private_data_len);
}
