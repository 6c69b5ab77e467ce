/* SPDX-License-Identifier: BSD-3-Clause
 * link=shm: the device, its bursts, and QPs that connect out of band.
 */

#include "shm.h"

#include <stdlib.h>

#include "engine/shm/progress.h"

#define DEREG_WAIT_NS  RNIC_NS_PER_S
#define DEREG_CHECK_NS (50 * RNIC_NS_PER_US)
#define STREAM_TURN_NS (500 * RNIC_NS_PER_US)

static struct shm_worker *
worker_of(struct soft_cq *cq)
{
	return &((struct shm_cq *)cq)->worker;
}

static struct soft_cq *
cq_of(struct shm_worker *worker)
{
	return &container_of(worker, struct shm_cq, worker)->cq;
}

static __rte_always_inline bool
progress(struct soft_cq *cq)
{
	return shm_progress(worker_of(cq), &cq->eng);
}

static uint16_t
poll_burst(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n)
{
	return soft_poll(cq, wc, n, progress);
}

static __rte_always_inline uint16_t
post(struct rnic_qp *handle, const struct rnic_wr *wr, uint16_t n, typeof(shm_post) *at_once)
{
	struct shm_qp *qp = shm_qp(handle);
	uint16_t taken;

	soft_enter(qp->qp.home);
	taken = at_once(&qp->conn, wr, n);
	soft_leave(qp->qp.home);
	if (likely(taken == n))
		return n;
	return taken + soft_send_burst(handle, wr + taken, n - taken);
}

static uint16_t
send_burst(struct rnic_qp *handle, const struct rnic_wr *wr, uint16_t n)
{
	return post(handle, wr, n, shm_post);
}

static uint16_t
send_datagrams(struct rnic_qp *handle, const struct rnic_wr *wr, uint16_t n)
{
	return post(handle, wr, n, shm_post_datagrams);
}

static int
cq_init(struct soft_cq *cq)
{
	cq->cq.poll = poll_burst;
	return shm_worker_init(worker_of(cq), &shm_dev(cq->cq.dev)->host, &cq->worker);
}

static void
cq_fini(struct soft_cq *cq)
{
	shm_worker_fini(worker_of(cq));
}

/*
 * A ring fills sooner than a thread wakes, so the control thread stays with a stream of long
 * messages, or of READs and atomics, while that flows. Returns false if it must look up although
 * the stream goes on.
 */
static bool
see_stream_out(struct soft_cq *cq)
{
	const struct soft_gates *gates = &soft_dev(cq->cq.dev)->gates;
	struct shm_worker *worker = worker_of(cq);
	struct soft_linger *linger = &((struct shm_cq *)cq)->for_stream;
	uint64_t start = rnic_now_ns(), last = start;

	worker->streamed = false;
	if (!soft_linger_is_due(linger))
		return true;
	for (uint64_t now = start; now - last < SOFT_LINGER_NS; now = rnic_now_ns()) {
		if (now - start >= STREAM_TURN_NS ||
		    __atomic_load_n(&gates->waiting, __ATOMIC_RELAXED))
			return false;
		worker->streamed = false;
		if (((int)progress(cq) | eng_worker_run(&cq->worker)) && worker->streamed)
			last = rnic_now_ns();
	}
	worker->streamed = false;
	soft_linger_ended(linger, last != start);
	return true;
}

static bool
cq_sleep(struct soft_cq *cq)
{
	bool by_owner = __atomic_load_n(&cq->gate.inside, __ATOMIC_RELAXED);

	if (worker_of(cq)->streamed && !by_owner && !see_stream_out(cq)) {
		worker_of(cq)->streamed = true;
		return false;
	}
	return shm_worker_sleep(worker_of(cq));
}

static void
cq_resume(struct soft_cq *cq)
{
	shm_worker_resume(worker_of(cq));
}

static int
qp_init(struct soft_qp *qp)
{
	qp->qp.connected_send = qp->qp.conf.type == RNIC_QP_UD ? send_datagrams : send_burst;
	return shm_conn_init(&shm_qp(&qp->qp)->conn, worker_of(qp->home), &qp->eng);
}

static void
qp_disconnect(struct soft_qp *base)
{
	struct shm_qp *qp = shm_qp(&base->qp);

	shm_end_attempt(qp);
	shm_conn_collect(&qp->conn);
	shm_conn_leave(&qp->conn);
}

static void
qp_fini(struct soft_qp *base)
{
	struct shm_qp *qp = shm_qp(&base->qp);

	shm_end_attempt(qp);
	shm_conn_fini(&qp->conn);
}

static void
qp_endpoint(struct rnic_qp *qp, struct rnic_endpoint *endpoint)
{
	endpoint->lid = shm_dev(qp->dev)->host.lid;
	shm_gid(endpoint->lid, endpoint->gid);
}

static int
find_lid(const struct rnic_dev *dev, const struct rnic_endpoint *peer)
{
	return shm_endpoint_lid(peer)
		       ?: RNIC_FAIL(
				  EINVAL,
				  "%s: neither the GID nor the LID is that of an shm device; take "
				  "them from rnic_qp_endpoint() at the peer",
				  dev->info.name);
}

static int
connect_endpoint(struct rnic_qp *handle, const struct rnic_endpoint *peer,
		 const struct rnic_conn_param *param)
{
	struct shm_qp *qp = shm_qp(handle);
	int ret = find_lid(handle->dev, peer);

	if (ret < 0)
		return ret;
	soft_hold(qp->qp.home);
	qp->qp.eng.responder_depth = handle->responder_depth;
	ret = shm_conn_connect(&qp->conn, (uint16_t)ret, peer->qp_num, param);
	soft_release(qp->qp.home);
	return ret;
}

static int
start_sending(struct rnic_qp *handle, const struct rnic_conn_param *param)
{
	struct shm_qp *qp = shm_qp(handle);

	soft_hold(qp->qp.home);
	soft_qp_agree(&qp->qp);
	shm_conn_configure(&qp->conn, param);
	soft_release(qp->qp.home);
	return 0;
}

static int
ah_create(struct rnic_ah *ah)
{
	int lid = find_lid(ah->pd->dev, &ah->peer);

	if (lid < 0)
		return lid;
	ah->peer.lid = (uint16_t)lid;
	return 0;
}

static int
region_add(struct rnic_region *region)
{
	shm_region_share(&shm_dev(region->pd->dev)->host, region->mr.rkey);
	return 0;
}

static int
region_remove(struct rnic_region *region, bool force)
{
	struct rnic_dev *dev = region->pd->dev;
	struct shm_host *host = &shm_dev(dev)->host;
	uint64_t deadline = rnic_now_ns() + DEREG_WAIT_NS;
	uint32_t key = region->mr.rkey;

	shm_region_bar(host, key);
	while (shm_region_visited(host, key)) {
		uint64_t now = rnic_now_ns();

		if (now >= deadline && force)
			break;
		if (now >= deadline) {
			shm_region_unbar(host, key);
			return RNIC_FAIL(
				EBUSY,
				"%s: a peer has been inside the region at %p for a second, "
				"so it stays registered; continue or kill that process",
				dev->info.name, region->mr.addr);
		}
		rnic_dev_wait(dev, now + DEREG_CHECK_NS);
	}
	shm_region_withdraw(host, key);
	return 0;
}

static void
qp_counters(struct rnic_qp *handle, struct rnic_counter_list *list)
{
	struct shm_qp *qp = shm_qp(handle);

	soft_hold(qp->qp.home);
	rnic_counter_add(list, "dropped_no_receive", qp->conn.dropped.no_receive);
	rnic_counter_add(list, "dropped_bad_qkey", qp->conn.dropped.bad_qkey);
	rnic_counter_add(list, "dropped_access", qp->conn.dropped.refused);
	rnic_counter_add(list, "dropped_unreachable", qp->conn.dropped.unreachable);
	soft_release(qp->qp.home);
}

static void
dev_counters(struct rnic_dev *dev, struct rnic_counter_list *list)
{
	const struct shm_host *host = &shm_dev(dev)->host;

	rnic_counter_add(list, "peer_sockets", host->counts.channels);
	rnic_counter_add(list, "rings", host->counts.lanes);
	rnic_counter_add(list, "mapped_regions", host->counts.windows);
	rnic_counter_add(list, "refused_other_user", host->counts.strangers);
	rnic_counter_add(list, "bad_peers", host->counts.broken_channels);
	rnic_counter_add(list, "silent_callers", host->counts.silent_callers);
}

static void
hold(struct shm_worker *worker)
{
	soft_hold(cq_of(worker));
}

static void
release(struct shm_worker *worker)
{
	soft_release(cq_of(worker));
}

static void
quiesce(struct shm_host *host)
{
	soft_gates_quiesce(&container_of(host, struct shm_dev, host)->dev->gates);
}

static void
wake(struct shm_worker *worker)
{
	soft_cq_kick(cq_of(worker));
}

/* Spares a peer the millisecond after which the control thread would take the CQ over. */
static void
stand_in(struct shm_worker *worker)
{
	struct soft_cq *cq = cq_of(worker);

	if (soft_dev(cq->cq.dev)->manual || __atomic_load_n(&cq->adopted, __ATOMIC_RELAXED) ||
	    __atomic_load_n(&cq->gate.inside, __ATOMIC_RELAXED))
		return;
	soft_hold(cq);
	worker->streamed = false;
	progress(cq);
	if (worker->streamed)
		see_stream_out(cq);
	soft_release(cq);
}

static int
probe(struct soft_dev *dev, const struct rnic_devargs *args __rte_unused)
{
	static const struct shm_host_ops host_ops = {
		.hold = hold,
		.release = release,
		.quiesce = quiesce,
		.wake = wake,
		.stand_in = stand_in,
		.joined = shm_peer_joined,
		.left = shm_peer_left,
		.cm_message = shm_take_cm_message,
		.host_lost = shm_host_lost,
	};
	struct rnic_dev_info *info = &dev->dev.info;
	struct shm_dev *shm = calloc(1, sizeof(*shm));
	int ret;

	if (!shm)
		return RNIC_FAIL(ENOMEM, "%s: out of memory", info->name);
	shm->dev = dev;
	TAILQ_INIT(&shm->asking);
	ret = shm_host_init(&shm->host, &host_ops, &dev->eng, dev->dev.loop);
	if (ret < 0) {
		free(shm);
		return ret;
	}
	dev->link_state = shm;
	snprintf(info->model, sizeof(info->model), "shared memory");
	info->transport = RNIC_TRANSPORT_SHM;
	info->caps |= RNIC_CAP_RC | RNIC_CAP_UC | RNIC_CAP_UD | RNIC_CAP_READ | RNIC_CAP_ATOMIC |
		      RNIC_CAP_SEND_IMM | RNIC_CAP_WRITE_IMM | RNIC_CAP_CONNECT |
		      RNIC_CAP_CONNECT_ENDPOINT | RNIC_CAP_IPV6 | RNIC_CAP_RNR_RETRY;
	info->mtu = SHM_MTU;
	info->max_cqs = SHM_MAX_DESKS;
	return 0;
}

static void
close_link(struct soft_dev *dev)
{
	shm_host_fini(&shm_dev(&dev->dev)->host);
	free(dev->link_state);
}

const struct soft_link soft_shm_link = {
	.name = "shm",
	.ops.cq_size = sizeof(struct shm_cq),
	.ops.qp_size = sizeof(struct shm_qp),
	.ops.listener_size = sizeof(struct shm_listener),
	.ops.dev_counters = dev_counters,
	.ops.qp_counters = qp_counters,
	.ops.listen = shm_listen,
	.ops.unlisten = shm_unlisten,
	.ops.connect = shm_connect,
	.ops.accept = shm_accept,
	.ops.reject = shm_reject,
	.ops.qp_endpoint = qp_endpoint,
	.ops.connect_endpoint = connect_endpoint,
	.ops.start_sending = start_sending,
	.ops.ah_create = ah_create,
	.probe = probe,
	.close = close_link,
	.region_add = region_add,
	.region_remove = region_remove,
	.cq_init = cq_init,
	.cq_fini = cq_fini,
	.progress = progress,
	.sleep = cq_sleep,
	.resume = cq_resume,
	.qp_init = qp_init,
	.qp_disconnect = qp_disconnect,
	.qp_fini = qp_fini,
};
