/* SPDX-License-Identifier: BSD-3-Clause
 * The E810's LAN queues: contexts and descriptors (ice/ice_lan_tx_rx.h, ice_common.c).
 */
#ifndef IRDMA_HW_ICE_LAN_H
#define IRDMA_HW_ICE_LAN_H

#include "field.h"

#define ICE_MAX_FRAME_SIZE 9728 /* with the FCS */
#define ICE_LAN_UNIT       128  /* of BASE and DBUF */

/* A receive queue's context, in QRX_CONTEXT. */
#define ICE_RXQ_CTX_SIZE_DWORDS 8
#define ICE_RLAN_CTX_BASE       IRDMA_SPAN(32, 57)
#define ICE_RLAN_CTX_QLEN       IRDMA_SPAN(89, 13)
#define ICE_RLAN_CTX_DBUF       IRDMA_SPAN(102, 7)
#define ICE_RLAN_CTX_DSIZE      IRDMA_SPAN(116, 1) /* descriptors have 32 bytes, not 16 */
#define ICE_RLAN_CTX_CRCSTRIP   IRDMA_SPAN(117, 1)
#define ICE_RLAN_CTX_L2TSEL     IRDMA_SPAN(119, 1)
#define ICE_RLAN_CTX_SHOWIV     IRDMA_SPAN(127, 1)
#define ICE_RLAN_CTX_RXMAX      IRDMA_SPAN(174, 14)
#define ICE_RLAN_CTX_LRXQTHRESH IRDMA_SPAN(198, 3)
#define ICE_RLAN_CTX_PREFENA    IRDMA_SPAN(201, 1)

/* A transmit queue's, in ADD_TXQS. */
#define ICE_TLAN_CTX_BASE         IRDMA_SPAN(0, 57)
#define ICE_TLAN_CTX_PORT_NUM     IRDMA_SPAN(57, 3)
#define ICE_TLAN_CTX_PF_NUM       IRDMA_SPAN(65, 3)
#define ICE_TLAN_CTX_VMVF_TYPE    IRDMA_SPAN(78, 2)
#define ICE_TLAN_CTX_SRC_VSI      IRDMA_SPAN(80, 10)
#define ICE_TLAN_CTX_TSYN_ENA     IRDMA_SPAN(90, 1)
#define ICE_TLAN_CTX_QLEN         IRDMA_SPAN(135, 13)
#define ICE_TLAN_CTX_TSO_ENA      IRDMA_SPAN(152, 1)
#define ICE_TLAN_CTX_TSO_QNUM     IRDMA_SPAN(153, 11)
#define ICE_TLAN_CTX_LEGACY_INT   IRDMA_SPAN(164, 1)
#define ICE_TLAN_CTX_VMVF_TYPE_PF 2

/* A receive descriptor as software gives it, with the rest zero. */
#define ICE_RX_DESC_SIZE 32
#define ICE_RXD_PKT_ADDR IRDMA_U64(0)

/* And as it comes back, in the flexible form. */
#define ICE_RXDID_FLEX_NIC 2
#define ICE_RXD_RXDID      IRDMA_U8(0)
#define ICE_RXD_PKT_LEN    IRDMA_BITS(4, 13, 0)
#define ICE_RXD_DD         IRDMA_BIT(8, 0)
#define ICE_RXD_EOF        IRDMA_BIT(8, 1)
#define ICE_RXD_RXE        IRDMA_BIT(8, 10)
#define ICE_RXD_L2TAG1P    IRDMA_BIT(8, 13)
#define ICE_RXD_L2TAG1     IRDMA_U16(10)

#define ICE_TX_DESC_SIZE      16
#define ICE_TXD_BUF_ADDR      IRDMA_U64(0)
#define ICE_TXD_DTYPE         IRDMA_BITS(8, 3, 0)
#define ICE_TXD_CMD_EOP       IRDMA_BIT(8, 4)
#define ICE_TXD_CMD_RS        IRDMA_BIT(8, 5) /* write DESC_DONE back */
#define ICE_TXD_CMD_IL2TAG1   IRDMA_BIT(8, 7)
#define ICE_TXD_CMD_DUMMY     IRDMA_BIT(8, 8)
#define ICE_TXD_CMD_IIPT      IRDMA_BITS(8, 10, 9)
#define ICE_TXD_CMD_L4T       IRDMA_BITS(8, 13, 12)
#define ICE_TXD_BUF_SZ        IRDMA_BITS(8, 47, 34)
#define ICE_TXD_L2TAG1        IRDMA_BITS(8, 63, 48)
#define ICE_TXD_CTX_CMD_TSO   IRDMA_BIT(8, 4)
#define ICE_TXD_CTX_MSS       IRDMA_BITS(8, 63, 50)
#define ICE_TX_MIN_FRAME_SIZE 17

enum ice_tx_desc_dtype {
	ICE_TX_DESC_DTYPE_DATA = 0x0,
	ICE_TX_DESC_DTYPE_CTX = 0x1,
	ICE_TX_DESC_DTYPE_FLTR_PROG = 0x8,
	ICE_TX_DESC_DTYPE_DESC_DONE = 0xf,
};

#endif
