/* SPDX-License-Identifier: BSD-3-Clause
 * A RoCE QP's context and states (Linux: irdma_modify_qp_roce() and irdma_sc_qp_setctx_roce()).
 * The card has its own ACK timeout and RNR timer, so those of a connection are not used.
 */

#include "base/addr.h"
#include "hw/qpc.h"
#include "roce.h"

/* Linux's constants. */
#define CONGESTION_WINDOW 0x400
#define ACK_CREDITS       0x1e
#define MIN_TIMEOUT       5
#define FIRST_RETRIES     2 /* until a connection says */
#define LIMIT_SEQUENCE    0xffff

static void
put_path(void *context, const struct irdma_roce *roce, const struct irdma_roce_qp *qp)
{
	const struct rnic_ib_path *path = &qp->agreed.path;

	irdma_reverse(RTE_PTR_ADD(context, IRDMAQPC_MACADDRESS_AT), path->src_mac, IRDMA_MAC_SIZE);
	irdma_put(context, IRDMAQPC_PKEY, RNIC_IB_DEFAULT_PKEY);
	irdma_put(context, IRDMAQPC_SNDMSS, qp->agreed.mtu);
	irdma_put(context, IRDMAQPC_SRCPORTNUM, rnic_roce_source_port(path));
	irdma_put(context, IRDMAQPC_DESTPORTNUM, RNIC_ROCE_UDP_PORT);
	if (!qp->has_neighbour)
		return;
	irdma_put(context, IRDMAQPC_IPV4, rnic_addr_is_ipv4(&path->dst));
	irdma_put_ip(context, IRDMAQPC_DESTIPADDR_AT, &path->dst);
	irdma_put_ip(context, IRDMAQPC_LOCAL_IPADDR_AT, &path->src);
	irdma_put(context, IRDMAQPC_ARPIDX, qp->neighbour);
	irdma_put(context, IRDMAQPC_REMENDPOINTIDX, qp->neighbour);
	irdma_put(context, IRDMAQPC_VLANTAG, path->vlan_tci);
	irdma_put(context, IRDMAQPC_INSERTVLANTAG, path->vlan_tci != 0);
	irdma_put(context, IRDMAQPC_TTL, path->hop_limit);
	irdma_put(context, IRDMAQPC_FLOWLABEL, path->flow_label);
	irdma_put(context, IRDMAQPC_TOS,
		  (path->traffic_class & ~RNIC_ECN_MASK) | (roce->dcqcn ? RNIC_ECN_CAPABLE : 0));
	irdma_put(context, IRDMAQPC_DCQCNENABLE, roce->dcqcn);
}

static void
put_transport(void *context, const struct irdma_roce_qp *qp)
{
	const struct rnic_ib_agreement *agreed = &qp->agreed;

	irdma_put(context, IRDMAQPC_QKEY, qp->qkey);
	irdma_put(context, IRDMAQPC_DESTQP, agreed->peer_qp_num);
	irdma_put(context, IRDMAQPC_EPSN, agreed->recv_psn);
	irdma_put(context, IRDMAQPC_PSNNXT, agreed->send_psn);
	irdma_put(context, IRDMAQPC_PSNMAX, agreed->send_psn);
	irdma_put(context, IRDMAQPC_PSNUNA, agreed->send_psn);
	irdma_put(context, IRDMAQPC_LSN, LIMIT_SEQUENCE);
	irdma_put(context, IRDMAQPC_CWNDROCE, CONGESTION_WINDOW);
	irdma_put(context, IRDMAQPC_ACKCREDITS, ACK_CREDITS);
	irdma_put(context, IRDMAQPC_RTOMIN, MIN_TIMEOUT);
	irdma_put(context, IRDMAQPC_REXMIT_THRESH, agreed->retry_count);
	irdma_put(context, IRDMAQPC_RNRNAK_THRESH, agreed->rnr_retry);
	irdma_put_read_depths(context, agreed->initiator_depth, agreed->responder_depth);
}

static int
enter(struct irdma_roce_qp *qp, enum irdma_qp_state state, const char *purpose)
{
	const struct rnic_qp *base = &qp->qp.path.hw.qp;
	struct irdma_command command = irdma_qp_command(&qp->qp);
	void *context = irdma_begin_context(&qp->qp);

	irdma_put(context, IRDMAQPC_PRIVEN, base->num == RNIC_IB_QP_GSI);
	irdma_put(context, IRDMAQPC_UDPRIVCQENABLE, base->num == RNIC_IB_QP_GSI);
	put_path(context, irdma_roce(base->dev), qp);
	put_transport(context, qp);
	return irdma_qp_enter(&qp->qp, state, &command, purpose);
}

int
irdma_roce_create_qp(struct irdma_qp *common)
{
	struct rnic_qp *base = &common->path.hw.qp;
	struct irdma_roce_qp *qp = irdma_roce_qp(base);
	bool datagram = base->conf.type == RNIC_QP_UD;
	int ret;

	common->type = datagram ? IRDMA_QP_TYPE_ROCE_UD : IRDMA_QP_TYPE_ROCE_RC;
	qp->qkey = datagram ? base->conf.qkey : 0;
	qp->agreed = (struct rnic_ib_agreement){
		.path = irdma_roce(base->dev)->path,
		.send_psn = base->psn,
		.mtu = base->dev->info.mtu,
		.initiator_depth = base->dev->info.max_initiator_depth,
		.responder_depth = base->dev->info.max_responder_depth,
		.retry_count = FIRST_RETRIES,
		.rnr_retry = FIRST_RETRIES,
	};
	ret = enter(qp, IRDMA_QP_STATE_IDLE, "make a QP");
	if (ret < 0 || !datagram)
		return ret;
	return enter(qp, IRDMA_QP_STATE_RTR, "start a QP") ?: irdma_roce_start_sending(base);
}

int
irdma_roce_start_receiving(struct rnic_qp *base, const struct rnic_ib_agreement *agreed)
{
	struct irdma_roce *roce = irdma_roce(base->dev);
	struct irdma_roce_qp *qp = irdma_roce_qp(base);
	int ret;

	if (qp->qp.state != IRDMA_QP_STATE_IDLE)
		return IRDMA_FAIL(&roce->card, ECONNABORTED, "QP %u was closed while it connected",
				  base->num);
	ret = irdma_arp_take(&roce->card, agreed->path.dst_mac, &qp->neighbour);
	if (ret < 0)
		return ret;
	qp->has_neighbour = true;
	qp->agreed = *agreed;
	base->path_mtu = agreed->mtu;
	ret = enter(qp, IRDMA_QP_STATE_RTR, "start a QP");
	if (ret < 0)
		irdma_roce_forget_qp(&qp->qp);
	return ret;
}

int
irdma_roce_start_sending(struct rnic_qp *qp)
{
	return enter(irdma_roce_qp(qp), IRDMA_QP_STATE_RTS, "start a QP");
}

int
irdma_roce_set_qkey(struct rnic_qp *base, uint32_t qkey)
{
	struct irdma_roce_qp *qp = irdma_roce_qp(base);
	int ret;

	qp->qkey = qkey;
	ret = qp->qp.state == IRDMA_QP_STATE_RTS ? enter(qp, IRDMA_QP_STATE_RTS, "change a Q_Key")
						 : 0;
	if (ret < 0)
		qp->qkey = base->conf.qkey;
	return ret;
}

/* The peer is told afterwards, so that the QP's last acknowledgement goes first. */
int
irdma_roce_halt_qp(struct irdma_qp *common)
{
	struct irdma_roce_qp *qp = irdma_roce_qp(&common->path.hw.qp);
	int ret = enter(qp, IRDMA_QP_STATE_ERROR, "stop a QP");

	rnic_ibcm_disconnect(qp->conn);
	return ret;
}

void
irdma_roce_forget_qp(struct irdma_qp *common)
{
	struct irdma_roce_qp *qp = irdma_roce_qp(&common->path.hw.qp);
	struct irdma_roce *roce = irdma_roce(common->path.hw.qp.dev);

	/* A card that fails releases its QPs without halting them. */
	if (common->path.hw.released)
		rnic_ibcm_disconnect(qp->conn);
	if (qp->has_neighbour)
		irdma_arp_give(&roce->card, qp->neighbour);
	qp->has_neighbour = false;
}
