/* SPDX-License-Identifier: BSD-3-Clause
 * Work queue entries. From mthca_wqe.h, mthca_qp.c and mthca_av.c, and rdma-core's
 * providers/mthca/qp.c.
 *
 * A WQE is a next segment, then a UD segment or a remote address and perhaps an atomic segment,
 * then data segments. Its own opcode, size and fence are in the WQE before it, and in the doorbell
 * if it is that doorbell's first.
 */
#ifndef MTHCA_HW_WQE_H
#define MTHCA_HW_WQE_H

#include "field.h"

#define MTHCA_WQE_UNIT  16 /* of sizes */
#define MTHCA_WQE_ALIGN 64

enum mthca_opcode {
	MTHCA_OP_NOP = 0x00,
	MTHCA_OP_WRITE = 0x08,
	MTHCA_OP_WRITE_IMM = 0x09,
	MTHCA_OP_SEND = 0x0a,
	MTHCA_OP_SEND_IMM = 0x0b,
	MTHCA_OP_READ = 0x10,
	MTHCA_OP_CMP_SWAP = 0x11,
	MTHCA_OP_FETCH_ADD = 0x12,
};

struct mthca_next_seg {
	__be32 nda_op;
	__be32 ee_nds; /* written after nda_op */
	__be32 flags;
	__be32 imm;
};
/* of the next WQE, in units of MTHCA_WQE_ALIGN */
#define MTHCA_NEXT_ADDRESS MTHCA_BITS(0x00, 31, 6)
#define MTHCA_NEXT_OPCODE  MTHCA_BITS(0x00, 4, 0)
/* a doorbell counts the next WQE; set in every send */
#define MTHCA_NEXT_DBD   MTHCA_BIT(0x04, 7)
#define MTHCA_NEXT_FENCE MTHCA_BIT(0x04, 6)
/* in an RQ, that of a WQE with every data segment */
#define MTHCA_NEXT_SIZE     MTHCA_BITS(0x04, 5, 0)
#define MTHCA_WQE_SIGNALED  MTHCA_BIT(0x08, 3)
#define MTHCA_WQE_EVENT     MTHCA_BIT(0x08, 2)
#define MTHCA_WQE_SOLICITED MTHCA_BIT(0x08, 1)
/* set in every send but an MLX QP's */
#define MTHCA_WQE_ALWAYS MTHCA_BIT(0x08, 0)
#define MTHCA_WQE_IMM    MTHCA_U32(0x0c)

/*
 * An MLX QP has these in place of the last two words. Its data is the whole packet from the LRH
 * on, and ends with 4 inline bytes for the ICRC. The LRH's SLID holds only the path bits.
 */
#define MTHCA_MLX_VL15        MTHCA_BIT(0x08, 17)
#define MTHCA_MLX_SLR         MTHCA_BIT(0x08, 16) /* the SLID is the permissive one */
#define MTHCA_MLX_STATIC_RATE MTHCA_BITS(0x08, 14, 12)
#define MTHCA_MLX_SL          MTHCA_BITS(0x08, 11, 8)
#define MTHCA_MLX_RLID        MTHCA_BITS(0x0c, 31, 16)

struct mthca_ud_seg {
	__be32 av[8];
	__be32 dqpn;
	__be32 qkey;
	__be32 reserved[2];
};
#define MTHCA_AV_PORT      MTHCA_BITS(0x00, 25, 24)
#define MTHCA_AV_PD        MTHCA_BITS(0x00, 23, 0)
#define MTHCA_AV_GRH       MTHCA_BIT(0x04, 23)
#define MTHCA_AV_PATH_BITS MTHCA_BITS(0x04, 22, 16)
#define MTHCA_AV_DLID      MTHCA_BITS(0x04, 15, 0)
/* counts on through the ports' tables */
#define MTHCA_AV_GID_INDEX   MTHCA_BITS(0x08, 23, 16)
#define MTHCA_AV_MAX_MESSAGE MTHCA_BITS(0x08, 13, 12) /* 256 << n bytes */
#define MTHCA_AV_STATIC_RATE MTHCA_BITS(0x08, 10, 8)
#define MTHCA_AV_HOP_LIMIT   MTHCA_BITS(0x08, 7, 0)
#define MTHCA_AV_SL          MTHCA_BITS(0x0c, 31, 28)
#define MTHCA_AV_TCLASS      MTHCA_BITS(0x0c, 27, 20)
#define MTHCA_AV_FLOW_LABEL  MTHCA_BITS(0x0c, 19, 0)
#define MTHCA_AV_DGID        0x10
#define MTHCA_AV_DGID_LOW    MTHCA_U32(0x1c)
/* Arbel needs this in DGID_LOW when there is no GRH */
#define MTHCA_AV_NO_DGID 2
#define MTHCA_UD_DQPN    MTHCA_BITS(0x20, 23, 0)
#define MTHCA_UD_QKEY    MTHCA_U32(0x24)

struct mthca_raddr_seg {
	__be64 raddr;
	__be32 rkey;
	__be32 reserved;
};
#define MTHCA_RADDR_ADDRESS MTHCA_U64(0x00)
#define MTHCA_RADDR_RKEY    MTHCA_U32(0x08)

struct mthca_atomic_seg {
	__be64 swap_add;
	__be64 compare;
};
#define MTHCA_ATOMIC_SWAP_ADD MTHCA_U64(0x00)
#define MTHCA_ATOMIC_COMPARE  MTHCA_U64(0x08)

/* With INLINE, the bytes follow byte_count and are padded to MTHCA_WQE_UNIT. */
struct mthca_data_seg {
	__be32 byte_count;
	__be32 lkey;
	__be64 addr;
};
#define MTHCA_DATA_INLINE MTHCA_BIT(0x00, 31)
/* Later Mellanox cards take 0 for 2 GiB, so leave out an empty segment. */
#define MTHCA_DATA_LENGTH   MTHCA_BITS(0x00, 30, 0)
#define MTHCA_DATA_LKEY     MTHCA_U32(0x04)
#define MTHCA_DATA_ADDRESS  MTHCA_U64(0x08)
#define MTHCA_INLINE_HEADER 4
#define MTHCA_INVALID_LKEY  0x100 /* ends a receive's short list */

#endif
