/* SPDX-License-Identifier: BSD-3-Clause
 * Bit fields of Intel's E810 and X722, and the conventions of the headers in this directory.
 *
 * Everything is little-endian. A field is a constant that holds its place in a descriptor and its
 * width. Names are the vendor's, less its _S and _M suffixes. Each header names the files of Linux
 * 6.1 that its facts come from: "irdma/" is in drivers/infiniband/hw, and "ice/" and "i40e/"
 * are in drivers/net/ethernet/intel. icrdma.h and ice_*.h are the E810's. i40iw.h, iwarp.h and
 * i40e_*.h are the X722's, and say what it has of the E810's. The others hold for both generations
 * except where they say otherwise.
 */
#ifndef IRDMA_HW_FIELD_H
#define IRDMA_HW_FIELD_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* `width` bits from bit number `bit` of the descriptor. They must lie within 8 bytes. */
#define IRDMA_SPAN(bit, width) ((bit) << 8 | (width))
/* Bits `high` to `low` of the word at `byte`. A register's fields have byte 0. */
#define IRDMA_BITS(byte, high, low) IRDMA_SPAN(8 * (byte) + (low), (high) - (low) + 1)
#define IRDMA_BIT(byte, bit)        IRDMA_BITS(byte, bit, bit)
#define IRDMA_U8(byte)              IRDMA_BITS(byte, 7, 0)
#define IRDMA_U16(byte)             IRDMA_BITS(byte, 15, 0)
#define IRDMA_U32(byte)             IRDMA_BITS(byte, 31, 0)
#define IRDMA_U64(byte)             IRDMA_BITS(byte, 63, 0)

#define IRDMA_FIRST_BIT(field) ((field) >> 8)
#define IRDMA_WIDTH(field)     ((field)&0xff)
#define IRDMA_MAX(field)       (UINT64_MAX >> (64 - IRDMA_WIDTH(field)))

/* For a register, or a descriptor taken as 64-bit words in host order. All fold to constants. */
#define IRDMA_WORD(field)       (IRDMA_FIRST_BIT(field) / 64)
#define IRDMA_SHIFT(field)      (IRDMA_FIRST_BIT(field) % 64)
#define IRDMA_MASK(field)       (IRDMA_MAX(field) << IRDMA_SHIFT(field))
#define IRDMA_SET(field, value) (((uint64_t)(value)&IRDMA_MAX(field)) << IRDMA_SHIFT(field))
#define IRDMA_GET(field, word)  ((uint64_t)(word) >> IRDMA_SHIFT(field) & IRDMA_MAX(field))

/* For a descriptor in memory that the other side is not using. Only the field's bytes are met. */
static inline uint64_t
irdma_get(const void *descriptor, uint32_t field)
{
	uint32_t bit = IRDMA_FIRST_BIT(field);
	uint64_t word = 0;

	memcpy(&word, (const uint8_t *)descriptor + bit / 8,
	       (bit % 8 + IRDMA_WIDTH(field) + 7) / 8);
	return le64toh(word) >> bit % 8 & IRDMA_MAX(field);
}

static inline void
irdma_put(void *descriptor, uint32_t field, uint64_t value)
{
	uint32_t bit = IRDMA_FIRST_BIT(field), size = (bit % 8 + IRDMA_WIDTH(field) + 7) / 8;
	uint64_t mask = IRDMA_MAX(field) << bit % 8, word = 0;

	memcpy(&word, (uint8_t *)descriptor + bit / 8, size);
	word = htole64((le64toh(word) & ~mask) | (value << bit % 8 & mask));
	memcpy((uint8_t *)descriptor + bit / 8, &word, size);
}

/* MAC and IP addresses lie in descriptors as little-endian numbers, so back to front. */
#define IRDMA_MAC_SIZE 6
#define IRDMA_IP_SIZE  16 /* an IPv4 address is in the first 4 bytes there, and the rest is 0 */

static inline void
irdma_reverse(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)to)[i] = ((const uint8_t *)from)[size - 1 - i];
}

#endif
