/* SPDX-License-Identifier: BSD-3-Clause
 * link=shm: what its files share.
 */

#ifndef RNIC_SOFT_SHM_H
#define RNIC_SOFT_SHM_H

#include "engine/shm/shm.h"
#include "soft.h"

struct shm_dev {
	struct shm_host host;
	struct soft_dev *dev;
	LIST_HEAD(, shm_listener) listeners;
	LIST_HEAD(, shm_lookup) lookups;
	TAILQ_HEAD(shm_qps, shm_qp) asking; /* QPs whose requests await their answers */
};

struct shm_cq {
	struct soft_cq cq;
	struct shm_worker worker;
	struct soft_linger for_stream;
};

struct shm_qp {
	struct soft_qp qp;
	struct shm_conn conn;

	bool by_address;
	struct shm_attempt *attempt; /* while it connects by address */
	TAILQ_ENTRY(shm_qp) waiting; /* in the attempt's `queue` */
};

struct shm_listener {
	struct rnic_listener listener;
	struct shm_door door;
	LIST_ENTRY(shm_listener) link;
};

static inline struct shm_dev *
shm_dev(struct rnic_dev *dev)
{
	return soft_dev(dev)->link_state;
}

static inline struct shm_qp *
shm_qp(struct rnic_qp *qp)
{
	return (struct shm_qp *)qp;
}

/* Connections by address (shm_attempt.h). These are operations of the device and of the host. */
int shm_listen(struct rnic_listener *handle);
void shm_unlisten(struct rnic_listener *handle);
int shm_connect(struct rnic_qp *handle, const struct rnic_addr *peer,
		const struct rnic_conn_param *param);
int shm_accept(struct rnic_qp *handle, void *conn, const struct rnic_conn_param *param);
void shm_reject(struct rnic_dev *dev, void *conn, const void *private_data, uint32_t length);
void shm_peer_joined(struct shm_conn *conn);
void shm_peer_left(struct shm_conn *conn, bool died);
void shm_take_cm_message(struct shm_host *host, uint16_t lid, const struct shm_message *message);
void shm_host_lost(struct shm_host *host, uint16_t lid);

/* Does nothing to a QP that is not connecting by address. */
void shm_end_attempt(struct shm_qp *qp);

#endif
