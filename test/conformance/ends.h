/* SPDX-License-Identifier: BSD-3-Clause
 * The parts that cases are built from: owned objects, the two ends of a connection, and traffic.
 *
 * While a case waits, every end's CQs are polled, and the completions are sorted by QP and queue.
 * Each wait fails the case at its deadline.
 */

#ifndef SELFTEST_ENDS_H
#define SELFTEST_ENDS_H

#include <sys/queue.h>

#include "suite.h"

#define ACCESS_ALL                                                                      \
	(RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ | \
	 RNIC_ACCESS_REMOTE_ATOMIC)
#define DEFAULT_DEPTH  16
#define DEFAULT_LENGTH (32 * KIB)
#define GUARD          0xa5 /* fills new memory, and occurs in no pattern */
#define QKEY           0x11223344
#define SIGNALED       RNIC_WR_SIGNALED

/* objects.c: each of these is owned by the case. */

struct rnic_pd *new_pd(enum side side);
struct rnic_cq *new_cq(enum side side, uint32_t depth);
struct rnic_srq *new_srq(struct rnic_pd *pd, uint32_t depth, uint32_t max_sge, void *context);
struct rnic_ah *new_ah(struct rnic_pd *pd, const struct rnic_endpoint *peer);
const struct rnic_mr *new_mr(struct rnic_pd *pd, void *addr, size_t length, unsigned int access);
void own_mr(const struct rnic_mr *mr);
/* On B. `conf` may be NULL. */
struct rnic_listener *new_listener(const struct rnic_listen_conf *conf);
/* Page-aligned and full of GUARD. With `heap` it is ordinary private memory. */
uint8_t *new_memory(enum side side, size_t length, bool heap);
/* Untouched private memory. */
uint8_t *new_mapping(size_t length);

/* ends.c */

/* What an end is made of. Zero stands for the default. */
struct setup {
	enum rnic_qp_type type;
	uint32_t send_depth, recv_depth;
	uint32_t send_sges, recv_sges;
	uint32_t max_inline;
	size_t length; /* of the buffer */
	bool heap;
	bool two_cqs;
	uint32_t cq_depth;
	const struct end *sibling; /* share its domain and buffer */
	struct rnic_cq *cq;
	struct rnic_srq *srq;
};

struct completions {
	struct rnic_wc *entries;
	size_t taken, count, room;
};

/* A QP with its CQs, and a buffer that is registered with every right. */
struct end {
	enum side side;
	struct rnic_pd *pd;
	struct rnic_cq *cq, *recv_cq;
	struct rnic_qp *qp; /* its context is the end */
	uint32_t qp_num;
	uint8_t *buf;
	size_t length;
	const struct rnic_mr *mr;
	struct end *peer;
	struct rnic_conn_param param; /* what it will connect with */
	struct rnic_event established;
	bool unattended; /* polled only by a wait for its own completions or events */
	struct completions sent, received;
	LIST_ENTRY(end) link;
};

struct pair {
	struct end *a, *b;
};

/* `setup` may be NULL, here and below. */
struct end *new_end(enum side side, const struct setup *setup);
struct pair idle_pair(const struct setup *setup);
struct rnic_qp_info info_of(const struct end *end);
struct rnic_qp_stats stats_of(const struct end *end);

/* Destroys the QP alone. A later completion that names it fails the case. */
void destroy_qp(struct end *end);

/* Polls once. */
void attend(struct end *end);

/* One round of waiting for `what`. `*rounds` starts at 0, and grows so that a long wait naps. */
void keep_waiting(struct end *end, unsigned int *rounds, const char *what);

/* Polls for a moment, so that what must not happen has a chance to. */
void settle(void);

/* The oldest completion that the case has not seen. */
struct rnic_wc next_sent(struct end *end);
struct rnic_wc next_received(struct end *end);

static inline size_t
unseen(const struct completions *completions)
{
	return completions->count - completions->taken;
}

/* Settles; then the end must have no completion that the case has not seen. */
void expect_quiet(struct end *end);

/* For run_case(). Flushed requests may be left over, but nothing else. */
void expect_no_stray_completions(void);
void dump_ends(FILE *out);

/* connections.c */

struct rnic_event next_event(struct end *end);
struct rnic_event expect_event(struct end *end, enum rnic_event_type type);
void expect_no_event(struct end *end);

/* The event that closes the QP, whichever of the four it is. */
struct rnic_event expect_closed(struct end *end);

void start_connect(struct end *end, const struct rnic_listener *listener);
struct rnic_event next_request(struct rnic_listener *listener);
/* Accepts with `pair.b`, and waits for both ends. */
void finish_connect(struct pair pair, struct rnic_request *request);

struct rnic_endpoint endpoint_of(const struct end *end);
void connect_by_endpoint(struct pair pair);
/* By address where that is possible. */
void connect_pair(struct pair pair);
struct pair connected_pair(const struct setup *setup);

/* traffic.c */

/* Bytes that depend on `seed` and on their position. */
void fill(uint8_t *bytes, size_t length, uint32_t seed);
void expect_filled(const uint8_t *bytes, size_t length, uint32_t seed);
void expect_same(const uint8_t *bytes, const uint8_t *expected, size_t length);
void expect_untouched(const uint8_t *bytes, size_t length);

static inline struct rnic_sge
buf_at(const struct end *end, size_t offset, uint32_t length)
{
	return rnic_buf(end->mr, end->buf + offset, length);
}

/* A signalled request for the bytes at `offset` in the buffers of both ends. */
struct rnic_wr request(const struct end *end, enum rnic_opcode opcode, uint64_t id, size_t offset,
		       uint32_t length);

/* Points a request at `addr` in the peer's region. */
void aim(struct rnic_wr *wr, const struct rnic_mr *mr, const void *addr);

bool takes_receive(enum rnic_opcode opcode);
bool is_fetch(enum rnic_opcode opcode);
/* The capability that an opcode needs; 0 if it needs none. */
uint64_t cap_of(enum rnic_opcode opcode);

/* These must be taken at once. */
void post(struct end *end, struct rnic_wr wr);
void post_burst(struct end *end, const struct rnic_wr *wr, uint16_t n);
void post_recv(struct end *end, uint64_t id, struct rnic_sge buf);
void post_recv_wr(struct end *end, struct rnic_recv_wr wr);

/* Polls while the queue is full. */
void post_patiently(struct end *end, const struct rnic_wr *wr, uint16_t n);

void expect_post_refused(struct end *end, struct rnic_wr wr, int error);
void expect_recv_refused(struct end *end, struct rnic_recv_wr wr, int error);

void check_completion(const struct rnic_wc *wc, uint64_t id, enum rnic_opcode opcode,
		      enum rnic_status status);
struct rnic_wc expect_sent(struct end *end, uint64_t id, enum rnic_opcode opcode);
/* A plain SEND. */
struct rnic_wc expect_received(struct end *end, uint64_t id, uint32_t length);
/* Whatever `wr` must give at its receiver. */
void expect_delivery(struct end *end, uint64_t id, const struct rnic_wr *wr, uint32_t length);
void expect_recvs_flushed(struct end *end, uint64_t first_id, uint32_t count);

/* Posts a signalled request, and waits for its success. */
struct rnic_wc perform(struct end *end, struct rnic_wr wr);

/* Returns when the peer has all that `end` has posted. The peer must have no receive posted. */
void catch_up(struct end *end);

/* Moves a pattern with a SEND, WRITE or READ from `end`, and checks it and its completions. */
void transfer(struct end *end, enum rnic_opcode opcode, struct rnic_sge local,
	      const struct rnic_mr *remote_mr, uint8_t *remote);

/* A SEND goes through in each direction. */
void expect_working(struct pair pair);

/*
 * Posts `wr` and two requests behind it. It must fail with `status`, the others must be flushed,
 * and the QP must close. Returns the event that closed it.
 *
 * iWARP has no acknowledgements, so there a request may succeed before the peer's Terminate
 * arrives; and the one that failed may read as flushed.
 */
struct rnic_event expect_failure(struct end *end, struct rnic_wr wr, enum rnic_status status);

/* The same for a request that the peer refuses: its QP must close too. */
void expect_remote_failure(struct end *end, struct rnic_wr wr, enum rnic_status status);

#endif
