/* SPDX-License-Identifier: BSD-3-Clause
 * What the driver hands to the firmware for each object. From mthca_mr.c, mthca_eq.c,
 * mthca_cq.c, mthca_srq.c and mthca_qp.c.
 */
#ifndef MTHCA_HW_CONTEXT_H
#define MTHCA_HW_CONTEXT_H

#include "field.h"

/* A region. */
#define MTHCA_MPT_SIZE         0x40
#define MTHCA_MPT_SW_OWNS      MTHCA_BITS(0x00, 31, 28) /* all ones for SW2HW_MPT */
#define MTHCA_MPT_MIO          MTHCA_BIT(0x00, 17)
#define MTHCA_MPT_ATOMIC       MTHCA_BIT(0x00, 14)
#define MTHCA_MPT_REMOTE_WRITE MTHCA_BIT(0x00, 13)
#define MTHCA_MPT_REMOTE_READ  MTHCA_BIT(0x00, 12)
#define MTHCA_MPT_LOCAL_WRITE  MTHCA_BIT(0x00, 11)
#define MTHCA_MPT_LOCAL_READ   MTHCA_BIT(0x00, 10)
/* addresses are bus addresses, and there is no MTT */
#define MTHCA_MPT_PHYSICAL MTHCA_BIT(0x00, 9)
#define MTHCA_MPT_REGION   MTHCA_BIT(0x00, 8)
/* what an MTT entry maps, in pages of 4 KiB */
#define MTHCA_MPT_LOG_PAGES MTHCA_BITS(0x04, 4, 0)
/* its bits above the table's size tell keys apart */
#define MTHCA_MPT_INDEX  MTHCA_U32(0x08)
#define MTHCA_MPT_PD     MTHCA_BITS(0x0c, 23, 0)
#define MTHCA_MPT_START  MTHCA_U64(0x10)
#define MTHCA_MPT_LENGTH MTHCA_U64(0x18)
/* the first entry's address in ICM */
#define MTHCA_MPT_MTT MTHCA_U64(0x2c)

static inline uint32_t
mthca_index_to_key(uint32_t index)
{
	return index << 8 | index >> 24;
}

static inline uint32_t
mthca_key_to_index(uint32_t key)
{
	return key >> 8 | key << 24;
}

/* An MTT entry is a page's bus address with this bit. */
#define MTHCA_MTT_SIZE    8
#define MTHCA_MTT_PRESENT 1

/* An event queue. Its ring is at START in the region of LKEY, as is a CQ's. */
#define MTHCA_EQC_SIZE      0x40
#define MTHCA_EQC_STATUS    MTHCA_BITS(0x00, 31, 28)
#define MTHCA_EQC_HW_OWNS   MTHCA_BIT(0x00, 24)
#define MTHCA_EQC_TRANSLATE MTHCA_BIT(0x00, 18)
#define MTHCA_EQC_ARBEL     MTHCA_BIT(0x00, 11)
#define MTHCA_EQC_STATE     MTHCA_BITS(0x00, 9, 8)
#define MTHCA_EQC_START     MTHCA_U64(0x04)
#define MTHCA_EQC_LOG_SIZE  MTHCA_BITS(0x0c, 28, 24)
/* QUERY_ADAPTER's pin, or MTHCA_EQ_MSIX + a vector */
#define MTHCA_EQC_INTERRUPT MTHCA_BITS(0x14, 7, 0)
#define MTHCA_EQC_PD        MTHCA_BITS(0x18, 23, 0)
#define MTHCA_EQC_LKEY      MTHCA_U32(0x1c)
#define MTHCA_EQC_CONSUMER  MTHCA_U32(0x28)
#define MTHCA_EQC_PRODUCER  MTHCA_U32(0x2c)
#define MTHCA_EQ_MSIX       128
enum mthca_eq_state {
	MTHCA_EQ_ARMED = 1,
	MTHCA_EQ_FIRED = 2,
	MTHCA_EQ_ALWAYS_ARMED = 3,
};

/* A completion queue. It holds one CQE less than its size. */
#define MTHCA_CQC_SIZE       0x40
#define MTHCA_CQC_STATUS     MTHCA_BITS(0x00, 31, 28)
#define MTHCA_CQC_TRANSLATE  MTHCA_BIT(0x00, 18)
#define MTHCA_CQC_START      MTHCA_U64(0x04)
#define MTHCA_CQC_LOG_SIZE   MTHCA_BITS(0x0c, 28, 24)
#define MTHCA_CQC_UAR        MTHCA_BITS(0x0c, 23, 0)
#define MTHCA_CQC_ERROR_EQN  MTHCA_BITS(0x10, 7, 0) /* Tavor's; Arbel goes by MAP_EQ */
#define MTHCA_CQC_EQN        MTHCA_BITS(0x14, 7, 0)
#define MTHCA_CQC_PD         MTHCA_BITS(0x18, 23, 0)
#define MTHCA_CQC_LKEY       MTHCA_U32(0x1c)
#define MTHCA_CQC_CONSUMER   MTHCA_U32(0x28)
#define MTHCA_CQC_PRODUCER   MTHCA_U32(0x2c)
#define MTHCA_CQC_CQN        MTHCA_BITS(0x30, 23, 0)
#define MTHCA_CQC_CI_RECORD  MTHCA_U32(0x34)
#define MTHCA_CQC_ARM_RECORD MTHCA_U32(0x38)

/* A shared receive queue. ARM_SRQ takes the limit as its parameter. */
#define MTHCA_SRQC_SIZE       0x30
#define MTHCA_SRQC_LOG_SIZE   MTHCA_BITS(0x00, 27, 24)
#define MTHCA_SRQC_SRQN       MTHCA_BITS(0x00, 23, 0)
#define MTHCA_SRQC_LKEY       MTHCA_U32(0x04)
#define MTHCA_SRQC_RECORD     MTHCA_U32(0x08)
#define MTHCA_SRQC_LOG_STRIDE MTHCA_BITS(0x0c, 31, 29) /* 16 << n bytes */
#define MTHCA_SRQC_UAR        MTHCA_BITS(0x0c, 23, 0)
#define MTHCA_SRQC_EQN        MTHCA_BITS(0x18, 31, 24)
#define MTHCA_SRQC_PD         MTHCA_BITS(0x18, 23, 0)
#define MTHCA_SRQC_LIMIT      MTHCA_BITS(0x1c, 31, 16)

/*
 * The mailbox of a QP's transitions and of QUERY_QP. A transition takes the fields that InfiniBand
 * requires of it, and those optional ones that OPTIONAL names.
 */
#define MTHCA_QPC_SIZE            0x200
#define MTHCA_QPC_OPTIONAL        MTHCA_U32(0x00) /* enum mthca_qp_optional */
#define MTHCA_QPC_STATE           MTHCA_BITS(0x08, 31, 28)
#define MTHCA_QPC_SERVICE         MTHCA_BITS(0x08, 18, 16)
#define MTHCA_QPC_MIGRATION       MTHCA_BITS(0x08, 12, 11)
#define MTHCA_QPC_DE              MTHCA_BIT(0x08, 8)       /* Linux always sets it */
#define MTHCA_QPC_MTU             MTHCA_BITS(0x10, 31, 29) /* 128 << n bytes */
#define MTHCA_QPC_LOG_MAX_MESSAGE MTHCA_BITS(0x10, 28, 24)
#define MTHCA_QPC_LOG_RQ_SIZE     MTHCA_BITS(0x10, 23, 19)
#define MTHCA_QPC_LOG_RQ_STRIDE   MTHCA_BITS(0x10, 18, 16) /* 16 << n bytes, and at least 64 */
#define MTHCA_QPC_LOG_SQ_SIZE     MTHCA_BITS(0x10, 15, 11)
#define MTHCA_QPC_LOG_SQ_STRIDE   MTHCA_BITS(0x10, 10, 8)
#define MTHCA_QPC_SCHED_QUEUE     MTHCA_BITS(0x10, 3, 0)
#define MTHCA_QPC_UAR             MTHCA_BITS(0x14, 23, 0)
#define MTHCA_QPC_QPN             MTHCA_BITS(0x18, 23, 0)
#define MTHCA_QPC_REMOTE_QPN      MTHCA_BITS(0x1c, 23, 0)
#define MTHCA_QPC_PORT            MTHCA_BITS(0x28, 25, 24)
#define MTHCA_QPC_PKEY_INDEX      MTHCA_BITS(0x28, 6, 0)
#define MTHCA_QPC_RNR_RETRY       MTHCA_BITS(0x2c, 31, 29)
#define MTHCA_QPC_GRH             MTHCA_BIT(0x2c, 23)
#define MTHCA_QPC_PATH_BITS       MTHCA_BITS(0x2c, 22, 16)
#define MTHCA_QPC_RLID            MTHCA_BITS(0x2c, 15, 0)
#define MTHCA_QPC_ACK_TIMEOUT     MTHCA_BITS(0x30, 31, 27)
#define MTHCA_QPC_GID_INDEX       MTHCA_BITS(0x30, 23, 16)
#define MTHCA_QPC_STATIC_RATE     MTHCA_BITS(0x30, 15, 8)
#define MTHCA_QPC_HOP_LIMIT       MTHCA_BITS(0x30, 7, 0)
#define MTHCA_QPC_SL              MTHCA_BITS(0x34, 31, 28)
#define MTHCA_QPC_TCLASS          MTHCA_BITS(0x34, 27, 20)
#define MTHCA_QPC_FLOW_LABEL      MTHCA_BITS(0x34, 19, 0)
#define MTHCA_QPC_RGID            0x38
#define MTHCA_QPC_ALT_RNR_RETRY   MTHCA_BITS(0x4c, 31, 29)
#define MTHCA_QPC_PD              MTHCA_BITS(0x6c, 23, 0)
/* bits 63:32 of every WQE's address */
#define MTHCA_QPC_WQE_BASE            MTHCA_U32(0x70)
#define MTHCA_QPC_WQE_LKEY            MTHCA_U32(0x74)
#define MTHCA_QPC_ACK_REQ_FREQ        MTHCA_BITS(0x78, 31, 28)
#define MTHCA_QPC_FLIGHT_LIMIT        MTHCA_BITS(0x78, 27, 24)
#define MTHCA_QPC_LOG_INITIATOR_DEPTH MTHCA_BITS(0x78, 23, 21)
#define MTHCA_QPC_RETRY_COUNT         MTHCA_BITS(0x78, 18, 16)
#define MTHCA_QPC_SEND_READ           MTHCA_BIT(0x78, 15)
#define MTHCA_QPC_SEND_WRITE          MTHCA_BIT(0x78, 14)
#define MTHCA_QPC_SEND_ATOMIC         MTHCA_BIT(0x78, 13)
#define MTHCA_QPC_SIGNAL_ALL_SENDS    MTHCA_BIT(0x78, 3)
#define MTHCA_QPC_SEND_PSN            MTHCA_BITS(0x80, 23, 0)
#define MTHCA_QPC_SEND_CQN            MTHCA_BITS(0x84, 23, 0)
/* bits 31:0 of the first WQE's address */
#define MTHCA_QPC_SQ_BASE             MTHCA_U32(0x88)
#define MTHCA_QPC_SQ_RECORD           MTHCA_U32(0x8c)
#define MTHCA_QPC_LOG_RESPONDER_DEPTH MTHCA_BITS(0x98, 23, 21)
#define MTHCA_QPC_REMOTE_READ         MTHCA_BIT(0x98, 15)
#define MTHCA_QPC_REMOTE_WRITE        MTHCA_BIT(0x98, 14)
#define MTHCA_QPC_REMOTE_ATOMIC       MTHCA_BIT(0x98, 13)
#define MTHCA_QPC_RIC                 MTHCA_BIT(0x98, 4) /* Linux sets it with an SRQ */
#define MTHCA_QPC_SIGNAL_ALL_RECVS    MTHCA_BIT(0x98, 3)
#define MTHCA_QPC_RNR_TIMER           MTHCA_BITS(0x9c, 28, 24)
#define MTHCA_QPC_RECV_PSN            MTHCA_BITS(0x9c, 23, 0)
/* the ICM address of an RDB entry for each READ or atomic that it serves */
#define MTHCA_QPC_RDB        MTHCA_U32(0xa0)
#define MTHCA_QPC_RECV_CQN   MTHCA_BITS(0xa4, 23, 0)
#define MTHCA_QPC_RQ_BASE    MTHCA_U32(0xa8)
#define MTHCA_QPC_RQ_RECORD  MTHCA_U32(0xac)
#define MTHCA_QPC_QKEY       MTHCA_U32(0xb0)
#define MTHCA_QPC_HAS_SRQ    MTHCA_BIT(0xb4, 24)
#define MTHCA_QPC_SRQN       MTHCA_BITS(0xb4, 23, 0)
#define MTHCA_QPC_RQ_COUNTER MTHCA_BITS(0xbc, 31, 16)
#define MTHCA_QPC_SQ_COUNTER MTHCA_BITS(0xbc, 15, 0)

#define MTHCA_RDB_SIZE        0x20
#define MTHCA_QP_MIGRATED     3
#define MTHCA_QP_ACK_REQ_FREQ 10 /* Linux's choices */
#define MTHCA_QP_FLIGHT_LIMIT 9

enum mthca_qp_state {
	MTHCA_QP_RESET = 0x00,
	MTHCA_QP_INIT = 0x01,
	MTHCA_QP_RTR = 0x02,
	MTHCA_QP_RTS = 0x03,
	MTHCA_QP_SQE = 0x04,
	MTHCA_QP_SQD = 0x05,
	MTHCA_QP_ERROR = 0x06,
	MTHCA_QP_DRAINING = 0x07,
};

enum mthca_service {
	MTHCA_SERVICE_RC = 0,
	MTHCA_SERVICE_UC = 1,
	MTHCA_SERVICE_UD = 3,
	MTHCA_SERVICE_MLX = 7, /* QP0 and QP1, whose headers the driver builds */
};

enum mthca_qp_optional {
	MTHCA_OPT_ALT_PATH = 1 << 0,
	MTHCA_OPT_REMOTE_READ = 1 << 1,
	MTHCA_OPT_REMOTE_ATOMIC = 1 << 2,
	MTHCA_OPT_REMOTE_WRITE = 1 << 3,
	MTHCA_OPT_PKEY_INDEX = 1 << 4,
	MTHCA_OPT_QKEY = 1 << 5,
	MTHCA_OPT_RNR_TIMER = 1 << 6,
	MTHCA_OPT_PATH = 1 << 7,
	MTHCA_OPT_INITIATOR_DEPTH = 1 << 8,
	MTHCA_OPT_RESPONDER_DEPTH = 1 << 9,
	MTHCA_OPT_MIGRATION = 1 << 10,
	MTHCA_OPT_PORT = 1 << 11,
	MTHCA_OPT_RETRY_COUNT = 1 << 12,
	MTHCA_OPT_ALT_RNR_RETRY = 1 << 13,
	MTHCA_OPT_ACK_TIMEOUT = 1 << 14,
	MTHCA_OPT_RNR_RETRY = 1 << 15,
	MTHCA_OPT_SCHED_QUEUE = 1 << 16,
};

#endif
