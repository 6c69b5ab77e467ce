/* SPDX-License-Identifier: BSD-3-Clause
 * The E810's admin commands for its switch and transmit scheduler (ice/ice_adminq_cmd.h,
 * ice_switch.c, ice_sched.c). ICE_AQC_* fields lie in the descriptor, and the others in its buffer
 * or in an entry of that.
 */
#ifndef IRDMA_HW_ICE_SWITCH_H
#define IRDMA_HW_ICE_SWITCH_H

#include "field.h"

#define ICE_AQC_SW_CFG_ELEMENT   IRDMA_U16(18) /* where to go on; 0 at the end */
#define ICE_AQC_SW_CFG_NUM_ELEMS IRDMA_U16(20)
#define ICE_SW_CFG_SIZE          6
#define ICE_SW_CFG_VSI_PORT_NUM  IRDMA_BITS(0, 9, 0)
#define ICE_SW_CFG_TYPE          IRDMA_BITS(0, 15, 14)
#define ICE_SW_CFG_SWID          IRDMA_U16(2)
#define ICE_SW_CFG_PHYS_PORT     0
#define ICE_SW_CFG_VIRT_PORT     1

#define ICE_AQC_PORT_PARAMS_FLAGS IRDMA_U16(16)

/* How many rules or resource requests the buffer has. */
#define ICE_AQC_NUM_ENTRIES IRDMA_U16(16)

#define ICE_RES_TYPE      IRDMA_BITS(0, 6, 0)
#define ICE_RES_NUM_ELEMS IRDMA_U16(2)
#define ICE_RES_ELEMS_AT  4 /* 2 bytes each */

#define ICE_AQC_VSI_NUM      IRDMA_BITS(16, 9, 0)
#define ICE_AQC_VSI_IS_VALID IRDMA_BIT(16, 15) /* else ADD_VSI picks the number */
#define ICE_AQC_VSI_TYPE     IRDMA_BITS(22, 1, 0)
#define ICE_AQ_VSI_TYPE_PF   2

#define ICE_VSI_PROPS_SIZE         128
#define ICE_VSI_VALID_SECTIONS     IRDMA_U16(0)
#define ICE_VSI_PROP_SW_VALID      IRDMA_BIT(0, 0)
#define ICE_VSI_PROP_VLAN_VALID    IRDMA_BIT(0, 2)
#define ICE_VSI_PROP_RXQ_MAP_VALID IRDMA_BIT(0, 6)
#define ICE_VSI_PROP_Q_OPT_VALID   IRDMA_BIT(0, 7)
#define ICE_VSI_SW_ID              IRDMA_U8(2)
#define ICE_VSI_SW_FLAG_ALLOW_LB   IRDMA_BIT(3, 5)
#define ICE_VSI_SW_FLAG_SRC_PRUNE  IRDMA_BIT(3, 7)
#define ICE_VSI_SW_FLAG_LAN_ENA    IRDMA_BIT(4, 4)
#define ICE_VSI_INNER_VLAN_TX_MODE IRDMA_BITS(12, 1, 0)
#define ICE_VSI_INNER_VLAN_EMODE   IRDMA_BITS(12, 4, 3)
#define ICE_VSI_INGRESS_TABLE      IRDMA_U32(16) /* 3 bits for each priority */
#define ICE_VSI_EGRESS_TABLE       IRDMA_U32(20)
#define ICE_VSI_MAPPING_FLAGS      IRDMA_U16(28)
#define ICE_VSI_FIRST_RXQ          IRDMA_U16(30)
#define ICE_VSI_NUM_RXQS           IRDMA_U16(32)
#define ICE_VSI_TC0_MAPPING        IRDMA_U16(62)
#define ICE_VSI_Q_OPT_RSS          IRDMA_U8(78)
#define ICE_VSI_Q_OPT_PE_FLTR_EN   IRDMA_BIT(80, 0) /* RDMA frames go to the protocol engine */
#define ICE_VSI_OUTER_UP_TABLE     IRDMA_U32(84)

#define ICE_VSI_VLAN_TX_MODE_ALL   3
#define ICE_VSI_VLAN_EMODE_NOTHING 3 /* the tag stays in the frame */

/* A rule. ADD_SW_RULES returns its index, by which the others name it. */
#define ICE_RULE_TYPE           IRDMA_U16(0)
#define ICE_RULE_RECIPE_ID      IRDMA_U16(4)
#define ICE_RULE_SRC            IRDMA_U16(6) /* the VSI for LKUP_TX, the port for LKUP_RX */
#define ICE_RULE_ACT            IRDMA_U32(8)
#define ICE_RULE_ACT_TYPE       IRDMA_BITS(8, 1, 0)
#define ICE_RULE_ACT_LB_ENABLE  IRDMA_BIT(8, 2)
#define ICE_RULE_ACT_LAN_ENABLE IRDMA_BIT(8, 3)
#define ICE_RULE_ACT_VSI_ID     IRDMA_BITS(8, 13, 4)
#define ICE_RULE_ACT_VSI_LIST   IRDMA_BIT(8, 14)
#define ICE_RULE_ACT_VALID      IRDMA_BIT(8, 17)
#define ICE_RULE_ACT_DROP       IRDMA_BIT(8, 18)
#define ICE_RULE_INDEX          IRDMA_U16(12)
#define ICE_RULE_HDR_LEN        IRDMA_U16(14)
#define ICE_RULE_HDR_AT         16 /* the start of a frame that matches */
#define ICE_DUMMY_ETH_HDR_LEN   16

enum ice_rule_type {
	ICE_SW_RULES_T_LKUP_RX = 0,
	ICE_SW_RULES_T_LKUP_TX = 1,
	ICE_SW_RULES_T_VSI_LIST_SET = 3,
	ICE_SW_RULES_T_PRUNE_LIST_CLEAR = 6,
};

enum ice_recipe {
	ICE_SW_LKUP_ETHERTYPE = 0,
	ICE_SW_LKUP_MAC = 1,
	ICE_SW_LKUP_PROMISC = 3,
	ICE_SW_LKUP_VLAN = 4,
	ICE_SW_LKUP_DFLT = 5,
	ICE_SW_LKUP_PROMISC_VLAN = 9,
};

/* QUERY_SCHED_RES: a header and an entry for each layer. */
#define ICE_SCHED_MAX_LAYERS      9
#define ICE_SCHED_RES_ENTRY_SIZE  32
#define ICE_SCHED_PHYS_LEVELS     IRDMA_U16(0)
#define ICE_SCHED_LOGICAL_LEVELS  IRDMA_U16(2)
#define ICE_SCHED_RDMA_QSETS      IRDMA_U16(8)
#define ICE_LAYER_LOGICAL_LAYER   IRDMA_U8(0)
#define ICE_LAYER_MAX_PF_NODES    IRDMA_U16(4)
#define ICE_LAYER_MAX_SIBL_GRP_SZ IRDMA_U16(10)

/* Counted back from the number of layers; the root is layer 0. */
#define ICE_QGRP_LAYER_OFFSET 2
#define ICE_VSI_LAYER_OFFSET  4

#define ICE_AQC_TOPO_NUM_BRANCHES IRDMA_U8(17)
#define ICE_AQC_NUM_ELEM_REQ      IRDMA_U16(16) /* groups; for GET_SCHED_ELEMS, nodes */
#define ICE_AQC_NUM_ELEM_RESP     IRDMA_U16(18)
#define ICE_AQC_NUM_QGRPS         IRDMA_U8(16) /* ADD_TXQS and ADD_RDMA_QSET */

/*
 * A group: a header, then nodes (GET_DFLT_TOPO, with room for 9; ADD_SCHED_ELEMS), TEIDs of 4 bytes
 * (DELETE_ and MOVE_SCHED_ELEMS), queues (ADD_TXQS) or qsets (ADD_RDMA_QSET).
 */
#define ICE_GROUP_SIZE           8
#define ICE_GROUP_PARENT_TEID    IRDMA_U32(0)
#define ICE_GROUP_NUM_ELEMS      IRDMA_U16(4)
#define ICE_MOVE_GROUP_SIZE      12
#define ICE_MOVE_GROUP_DEST_TEID IRDMA_U32(4)
#define ICE_MOVE_GROUP_NUM_ELEMS IRDMA_U16(8)
#define ICE_INVAL_TEID           0xffffffff

/* Nodes, queues and qsets get their TEID at the same place, and each ends with an element. */
#define ICE_NODE_SIZE        24
#define ICE_NODE_PARENT_TEID IRDMA_U32(0)
#define ICE_NODE_TEID        IRDMA_U32(4)
#define ICE_QSET_SIZE        24
#define ICE_TXQ_SIZE         48
#define ICE_LEAF_ID          IRDMA_U16(0) /* the queue's number, or the qset's handle */
#define ICE_TXQ_CTX_AT       8

#define ICE_ELEM_SIZE           16
#define ICE_ELEM_TYPE           IRDMA_U8(0)
#define ICE_ELEM_VALID_SECTIONS IRDMA_U8(1)
#define ICE_ELEM_CIR_BW_ALLOC   IRDMA_U16(6)
#define ICE_ELEM_EIR_BW_ALLOC   IRDMA_U16(10)
#define ICE_ELEM_VALID_DEFAULT  0x7 /* generic, CIR and EIR */
#define ICE_SCHED_DFLT_BW_WT    4

enum ice_elem_type {
	ICE_ELEM_TYPE_ROOT_PORT = 1,
	ICE_ELEM_TYPE_TC = 2,
	ICE_ELEM_TYPE_SE_GENERIC = 3,
	ICE_ELEM_TYPE_ENTRY_POINT = 4,
	ICE_ELEM_TYPE_LEAF = 5,
};

/* DIS_TXQS. Each item is padded to a multiple of 4 bytes. */
#define ICE_AQC_Q_DIS_CMD_TYPE    IRDMA_U8(16)
#define ICE_AQC_Q_DIS_NUM_ENTRIES IRDMA_U8(17)
#define ICE_AQC_Q_DIS_TIMEOUT     IRDMA_BITS(18, 15, 10)
#define ICE_Q_DIS_CMD_FLUSH_PIPE  0x8
#define ICE_Q_DIS_NUM_QS          IRDMA_U8(4) /* after ICE_GROUP_PARENT_TEID */
#define ICE_Q_DIS_IDS_AT          6           /* 2 bytes each */
#define ICE_Q_DIS_ID_RDMA_QSET    0x8000

#endif
