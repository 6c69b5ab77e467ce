/* SPDX-License-Identifier: BSD-3-Clause
 * The invariant CRC (InfiniBand Architecture, 7.8.1 and A17.3.3): Ethernet's CRC-32 over a packet
 * whose fields that switches and routers may change are all ones.
 *
 * Those fields are masked in place, so that one call of ISA-L covers the packet. Its wide
 * loads would have to wait for those narrow stores, which more than doubles the cost of a short
 * packet, so a burst is masked as a whole first.
 */

#include <isa-l/crc.h>
#include <rte_branch_prediction.h>
#include <rte_common.h>

#include "roce_fields.h"

/* The CRC of eight bytes of ones, which stand for the LRH in a packet that can be routed. */
#define CRC_OF_MASKED_LRH 0x2144df1cU

#define MAX_VARIANTS 4

/* The 32-bit words that hold such fields, by their offset from where the CRC starts. */
static const struct coverage {
	uint32_t seed;
	uint8_t skip; /* what the seed stands for */
	uint8_t count;
	struct {
		uint8_t offset;
		uint32_t mask;
	} words[MAX_VARIANTS];
} coverages[] = {
	/* TOS; TTL and checksum; UDP's checksum; the BTH's fifth byte */
	[RNIC_IB_OVER_IPV4] = {CRC_OF_MASKED_LRH,
			       0,
			       4,
			       {{0, 0x00ff0000}, {8, 0xff00ffff}, {24, 0xffff}, {32, 0xff000000}}},
	/* traffic class and flow label; hop limit; the same two */
	[RNIC_IB_OVER_IPV6] = {CRC_OF_MASKED_LRH,
			       0,
			       4,
			       {{0, 0x0fffffff}, {4, 0xff}, {44, 0xffff}, {52, 0xff000000}}},
	/* the virtual lane; the BTH's fifth byte */
	[RNIC_IB_LOCAL] = {0, 0, 2, {{0, 0xf0000000}, {12, 0xff000000}}},
	[RNIC_IB_GLOBAL] = {CRC_OF_MASKED_LRH,
			    RNIC_LRH_SIZE,
			    3,
			    {{0, 0x0fffffff}, {4, 0xff}, {44, 0xff000000}}},
};

/* What masking a packet has to remember. */
struct masked {
	const uint8_t *start;
	uint32_t length, seed;
	uint32_t saved[MAX_VARIANTS];
};

static __rte_always_inline void
patch_as(const struct rnic_ib_packet *packet, struct masked *masked, bool restore,
	 enum rnic_ib_framing framing)
{
	const struct coverage *coverage = &coverages[framing];
	size_t offset = packet->layout.network + coverage->skip;
	uint8_t *start = packet->frame + offset;

	if (!restore) {
		masked->start = start;
		masked->length = (uint32_t)(packet->length - RNIC_ICRC_SIZE - offset);
		masked->seed = coverage->seed;
	}
	for (unsigned int i = 0; i < coverage->count; i++) {
		uint8_t *word = start + coverage->words[i].offset;
		uint32_t value;

		if (!restore)
			memcpy(&masked->saved[i], word, sizeof(value));
		value = masked->saved[i] | (restore ? 0 : htobe32(coverage->words[i].mask));
		memcpy(word, &value, sizeof(value));
	}
}

static __rte_always_inline void
patch(const struct rnic_ib_packet *packet, struct masked *masked, bool restore)
{
	if (likely(packet->layout.framing == RNIC_IB_OVER_IPV4))
		patch_as(packet, masked, restore, RNIC_IB_OVER_IPV4);
	else if (packet->layout.framing == RNIC_IB_OVER_IPV6)
		patch_as(packet, masked, restore, RNIC_IB_OVER_IPV6);
	else
		patch_as(packet, masked, restore, packet->layout.framing);
}

/* Gives the ICRC of each packet, in the byte order of the wire. */
static void
compute(const struct rnic_ib_packet *packets, unsigned int count, uint32_t *crcs)
{
	/* A packet and those that repeat it. Only the first is masked. */
	struct run {
		unsigned int first, end;
		struct masked masked;
	} runs[RNIC_IB_MAX_BURST], *end = runs;

	for (unsigned int i = 0; i < count; end++) {
		end->first = i;
		patch(&packets[i], &end->masked, false);
		while (++i < count && packets[i].repeats)
			;
		end->end = i;
	}
	for (const struct run *run = runs; run < end; run++) {
		const struct rnic_ib_packet *first = &packets[run->first];
		size_t psn = first->layout.bth + offsetof(struct rnic_bth, psn);
		/* All that is masked lies before the PSN. */
		size_t rest = run->end - run->first > 1 ? first->length - RNIC_ICRC_SIZE - psn : 0;
		uint32_t shared = crc32_gzip_refl(run->masked.seed, run->masked.start,
						  run->masked.length - rest);

		for (unsigned int i = run->first; i < run->end; i++)
			crcs[i] =
				htole32(rest ? crc32_gzip_refl(shared, packets[i].frame + psn, rest)
					     : shared);
	}
	for (struct run *run = runs; run < end; run++)
		patch(&packets[run->first], &run->masked, true);
}

static inline uint8_t *
icrc_of(const struct rnic_ib_packet *packet)
{
	return packet->frame + packet->length - RNIC_ICRC_SIZE;
}

static inline uint16_t
fold(uint64_t sum)
{
	uint32_t half = (uint32_t)((sum + (sum << 32 | sum >> 32)) >> 32);

	return (uint16_t)((half + (half << 16 | half >> 16)) >> 16);
}

static inline bool
ipv4_checksum_is_right(const uint8_t *ip)
{
	uint32_t words[RNIC_IPV4_SIZE / 4];

	memcpy(words, ip, sizeof(words));
	return fold((uint64_t)words[0] + words[1] + words[2] + words[3] + words[4]) == UINT16_MAX;
}

static inline void
set_lengths(const struct rnic_ib_packet *packet)
{
	uint8_t *network = packet->frame + packet->layout.network;
	uint16_t length = packet->length - packet->layout.network;

	if (likely(packet->layout.framing == RNIC_IB_OVER_IPV4)) {
		/* RFC 1624: the template's checksum is that of a header with no payload. */
		uint32_t sum = (uint16_t)~rnic_get_be16(network + IPV4_CHECKSUM);

		sum += length - RNIC_IPV4_SIZE;
		rnic_put_be16(network + IPV4_CHECKSUM, (uint16_t) ~(sum + (sum >> 16)));
		rnic_put_be16(network + IPV4_LENGTH, length);
		rnic_put_be16(network + RNIC_IPV4_SIZE + UDP_LENGTH, length - RNIC_IPV4_SIZE);
	} else if (packet->layout.framing == RNIC_IB_OVER_IPV6) {
		rnic_put_be16(network + IPV6_LENGTH, length - RNIC_IPV6_SIZE);
		rnic_put_be16(network + RNIC_IPV6_SIZE + UDP_LENGTH, length - RNIC_IPV6_SIZE);
	} else {
		rnic_put_be16(network + LRH_WORDS, length / 4);
		if (packet->layout.framing == RNIC_IB_GLOBAL)
			rnic_put_be16(network + RNIC_LRH_SIZE + IPV6_LENGTH,
				      length - RNIC_LRH_SIZE - RNIC_GRH_SIZE);
	}
}

void
rnic_ib_seal(const struct rnic_ib_packet *packets, unsigned int count)
{
	uint32_t crcs[RNIC_IB_MAX_BURST];

	for (unsigned int i = 0; i < count; i++)
		set_lengths(&packets[i]);
	compute(packets, count, crcs);
	for (unsigned int i = 0; i < count; i++)
		memcpy(icrc_of(&packets[i]), &crcs[i], RNIC_ICRC_SIZE);
}

void
rnic_ib_verify_burst(struct rnic_ib_packet *packets, unsigned int count)
{
	uint32_t crcs[RNIC_IB_MAX_BURST];

	for (struct rnic_ib_packet *packet = packets; packet < packets + count; packet++)
		packet->verified = packet->repeats
					   ? packet[-1].verified
					   : packet->layout.framing != RNIC_IB_OVER_IPV4 ||
						     ipv4_checksum_is_right(packet->frame +
									    packet->layout.network);
	compute(packets, count, crcs);
	for (unsigned int i = 0; i < count; i++)
		packets[i].verified &= memcmp(icrc_of(&packets[i]), &crcs[i], RNIC_ICRC_SIZE) == 0;
}

bool
rnic_ib_verify(const struct rnic_ib_packet *packet)
{
	struct rnic_ib_packet copy = *packet;

	copy.repeats = false;
	rnic_ib_verify_burst(&copy, 1);
	return copy.verified;
}
