/* SPDX-License-Identifier: BSD-3-Clause
 * Big-endian numbers at any alignment.
 */

#ifndef RNIC_WIRE_BYTES_H
#define RNIC_WIRE_BYTES_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define RNIC_BIG_ENDIAN_ACCESSORS(bits)                                      \
	static inline uint##bits##_t rnic_get_be##bits(const void *at)       \
	{                                                                    \
		uint##bits##_t value;                                        \
                                                                             \
		memcpy(&value, at, sizeof(value));                           \
		return be##bits##toh(value);                                 \
	}                                                                    \
	static inline void rnic_put_be##bits(void *at, uint##bits##_t value) \
	{                                                                    \
		value = htobe##bits(value);                                  \
		memcpy(at, &value, sizeof(value));                           \
	}

RNIC_BIG_ENDIAN_ACCESSORS(16)
RNIC_BIG_ENDIAN_ACCESSORS(32)
RNIC_BIG_ENDIAN_ACCESSORS(64)

#endif
