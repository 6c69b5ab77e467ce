/* SPDX-License-Identifier: BSD-3-Clause
 * What the PMDs' ring dumps have in common, so that they read alike.
 */

#ifndef RNIC_PMD_DUMP_H
#define RNIC_PMD_DUMP_H

#include "queues.h"

/* "SQ" or "RQ" */
const char *rnic_side_name(enum rnic_side side);

/* The first position to show: a few completed requests come before the outstanding ones. */
uint64_t rnic_dump_first(const struct rnic_wq *wq);

/* Starts the line of the request at `position`, whose WQE lies at `unit` number `place`. */
void rnic_dump_request(const struct rnic_wq *wq, uint64_t position, const char *unit,
		       uint32_t place, FILE *out);

void rnic_dump_sge(uint64_t address, uint32_t length, uint32_t key, FILE *out);

/* Reads no more than 16 bytes. */
void rnic_dump_inline(const void *data, uint32_t length, FILE *out);

#endif
