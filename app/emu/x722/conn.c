/* SPDX-License-Identifier: BSD-3-Clause
 * A connection's socket. Events only ask for a turn, which a card that has crashed never gives.
 */

#include <search.h>
#include <unistd.h>

#include "x722.h"

#define HOP_LIMIT 64
#define STALL_MS  10 /* between looks at a cable that is out */

void
x722_conn_wake(struct x722_conn *conn)
{
	if (conn->busy)
		return;
	conn->busy = true;
	conn->rdma->busy_count++;
	TAILQ_INSERT_TAIL(&conn->rdma->busy, conn, busy_link);
}

static void
leave_queue(struct x722_conn *conn)
{
	if (!conn->busy)
		return;
	conn->busy = false;
	conn->rdma->busy_count--;
	TAILQ_REMOVE(&conn->rdma->busy, conn, busy_link);
}

void
x722_conn_wake_in(struct x722_conn *conn, uint64_t ms)
{
	rnic_loop_set_timer(emu_loop(conn->rdma->pe.dev), &conn->timer, rnic_deadline_ms(ms));
}

static void
timer_expired(struct rnic_timer *timer)
{
	struct x722_conn *conn = container_of(timer, struct x722_conn, timer);

	conn->timed_out = true;
	x722_conn_wake(conn);
}

static void
socket_ready(struct rnic_watch *watch, uint32_t events)
{
	struct x722_conn *conn = container_of(watch, struct x722_conn, watch);

	conn->hung_up |= !!(events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR));
	conn->broken |= !!(events & EPOLLERR);
	if ((events & EPOLLOUT) && !conn->hung_up && conn->active && lan_is_for_host(&conn->syn))
		conn->far_end_ready = true;
	x722_conn_wake(conn);
}

struct x722_conn *
x722_conn_find(struct x722_rdma *rdma, const struct x722_tuple *tuple)
{
	struct x722_conn **found = tfind(tuple, &rdma->conn_tree, x722_compare_tuples);

	return found != NULL ? *found : NULL;
}

struct x722_conn *
x722_conn_create(struct x722_rdma *rdma, const struct x722_tuple *tuple, int fd)
{
	struct emu_dev *dev = rdma->pe.dev;
	struct x722_conn *conn;

	if (rdma->conn_count == X722_CONNECTIONS) {
		lan_reset(fd);
		return NULL;
	}
	conn = emu_alloc(dev, sizeof(*conn));
	conn->tuple = *tuple;
	conn->rdma = rdma;
	conn->watch = (struct rnic_watch){fd, socket_ready};
	conn->timer.expired = timer_expired;
	if (tsearch(conn, &rdma->conn_tree, x722_compare_tuples) == NULL ||
	    rnic_loop_add(emu_loop(dev), &conn->watch, ENG_IWARP_EVENTS) < 0)
		emu_out_of_memory(dev);
	LIST_INSERT_HEAD(&rdma->conns, conn, link);
	rdma->conn_count++;
	return conn;
}

void
x722_conn_destroy(struct x722_conn *conn, bool reset)
{
	struct x722_rdma *rdma = conn->rdma;

	rnic_loop_cancel_timer(emu_loop(rdma->pe.dev), &conn->timer);
	rnic_loop_remove(emu_loop(rdma->pe.dev), &conn->watch);
	if (reset)
		lan_reset(conn->watch.fd);
	else
		close(conn->watch.fd);
	leave_queue(conn);
	tdelete(conn, &rdma->conn_tree, x722_compare_tuples);
	LIST_REMOVE(conn, link);
	rdma->conn_count--;
	free(conn);
}

bool
x722_conn_has_link(const struct x722_conn *conn)
{
	return conn->looped || intel_has_link(&conn->rdma->card->intel);
}

void
x722_conns_run(struct x722_rdma *rdma)
{
	struct x722_conn *conn;

	for (unsigned int turns = rdma->busy_count;
	     turns > 0 && !rdma->pe.halted && (conn = TAILQ_FIRST(&rdma->busy)) != NULL; turns--) {
		leave_queue(conn);
		if (!x722_conn_has_link(conn))
			x722_conn_wake_in(conn, STALL_MS);
		else if (conn->qp != NULL)
			x722_stream_run(conn->qp);
		else
			x722_open_run(conn);
	}
}

struct rnic_tcp_segment
x722_segment(const struct x722_conn *conn, uint32_t seq)
{
	return (struct rnic_tcp_segment){.eth = conn->eth,
					 .src = conn->tuple.remote,
					 .dst = conn->tuple.local,
					 .traffic_class = conn->syn.tos,
					 .hop_limit = HOP_LIMIT,
					 .flags = RNIC_TCP_ACK,
					 .seq = seq,
					 .ack = conn->host_next,
					 .window = UINT16_MAX};
}
