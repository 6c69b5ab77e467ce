/* SPDX-License-Identifier: BSD-3-Clause
 * link=shm: connections by address and port.
 *
 * A listener is a socket named after its port, which only tells callers its device's LID. The rest
 * goes over the channels between the two devices, so a connection takes no descriptor:
 *
 *   connect  -- SHM_CM_REQUEST ------------>  accept
 *            <-- SHM_OPEN, SHM_CM_ACCEPT ---
 *            -- SHM_OPEN ------------------>
 */

#ifndef RNIC_SOFT_SHM_ATTEMPT_H
#define RNIC_SOFT_SHM_ATTEMPT_H

#include "shm.h"

/* IANA's dynamic ports. */
#define SHM_FIRST_FREE_PORT 49152
#define SHM_LAST_FREE_PORT  65535

/* The question which device has a port, and the QPs that wait for the answer. */
struct shm_lookup {
	struct rnic_watch watch;
	struct shm_dev *dev;
	uint16_t port;
	struct shm_qps qps;
	LIST_ENTRY(shm_lookup) link;
};

struct shm_attempt {
	struct shm_qp *qp;
	struct rnic_timer deadline, retry;
	uint64_t retry_until; /* while nothing listens */
	struct shm_lookup *lookup;
	struct shm_qps *queue; /* the lookup's, or the device's `asking`; NULL for an acceptor */
	uint16_t lid;
	struct rnic_conn_param param;
	struct shm_message request;
};

void shm_lookup_close(struct shm_lookup *lookup);
/* `queue` may be NULL. */
void shm_attempt_move(struct shm_qp *qp, struct shm_qps *queue);
/* `peer` is NULL unless it answered. */
void shm_give_up(struct shm_qp *qp, int error, const struct rnic_peer *peer, const char *reason);
int shm_begin_attempt(struct shm_qp *qp, const struct rnic_conn_param *param);
void shm_put_private_data(struct shm_message *message, const void *data, uint32_t length);
struct shm_message shm_describe(const struct rnic_qp *qp, enum shm_message_type type,
				const struct rnic_conn_param *param);
struct rnic_peer shm_read_peer(const struct shm_message *message);
/* The end that connects has no port of its own, so its QP's number stands in for one. */
struct rnic_addr shm_caller_addr(struct rnic_addr listener, uint32_t qp_num);
void shm_agree_mtu(struct rnic_qp *qp, uint32_t mtu);
/* Whether the address is this host's, which it is if the kernel lets a socket have it. */
bool shm_is_local(struct rnic_addr addr);
void shm_take_answer(struct shm_host *host, uint16_t lid, const struct shm_message *message);
void shm_take_request(struct shm_dev *dev, uint16_t lid, const struct shm_message *message);

#endif
