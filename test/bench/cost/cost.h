/* SPDX-License-Identifier: BSD-3-Clause
 * The CPU cost of a PMD and of its vendor's provider, side by side in one process.
 *
 * Both run on rings and doorbells that are plain memory. A round posts a few hundred requests on
 * the QPs of one CQ, lets a stand-in for the card complete them, and polls. Posting and polling are
 * measured, with their calling loops; the card is not. A PMD has one file, which defines
 * `cost_cards`.
 */

#ifndef COST_H
#define COST_H

#include <stdbool.h>

#include "rig.h"

#define COST_MAX_ROUND   4096 /* requests */
#define COST_MAX_QPS     1024
#define COST_MAX_BUFFERS 16
#define COST_MAX_BUFFER  1024 /* bytes */
#define COST_LKEY        0x1234
#define COST_RKEY        0x5678 /* also the immediate data, the remote QP and its key */
#define COST_REMOTE      UINT64_C(0x7f0012345000)

/* The first members are those of the command line, in its order. */
struct cost_workload {
	unsigned int type;   /* enum rnic_qp_type */
	unsigned int opcode; /* enum rnic_opcode; RNIC_OP_RECV* for receives */
	unsigned int size;   /* of each buffer */
	unsigned int buffers;
	unsigned int is_inline;
	unsigned int signal_every; /* of each QP's requests; its last is signalled too */
	unsigned int read_every;   /* such a request is a READ of one buffer instead; 0 for none */
	unsigned int qps; /* which take turns: by bursts to post, by requests to complete */
	unsigned int burst;

	unsigned int requests;                   /* of a round */
	unsigned int depth, max_sge, max_inline; /* of each QP */
};

/* What one request of a round is. Its index is its id. */
struct cost_request {
	unsigned int qp, opcode, buffers;
	bool is_inline, signalled;
	bool last; /* of its QP */
};

struct cost_request cost_request(const struct cost_workload *workload, unsigned int index);
/* The same for both libraries. */
void *cost_buffer(unsigned int request, unsigned int index);

static inline enum rnic_side
cost_queue(const struct cost_workload *workload)
{
	return workload->opcode >= RNIC_OP_RECV ? RNIC_SIDE_RECV : RNIC_SIDE_SEND;
}

enum cost_side {
	COST_OURS,
	COST_VENDOR,
	COST_SIDES,
};

struct cost_card {
	const char *rig;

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

	/* Each library has just made its QP `index`, and its CQ before the first. `qp` is ours. */
	void (*attach)(unsigned int index, struct rnic_qp *qp);
	/* Takes the request's WQE, gives it to cost_note_wqe(), and writes its CQE. */
	void (*complete)(enum cost_side side, const struct cost_workload *workload,
			 const struct cost_request *request);
};

/* It ends with one that has no `rig`. */
extern const struct cost_card cost_cards[];

/* Takes a WQE, with zeros in the bytes that may differ because the card ignores or echoes them. */
void cost_note_wqe(enum cost_side side, const void *wqe, size_t size);

/* One of the two libraries. */
struct cost_library {
	/* Makes a CQ, and the requests. */
	void (*prepare)(const struct cost_workload *workload);
	void (*add_qp)(const struct cost_workload *workload, unsigned int index);
	/* The functions that do these two are named counted_*, for callgrind. */
	void (*post)(const struct cost_workload *workload);
	unsigned int (*poll)(unsigned int burst, unsigned int expected);
	/* The id of a polled completion; UINT64_MAX if it was no success. */
	uint64_t (*completed_id)(unsigned int index);
};

extern const struct cost_library cost_ours, cost_vendor;

/* ours.c */
struct rnic_qp *cost_our_qp(unsigned int index);
/* Destroys `count` QPs, whose completions all wait in one CQ, in a counted function. */
void cost_destroy_qps(unsigned int count);

/* kernel.c */
/* Zeroed and page-aligned, and never freed. */
void *cost_pages(size_t size);
void cost_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
/* Makes libibverbs find `chosen` and no other card, and makes `cost_vendor_pd` on it. */
void cost_open_vendor(const struct cost_card *chosen);
extern struct ibv_pd *cost_vendor_pd;

#endif
