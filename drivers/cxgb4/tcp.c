/* SPDX-License-Identifier: BSD-3-Clause
 * Requests to the card's TCP engine, with the options that iw_cxgb4 uses by default.
 */

#include <stdlib.h>

#include "conn.h"

#define RECV_WINDOW    (256 * 1024)
#define RECV_SCALE     3 /* the least with which that window can be told */
#define SEND_WINDOW    (128 * 1024)
#define TCP_HEADER     20
#define TIMESTAMP_SIZE 12
#define MIN_SEGMENT    128
#define SEGMENT_ALIGN  8

/* In a filter tuple, both the VLAN and the interface have 16 bits and then this. */
#define TUPLE_VALID    (1U << 16)
#define TUPLE_PF_SHIFT 7

static bool
is_ipv4(const struct cxgb4_adapter *adapter)
{
	return rnic_addr_is_ipv4(&adapter->net.ip);
}

static uint32_t
offload_queue(const struct cxgb4_adapter *adapter)
{
	return adapter->iq[CXGB4_IQ_OFFLOAD].abs_id;
}

uint32_t
cxgb4_tcp_headers(const struct cxgb4_adapter *adapter)
{
	return (is_ipv4(adapter) ? RNIC_IPV4_SIZE : RNIC_IPV6_SIZE) + TCP_HEADER;
}

/* The largest that fits, or the one before it if only that has a payload of whole 8 bytes. */
unsigned int
cxgb4_mtu_index(const uint16_t mtus[NMTUS], uint32_t mtu, uint32_t headers)
{
	unsigned int index = 0;

	while (index + 1 < NMTUS && mtus[index + 1] <= mtu)
		index++;
	if (index > 0 && (mtus[index] - headers) % SEGMENT_ALIGN != 0 &&
	    (mtus[index - 1] - headers) % SEGMENT_ALIGN == 0)
		index--;
	return index;
}

static __be64
option_0(const struct cxgb4_conn *conn)
{
	const struct cxgb4_adapter *adapter = conn->adapter;
	unsigned int mtu =
		cxgb4_mtu_index(adapter->res.mtus, conn->mtu, cxgb4_tcp_headers(adapter));

	return htobe64(
		OPT0_KEEP_ALIVE | OPT0_DELACK | T4_SET(OPT0_MSS_IDX, mtu) |
		T4_SET(OPT0_WND_SCALE, RECV_SCALE) | T4_SET(OPT0_L2T_IDX, conn->route.index) |
		T4_SET(OPT0_SMAC_SEL, adapter->port.smt_index) |
		T4_SET(OPT0_DSCP, adapter->net.dscp) | T4_SET(OPT0_RCV_BUFSIZ, RECV_WINDOW >> 10) |
		T4_SET(OPT0_ULP_MODE, ULP_MODE_TCPDDP) | T4_SET(OPT0_TX_CHAN, adapter->port.index));
}

static __be32
option_2(const struct cxgb4_adapter *adapter)
{
	return htobe32(OPT2_T5_OPT_2_VALID | OPT2_WND_SCALE_EN | OPT2_T5_ISS |
		       T4_SET(OPT2_CONG_CNTRL, CONG_ALG_TAHOE) | OPT2_RSS_QUEUE_VALID |
		       T4_SET(OPT2_RSS_QUEUE, offload_queue(adapter)));
}

/* Random, but for the low bits, which are Linux's. */
static __be32
first_sequence_number(void)
{
	return htobe32((arc4random() & ~7U) + 3);
}

/* The fields by which the card finds the connection of a frame (cxgb4_select_ntuple()). */
static __be64
filter_tuple(const struct cxgb4_conn *conn)
{
	const struct cxgb4_adapter *adapter = conn->adapter;
	const struct cxgb4_port *port = &adapter->port;
	uint32_t vnic =
		port->vin | adapter->pf << TUPLE_PF_SHIFT | (port->vin_valid ? TUPLE_VALID : 0);
	const struct {
		uint32_t field, bits, value;
	} fields[] = {
		{TP_FT_FCOE, 1, 0},
		{TP_FT_PORT, 3, conn->route.port},
		{TP_FT_VNIC_ID, 17, adapter->res.filters_by_vnic ? vnic : 0},
		{TP_FT_VLAN, 17, adapter->net.vlan ? TUPLE_VALID | adapter->net.vlan : 0},
		{TP_FT_TOS, 8, 0},
		{TP_FT_PROTOCOL, 8, IPPROTO_TCP},
	};
	unsigned int shift = 0;
	uint64_t tuple = 0;

	for (size_t i = 0; i < RTE_DIM(fields); i++) {
		if (adapter->res.filter_mode & fields[i].field) {
			tuple |= (uint64_t)fields[i].value << shift;
			shift += fields[i].bits;
		}
	}
	return htobe64(T4_SET(FILTER_TUPLE, tuple));
}

/* What both forms of an active open have. A T6 takes 8 more bytes, which stay zero. */
#define OPEN_REQUEST(conn, opcode, size)                                                           \
	.wr = CXGB4_TP_WR(size, 0),                                                                \
	.ot = CXGB4_OT(opcode, T4_SET(TID_QID, offload_queue((conn)->adapter)) | (conn)->atid),    \
	.local_port = htobe16((conn)->local.port), .peer_port = htobe16((conn)->peer.port),        \
	.opt0 = option_0(conn), .iss = first_sequence_number(), .opt2 = option_2((conn)->adapter), \
	.params = filter_tuple(conn)

void
cxgb4_tcp_open(const struct cxgb4_conn *conn)
{
	size_t t6_extra = sizeof(struct cpl_t6_act_open_req) - sizeof(struct cpl_t5_act_open_req);
	size_t size = conn->adapter->chip == CHELSIO_T6 ? t6_extra : 0;
	union {
		uint8_t bytes[sizeof(struct cpl_t5_act_open_req6) + 8];
		struct cpl_t5_act_open_req v4;
		struct cpl_t5_act_open_req6 v6;
	} req = {{0}};

	if (is_ipv4(conn->adapter)) {
		size += sizeof(req.v4);
		req.v4 = (struct cpl_t5_act_open_req){OPEN_REQUEST(conn, CPL_ACT_OPEN_REQ, size)};
		req.v4.local_ip = rnic_addr_ipv4(&conn->local);
		req.v4.peer_ip = rnic_addr_ipv4(&conn->peer);
	} else {
		size += sizeof(req.v6);
		req.v6 = (struct cpl_t5_act_open_req6){OPEN_REQUEST(conn, CPL_ACT_OPEN_REQ6, size)};
		memcpy(req.v6.local_ip, conn->local.ip, sizeof(req.v6.local_ip));
		memcpy(req.v6.peer_ip, conn->peer.ip, sizeof(req.v6.peer_ip));
	}
	cxgb4_post(conn->adapter, CXGB4_EQ_CONTROL, &req, size);
}

void
cxgb4_tcp_accept(const struct cxgb4_conn *conn)
{
	struct cpl_t5_pass_accept_rpl req = {
		.wr = CXGB4_TP_WR(sizeof(req), conn->tid),
		.ot = CXGB4_OT(CPL_PASS_ACCEPT_RPL, conn->tid),
		.opt2 = option_2(conn->adapter),
		.opt0 = option_0(conn),
		.iss = first_sequence_number(),
	};

	cxgb4_post(conn->adapter, CXGB4_EQ_CONTROL, &req, sizeof(req));
}

static uint32_t
segment_size(const struct cxgb4_adapter *adapter, uint16_t options)
{
	int size = adapter->res.mtus[T4_GET(TCPOPT_MSS, options)] -
		   (int)cxgb4_tcp_headers(adapter) - (options & TCPOPT_TSTAMP ? TIMESTAMP_SIZE : 0);

	return RTE_MAX(size, MIN_SEGMENT);
}

void
cxgb4_tcp_start(struct cxgb4_conn *conn, const struct cpl_establish *news)
{
	struct cxgb4_adapter *adapter = conn->adapter;
	uint16_t options = be16toh(news->tcp_opt);
	const uint32_t params[][2] = {
		{FW_FLOWC_MNEM_PFNVFN, T4_SET(FW_CMD_PFN, adapter->pf)},
		{FW_FLOWC_MNEM_CH, adapter->port.index},
		{FW_FLOWC_MNEM_PORT, adapter->port.index},
		{FW_FLOWC_MNEM_IQID, offload_queue(adapter)},
		{FW_FLOWC_MNEM_SNDNXT, be32toh(news->snd_isn)},
		{FW_FLOWC_MNEM_RCVNXT, be32toh(news->rcv_isn)},
		{FW_FLOWC_MNEM_SNDBUF, SEND_WINDOW},
		{FW_FLOWC_MNEM_MSS, segment_size(adapter, options)},
		{FW_FLOWC_MNEM_RCV_SCALE, T4_GET(TCPOPT_SND_WSCALE, options)},
		{FW_FLOWC_MNEM_SCHEDCLASS, 0}, /* the VLAN's priority, if there is a VLAN */
	};
	uint32_t count = RTE_DIM(params) - !adapter->net.vlan;
	size_t size =
		offsetof(struct fw_flowc_wr, mnemval) + count * sizeof(struct fw_flowc_mnemval);
	struct fw_flowc_wr wr = {
		.wr.hi =
			htobe32(T4_SET(FW_WR_OP, FW_FLOWC_WR) | T4_SET(FW_FLOWC_WR_NPARAMS, count)),
		.wr.lo = htobe32(T4_SET(FW_WR_FLOWID, conn->tid) | T4_LEN16(size)),
	};

	for (uint32_t i = 0; i < count; i++)
		wr.mnemval[i] =
			(struct fw_flowc_mnemval){params[i][0], .val = htobe32(params[i][1])};
	conn->send_seq = be32toh(news->snd_isn);
	conn->recv_seq = be32toh(news->rcv_isn);
	adapter->counters.connections_opened++;
	cxgb4_post(adapter, CXGB4_EQ_OFFLOAD, &wr, size);
}

void
cxgb4_tcp_send(struct cxgb4_conn *conn, const void *data, size_t length)
{
	size_t size = sizeof(struct fw_ofld_tx_data_wr) + length;
	struct {
		struct fw_ofld_tx_data_wr head;
		uint8_t data[T4_MAX(FW_WR_IMMDLEN)];
	} wr = {{
		.wr.hi = htobe32(T4_SET(FW_WR_OP, FW_OFLD_TX_DATA_WR) | FW_WR_COMPL |
				 T4_SET(FW_WR_IMMDLEN, length)),
		.wr.lo = htobe32(T4_SET(FW_WR_FLOWID, conn->tid) | T4_LEN16(size)),
		.plen = htobe32(length),
		.tunnel_to_proxy = htobe32(FW_OFLD_TX_DATA_WR_FLUSH | FW_OFLD_TX_DATA_WR_SHOVE),
	}};

	memcpy(wr.data, data, length);
	conn->send_seq += length;
	cxgb4_post(conn->adapter, CXGB4_EQ_OFFLOAD, &wr, size);
}

void
cxgb4_tcp_consumed(struct cxgb4_conn *conn, uint32_t length)
{
	struct cpl_rx_data_ack req = {
		.wr = CXGB4_TP_WR(sizeof(req), conn->tid),
		.ot = CXGB4_OT(CPL_RX_DATA_ACK, conn->tid),
		.credit_dack = htobe32(RX_DACK_CHANGE | RX_FORCE_ACK | T4_SET(RX_CREDITS, length)),
	};

	conn->recv_seq += length;
	cxgb4_post(conn->adapter, CXGB4_EQ_CONTROL, &req, sizeof(req));
}

static void
post_bare(struct cxgb4_adapter *adapter, enum cxgb4_eq_kind kind, enum cpl_opcode opcode,
	  uint32_t tid)
{
	struct cpl_req req = {.wr = CXGB4_TP_WR(sizeof(req), tid), .ot = CXGB4_OT(opcode, tid)};

	cxgb4_post(adapter, kind, &req, sizeof(req));
}

void
cxgb4_tcp_shutdown(const struct cxgb4_conn *conn)
{
	post_bare(conn->adapter, CXGB4_EQ_OFFLOAD, CPL_CLOSE_CON_REQ, conn->tid);
}

void
cxgb4_tcp_release(struct cxgb4_adapter *adapter, uint32_t tid)
{
	post_bare(adapter, CXGB4_EQ_CONTROL, CPL_TID_RELEASE, tid);
}

void
cxgb4_tcp_abort(const struct cxgb4_conn *conn, bool as_reply)
{
	struct cpl_abort req = {
		.wr = CXGB4_TP_WR(sizeof(req), conn->tid),
		.ot = CXGB4_OT(as_reply ? CPL_ABORT_RPL : CPL_ABORT_REQ, conn->tid),
		.cmd = as_reply ? CPL_ABORT_NO_RST : CPL_ABORT_SEND_RST,
	};

	cxgb4_post(conn->adapter, CXGB4_EQ_OFFLOAD, &req, sizeof(req));
}

/* What both forms of a passive open have. */
#define LISTEN_REQUEST(adapter, opcode, size, stid, number)                                      \
	.wr = CXGB4_TP_WR(size, 0), .ot = CXGB4_OT(opcode, stid), .local_port = htobe16(number), \
	.opt0 = htobe64(T4_SET(OPT0_TX_CHAN, (adapter)->port.index)),                            \
	.opt1 = htobe64(T4_SET(OPT1_CONN_POLICY, CPL_CONN_POLICY_ASK) | OPT1_SYN_RSS_ENABLE |    \
			T4_SET(OPT1_SYN_RSS_QUEUE, offload_queue(adapter)))

int
cxgb4_tcp_listen(struct cxgb4_adapter *adapter, uint32_t stid, uint16_t port)
{
	struct cpl_pass_open_req v4 = {
		LISTEN_REQUEST(adapter, CPL_PASS_OPEN_REQ, sizeof(v4), stid, port),
		.local_ip = rnic_addr_ipv4(&adapter->net.ip),
	};
	struct cpl_pass_open_req6 v6 = {
		LISTEN_REQUEST(adapter, CPL_PASS_OPEN_REQ6, sizeof(v6), stid, port),
	};

	if (is_ipv4(adapter))
		return cxgb4_call_for(adapter, CXGB4_COOKIE(SERVER, stid), &v4, sizeof(v4));
	memcpy(v6.local_ip, adapter->net.ip.ip, sizeof(v6.local_ip));
	return cxgb4_call_for(adapter, CXGB4_COOKIE(SERVER, stid), &v6, sizeof(v6));
}

int
cxgb4_tcp_unlisten(struct cxgb4_adapter *adapter, uint32_t stid)
{
	struct cpl_close_listsvr_req req = {
		.wr = CXGB4_TP_WR(sizeof(req), 0),
		.ot = CXGB4_OT(CPL_CLOSE_LISTSRV_REQ, stid),
		.reply_ctrl = htobe16(T4_SET(LISTSVR_IPV6, !is_ipv4(adapter)) |
				      T4_SET(LISTSVR_QUEUENO, offload_queue(adapter))),
	};

	return cxgb4_call_for(adapter, CXGB4_COOKIE(SERVER, stid), &req, sizeof(req));
}
