/* SPDX-License-Identifier: BSD-3-Clause
 * The X722's admin commands (i40e/i40e_adminq_cmd.h). I40E_AQC_* fields lie in the descriptor, and
 * the others in its buffer or in an entry of that.
 *
 * The E810 inherited these, which have its names: the descriptor, the error codes, the lock of the
 * NVM, the list of capabilities (iWARP is ICE_CAPS_RDMA), and the opcodes that are not listed here.
 */
#ifndef IRDMA_HW_I40E_ADMINQ_H
#define IRDMA_HW_I40E_ADMINQ_H

#include "ice_adminq.h"

enum i40e_adminq_opc {
	I40E_AQC_OPC_SET_SWITCH_CONFIG = 0x0205,
	I40E_AQC_OPC_RX_CTL_REG_READ = 0x0206,
	I40E_AQC_OPC_RX_CTL_REG_WRITE = 0x0207,
	I40E_AQC_OPC_GET_VSI = 0x0212,
	I40E_AQC_OPC_ADD_MACVLAN = 0x0250,
	I40E_AQC_OPC_REMOVE_MACVLAN = 0x0251,
	I40E_AQC_OPC_SET_VSI_PROMISC = 0x0254,
	I40E_AQC_OPC_ADD_CONTROL_FILTER = 0x025a,
	I40E_AQC_OPC_CONFIG_VSI_BW_LIMIT = 0x0400,
	I40E_AQC_OPC_CONFIG_VSI_TC_BW = 0x0407,
	I40E_AQC_OPC_QUERY_VSI_BW = 0x0408,
	I40E_AQC_OPC_QUERY_VSI_ETS_SLA = 0x040a,
	I40E_AQC_OPC_RESUME_PORT_TX = 0x041c,
	I40E_AQC_OPC_SET_RSS_KEY = 0x0b02,
	I40E_AQC_OPC_SET_RSS_LUT = 0x0b03,
};

#define I40E_AQC_VER_FW_MAJOR  IRDMA_U16(24)
#define I40E_AQC_VER_FW_MINOR  IRDMA_U16(26)
#define I40E_AQC_VER_API_MAJOR IRDMA_U16(28)
#define I40E_AQC_VER_API_MINOR IRDMA_U16(30)
#define I40E_FW_API_VER_MAJOR  1

#define I40E_AQC_NVM_LENGTH IRDMA_U16(18)
#define I40E_AQC_NVM_OFFSET IRDMA_U32(20)

#define I40E_AQC_RX_CTL_ADDRESS IRDMA_U32(20)
#define I40E_AQC_RX_CTL_VALUE   IRDMA_U32(28)

/* MANAGE_MAC_READ sets ICE_AQC_MAN_MAC_LAN_ADDR_VALID. Addresses are in network order. */
#define I40E_MAC_READ_SIZE   24
#define I40E_MAC_READ_LAN_AT 0

/* GET_SW_CFG: a header, then elements. Firmware has made one VSI for the function. */
#define I40E_AQC_SEID         IRDMA_U16(16)
#define I40E_SW_NUM_REPORTED  IRDMA_U16(0)
#define I40E_SW_NUM_TOTAL     IRDMA_U16(2)
#define I40E_SW_ELEM_SIZE     16 /* and the header's */
#define I40E_SW_ELEM_TYPE     IRDMA_U8(0)
#define I40E_SW_ELEM_SEID     IRDMA_U16(2)
#define I40E_SW_ELEM_UPLINK   IRDMA_U16(4)
#define I40E_SW_ELEM_DOWNLINK IRDMA_U16(6)
#define I40E_SW_ELEM_TYPE_VSI 19

/* GET_VSI and UPDATE_VSI take I40E_AQC_SEID. An update changes the sections that it marks. */
#define I40E_AQC_VSI_NUMBER           IRDMA_U16(18)
#define I40E_VSI_SIZE                 128
#define I40E_VSI_VALID_SECTIONS       IRDMA_U16(0)
#define I40E_VSI_PROP_VLAN_VALID      IRDMA_BIT(0, 2)
#define I40E_VSI_PROP_QUEUE_MAP_VALID IRDMA_BIT(0, 6)
#define I40E_VSI_PROP_QUEUE_OPT_VALID IRDMA_BIT(0, 7)
#define I40E_VSI_PVLAN_MODE           IRDMA_BITS(12, 1, 0)
#define I40E_VSI_PVLAN_EMOD           IRDMA_BITS(12, 4, 3)
#define I40E_VSI_INGRESS_TABLE        IRDMA_U32(16)
#define I40E_VSI_QUE_MAP_NONCONTIG    IRDMA_BIT(28, 0)
#define I40E_VSI_FIRST_QUEUE          IRDMA_BITS(30, 10, 0)
#define I40E_VSI_TC0_QUEUES           IRDMA_BITS(62, 11, 9) /* log2 */
#define I40E_VSI_QUE_OPT_TCP_ENA      IRDMA_BIT(78, 4)      /* TCP goes past the protocol engine */
#define I40E_VSI_UP_ENABLE_BITS       IRDMA_U8(82)
#define I40E_VSI_QS_HANDLE(tc)        IRDMA_U16(96 + 2 * (tc))
#define I40E_VSI_PVLAN_MODE_ALL       3
#define I40E_VSI_PVLAN_EMOD_NOTHING   3 /* tags are not stripped */
#define I40E_VSI_QS_HANDLE_INVALID    0xffff
#define I40E_MAX_TRAFFIC_CLASS        8

/* QUERY_VSI_BW and QUERY_VSI_ETS_SLA take I40E_AQC_SEID. */
#define I40E_VSI_BW_SIZE          64
#define I40E_VSI_ETS_SLA_SIZE     32
#define I40E_VSI_BW_TC_VALID      IRDMA_U8(0)
#define I40E_VSI_BW_QS_HANDLE(tc) IRDMA_U16(16 + 2 * (tc))

/* ADD_MACVLAN and REMOVE_MACVLAN. An entry begins with its address. */
#define I40E_AQC_MACVLAN_COUNT       IRDMA_U16(16)
#define I40E_AQC_MACVLAN_SEID        IRDMA_BITS(18, 9, 0)
#define I40E_AQC_MACVLAN_SEID_VALID  IRDMA_BIT(18, 15)
#define I40E_MACVLAN_SIZE            16
#define I40E_MACVLAN_VLAN            IRDMA_U16(6)
#define I40E_MACVLAN_PERFECT_MATCH   IRDMA_BIT(8, 0)
#define I40E_MACVLAN_ADD_IGNORE_VLAN IRDMA_BIT(8, 2)
#define I40E_MACVLAN_DEL_IGNORE_VLAN IRDMA_BIT(8, 3)
#define I40E_MACVLAN_RESULT          IRDMA_U8(12)
#define I40E_MACVLAN_RESULT_NO_RES   0xff

/* SET_VSI_PROMISC changes the modes that it marks. Broadcasts pass only in their mode. */
#define I40E_AQC_PROMISC_MODES IRDMA_U16(16)
#define I40E_AQC_PROMISC_VALID IRDMA_U16(18)
#define I40E_AQC_PROMISC_SEID  IRDMA_BITS(20, 9, 0)
#define I40E_PROMISC_UNICAST   0x01
#define I40E_PROMISC_MULTICAST 0x02
#define I40E_PROMISC_BROADCAST 0x04
#define I40E_PROMISC_DEFAULT   0x08

/* The port. SET_MAC_CFG takes ICE_AQC_MAC_MAX_FRAME_SIZE, and SET_EVENT_MASK ICE_AQC_EVENT_MASK. */
#define I40E_AQC_RESTART_AN_RESTART     IRDMA_BIT(16, 1)
#define I40E_AQC_RESTART_AN_LINK_ENABLE IRDMA_BIT(16, 2)
#define I40E_PHY_ABILITIES_SIZE         536
#define I40E_PHY_TYPES                  IRDMA_U32(0) /* a bit for each type */
#define I40E_PHY_SPEEDS                 IRDMA_U8(4)
#define I40E_PHY_TYPE_10GBASE_SR        0x14

/* GET_LINK_STATUS and its event have no buffer. LSE takes ICE_AQ_LSE_*. */
#define I40E_AQC_LSE                 IRDMA_BITS(16, 1, 0)
#define I40E_AQC_LINK_PHY_TYPE       IRDMA_U8(18)
#define I40E_AQC_LINK_SPEED          IRDMA_U8(19) /* bit n: 2.5G 100M 1 10 40 20 25 5G */
#define I40E_AQC_LINK_UP             IRDMA_BIT(20, 0)
#define I40E_AQC_MEDIA_AVAILABLE     IRDMA_BIT(20, 6)
#define I40E_AQC_QUALIFIED_MODULE    IRDMA_BIT(21, 7)
#define I40E_AQC_LINK_MAX_FRAME_SIZE IRDMA_U16(24)
#define I40E_LINK_SPEED_10GB         0x08

#endif
