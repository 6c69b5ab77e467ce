/* SPDX-License-Identifier: BSD-3-Clause
 * MPA frames, FPDUs and negotiation.
 */

#include "check.h"

#include "cm/mpa.h"
#include "rnic_driver.h"

#define ALL_RTR (MPA_RTR_SEND | MPA_RTR_WRITE | MPA_RTR_READ)

static struct mpa_frame
parse(const void *bytes, size_t size, bool is_reply)
{
	struct mpa_frame frame;
	const char *why;

	assert_int_equal(mpa_frame_parse(bytes, size, is_reply, &frame, &why), size);
	return frame;
}

/* Bit by bit, so that it shares nothing with the library's. */
static uint32_t
crc32c(const uint8_t *bytes, size_t length)
{
	uint32_t crc = UINT32_MAX;

	for (size_t i = 0; i < length * 8; i++)
		crc = crc >> 1 ^ ((crc ^ bytes[i / 8] >> i % 8) & 1 ? 0x82f63b78 : 0);
	return ~crc;
}

static void
fpdus_are_padded_and_checked(void **state)
{
	uint8_t fpdu[320];

	(void)state;
	assert_int_equal(crc32c((const uint8_t *)"123456789", 9), 0xe3069283);
	for (uint16_t length = 0; length < 300; length++) {
		size_t covered = (length + 5U) / 4 * 4;

		memset(fpdu, 0xa5, sizeof(fpdu));
		assert_int_equal(mpa_fpdu_seal(fpdu, length, true), covered + 4);
		assert_int_equal(mpa_ulpdu_length(fpdu), length);
		for (size_t i = 2 + length; i < covered; i++)
			assert_int_equal(fpdu[i], 0);
		for (size_t i = 0; i < 4; i++)
			assert_int_equal(fpdu[covered + i], crc32c(fpdu, covered) >> 8 * i & 0xff);
		assert_int_equal(fpdu[covered + 4], 0xa5);
		assert_true(mpa_fpdu_intact(fpdu));
		fpdu[covered - 1] ^= 1;
		assert_false(mpa_fpdu_intact(fpdu));
	}
	assert_int_equal(mpa_fpdu_size(UINT16_MAX), MPA_MAX_FPDU);
}

static void
a_request_has_the_bytes_of_rfc_6581(void **state)
{
	static const char expected[] = "MPA ID Req Frame\x50\x02\x00\x06\x80\x05\x40\x03hi";
	const struct mpa_offer offer = {2, true, MPA_RTR_READ, 3, 5, "hi", 2};
	uint8_t bytes[MPA_MAX_FRAME];
	struct mpa_frame frame;
	const char *why;

	(void)state;
	assert_int_equal(mpa_request(&offer, bytes), sizeof(expected) - 1);
	assert_memory_equal(bytes, expected, sizeof(expected) - 1);
	/* A reader is never asked for a byte beyond the frame. */
	for (size_t length = 0; length < sizeof(expected) - 1; length++)
		assert_int_equal(mpa_frame_parse(bytes, length, false, &frame, &why),
				 length < MPA_HEADER_SIZE ? MPA_HEADER_SIZE : sizeof(expected) - 1);
}

static void
malformed_frames_are_refused(void **state)
{
	static const struct {
		const char *bytes;
		size_t length;
		const char *words;
	} cases[] = {
		{"GET", 3, "does not speak"},
		{"MPA ID Rep Frame\x40\x01\x00\x00", 20, "does not speak"},
		{"MPA ID Req Frame\x40\x01\x02\x01", 20, "512 bytes"},
		{"MPA ID Req Frame\x50\x02\x00\x03", 20, "lacks the read depths"},
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct mpa_frame frame;
		const char *why = "";

		assert_int_equal(
			mpa_frame_parse(cases[i].bytes, cases[i].length, false, &frame, &why),
			-EPROTO);
		assert_contains(why, cases[i].words);
	}
}

static void
negotiate(const struct mpa_offer *ask, const struct mpa_offer *answer, struct mpa_terms terms[2])
{
	uint8_t request_bytes[MPA_MAX_FRAME], reply_bytes[MPA_MAX_FRAME];
	struct mpa_frame request = parse(request_bytes, mpa_request(ask, request_bytes), false);
	struct mpa_frame reply;

	assert_null(mpa_check_request(&request, answer->rtr));
	reply = parse(reply_bytes, mpa_accept(&request, answer, &terms[1], reply_bytes), true);
	assert_null(mpa_conclude(ask, &reply, &terms[0]));
	assert_int_equal(terms[0].rtr, terms[1].rtr);
	assert_int_equal(terms[0].crc, terms[1].crc);
	assert_int_equal(terms[0].revision, terms[1].revision);
}

static void
depths_are_lowered_the_right_way_round(void **state)
{
	struct mpa_terms terms[2];

	(void)state;
	negotiate(&(struct mpa_offer){2, false, ALL_RTR, 8, 3},
		  &(struct mpa_offer){2, true, ALL_RTR, 7, 5}, terms);
	assert_int_equal(terms[0].initiator_depth, 5);
	assert_int_equal(terms[0].responder_depth, 3);
	assert_int_equal(terms[1].initiator_depth, 3);
	assert_int_equal(terms[1].responder_depth, 5);
	assert_int_equal(terms[0].rtr, MPA_RTR_WRITE);
	assert_true(terms[0].crc);

	negotiate(&(struct mpa_offer){2, false, MPA_RTR_READ, 1, 0},
		  &(struct mpa_offer){2, false, ALL_RTR, 0, 0}, terms);
	assert_int_equal(terms[1].rtr, MPA_RTR_READ);
	assert_int_equal(terms[1].responder_depth, 1);
	assert_false(terms[0].crc);
}

static void
revision_1_tells_no_depths(void **state)
{
	const struct mpa_offer old = {1, true, ALL_RTR, 8, 3, "data", 4};
	uint8_t bytes[MPA_MAX_FRAME];
	struct mpa_frame frame = parse(bytes, mpa_request(&old, bytes), false);
	struct mpa_terms terms[2];
	struct rnic_peer peer;

	(void)state;
	mpa_peer(&frame, 99, &peer);
	assert_int_equal(peer.initiator_depth, 99);
	assert_int_equal(peer.responder_depth, 99);
	assert_int_equal(peer.private_data_len, 4);
	assert_memory_equal(peer.private_data, "data", 4);
	negotiate(&old, &(struct mpa_offer){2, true, ALL_RTR, 7, 5}, terms);
	assert_int_equal(terms[0].revision, 1);
	assert_int_equal(terms[0].rtr, MPA_RTR_NONE);
	assert_int_equal(terms[0].initiator_depth, 8);
}

static void
what_cannot_be_served_is_named(void **state)
{
	const struct mpa_offer offer = {1, true};
	struct mpa_frame frame = {.revision = 2, .enhanced = true, .peer_to_peer = true};
	uint8_t bytes[MPA_MAX_FRAME];
	struct mpa_terms terms;

	(void)state;
	frame.rtr = MPA_RTR_SEND;
	assert_contains(mpa_check_request(&frame, MPA_RTR_READ), "ready-to-receive");
	assert_contains(mpa_conclude(&offer, &frame, &terms), "revision");
	frame.markers = true;
	assert_contains(mpa_check_request(&frame, ALL_RTR), "markers");
	frame = parse(bytes, mpa_reject(&frame, "no", 2, bytes), true);
	assert_true(frame.rejected);
	assert_int_equal(frame.private_data_len, 2);
	assert_memory_equal(frame.private_data, "no", 2);
}

static void
a_rejection_has_terms_that_its_peer_could_take(void **state __rte_unused)
{
	struct mpa_frame request = {
		.revision = 2, .enhanced = true, .peer_to_peer = true, .rtr = MPA_RTR_READ};
	uint8_t bytes[MPA_MAX_FRAME];
	struct mpa_frame reply = parse(bytes, mpa_reject(&request, NULL, 0, bytes), true);

	assert_true(reply.rejected && reply.peer_to_peer);
	assert_int_equal(reply.rtr, MPA_RTR_READ);
	assert_int_equal(reply.ird, 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fpdus_are_padded_and_checked),
		cmocka_unit_test(a_request_has_the_bytes_of_rfc_6581),
		cmocka_unit_test(malformed_frames_are_refused),
		cmocka_unit_test(depths_are_lowered_the_right_way_round),
		cmocka_unit_test(a_rejection_has_terms_that_its_peer_could_take),
		cmocka_unit_test(revision_1_tells_no_depths),
		cmocka_unit_test(what_cannot_be_served_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
