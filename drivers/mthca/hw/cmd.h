/* SPDX-License-Identifier: BSD-3-Clause
 * Firmware commands and their mailboxes, but for contexts. From mthca_cmd.c and mthca_cmd.h.
 */
#ifndef MTHCA_HW_CMD_H
#define MTHCA_HW_CMD_H

#include "field.h"

#define MTHCA_MAILBOX_SIZE 4096 /* and its alignment */
#define MTHCA_PAGE_SHIFT   12
#define MTHCA_PAGE_SIZE    (1U << MTHCA_PAGE_SHIFT)

enum mthca_command {
	MTHCA_CMD_QUERY_DEV_LIM = 0x03,
	MTHCA_CMD_QUERY_FW = 0x04,
	MTHCA_CMD_QUERY_ADAPTER = 0x06,
	MTHCA_CMD_INIT_HCA = 0x07,
	MTHCA_CMD_CLOSE_HCA = 0x08,
	MTHCA_CMD_INIT_IB = 0x09,
	MTHCA_CMD_CLOSE_IB = 0x0a,
	MTHCA_CMD_SET_IB = 0x0c,
	MTHCA_CMD_SW2HW_MPT = 0x0d,
	MTHCA_CMD_HW2SW_MPT = 0x0f,
	MTHCA_CMD_WRITE_MTT = 0x11,
	MTHCA_CMD_MAP_EQ = 0x12,
	MTHCA_CMD_SW2HW_EQ = 0x13,
	MTHCA_CMD_HW2SW_EQ = 0x14,
	MTHCA_CMD_SW2HW_CQ = 0x16,
	MTHCA_CMD_HW2SW_CQ = 0x17,
	MTHCA_CMD_RST2INIT_QP = 0x19,
	MTHCA_CMD_INIT2RTR_QP = 0x1a,
	MTHCA_CMD_RTR2RTS_QP = 0x1b,
	MTHCA_CMD_RTS2RTS_QP = 0x1c,
	MTHCA_CMD_SQERR2RTS_QP = 0x1d,
	MTHCA_CMD_2ERR_QP = 0x1e,
	MTHCA_CMD_RTS2SQD_QP = 0x1f,
	MTHCA_CMD_SQD2RTS_QP = 0x20,
	MTHCA_CMD_ERR2RST_QP = 0x21,
	MTHCA_CMD_QUERY_QP = 0x22,
	MTHCA_CMD_CONF_SPECIAL_QP = 0x23,
	MTHCA_CMD_MAD_IFC = 0x24,
	MTHCA_CMD_READ_MGM = 0x25,
	MTHCA_CMD_WRITE_MGM = 0x26,
	MTHCA_CMD_MGID_HASH = 0x27,
	MTHCA_CMD_RESIZE_CQ = 0x2c,
	MTHCA_CMD_INIT2INIT_QP = 0x2d,
	MTHCA_CMD_SYNC_TPT = 0x2f,
	MTHCA_CMD_NOP = 0x31,
	MTHCA_CMD_SW2HW_SRQ = 0x35,
	MTHCA_CMD_HW2SW_SRQ = 0x36,
	MTHCA_CMD_QUERY_SRQ = 0x37,
	MTHCA_CMD_SQD2SQD_QP = 0x38,
	MTHCA_CMD_ARM_SRQ = 0x40,
	MTHCA_CMD_RUN_FW = 0xff6,
	MTHCA_CMD_DISABLE_LAM = 0xff7,
	MTHCA_CMD_ENABLE_LAM = 0xff8,
	MTHCA_CMD_UNMAP_ICM = 0xff9,
	MTHCA_CMD_MAP_ICM = 0xffa,
	MTHCA_CMD_UNMAP_ICM_AUX = 0xffb,
	MTHCA_CMD_MAP_ICM_AUX = 0xffc,
	MTHCA_CMD_SET_ICM_SIZE = 0xffd,
	MTHCA_CMD_UNMAP_FA = 0xffe,
	MTHCA_CMD_MAP_FA = 0xfff,
};

enum mthca_status {
	MTHCA_STATUS_OK = 0x00,
	MTHCA_STATUS_INTERNAL_ERR = 0x01,
	MTHCA_STATUS_BAD_OP = 0x02,
	MTHCA_STATUS_BAD_PARAM = 0x03,
	MTHCA_STATUS_BAD_SYS_STATE = 0x04,
	MTHCA_STATUS_BAD_RESOURCE = 0x05,
	MTHCA_STATUS_RESOURCE_BUSY = 0x06,
	MTHCA_STATUS_DDR_MEM_ERR = 0x07,
	MTHCA_STATUS_EXCEED_LIM = 0x08,
	MTHCA_STATUS_BAD_RES_STATE = 0x09,
	MTHCA_STATUS_BAD_INDEX = 0x0a,
	MTHCA_STATUS_BAD_NVMEM = 0x0b,
	MTHCA_STATUS_BAD_QP_STATE = 0x10,
	MTHCA_STATUS_BAD_SEG_PARAM = 0x20,
	MTHCA_STATUS_REG_BOUND = 0x21,
	MTHCA_STATUS_LAM_NOT_PRE = 0x22,
	MTHCA_STATUS_BAD_PKT = 0x30,
	MTHCA_STATUS_BAD_SIZE = 0x40,
};

#define MTHCA_QUERY_SIZE 0x100 /* of each of the next three */

/* QUERY_FW */
#define MTHCA_FW_PAGES          MTHCA_BITS(0x00, 31, 16) /* for MAP_FA */
#define MTHCA_FW_MAJOR          MTHCA_BITS(0x00, 15, 0)
#define MTHCA_FW_SUBMINOR       MTHCA_BITS(0x04, 31, 16)
#define MTHCA_FW_MINOR          MTHCA_BITS(0x04, 15, 0)
#define MTHCA_FW_LOG_MAX_CMDS   MTHCA_BITS(0x0c, 7, 0)
#define MTHCA_FW_CLR_INT_BASE   MTHCA_U64(0x20)
#define MTHCA_FW_CATAS_BASE     MTHCA_U64(0x30)
#define MTHCA_FW_CATAS_WORDS    MTHCA_U32(0x38)
#define MTHCA_FW_EQ_ARM_BASE    MTHCA_U64(0x40)
#define MTHCA_FW_EQ_SET_CI_BASE MTHCA_U64(0x48)

/* QUERY_DEV_LIM. Reserved objects are the firmware's, and their ICM is mapped before INIT_HCA. */
#define MTHCA_LIM_LOG_SRQ_WQES        MTHCA_BITS(0x10, 31, 24)
#define MTHCA_LIM_LOG_QP_WQES         MTHCA_BITS(0x10, 23, 16)
#define MTHCA_LIM_LOG_RSVD_QPS        MTHCA_BITS(0x10, 11, 8)
#define MTHCA_LIM_LOG_QPS             MTHCA_BITS(0x10, 4, 0)
#define MTHCA_LIM_LOG_RSVD_SRQS       MTHCA_BITS(0x14, 31, 28)
#define MTHCA_LIM_LOG_SRQS            MTHCA_BITS(0x14, 20, 16)
#define MTHCA_LIM_LOG_CQES            MTHCA_BITS(0x18, 23, 16)
#define MTHCA_LIM_LOG_RSVD_CQS        MTHCA_BITS(0x18, 11, 8)
#define MTHCA_LIM_LOG_CQS             MTHCA_BITS(0x18, 4, 0)
#define MTHCA_LIM_LOG_MPTS            MTHCA_BITS(0x1c, 21, 16)
#define MTHCA_LIM_LOG_RSVD_EQS        MTHCA_BITS(0x1c, 11, 8)
#define MTHCA_LIM_LOG_EQS             MTHCA_BITS(0x1c, 2, 0)
#define MTHCA_LIM_LOG_RSVD_MTTS       MTHCA_BITS(0x20, 31, 28) /* entries, not segments */
#define MTHCA_LIM_LOG_MR_SIZE         MTHCA_BITS(0x20, 23, 16)
#define MTHCA_LIM_LOG_RSVD_MPTS       MTHCA_BITS(0x20, 11, 8)
#define MTHCA_LIM_LOG_MTT_SEGS        MTHCA_BITS(0x20, 5, 0)
#define MTHCA_LIM_LOG_INITIATOR_DEPTH MTHCA_BITS(0x28, 21, 16)
#define MTHCA_LIM_LOG_RESPONDER_DEPTH MTHCA_BITS(0x28, 5, 0)
#define MTHCA_LIM_LOG_RDBS            MTHCA_BITS(0x2c, 5, 0)
#define MTHCA_LIM_ACK_DELAY           MTHCA_BITS(0x34, 20, 16)
#define MTHCA_LIM_MTU                 MTHCA_BITS(0x34, 15, 12) /* 128 << n bytes */
#define MTHCA_LIM_PORT_WIDTH          MTHCA_BITS(0x34, 11, 8)
#define MTHCA_LIM_VLS                 MTHCA_BITS(0x34, 7, 4)
#define MTHCA_LIM_PORTS               MTHCA_BITS(0x34, 3, 0)
#define MTHCA_LIM_LOG_GIDS            MTHCA_BITS(0x38, 3, 0)
#define MTHCA_LIM_STATIC_RATES        MTHCA_BITS(0x3c, 31, 16)
#define MTHCA_LIM_LOG_PKEYS           MTHCA_BITS(0x3c, 3, 0)
#define MTHCA_LIM_FLAGS               MTHCA_U32(0x44) /* enum mthca_lim_flag */
#define MTHCA_LIM_RSVD_UARS           MTHCA_BITS(0x48, 31, 28)
#define MTHCA_LIM_LOG_UAR_MIB         MTHCA_BITS(0x48, 21, 16)
#define MTHCA_LIM_LOG_PAGE_SIZE       MTHCA_BITS(0x48, 7, 0)
#define MTHCA_LIM_SQ_SGES             MTHCA_BITS(0x50, 23, 16)
#define MTHCA_LIM_SQ_WQE_SIZE         MTHCA_BITS(0x50, 15, 0)
#define MTHCA_LIM_RQ_SGES             MTHCA_BITS(0x54, 23, 16)
#define MTHCA_LIM_RQ_WQE_SIZE         MTHCA_BITS(0x54, 15, 0)
#define MTHCA_LIM_LOG_QPS_PER_MCG     MTHCA_BITS(0x60, 23, 16)
#define MTHCA_LIM_RSVD_MCGS           MTHCA_BITS(0x60, 11, 8)
#define MTHCA_LIM_LOG_MCGS            MTHCA_BITS(0x60, 7, 0)
#define MTHCA_LIM_RSVD_PDS            MTHCA_BITS(0x64, 31, 28)
#define MTHCA_LIM_LOG_PDS             MTHCA_BITS(0x64, 21, 16)
#define MTHCA_LIM_EEC_SIZE            MTHCA_BITS(0x80, 31, 16)
#define MTHCA_LIM_QPC_SIZE            MTHCA_BITS(0x80, 15, 0)
#define MTHCA_LIM_EEEC_SIZE           MTHCA_BITS(0x84, 31, 16)
#define MTHCA_LIM_EQPC_SIZE           MTHCA_BITS(0x84, 15, 0)
#define MTHCA_LIM_EQC_SIZE            MTHCA_BITS(0x88, 31, 16)
#define MTHCA_LIM_CQC_SIZE            MTHCA_BITS(0x88, 15, 0)
#define MTHCA_LIM_SRQC_SIZE           MTHCA_BITS(0x8c, 31, 16)
#define MTHCA_LIM_UAR_SCRATCH_SIZE    MTHCA_BITS(0x8c, 15, 0)
#define MTHCA_LIM_MTT_SIZE            MTHCA_BITS(0x90, 31, 16)
#define MTHCA_LIM_MPT_SIZE            MTHCA_BITS(0x90, 15, 0)
#define MTHCA_LIM_ICM_SIZE            MTHCA_U64(0xa0)
enum mthca_lim_flag {
	MTHCA_HAS_RC = 1 << 0,
	MTHCA_HAS_UC = 1 << 1,
	MTHCA_HAS_UD = 1 << 2,
	MTHCA_HAS_SRQ = 1 << 6,
	MTHCA_HAS_BAD_PKEY_COUNTER = 1 << 8,
	MTHCA_HAS_BAD_QKEY_COUNTER = 1 << 9,
	MTHCA_HAS_ATOMIC = 1 << 18,
	MTHCA_HAS_AV_PORT_CHECK = 1 << 20,
	MTHCA_HAS_UD_MULTICAST = 1 << 21,
};

/* QUERY_ADAPTER */
#define MTHCA_ADAPTER_INTA_PIN MTHCA_BITS(0x10, 31, 24)
/* text, with each word's bytes reversed */
#define MTHCA_ADAPTER_BOARD_ID      0xf0
#define MTHCA_ADAPTER_BOARD_ID_SIZE 16

/*
 * MAP_FA, MAP_ICM_AUX and MAP_ICM take as many of these as the modifier says. A chunk is aligned to
 * its size. UNMAP_ICM takes an ICM address and a count of pages. SET_ICM_SIZE takes bytes and
 * returns the pages to give to MAP_ICM_AUX.
 */
#define MTHCA_CHUNK_SIZE      16
#define MTHCA_CHUNK_ICM       MTHCA_U64(0x00)          /* MAP_ICM only */
#define MTHCA_CHUNK_PAGE      MTHCA_BITS(0x08, 63, 12) /* the bus address, in pages */
#define MTHCA_CHUNK_LOG_PAGES MTHCA_BITS(0x0c, 4, 0)

/* INIT_HCA: where each table lies in ICM. A table is aligned to its size. */
#define MTHCA_INIT_HCA_SIZE 0x200
/* the byte order of atomics' targets */
#define MTHCA_HCA_BIG_ENDIAN_HOST MTHCA_BIT(0x14, 1)
#define MTHCA_HCA_CHECK_AV_PORT   MTHCA_BIT(0x14, 0)
/* where a LOG field follows, it overlays the base: put it second */
#define MTHCA_HCA_QPC_BASE          MTHCA_U64(0x30)
#define MTHCA_HCA_LOG_QPS           MTHCA_BITS(0x34, 4, 0)
#define MTHCA_HCA_EEC_BASE          MTHCA_U64(0x40)
#define MTHCA_HCA_SRQC_BASE         MTHCA_U64(0x48)
#define MTHCA_HCA_LOG_SRQS          MTHCA_BITS(0x4c, 4, 0)
#define MTHCA_HCA_CQC_BASE          MTHCA_U64(0x50)
#define MTHCA_HCA_LOG_CQS           MTHCA_BITS(0x54, 4, 0)
#define MTHCA_HCA_EQPC_BASE         MTHCA_U64(0x60)
#define MTHCA_HCA_EEEC_BASE         MTHCA_U64(0x70)
#define MTHCA_HCA_EQC_BASE          MTHCA_U64(0x80)
#define MTHCA_HCA_LOG_EQS           MTHCA_BITS(0x84, 4, 0)
#define MTHCA_HCA_RDB_BASE          MTHCA_U64(0x90)
#define MTHCA_HCA_MC_BASE           MTHCA_U64(0xc0)
#define MTHCA_HCA_LOG_MC_ENTRY_SIZE MTHCA_BITS(0xd0, 15, 0)
#define MTHCA_HCA_MC_HASH_SIZE      MTHCA_BITS(0xd4, 15, 0)
#define MTHCA_HCA_LOG_MC_ENTRIES    MTHCA_BITS(0xd8, 7, 0)
#define MTHCA_HCA_MPT_BASE          MTHCA_U64(0xf0)
#define MTHCA_HCA_LOG_MPTS          MTHCA_BITS(0xf8, 7, 0)
#define MTHCA_HCA_MTT_BASE          MTHCA_U64(0x100)
#define MTHCA_HCA_LOG_UARC_PAGES    MTHCA_BITS(0x128, 23, 16) /* of each UAR's context */
#define MTHCA_HCA_LOG_UARS          MTHCA_BITS(0x128, 15, 8)
#define MTHCA_HCA_LOG_UAR_PAGES     MTHCA_BITS(0x128, 7, 0) /* of each UAR in BAR2 */
#define MTHCA_HCA_UAR_SCRATCH_BASE  MTHCA_U64(0x130)
#define MTHCA_HCA_UARC_BASE         MTHCA_U64(0x138)

/* INIT_IB. Its modifier, like that of CLOSE_IB and SET_IB, is the port, from 1. */
#define MTHCA_INIT_IB_SIZE  0x38
#define MTHCA_IB_MTU        MTHCA_BITS(0x00, 15, 12)
#define MTHCA_IB_PORT_WIDTH MTHCA_BITS(0x00, 11, 8)
#define MTHCA_IB_VLS        MTHCA_BITS(0x00, 7, 4)
#define MTHCA_IB_GIDS       MTHCA_BITS(0x04, 15, 0)
#define MTHCA_IB_PKEYS      MTHCA_BITS(0x08, 15, 0)

#define MTHCA_SET_IB_SIZE               0x40
#define MTHCA_SET_IB_RESET_QKEY_COUNTER MTHCA_BIT(0x00, 0)
#define MTHCA_SET_IB_CAPABILITIES       MTHCA_U32(0x04)

/* WRITE_MTT: the modifier counts the entries, and is even. */
#define MTHCA_WRITE_MTT_ADDRESS MTHCA_U64(0x00) /* in ICM */
#define MTHCA_WRITE_MTT_ENTRIES 0x10

/* MAP_EQ takes a mask of event types, and this modifier. */
#define MTHCA_MAP_EQ_UNMAP MTHCA_BIT(0x00, 31)
#define MTHCA_MAP_EQ_EQN   MTHCA_BITS(0x00, 7, 0)

#define MTHCA_RESIZE_CQ_SIZE     0x40
#define MTHCA_RESIZE_CQ_OP       1 /* the op modifier */
#define MTHCA_RESIZE_CQ_LOG_SIZE MTHCA_BITS(0x0c, 28, 24)
#define MTHCA_RESIZE_CQ_LKEY     MTHCA_U32(0x1c)

/* The modifier of a QP's commands. */
#define MTHCA_MODIFY_SQD_EVENT MTHCA_BIT(0x00, 31)
#define MTHCA_MODIFY_QPN       MTHCA_BITS(0x00, 23, 0)

/* Op modifiers. */
#define MTHCA_NO_OUTBOX      1 /* HW2SW_MPT and ERR2RST_QP */
#define MTHCA_FROM_ANY_STATE 2 /* ERR2RST_QP */

/*
 * CONF_SPECIAL_QP's op modifier is 0 for QP0 and 1 for QP1. Its modifier is the even QP that stands
 * for it on port 1, or 0 for none; the next QP serves port 2.
 */
#define MTHCA_SPECIAL_QPS 2

/* MAD_IFC takes a MAD and returns the agent's answer. BAD_PKT means that there is none. */
#define MTHCA_MAD_SIZE     256
#define MTHCA_MAD_IFC_SLID MTHCA_BITS(0x00, 31, 16) /* the modifier */
#define MTHCA_MAD_IFC_PORT MTHCA_BITS(0x00, 7, 0)
enum mthca_mad_ifc_op {
	MTHCA_MAD_IGNORE_MKEY = 1 << 0,
	MTHCA_MAD_IGNORE_BKEY = 1 << 1,
	MTHCA_MAD_HAS_SENDER = 1 << 2, /* the fields below follow the MAD */
};
#define MTHCA_MAD_WITH_SENDER_SIZE 0x200
#define MTHCA_MAD_MY_QPN           MTHCA_BITS(0x100, 23, 0)
#define MTHCA_MAD_RQPN             MTHCA_BITS(0x108, 23, 0)
#define MTHCA_MAD_SL               MTHCA_BITS(0x10c, 31, 28)
#define MTHCA_MAD_GRH              MTHCA_BIT(0x10c, 23)
#define MTHCA_MAD_PATH_BITS        MTHCA_BITS(0x10c, 22, 16)
#define MTHCA_MAD_RLID             MTHCA_BITS(0x10c, 15, 0)
#define MTHCA_MAD_PKEY_INDEX       MTHCA_BITS(0x110, 15, 0)

#endif
