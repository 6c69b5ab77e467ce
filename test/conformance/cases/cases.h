/* SPDX-License-Identifier: BSD-3-Clause
 * The groups of cases, and the few steps that one group lends to another.
 */

#ifndef SELFTEST_CASES_H
#define SELFTEST_CASES_H

#include "ends.h"

/* Each is an array NAME_cases. They run in this order, so that basic faults show first. */
#define TEST_GROUPS(GROUP) \
	GROUP(connect)     \
	GROUP(endpoint)    \
	GROUP(send)        \
	GROUP(write)       \
	GROUP(read)        \
	GROUP(send_imm)    \
	GROUP(write_imm)   \
	GROUP(atomic)      \
	GROUP(order)       \
	GROUP(depth)       \
	GROUP(queue)       \
	GROUP(close)       \
	GROUP(error)       \
	GROUP(remote_key)  \
	GROUP(local_key)   \
	GROUP(memory)      \
	GROUP(wakeup)      \
	GROUP(srq)         \
	GROUP(uc)          \
	GROUP(ud)          \
	GROUP(low_latency) \
	GROUP(device)      \
	GROUP(random)

#define DECLARE_GROUP(name) extern const struct test_case name##_cases[];
TEST_GROUPS(DECLARE_GROUP)

/* As transfer() between the ends' buffers, and the bytes around the target must not change. */
void guarded_transfer(struct end *end, enum rnic_opcode opcode, uint32_t length,
		      size_t local_offset, size_t remote_offset);

/* The next receive must fail with `status`, but iWARP may call it flushed or too short. */
void expect_receive_failure(struct end *end, uint64_t id, enum rnic_status status);

#endif
