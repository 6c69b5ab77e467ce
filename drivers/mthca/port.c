/* SPDX-License-Identifier: BSD-3-Clause
 * The port: bringing its link up, asking the firmware what the subnet manager has made of it, and
 * addresses (Linux: mthca_query_port() and mthca_create_ah()).
 */

#include "mthca.h"
#include "wire/smp.h"

#define MAX_MTU         2048 /* Linux refuses more for a QP */
#define FIRST_GROUP_LID 0xc000
#define LANE_MBIT       2000 /* of data, at single rate */
#define AV_MAX_MESSAGE  3    /* 2 KiB */

int
mthca_port_start(struct mthca_hca *hca)
{
	void *inbox = mthca_new_inbox(hca);
	int ret;

	mthca_put(inbox, MTHCA_IB_MTU, mthca_limit(hca, MTHCA_LIM_MTU));
	mthca_put(inbox, MTHCA_IB_PORT_WIDTH, mthca_limit(hca, MTHCA_LIM_PORT_WIDTH));
	mthca_put(inbox, MTHCA_IB_VLS, mthca_limit(hca, MTHCA_LIM_VLS));
	mthca_put(inbox, MTHCA_IB_GIDS, 1U << mthca_limit(hca, MTHCA_LIM_LOG_GIDS));
	mthca_put(inbox, MTHCA_IB_PKEYS, 1U << mthca_limit(hca, MTHCA_LIM_LOG_PKEYS));
	ret = MTHCA_CALL(hca, INIT_IB, hca->inbox_iova, .modifier = hca->port.number);
	hca->port.started = ret == 0;
	return ret;
}

void
mthca_port_stop(struct mthca_hca *hca)
{
	if (hca->port.started)
		MTHCA_TAKE_BACK(hca, CLOSE_IB, .modifier = hca->port.number);
}

/* We ask the firmware's agent as a subnet manager would. */
static int
query(struct mthca_hca *hca, uint16_t attribute, uint32_t modifier, void *data, size_t length)
{
	const struct rnic_smp *answer = hca->outbox;
	int ret;

	*(struct rnic_smp *)mthca_new_inbox(hca) = (struct rnic_smp){
		RNIC_SMP_VERSION,
		RNIC_SMP_LID_ROUTED,
		RNIC_SMP_VERSION,
		RNIC_SMP_GET,
		.attribute = htobe16(attribute),
		.modifier = htobe32(modifier),
	};
	ret = MTHCA_CALL(hca, MAD_IFC, hca->inbox_iova, hca->outbox_iova, hca->port.number,
			 MTHCA_MAD_IGNORE_MKEY | MTHCA_MAD_IGNORE_BKEY);
	if (ret < 0)
		return ret;
	if (answer->status)
		return MTHCA_FAIL(hca, EIO, "the firmware does not describe port %u (status 0x%x)",
				  hca->port.number, be16toh(answer->status));
	memcpy(data, answer->data, length);
	return 0;
}

static uint32_t
link_mbit(const struct rnic_port_info *info)
{
	static const uint8_t lanes[] = {[1] = 1, [2] = 4, [4] = 8, [8] = 12};

	return (info->width < RTE_DIM(lanes) ? lanes[info->width] : 0) *
	       (info->speed_enabled >> 4) * LANE_MBIT;
}

int
mthca_port_refresh(struct mthca_hca *hca)
{
	struct mthca_port *port = &hca->port;
	struct rnic_port_info info = {0};
	uint32_t mtu = rnic_ib_mtu_bytes(mthca_limit(hca, MTHCA_LIM_MTU));
	bool active;
	int ret = query(hca, RNIC_SMP_PORT_INFO, port->number, &info, sizeof(info))
			  ?: query(hca, RNIC_SMP_GUID_INFO, 0, port->gid + sizeof(info.gid_prefix),
				   sizeof(port->gid) - sizeof(info.gid_prefix));

	port->stale = ret < 0;
	if (ret < 0)
		return ret;
	memcpy(port->gid, info.gid_prefix, sizeof(info.gid_prefix));
	port->lid = be16toh(info.lid);
	port->manager_lid = be16toh(info.manager_lid);
	port->manager_sl = info.mtu_sl & 0xf;
	active = (info.speeds_state & 0xf) == RNIC_PORT_ACTIVE;
	if (active)
		mtu = rnic_ib_mtu_bytes(info.mtu_sl >> 4) ?: mtu;
	hca->hw.dev.info.mtu = RTE_MIN(mtu, (uint32_t)MAX_MTU);
	rnic_report_link(&hca->hw.dev, active, active ? link_mbit(&info) : 0);
	return 0;
}

int
mthca_check_peer(struct mthca_hca *hca, const struct rnic_endpoint *peer)
{
	if (peer->lid == 0)
		return MTHCA_FAIL(hca, EINVAL,
				  "the peer's endpoint has no LID; take endpoints once the link is "
				  "up, which needs a subnet manager such as opensm");
	if (peer->lid >= FIRST_GROUP_LID || peer->qp_num > RNIC_IB_24_BITS)
		return MTHCA_FAIL(hca, EINVAL, "LID 0x%x and QP 0x%x do not name a QP of one port",
				  peer->lid, peer->qp_num);
	return 0;
}

void
mthca_qp_endpoint(struct rnic_qp *qp, struct rnic_endpoint *endpoint)
{
	const struct mthca_port *port = &mthca_hca(qp->dev)->port;

	memcpy(endpoint->gid, port->gid, sizeof(endpoint->gid));
	endpoint->lid = port->lid;
}

/* Within a subnet the LID is enough, so datagrams have no GRH. */
int
mthca_ah_create(struct rnic_ah *base)
{
	struct mthca_hca *hca = mthca_hca(base->pd->dev);
	void *av = container_of(base, struct mthca_ah, ah)->av;

	mthca_put(av, MTHCA_AV_PORT, hca->port.number);
	mthca_put(av, MTHCA_AV_PD, mthca_pd_number(base->pd));
	mthca_put(av, MTHCA_AV_DLID, base->peer.lid);
	mthca_put(av, MTHCA_AV_MAX_MESSAGE, AV_MAX_MESSAGE);
	mthca_put(av, MTHCA_AV_DGID_LOW, MTHCA_AV_NO_DGID);
	return mthca_check_peer(hca, &base->peer);
}
