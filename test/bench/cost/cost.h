/* SPDX-License-Identifier: BSD-3-Clause
 * The CPU cost of a PMD and of its vendor's provider, side by side in one process.
 *
 * Both run on rings and doorbells that are plain memory. A round posts COST_ROUND requests on one
 * RC QP, lets a stand-in for the card complete them, and polls. Posting and polling are measured,
 * with their calling loops; the card is not. A card is one file that defines `cost_card`.
 */

#ifndef COST_H
#define COST_H

#include <stdbool.h>

#include "rnic.h"

#define COST_ROUND      256
#define COST_DEPTH      512 /* of each queue; the CQ has twice that */
#define COST_MAX_SGE    4
#define COST_MAX_INLINE 64
#define COST_LKEY       0x1234
#define COST_RKEY       0x5678
#define COST_REMOTE     UINT64_C(0x7f0012345000)

struct cost_workload {
	const char *name;
	enum rnic_opcode opcode; /* RNIC_OP_RECV for receives */
	uint32_t size;           /* of each buffer */
	uint16_t buffers;
	bool is_inline;
	uint16_t signal_every;
};

enum cost_side {
	COST_OURS,
	COST_VENDOR,
	COST_SIDES,
};

struct cost_card {
	/* A device of the PMD's that rnic_connect_endpoint() connects with no peer. */
	const char *device;
	/* Tells the stand-in where that device's QP and CQ are. */
	void (*attach)(struct rnic_qp *qp, struct rnic_cq *cq);

	/* What sysfs says of the card, which makes libibverbs choose the provider. */
	const char *modalias;
	int abi_version;
	/*
	 * The kernel driver's part of the answer to an IB_USER_VERBS_CMD_*. `response` starts with
	 * the core's part, which is filled.
	 */
	void (*answer)(uint32_t command, const void *request, void *response);
	/* What the provider gets when it maps `offset` of the device. */
	void *(*map)(uint64_t offset, size_t length);

	/* Takes a round's WQEs, gives each to cost_note_wqe(), and writes their CQEs. */
	void (*complete)(enum cost_side side, const struct cost_workload *workload);
};

extern const struct cost_card cost_card;

/* Takes a WQE, with zeros in the bytes that may differ because the card ignores or echoes them. */
void cost_note_wqe(enum cost_side side, const void *wqe, size_t size);

/* Zeroed and page-aligned, and never freed. */
void *cost_pages(size_t size);
void cost_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* One of the two libraries. Request i of a round has the id i. */
struct cost_library {
	void (*open)(void);
	void (*prepare)(const struct cost_workload *workload, unsigned int burst);
	/* The functions that do these two are named counted_*, for callgrind. */
	void (*post)(const struct cost_workload *workload, unsigned int burst);
	unsigned int (*poll)(unsigned int burst, unsigned int expected);
	/* The id of a polled completion; UINT64_MAX if it was no success. */
	uint64_t (*completed_id)(unsigned int index);
};

extern const struct cost_library cost_ours, cost_vendor;

/* Where buffer `index` of a request is, the same for both libraries. */
void *cost_buffer(unsigned int request, unsigned int index);

static inline bool
cost_is_signalled(const struct cost_workload *workload, unsigned int request)
{
	return (request + 1) % workload->signal_every == 0;
}

/* kernel.c: makes libibverbs find `cost_card`, and nothing else. */
void cost_kernel_start(void);

#endif
