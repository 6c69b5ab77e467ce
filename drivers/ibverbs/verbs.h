/* SPDX-License-Identifier: BSD-3-Clause
 * The ibverbs driver: rnic's API over libibverbs and librdmacm.
 */

#ifndef RNIC_IBVERBS_VERBS_H
#define RNIC_IBVERBS_VERBS_H

#include <rdma/rdma_cma.h>

#include "queue.h"

#define VERBS_SRQ_BUCKETS  1024
#define VERBS_UNTOLD_ERROR "the device has put the QP in its error state"

#define VERBS_DEV(dev) container_of(dev, struct verbs_dev, base)
#define VERBS_PD(pd)   container_of(pd, struct verbs_pd, base)
#define VERBS_CQ(cq)   container_of(cq, struct verbs_cq, base)
#define VERBS_QP(qp)   container_of(qp, struct verbs_qp, base)
#define VERBS_SRQ(srq) container_of(srq, struct verbs_srq, base)
#define VERBS_AH(ah)   container_of(ah, struct verbs_ah, base)

struct verbs_dev {
	struct rnic_dev base;
	struct ibv_context *context;
	struct ibv_comp_channel *wakeups;
	struct rdma_event_channel *cm; /* NULL without RNIC_CAP_CONNECT */
	struct rnic_watch async_watch, wakeup_watch, cm_watch;
	uint8_t port;
	uint16_t lid;
	uint32_t gid_index;
	union ibv_gid gid;
	uint8_t traffic_class;
	uint64_t poll_errors;
	LIST_HEAD(, verbs_conn) conns;
	TAILQ_HEAD(, verbs_leftover) leftovers;
};

struct verbs_pd {
	struct rnic_pd base;
	struct ibv_pd *pd;
};

struct verbs_region {
	struct rnic_region base;
	struct ibv_mr *mr;
	struct ibv_mr *sink; /* iWARP: the same bytes, as the target of our READs */
};

struct verbs_ah {
	struct rnic_ah base;
	struct ibv_ah *ah;
};

struct verbs_cq {
	struct rnic_cq base;
	struct ibv_cq *cq;
	struct ibv_wc *polled; /* room for the longest poll */
	bool armed;

	/*
	 * Completions that a drain took from the device or made up. They still hold their slots.
	 * One that was discarded has the wr_id 0.
	 */
	struct ibv_wc *backlog;
	uint32_t backlog_first, backlog_end;
};

struct verbs_srq {
	struct rnic_srq base;
	struct ibv_srq *srq;
	struct verbs_queue queue;
	uint32_t free;
	struct verbs_qp *qps[VERBS_SRQ_BUCKETS]; /* by number, since a receive names no other */
};

struct verbs_qp {
	struct rnic_qp base;
	struct ibv_qp *qp;
	struct verbs_queue sends;
	uint32_t unsignaled; /* requests since the last that is sure to give a completion */
	uint8_t added_flags[RNIC_OP_FETCH_ADD + 1]; /* by opcode */
	struct verbs_queue receives;
	uint64_t shared_receives_done;
	uint64_t failed;
	struct verbs_qp *next_in_bucket;

	struct verbs_conn *conn; /* NULL out of band */
	bool out_of_srq;         /* the device has said that it takes nothing more from the SRQ */
	bool drained;
};

struct verbs_listener {
	struct rnic_listener base;
	struct rdma_cm_id *id;
};

static inline bool
verbs_is_iwarp(const struct rnic_dev *dev)
{
	return dev->info.transport == RNIC_TRANSPORT_IWARP;
}

/* Counts in a member that one thread writes and others may read. */
static inline void
verbs_count(uint64_t *counter, uint64_t amount)
{
	__atomic_store_n(counter, *counter + amount, __ATOMIC_RELAXED);
}

/* device.c */
int verbs_explain(const struct rnic_dev *dev, int error, const char *what);

/* Logs that a call of libibverbs or librdmacm could not do `what`, and is the negative errno. */
static inline int
verbs_fail(const struct rnic_dev *dev, int error, const char *what)
{
	return rnic_failure(verbs_explain(dev, error, what));
}

/* Whether a call failed for want of memory or descriptors, and so says nothing of the device. */
static inline bool
verbs_is_shortage(int error)
{
	return error == ENOMEM || error == EMFILE || error == ENFILE;
}

/* limits.c: fills in the device's description. */
int verbs_describe(struct verbs_dev *dev);
int verbs_read_port(struct verbs_dev *dev, bool *up, uint32_t *mbit);

/* address.c: finds the IP address and the GID. */
int verbs_find_addresses(struct verbs_dev *dev, const struct rnic_devargs *args);
bool verbs_id_is_ours(const struct verbs_dev *dev, const struct rdma_cm_id *id);
struct ibv_ah_attr verbs_path_to(const struct verbs_dev *dev, const struct rnic_endpoint *peer);

/* events.c */
int verbs_watch_events(struct verbs_dev *dev);
void verbs_unwatch_events(struct verbs_dev *dev);
void verbs_take_async_events(struct verbs_dev *dev);

/* memory.c */
int verbs_pd_create(struct rnic_pd *base);
void verbs_pd_destroy(struct rnic_pd *base);
int verbs_mr_reg(struct rnic_region *base);
int verbs_mr_dereg(struct rnic_region *base, bool force);
int verbs_ah_create(struct rnic_ah *base);
void verbs_ah_destroy(struct rnic_ah *base);

/*
 * leftover.c. The kernel keeps a QP that is connecting over iWARP until the attempt ends, and the
 * QP keeps its CQs, SRQ and domain. So what cannot be destroyed now is tried again by each sweep.
 */
enum verbs_object {
	VERBS_OBJECT_PD,
	VERBS_OBJECT_CQ,
	VERBS_OBJECT_SRQ,
};

void verbs_dispose(struct verbs_dev *dev, enum verbs_object type, void *object);
void verbs_sweep(struct verbs_dev *dev);

/* cq.c */
int verbs_cq_create(struct rnic_cq *base);
void verbs_cq_destroy(struct rnic_cq *base);
int verbs_cq_arm(struct rnic_cq *base, bool solicited_only);
void verbs_cq_wake(struct verbs_cq *cq);
/* These are for the owner. The first moves all that the device has completed to the backlog. */
void verbs_cq_absorb(struct verbs_cq *cq);
/* Makes up a flush for each of the queue's requests that has no completion in the backlog. */
void verbs_cq_flush_queue(struct verbs_cq *cq, const struct verbs_queue *queue);
void verbs_cq_discard(struct verbs_cq *cq, const struct verbs_qp *qp);

/* Enough for every slot that completes on the CQ, and for compacting to be rare. */
static inline size_t
verbs_backlog_room(const struct verbs_cq *cq)
{
	return 2 * (size_t)cq->base.depth;
}

static inline int
verbs_cq_poll_device(struct verbs_cq *cq, int n, struct ibv_wc *wc)
{
	/* Asked for none, libcxgb4 says whether it has any. */
	int got = n > 0 ? ibv_poll_cq(cq->cq, RTE_MIN(n, (int)cq->base.depth), wc) : 0;

	if (got >= 0)
		return got;
	__atomic_fetch_add(&VERBS_DEV(cq->base.dev)->poll_errors, 1, __ATOMIC_RELAXED);
	return 0;
}

/* poll.c */
rnic_poll_burst_fn verbs_poll, verbs_poll_backlog;

/* post.c */
rnic_send_burst_fn verbs_send;
rnic_recv_burst_fn verbs_recv;
rnic_srq_burst_fn verbs_srq_recv;

/* srq.c */
int verbs_srq_create(struct rnic_srq *base);
void verbs_srq_destroy(struct rnic_srq *base);
int verbs_srq_arm(struct rnic_srq *base, uint32_t limit);
void verbs_srq_join(struct verbs_srq *srq, struct verbs_qp *qp);
void verbs_srq_leave(struct verbs_srq *srq, struct verbs_qp *qp);

/* Returns the new top of a stack of free slots. */
static inline struct verbs_slot *
verbs_srq_push(struct verbs_slot *top, struct verbs_slot *slot)
{
	container_of(slot, struct verbs_recv_slot, slot)->wr.next =
		&container_of(top, struct verbs_recv_slot, slot)->wr;
	return slot;
}

static inline void
verbs_srq_retire(struct verbs_slot *slot)
{
	slot->queue->head = verbs_srq_push(slot->queue->head, slot);
	container_of(slot->queue, struct verbs_srq, queue)->free++;
}

/* qp.c */
int verbs_qp_create(struct rnic_qp *base);
void verbs_qp_disconnect(struct rnic_qp *base);
int verbs_qp_drain(struct rnic_qp *base, uint64_t deadline);
void verbs_qp_destroy(struct rnic_qp *base);
void verbs_qp_stats(struct rnic_qp *base, struct rnic_qp_stats *stats);
void verbs_qp_dump(struct rnic_qp *base, FILE *out);
/* Asks the device whether the QP has failed or is shutting down. */
bool verbs_qp_is_closing(struct verbs_qp *qp);
/* Puts the QP in the error state, where the device flushes it. */
void verbs_qp_stop(struct verbs_qp *qp);

/* transition.c */
int verbs_qp_prepare(struct verbs_qp *qp);
/* `attr` holds the path, and gets the connection's settings. */
int verbs_qp_to_rtr(struct verbs_qp *qp, struct ibv_qp_attr *attr, int mask,
		    const struct rnic_conn_param *param);
int verbs_qp_to_rts(struct verbs_qp *qp, uint32_t psn, const struct rnic_conn_param *param);
void verbs_qp_endpoint(struct rnic_qp *base, struct rnic_endpoint *endpoint);
int verbs_connect_endpoint(struct rnic_qp *base, const struct rnic_endpoint *peer,
			   const struct rnic_conn_param *param);
int verbs_start_sending(struct rnic_qp *base, const struct rnic_conn_param *param);
int verbs_qp_set_qkey(struct rnic_qp *base, uint32_t qkey);

static inline uint32_t
verbs_mtu_bytes(enum ibv_mtu mtu)
{
	return 128U << mtu;
}

#endif
