/* SPDX-License-Identifier: BSD-3-Clause
 * Looking at a QP.
 */

#include <inttypes.h>

#include "base/addr.h"
#include "internal.h"

uint32_t
rnic_qp_num(const struct rnic_qp *qp)
{
	return qp->num;
}

static struct rnic_qp_info
describe(struct rnic_qp *qp)
{
	struct rnic_qp_info info = {
		.qp_num = qp->num,
		.type = qp->conf.type,
		.send_depth = qp->conf.send_depth,
		.recv_depth = qp->conf.recv_depth,
		.max_send_sge = qp->conf.max_send_sge,
		.max_recv_sge = qp->conf.max_recv_sge,
		.max_inline = qp->conf.max_inline,
		.context = qp->conf.context,
	};

	rnic_dev_lock(qp->dev);
	pthread_mutex_lock(&qp->dev->events.lock);
	info.state = qp->state;
	info.initiator_depth = qp->initiator_depth;
	info.responder_depth = qp->responder_depth;
	info.path_mtu = qp->path_mtu;
	info.local = qp->history->peer.local;
	info.peer = qp->history->peer.addr;
	pthread_mutex_unlock(&qp->dev->events.lock);
	rnic_dev_unlock(qp->dev);
	return info;
}

int
rnic_qp_info(struct rnic_qp *qp, struct rnic_qp_info *info)
{
	struct rnic_qp_info own = describe(qp);

	return RNIC_COPY_OUT(info, &own, context);
}

static struct rnic_qp_stats
count(struct rnic_qp *qp)
{
	struct rnic_qp_stats stats = {sizeof(stats)};

	qp->dev->ops->qp_stats(qp, &stats);
	return stats;
}

int
rnic_qp_stats(struct rnic_qp *qp, struct rnic_qp_stats *stats)
{
	struct rnic_qp_stats own = count(qp);

	return RNIC_COPY_OUT(stats, &own, failed);
}

int
rnic_qp_counters(struct rnic_qp *qp, struct rnic_counter *counters, unsigned int n)
{
	struct rnic_counter_list list = {counters, n};

	rnic_dev_lock(qp->dev);
	if (qp->dev->ops->qp_counters)
		qp->dev->ops->qp_counters(qp, &list);
	rnic_dev_unlock(qp->dev);
	return (int)list.count;
}

uint32_t
rnic_qp_send_space(struct rnic_qp *qp)
{
	struct rnic_qp_stats stats = count(qp);

	return qp->conf.send_depth - (uint32_t)(stats.sends_posted - stats.sends_done);
}

uint32_t
rnic_qp_recv_space(struct rnic_qp *qp)
{
	struct rnic_qp_stats stats = count(qp);

	return qp->conf.srq
		       ? 0
		       : qp->conf.recv_depth - (uint32_t)(stats.recvs_posted - stats.recvs_done);
}

void
rnic_qp_dump(struct rnic_qp *qp, FILE *out)
{
	struct rnic_qp_info info = describe(qp);
	struct rnic_qp_stats stats = count(qp);

	fprintf(out, "QP %u on %s: %s, %s\n", info.qp_num, qp->dev->info.name,
		rnic_qp_type_name(info.type), rnic_qp_state_name(info.state));
	if (info.state == RNIC_QP_CLOSED)
		fprintf(out, "  reason: %s\n", qp->history->reason);
	if (!rnic_addr_is_any(&info.peer))
		fprintf(out, "  local %s, peer %s\n", RNIC_ADDR_TEXT(&info.local),
			RNIC_ADDR_TEXT(&info.peer));
	fprintf(out, "  initiator depth %u, responder depth %u, path MTU %u\n",
		info.initiator_depth, info.responder_depth, info.path_mtu);
	fprintf(out, "  sends: depth %u, %" PRIu64 " posted, %" PRIu64 " done\n", info.send_depth,
		stats.sends_posted, stats.sends_done);
	fprintf(out, "  receives: depth %u, %" PRIu64 " posted, %" PRIu64 " done\n",
		info.recv_depth, stats.recvs_posted, stats.recvs_done);
	rnic_dev_lock(qp->dev);
	if (qp->dev->ops->qp_dump)
		qp->dev->ops->qp_dump(qp, out);
	rnic_dev_unlock(qp->dev);
}
