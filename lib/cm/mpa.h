/* SPDX-License-Identifier: BSD-3-Clause
 * MPA negotiation, revisions 1 and 2, as pure functions over wire/mpa.h's frames.
 *
 *   initiator                          responder
 *   mpa_request()       ------>        mpa_frame_parse(), mpa_check_request(), mpa_peer()
 *   mpa_frame_parse()   <------        mpa_accept() or mpa_reject()
 *   mpa_peer(), mpa_conclude()
 *
 * A function that can fail returns NULL, or what is wrong with the peer's frame, in words.
 */

#ifndef RNIC_CM_MPA_H
#define RNIC_CM_MPA_H

#include "wire/mpa.h"

struct rnic_peer;

/* What this end wants and can do. */
struct mpa_offer {
	uint8_t revision; /* of a request: 1 or 2. A reply has the request's. */
	bool crc;
	uint8_t rtr; /* bits of enum mpa_rtr: those that we can send, or as responder take */
	uint32_t initiator_depth;
	uint32_t responder_depth;
	const void *private_data;
	uint32_t private_data_len; /* at most RNIC_MAX_PRIVATE_DATA */
};

/* What holds for the connection, from this end's view. */
struct mpa_terms {
	uint8_t revision;
	bool crc;
	enum mpa_rtr rtr; /* one kind, or none */
	uint32_t initiator_depth;
	uint32_t responder_depth;
};

/* Those that write a frame return its size. */
size_t mpa_request(const struct mpa_offer *offer, uint8_t out[MPA_MAX_FRAME]);

/* Whether a request can be accepted at all; if not, answer with mpa_reject(). */
const char *mpa_check_request(const struct mpa_frame *request, uint8_t rtr_taken);

/*
 * Each side's initiator depth is lowered to the other's responder depth. A READ as RTR needs a
 * responder depth of 1, so `terms` has at least that then.
 */
size_t mpa_accept(const struct mpa_frame *request, const struct mpa_offer *offer,
		  struct mpa_terms *terms, uint8_t out[MPA_MAX_FRAME]);

/* These two do not look at the request's private data, so a copy of the frame will do. */
size_t mpa_reject(const struct mpa_frame *request, const void *private_data, uint32_t length,
		  uint8_t out[MPA_MAX_FRAME]);

/* For a reply that is not `rejected`. `offer` is the request's; its private data is not used. */
const char *mpa_conclude(const struct mpa_offer *offer, const struct mpa_frame *reply,
			 struct mpa_terms *terms);

/*
 * Sets the depths and the private data of `peer`, cut to RNIC_MAX_PRIVATE_DATA. A frame that tells
 * no depths gives `assumed_depth`.
 */
void mpa_peer(const struct mpa_frame *frame, uint32_t assumed_depth, struct rnic_peer *peer);

#endif
