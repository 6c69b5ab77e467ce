/* SPDX-License-Identifier: BSD-3-Clause
 * Completion and event queue entries. From mthca_cq.c and mthca_eq.c.
 *
 * The driver gives every entry of a new ring to the card, and gives each back once it has read it.
 */
#ifndef MTHCA_HW_EVENTS_H
#define MTHCA_HW_EVENTS_H

#include "field.h"

#define MTHCA_ENTRY_SIZE 32
#define MTHCA_OWNER_HW   0x80 /* in an entry's last byte */

struct mthca_cqe {
	__be32 qpn;
	__be32 ee;
	__be32 rqpn;
	uint8_t sl;
	uint8_t grh_path_bits;
	__be16 rlid;
	__be32 imm;
	__be32 byte_count;
	__be32 wqe;
	uint8_t opcode;
	uint8_t is_send;
	uint8_t reserved;
	uint8_t owner;
};
#define MTHCA_CQE_QPN        MTHCA_BITS(0x00, 23, 0)
#define MTHCA_CQE_RQPN       MTHCA_BITS(0x08, 23, 0)
#define MTHCA_CQE_SL         MTHCA_BITS(0x0c, 31, 28)
#define MTHCA_CQE_GRH        MTHCA_BIT(0x0c, 23)
#define MTHCA_CQE_PATH_BITS  MTHCA_BITS(0x0c, 22, 16)
#define MTHCA_CQE_RLID       MTHCA_BITS(0x0c, 15, 0)
#define MTHCA_CQE_IMM        MTHCA_U32(0x10)
#define MTHCA_CQE_PKEY_INDEX MTHCA_BITS(0x10, 31, 16) /* if there is no immediate */
/* in an error, where only QPN, WQE and OPCODE hold besides */
#define MTHCA_CQE_SYNDROME     MTHCA_BITS(0x10, 31, 24)
#define MTHCA_CQE_VENDOR_ERROR MTHCA_BITS(0x10, 23, 16)
/* a UD receive's counts 40 bytes for a GRH, present or not */
#define MTHCA_CQE_BYTE_COUNT MTHCA_U32(0x14)
#define MTHCA_CQE_WQE        MTHCA_U32(0x18) /* bits 31:0 of its address */
/* a send's enum mthca_opcode, or the BTH's of a message's last packet */
#define MTHCA_CQE_OPCODE  MTHCA_BITS(0x1c, 31, 24)
#define MTHCA_CQE_IS_SEND MTHCA_BIT(0x1c, 23) /* not in an error */
#define MTHCA_CQE_HW_OWNS MTHCA_BIT(0x1c, 7)

#define MTHCA_CQE_RECV_ERROR 0xfe
#define MTHCA_CQE_SEND_ERROR 0xff

enum mthca_syndrome {
	MTHCA_SYNDROME_LOCAL_LENGTH = 0x01,
	MTHCA_SYNDROME_LOCAL_QP_OP = 0x02,
	MTHCA_SYNDROME_LOCAL_PROTECTION = 0x04,
	MTHCA_SYNDROME_FLUSHED = 0x05,
	MTHCA_SYNDROME_BAD_RESPONSE = 0x10,
	MTHCA_SYNDROME_LOCAL_ACCESS = 0x11,
	MTHCA_SYNDROME_REMOTE_INVALID_REQUEST = 0x12,
	MTHCA_SYNDROME_REMOTE_ACCESS = 0x13,
	MTHCA_SYNDROME_REMOTE_OP = 0x14,
	MTHCA_SYNDROME_RETRY_EXCEEDED = 0x15,
	MTHCA_SYNDROME_RNR_RETRY_EXCEEDED = 0x16,
};

#define MTHCA_EQE_TYPE    MTHCA_BITS(0x00, 23, 16)
#define MTHCA_EQE_SUBTYPE MTHCA_BITS(0x00, 7, 0)
#define MTHCA_EQE_QN      MTHCA_BITS(0x04, 23, 0) /* the QP, CQ or SRQ */
/* TOKEN, STATUS and OUT_PARAM are a command's */
#define MTHCA_EQE_TOKEN       MTHCA_BITS(0x04, 15, 0)
#define MTHCA_EQE_STATUS      MTHCA_BITS(0x0c, 7, 0)
#define MTHCA_EQE_OUT_PARAM   MTHCA_U64(0x10)
#define MTHCA_EQE_CQ_SYNDROME MTHCA_BITS(0x0c, 7, 0)
#define MTHCA_EQE_PORT        MTHCA_BITS(0x0c, 29, 28)
#define MTHCA_EQE_HW_OWNS     MTHCA_BIT(0x1c, 7)

enum mthca_event {
	MTHCA_EVENT_COMPLETION = 0x00,
	MTHCA_EVENT_PATH_MIGRATED = 0x01,
	MTHCA_EVENT_ESTABLISHED = 0x02,
	MTHCA_EVENT_SQ_DRAINED = 0x03,
	MTHCA_EVENT_CQ_ERROR = 0x04,
	MTHCA_EVENT_QP_FATAL = 0x05,
	MTHCA_EVENT_PATH_MIGRATION_FAILED = 0x07,
	MTHCA_EVENT_DEVICE_FATAL = 0x08,
	MTHCA_EVENT_PORT_CHANGE = 0x09,
	MTHCA_EVENT_COMMAND = 0x0a,
	MTHCA_EVENT_ECC = 0x0e,
	MTHCA_EVENT_EQ_OVERFLOW = 0x0f,
	MTHCA_EVENT_QP_INVALID_REQUEST = 0x10,
	MTHCA_EVENT_QP_ACCESS = 0x11,
	MTHCA_EVENT_SRQ_FATAL = 0x12,
	MTHCA_EVENT_LAST_WQE = 0x13,
	MTHCA_EVENT_SRQ_LIMIT = 0x14,
};

#define MTHCA_PORT_DOWN   1 /* subtypes of PORT_CHANGE */
#define MTHCA_PORT_ACTIVE 4
#define MTHCA_CQ_OVERRUN  1 /* CQ_SYNDROME */
#define MTHCA_CQ_ACCESS   2

#endif
