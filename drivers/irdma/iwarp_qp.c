/* SPDX-License-Identifier: BSD-3-Clause
 * An iWARP QP's context, and the hand-over of a connection to it (Linux: irdma_sc_qp_setctx() and
 * irdma_cm_init_tsa_conn()).
 */

#include "base/addr.h"
#include "hw/qpc.h"
#include "iwarp.h"

/* Linux's constants. */
#define MIN_TIMEOUT          5
#define RTT_VARIANCE         6
#define SLOW_START_THRESHOLD 0x3fffffff
#define RETRANSMISSIONS      8
#define FIRST_SEGMENTS       2

static void *
begin_context(const struct irdma_qp *qp, uint32_t initiator_depth, uint32_t responder_depth)
{
	void *context = irdma_begin_context(qp);

	irdma_put_read_depths(context, initiator_depth, responder_depth);
	irdma_put(context, IRDMAQPC_IWARPMODE, 1);
	irdma_put(context, IRDMAQPC_DDP_VER, 1);
	irdma_put(context, IRDMAQPC_RDMAP_VER, 1);
	irdma_put(context, IRDMAQPC_RTOMIN, MIN_TIMEOUT);
	irdma_put(context, IRDMAQPC_Q2ADDR, (qp->dma.iova + irdma_qp_buffer(qp)) >> IRDMA_Q2_SHIFT);
	irdma_put(context, IRDMAQPC_EXCEPTION_LAN_QUEUE, IRDMA_IEQ_ID);
	irdma_put(context, IRDMAQPC_GEN1_SRCMACADDRIDX, irdma_iwarp(qp->path.hw.qp.dev)->mac_index);
	return context;
}

static void
put_path(void *context, const struct rnic_tcp_state *tcp, uint32_t neighbour)
{
	irdma_put(context, IRDMAQPC_IPV4, rnic_addr_is_ipv4(&tcp->peer));
	irdma_put_ip(context, IRDMAQPC_LOCAL_IPADDR_AT, &tcp->local);
	irdma_put_ip(context, IRDMAQPC_DESTIPADDR_AT, &tcp->peer);
	irdma_put(context, IRDMAQPC_SRCPORTNUM, tcp->local.port);
	irdma_put(context, IRDMAQPC_DESTPORTNUM, tcp->peer.port);
	irdma_put(context, IRDMAQPC_ARPIDX, neighbour);
	irdma_put(context, IRDMAQPC_VLANTAG, tcp->eth.vlan_tci);
	irdma_put(context, IRDMAQPC_INSERTVLANTAG, tcp->eth.vlan_tci != 0);
	irdma_put(context, IRDMAQPC_TTL, tcp->hop_limit);
	irdma_put(context, IRDMAQPC_TOS, tcp->traffic_class);
}

static void
put_tcp(void *context, const struct rnic_tcp_state *tcp)
{
	irdma_put(context, IRDMAQPC_TCPSTATE, IRDMA_TCP_STATE_ESTABLISHED);
	irdma_put(context, IRDMAQPC_SNDMSS, tcp->mss);
	irdma_put(context, IRDMAQPC_WSCALE, 1);
	irdma_put(context, IRDMAQPC_SNDSCALE, tcp->send_scale);
	irdma_put(context, IRDMAQPC_RCVSCALE, tcp->recv_scale);
	irdma_put(context, IRDMAQPC_SNDNXT, tcp->send_next);
	irdma_put(context, IRDMAQPC_SNDMAX, tcp->send_next);
	irdma_put(context, IRDMAQPC_SNDUNA, tcp->send_next);
	irdma_put(context, IRDMAQPC_SNDWL2, tcp->send_next);
	irdma_put(context, IRDMAQPC_RCVNXT, tcp->recv_next);
	irdma_put(context, IRDMAQPC_SNDWL1, tcp->recv_next);
	irdma_put(context, IRDMAQPC_SNDWND, tcp->send_window);
	irdma_put(context, IRDMAQPC_MAXSNDWND, tcp->send_window);
	irdma_put(context, IRDMAQPC_RCVWND, tcp->recv_window);
	irdma_put(context, IRDMAQPC_CWND, (uint64_t)FIRST_SEGMENTS * tcp->mss);
	irdma_put(context, IRDMAQPC_SSTHRESH, SLOW_START_THRESHOLD);
	irdma_put(context, IRDMAQPC_RTTVAR, RTT_VARIANCE);
	irdma_put(context, IRDMAQPC_REXMIT_THRESH, RETRANSMISSIONS);
	irdma_put(context, IRDMAQPC_DROPOOOSEG, 1);
	irdma_put(context, IRDMAQPC_IGNORE_TCP_OPT, 1);
	irdma_put(context, IRDMAQPC_IGNORE_TCP_UNS_OPT, 1);
}

int
irdma_iwarp_create_qp(struct irdma_qp *common)
{
	struct irdma_command command;

	common->type = IRDMA_QP_TYPE_IWARP;
	command = irdma_qp_command(common);
	begin_context(common, 1, 1);
	return irdma_qp_enter(common, IRDMA_QP_STATE_IDLE, &command, "make a QP");
}

/* The reply leaves through the SQ, so that the QP is ready for whatever answers it. */
static int
put_reply(struct irdma_iwarp_qp *qp, const struct rnic_iwcm_handover *handover)
{
	struct rnic_region *region = &qp->reply.region;
	void *reply = memcpy(irdma_iwarp_buffer(qp)->reply, handover->reply, handover->reply_size);
	int ret;

	*region = (struct rnic_region){.mr = {.addr = reply, .length = handover->reply_size},
				       .pd = qp->qp.path.hw.qp.pd};
	ret = irdma_mr_reg(region);
	if (ret < 0)
		return ret;
	qp->has_reply = true;
	irdma_put_opening(&qp->qp.path, IRDMA_OPEN_LSMM,
			  &(struct rnic_sge){reply, handover->reply_size, region->mr.lkey});
	return 0;
}

static void
give_back(struct irdma_iwarp_qp *qp)
{
	if (qp->has_reply)
		irdma_mr_dereg(&qp->reply.region, true);
	if (qp->has_neighbour)
		irdma_arp_give(irdma_card(qp->qp.path.hw.qp.dev), qp->neighbour);
	qp->has_reply = qp->has_neighbour = false;
}

static int
enter_rts(struct irdma_iwarp_qp *qp, const struct rnic_iwcm_handover *handover)
{
	const struct mpa_terms *terms = &handover->terms;
	struct irdma_command command = irdma_qp_command(&qp->qp);
	void *context = begin_context(&qp->qp, terms->initiator_depth, terms->responder_depth);

	put_path(context, &handover->tcp, qp->neighbour);
	put_tcp(context, &handover->tcp);
	/* Even where none was agreed: the responder may not send before it has had an FPDU. */
	if (!handover->reply)
		irdma_put_opening(&qp->qp.path,
				  terms->rtr == MPA_RTR_READ ? IRDMA_OPEN_READ : IRDMA_OPEN_WRITE,
				  NULL);
	irdma_put(&command, IRDMA_CQPSQ_QP_TOECTXVALID, 1);
	return irdma_qp_enter(&qp->qp, IRDMA_QP_STATE_RTS, &command, "start a QP");
}

int
irdma_iwarp_start_qp(struct rnic_qp *base, const struct rnic_iwcm_handover *handover,
		     const struct rnic_peer *peer)
{
	struct irdma_card *card = irdma_card(base->dev);
	struct irdma_iwarp_qp *qp = irdma_iwarp_qp(base);
	int ret;

	if (qp->qp.state != IRDMA_QP_STATE_IDLE)
		return IRDMA_FAIL(card, ECONNABORTED, "QP %u was closed while it connected",
				  base->num);
	ret = irdma_arp_take(card, handover->tcp.eth.dst, &qp->neighbour);
	qp->has_neighbour = ret == 0;
	ret = ret ?: (handover->reply ? put_reply(qp, handover) : 0) ?: enter_rts(qp, handover);
	if (ret < 0) {
		give_back(qp);
		return ret;
	}
	qp->tcp_open = true;
	/* An FPDU is looped back in one segment. */
	qp->stream.most = card->net.mtu - RNIC_TCP_SIZE -
			  (rnic_addr_is_ipv4(&card->net.ip) ? RNIC_IPV4_SIZE : RNIC_IPV6_SIZE);
	base->initiator_depth = handover->terms.initiator_depth;
	base->responder_depth = handover->terms.responder_depth;
	rnic_report_established(base, peer);
	return 0;
}

static void
let_go(struct irdma_iwarp_qp *qp)
{
	rnic_loop_cancel_timer(qp->qp.path.hw.qp.dev->loop, &qp->closing);
	rnic_iwcm_release(qp->conn);
	irdma_reassembly_fini(&qp->stream);
}

int
irdma_iwarp_halt_qp(struct irdma_qp *common)
{
	struct irdma_iwarp_qp *qp = irdma_iwarp_qp(&common->path.hw.qp);
	struct irdma_command command = irdma_qp_command(common);
	int ret;

	irdma_mark_failed_receive(common);
	irdma_put(&command, IRDMA_CQPSQ_QP_RESETCON, qp->tcp_open);
	irdma_put(&command, IRDMA_CQPSQ_QP_REMOVEHASHENTRY,
		  common->state != IRDMA_QP_STATE_IDLE && !qp->tcp_open);
	ret = irdma_qp_enter(common, IRDMA_QP_STATE_ERROR, &command, "stop a QP");
	qp->tcp_open = false;
	let_go(qp);
	return ret;
}

/* A card that fails releases its QPs without halting them. */
void
irdma_iwarp_forget_qp(struct irdma_qp *common)
{
	struct irdma_iwarp_qp *qp = irdma_iwarp_qp(&common->path.hw.qp);

	let_go(qp);
	give_back(qp);
}
