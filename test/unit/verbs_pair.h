/* SPDX-License-Identifier: BSD-3-Clause
 * Two RC QPs of one context, connected through verbs.
 */

#ifndef VERBS_PAIR_H
#define VERBS_PAIR_H

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#include <infiniband/verbs.h>

#define PAIR_DEPTH      16
#define PAIR_TIMEOUT_MS 60000

struct end {
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	uint32_t lkey;
	uint64_t inbox;
};

struct pair {
	struct ibv_context *context;
	struct ibv_mr *mr; /* the pair itself */
	struct end end[2];
};

struct pair *pair_connect(uint32_t psn);
/* Leaves the queues for ibv_close_device() to destroy. */
void pair_close(struct pair *pair);
/* Whether a SEND gets through. */
bool pair_exchange(struct pair *pair);

/* These return what verbs does. A SEND carries its id. */
int end_recv(struct end *end, uint64_t id);
int end_send(struct end *end, uint64_t id, unsigned int flags);
/* Sleeps on the channel for the next completion. Returns false if none comes. */
bool end_wait(struct end *end, struct ibv_wc *wc);

#endif
