/* SPDX-License-Identifier: BSD-3-Clause
 * The RDMA data path: send and receive WQEs, and CQEs (iw_cxgb4/t4fw_ri_api.h, t4.h).
 */
#ifndef CXGB4_HW_RI_H
#define CXGB4_HW_RI_H

#include "wr.h"

/* A ring has this many slots for each entry, but WQEs take only the slots that they need. */
#define T4_SQ_NUM_SLOTS    5
#define T4_RQ_NUM_SLOTS    2
#define T4_MAX_SEND_SGE    17
#define T4_MAX_SEND_INLINE 280
#define T4_MAX_RECV_SGE    4
#define T4_MAX_RQ_SIZE     8192 /* entries, with the status page */

/* RDMAP's opcodes up to FW_RI_TERMINATE, then the chip's own. */
enum fw_ri_wr_opcode {
	FW_RI_RDMA_WRITE = 0x0,
	FW_RI_READ_REQ = 0x1,
	FW_RI_READ_RESP = 0x2,
	FW_RI_SEND = 0x3,
	FW_RI_SEND_WITH_INV = 0x4,
	FW_RI_SEND_WITH_SE = 0x5,
	FW_RI_SEND_WITH_SE_INV = 0x6,
	FW_RI_TERMINATE = 0x7,
	FW_RI_WRITE_IMMEDIATE = 0x8,
	FW_RI_FAST_REGISTER = 0xa,
	FW_RI_LOCAL_INV = 0xb,
};

enum fw_ri_wr_flags {
	FW_RI_COMPLETION_FLAG = 0x01,
	FW_RI_SOLICITED_EVENT_FLAG = 0x04,
	FW_RI_READ_FENCE_FLAG = 0x08,
	FW_RI_LOCAL_FENCE_FLAG = 0x10,
	FW_RI_RDMA_READ_INVALIDATE = 0x20,
	FW_RI_RDMA_WRITE_WITH_IMMEDIATE = 0x40,
};

struct fw_ri_wqe_hdr {
	uint8_t opcode; /* enum fw_wr_opcodes */
	uint8_t flags;
	uint16_t wrid; /* opaque: comes back as a send CQE's cidx */
	uint8_t r1[3];
	uint8_t len16;
};
T4_ASSERT_SIZE(fw_ri_wqe_hdr, 8);

#define FW_RI_DATA_IMMD 0x81
#define FW_RI_DATA_ISGL 0x83

/* The vendor's fw_ri_immd and fw_ri_isgl: immdlen bytes follow, or nsge of fw_ri_sge. */
struct fw_ri_data {
	uint8_t op;
	uint8_t r1;
	__be16 nsge;
	__be32 immdlen;
};
T4_ASSERT_SIZE(fw_ri_data, 8);

struct fw_ri_sge {
	__be32 stag;
	__be32 len;
	__be64 to;
};
T4_ASSERT_SIZE(fw_ri_sge, 16);

struct fw_ri_rdma_write_wr {
	struct fw_ri_wqe_hdr hdr;
	__be32 imm_data32;
	__be32 imm_data_lo; /* iWARP's immediate has 64 bits; verbs uses the first 32 */
	__be32 plen;
	__be32 stag_sink;
	__be64 to_sink;
	struct fw_ri_data data;
};
T4_ASSERT_SIZE(fw_ri_rdma_write_wr, 40);

struct fw_ri_send_wr {
	struct fw_ri_wqe_hdr hdr;
	__be32 sendop_pkd;
	__be32 stag_inv;
	__be32 plen;
	__be32 r3;
	__be64 r4;
	struct fw_ri_data data;
};
T4_ASSERT_SIZE(fw_ri_send_wr, 40);

#define FW_RI_SEND_WR_SENDOP T4_FIELD(0, 4) /* one of the four FW_RI_SEND opcodes */

struct fw_ri_rdma_read_wr {
	struct fw_ri_wqe_hdr hdr;
	__be64 r2;
	__be32 stag_sink;
	__be32 to_sink_hi;
	__be32 to_sink_lo;
	__be32 plen;
	__be32 stag_src;
	__be32 to_src_hi;
	__be32 to_src_lo;
	__be32 r5;
};
T4_ASSERT_SIZE(fw_ri_rdma_read_wr, 48);

/* The STags of the ready-to-receive message and of an empty READ (iw_cxgb4/qp.c). */
#define T4_STAG_RTR        1
#define T4_STAG_EMPTY_READ 2

struct fw_ri_inv_lstag_wr {
	struct fw_ri_wqe_hdr hdr;
	__be32 r2;
	__be32 stag_inv;
};
T4_ASSERT_SIZE(fw_ri_inv_lstag_wr, 16);

struct fw_ri_recv_wr {
	struct fw_ri_wqe_hdr hdr;
	struct fw_ri_data data; /* always a list */
};
T4_ASSERT_SIZE(fw_ri_recv_wr, 16);

/* The start of a CQE of 32 or 64 bytes. Its last 8 bytes hold CQE_GENBIT. */
struct t4_cqe {
	__be32 header;
	__be32 len;
	__be32 stag; /* the invalidated one; for FW_RI_READ_RESP, the sink */
	union {
		__be32 msn; /* a receive: from 1 */
		struct {
			uint16_t nada2;
			uint16_t cidx; /* a send: its wrid */
		};
	};
	__be32 imm_data32; /* only in a 64-byte CQE */
	__be32 imm_data_lo;
};
T4_ASSERT_SIZE(t4_cqe, 24);

#define CQE_QPID   T4_FIELD(12, 20) /* the SQ's id */
#define CQE_SWCQE  T4_FIELD(11, 1)  /* never set by the chip */
#define CQE_STATUS T4_FIELD(5, 5)
#define CQE_TYPE   T4_FIELD(4, 1) /* 1 for the SQ; a READ completes as the RQ's READ_RESP */
#define CQE_OPCODE T4_FIELD(0, 4)
#define CQE_GENBIT T4_FIELD64(63, 1) /* 1 on the first lap */

enum t4_cqe_status {
	T4_ERR_SUCCESS = 0x00,
	T4_ERR_STAG = 0x01,
	T4_ERR_PDID = 0x02,
	T4_ERR_QPID = 0x03,
	T4_ERR_ACCESS = 0x04,
	T4_ERR_WRAP = 0x05,
	T4_ERR_BOUND = 0x06,
	T4_ERR_INVALIDATE_SHARED_MR = 0x07,
	T4_ERR_INVALIDATE_MR_WITH_MW_BOUND = 0x08,
	T4_ERR_ECC = 0x09,
	T4_ERR_ECC_PSTAG = 0x0a,
	T4_ERR_PBL_ADDR_BOUND = 0x0b,
	T4_ERR_SWFLUSH = 0x0c,
	T4_ERR_CRC = 0x10,
	T4_ERR_MARKER = 0x11,
	T4_ERR_PDU_LEN_ERR = 0x12,
	T4_ERR_OUT_OF_RQE = 0x13,
	T4_ERR_DDP_VERSION = 0x14,
	T4_ERR_RDMA_VERSION = 0x15,
	T4_ERR_OPCODE = 0x16,
	T4_ERR_DDP_QUEUE_NUM = 0x17,
	T4_ERR_MSN = 0x18,
	T4_ERR_TBIT = 0x19,
	T4_ERR_MO = 0x1a,
	T4_ERR_MSN_GAP = 0x1b,
	T4_ERR_MSN_RANGE = 0x1c,
	T4_ERR_IRD_OVERFLOW = 0x1d,
	T4_ERR_RQE_ADDR_BOUND = 0x1e,
	T4_ERR_INTERNAL_ERR = 0x1f,
};

#endif
