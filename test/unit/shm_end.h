/* SPDX-License-Identifier: BSD-3-Clause
 * One end of an shm connection, for tests: a device with one CQ, one region and one QP.
 */

#ifndef TEST_SHM_END_H
#define TEST_SHM_END_H

#include <stdbool.h>
#include <unistd.h>

#include "base/clock.h"
#include "check.h"

#define PATIENCE_MS 30000
#define REGION_SIZE (256U << 10)
#define ALL_ACCESS                                                                      \
	(RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ | \
	 RNIC_ACCESS_REMOTE_ATOMIC)

/* Waits for something that another thread or process brings about. */
#define EVENTUALLY(condition)                                                               \
	for (uint64_t deadline_ = rnic_deadline_ms(PATIENCE_MS); !(condition); usleep(200)) \
		if (rnic_now_ns() > deadline_)                                              \
	fail_msg("never so: %s", #condition)

enum memory {
	HEAP,
	SHARED, /* from rnic_mem_alloc() */
};

/* Where a peer may write. */
struct target {
	uint64_t addr;
	uint32_t rkey;
};

struct end {
	struct rnic_dev *dev;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	struct rnic_qp *qp;
	const struct rnic_mr *mr;
	uint8_t *bytes; /* REGION_SIZE of them, between two pages that fault */
	enum memory memory;
};

void end_open(struct end *end, enum memory memory, enum rnic_qp_type type);
void end_open_with(struct end *end, enum memory memory, enum rnic_qp_type type, const char *args);
void end_close(struct end *end);
/* Replaces the end's QP, if it has one. */
void end_new_qp(struct end *end, enum rnic_qp_type type);
struct rnic_endpoint end_endpoint(const struct end *end);
struct target end_target(const struct end *end);
void ends_connect(struct end *a, struct end *b);

uint64_t dev_counter(const struct end *end, const char *name);

/* These use the region's first `length` bytes. Requests are signalled. */
void post_recv(struct end *end, uint32_t length);
void post_send(struct end *end, uint32_t length);
void post_write(struct end *end, uint32_t length, struct target target);
void post(struct end *end, const struct rnic_wr *wr);
struct rnic_wc expect(struct end *end, enum rnic_status status);

/* WRITEs until the end has mapped the target, so that further WRITEs go straight there. */
void open_window(struct end *end, struct target target);

#endif
