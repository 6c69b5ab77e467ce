/* SPDX-License-Identifier: BSD-3-Clause
 * A short life of one connection, which holds whatever fails on the way. It always asserts that
 * each posted request completes once and in order, and that no success has wrong data.
 */

#ifndef TEST_SESSION_H
#define TEST_SESSION_H

#include <stdbool.h>

#include "check.h"

#define SESSION_WAIT_MS  60000
#define SESSION_REQUESTS 8 /* SENDs, WRITEs and READs */
#define SESSION_MESSAGE  3000

struct session_queue {
	unsigned int posted, completed, succeeded;
};

struct session_end {
	struct rnic_pd *pd;
	const struct rnic_mr *mr;
	struct rnic_cq *cq;
	struct rnic_qp *qp;
	struct session_queue sends, receives;
	uint8_t buffers[SESSION_REQUESTS][SESSION_MESSAGE];
};

struct session {
	struct session_end client, server;
	char complaint[RNIC_REASON_SIZE]; /* of the first call or event that told of a failure */
};

/* By address if the device can, and else out of band. Returns 0, or what the failing call did. */
int connect_qps(struct rnic_qp *client, struct rnic_qp *server, struct rnic_dev *server_dev);

/* Makes two QPs, perhaps on one device, and connects them. Returns whether it could. */
bool session_connect(struct session *session, struct rnic_dev *client, struct rnic_dev *server);
/* Moves the data, and returns whether all of it arrived. Each end has receives left over. */
bool session_exchange(struct session *session);
/* Destroys as much as was made. */
void session_finish(struct session *session);

/* All three. */
bool run_session(struct rnic_dev *client, struct rnic_dev *server);

#endif
