/* SPDX-License-Identifier: BSD-3-Clause
 * link=roce: the engine's RoCE link on a DPDK port.
 *
 *   roce.c          the device, its CQs and QPs
 *   roce_port.c     setting the port up
 *   roce_memif.c    keeping a memif port safe from its peer's death
 *   roce_rx.c       taking frames from the port, and steering them
 *   roce_tx.c       giving frames to it
 *   roce_progress.c a CQ's polls, timers and sleep
 *   roce_control.c  the control thread's part: the idle port, neighbours and QP1
 *   roce_connect.c  connections
 *
 * Each CQ uses one of the port's queues. Whoever polls a queue handles the frames of its own QPs,
 * and steers the others to another CQ's inbox, to the control thread or to the application.
 */

#ifndef RNIC_SOFT_ROCE_H
#define RNIC_SOFT_ROCE_H

#include <rte_mbuf.h>
#include <rte_ring.h>
#include <rte_spinlock.h>

#include "cm/ibcm.h"
#include "engine/roce/roce.h"
#include "soft.h"

#define ROCE_MAX_QUEUES 32
#define ROCE_BACKLOG    256
#define ROCE_INBOX      2048
#define ROCE_QP_NUMS    (SOFT_FIRST_QP_NUM + SOFT_MAX_QPS)

/* Frames that the device lost before or after the engine had them. */
enum roce_loss {
	ROCE_RX_INBOX_FULL,
	ROCE_RX_CONTROL_FULL,
	ROCE_RX_APPLICATION_FULL,
	ROCE_TX_STALLED,
	ROCE_TX_NO_MBUF,
	ROCE_LOSSES,
};

struct roce_queue {
	rte_spinlock_t rx_lock; /* held until all that was taken has been steered */
	bool rx_paused;         /* like `tx_paused`: the port must not be called */
	bool attended;          /* an owner has polled it since the control thread last looked */

	rte_spinlock_t tx_lock __rte_cache_aligned;
	bool tx_paused;
	uint16_t id;
	uint16_t backlog_count; /* frames that the port has not taken yet */
	uint64_t stalled_since; /* when it last refused all, or 0 */
	struct rte_mbuf *backlog[ROCE_BACKLOG];
} __rte_cache_aligned;

struct roce_port {
	uint16_t id;
	uint16_t queue_count;
	bool claimed, is_memif;
	bool started; /* by us, and ours to stop */
	uint32_t mtu; /* Ethernet's */
	uint8_t mac[RNIC_MAC_SIZE];
	struct rte_mempool *pool;
};

struct roce_dev {
	struct roce_port port;
	struct rnic_net_conf net;
	bool is_ipv4;
	bool loopback;       /* some path leads to the device itself */
	uint32_t unattended; /* bit n: queue n is for everyone to poll */
	/* By QP number. An entry changes only while its home is held. */
	struct roce_route {
		struct roce_cq *home;
		struct roce_qp *qp;
	} * routes;
	struct rte_ring *control_ring, *application_ring;
	struct roce_queue queues[ROCE_MAX_QUEUES];

	bool guarded;
	LIST_ENTRY(roce_dev) guard_link;

	/* Any thread adds to these. */
	uint64_t losses[ROCE_LOSSES];
	uint64_t drops[ENG_ROCE_DROPS];
	pthread_mutex_t closed_lock;
	LIST_HEAD(, roce_qp) closed; /* QPs whose peers have yet to be told */
	struct rnic_watch alarm;     /* an eventfd */
	bool alerted;
	bool crowded; /* an inbox is filling up */

	/* Under `dev->lock`. */
	struct soft_dev *soft;
	struct rnic_ib_path path;
	struct rnic_neigh *neigh;
	struct rnic_ibcm *cm;
	struct rnic_timer poll_timer;
	uint64_t poll_interval, next_link_check;
	bool announced; /* since the link came up */
	uint32_t next_queue, mad_psn;
	LIST_HEAD(, roce_cq) cqs;
	uint64_t counts[ENG_ROCE_COUNTS]; /* of QPs that have gone */
};

struct roce_cq {
	struct soft_cq soft;
	struct roce_dev *dev;
	struct roce_queue *queue;
	struct rte_ring *inbox;
	bool sleeping;        /* whoever steers a frame here must kick */
	bool was_busy;        /* since it last slept, it has sent or its owner has had it */
	uint8_t polls, posts; /* the second since the last poll */
	uint64_t lap_start;
	struct eng_roce_port port;
	LIST_ENTRY(roce_cq) link;
};

struct roce_qp {
	struct soft_qp soft;
	bool accepted;
	bool unconfirmed; /* accepted, and nothing has come from the peer since */
	bool managed;     /* the connection manager has started it */
	bool listed;      /* in `closed` */
	struct eng_roce link;
	struct rnic_ibcm_conn *conn; /* under `dev->lock` */
	LIST_ENTRY(roce_qp) closed;
};

struct roce_ah {
	struct rnic_ah ah;
	struct rnic_ib_template template;
};

static inline struct roce_dev *
roce_dev(struct rnic_dev *dev)
{
	return soft_dev(dev)->link_state;
}

static inline struct roce_cq *
roce_cq(struct soft_cq *cq)
{
	return (struct roce_cq *)cq;
}

static inline struct roce_qp *
roce_qp(struct rnic_qp *qp)
{
	return (struct roce_qp *)qp;
}

static inline void
roce_count(uint64_t *counter, uint64_t n)
{
	__atomic_fetch_add(counter, n, __ATOMIC_RELAXED);
}

/* The holder may have lost its CPU, perhaps to us. */
static inline void
roce_lock(rte_spinlock_t *lock)
{
	for (unsigned int tries = 0; unlikely(!rte_spinlock_trylock(lock)); tries++) {
		if (tries < 256)
			rte_pause();
		else
			sched_yield();
	}
}

int roce_port_open(struct roce_port *port, const struct rnic_devargs *args,
		   const struct rnic_net_conf *net);
/* Does nothing to a zeroed port. */
void roce_port_close(struct roce_port *port);

/* For a memif port, before its first burst. From then on its queues may be paused. */
int roce_memif_guard(struct roce_dev *dev);
/* Does nothing to a device that is not guarded. */
void roce_memif_unguard(struct roce_dev *dev);

/* A ring of mbufs in ordinary memory; NULL, with the error logged, if that is short. */
struct rte_ring *roce_ring_create(unsigned int size, unsigned int flags);
/* Frees what it holds too. NULL is ignored. */
void roce_ring_destroy(struct rte_ring *ring);

/* For a thread that has no QPs of its own: steers one burst, and returns its size. */
unsigned int roce_steer_queue(struct roce_dev *dev, struct roce_queue *queue);
/* Takes and steers an outgoing frame if it is for the device itself. */
bool roce_loop_back(struct roce_dev *dev, struct rte_mbuf *mbuf);
void roce_pass_to_application(struct roce_dev *dev, struct rte_mbuf *mbuf);
/* Returns once no thread is steering by a route that has been removed. */
void roce_await_steering(struct roce_dev *dev);
/* Held. Handles the frames that have come for the CQ, whichever thread is steering them. */
void roce_catch_up(struct roce_cq *cq);
/* Entered or held. Takes a burst from the inbox and from the port, and returns how many frames. */
unsigned int roce_take_frames(struct roce_cq *cq);

bool roce_progress(struct soft_cq *soft);
uint16_t roce_send_burst(struct rnic_qp *handle, const struct rnic_wr *wr, uint16_t n);
uint16_t roce_poll(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n);
bool roce_sleep(struct soft_cq *soft);
void roce_resume(struct soft_cq *soft);

void roce_tx_init(struct roce_cq *cq);
/* Offers the port what it refused before. Returns whether nothing is left. */
bool roce_tx_retry(struct roce_dev *dev, struct roce_queue *queue);
/* Sends a copy of a frame. */
void roce_tx_frame(struct roce_dev *dev, const void *frame, size_t length);
/* Sends the application's frames, as far as the port takes them. */
uint16_t roce_tx_shared(struct roce_dev *dev, struct rte_mbuf **mbufs, uint16_t n);
/* Notes where a path leads, before anything is sent along it. */
void roce_tx_use_path(struct roce_dev *dev, const struct rnic_ib_path *path);

int roce_control_init(struct roce_dev *dev);
/* Also after a failed start. */
void roce_control_fini(struct roce_dev *dev);
/* Any thread: the control thread is to look at its work, and to poll the port often for a while. */
void roce_control_alert(struct roce_dev *dev);
void roce_send_mad(void *arg, const struct rnic_ib_path *path, const uint8_t mad[RNIC_MAD_SIZE]);

extern const struct rnic_ibcm_ops roce_cm_ops;
int roce_listen(struct rnic_listener *listener);
void roce_unlisten(struct rnic_listener *listener);
int roce_connect(struct rnic_qp *qp, const struct rnic_addr *peer,
		 const struct rnic_conn_param *param);
int roce_accept(struct rnic_qp *qp, void *conn, const struct rnic_conn_param *param);
void roce_reject(struct rnic_dev *dev, void *conn, const void *private_data, uint32_t length);
int roce_connect_endpoint(struct rnic_qp *handle, const struct rnic_endpoint *peer,
			  const struct rnic_conn_param *param);
int roce_start_sending(struct rnic_qp *handle, const struct rnic_conn_param *param);
void roce_qp_closed(struct soft_qp *soft);
/* With `dev->lock`. Tells the QP's peer, if that is still to be done. */
void roce_qp_disconnect(struct soft_qp *soft);
/* The same for each QP that has closed by itself. */
void roce_tell_peers(struct roce_dev *dev);

#endif
