/* SPDX-License-Identifier: BSD-3-Clause
 * The bytes of verified messages: 64-bit words that rise by an odd step, which vectorises.
 */

#include "pattern.h"

#include <string.h>

#define STEP UINT64_C(0x9e3779b97f4a7c15)

/* The low byte counts messages, so even one-byte messages differ from the last 255. */
static uint64_t
first_word(uint32_t stream, uint64_t number)
{
	uint64_t mixed = (number + ((uint64_t)stream << 40) + 1) * STEP;

	return (mixed ^ mixed >> 29) << 8 | (uint8_t)(number + stream + 1);
}

void
perf_pattern_fill(uint8_t *bytes, size_t length, uint32_t stream, uint64_t number)
{
	uint64_t word = first_word(stream, number);
	size_t words = length / sizeof(word);

	for (size_t i = 0; i < words; i++, word += STEP)
		memcpy(bytes + i * sizeof(word), &word, sizeof(word));
	for (size_t i = words * sizeof(word); i < length; i++, word >>= 8)
		bytes[i] = (uint8_t)word;
}

size_t
perf_pattern_check(const uint8_t *bytes, size_t length, uint32_t stream, uint64_t number)
{
	const uint64_t first = first_word(stream, number);
	size_t words = length / sizeof(first);
	uint64_t word = first, wrong = 0;

	for (size_t i = 0; i < words; i++, word += STEP) {
		uint64_t found;

		memcpy(&found, bytes + i * sizeof(word), sizeof(word));
		wrong |= found ^ word;
	}
	for (size_t i = wrong ? 0 : words * sizeof(word); i < length; i++) {
		if (bytes[i] != (uint8_t)((first + i / 8 * STEP) >> i % 8 * 8))
			return i;
	}
	/* A device that was still writing may have mended what the first pass saw. */
	return wrong ? 0 : length;
}
