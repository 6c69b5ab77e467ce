/* SPDX-License-Identifier: BSD-3-Clause
 * libibverbs and librdmacm on rnic's public API, for LD_PRELOAD.
 *
 * Each object starts with the structure that the program sees. Internal functions return 0 or a
 * negative errno, and the exported ones turn that into their own convention.
 *
 * Locks, in the order of taking: the process's (every control call, and the event thread), a
 * completion channel's, an owner's (every call on a queue), a mailbox's.
 */

#ifndef PRELOAD_H
#define PRELOAD_H

#include <errno.h>
#include <stdlib.h>

#include <infiniband/verbs.h>

#include <rnic.h>

#include "mailbox.h"
#include "owner.h"

#define PORT_NUM                     1
#define DEFAULT_PKEY                 0xffff
#define DEVICE_FILE                  "uverbs-rnic"
#define BATCH                        32 /* requests or completions in one burst */
#define AT_MOST(value, most)         ((value) < (most) ? (value) : (most))
#define OUTER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* The process (process.c) */

struct process {
	struct rnic_dev *dev; /* NULL until the first use, and again in a forked child */
	struct rnic_dev_info info;
	struct rnic_endpoint endpoint; /* the port's GID and LID */
};

extern struct process process;

/* It nests, and the thread cannot be cancelled meanwhile. */
void process_lock(void);
void process_unlock(void);
/* Holds the lock to the end of the block. */
#define PROCESS_LOCKED \
	int locked __attribute__((cleanup(process_leave), unused)) = (process_lock(), 0)
void process_leave(const int *locked);

/* With the lock. Opens the device that the environment names, unless it is open. */
int process_open(void);

/* Objects (object.c). These need the process's lock. */

/* In the order in which closing a context destroys them. */
enum object_kind {
	OBJECT_QP,
	OBJECT_WINDOW,
	OBJECT_SRQ,
	OBJECT_AH,
	OBJECT_CQ,
	OBJECT_MR,
	OBJECT_PD,
	OBJECT_COMP_CHANNEL,
	OBJECT_CONTEXT,
	OBJECT_CM_ID,
	OBJECT_CM_CHANNEL,
	OBJECT_KINDS,
};

struct object {
	TAILQ_ENTRY(object) link;
	enum object_kind kind;
	struct ibv_context *context;
	struct mailbox *mailbox; /* of those that have one */
	bool inherited;          /* what it held of rnic's is gone, as after a fork */
	bool has_key;
	uint32_t key;
	unsigned int unacked;
};

TAILQ_HEAD(objects, object);
struct objects *objects_of(enum object_kind kind);
#define FOR_EACH_OBJECT(object, kind) TAILQ_FOREACH(object, objects_of(kind), link)

void object_add(struct object *object, enum object_kind kind, struct ibv_context *context);
void object_remove(struct object *object);
/* Lets object_find() find it, until it is removed or inherited. No other of its kind has `key`. */
int object_set_key(struct object *object, enum object_kind kind, uint32_t key);
struct object *object_find(enum object_kind kind, uint32_t key);
void object_inherit(struct object *object);
void objects_inherit(void);
/* Without the lock: frees a removed object's memory once its events have been acknowledged. */
void object_free(struct object *object, void *memory);

static inline int
object_usable(const struct object *object)
{
	return object->inherited ? -ENODEV : 0;
}

/* The three ways in which verbs and rdma_cm report `ret`. */

static inline int
as_errno(int ret)
{
	if (ret < 0)
		errno = -ret;
	return -ret;
}

static inline int
as_minus_one(int ret)
{
	return as_errno(ret) ? -1 : 0;
}

/* Frees the new object if `ret` is a failure. */
static inline void *
as_pointer(void *object, int ret)
{
	if (ret == 0)
		return object;
	free(object);
	errno = -ret;
	return NULL;
}

/* Contexts and their events (context.c, async.c, query.c) */

struct async_event {
	struct letter letter;
	struct ibv_async_event event;
};

struct context {
	struct verbs_context verbs;
	struct object object;
	struct mailbox async;
	struct async_event port_up, port_down, fatal;
};

static inline struct context *
to_context(struct ibv_context *context)
{
	return OUTER(context, struct context, verbs.context);
}

/* With the lock. Hands an event of rnic's to whoever waits for it. */
void async_dispatch(const struct rnic_event *event);
void async_withdraw(const struct object *object, struct async_event *event);

int query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr,
	       size_t size);
int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
		    struct ibv_device_attr_ex *attr, size_t size);
enum ibv_mtu mtu_code(uint32_t bytes);

/* Memory (memory.c, window.c) */

struct pd {
	struct ibv_pd pub;
	struct object object;
	struct rnic_pd *pd;
};

struct mr {
	struct ibv_mr pub;
	struct object object;
	const struct rnic_mr *mr;
	unsigned int access; /* verbs' */
	unsigned int windows;
};

/* A region of rnic's own, which binding moves over a part of `bound_to`. */
struct window {
	struct ibv_mw pub;
	struct object object;
	const struct rnic_mr *mr;
	struct mr *bound_to;
};

/* With the lock. A domain from before a fork is made anew. */
int pd_resolve(struct ibv_pd *pd, struct rnic_pd **out);

struct qp;
struct ibv_mw *window_alloc(struct ibv_pd *pd, enum ibv_mw_type type);
int window_dealloc(struct ibv_mw *mw);
int window_bind_type1(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
/* Without locks. Carries out a bind or a local invalidation. */
int window_run(struct qp *qp, const struct ibv_send_wr *wr);

/* Completion queues (cq.c, comp_channel.c, poll.c, cq_ex.c) */

struct comp_channel {
	struct ibv_comp_channel pub;
	struct object object;
	struct mailbox mailbox;
	pthread_mutex_t lock; /* keeps `cqs` from changing under a waiter */
	LIST_HEAD(, cq) cqs;
};

/* A request that moves no data. An empty WRITE whose id points here stands in for it. */
struct stand_in {
	LIST_ENTRY(stand_in) link;
	struct qp *qp;
	uint64_t wr_id;
	enum ibv_wc_opcode opcode;
	bool signaled;
};

struct cq {
	union {
		struct ibv_cq pub;
		struct ibv_cq_ex ex;
	};
	struct object object;
	struct rnic_cq *cq;
	struct owner *owner;
	/* Completions that come before the device's. */
	struct ibv_wc *held;
	uint32_t held_first, held_end, held_room;
	LIST_HEAD(, stand_in) stand_ins;
	struct letter wakeup;
	LIST_ENTRY(cq) on_channel;
	bool armed, solicited_only;
	struct ibv_wc current; /* of an extended poll, which holds `pub.mutex` */
};

struct ibv_cq_ex *cq_create_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
/* These three need the process's lock. The CQ leaves its channel only if `destroy` succeeds. */
void comp_channel_add(struct cq *cq);
int comp_channel_remove(struct cq *cq, int (*destroy)(struct cq *cq));
void comp_channels_renew(void);
int cq_notify(struct ibv_cq *cq, int solicited_only);
void cq_wake(void *cq);
int cq_poll(struct ibv_cq *cq, int count, struct ibv_wc *wc);
/* These need the owner's lock. */
int cq_hold_all(struct cq *cq);
int cq_append(struct cq *cq, const struct ibv_wc *wc);
void cq_forget_qp(struct cq *cq, const struct qp *qp);

/* Queue pairs (qp.c, qp_modify.c, post.c, qp_ex.c, srq.c, ah.c) */

/* As a destination QP number: rdma_cm makes the connection, and ibv_modify_qp() leaves it alone. */
#define CONNECTED_BY_CM 0xffffff

struct srq {
	struct ibv_srq pub;
	struct object object;
	struct rnic_srq *srq;
	struct owner *owner;
	struct ibv_srq_attr attr;
	struct async_event limit;
};

struct ah {
	struct ibv_ah pub;
	struct object object;
	struct rnic_ah *ah;
};

/* What lies between ibv_wr_start() and ibv_wr_complete(), which hold `pub.mutex`. */
struct wr_batch {
	char *records;
	size_t record_size;
	uint32_t count, room;
	int error;
};

struct qp {
	union {
		struct ibv_qp pub;
		struct ibv_qp_ex ex;
	};
	struct object object;
	struct rnic_qp *qp;
	struct owner *owner;
	uint8_t forced_flags;    /* RNIC_WR_SIGNALED, or none */
	struct ibv_qp_attr attr; /* as last modified */
	struct wr_batch batch;
	struct async_event error, last_wqe;
	struct cm_id *cm_id;
};

struct ibv_qp *qp_create_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
enum ibv_qp_state qp_first_state(void);
/* With the lock. */
struct qp *qp_find(uint32_t qp_num);
/* With both locks. Drops the QP's connection, held completions and unread events. */
void qp_forget_work(struct qp *qp);
/* The program's settings as the device should take them. */
struct rnic_conn_param qp_adapt_param(struct rnic_conn_param param);
uint64_t qp_extended_ops(void);
void qp_extend(struct qp *qp);

/* The state is written under the process's lock, and read by posts. */
static inline void
qp_set_state(struct qp *qp, enum ibv_qp_state state)
{
	__atomic_store_n(&qp->pub.state, state, __ATOMIC_RELAXED);
}

int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
/* Takes all of the `count` requests or none. Returns a positive errno. */
int post_send_whole(struct qp *qp, struct ibv_send_wr *list, uint32_t count);
int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

int endpoint_from_ah_attr(const struct ibv_ah_attr *attr, struct rnic_endpoint *endpoint);
void ah_attr_from_endpoint(const struct rnic_endpoint *endpoint, struct ibv_ah_attr *attr);

/* rdma_cm (cm_*.c). With the lock. */

void cm_dispatch(const struct rnic_event *event);
/* The QP is about to go, or to be reset. */
void cm_forget_qp(struct qp *qp);

#endif
