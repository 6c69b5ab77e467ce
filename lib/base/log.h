/* SPDX-License-Identifier: BSD-3-Clause
 * Logging through rte_log, as log type "rnic". It needs no EAL. Messages take no newline.
 */

#ifndef RNIC_LOG_H
#define RNIC_LOG_H

#include <errno.h>

#include <rte_log.h>

#define RNIC_LOG(level, ...) rnic_log(RTE_LOG_##level, __VA_ARGS__)

/* Logs an error, keeps it for rnic_last_error(), and is -`error`. `error` may be errno itself. */
#define RNIC_FAIL(error, ...) rnic_failure(rnic_log_error(error, __VA_ARGS__))

void rnic_log(uint32_t level, const char *format, ...) __attribute__((format(printf, 2, 3)));
int rnic_log_error(int error, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

/* Shows the compiler and static analysers that a failure is negative. */
static inline int
rnic_failure(int error)
{
	int negated = -error;

	return negated < 0 ? negated : -EIO;
}

#endif
