/* SPDX-License-Identifier: BSD-3-Clause
 * RDMA in software: what its callers, the soft driver and the emulated cards, see.
 *
 * The core keeps regions, queues, ordering and flushing. A link (link.h) moves the bytes. Requests
 * and completions are those of rnic.h. The caller embeds each object in its own and finds that
 * with container_of(). Nothing here locks, sleeps or needs the EAL.
 *
 * A card has one engine and one worker:
 *
 *   eng_init(), eng_region_add(), eng_cq_init(), eng_qp_init(), eng_rq_post()
 *   a link's start function, such as eng_iwarp_start()
 *   on a doorbell: eng_sq_post() or eng_rq_post(); after each turn of its loop: eng_worker_run()
 *   eng_qp_close(), eng_qp_fini()
 *
 * Threads. The caller serialises calls on QPs that share a worker, a CQ or an SRQ. One thread at a
 * time may add and remove regions meanwhile.
 */

#ifndef RNIC_ENGINE_H
#define RNIC_ENGINE_H

#include <stdbool.h>
#include <sys/queue.h>

#include "base/timer.h"
#include "rnic.h"

#define ENG_MAX_SGE 32

/* Opcodes beyond enum rnic_opcode, for cards. */
enum {
	/* Moves no data: eng_ops.run_local() is called when its turn comes. */
	ENG_OP_LOCAL = 7,
	/* A SEND that removes the peer's region whose key is `imm`. */
	ENG_OP_SEND_INV = 9,
};

/* Flags beyond enum rnic_wc_flag. Only a CQ with `deliver` gets them. */
enum {
	ENG_WC_INVALIDATED = 1 << 3, /* the region whose key is `imm` has been removed */
	ENG_WC_SOLICITED = 1 << 7,
};

/* Beyond enum rnic_access: a peer's ENG_OP_SEND_INV may remove the region. */
#define ENG_ACCESS_INVALIDATE (1U << 8)

/* Which rule a request broke. A failed completion has it in `vendor_error`. */
enum eng_fault {
	ENG_FAULT_NONE,
	ENG_FAULT_KEY,
	ENG_FAULT_PD,
	ENG_FAULT_RIGHTS,
	ENG_FAULT_WRAP, /* the range passes 2^64 */
	ENG_FAULT_BOUNDS,
	ENG_FAULT_ALIGNMENT,
	ENG_FAULT_MEMORY, /* eng_ops.read() or .write() failed */
	ENG_FAULT_NO_RECEIVE,
	ENG_FAULT_TOO_LONG,   /* for the receive */
	ENG_FAULT_READ_DEPTH, /* more READs and atomics than the responder depth */
	ENG_FAULT_INVALIDATE, /* the region may not be invalidated */
	ENG_FAULT_CRC,
	ENG_FAULT_SEQUENCE,
	ENG_FAULT_PROTOCOL,
};

struct eng_qp;
struct eng_rq;

struct eng_region {
	uint64_t tag;   /* the engine's own: the key and the domain while the region is valid */
	uint64_t start; /* the address by which requests name its first byte */
	uint64_t length;
	uint32_t access; /* bits of enum rnic_access, and ENG_ACCESS_INVALIDATE */
	uint32_t key;    /* local and remote */
	uint32_t pd;     /* below 2^31 */
	void *context;   /* the caller's */
};

/* Why a QP closed. */
struct eng_closure {
	enum rnic_event_type type; /* RNIC_EVENT_DISCONNECTED or RNIC_EVENT_QP_ERROR */
	int error;                 /* a negative errno; 0 for an orderly close */
	enum rnic_status status;
	enum eng_fault fault;
	bool by_peer;       /* the peer closed, or it was the one to find the fault */
	bool inbound;       /* the fault lies in a message from the peer */
	uint8_t opcode;     /* of the faulty request, if known: enum rnic_opcode */
	uint32_t link_code; /* iWARP: the Terminate's cause, if `type` is RNIC_EVENT_QP_ERROR */
	const char *reason; /* lasts for the call only */
};

/* What the caller hands in. Only run_local() may call the engine, and only about regions. */
struct eng_ops {
	/*
	 * Reach a region's bytes; the range has been checked. They return 0 or a negative errno.
	 * If they are NULL, a region's addresses are pointers in this process.
	 */
	int (*read)(const struct eng_region *region, uint64_t offset, void *to, size_t length);
	int (*write)(const struct eng_region *region, uint64_t offset, const void *from,
		     size_t length);

	/* Called once for a QP, before its failed and flushed completions. */
	void (*closed)(struct eng_qp *qp, const struct eng_closure *why);

	/* The rest are optional. */
	void (*last_wqe)(struct eng_qp *qp); /* a closed QP has finished with its SRQ */
	void (*srq_limit)(struct eng_rq *srq);
	void (*invalidated)(const struct eng_region *region); /* by a peer */
	enum eng_fault (*run_local)(struct eng_qp *qp, const struct rnic_wr *wr);
};

struct eng {
	struct eng_region *regions;
	uint32_t region_mask;
	const struct eng_ops *ops;
};

/* A QP's place in a queue of QPs that wait for something. */
struct eng_wait {
	TAILQ_ENTRY(eng_wait) link;
	struct eng_waiters *queue; /* NULL if it is in none */
	struct eng_qp *qp;
};
TAILQ_HEAD(eng_waiters, eng_wait);

/* QPs that one thread drives. */
struct eng_worker {
	struct eng_waiters ready;
	struct rnic_timers timers;
	uint64_t now; /* the caller's clock, as last given to eng_worker_tick() */
};

enum eng_arm {
	ENG_ARM_NONE,
	ENG_ARM_SOLICITED,
	ENG_ARM_ANY,
};

struct eng_cq {
	/* During a poll, the caller's array: completions go straight there. See cq.h. */
	struct rnic_wc *direct, *direct_end;
	uint32_t head, tail;
	struct eng_waiters waiters; /* QPs that a full ring holds back */
	uint8_t armed;              /* enum eng_arm: the caller sets it, and `wake` uses it up */
	uint32_t depth, mask;
	struct rnic_wc *ring;
	uint32_t *earlier; /* for each entry, the position of its QP's previous one */
	uint32_t purged;   /* entries that a poll is to skip; never the ring's last */

	/* The caller may set these after eng_cq_init(). */
	void (*wake)(struct eng_cq *cq);
	/* Takes each completion in place of the ring, so the CQ is never full. For cards. */
	void (*deliver)(struct eng_cq *cq, struct eng_qp *qp, const struct rnic_wc *wc);
};

/* A QP's own receive queue, or a shared one. Counts never wrap, here and below. */
struct eng_rq {
	struct rnic_recv_wr *ring;
	uint64_t posted, taken;
	uint32_t mask, depth;
	uint32_t max_sge;
	uint32_t limit; /* eng_ops.srq_limit() is called once when fewer remain; 0 for never */
	struct eng_waiters waiters; /* QPs that found it empty */
	struct rnic_sge *lists;
};

/* What a send's completion needs. The first three members lie as in struct rnic_wr. */
struct eng_tag {
	uint64_t id;
	uint8_t opcode;
	uint8_t flags;
	uint16_t spare;  /* the link's */
	uint32_t length; /* of the message */
};

/* retired <= acked <= started <= posted */
struct eng_sq {
	struct eng_tag *tags;
	uint64_t posted;
	uint64_t started;
	uint64_t acked;   /* those before it have succeeded, but for unanswered READs and atomics */
	uint64_t retired; /* those before it have given their completions and slots */
	uint32_t mask, depth;
	uint32_t fetching;     /* READs and atomics that have started and are unanswered */
	uint64_t oldest_fetch; /* the first of them */
	struct rnic_wr *wrs;
	uint8_t *extra; /* each entry's list or inline data */
	uint32_t extra_size;
	uint64_t failed; /* the request that gets `failure` in place of a flush */
	uint8_t failure; /* enum rnic_status */
	uint8_t fault;   /* enum eng_fault */
};

enum eng_qp_state {
	ENG_QP_IDLE,    /* no link yet; requests wait */
	ENG_QP_RUNNING, /* from eng_qp_start() */
	ENG_QP_CLOSED,  /* whatever is posted is flushed */
};

struct eng_qp_conf {
	struct eng_worker *worker;
	struct eng_cq *send_cq, *recv_cq;
	struct eng_rq *srq; /* NULL for a receive queue of its own */
	enum rnic_qp_type type;
	uint32_t num; /* any: the engine only puts it in completions */
	uint32_t pd;
	uint32_t send_depth, recv_depth;
	uint32_t max_send_sge, max_recv_sge, max_inline;
};

struct eng_qp {
	struct eng_sq sq;
	struct eng_rq *rq; /* the SRQ, or `own_rq` */
	struct eng *eng;
	uint64_t pd_tag;
	uint8_t state; /* enum eng_qp_state */
	struct eng_qp_conf conf;
	struct eng_rq own_rq;

	/* The caller may change these. They start by allowing everything, with depths of 0. */
	uint32_t opcodes; /* bit n: opcode n may be posted */
	uint32_t max_message;
	uint32_t remote_access; /* bits of enum rnic_access that a peer may use */
	uint32_t initiator_depth, responder_depth;
	uint32_t qkey;

	const struct eng_link_ops *link;
	void *conn; /* the link's */

	/* The receive that a message is filling, and its completion if the CQ had no room. */
	bool receiving, holding;
	struct rnic_recv_wr recv;
	struct rnic_sge *recv_list;
	struct rnic_wc held;

	struct eng_wait ready, send_room, recv_room, receive;
	uint32_t newest[2]; /* its last position in the send CQ's ring, and in another CQ's */
	uint64_t failed;    /* completions with an error */
};

/* A key's bits from 8 up, modulo `max_regions` (a power of two), are its place in the table. */
int eng_init(struct eng *eng, const struct eng_ops *ops, uint32_t max_regions);
/* Does nothing to a zeroed engine. Regions that are left are forgotten. */
void eng_fini(struct eng *eng);

/* Copies `region` into the table, in place of any that had its place. `tag` is ignored. */
void eng_region_add(struct eng *eng, const struct eng_region *region);
/*
 * Removes whatever region has the place of `key`. The engine keeps no pointer into a region from
 * one call to the next, so it is out of use once the calls now running have returned.
 */
void eng_region_remove(struct eng *eng, uint32_t key);
/* The valid region with this key, or NULL. */
const struct eng_region *eng_region_find(const struct eng *eng, uint32_t key);

void eng_worker_init(struct eng_worker *worker);
/* Gives each QP that has work one turn. Returns true if some have more to do at once. */
bool eng_worker_run(struct eng_worker *worker);
/* Sets the worker's clock and fires its timers. */
void eng_worker_tick(struct eng_worker *worker, uint64_t now);

/* `depth` may be 0 if `deliver` will be set. */
int eng_cq_init(struct eng_cq *cq, uint32_t depth);
void eng_cq_fini(struct eng_cq *cq);
/* Takes completions from the ring. It runs no link. */
uint16_t eng_cq_poll(struct eng_cq *cq, struct rnic_wc *wc, uint16_t n);

/* For an SRQ. */
int eng_rq_init(struct eng_rq *rq, uint32_t depth, uint32_t max_sge);
void eng_rq_fini(struct eng_rq *rq);
/* As rnic_srq_recv_burst(). */
uint16_t eng_srq_post(struct eng_rq *srq, const struct rnic_recv_wr *wr, uint16_t n);

int eng_qp_init(struct eng *eng, struct eng_qp *qp, const struct eng_qp_conf *conf);
/* Stops the link and drops all requests and unpolled completions, with no callback. */
void eng_qp_fini(struct eng_qp *qp);

/*
 * As rnic_send_burst() and rnic_recv_burst(), but in any state. Lists and inline data, which is
 * always in this process, are copied. Keys are checked when a request runs, in eng_worker_run().
 */
uint16_t eng_sq_post(struct eng_qp *qp, const struct rnic_wr *wr, uint16_t n);
uint16_t eng_rq_post(struct eng_qp *qp, const struct rnic_recv_wr *wr, uint16_t n);

/* Stops the link, calls eng_ops.closed() and flushes. Does nothing to a closed QP. */
void eng_qp_close(struct eng_qp *qp, const struct eng_closure *why);

/* The queues and their outstanding entries, for people to read. */
void eng_qp_dump(const struct eng_qp *qp, FILE *out);

/* A phrase such as "an unknown key". */
const char *eng_fault_text(enum eng_fault fault);

#endif
