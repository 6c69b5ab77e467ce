/* SPDX-License-Identifier: BSD-3-Clause
 * InfiniBand's connection manager for RoCE, as Linux's rdma_cm speaks it: RC connections by IP
 * address and port. It moves no frames and touches no queue, so it serves a card's QP1 as well as
 * the soft device.
 *
 * The caller serialises all calls and the clock's timers, as `dev->lock` does for a driver. A
 * callback must not call back in, except that `closed` may call rnic_ibcm_disconnect() with NULL.
 *
 * A driver's operations map onto the functions of the same names. Its QP holds a pointer to its
 * connection, which is set to NULL here when the two part; the connection may live on to finish.
 */

#ifndef RNIC_IBCM_H
#define RNIC_IBCM_H

#include "cm/neigh.h"
#include "rnic_driver.h"
#include "wire/ibcm.h"
#include "wire/roce.h"

/* Ended connections that are remembered. Beyond them, the oldest makes way for a new one. */
#define RNIC_IBCM_MAX_ENDED 32768

struct rnic_ibcm;
struct rnic_ibcm_conn;

/* What a QP needs to run a connection. */
struct rnic_ib_agreement {
	struct rnic_ib_path path;
	uint32_t peer_qp_num;
	uint32_t send_psn, recv_psn;
	uint32_t mtu;
	uint32_t initiator_depth, responder_depth;
	uint8_t ack_timeout, retry_count, rnr_retry, rnr_timer; /* as in struct rnic_conn_param */
};

struct rnic_ibcm_ops {
	/* Sends a MAD from QP1 to QP1. It may lose it. */
	void (*send)(void *arg, const struct rnic_ib_path *path, const uint8_t mad[RNIC_MAD_SIZE]);
	/* rnic_report_request() fits. */
	int (*request)(struct rnic_listener *listener, void *conn, const struct rnic_peer *peer);
	/* Makes the QP ready to receive and send. On failure the peer is rejected. */
	int (*start)(struct rnic_qp *qp, const struct rnic_ib_agreement *agreed);
	/* rnic_report_established() fits. */
	void (*established)(struct rnic_qp *qp, const struct rnic_peer *peer);
	/* The connection has ended, and not by rnic_ibcm_disconnect(). */
	void (*closed)(struct rnic_qp *qp, const struct rnic_closure *why, const char *reason);
};

struct rnic_ibcm_conf {
	const struct rnic_ibcm_ops *ops;
	void *arg;
	struct rnic_cm_clock clock;
	struct rnic_neigh *neigh;
	struct rnic_ib_path path; /* from rnic_roce_own_path() */
	uint32_t mtu;             /* the largest path MTU */
};

/* The start of every path from a device: it lacks `dst`, `dst_mac` and a flow label. */
struct rnic_ib_path rnic_roce_own_path(const struct rnic_net_conf *net,
				       const uint8_t mac[RNIC_MAC_SIZE]);

/*
 * For a driver's operations: completes such a path to the peer whose GID is `gid`. If the neighbour
 * is not known, it waits for it in rnic_dev_wait().
 */
int rnic_roce_find_path(struct rnic_dev *dev, struct rnic_neigh *neigh, const uint8_t gid[16],
			struct rnic_ib_path *path);

/* What stands for an agreement in a driver's connect_endpoint(). */
int rnic_roce_agree_out_of_band(struct rnic_qp *qp, struct rnic_neigh *neigh,
				const struct rnic_ib_path *own_path,
				const struct rnic_endpoint *peer,
				const struct rnic_conn_param *param,
				struct rnic_ib_agreement *agreed);

int rnic_ibcm_create(const struct rnic_ibcm_conf *conf, struct rnic_ibcm **out);
/* Before the neighbours are destroyed. Connections are dropped in silence. NULL is ignored. */
void rnic_ibcm_destroy(struct rnic_ibcm *cm);

/* Takes a MAD that came to QP1; `from` leads back. Returns false if it is not the CM's. */
bool rnic_ibcm_input(struct rnic_ibcm *cm, const struct rnic_ib_path *from, const void *mad,
		     size_t length);

/* Uses only `listener->addr`, and fills in a port of 0. */
int rnic_ibcm_listen(struct rnic_ibcm *cm, struct rnic_listener *listener);
void rnic_ibcm_unlisten(struct rnic_ibcm *cm, struct rnic_listener *listener);

/*
 * These use the QP's `num`, `path_mtu` and `conf.srq`, and `*handle` is its pointer. The protocol
 * has each end choose the first PSN that it will receive, so that is what `send_psn` sets.
 */
int rnic_ibcm_connect(struct rnic_ibcm *cm, struct rnic_qp *qp, struct rnic_ibcm_conn **handle,
		      const struct rnic_addr *peer, const struct rnic_conn_param *param);
int rnic_ibcm_accept(struct rnic_ibcm_conn *conn, struct rnic_qp *qp,
		     struct rnic_ibcm_conn **handle, const struct rnic_conn_param *param);
void rnic_ibcm_reject(struct rnic_ibcm_conn *conn, const void *private_data, uint32_t length);

/* Tells the peer, in any state, and parts from the QP with no callback. NULL is ignored. */
void rnic_ibcm_disconnect(struct rnic_ibcm_conn *conn);

/* For a closing device, whose control thread has stopped: runs its loop while peers say goodbye. */
void rnic_ibcm_linger(const struct rnic_ibcm *cm, struct rnic_dev *dev);

#endif
