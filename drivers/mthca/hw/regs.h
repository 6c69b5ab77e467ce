/* SPDX-License-Identifier: BSD-3-Clause
 * PCI identity, registers, doorbells and doorbell records. From mthca_config_reg.h,
 * mthca_doorbell.h, mthca_reset.c, mthca_eq.c, mthca_catas.c and mthca_memfree.c.
 */
#ifndef MTHCA_HW_REGS_H
#define MTHCA_HW_REGS_H

#include "field.h"

#define MTHCA_VENDOR_MELLANOX 0x15b3
#define MTHCA_VENDOR_TOPSPIN  0x1867
#define MTHCA_DEVICE_ARBEL    0x6282 /* MT25208, mem-free */
/* the same chip with Tavor's interface */
#define MTHCA_DEVICE_ARBEL_COMPAT 0x6278
#define MTHCA_DEVICE_TAVOR        0x5a44
#define MTHCA_DEVICE_SINAI        0x6274
#define MTHCA_DEVICE_SINAI_OLD    0x5e8c

#define MTHCA_BAR_REGS  0
#define MTHCA_BAR_UAR   2
#define MTHCA_REGS_SIZE 0x100000

/* Writing 1 resets the chip and its config space. Leave it alone for a second afterwards. */
#define MTHCA_RESET         0xf0010
#define MTHCA_RESET_VALUE   1
#define MTHCA_RESET_WAIT_MS 1000

/* The command register takes 32-bit accesses only. The word with GO is written last. */
#define MTHCA_HCR             0x80680
#define MTHCA_HCR_SIZE        0x1c
#define MTHCA_HCR_IN_PARAM    MTHCA_U64(0x00)
#define MTHCA_HCR_IN_MODIFIER MTHCA_U32(0x08)
#define MTHCA_HCR_OUT_PARAM   MTHCA_U64(0x0c)
#define MTHCA_HCR_TOKEN       MTHCA_BITS(0x14, 31, 16)
#define MTHCA_HCR_STATUS      MTHCA_BITS(0x18, 31, 24)
#define MTHCA_HCR_GO          MTHCA_BIT(0x18, 23)
#define MTHCA_HCR_EVENT       MTHCA_BIT(0x18, 22) /* report the result in an EQE */
#define MTHCA_HCR_OP_MODIFIER MTHCA_BITS(0x18, 15, 12)
#define MTHCA_HCR_OPCODE      MTHCA_BITS(0x18, 11, 0)
#define MTHCA_POLL_TOKEN      0xffff

/*
 * QUERY_FW locates these in BAR0; take its addresses modulo MTHCA_REGS_SIZE. The arm and clear
 * registers are 64-bit masks, of EQs and of interrupt pins, so bits 0 to 31 are in the second word.
 */
#define MTHCA_MASK_LOW_WORD 4
/* each EQ's first word takes its consumer index */
#define MTHCA_EQ_SET_CI_STRIDE 8
/* Any word of the error buffer that is not zero means that the firmware is dead. */
#define MTHCA_CATAS_TYPE MTHCA_BITS(0x00, 31, 24)
enum mthca_catas_type {
	MTHCA_CATAS_INTERNAL = 0,
	MTHCA_CATAS_UPLINK = 3,
	MTHCA_CATAS_DDR = 4,
	MTHCA_CATAS_PARITY = 5,
};

/* Doorbells, in a UAR page of BAR2. Each is one 64-bit write, or its two words in order. */
#define MTHCA_DOORBELL_SIZE 8

#define MTHCA_SEND_DOORBELL         0x10
#define MTHCA_MAX_WQES_PER_DOORBELL 255
#define MTHCA_SEND_DB_COUNT         MTHCA_BITS(0x00, 31, 24)
#define MTHCA_SEND_DB_HEAD          MTHCA_BITS(0x00, 23, 8) /* WQEs posted before these */
/* FENCE, OPCODE and SIZE describe the first WQE */
#define MTHCA_SEND_DB_FENCE  MTHCA_BIT(0x00, 5)
#define MTHCA_SEND_DB_OPCODE MTHCA_BITS(0x00, 4, 0)
#define MTHCA_SEND_DB_QPN    MTHCA_BITS(0x04, 31, 8)
#define MTHCA_SEND_DB_SIZE   MTHCA_BITS(0x04, 5, 0)

#define MTHCA_CQ_DOORBELL 0x20
/* 1 + the CQ's completion events so far */
#define MTHCA_CQ_DB_SN      MTHCA_BITS(0x00, 29, 28)
#define MTHCA_CQ_DB_COMMAND MTHCA_BITS(0x00, 27, 24) /* enum mthca_cq_arm */
#define MTHCA_CQ_DB_CQN     MTHCA_BITS(0x00, 23, 0)
#define MTHCA_CQ_DB_CI      MTHCA_U32(0x04)
enum mthca_cq_arm {
	MTHCA_CQ_ARM_SOLICITED = 1,
	MTHCA_CQ_ARM_NEXT = 2,
};

/*
 * Doorbell records lie in each UAR's context, which is ICM. CQ_ARM and SQ records fill it from the
 * first one up, and the other types from the last one down.
 */
#define MTHCA_RECORD_SIZE 8
/* WQEs posted, in 16 bits; or CQEs consumed */
#define MTHCA_RECORD_COUNTER     MTHCA_U32(0x00)
#define MTHCA_RECORD_QN          MTHCA_BITS(0x04, 31, 8)
#define MTHCA_RECORD_TYPE        MTHCA_BITS(0x04, 7, 5)
#define MTHCA_RECORD_ARM_SN      MTHCA_BITS(0x04, 4, 3)
#define MTHCA_RECORD_ARM_COMMAND MTHCA_BITS(0x04, 2, 0)
enum mthca_record_type {
	MTHCA_RECORD_CQ_SET_CI = 1,
	MTHCA_RECORD_CQ_ARM = 2,
	MTHCA_RECORD_SQ = 3,
	MTHCA_RECORD_RQ = 4,
	MTHCA_RECORD_SRQ = 5,
};

#endif
