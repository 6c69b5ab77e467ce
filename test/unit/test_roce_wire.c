/* SPDX-License-Identifier: BSD-3-Clause
 * RoCE's formats, against frames from real cards and from Linux. Those are not part of the project:
 * they are read from $RNIC_SHARED/vectors, or from shared/vectors beside the checkout.
 */

#include <glob.h>
#include <limits.h>
#include <stdlib.h>

#include <rte_common.h>

#include "base/addr.h"
#include "check.h"
#include "wire/ibcm.h"
#include "wire/roce_fields.h"

#define MAX_FRAME   9000
#define PCAP_HEADER 24

static FILE *
open_vectors(const char *name, char path[PATH_MAX])
{
	const char *shared = getenv("RNIC_SHARED"), *source = getenv("RNIC_SOURCE");
	FILE *file;

	if (shared)
		snprintf(path, PATH_MAX, "%s/vectors/%s", shared, name);
	else
		snprintf(path, PATH_MAX, "%s/../shared/vectors/%s", source ?: ".", name);
	file = fopen(path, "r");
	if (!file) {
		printf("# %s is absent; RNIC_SHARED may name its place\n", path);
		skip();
	}
	return file;
}

/* Our own build of a parsed message gives the same bytes, but for ECE's vendor id, which we omit.
 */
static unsigned int
check_cm_message(const uint8_t *mad)
{
	uint8_t rebuilt[RNIC_MAD_SIZE];
	struct rnic_ibcm_msg msg;

	assert_true(rnic_ibcm_parse(mad, RNIC_MAD_SIZE, &msg));
	rnic_ibcm_build(rebuilt, &msg);
	if (msg.type == RNIC_IBCM_REQ) {
		assert_int_equal(msg.service, RNIC_IBCM_SERVICE((uint16_t)msg.service));
		memcpy(rebuilt + 29, mad + 29, 3);
		/* The rate, which is of no use to us. */
		rebuilt[115] = mad[115];
	} else if (msg.type == RNIC_IBCM_REP) {
		/* The target's ACK delay */
		rebuilt[50] = mad[50];
	}
	if (msg.type == RNIC_IBCM_REQ)
		rebuilt[67] |= mad[67] & 1; /* end-to-end flow control */
	assert_memory_equal(rebuilt, mad, RNIC_MAD_SIZE);
	return 1U << (msg.type - RNIC_IBCM_REQ);
}

/* Returns the bit of its type if it is a CM message. */
static unsigned int
check_frame(uint8_t *frame, size_t length)
{
	uint8_t original[MAX_FRAME];
	struct rnic_ib_packet packet;

	memcpy(original, frame, length);
	assert_int_equal(rnic_roce_parse(frame, length, &packet), RNIC_IB_PARSED);
	assert_true(rnic_ib_verify(&packet));
	assert_memory_equal(frame, original, length);
	assert_true(rnic_ib_opcodes[rnic_ib_bth(&packet)->opcode].traits);
	frame[packet.length - RNIC_ICRC_SIZE - 1] ^= 1;
	assert_false(rnic_ib_verify(&packet));
	frame[packet.length - RNIC_ICRC_SIZE - 1] ^= 1;
	assert_int_not_equal(rnic_roce_parse(frame, packet.length - 1, &(struct rnic_ib_packet){0}),
			     RNIC_IB_PARSED);
	if (rnic_ib_dest_qp(&packet) != RNIC_IB_QP_GSI)
		return 0;
	return check_cm_message(rnic_mad_frame_payload(&packet));
}

static void
frames_from_cards_have_a_good_icrc(void **state __rte_unused)
{
	char path[PATH_MAX], hex[2 * MAX_FRAME + 1];
	FILE *file = open_vectors("frames.txt", path);
	unsigned int count = 0;

	for (; fscanf(file, "%*s %18000s", hex) == 1; count++) {
		uint8_t frame[MAX_FRAME];
		size_t length = strlen(hex) / 2;

		for (size_t i = 0; i < length; i++)
			frame[i] =
				(uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
		check_frame(frame, length);
	}
	fclose(file);
	assert_true(count >= 13);
}

static void
captures_of_rxe_have_a_good_icrc(void **state __rte_unused)
{
	unsigned int count = 0, cm_types = 0;
	char path[PATH_MAX];
	glob_t captures;

	fclose(open_vectors("rxe", path));
	strncat(path, "/*.pcap", sizeof(path) - strlen(path) - 1);
	assert_int_equal(glob(path, 0, NULL, &captures), 0);
	for (size_t i = 0; i < captures.gl_pathc; i++) {
		FILE *file = fopen(captures.gl_pathv[i], "r");
		uint8_t frame[MAX_FRAME];
		uint32_t record[4];

		assert_int_equal(fread(frame, PCAP_HEADER, 1, file), 1);
		while (fread(record, sizeof(record), 1, file) == 1) {
			assert_in_range(record[2], 1, MAX_FRAME);
			assert_int_equal(fread(frame, record[2], 1, file), 1);
			if (rnic_roce_parse(frame, record[2], &(struct rnic_ib_packet){0}) ==
			    RNIC_IB_FOREIGN)
				continue;
			cm_types |= check_frame(frame, record[2]);
			count++;
		}
		fclose(file);
	}
	globfree(&captures);
	printf("# %u frames\n", count);
	/* All but the MRA */
	assert_int_equal(cm_types | 1U << (RNIC_IBCM_MRA - RNIC_IBCM_REQ), 0x7f);
}

/* Changing a bit must fail the ICRC, unless it lies in one of the `variant` ranges of bits. */
static void
check_coverage(struct rnic_ib_path path, const char *ip, const uint16_t (*variant)[2])
{
	uint8_t frame[RNIC_IB_FRAME_ROOM(RNIC_MAD_SIZE)], mad[RNIC_MAD_SIZE] = {1, 2, 3};
	struct rnic_ib_packet packet;
	uint8_t *network;
	size_t length;

	assert_int_equal(rnic_addr_parse(ip, &path.src), 0);
	path.dst = path.src;
	length = rnic_mad_frame_build(frame, &path, 7, mad);
	assert_int_equal(
		(path.infiniband ? rnic_lrh_parse : rnic_roce_parse)(frame, length, &packet),
		RNIC_IB_PARSED);
	assert_int_equal(packet.length, length);
	network = frame + packet.layout.network;
	for (unsigned int bit = 0; bit < 8 * (length - packet.layout.network); bit++) {
		bool fix_checksum = packet.layout.framing == RNIC_IB_OVER_IPV4;

		variant += bit == (*variant)[1];
		for (int undo = 0; undo < 2; undo++) {
			network[bit / 8] ^= 0x80 >> bit % 8;
			if (fix_checksum) {
				rnic_put_be16(network + IPV4_CHECKSUM, 0);
				rnic_put_be16(network + IPV4_CHECKSUM,
					      ~rnic_inet_sum(0, network, RNIC_IPV4_SIZE));
			}
			assert_int_equal(rnic_ib_verify(&packet), undo || bit >= (*variant)[0]);
		}
	}
}

static void
icrc_covers_all_but_the_variant_fields(void **state __rte_unused)
{
	check_coverage((struct rnic_ib_path){.vlan_tci = 5}, "192.0.2.1",
		       (const uint16_t[][2]){
			       {8, 16}, {64, 72}, {80, 96}, {208, 224}, {256, 264}, {-1, -1}});
	check_coverage((struct rnic_ib_path){0}, "2001:db8::1",
		       (const uint16_t[][2]){{4, 32}, {56, 64}, {368, 384}, {416, 424}, {-1, -1}});
	check_coverage((struct rnic_ib_path){.infiniband = true},
		       "::", (const uint16_t[][2]){{0, 4}, {96, 104}, {-1, -1}});
	check_coverage((struct rnic_ib_path){.infiniband = true, .global = true}, "fe80::1",
		       (const uint16_t[][2]){{0, 64}, {68, 96}, {120, 128}, {416, 424}, {-1, -1}});
}

static void
burst_with_repeats_is_verified_packet_by_packet(void **state __rte_unused)
{
	uint8_t frames[6][RNIC_IB_FRAME_ROOM(RNIC_MAD_SIZE)], mad[RNIC_MAD_SIZE] = {0};
	struct rnic_ib_packet packets[RTE_DIM(frames)];
	struct rnic_ib_path path = {0};

	for (unsigned int round = 0; round < 2 * RTE_DIM(frames); round++) {
		assert_int_equal(
			rnic_addr_parse(round % 2 ? "2001:db8::1" : "192.0.2.1", &path.dst), 0);
		path.src = path.dst;
		path.vlan_tci = round % 2;
		for (unsigned int i = 0; i < RTE_DIM(frames); i++) {
			size_t length;

			path.pkey = i / 4;
			length = rnic_mad_frame_build(frames[i], &path, i, mad);
			frames[i][length - 9] ^= i == round / 2;
			if (i == 0 || !rnic_roce_parse_repeat(&packets[i - 1], frames[i], length,
							      &packets[i]))
				assert_int_equal(rnic_roce_parse(frames[i], length, &packets[i]),
						 RNIC_IB_PARSED);
			assert_int_equal(packets[i].repeats, i % 4 != 0);
		}
		rnic_ib_verify_burst(packets, RTE_DIM(frames));
		for (unsigned int i = 0; i < RTE_DIM(frames); i++) {
			assert_int_equal(packets[i].verified, i != round / 2);
			assert_int_equal(rnic_ib_verify(&packets[i]), i != round / 2);
		}
	}
}

static void
codes_mean_what_the_specification_says(void **state __rte_unused)
{
	static const uint32_t rnr_us[] = {655360, 10,  20,  30,  40,  60, 80,
					  120,    160, 240, 320, 480, 640};

	for (unsigned int code = 0; code < RTE_DIM(rnr_us); code++)
		assert_int_equal(rnic_ib_rnr_delay_ns(code), rnr_us[code] * 1000);
	assert_int_equal(rnic_ib_rnr_delay_ns(31), 491520000);
	assert_int_equal(rnic_roce_path_mtu(1500, true), 1024);
	assert_int_equal(rnic_roce_path_mtu(4160, true), 4096);
	assert_int_equal(rnic_roce_path_mtu(4160, false), 2048);
	assert_int_equal(rnic_roce_path_mtu(319, true), 0);
	assert_int_equal(rnic_psn_diff(1, 0xfffffe), 3);
	assert_int_equal(rnic_psn_diff(0xfffffe, 1), -3);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_from_cards_have_a_good_icrc),
		cmocka_unit_test(captures_of_rxe_have_a_good_icrc),
		cmocka_unit_test(icrc_covers_all_but_the_variant_fields),
		cmocka_unit_test(burst_with_repeats_is_verified_packet_by_packet),
		cmocka_unit_test(codes_mean_what_the_specification_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
