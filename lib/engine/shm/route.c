/* SPDX-License-Identifier: BSD-3-Clause
 * The lanes out of a UD QP, one for each destination.
 */

#include <search.h>

#include "internal.h"

/* The tree's keys point at the lanes' `destination`. */
static int
compare_destinations(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

struct shm_tx *
shm_conn_route(struct shm_conn *conn, const struct rnic_wr *wr)
{
	uint64_t destination = shm_destination_of(wr), **node;

	if (conn->tx && conn->tx->destination == destination)
		return conn->tx;
	node = tfind(&destination, &conn->destinations, compare_destinations);
	if (node)
		return conn->tx = container_of(*node, struct shm_tx, destination);
	if (!conn->needs_lane)
		shm_errand_post(conn);
	conn->needs_lane = true;
	return NULL;
}

void
shm_conn_forget_route(struct shm_conn *conn, struct shm_tx *tx)
{
	if (conn->tx == tx)
		conn->tx = NULL;
	if (tx->destination)
		tdelete(&tx->destination, &conn->destinations, compare_destinations);
}

static bool
add_route(struct shm_conn *conn, const struct rnic_wr *wr)
{
	struct shm_tx *tx;

	if (shm_tx_open(conn, wr->ah->peer.lid, wr->remote_qp_num, &tx) < 0)
		return false;
	tx->destination = shm_destination_of(wr);
	if (tsearch(&tx->destination, &conn->destinations, compare_destinations))
		return true;
	shm_tx_close(tx);
	return false;
}

void
shm_conn_open_routes(struct shm_conn *conn)
{
	const struct rnic_wr *wr;

	while (shm_running(conn) && (wr = eng_sq_next(conn->qp)) && !shm_conn_route(conn, wr)) {
		if (!add_route(conn, wr))
			shm_transmit_drop(conn);
		shm_transmit(conn);
	}
	conn->needs_lane = false;
	if (shm_running(conn))
		eng_sq_retire(conn->qp);
}
