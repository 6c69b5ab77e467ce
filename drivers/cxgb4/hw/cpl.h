/* SPDX-License-Identifier: BSD-3-Clause
 * CPL messages to and from the TCP engine (cxgb4/t4_msg.h; their use: iw_cxgb4/cm.c).
 *
 * A request begins with its FW_TP_WR header. A message to the host follows the rss_header of its
 * ingress entry; if it has a payload, both are in a free-list buffer. CPL_RX_PKT differs: it is
 * in the entry and its frame in the buffer.
 */
#ifndef CXGB4_HW_CPL_H
#define CXGB4_HW_CPL_H

#include "wr.h"

enum cpl_opcode {
	/* On a control queue. */
	CPL_PASS_OPEN_REQ = 0x01,
	CPL_PASS_ACCEPT_RPL = 0x02,
	CPL_ACT_OPEN_REQ = 0x03,
	CPL_CLOSE_LISTSRV_REQ = 0x09,
	CPL_RX_DATA_ACK = 0x0d,
	CPL_L2T_WRITE_REQ = 0x12,
	CPL_TID_RELEASE = 0x1a,
	CPL_PASS_OPEN_REQ6 = 0x81,
	CPL_ACT_OPEN_REQ6 = 0x83,
	/* On an offload queue, in order with the connection's data. */
	CPL_CLOSE_CON_REQ = 0x08,
	CPL_ABORT_REQ = 0x0a,
	CPL_ABORT_RPL = 0x0b,
	/* On an Ethernet queue. */
	CPL_TX_PKT_LSO = 0xed,
	CPL_TX_PKT_XT = 0xee,
	/* To the host. */
	CPL_CLOSE_LISTSRV_RPL = 0x20,
	CPL_L2T_WRITE_RPL = 0x23,
	CPL_PASS_OPEN_RPL = 0x24,
	CPL_ACT_OPEN_RPL = 0x25,
	CPL_PEER_CLOSE = 0x26,
	CPL_ABORT_REQ_RSS = 0x2b,
	CPL_ABORT_RPL_RSS = 0x2d,
	CPL_CLOSE_CON_RPL = 0x32,
	CPL_RX_DATA = 0x39,
	CPL_RX_PKT = 0x3b,
	CPL_ACT_ESTABLISH = 0x40,
	CPL_PASS_ESTABLISH = 0x41,
	CPL_PASS_ACCEPT_REQ = 0x44,
	CPL_RDMA_TERMINATE = 0xa2,
	CPL_SGE_EGR_UPDATE = 0xa5,
	CPL_FW4_MSG = 0xc0,
	CPL_FW4_ACK = 0xc3,
	CPL_FW6_MSG = 0xe0,
};

enum cpl_error {
	CPL_ERR_NONE = 0,
	/* An active open that fails with one of these five was given no connection id. */
	CPL_ERR_TCAM_PARITY = 1,
	CPL_ERR_TCAM_MISS = 2,
	CPL_ERR_TCAM_FULL = 3,
	CPL_ERR_CONN_EXIST_SYNRECV = 21,
	CPL_ERR_CONN_EXIST = 22,

	CPL_ERR_CONN_RESET = 20,
	CPL_ERR_ARP_MISS = 23,
	CPL_ERR_CONN_TIMEDOUT = 30,
	/* These three are advice only: the connection goes on, and they get no answer. */
	CPL_ERR_RTX_NEG_ADVICE = 35,
	CPL_ERR_PERSIST_NEG_ADVICE = 36,
	CPL_ERR_KEEPALV_NEG_ADVICE = 37,
};

/* Most messages start with the word "ot". */
#define CPL_OPCODE T4_FIELD(24, 8)
#define CPL_TID    T4_FIELD(0, 24)
#define TID_QID    T4_FIELD(14, 10) /* ACT_OPEN_REQ and L2T_WRITE_REQ: where to answer */
#define TID_TID    T4_FIELD(0, 14)

#define OPT0_MSS_IDX    T4_FIELD64(60, 4) /* in TP_MTU_TABLE_A */
#define OPT0_KEEP_ALIVE T4_FIELD64(54, 1)
#define OPT0_WND_SCALE  T4_FIELD64(50, 4)
#define OPT0_L2T_IDX    T4_FIELD64(36, 12)
#define OPT0_SMAC_SEL   T4_FIELD64(28, 8)
#define OPT0_DSCP       T4_FIELD64(22, 6)
#define OPT0_RCV_BUFSIZ T4_FIELD64(12, 10) /* KiB */
#define OPT0_ULP_MODE   T4_FIELD64(8, 4)
#define OPT0_DELACK     T4_FIELD64(5, 1)
#define OPT0_TX_CHAN    T4_FIELD64(2, 2)
#define ULP_MODE_TCPDDP 5 /* what an iWARP connection starts in */

#define OPT1_CONN_POLICY    T4_FIELD64(22, 2)
#define OPT1_SYN_RSS_QUEUE  T4_FIELD64(2, 10)
#define OPT1_SYN_RSS_ENABLE T4_FIELD64(0, 1)
#define CPL_CONN_POLICY_ASK 1

#define OPT2_T5_OPT_2_VALID  T4_FIELD(31, 1)
#define OPT2_SACK_EN         T4_FIELD(30, 1)
#define OPT2_TSTAMPS_EN      T4_FIELD(29, 1)
#define OPT2_WND_SCALE_EN    T4_FIELD(28, 1)
#define OPT2_T5_ISS          T4_FIELD(18, 1) /* the request holds the first sequence number */
#define OPT2_CONG_CNTRL      T4_FIELD(14, 2)
#define OPT2_RSS_QUEUE_VALID T4_FIELD(10, 1)
#define OPT2_RSS_QUEUE       T4_FIELD(0, 10)
#define CONG_ALG_TAHOE       1

/* The start of every request, and all of CPL_CLOSE_CON_REQ and CPL_TID_RELEASE. */
struct cpl_req {
	struct work_request_hdr wr;
	__be32 ot;
	__be32 rsvd;
};
T4_ASSERT_SIZE(cpl_req, 24);

/* CPL_PASS_OPEN_RPL, CPL_CLOSE_LISTSRV_RPL, CPL_ABORT_REQ_RSS and CPL_ABORT_RPL_RSS. */
struct cpl_status {
	__be32 ot;
	uint8_t rsvd[3];
	uint8_t status;
};
T4_ASSERT_SIZE(cpl_status, 8);

struct cpl_l2t_write_req {
	struct work_request_hdr wr;
	__be32 ot;
	__be16 params;
	__be16 l2t_idx;
	__be16 vlan;
	uint8_t dst_mac[6];
};
T4_ASSERT_SIZE(cpl_l2t_write_req, 32);

#define L2T_SYNC_WR       T4_FIELD(12, 1) /* in ot, beside the index (cxgb4/l2t.c) */
#define L2T_W_NOREPLY     T4_FIELD(15, 1)
#define L2T_W_PORT        T4_FIELD(8, 4)
#define L2T_LOOPBACK_PORT 4 /* added to the port, for the card's own address */
#define L2T_SIZE          4096
#define CPL_L2T_VLAN_NONE 0xfff

struct cpl_l2t_write_rpl {
	__be32 ot;
	uint8_t status;
	uint8_t rsvd[3];
};
T4_ASSERT_SIZE(cpl_l2t_write_rpl, 8);

struct cpl_t5_act_open_req {
	struct work_request_hdr wr;
	__be32 ot;
	__be16 local_port;
	__be16 peer_port;
	__be32 local_ip;
	__be32 peer_ip;
	__be64 opt0;
	__be32 iss;
	__be32 opt2;
	__be64 params;
};
T4_ASSERT_SIZE(cpl_t5_act_open_req, 56);

#define FILTER_TUPLE T4_FIELD64(24, 40) /* in params; laid out by TP_VLAN_PRI_MAP_A */

struct cpl_t6_act_open_req {
	struct cpl_t5_act_open_req t5;
	__be32 rsvd2;
	__be32 opt3;
};
T4_ASSERT_SIZE(cpl_t6_act_open_req, 64);

/* A T6's is followed by rsvd2 and opt3. The local address must be in the CLIP table. */
struct cpl_t5_act_open_req6 {
	struct work_request_hdr wr;
	__be32 ot;
	__be16 local_port;
	__be16 peer_port;
	uint8_t local_ip[16];
	uint8_t peer_ip[16];
	__be64 opt0;
	__be32 iss;
	__be32 opt2;
	__be64 params;
};
T4_ASSERT_SIZE(cpl_t5_act_open_req6, 80);

/* Comes only on failure. */
struct cpl_act_open_rpl {
	__be32 ot;
	__be32 atid_status;
};
T4_ASSERT_SIZE(cpl_act_open_rpl, 8);

#define AOPEN_ATID   T4_FIELD(8, 24)
#define AOPEN_STATUS T4_FIELD(0, 8)

/* CPL_ACT_ESTABLISH and CPL_PASS_ESTABLISH. Sequence numbers are those of the first data. */
struct cpl_establish {
	__be32 ot;
	__be32 rsvd;
	__be32 tos_tid;
	__be16 mac_idx;
	__be16 tcp_opt;
	__be32 snd_isn;
	__be32 rcv_isn;
};
T4_ASSERT_SIZE(cpl_establish, 24);

#define PASS_OPEN_TOS     T4_FIELD(24, 8)
#define PASS_OPEN_TID     T4_FIELD(0, 24) /* the listener, or CPL_TID of the active open */
#define TCPOPT_MSS        T4_FIELD(12, 4) /* in TP_MTU_TABLE_A */
#define TCPOPT_SND_WSCALE T4_FIELD(8, 4)
#define TCPOPT_TSTAMP     T4_FIELD(7, 1)
#define TCPOPT_WSCALE_OK  T4_FIELD(5, 1)

struct cpl_pass_open_req {
	struct work_request_hdr wr;
	__be32 ot;
	__be16 local_port;
	__be16 peer_port;
	__be32 local_ip;
	__be32 peer_ip;
	__be64 opt0;
	__be64 opt1;
};
T4_ASSERT_SIZE(cpl_pass_open_req, 48);

struct cpl_pass_open_req6 {
	struct work_request_hdr wr;
	__be32 ot;
	__be16 local_port;
	__be16 peer_port;
	uint8_t local_ip[16];
	uint8_t peer_ip[16];
	__be64 opt0;
	__be64 opt1;
};
T4_ASSERT_SIZE(cpl_pass_open_req6, 72);

struct cpl_close_listsvr_req {
	struct work_request_hdr wr;
	__be32 ot;
	__be16 reply_ctrl;
	__be16 rsvd;
};
T4_ASSERT_SIZE(cpl_close_listsvr_req, 24);

#define LISTSVR_NO_REPLY T4_FIELD(15, 1)
#define LISTSVR_IPV6     T4_FIELD(14, 1)
#define LISTSVR_QUEUENO  T4_FIELD(0, 10)

/* The SYN's headers follow. The answer is CPL_PASS_ACCEPT_RPL, or CPL_TID_RELEASE to refuse. */
struct cpl_pass_accept_req {
	__be32 ot;
	__be16 rsvd;
	__be16 len;
	__be32 hdr_len;
	__be16 vlan;
	__be16 l2info;
	__be32 tos_stid;
	__be16 mss;
	uint8_t wsf;
	uint8_t tcp_flags;
};
T4_ASSERT_SIZE(cpl_pass_accept_req, 24);

#define T5_ETH_HDR_LEN T4_FIELD(26, 5)
#define T5_IP_HDR_LEN  T4_FIELD(16, 10)
#define T5_TCP_HDR_LEN T4_FIELD(10, 6)
#define T6_ETH_HDR_LEN T4_FIELD(24, 8)
#define T6_IP_HDR_LEN  T4_FIELD(14, 10)
#define T6_TCP_HDR_LEN T4_FIELD(8, 6)
#define SYN_INTF       T4_FIELD(12, 4) /* in l2info: the port */
#define SYN_XACT_MATCH T4_FIELD(9, 1)

struct cpl_t5_pass_accept_rpl {
	struct work_request_hdr wr;
	__be32 ot;
	__be32 opt2;
	__be64 opt0;
	__be32 iss;
	__be32 rsvd;
};
T4_ASSERT_SIZE(cpl_t5_pass_accept_rpl, 40);

/* Stream data follows. */
struct cpl_rx_data {
	__be32 ot;
	__be16 rsvd;
	__be16 len;
	__be32 seq;
	__be16 urg;
	uint8_t flags;
	uint8_t status;
};
T4_ASSERT_SIZE(cpl_rx_data, 16);

struct cpl_rx_data_ack {
	struct work_request_hdr wr;
	__be32 ot;
	__be32 credit_dack;
};
T4_ASSERT_SIZE(cpl_rx_data_ack, 24);

#define RX_DACK_CHANGE T4_FIELD(31, 1)
#define RX_DACK_MODE   T4_FIELD(29, 2)
#define RX_FORCE_ACK   T4_FIELD(28, 1)
#define RX_CREDITS     T4_FIELD(0, 26)

/* The peer has acknowledged stream data. */
struct cpl_fw4_ack {
	__be32 ot;
	uint8_t credits; /* of work requests, in 16 bytes */
	uint8_t rsvd0[2];
	uint8_t seq_vld;
	__be32 snd_nxt;
	__be32 snd_una;
	__be64 rsvd1;
};
T4_ASSERT_SIZE(cpl_fw4_ack, 24);

struct cpl_close_con_rpl {
	struct cpl_status head;
	__be32 snd_nxt;
	__be32 rcv_nxt;
};
T4_ASSERT_SIZE(cpl_close_con_rpl, 16);

struct cpl_peer_close {
	__be32 ot;
	__be32 rcv_nxt;
};
T4_ASSERT_SIZE(cpl_peer_close, 8);

/* CPL_ABORT_REQ, and CPL_ABORT_RPL which answers CPL_ABORT_REQ_RSS. */
struct cpl_abort {
	struct work_request_hdr wr;
	__be32 ot;
	__be32 rsvd0;
	uint8_t rsvd1;
	uint8_t cmd;
	uint8_t rsvd2[6];
};
T4_ASSERT_SIZE(cpl_abort, 32);

#define CPL_ABORT_SEND_RST 0
#define CPL_ABORT_NO_RST   1

/* The peer sent a Terminate, whose len bytes follow. */
struct cpl_rdma_terminate {
	__be32 ot;
	__be16 rsvd;
	__be16 len;
};
T4_ASSERT_SIZE(cpl_rdma_terminate, 8);

struct cpl_rx_pkt {
	uint8_t opcode;
	uint8_t info;
	__be16 csum;
	__be16 vlan;
	__be16 len;
	__be32 l2info;
	__be16 hdr_len;
	__be16 err_vec;
};
T4_ASSERT_SIZE(cpl_rx_pkt, 16);

#define RX_PKT_VLAN_EX T4_FIELD(6, 1) /* in info: the tag was moved from the frame to vlan */
#define RX_PKT_IFF     T4_FIELD(0, 4) /* the port */

/* Its CPL_TID is the egress queue. */
struct cpl_sge_egr_update {
	__be32 ot;
	__be16 cidx;
	__be16 pidx;
};
T4_ASSERT_SIZE(cpl_sge_egr_update, 8);

struct cpl_fw6_msg {
	uint8_t opcode;
	uint8_t type;
	uint8_t rsvd[6];
	union {
		uint8_t data[32];
		struct work_request_hdr wr_rpl; /* FW_CMD_RETVAL in lo, and the cookie */
	};
};
T4_ASSERT_SIZE(cpl_fw6_msg, 40);

enum {
	FW6_TYPE_CMD_RPL = 0, /* data is a command, such as fw_port_cmd */
	FW6_TYPE_WR_RPL = 1,
	FW6_TYPE_CQE = 2,   /* data starts with the t4_cqe of an error */
	FW_TYPE_RSSCPL = 4, /* CPL_FW4_MSG: data is another rss_header and CPL */
};

#endif
