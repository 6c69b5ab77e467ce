/* SPDX-License-Identifier: BSD-3-Clause
 * Work requests of the control, offload and Ethernet queues (cxgb4/t4fw_api.h, t4_msg.h).
 */
#ifndef CXGB4_HW_WR_H
#define CXGB4_HW_WR_H

#include "field.h"

enum fw_wr_opcodes {
	FW_ULPTX_WR = 0x04,
	FW_TP_WR = 0x05, /* carries a CPL; FW_WR_IMMDLEN is the CPL's size */
	FW_ETH_TX_PKT_WR = 0x08,
	FW_FLOWC_WR = 0x0a,
	FW_OFLD_TX_DATA_WR = 0x0b,
	FW_RI_RES_WR = 0x0c,
	FW_RI_INIT_WR = 0x0d,
	FW_RI_RDMA_WRITE_WR = 0x14,
	FW_RI_SEND_WR = 0x15,
	FW_RI_RDMA_READ_WR = 0x16,
	FW_RI_RECV_WR = 0x17,
	FW_RI_FR_NSMR_WR = 0x19,
	FW_RI_INV_LSTAG_WR = 0x1a,
	FW_ETH_TX_EO_WR = 0x1c,
};

/* A request starts in a fresh slot, and may wrap at the ring's end. */
struct fw_wr_hdr {
	__be32 hi;
	__be32 lo;
};

#define FW_WR_OP      T4_FIELD(24, 8) /* in hi */
#define FW_WR_COMPL   T4_FIELD(21, 1) /* answer with FW6_TYPE_WR_RPL, or CPL_FW4_ACK for data */
#define FW_WR_IMMDLEN T4_FIELD(0, 8)
#define FW_WR_EQUIQ   T4_FIELD(31, 1) /* in lo: send CPL_SGE_EGR_UPDATE */
#define FW_WR_EQUEQ   T4_FIELD(30, 1) /* update the status page */
#define FW_WR_FLOWID  T4_FIELD(8, 20) /* the connection */
#define FW_WR_LEN16   T4_FIELD(0, 8)

/* The same with a cookie, which a reply returns untouched. */
struct work_request_hdr {
	__be32 hi;
	__be32 lo;
	uint64_t cookie;
};
T4_ASSERT_SIZE(work_request_hdr, 16);

enum fw_flowc_mnem {
	FW_FLOWC_MNEM_PFNVFN, /* as FW_CMD_PFN */
	FW_FLOWC_MNEM_CH,
	FW_FLOWC_MNEM_PORT,
	FW_FLOWC_MNEM_IQID,
	FW_FLOWC_MNEM_SNDNXT,
	FW_FLOWC_MNEM_RCVNXT,
	FW_FLOWC_MNEM_SNDBUF,
	FW_FLOWC_MNEM_MSS,
	FW_FLOWC_MNEM_SCHEDCLASS = 11,
	FW_FLOWC_MNEM_RCV_SCALE = 14,
	FW_FLOWC_MNEM_MAX = 16,
};

struct fw_flowc_mnemval {
	uint8_t mnemonic;
	uint8_t r4[3];
	__be32 val;
};
T4_ASSERT_SIZE(fw_flowc_mnemval, 8);

/* The first request of every connection. Only NPARAMS entries are sent. */
struct fw_flowc_wr {
	struct fw_wr_hdr wr;
	struct fw_flowc_mnemval mnemval[FW_FLOWC_MNEM_MAX];
};

#define FW_FLOWC_WR_NPARAMS T4_FIELD(0, 8) /* in hi */

/* Stream data follows: FW_WR_IMMDLEN bytes, or with none of those a ulptx_sgl. */
struct fw_ofld_tx_data_wr {
	struct fw_wr_hdr wr;
	__be32 plen;
	__be32 tunnel_to_proxy;
};
T4_ASSERT_SIZE(fw_ofld_tx_data_wr, 16);

#define FW_OFLD_TX_DATA_WR_SHOVE T4_FIELD(29, 1)
#define FW_OFLD_TX_DATA_WR_FLUSH T4_FIELD(17, 1)

#define ULPTX_CMD        T4_FIELD(24, 8)
#define ULPTX_NSGE       T4_FIELD(0, 16)
#define ULP_TX_MEM_WRITE 0x03
#define ULP_TX_SC_IMM    0x81
#define ULP_TX_SC_DSGL   0x82

/* A gather list of bus addresses; pairs follow for the entries after the first. */
struct ulptx_sgl {
	__be32 cmd_nsge;
	__be32 len0;
	__be64 addr0;
};
T4_ASSERT_SIZE(ulptx_sgl, 16);

struct ulptx_sge_pair {
	__be32 len[2];
	__be64 addr[2];
};
T4_ASSERT_SIZE(ulptx_sge_pair, 24);

/* FW_ULPTX_WR that writes the card's memory. The data follows (iw_cxgb4/mem.c). */
struct ulp_mem_io {
	struct work_request_hdr wr;
	__be32 cmd;
	__be32 len16;     /* of all that follows wr */
	__be32 dlen;      /* in T4_ULPTX_MIN_IO */
	__be32 lock_addr; /* in T4_ULPTX_MIN_IO */
	struct ulptx_idata {
		__be32 cmd_more;
		__be32 len;
	} idata;
};
T4_ASSERT_SIZE(ulp_mem_io, 40);

#define T5_ULP_MEMIO_IMM     T4_FIELD(23, 1)
#define ULP_MEMIO_ADDR       T4_FIELD(0, 27)
#define T4_ULPTX_MIN_IO      32
#define C4IW_MAX_INLINE_SIZE 96

struct cpl_tx_pkt_core {
	__be32 ctrl0;
	__be16 pack;
	__be16 len;
	__be64 ctrl1;
};

/* The frame, or a ulptx_sgl, follows. FW_WR_IMMDLEN counts c and an inline frame. */
struct fw_eth_tx_pkt_wr {
	struct work_request_hdr wr;
	struct cpl_tx_pkt_core c;
};
T4_ASSERT_SIZE(fw_eth_tx_pkt_wr, 32);

#define TXPKT_OPCODE     T4_FIELD(24, 8) /* in ctrl0: CPL_TX_PKT_XT */
#define TXPKT_INTF       T4_FIELD(16, 4) /* the port */
#define TXPKT_PF         T4_FIELD(8, 3)
#define TXPKT_L4CSUM_DIS T4_FIELD64(63, 1) /* in ctrl1 */
#define TXPKT_IPCSUM_DIS T4_FIELD64(62, 1)
#define TXPKT_VLAN_VLD   T4_FIELD64(60, 1)
#define TXPKT_VLAN       T4_FIELD64(44, 16)
#define TXPKT_CSUM_TYPE  T4_FIELD64(40, 4)
#define TX_CSUM_TCPIP    8
#define TX_CSUM_UDPIP    9
#define TX_CSUM_TCPIP6   10
#define TX_CSUM_UDPIP6   11

/* Stands before cpl_tx_pkt_core in a request that the chip cuts into TCP segments. */
struct cpl_tx_pkt_lso_core {
	__be32 lso_ctrl; /* starts with CPL_TX_PKT_LSO */
	__be16 ipid_ofst;
	__be16 mss;
	__be32 seqno_offset;
	__be32 len;
};
T4_ASSERT_SIZE(cpl_tx_pkt_lso_core, 16);

#endif
