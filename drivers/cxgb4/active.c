/* SPDX-License-Identifier: BSD-3-Clause
 * Connecting to a listener.
 */

#include "conn.h"

/* The card remembers closed connections for a while, and then refuses their pair of ports. */
#define PORT_RETRIES 8

static void
open_tcp(struct cxgb4_conn *conn)
{
	struct cxgb4_conns *conns = conn->adapter->conns;

	cxgb4_conn_enter(conn, CXGB4_CONN_ROUTING, 0);
	if (rnic_ids_take(&conns->atids, &conn->atid) < 0) {
		cxgb4_conn_give_up(conn, -ENOBUFS,
				   "the card is opening too many connections at once");
		return;
	}
	conns->by_atid[conn->atid] = conn;
	cxgb4_conn_enter(conn, CXGB4_CONN_OPENING, 0);
	cxgb4_tcp_open(conn);
}

/* Starts again from another port. */
static void
reopen_tcp(struct cxgb4_conn *conn)
{
	uint16_t old = conn->local.port;

	if (cxgb4_take_port(conn->adapter, &conn->local.port) == 0)
		rnic_slots_give(&conn->adapter->conns->ports, old);
	open_tcp(conn);
}

static void
routed(struct cxgb4_route *route, int error)
{
	struct cxgb4_conn *conn = container_of(route, struct cxgb4_conn, route);

	if (error == 0)
		open_tcp(conn);
	else if (error != -EHOSTUNREACH)
		cxgb4_conn_give_up(conn, error, "the card has no entry for the next hop");
	else if (conn->adapter->hw.dev.info.link_up)
		cxgb4_conn_give_up(conn, error,
				   "neither the peer nor a gateway answers to its address; check "
				   "ip=, gateway= and vlan=");
	else
		cxgb4_conn_give_up(conn, error, "the link is down; check the cable and port=");
}

int
cxgb4_connect(struct rnic_qp *qp, const struct rnic_addr *peer, const struct rnic_conn_param *param)
{
	struct cxgb4_adapter *adapter = cxgb4_adapter(qp->dev);
	struct cxgb4_conn *conn = cxgb4_conn_create(adapter, peer);
	int ret;

	if (!conn)
		return -ENOMEM;
	conn->route.ready = routed;
	ret = cxgb4_take_port(adapter, &conn->local.port);
	conn->active = ret == 0;
	ret = ret ?: cxgb4_route_open(adapter, peer, &conn->route);
	if (ret < 0 && ret != -EINPROGRESS) {
		cxgb4_conn_bury(conn);
		return ret;
	}
	conn->handshake->offer = (struct mpa_offer){
		.revision = adapter->mpa_revision,
		.crc = true,
		.rtr = MPA_RTR_READ,
		.initiator_depth = param->initiator_depth,
		.responder_depth = param->responder_depth,
		.private_data = conn->handshake->out,
		.private_data_len = param->private_data_len,
	};
	if (param->private_data_len)
		memcpy(conn->handshake->out, param->private_data, param->private_data_len);
	cxgb4_conn_attach(conn, cxgb4_qp(qp));
	cxgb4_conn_enter(conn, CXGB4_CONN_ROUTING, param->timeout_ms);
	if (ret == 0)
		open_tcp(conn);
	return 0;
}

static struct cxgb4_conn *
find_opening(const struct cxgb4_adapter *adapter, uint32_t word)
{
	uint32_t atid = T4_GET(TID_TID, word);

	return atid < adapter->conns->atids.count ? adapter->conns->by_atid[atid] : NULL;
}

bool
cxgb4_active_established(struct cxgb4_adapter *adapter, uint32_t tid,
			 const struct cpl_establish *news)
{
	struct cxgb4_conn *conn = find_opening(adapter, be32toh(news->tos_tid));
	uint8_t request[MPA_MAX_FRAME];

	if (!conn || !cxgb4_conn_set_tid(conn, tid))
		return false;
	cxgb4_conn_drop_atid(conn);
	cxgb4_tcp_start(conn, news);
	cxgb4_conn_enter(conn, CXGB4_CONN_AWAITING_REPLY, 0);
	if (conn->qp)
		cxgb4_tcp_send(conn, request, mpa_request(&conn->handshake->offer, request));
	else
		cxgb4_conn_abort(conn);
	return true;
}

static bool
failure_has_tid(unsigned int status)
{
	return status > CPL_ERR_TCAM_FULL && status != CPL_ERR_CONN_EXIST &&
	       status != CPL_ERR_CONN_EXIST_SYNRECV;
}

static void
report_failure(struct cxgb4_conn *conn, unsigned int status)
{
	char reason[RNIC_REASON_SIZE];

	switch (status) {
	case CPL_ERR_CONN_RESET:
		cxgb4_conn_report(conn, RNIC_EVENT_REJECTED, -ECONNREFUSED,
				  "nothing listens there");
		break;
	case CPL_ERR_CONN_TIMEDOUT:
	case CPL_ERR_ARP_MISS:
		rnic_neigh_forget(conn->adapter->neigh, &conn->peer);
		cxgb4_conn_report(conn, RNIC_EVENT_UNREACHABLE,
				  status == CPL_ERR_ARP_MISS ? -EHOSTUNREACH : -ETIMEDOUT,
				  "the peer does not answer");
		break;
	case CPL_ERR_TCAM_FULL:
		cxgb4_conn_report(conn, RNIC_EVENT_UNREACHABLE, -ENOBUFS,
				  "the card's table of connections is full");
		break;
	default:
		snprintf(reason, sizeof(reason), "the card could not open a connection (status %u)",
			 status);
		cxgb4_conn_report(conn, RNIC_EVENT_UNREACHABLE, -EIO, reason);
	}
}

bool
cxgb4_active_failed(struct cxgb4_adapter *adapter, uint32_t tid,
		    const struct cpl_act_open_rpl *news)
{
	uint32_t word = be32toh(news->atid_status);
	unsigned int status = T4_GET(AOPEN_STATUS, word);
	struct cxgb4_conn *conn = find_opening(adapter, T4_GET(AOPEN_ATID, word));

	if (!conn)
		return false;
	if (cxgb4_is_advice(status)) {
		adapter->counters.retransmission_warnings++;
		return true;
	}
	cxgb4_conn_drop_atid(conn);
	if (failure_has_tid(status) && !cxgb4_conn_set_tid(conn, tid))
		return false;
	if (status == CPL_ERR_CONN_EXIST && conn->qp && conn->retries++ < PORT_RETRIES) {
		reopen_tcp(conn);
		return true;
	}
	report_failure(conn, status);
	cxgb4_conn_bury(conn);
	return true;
}

/* RFC 6581 lets an old responder close the connection when it sees revision 2. */
bool
cxgb4_retry_with_mpa_1(struct cxgb4_conn *conn)
{
	struct cxgb4_handshake *handshake = conn->handshake;

	if (conn->state != CXGB4_CONN_AWAITING_REPLY || handshake->offer.revision == 1 ||
	    handshake->in_size)
		return false;
	handshake->offer.revision = 1;
	cxgb4_conn_drop_tid(conn);
	reopen_tcp(conn);
	return true;
}

void
cxgb4_take_mpa_reply(struct cxgb4_conn *conn)
{
	struct cxgb4_handshake *handshake = conn->handshake;
	struct rnic_peer peer;
	struct rnic_closure rejected = {RNIC_EVENT_REJECTED, -ECONNREFUSED, .peer = &peer};
	const char *fault;

	if (handshake->frame.rejected) {
		cxgb4_describe_peer(conn, &peer);
		rnic_report_closed(&conn->qp->path.hw.qp, &rejected,
				   "the peer rejected the request");
		cxgb4_conn_abort(conn);
		return;
	}
	fault = mpa_conclude(&handshake->offer, &handshake->frame, &handshake->terms);
	if (fault)
		cxgb4_conn_give_up(conn, -EPROTO, fault);
	else if (cxgb4_reserve_ird(conn) < 0)
		cxgb4_conn_give_up(conn, -ENOSPC, rnic_last_error());
	else
		cxgb4_rdma_init(conn);
}
