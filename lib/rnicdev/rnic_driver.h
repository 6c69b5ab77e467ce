/* SPDX-License-Identifier: BSD-3-Clause
 * What a driver implements, and what the library does for it.
 *
 * The library checks every argument against the device's rnic_dev_info, fills in defaults, keeps
 * the QP's state, counts references, reserves CQ room and queues events. It also allocates each
 * object, zeroed and cache-aligned, at the size that the driver names: a driver's type starts with
 * the library's.
 *
 * Operations and the callbacks of `dev->loop` run with `dev->lock` held, unless they say otherwise,
 * so a driver's control path needs no lock of its own. Burst functions run without it.
 */

#ifndef RNIC_DRIVER_H
#define RNIC_DRIVER_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "base/log.h"
#include "base/loop.h"
#include "devargs.h"
#include "rnic.h"

struct rnic_vfio;

/* The library's: an event that may be queued. Its object holds it, so queueing cannot fail. */
struct rnic_event_slot {
	TAILQ_ENTRY(rnic_event_slot) link;
	void *object;
	int type; /* enum rnic_event_type */
	bool queued;
};

/*
 * What is known of the other end. Leave zero what the transport does not tell, except for a
 * request's depths, which are then the device's limits.
 */
struct rnic_peer {
	struct rnic_addr local;
	struct rnic_addr addr;
	uint32_t initiator_depth; /* the peer's own */
	uint32_t responder_depth;
	uint32_t private_data_len; /* at most RNIC_MAX_PRIVATE_DATA */
	uint8_t private_data[RNIC_MAX_PRIVATE_DATA];
};

struct rnic_dev {
	/* Set by the driver's probe. The library has set info.name, .driver and .numa_node. */
	const struct rnic_dev_ops *ops;
	struct rnic_dev_info info;

	/* For the driver to use. */
	struct rnic_vfio *pci;            /* the opened function, for a PCI driver */
	const struct rnic_pci_id *pci_id; /* the entry that it matched */
	struct rnic_loop *loop;           /* run by the control thread, once probe has returned */
	pthread_mutex_t lock;
	TAILQ_HEAD(, rnic_qp) qps;

	/* The library's own. */
	TAILQ_ENTRY(rnic_dev) link;
	TAILQ_HEAD(, rnic_pd) pds;
	TAILQ_HEAD(, rnic_region) regions;
	TAILQ_HEAD(, rnic_cq) cqs;
	TAILQ_HEAD(, rnic_srq) srqs;
	TAILQ_HEAD(, rnic_ah) ahs;
	TAILQ_HEAD(, rnic_listener) listeners;
	TAILQ_HEAD(, rnic_request) requests;
	TAILQ_HEAD(, rnic_llqp) llqps;
	uint32_t qp_count, cq_count, region_count;
	bool published; /* open, and not closing */
	bool failed;
	struct {
		pthread_t thread;
		pthread_cond_t ran;    /* the loop has had a turn */
		pthread_cond_t served; /* a contender has had the lock */
		unsigned int contenders;
		bool running;
	} control;
	struct {
		pthread_mutex_t lock; /* taken last */
		pthread_cond_t posted;
		TAILQ_HEAD(, rnic_event_slot) queue;
		int fd;
		struct rnic_event_slot link_up, link_down, fatal;
		char fatal_reason[RNIC_REASON_SIZE];
	} events;
};

struct rnic_pd {
	struct rnic_dev *dev;
	TAILQ_ENTRY(rnic_pd) link;
	uint32_t users;
};

struct rnic_region {
	struct rnic_mr mr; /* the driver sets the keys */
	struct rnic_pd *pd;
	unsigned int access; /* with implied bits set, and without those that the device lacks */
	TAILQ_ENTRY(rnic_region) link;
};

struct rnic_cq {
	rnic_poll_burst_fn *poll; /* set by the driver; changed with rnic_cq_set_poll() */
	struct rnic_dev *dev;
	uint32_t depth; /* as asked; the driver may raise it */

	/* The library's own. */
	uint32_t reserved;
	uint32_t users;
	int wakeup_fd;
	void (*wake)(void *arg);
	void *wake_arg;
	void *srq_uses; /* a tsearch() tree */
	TAILQ_ENTRY(rnic_cq) link;
};

struct rnic_srq {
	rnic_srq_burst_fn *recv; /* set by the driver */
	struct rnic_pd *pd;
	uint32_t depth; /* as asked, and what the SRQ must hold at most */
	uint32_t max_sge;

	/* The library's own. */
	uint32_t users;
	void *context;
	struct rnic_event_slot limit;
	TAILQ_ENTRY(rnic_srq) link;
};

struct rnic_ah {
	struct rnic_pd *pd;
	struct rnic_endpoint peer;
	TAILQ_ENTRY(rnic_ah) link;
};

struct rnic_qp {
	/*
	 * qp_create sets `bursts.recv` and `connected_send`. The library makes `connected_send`
	 * the send function while the QP is connected, and refuses bursts in the other states.
	 */
	struct rnic_qp_bursts bursts;
	rnic_send_burst_fn *connected_send;
	uint32_t num; /* set by qp_create */
	/* This qp_destroy and the qp_create after it keep `num`, unless that fails. */
	bool resetting;

	/*
	 * Checked, with defaults filled in and `recv_cq` never NULL. The queues hold exactly these
	 * depths, however large the rings, because CQ room was reserved for that many. Only
	 * `recv_depth` and `max_inline` may be 0, as the former is with an SRQ.
	 */
	struct rnic_qp_conf conf;
	struct rnic_dev *dev;
	struct rnic_pd *pd;
	enum rnic_qp_state state; /* read it with rnic_qp_state() */
	uint32_t opcodes; /* bit n: opcode n is allowed, by QP type, device and read depth */
	uint32_t max_message;
	uint32_t psn; /* our first: random, until a connection's `send_psn` replaces it */

	/* The connection's. Set before the connect operations; the driver lowers them as agreed. */
	uint32_t initiator_depth;
	uint32_t responder_depth;
	uint32_t path_mtu;

	/* The library's own. */
	struct rnic_qp_history *history;
	TAILQ_ENTRY(rnic_qp) link;
};

struct rnic_listener {
	struct rnic_dev *dev;
	struct rnic_addr addr; /* the driver fills in a port of 0 */
	uint32_t backlog;

	/* The library's own. */
	uint32_t unanswered;
	void *context;
	TAILQ_HEAD(, rnic_request) unread, read; /* its requests; `dev->events.lock` guards them */
	TAILQ_ENTRY(rnic_listener) link;
};

/* A driver's list of counters as it is being gathered. */
struct rnic_counter_list {
	struct rnic_counter *counters;
	unsigned int room;
	unsigned int count;
};

/*
 * An operation that fails returns RNIC_FAIL() and leaves nothing behind. Those for capabilities
 * that the device lacks are never called and may be NULL; so may the ones marked "optional".
 */
struct rnic_dev_ops {
	size_t pd_size, region_size, cq_size, qp_size, srq_size, ah_size, listener_size;

	/* Every object is gone, and the control thread has stopped. */
	void (*close)(struct rnic_dev *dev);
	void (*dev_counters)(struct rnic_dev *dev, struct rnic_counter_list *list); /* optional */

	int (*pd_create)(struct rnic_pd *pd);   /* optional */
	void (*pd_destroy)(struct rnic_pd *pd); /* optional */

	int (*mr_reg)(struct rnic_region *region);
	/* With `force` the device is closing, and the region goes whatever the result. */
	int (*mr_dereg)(struct rnic_region *region, bool force);
	/* RNIC_CAP_MR_REBIND. Gives the region `mr`, whose keys are set, and `access`. */
	int (*mr_rebind)(struct rnic_region *region, const struct rnic_mr *mr, unsigned int access);

	int (*cq_create)(struct rnic_cq *cq);
	void (*cq_destroy)(struct rnic_cq *cq);
	/* By the owner, without the lock. Leads to one rnic_report_cq_wakeup(), flushes too. */
	int (*cq_arm)(struct rnic_cq *cq, bool solicited_only);

	/* The CQs' owner may be polling meanwhile. */
	int (*qp_create)(struct rnic_qp *qp);
	/*
	 * Begins an orderly close, in any state but closed, and reports it at once or later. What
	 * has completed with success must still reach the peer, even if the QP is destroyed next.
	 */
	void (*qp_disconnect)(struct rnic_qp *qp);
	/*
	 * By the owner, after qp_disconnect or a reported close, perhaps more than once. Returns
	 * when the close is reported, the device has let go of the buffers, and polling will give
	 * every completion. It aborts a connection that does not close by `deadline`.
	 */
	int (*qp_drain)(struct rnic_qp *qp, uint64_t deadline);
	/* By the owner, after qp_drain. No later completion names the QP. */
	void (*qp_destroy)(struct rnic_qp *qp);
	/* From any thread, without the lock. The library has set `size`. */
	void (*qp_stats)(struct rnic_qp *qp, struct rnic_qp_stats *stats);
	void (*qp_counters)(struct rnic_qp *qp, struct rnic_counter_list *list); /* optional */
	void (*qp_dump)(struct rnic_qp *qp, FILE *out); /* optional; by the owner */

	int (*srq_create)(struct rnic_srq *srq);
	void (*srq_destroy)(struct rnic_srq *srq);
	int (*srq_arm)(struct rnic_srq *srq, uint32_t limit);

	/*
	 * RNIC_CAP_CONNECT. `param` is checked and lasts for the call only. Its depths and
	 * `send_psn` are never RNIC_AUTO. The QP is connecting, and the driver must report it
	 * established or closed within `param->timeout_ms`. A failure leaves the QP idle.
	 */
	int (*listen)(struct rnic_listener *listener);
	/* Requests that were reported are still answered through accept or reject. */
	void (*unlisten)(struct rnic_listener *listener);
	int (*connect)(struct rnic_qp *qp, const struct rnic_addr *peer,
		       const struct rnic_conn_param *param);
	/*
	 * `conn` is what the driver gave to rnic_report_request(). It stays valid, even if the peer
	 * has gone, until accept succeeds or reject is called; a failed accept is followed by
	 * reject.
	 */
	int (*accept)(struct rnic_qp *qp, void *conn, const struct rnic_conn_param *param);
	void (*reject)(struct rnic_dev *dev, void *conn, const void *private_data, uint32_t length);

	/* RNIC_CAP_CONNECT_ENDPOINT or RNIC_CAP_UD. Sets `gid` and `lid`; the rest is set. */
	void (*qp_endpoint)(struct rnic_qp *qp, struct rnic_endpoint *endpoint);
	/* Makes the QP serve the peer's requests. `qp->path_mtu` is set. */
	int (*connect_endpoint)(struct rnic_qp *qp, const struct rnic_endpoint *peer,
				const struct rnic_conn_param *param);
	/*
	 * Optional. Follows connect_endpoint, at once or later, before any send. Only now are
	 * `qp->psn`, `qp->initiator_depth`, `ack_timeout`, `retry_count` and `rnr_retry` final. On
	 * success the library reports the QP established.
	 */
	int (*start_sending)(struct rnic_qp *qp, const struct rnic_conn_param *param);
	/* RNIC_CAP_UD. On success the library updates `qp->conf.qkey`. */
	int (*qp_set_qkey)(struct rnic_qp *qp, uint32_t qkey);
	int (*ah_create)(struct rnic_ah *ah);
	void (*ah_destroy)(struct rnic_ah *ah); /* optional */
};

struct rnic_driver {
	const char *name;
	/*
	 * A PCI driver's functions, ended by vendor 0; it gets them through kernel VFIO or
	 * vfio-user alike. A driver with none serves the virtual devices "rnic_<name><number>".
	 */
	const struct rnic_pci_id *pci_ids;
	const char *const *arg_names; /* the device arguments that it takes, ended by NULL */
	size_t dev_size;
	/* Sets `dev->ops` and `dev->info`. `args` last for the call only. */
	int (*probe)(struct rnic_dev *dev, const struct rnic_devargs *args);
	void (*before_eal)(void); /* optional; by rnic_eal_init(), before DPDK loads its drivers */
};

/* The drivers of this build, ended by NULL. drivers/registry.c defines it. */
extern const struct rnic_driver *const rnic_drivers[];

/*
 * Sleeps, with `dev->lock` released, until the control thread has run its loop or rnic_dev_wake()
 * is called. For operations only. Returns false once `deadline` (rnic_now_ns() time) has passed.
 */
bool rnic_dev_wait(struct rnic_dev *dev, uint64_t deadline);
void rnic_dev_wake(struct rnic_dev *dev);

/* Returns 0 if DPDK's EAL is running, or fails with a message that `user` needs it. */
int rnic_eal_require(const char *user);

/* Zeroed memory for rings, from DPDK's heap, on the device's NUMA node if it has room. */
struct rnic_dma {
	void *addr;
	uint64_t iova;
	size_t length;
};

/* Allocates whole pages and maps them for `dev->pci`. `align` is a power of two, or 0. */
int rnic_dma_alloc(struct rnic_dev *dev, size_t length, size_t align, struct rnic_dma *dma);
/* Does nothing to a zeroed or already freed `dma`. */
void rnic_dma_free(struct rnic_dev *dev, struct rnic_dma *dma);

/*
 * Reports. Unless they say otherwise, any thread may make them, with or without `dev->lock`, and a
 * burst function too.
 */

/*
 * A peer asks to connect. Needs `dev->lock`. Fails if the backlog is full; the driver then rejects
 * the peer by itself.
 */
int rnic_report_request(struct rnic_listener *listener, void *conn, const struct rnic_peer *peer);

/* The QP is connected. Ignored if it has closed. `peer` may be NULL. */
void rnic_report_established(struct rnic_qp *qp, const struct rnic_peer *peer);

/* Why a QP closed. */
struct rnic_closure {
	enum rnic_event_type type; /* REJECTED, UNREACHABLE, DISCONNECTED or QP_ERROR */
	int error;                 /* a negative errno; 0 only for an orderly close */
	enum rnic_status status;
	const struct rnic_peer *peer; /* optional: a rejection's private data */
};

/*
 * The QP has closed, and refuses bursts from now on; one that has begun may still finish, and the
 * driver flushes that too. Only the first report counts, and returns true.
 */
bool rnic_report_closed(struct rnic_qp *qp, const struct rnic_closure *why, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Gives a better cause to the QP's RNIC_EVENT_QP_ERROR, if the program has not read that yet. */
void rnic_report_cause(struct rnic_qp *qp, enum rnic_status status, const char *reason);

void rnic_report_last_wqe(struct rnic_qp *qp);
void rnic_report_srq_limit(struct rnic_srq *srq);
void rnic_report_cq_wakeup(struct rnic_cq *cq);

/* Needs `dev->lock`. Updates `dev->info`, and queues an event if the state changed. */
void rnic_report_link(struct rnic_dev *dev, bool up, uint32_t mbit);

/* Needs `dev->lock`. Reports every QP closed and refuses new objects. The driver flushes. */
void rnic_report_fatal(struct rnic_dev *dev, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static inline void
rnic_cq_set_poll(struct rnic_cq *cq, rnic_poll_burst_fn *poll)
{
	/* Release: the new function sees what was prepared for it. */
	__atomic_store_n(&cq->poll, poll, __ATOMIC_RELEASE);
}

static inline void
rnic_counter_add(struct rnic_counter_list *list, const char *name, uint64_t value)
{
	if (list->count < list->room)
		list->counters[list->count] = (struct rnic_counter){name, value};
	list->count++;
}

#endif
