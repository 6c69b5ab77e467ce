/* SPDX-License-Identifier: BSD-3-Clause
 * The data path: WQEs, CQEs, shadow areas and doorbells (irdma/defs.h, uk.c, user.h).
 */
#ifndef IRDMA_HW_WQE_H
#define IRDMA_HW_WQE_H

#include "field.h"

/* In the doorbell page; each takes a queue's number. */
#define IRDMA_DB_WQE_ALLOC 0x00
#define IRDMA_DB_CQ_ARM    0x40

#define IRDMA_QUANTUM           32
#define IRDMA_MAX_QUANTA_PER_WR 8
#define IRDMA_SQ_RSVD           258 /* quanta */
#define IRDMA_RQ_RSVD           1
#define IRDMA_MAX_MSG_SIZE      0x7fffffff

enum irdma_qp_op {
	IRDMAQP_OP_RDMA_WRITE = 0x00,
	IRDMAQP_OP_RDMA_READ = 0x01,
	IRDMAQP_OP_RDMA_SEND = 0x03,
	IRDMAQP_OP_RDMA_SEND_INV = 0x04,
	IRDMAQP_OP_RDMA_SEND_SOL_EVENT = 0x05,
	IRDMAQP_OP_RDMA_SEND_SOL_EVENT_INV = 0x06,
	IRDMAQP_OP_BIND_MW = 0x08,
	IRDMAQP_OP_FAST_REGISTER = 0x09,
	IRDMAQP_OP_LOCAL_INVALIDATE = 0x0a,
	IRDMAQP_OP_RDMA_READ_LOC_INV = 0x0b,
	IRDMAQP_OP_NOP = 0x0c,
	IRDMAQP_OP_RDMA_WRITE_SOL = 0x0d,
};

/* The header, which is stored last. A receive has only ADDFRAGCNT and VALID. */
#define IRDMA_WQE_HEADER         IRDMA_U64(24)
#define IRDMAQPSQ_REMSTAG        IRDMA_BITS(24, 31, 0) /* or the key to invalidate */
#define IRDMAQPSQ_AHID           IRDMA_BITS(24, 16, 0)
#define IRDMAQPSQ_OPCODE         IRDMA_BITS(24, 37, 32)
#define IRDMAQPSQ_ADDFRAGCNT     IRDMA_BITS(24, 41, 38) /* generation 2 counts a dummy too */
#define IRDMAQPSQ_IMMDATAFLAG    IRDMA_BIT(24, 47)
#define IRDMAQPSQ_INLINEDATALEN  IRDMA_BITS(24, 55, 48)
#define IRDMAQPSQ_INLINEDATAFLAG IRDMA_BIT(24, 57)
#define IRDMAQPSQ_STREAMMODE     IRDMA_BIT(24, 58) /* iWARP: plain TCP bytes, and no FPDU */
#define IRDMAQPSQ_WAITFORRCVPDU  IRDMA_BIT(24, 59) /* later WQEs wait for the peer's first FPDU */
#define IRDMAQPSQ_READFENCE      IRDMA_BIT(24, 60)
#define IRDMAQPSQ_LOCALFENCE     IRDMA_BIT(24, 61)
#define IRDMAQPSQ_SIGCOMPL       IRDMA_BIT(24, 62)
#define IRDMAQPSQ_VALID          IRDMA_BIT(24, 63) /* 1 on the first lap */

#define IRDMAQPSQ_IMMDATA  IRDMA_U64(0) /* a number, in place of the first fragment */
#define IRDMAQPSQ_REMTO    IRDMA_U64(16)
#define IRDMAQPSQ_DESTQKEY IRDMA_BITS(16, 31, 0)
#define IRDMAQPSQ_DESTQPN  IRDMA_BITS(16, 55, 32)

/* A fragment. The first is at byte 0 and the others follow the header. */
#define IRDMA_FRAG_SIZE          16
#define IRDMA_FRAG_OFFSET(n)     ((n) == 0 ? 0 : IRDMA_FRAG_SIZE * ((n) + 1))
#define IRDMAQPSQ_FRAG_TO        IRDMA_U64(0)
#define IRDMAQPSQ_FRAG_STAG      IRDMA_BITS(8, 31, 0)
#define IRDMAQPSQ_FRAG_LEN       IRDMA_BITS(8, 62, 32)
#define IRDMAQPSQ_FRAG_VALID     IRDMA_BIT(8, 63)
#define IRDMAQPSQ_GEN1_FRAG_LEN  IRDMA_BITS(8, 31, 0)
#define IRDMAQPSQ_GEN1_FRAG_STAG IRDMA_BITS(8, 63, 32)

/* Generation 2's inline data: 8 bytes at byte 8, then 31 and a valid bit in each later quantum. */
#define IRDMA_INLINE_OFFSET      8
#define IRDMA_INLINE_FIRST       8
#define IRDMA_INLINE_PER_QUANTUM 31
#define IRDMA_INLINE_VALID       0x80

/* FAST_REGISTER */
#define IRDMAQPSQ_BASEVA_TO_FBO   IRDMA_U64(0)
#define IRDMAQPSQ_FIRSTPMPBLIDXHI IRDMA_BITS(8, 11, 0)
#define IRDMAQPSQ_PBLADDR         IRDMA_BITS(8, 63, 12)
#define IRDMAQPSQ_STAGLEN         IRDMA_BITS(16, 40, 0)
#define IRDMAQPSQ_FIRSTPMPBLIDXLO IRDMA_BITS(16, 63, 48)
#define IRDMAQPSQ_LPBLSIZE        IRDMA_BITS(24, 45, 44)
#define IRDMAQPSQ_HPAGESIZE       IRDMA_BITS(24, 47, 46)
#define IRDMAQPSQ_STAGRIGHTS      IRDMA_BITS(24, 52, 48)
#define IRDMAQPSQ_VABASEDTO       IRDMA_BIT(24, 53)

/* CQEs, the CCQ's too. */
#define IRDMA_CQE_SIZE     32
#define IRDMA_MAX_CQ_SIZE  1048575
#define IRDMACQ_PAYLDLEN   IRDMA_BITS(0, 31, 0)
#define IRDMA_CQ_QPCTX     IRDMA_U64(8)
#define IRDMACQ_INVSTAG    IRDMA_BITS(16, 31, 0)
#define IRDMACQ_UDSRCQPN   IRDMA_BITS(16, 31, 0)
#define IRDMA_CCQ_OPRETVAL IRDMA_BITS(16, 31, 0)
#define IRDMACQ_QPID       IRDMA_BITS(16, 55, 32)
#define IRDMA_CQ_MINERR    IRDMA_BITS(24, 15, 0)
#define IRDMA_CQ_MAJERR    IRDMA_BITS(24, 31, 16)
#define IRDMA_CQ_WQEIDX    IRDMA_BITS(24, 46, 32) /* in quanta, for a receive too */
#define IRDMA_CQ_EXTCQE    IRDMA_BIT(24, 50)
#define IRDMACQ_STAG       IRDMA_BIT(24, 53) /* RC: INVSTAG is valid */
#define IRDMACQ_IPV4       IRDMA_BIT(24, 53) /* UD */
#define IRDMACQ_SOEVENT    IRDMA_BIT(24, 54)
#define IRDMA_CQ_ERROR     IRDMA_BIT(24, 55)
#define IRDMACQ_OP         IRDMA_BITS(24, 61, 56) /* the WQE's; on a RoCE receive, the BTH's */
#define IRDMA_CQ_SQ        IRDMA_BIT(24, 62)
#define IRDMA_CQ_VALID     IRDMA_BIT(24, 63) /* 1 on the first lap */

/* The slot after a CQE with EXTCQE. It has IRDMA_CQ_VALID of its own lap. */
#define IRDMA_CQ_IMMDATALOW32 IRDMA_BITS(0, 31, 0)
#define IRDMA_CQ_UDSMAC       IRDMA_BITS(16, 47, 0)
#define IRDMA_CQ_UDVLAN       IRDMA_BITS(16, 63, 48)
#define IRDMA_CQ_UDVLANVALID  IRDMA_BIT(24, 60)
#define IRDMA_CQ_UDSMACVALID  IRDMA_BIT(24, 61)
#define IRDMA_CQ_IMMVALID     IRDMA_BIT(24, 62)

/* The codes that Linux gives FLUSH_WQES to put in the flush CQEs. */
#define IRDMA_FLUSH_MAJOR_ERR   1
#define IRDMA_FLUSH_GENERAL_ERR 1

#define IRDMA_SHADOW_AREA_BYTES 64
/* A QP's shadow area, which the device writes. */
#define IRDMA_QP_DBSA_HW_SQ_TAIL IRDMA_BITS(0, 14, 0)
/* A CQ's, which software writes. */
#define IRDMA_CQ_DBSA_CQEIDX      IRDMA_BITS(0, 19, 0)
#define IRDMA_CQ_DBSA_ARM_NEXT    IRDMA_BIT(32, 14)
#define IRDMA_CQ_DBSA_ARM_NEXT_SE IRDMA_BIT(32, 15)
#define IRDMA_CQ_DBSA_ARM_SEQ_NUM IRDMA_BITS(32, 17, 16) /* goes up with each arming */

#endif
