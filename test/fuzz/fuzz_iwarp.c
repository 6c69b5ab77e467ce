/* SPDX-License-Identifier: BSD-3-Clause
 * An iWARP peer: its MPA frame, and its FPDUs. The first byte chooses the settings and the size of
 * each read. Without a CRC, which is the usual choice, mutations reach DDP and RDMAP.
 */

#include <rte_common.h>

#include "../unit/iwarp_end.h"
#include "cm/mpa.h"
#include "fuzz.h"
#include "rnic_driver.h"

#define MAX_STREAM 16384
#define REQUESTS   3
#define RECEIVES   4

/* Returns the size of the frame, or 0 if there is none. */
static size_t
negotiate(const uint8_t *data, size_t size, bool initiator)
{
	const struct mpa_offer offer = {2, true, MPA_RTR_READ | MPA_RTR_WRITE, 2, 2};
	uint8_t reply[MPA_MAX_FRAME];
	struct mpa_frame frame;
	struct mpa_terms terms = {0};
	struct rnic_peer peer;
	const char *why;
	int length = mpa_frame_parse(data, size, initiator, &frame, &why);

	FUZZ_CHECK(length <= MPA_MAX_FRAME);
	if (length < 0 || (size_t)length > size)
		return 0;
	mpa_peer(&frame, 0, &peer);
	if (initiator)
		mpa_conclude(&offer, &frame, &terms);
	else if (mpa_check_request(&frame, offer.rtr))
		mpa_reject(&frame, NULL, 0, reply);
	else
		mpa_accept(&frame, &offer, &terms, reply);
	FUZZ_CHECK(terms.initiator_depth <= offer.initiator_depth);
	return length;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t opcodes[REQUESTS] = {RNIC_OP_READ, RNIC_OP_FETCH_ADD, RNIC_OP_READ};
	uint8_t output[4096];
	struct end *end;
	size_t piece;

	if (size < 1 || size > MAX_STREAM)
		return 0;
	end = end_open((struct eng_iwarp_conf){.initiator = data[0] & 1,
					       .rtr = (1 << (data[0] >> 1 & 3)) >> 1,
					       .crc = (data[0] & 0x18) == 0x18,
					       .atomics = true,
					       .max_ulpdu = 128});
	for (uint32_t i = 0; i < RECEIVES; i++)
		end_post_recv(end, 64 * i, 64);
	for (uint32_t i = 0; i < REQUESTS; i++)
		end_post(end, (struct rnic_wr){.opcode = opcodes[i], .sge = end_buf(512, 8)});
	piece = 7U << (data[0] >> 5);
	for (size_t at = 1 + negotiate(data + 1, size - 1, data[0] & 1);
	     at < size && !end->closures; at += piece) {
		while (end_output(end, output, sizeof(output)))
			;
		end_feed(end, data + at, RTE_MIN(piece, size - at));
	}
	eng_qp_close(&end->qp, &(struct eng_closure){RNIC_EVENT_DISCONNECTED});
	FUZZ_CHECK(end->closures == 1);
	FUZZ_CHECK(end->completions == REQUESTS + RECEIVES);
	end_close(end);
	return 0;
}
