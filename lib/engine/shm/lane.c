/* SPDX-License-Identifier: BSD-3-Clause
 * Opening and closing lanes.
 *
 * The requester owns a lane's memory, so it can write before the responder has heard of the lane.
 * It uses that memory again only after SHM_CLOSED. Until then a closed lane has no `conn`.
 */

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "internal.h"

#define REMOTE_RIGHTS \
	(RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ | RNIC_ACCESS_REMOTE_ATOMIC)

static void
init_end(struct shm_end *end, struct shm_channel *channel, uint32_t id, uint32_t peer_qp)
{
	const struct shm_slab *slab = shm_roster_get(&channel->slabs, id / SHM_SLAB_LANES);

	end->lane = &slab->lanes[id % SHM_SLAB_LANES];
	end->ring = end->lane->ring;
	end->mask = SHM_SMALL_RING - 1;
	end->large = slab->large + (size_t)(id % SHM_SLAB_LANES) * SHM_LARGE_STRIDE;
	end->channel = channel;
	end->id = id;
	end->peer_qp = peer_qp;
	channel->host->counts.lanes++;
}

static void
drop_end(const struct shm_end *end)
{
	shm_roster_remove(&end->channel->lanes, end->id);
	end->channel->host->counts.lanes--;
}

static int
place_tx(struct shm_channel *channel, struct shm_tx *tx, int node, uint32_t *id)
{
	int ret = shm_roster_add(&channel->lanes, tx, id);

	if (ret < 0)
		return ret;
	if (*id < SHM_MAX_LANES)
		ret = shm_slab_make(channel, *id / SHM_SLAB_LANES, node);
	else
		ret = RNIC_FAIL(ENOSPC, "more than %u pairs of QPs talk to the peer with LID %u",
				SHM_MAX_LANES, channel->lid);
	if (ret < 0)
		shm_roster_remove(&channel->lanes, *id);
	return ret;
}

int
shm_tx_open(struct shm_conn *conn, uint16_t lid, uint32_t qp_num, struct shm_tx **out)
{
	struct shm_message open = {
		.type = SHM_OPEN,
		.from_qp = conn->qp->conf.num,
		.to_qp = qp_num,
		.open = {conn->qp->conf.type, conn->worker->desk_num},
	};
	struct shm_channel *channel;
	struct shm_tx *tx;
	int ret = shm_channel_to(conn->worker->host, lid, &channel);

	if (ret < 0)
		return ret;
	tx = eng_alloc_lines(sizeof(*tx));
	if (!tx)
		return RNIC_FAIL(ENOMEM, "out of memory for a QP's rings");
	*tx = (struct shm_tx){0};
	ret = place_tx(channel, tx, conn->worker->numa_node, &open.id);
	if (ret < 0) {
		free(tx);
		return ret;
	}
	init_end(&tx->end, channel, open.id, qp_num);
	tx->end.conn = conn;
	memset(tx->end.lane, 0, offsetof(struct shm_lane, ring) + SHM_HEADER_SIZE);
	tx->end.lane->parked = tx->end.lane->requester_naps = tx->naps = true;
	tx->end.lane->rnr_retry = conn->rnr_retry;
	LIST_INSERT_HEAD(&conn->outbound, tx, link);
	shm_channel_send(channel, &open, -1);
	*out = tx;
	return 0;
}

void
shm_tx_trim(struct shm_tx *tx)
{
	/* The pages then read as zeros, which is an empty ring. */
	madvise(tx->end.large, SHM_LARGE_STRIDE, MADV_REMOVE);
}

static void
detach_tx(struct shm_tx *tx)
{
	struct shm_conn *conn = tx->end.conn;

	SHM_STORE(tx->end.lane->requester_closed, 1);
	shm_task_stop(conn->worker, &tx->task);
	if (tx->is_grown)
		LIST_REMOVE(tx, grown);
	LIST_REMOVE(tx, link);
	shm_conn_forget_route(conn, tx);
	tx->end.conn = NULL;
}

void
shm_tx_close(struct shm_tx *tx)
{
	detach_tx(tx);
	shm_channel_send(tx->end.channel,
			 &(struct shm_message){.type = SHM_CLOSE, .id = tx->end.id}, -1);
}

/* The responder has closed the lane, or has died. */
static void
tx_ended(struct shm_tx *tx)
{
	struct shm_host *host = tx->end.channel->host;
	struct shm_conn *conn = tx->end.conn;

	if (conn) {
		bool died = !SHM_LOAD(tx->end.lane->responder_closed);
		/* Then its own lane is on the way, and the end of that tells the rest. */
		bool early = !died && !conn->joined && SHM_LOAD(tx->end.lane->joined);

		host->ops->hold(conn->worker);
		if (shm_running(conn))
			shm_tx_collect(tx);
		detach_tx(tx);
		if (shm_running(conn) && conn->qp->conf.type != RNIC_QP_UD && !early)
			host->ops->left(conn, died);
		shm_transmit(conn);
		eng_sq_retire(conn->qp);
		if (!died)
			shm_conn_redial(conn);
		host->ops->release(conn->worker);
	}
	/* After a channel's end, the responder may still be reading. */
	if (shm_end_is_large(&tx->end) && !tx->end.channel->ending)
		shm_tx_trim(tx);
	drop_end(&tx->end);
	free(tx);
}

void
shm_rx_close(struct shm_rx *rx)
{
	struct shm_conn *conn = rx->end.conn;
	struct shm_lane *lane = rx->end.lane;

	SHM_STORE(lane->rights, 0);
	SHM_STORE(lane->responder_closed, 1);
	if (rx->joined) {
		shm_task_stop(conn->worker, &rx->task);
		rnic_timer_cancel(&conn->worker->eng->timers, &rx->rnr);
		shm_roster_remove(&conn->worker->bells, rx->bell);
		/* Acquire: a requester that has closed has made its last visit. */
		if (!SHM_ACQUIRE(lane->requester_closed))
			shm_windows_evict(rx->end.channel, conn->qp->conf.num);
	}
	if (conn)
		LIST_REMOVE(rx, link);
	shm_channel_send(rx->end.channel,
			 &(struct shm_message){.type = SHM_CLOSED, .id = rx->end.id}, -1);
	drop_end(&rx->end);
	free(rx);
}

void
shm_rx_join(struct shm_rx *rx)
{
	struct shm_conn *conn = rx->end.conn;
	struct shm_worker *worker = conn->worker;
	struct shm_lane *lane = rx->end.lane;
	struct eng_qp *qp = conn->qp;
	bool connected = qp->conf.type != RNIC_QP_UD;
	uint32_t rights = qp->responder_depth ? REMOTE_RIGHTS : RNIC_ACCESS_REMOTE_WRITE;

	if ((connected && (shm_conn_peer_lane(conn) || rx->end.channel->lid != conn->peer_lid ||
			   rx->end.peer_qp != conn->peer_qp)) ||
	    shm_roster_add(&worker->bells, rx, &rx->bell) < 0) {
		shm_rx_close(rx);
		return;
	}
	rx->joined = conn->joined = true;
	/* After the peer's reset, these still count in the lanes that have gone. */
	conn->consumed = conn->heard = 0;
	SHM_STORE(lane->desk, worker->desk_num);
	SHM_STORE(lane->bell, rx->bell);
	SHM_STORE(lane->domain, qp->conf.pd);
	SHM_STORE(lane->joined, 1);
	/* Release: whoever sees the rights sees the domain. */
	SHM_RELEASE(lane->rights, connected ? rights & qp->remote_access : 0);
	/* Orders the doorbell's address before our first look at the ring. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	shm_task_start(worker, &rx->task);
	if (connected)
		worker->host->ops->joined(conn);
	shm_conn_redial(conn);
}

static bool
open_rx(struct shm_channel *channel, const struct shm_message *message)
{
	const struct shm_slab *slab = shm_roster_get(&channel->slabs, message->id / SHM_SLAB_LANES);
	struct shm_host *host = channel->host;
	struct shm_conn *conn = shm_host_find(host, message->to_qp);
	struct shm_rx *rx;

	if (!slab || !slab->large || shm_roster_get(&channel->lanes, message->id) ||
	    message->open.desk >= SHM_MAX_DESKS)
		return false;
	rx = eng_alloc_lines(sizeof(*rx));
	if (!rx || shm_roster_put(&channel->lanes, message->id, rx) < 0) {
		free(rx);
		return false;
	}
	*rx = (struct shm_rx){0};
	init_end(&rx->end, channel, message->id, message->from_qp);
	rx->task.header = shm_record_at(&rx->end, 0);
	rx->parked = true;
	rx->peer_desk = message->open.desk;
	rx->rnr.expired = shm_rx_rnr_expired;
	if (!conn || conn->qp->conf.type != message->open.qp_type) {
		shm_rx_close(rx);
		return true;
	}
	/* The lane of a QP that is still idle waits until that connects. */
	host->ops->hold(conn->worker);
	rx->end.conn = conn;
	LIST_INSERT_HEAD(&conn->inbound, rx, link);
	if (shm_running(conn))
		shm_rx_join(rx);
	else if (conn->qp->state == ENG_QP_CLOSED)
		shm_rx_close(rx);
	host->ops->release(conn->worker);
	return true;
}

/* The requester has closed the lane, or has died. */
static void
rx_ended(struct shm_rx *rx)
{
	struct shm_host *host = rx->end.channel->host;
	struct shm_conn *conn = rx->end.conn;
	bool died = !SHM_LOAD(rx->end.lane->requester_closed), joined = rx->joined;

	host->ops->hold(conn->worker);
	/* What it has sent still counts. Outside a poll, a turn takes more than a ring holds. */
	if (joined && shm_running(conn))
		shm_rx_serve(rx);
	shm_rx_close(rx);
	if (joined && shm_running(conn) && conn->qp->conf.type != RNIC_QP_UD)
		host->ops->left(conn, died);
	host->ops->release(conn->worker);
}

bool
shm_lane_message(struct shm_channel *channel, const struct shm_message *message, int fd)
{
	void *end = shm_roster_get(&channel->lanes, message->id);

	if (channel->dialled != (message->type == SHM_CLOSED))
		return false;
	switch (message->type) {
	case SHM_OPEN:
		return open_rx(channel, message);
	case SHM_CLOSE:
		/* Our SHM_CLOSED may have crossed it. */
		if (end)
			rx_ended(end);
		return true;
	case SHM_CLOSED:
		if (end)
			tx_ended(end);
		return end != NULL;
	default:
		return shm_slab_message(channel, message, fd);
	}
}

void
shm_lanes_greeted(struct shm_channel *channel)
{
	for (uint32_t id = 0; id < channel->lanes.size; id++) {
		const struct shm_tx *tx = channel->lanes.items[id];

		if (tx)
			shm_ring_responder(&tx->end);
	}
}

void
shm_lanes_lost(struct shm_channel *channel)
{
	for (uint32_t id = 0; id < channel->lanes.size; id++) {
		void *end = channel->lanes.items[id];

		if (end && channel->dialled)
			tx_ended(end);
		else if (end)
			rx_ended(end);
	}
	shm_roster_fini(&channel->lanes);
}
