/* SPDX-License-Identifier: BSD-3-Clause
 * A lane is one thread's share of a round: a CQ, and the flows (QPs) that complete on it.
 *
 * Each flow has a mailbox, into which the peer WRITEs notes:
 * - credit: how many messages the peer has had room for, in all. Nothing is sent beyond it.
 * - progress: how many messages the peer has sent, and whether that is all.
 * Notes need a reliable QP, so UC and UD flows share one more, on RC.
 */

#ifndef PERF_LANE_H
#define PERF_LANE_H

#include <rte_branch_prediction.h>
#include <rte_common.h>

#include "common/worker.h"
#include "config.h"
#include "error.h"
#include "stats.h"

#define PERF_POLL_BATCH 64
#define PERF_QKEY       0x72706572

struct perf_mailbox {
	uint64_t credit __rte_aligned(64);
	uint64_t progress;
	uint64_t counter __rte_aligned(64); /* what the peer's atomics add to */
};

/* Counts are of messages, since the round began. */
struct perf_flow {
	struct rnic_qp *qp;
	uint32_t qp_num;
	uint64_t posted, completed;
	uint64_t target; /* post this many */
	uint64_t credit;
	uint64_t next_signal;
	uint32_t index; /* in its lane */

	uint64_t received;
	uint64_t receives_posted;
	uint64_t expected; /* the number of the next to arrive: `received`, plus those lost */
	uint64_t granted;
	uint64_t measured; /* received after the warm-up, where messages can be lost */
	uint64_t overdue;  /* the peer had sent this many at the last audit */
	uint64_t announced;

	struct rnic_qp *note_qp;
	struct perf_mailbox *mailbox;
	uint8_t *source, *sink; /* slots that messages come from and go to */
	uint32_t stream;        /* names the patterns that we send; the peer's is stream ^ 1 */
	struct rnic_ah *ah;
	uint32_t peer_qp_num;
};

struct perf_lane {
	union perf_config config;
	struct rnic_cq *cq;
	struct rnic_llqp *llqp;       /* with --llqp: it holds `cq` and the one flow's QP */
	struct rnic_srq *srq;         /* with --srq */
	struct perf_flow **by_number; /* with --srq: open addressing, by the QP's number */
	uint32_t number_mask;
	struct perf_flow *flows; /* config.qps of them, and then that of the notes */
	const struct rnic_mr *mr;
	uint64_t peer_offset; /* from an address of ours to the same place at the peer */
	uint32_t peer_rkey;

	bool sends;   /* this end starts messages */
	bool serves;  /* the peer does */
	bool lossy;   /* UC or UD */
	bool uniform; /* all requests are alike, so `wr` and `recv_wr` are filled once */
	bool notes_due;
	bool armed; /* --sleep: the CQ is */
	uint8_t wr_flags;
	uint32_t wrs_per_message;
	uint32_t slots; /* per flow, with --verify */
	size_t slot_size;
	uint32_t depth; /* --depth and --signal, within the slots */
	uint32_t signal;
	uint32_t window; /* receives per flow; 0 if it takes none */
	struct rnic_wr *wr;
	struct rnic_recv_wr recv_wr[PERF_POLL_BATCH];
	struct rnic_sge *lists; /* config.sge for each of `recv_wr`, then for each of a burst */

	/* The loops look at the clock only once perf_lane_spend() has used up the budget. */
	int64_t budget, full_budget;
	uint64_t events, events_seen;
	uint64_t idle_since, nap_after_ns, timeout_ns, next_audit;
	uint64_t deadline; /* of --duration */
	bool expired;

	/* Results. The times are the CPU's ticks. */
	uint64_t sent, started, sampled, ended;
	struct perf_samples *samples;
	struct perf_error error;

	/* Shared with the end's main thread. */
	struct app_worker worker;
	int finished_fd; /* an eventfd, which the lane adds 1 to */
	bool stop;
	bool failed;
	uint64_t shown; /* messages measured so far */
} __rte_cache_aligned;

/* lane.c */

/* The thread. Having finished, it keeps the device turning until `stop` is set. */
void perf_lane_main(void *argument);
int perf_lane_tick(struct perf_lane *lane);
/* --sleep: call it when a poll found nothing and only a completion can help, then poll again. */
int perf_lane_sleep(struct perf_lane *lane);
void perf_lane_start_clock(struct perf_lane *lane);
/* Tells the peer that all has been sent. */
int perf_lane_finish(struct perf_lane *lane);
/* These fail, and say why a request did, or why a post was refused. */
int perf_lane_failed(struct perf_lane *lane, const struct rnic_wc *wc);
int perf_lane_refused(struct rnic_qp *qp, const struct rnic_wr *wr);

/* notes.c */

int perf_notes_grant(struct perf_lane *lane, struct perf_flow *flow);
int perf_notes_grant_all(struct perf_lane *lane);
/* Returns 1 if it was posted, and 0 if there is no room yet. */
int perf_notes_announce(struct perf_lane *lane, struct perf_flow *flow, bool finished);
void perf_notes_read_credit(struct perf_flow *flow);
/* Whether the peer has finished, and each of its messages has come or is lost. */
bool perf_notes_all_arrived(const struct perf_lane *lane, const struct perf_flow *flow);
/* Where messages can be lost: gives up on those that are long overdue, and renews the credit. */
int perf_notes_audit(struct perf_lane *lane, bool idle);

/* requests.c: requests and completions, for a lane that is not uniform */

/* Fills the lane's requests, and the buffers that the peer will READ. */
void perf_requests_init(struct perf_lane *lane);
/* Fills `wr` for the flow's next messages. Returns how many, at most `n`. */
uint32_t perf_requests_fill(struct perf_lane *lane, struct perf_flow *flow, uint32_t n);
void perf_requests_fill_receives(struct perf_lane *lane, struct perf_flow *flow, uint32_t n);
/* Checks a message of the peer's, whose `length` bytes lie at `bytes`. */
int perf_requests_verify(const struct perf_lane *lane, const struct perf_flow *flow,
			 const uint8_t *bytes, uint32_t length, uint64_t number);
int perf_requests_received(struct perf_lane *lane, struct perf_flow *flow, const struct rnic_wc *wc,
			   unsigned int n);
/* Verifies the results of the flow's READs or atomics, up to number `end`. */
int perf_requests_completed(struct perf_lane *lane, struct perf_flow *flow, uint64_t end);

/* bandwidth.c and latency.c */

int perf_send_stream(struct perf_lane *lane);
/* Takes the peer's messages, or is their passive target, until it has finished. */
int perf_serve_stream(struct perf_lane *lane);
int perf_ping(struct perf_lane *lane);
int perf_pong(struct perf_lane *lane);

/* llqp.c: the whole of a lane's work with --llqp */

int perf_llqp_create(struct perf_lane *lane, struct rnic_pd *pd);
int perf_llqp_run(struct perf_lane *lane);

/* The place of a QP's flow in `by_number`, which is NULL for a QP that is not there. */
static inline struct perf_flow **
perf_flow_by_number(const struct perf_lane *lane, uint32_t qp_num)
{
	uint32_t i = qp_num * UINT32_C(2654435761) >> 8;

	while (lane->by_number[i & lane->number_mask] &&
	       lane->by_number[i & lane->number_mask]->qp_num != qp_num)
		i++;
	return &lane->by_number[i & lane->number_mask];
}

static inline uint64_t
perf_peer_addr(const struct perf_lane *lane, const void *ours)
{
	return (uintptr_t)ours + lane->peer_offset;
}

/* A turn of a loop costs 1, and so does each KiB that it moves, with 16 bytes more a message. */
static inline int
perf_lane_spend(struct perf_lane *lane, uint64_t messages)
{
	lane->budget -= 1 + (int64_t)(messages * (lane->config.size + 16) / 1024);
	return likely(lane->budget > 0) ? 0 : perf_lane_tick(lane);
}

#endif
