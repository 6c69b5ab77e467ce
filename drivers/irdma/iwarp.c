/* SPDX-License-Identifier: BSD-3-Clause
 * An iWARP card's operations, and its connection manager.
 */

#include "iwarp.h"

#include <stdlib.h>

#include "base/addr.h"

#define LINGER_MS 1000 /* for rejections to reach their peers when the device closes */

static void
attempt_failed(struct rnic_qp *qp, const struct rnic_closure *why, const char *reason)
{
	bool unplugged = why->type == RNIC_EVENT_UNREACHABLE && !qp->dev->info.link_up;

	rnic_report_closed(qp, why, "%s", unplugged ? "the link is down; check the cable" : reason);
	irdma_qp_abort(&irdma_qp(qp)->path.hw);
}

static const struct rnic_iwcm_ops cm_ops = {
	.send = irdma_send_segment,
	.steer = irdma_steer,
	.admit = irdma_admit,
	.request = rnic_report_request,
	.start = irdma_iwarp_start_qp,
	.closed = attempt_failed,
};

static int
start_listening(struct rnic_listener *listener)
{
	return rnic_iwcm_listen(irdma_iwarp(listener->dev)->cm, listener);
}

static void
stop_listening(struct rnic_listener *listener)
{
	rnic_iwcm_unlisten(irdma_iwarp(listener->dev)->cm, listener);
}

static int
connect_qp(struct rnic_qp *qp, const struct rnic_addr *peer, const struct rnic_conn_param *param)
{
	return rnic_iwcm_connect(irdma_iwarp(qp->dev)->cm, qp, &irdma_iwarp_qp(qp)->conn, peer,
				 param);
}

static int
accept_request(struct rnic_qp *qp, void *conn, const struct rnic_conn_param *param)
{
	return rnic_iwcm_accept(conn, qp, &irdma_iwarp_qp(qp)->conn, param);
}

static void
reject_request(struct rnic_dev *dev __rte_unused, void *conn, const void *data, uint32_t length)
{
	rnic_iwcm_reject(conn, data, length);
}

static void
close_device(struct rnic_dev *dev)
{
	struct irdma_iwarp *iwarp = irdma_iwarp(dev);
	uint64_t deadline = rnic_deadline_ms(LINGER_MS);

	while (!iwarp->card.hw.dead && rnic_iwcm_is_rejecting(iwarp->cm) &&
	       rnic_now_ns() < deadline) {
		rnic_loop_sleep(dev->loop, deadline);
		rnic_loop_dispatch(dev->loop);
	}
	irdma_tear_down(&iwarp->card);
}

static void
list_counters(struct rnic_dev *dev, struct rnic_counter_list *list)
{
	const struct irdma_iwarp *iwarp = irdma_iwarp(dev);
	const struct rnic_iwcm_stats *cm = rnic_iwcm_stats(iwarp->cm);

	irdma_list_counters(dev, list);
	rnic_counter_add(list, "segments_sent", iwarp->counters.segments_sent);
	rnic_counter_add(list, "segments_received", iwarp->counters.segments_received);
	rnic_counter_add(list, "segments_dropped", iwarp->counters.segments_dropped);
	rnic_counter_add(list, "segments_reassembled", iwarp->counters.segments_reassembled);
	rnic_counter_add(list, "terminates_sent", iwarp->counters.terminates_sent);
	rnic_counter_add(list, "terminates_received", iwarp->counters.terminates_received);
	rnic_counter_add(list, "segments_resent", cm->retransmissions);
	rnic_counter_add(list, "resets_sent", cm->resets_sent);
	rnic_counter_add(list, "half_open_dropped", cm->strangers_dropped);
}

static const struct rnic_dev_ops ops = {
	IRDMA_COMMON_OPS,
	.qp_size = sizeof(struct irdma_iwarp_qp),
	.close = close_device,
	.dev_counters = list_counters,
	.qp_disconnect = irdma_iwarp_disconnect,
	.qp_drain = irdma_iwarp_drain,
	.listen = start_listening,
	.unlisten = stop_listening,
	.connect = connect_qp,
	.accept = accept_request,
	.reject = reject_request,
};

static void
describe(struct irdma_card *card)
{
	struct rnic_dev_info *info = &card->hw.dev.info;

	irdma_describe(card);
	info->transport = RNIC_TRANSPORT_IWARP;
	info->caps |= RNIC_CAP_CONNECT | (rnic_addr_is_ipv4(&card->net.ip) ? 0 : RNIC_CAP_IPV6);
	info->mtu = card->net.mtu;
	info->max_private_data = RNIC_MAX_PRIVATE_DATA;
	/* Each QP may need a key for its MPA reply, and each region two. */
	info->max_mrs = (info->max_mrs - RTE_MIN(info->max_qps, info->max_mrs / 2)) / 2;
}

static int
start(struct irdma_card *card)
{
	struct irdma_iwarp *iwarp = irdma_iwarp(&card->hw.dev);
	struct rnic_iwcm_conf cm = {
		.ops = &cm_ops,
		.arg = iwarp,
		.clock.loop = card->hw.dev.loop,
		.random = arc4random,
		.neigh = card->neigh,
		.net = card->net,
		.mpa_revision = iwarp->mpa_revision,
		.assumed_depth = card->chip->max_responder_depth,
	};

	describe(card);
	memcpy(cm.mac, card->hw.dev.info.mac, sizeof(cm.mac));
	return rnic_iwcm_create(&cm, &iwarp->cm) ?: irdma_frames_start(iwarp) ?: irdma_own_mac_add(iwarp);
}

static void
stop(struct irdma_card *card)
{
	struct irdma_iwarp *iwarp = irdma_iwarp(&card->hw.dev);

	rnic_iwcm_destroy(iwarp->cm);
	irdma_own_mac_remove(iwarp);
	irdma_frames_stop(iwarp);
}

const struct irdma_transport irdma_iwarp_transport = {
	.ops = &ops,
	.events_per_qp = 4, /* an error, our Terminate, the peer's FIN, and the end */
	.qp_buffer_size = sizeof(struct irdma_iwarp_buffer),
	.start = start,
	.stop = stop,
	.take_frame = irdma_take_segment,
	.create_qp = irdma_iwarp_create_qp,
	.halt_qp = irdma_iwarp_halt_qp,
	.forget_qp = irdma_iwarp_forget_qp,
	.take_event = irdma_iwarp_take_event,
};
