/* SPDX-License-Identifier: BSD-3-Clause
 * The bytes of verified messages. They differ with the QP, the direction, the message's number and
 * the offset, so a message that is stale, misplaced or misdelivered is noticed.
 */

#ifndef PERF_PATTERN_H
#define PERF_PATTERN_H

#include <stddef.h>
#include <stdint.h>

void perf_pattern_fill(uint8_t *bytes, size_t length, uint32_t stream, uint64_t number);

/* The offset of the first wrong byte, or `length` if all are right. */
size_t perf_pattern_check(const uint8_t *bytes, size_t length, uint32_t stream, uint64_t number);

#endif
