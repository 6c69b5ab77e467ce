/* SPDX-License-Identifier: BSD-3-Clause
 * One end of a connection that carries random requests both ways, and checks every byte and every
 * completion. Both ends derive the same plan from one seed. A broken promise ends the process.
 */

#ifndef NODE_SESSION_H
#define NODE_SESSION_H

#include <stdbool.h>
#include <stdint.h>

#include <rnic.h>

#define SESSION_DEPTH   16 /* requests under way */
#define SESSION_WINDOW  8  /* messages that the peer has not yet checked */
#define SESSION_MAX_SGE 3

/* What the ends tell each other when they connect. */
struct session_hello {
	uint64_t seed;
	uint64_t memory;
	uint32_t rkey;
};

/* The start of a session's memory. The peer changes both members. */
struct session_shared {
	uint64_t counter;
	uint8_t checked; /* how many of our messages, modulo 256: one byte cannot tear */
};

/* The slots that follow it. */
enum session_area {
	AREA_LOCAL = 0,                             /* one for each request */
	AREA_INBOX = SESSION_DEPTH,                 /* one for each message */
	AREA_SCRATCH = AREA_INBOX + SESSION_WINDOW, /* the peer writes one, and reads it back */
	AREA_END = AREA_SCRATCH + SESSION_DEPTH,
};

enum session_ending {
	ENDING_ORDERLY,    /* every message arrives */
	ENDING_DISCONNECT, /* in the middle of the traffic */
	ENDING_DESTROY,    /* likewise, or while it connects */
};

struct session_totals {
	uint64_t whole, cut_short, requests, bytes;
};

/* What the sessions of a process share. */
struct session_host {
	struct rnic_dev *dev;
	struct rnic_dev_info info;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	struct session_totals totals;
};

struct session {
	struct session_host *host;
	struct rnic_qp *qp;
	const struct rnic_mr *mr;
	uint8_t *memory;
	struct session *twin; /* the other end, if it was connected out of band */
	struct session_hello peer;
	bool outgoing, established, closing;
	uint64_t deadline; /* for the next message */

	uint64_t seed, dice;
	bool on_heap;
	enum session_ending ending;
	uint32_t max_length, messages, cut_at;

	struct session_request {
		uint8_t opcode;
		bool signalled;
		uint8_t *data;
		uint32_t length;
		uint64_t expected; /* the pattern that a READ brings, or an atomic's old value */
	} requests[SESSION_DEPTH];
	uint32_t posted, done, recvs_posted, recvs_done;
	uint32_t sent, received, reported, writes, reads;
	uint64_t peer_counter;
	bool send_failed, recv_failed;
};

_Noreturn void session_fail(const struct session *session, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Makes the memory and an idle QP, with its receives posted. */
void session_open(struct session *session, struct session_host *host, uint64_t seed, bool outgoing);
struct session_hello session_hello(const struct session *session);
void session_free(struct session *session);

/* Where a slot lies in either end's memory. */
size_t session_slot(const struct session *session, enum session_area area, uint32_t index);

/* Whether the connecting end should close now. */
bool session_is_over(const struct session *session);

void session_post_receives(struct session *session);
void session_post(struct session *session);
struct session *session_of(const struct rnic_wc *wc);
void session_complete(struct session *session, const struct rnic_wc *wc);

/* After the QP has been drained and its CQ emptied. */
void session_check_all_completed(const struct session *session);

/* A well-mixed function of `value`. */
static inline uint64_t
session_mix(uint64_t value)
{
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static inline uint32_t
session_roll(uint64_t *dice, uint32_t sides)
{
	*dice += UINT64_C(0x9e3779b97f4a7c15);
	return (uint32_t)(session_mix(*dice) % sides);
}

#endif
