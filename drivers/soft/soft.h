/* SPDX-License-Identifier: BSD-3-Clause
 * The soft device: what its core and a link's part offer each other.
 *
 * The core has domains, regions, CQs, SRQs and the life of a QP. A link's part has connections and
 * the burst functions. Each CQ has an engine worker, and each QP has one of its two CQs as `home`:
 * a link keeps its polling state (epoll set, doorbells, timers) for a QP at that CQ.
 *
 * The data path's state (CQs, SRQs, QPs and what a link hangs on them) may be touched only
 * - by the owner, between soft_enter() and soft_leave(). It must not take `dev->lock` there; or
 * - with `dev->lock`, between soft_hold() and soft_release(). That is "held", below.
 *
 * A CQ that nobody has polled for a millisecond is adopted: the control thread makes its progress
 * until the owner's next burst call.
 */

#ifndef RNIC_SOFT_H
#define RNIC_SOFT_H

#include <rte_common.h>

#include "base/ids.h"
#include "engine/link.h"
#include "gate.h"
#include "linger.h"
#include "rnic_driver.h"

#define SOFT_MAX_QPS      (1U << 18)
#define SOFT_FIRST_QP_NUM 16
#define SOFT_MAX_REGIONS  (1U << 20)
#define SOFT_MAX_SGE      16

struct soft_dev {
	struct rnic_dev dev;
	struct eng eng;
	const struct soft_link *link;
	void *link_state; /* the link's */
	bool manual;      /* progress=manual: only armed CQs are adopted */

	/* The core's own. */
	struct rnic_dev_ops ops;
	struct rnic_ids pd_ids, region_ids, qp_ids;
	struct soft_gates gates;
	struct rnic_watch kick;
	struct soft_cq *kicked; /* a stack that any thread pushes on */
	struct rnic_timer tick;
	uint64_t quick_until;   /* the tick is short until then */
	uint64_t full_tick_at;  /* short ticks before then pass over most CQs */
	uint64_t serving_until; /* the control thread wants `serving_cpu` until then */
	int serving_cpu;
	LIST_HEAD(, soft_cq) watched;
	uint64_t adoptions;
};

struct soft_pd {
	struct rnic_pd pd;
	uint32_t num;
};

struct soft_pair;

/* A link's types start with the next two. */
struct soft_cq {
	struct rnic_cq cq;
	struct soft_gate gate;
	bool polled;
	bool special; /* armed, or some of its QPs are at home elsewhere */
	bool adopted;
	struct eng_cq eng;
	struct eng_worker worker;
	/* Set by the link, or left -1: readable when an adopted CQ has work. */
	struct rnic_watch wakeup;

	/* The core's own. */
	/* The pairs of CQs that its QPs have: those where it is away, and where it is home. */
	LIST_HEAD(, soft_pair) homes, aways;
	uint32_t qp_count;
	bool about_to_sleep, is_kicked, is_watched;
	struct soft_linger linger, awake; /* the owner's, and the control thread's */
	uint64_t awake_until;             /* or 0 */
	uint64_t looked_at;               /* by the control thread */
	uint64_t expects_until;           /* more one-sided work */
	bool polled_in_vain;              /* since the control thread served some */
	struct soft_cq *next_kicked;
	LIST_ENTRY(soft_cq) watched;
	struct rnic_timer resume;
};

struct soft_qp {
	struct rnic_qp qp;
	struct soft_cq *home;
	struct eng_qp eng;
	struct soft_pair *pair; /* the core's; NULL if the QP has one CQ */
};

struct soft_link {
	const char *name;
	const char *const *arg_names; /* those of dev.c's that it takes, ended by NULL; or NULL */
	/*
	 * The link sets the sizes (0 for the core's), the counters and every operation from
	 * `listen` on. The core sets the rest.
	 */
	struct rnic_dev_ops ops;
	/* The control thread lingers after one-sided work. Empty polls call soft_make_way(). */
	bool stays_awake;

	/* Completes `dev.info`: the core has set the limits, and the caps of CQs and SRQs. */
	int (*probe)(struct soft_dev *dev, const struct rnic_devargs *args);
	void (*close)(struct soft_dev *dev);

	/* Optional. The keys are set, and the engine has the region. */
	int (*region_add)(struct rnic_region *region);
	/*
	 * Optional. Keeps peers out of the region; the core then does the same for this process. On
	 * failure, unless `force`, the region stays in use.
	 */
	int (*region_remove)(struct rnic_region *region, bool force);

	/* Sets `cq.poll`, to a function that calls soft_poll(). */
	int (*cq_init)(struct soft_cq *cq);
	void (*cq_fini)(struct soft_cq *cq);

	/*
	 * Entered or held. Takes a bounded share of what has come for the QPs at home here, and
	 * returns whether there was any. eng_worker_run() follows. The control thread calls
	 * eng_worker_tick() first; in a poll that is up to the link.
	 */
	bool (*progress)(struct soft_cq *cq);
	/*
	 * Optional; held or entered. The control thread will now sleep until `wakeup` is readable,
	 * a timer of the worker is due or soft_cq_kick() is called. Clears `wakeup`, tells peers to
	 * signal, and returns false if work has come meanwhile.
	 */
	bool (*sleep)(struct soft_cq *cq);
	/* Optional; entered. The owner has taken the CQ back, so peers need not signal. */
	void (*resume)(struct soft_cq *cq);

	/*
	 * Held. The engine's QP is idle. The burst functions are soft_send_burst() and
	 * soft_recv_burst() unless this changes them. A UD QP must be started here.
	 */
	int (*qp_init)(struct soft_qp *qp);
	/*
	 * Optional; held. Comes before the core closes the engine's QP, in any state but closed:
	 * gives up an attempt to connect, or tells the peer.
	 */
	void (*qp_disconnect)(struct soft_qp *qp);
	/* Optional; entered or held. The engine's QP is closing, for whatever reason. */
	void (*qp_closed)(struct soft_qp *qp);
	/* Held. The engine's QP has closed. */
	void (*qp_fini)(struct soft_qp *qp);
};

extern const struct soft_link soft_shm_link, soft_roce_link, soft_iwarp_link;

static inline struct soft_dev *
soft_dev(struct rnic_dev *dev)
{
	return (struct soft_dev *)dev;
}

static inline struct soft_cq *
soft_cq(struct rnic_cq *cq)
{
	return (struct soft_cq *)cq;
}

static inline struct soft_qp *
soft_qp(struct rnic_qp *qp)
{
	return (struct soft_qp *)qp;
}

static inline struct soft_qp *
soft_qp_of(struct eng_qp *qp)
{
	return container_of(qp, struct soft_qp, eng);
}

/*
 * With `dev->lock`. Keeps the owner out of the CQ and of all that QPs tie to it. Holds may nest. An
 * adopted `cq` is served afterwards, so work that was scheduled there meanwhile gets done.
 */
void soft_hold(struct soft_cq *cq);
void soft_release(struct soft_cq *cq);

/* Not entered. Yields the CPU, if the control thread is serving a peer on the same one. */
void soft_make_way(struct soft_cq *cq);

/* Any thread, in any state. If the CQ is adopted, the control thread serves it soon. */
void soft_cq_kick(struct soft_cq *cq);

/*
 * Held or entered. Copies the QP's read depths and opcodes to the engine. Call it once the depths
 * are agreed and before eng_qp_start(); then call rnic_report_established().
 */
void soft_qp_agree(struct soft_qp *qp);

/*
 * Held or entered. Closes the QP with a report of the link's own, as when a connection is refused.
 * Closing the engine's QP in any other way is reported too.
 */
void soft_qp_close(struct soft_qp *qp, const struct rnic_closure *why, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* These post to the engine. The first then calls the link's run() at once. */
uint16_t soft_send_burst(struct rnic_qp *handle, const struct rnic_wr *wr, uint16_t n);
uint16_t soft_recv_burst(struct rnic_qp *handle, const struct rnic_recv_wr *wr, uint16_t n);

void soft_enter_diverted(struct soft_cq *cq);
uint16_t soft_poll_special(struct soft_cq *cq, struct rnic_wc *wc, uint16_t n);

/* A QP's burst function enters its `home`. These do not nest. */
static __rte_always_inline void
soft_enter(struct soft_cq *cq)
{
	if (unlikely(!soft_gate_try_enter(&cq->gate)))
		soft_enter_diverted(cq);
}

static __rte_always_inline void
soft_leave(struct soft_cq *cq)
{
	soft_gate_leave(&cq->gate);
}

/* The body of a link's poll function. `progress` is the link's own, and is inlined. */
static __rte_always_inline uint16_t
soft_poll(struct rnic_cq *handle, struct rnic_wc *wc, uint16_t n,
	  bool (*progress)(struct soft_cq *cq))
{
	struct soft_cq *cq = soft_cq(handle);

	soft_enter(cq);
	__atomic_store_n(&cq->polled, true, __ATOMIC_RELAXED);
	if (unlikely(cq->special)) {
		n = soft_poll_special(cq, wc, n);
	} else {
		eng_cq_open(&cq->eng, wc, n);
		progress(cq);
		if (eng_worker_has_work(&cq->worker))
			eng_worker_run(&cq->worker);
		n = eng_cq_close(&cq->eng, wc);
	}
	soft_leave(cq);
	return n;
}

#endif
