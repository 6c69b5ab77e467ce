/* SPDX-License-Identifier: BSD-3-Clause
 * Bit fields of the mem-free InfiniHost (Arbel), and the conventions of the headers here.
 *
 * Everything is big-endian, registers included. A field is a constant that holds its place in a
 * descriptor. Each header names the files that its facts come from, which are in
 * drivers/infiniband/hw/mthca of Linux 6.1.
 */
#ifndef MTHCA_HW_FIELD_H
#define MTHCA_HW_FIELD_H

#include <endian.h>
#include <linux/types.h>
#include <stdint.h>
#include <string.h>

/* Bits `high` to `low` of the word at `byte`, which has 64 bits if `high` needs them, or 32. */
#define MTHCA_BITS(byte, high, low) ((byte) << 16 | (high) << 8 | (low))
#define MTHCA_BIT(byte, bit)        MTHCA_BITS(byte, bit, bit)
#define MTHCA_U32(byte)             MTHCA_BITS(byte, 31, 0)
#define MTHCA_U64(byte)             MTHCA_BITS(byte, 63, 0)

#define MTHCA_OFFSET(field)    ((field) >> 16)
#define MTHCA_HIGH(field)      ((field) >> 8 & 0xff)
#define MTHCA_SHIFT(field)     ((field)&0xff)
#define MTHCA_WORD_SIZE(field) (MTHCA_HIGH(field) < 32 ? 4 : 8)
#define MTHCA_MAX(field)       (UINT64_MAX >> (63 - MTHCA_HIGH(field) + MTHCA_SHIFT(field)))

/* For the field's word, in host order. All fold to constants. */
#define MTHCA_MASK(field)       (MTHCA_MAX(field) << MTHCA_SHIFT(field))
#define MTHCA_SET(field, value) (((uint64_t)(value)&MTHCA_MAX(field)) << MTHCA_SHIFT(field))
#define MTHCA_GET(field, word)  ((uint64_t)(word) >> MTHCA_SHIFT(field) & MTHCA_MAX(field))

static inline uint64_t
mthca_word(const void *descriptor, uint32_t field)
{
	uint64_t word = 0;

	memcpy((uint8_t *)&word + sizeof(word) - MTHCA_WORD_SIZE(field),
	       (const uint8_t *)descriptor + MTHCA_OFFSET(field), MTHCA_WORD_SIZE(field));
	return be64toh(word);
}

/* These two are for a descriptor that the other side is not using. */
static inline uint64_t
mthca_get(const void *descriptor, uint32_t field)
{
	return MTHCA_GET(field, mthca_word(descriptor, field));
}

static inline void
mthca_put(void *descriptor, uint32_t field, uint64_t value)
{
	uint64_t word = htobe64((mthca_word(descriptor, field) & ~MTHCA_MASK(field)) |
				MTHCA_SET(field, value));

	memcpy((uint8_t *)descriptor + MTHCA_OFFSET(field),
	       (uint8_t *)&word + sizeof(word) - MTHCA_WORD_SIZE(field), MTHCA_WORD_SIZE(field));
}

#endif
