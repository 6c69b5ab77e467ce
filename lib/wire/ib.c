/* SPDX-License-Identifier: BSD-3-Clause
 * The InfiniBand transport's tables.
 */

#include "ib.h"

#define FIRST  RNIC_IB_STARTS
#define MIDDLE 0
#define LAST   RNIC_IB_ENDS
#define ONLY   (RNIC_IB_STARTS | RNIC_IB_ENDS)

#define SEND     (RNIC_IB_IS_SEND | RNIC_IB_HAS_PAYLOAD)
#define WRITE    (RNIC_IB_IS_WRITE | RNIC_IB_HAS_PAYLOAD)
#define RESPONSE (RNIC_IB_IS_READ | RNIC_IB_IS_RESPONSE | RNIC_IB_HAS_PAYLOAD)
#define ACK      (RNIC_IB_IS_RESPONSE | RNIC_IB_HAS_AETH | ONLY)

#define IMM  sizeof(uint32_t)
#define RETH sizeof(struct rnic_reth)
#define DETH sizeof(struct rnic_deth)

/* clang-format off */
#define SENDS_AND_WRITES(service)                                                           \
	[service | RNIC_IB_SEND_FIRST] = {SEND | FIRST, 0},                                 \
	[service | RNIC_IB_SEND_MIDDLE] = {SEND | MIDDLE, 0},                               \
	[service | RNIC_IB_SEND_LAST] = {SEND | LAST, 0},                                   \
	[service | RNIC_IB_SEND_LAST_IMM] = {SEND | LAST | RNIC_IB_HAS_IMM, IMM},           \
	[service | RNIC_IB_SEND_ONLY] = {SEND | ONLY, 0},                                   \
	[service | RNIC_IB_SEND_ONLY_IMM] = {SEND | ONLY | RNIC_IB_HAS_IMM, IMM},           \
	[service | RNIC_IB_WRITE_FIRST] = {WRITE | FIRST, RETH},                            \
	[service | RNIC_IB_WRITE_MIDDLE] = {WRITE | MIDDLE, 0},                             \
	[service | RNIC_IB_WRITE_LAST] = {WRITE | LAST, 0},                                 \
	[service | RNIC_IB_WRITE_LAST_IMM] = {WRITE | LAST | RNIC_IB_HAS_IMM, IMM},         \
	[service | RNIC_IB_WRITE_ONLY] = {WRITE | ONLY, RETH},                              \
	[service | RNIC_IB_WRITE_ONLY_IMM] = {WRITE | ONLY | RNIC_IB_HAS_IMM, RETH + IMM}
/* clang-format on */

const struct rnic_ib_opcode_info rnic_ib_opcodes[256] = {
	SENDS_AND_WRITES(RNIC_IB_RC),
	SENDS_AND_WRITES(RNIC_IB_UC),
	[RNIC_IB_READ_REQUEST] = {RNIC_IB_IS_READ | ONLY, RETH},
	[RNIC_IB_READ_RESPONSE_FIRST] = {RESPONSE | FIRST | RNIC_IB_HAS_AETH, RNIC_AETH_SIZE},
	[RNIC_IB_READ_RESPONSE_MIDDLE] = {RESPONSE | MIDDLE, 0},
	[RNIC_IB_READ_RESPONSE_LAST] = {RESPONSE | LAST | RNIC_IB_HAS_AETH, RNIC_AETH_SIZE},
	[RNIC_IB_READ_RESPONSE_ONLY] = {RESPONSE | ONLY | RNIC_IB_HAS_AETH, RNIC_AETH_SIZE},
	[RNIC_IB_ACK] = {ACK, RNIC_AETH_SIZE},
	[RNIC_IB_ATOMIC_ACK] = {ACK | RNIC_IB_IS_ATOMIC, RNIC_AETH_SIZE + sizeof(uint64_t)},
	[RNIC_IB_CMP_SWAP] = {RNIC_IB_IS_ATOMIC | ONLY, sizeof(struct rnic_atomic_eth)},
	[RNIC_IB_FETCH_ADD] = {RNIC_IB_IS_ATOMIC | ONLY, sizeof(struct rnic_atomic_eth)},
	[RNIC_IB_SEND_LAST_INV] = {SEND | LAST | RNIC_IB_HAS_IETH, IMM},
	[RNIC_IB_SEND_ONLY_INV] = {SEND | ONLY | RNIC_IB_HAS_IETH, IMM},
	[RNIC_IB_UD | RNIC_IB_SEND_ONLY] = {SEND | ONLY, DETH},
	[RNIC_IB_UD | RNIC_IB_SEND_ONLY_IMM] = {SEND | ONLY | RNIC_IB_HAS_IMM, DETH + IMM},
	[RNIC_IB_CNP] = {RNIC_IB_IS_CNP, RNIC_CNP_RESERVED_SIZE},
};

uint64_t
rnic_ib_rnr_delay_ns(unsigned int code)
{
	/* In units of 10 us: 1, 2, 3, 4, 6, 8, 12 and so on. Code 0 is the longest. */
	const uint64_t unit = 10000;

	if (code == 1)
		return unit;
	if (code == 0)
		code = 32;
	return (unit * (2 + code % 2)) << (code / 2 - 1);
}
