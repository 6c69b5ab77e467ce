/* SPDX-License-Identifier: BSD-3-Clause
 * RDMA set-up: queues, RDMA mode and memory regions (iw_cxgb4/t4fw_ri_api.h, qp.c, mem.c).
 */
#ifndef CXGB4_HW_RI_CTRL_H
#define CXGB4_HW_RI_CTRL_H

#include "ri.h"
#include "sge.h"

enum fw_ri_res_type {
	FW_RI_RES_TYPE_SQ,
	FW_RI_RES_TYPE_RQ,
	FW_RI_RES_TYPE_CQ,
};

enum fw_ri_res_op {
	FW_RI_RES_OP_WRITE,
	FW_RI_RES_OP_RESET, /* for CQs; an SQ and RQ go when their QP leaves RDMA mode */
};

struct fw_ri_res {
	uint8_t restype;
	uint8_t op;
	__be16 r3;
	__be32 qid; /* the driver's choice, from the SQRQ or CQ range */
	__be64 r4;
	union {
		struct fw_eq_ring eq;
		struct fw_iq_ring iq;
	};
	__be64 r6[2];
};
T4_ASSERT_SIZE(fw_ri_res, 48);

/* On a control queue. Only NRES entries are sent. */
struct fw_ri_res_wr {
	struct work_request_hdr wr;
	struct fw_ri_res res[3];
};

#define FW_RI_RES_WR_NRES T4_FIELD(0, 8) /* in hi */

enum fw_ri_type {
	FW_RI_TYPE_INIT,
	FW_RI_TYPE_FINI,
	FW_RI_TYPE_TERMINATE,
};

enum fw_ri_mpa_attrs {
	FW_RI_MPA_RX_MARKER_ENABLE = 0x01,
	FW_RI_MPA_TX_MARKER_ENABLE = 0x02,
	FW_RI_MPA_CRC_ENABLE = 0x04,
	FW_RI_MPA_IETF_ENABLE = 0x08,
};

enum fw_ri_qp_caps {
	FW_RI_QP_RDMA_READ_ENABLE = 0x01,
	FW_RI_QP_RDMA_WRITE_ENABLE = 0x02,
	FW_RI_QP_BIND_ENABLE = 0x04,
	FW_RI_QP_FAST_REGISTER_ENABLE = 0x08,
	FW_RI_QP_STAG0_ENABLE = 0x10,
};

#define FW_RI_WR_MPAREQBIT T4_FIELD(7, 1) /* this end sent the MPA request */
#define FW_RI_WR_P2PTYPE   T4_FIELD(0, 4) /* the ready-to-receive message */

enum fw_ri_init_p2ptype {
	FW_RI_INIT_P2PTYPE_RDMA_WRITE = FW_RI_RDMA_WRITE,
	FW_RI_INIT_P2PTYPE_READ_REQ = FW_RI_READ_REQ,
	FW_RI_INIT_P2PTYPE_DISABLED = 0xf,
};

/* The card's own table of receives: a power of two of entries, in the RQ range. */
#define T4_RQT_ENTRY_SIZE  64
#define T4_RQT_MIN_ENTRIES 16

struct fw_ri_init {
	uint8_t type;
	uint8_t mpareqbit_p2ptype;
	uint8_t r4[2];
	uint8_t mpa_attrs;
	uint8_t qp_caps;
	__be16 nrqe;
	__be32 pdid;
	__be32 qpid;
	__be32 sq_eqid;
	__be32 rq_eqid;
	__be32 scqid;
	__be32 rcqid;
	__be32 ord_max;
	__be32 ird_max;
	__be32 iss; /* TCP's next sequence numbers, as of this request */
	__be32 irs;
	__be32 hwrqsize;
	__be32 hwrqaddr; /* bytes from RQ_START */
	__be64 r5;
	union { /* the initiator's ready-to-receive WQE */
		struct fw_ri_rdma_write_wr write;
		struct fw_ri_rdma_read_wr read;
	};
};

struct fw_ri_terminate {
	uint8_t type;
	uint8_t r3[3];
	__be32 immdlen;
	uint8_t termmsg[40]; /* RFC 5040's Terminate header */
};

/* FW_RI_INIT_WR, on the connection's offload queue. FINI has only its type. */
struct fw_ri_wr {
	struct work_request_hdr wr;
	union {
		uint8_t type;
		struct fw_ri_init init;
		struct fw_ri_terminate terminate;
	};
};
T4_ASSERT_SIZE(fw_ri_wr, 128);

/*
 * An STag's entry, at STAG_START + 32 x index. Its page list (PBL) is of big-endian bus addresses,
 * the first being the page that holds va.
 */
struct fw_ri_tpte {
	__be32 valid_to_pdid;
	__be32 locread_to_qpid;
	__be32 nosnoop_pbladdr;
	__be32 len_lo;
	__be32 va_hi;
	__be32 va_lo_fbo;
	__be32 dca_mwbcnt_pstag;
	__be32 len_hi;
};
T4_ASSERT_SIZE(fw_ri_tpte, 32);

#define T4_STAG_INDEX T4_FIELD(8, 24)
#define T4_STAG_KEY   T4_FIELD(0, 8)

#define FW_RI_TPTE_VALID     T4_FIELD(31, 1)
#define FW_RI_TPTE_STAGKEY   T4_FIELD(23, 8)
#define FW_RI_TPTE_STAGSTATE T4_FIELD(22, 1) /* usable, not merely allocated */
#define FW_RI_TPTE_STAGTYPE  T4_FIELD(20, 2)
#define FW_RI_TPTE_PDID      T4_FIELD(0, 20)
#define FW_RI_TPTE_PERM      T4_FIELD(28, 4)
#define FW_RI_TPTE_REMINVDIS T4_FIELD(27, 1)
#define FW_RI_TPTE_ADDRTYPE  T4_FIELD(26, 1) /* 1: offsets are from va, not from 0 */
#define FW_RI_TPTE_MWBINDEN  T4_FIELD(25, 1)
#define FW_RI_TPTE_PS        T4_FIELD(20, 5) /* log2 of a page, less T4_MIN_PAGE_SHIFT */
#define FW_RI_TPTE_PBLADDR   T4_FIELD(0, 29) /* addresses (8 bytes) from PBL_START */

#define FW_RI_STAG_NSMR   0
#define T4_MIN_PAGE_SHIFT 12
#define T4_MAX_PAGE_SHIFT 27
#define T4_MAX_NUM_PD     65536
#define T5_MAX_MR_SIZE    ((UINT64_C(8) << 30) - 1)

enum fw_ri_mem_perms {
	FW_RI_MEM_ACCESS_REM_WRITE = 0x1,
	FW_RI_MEM_ACCESS_REM_READ = 0x2,
	FW_RI_MEM_ACCESS_LOCAL_WRITE = 0x4,
	FW_RI_MEM_ACCESS_LOCAL_READ = 0x8,
};

#endif
