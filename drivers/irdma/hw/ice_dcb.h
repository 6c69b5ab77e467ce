/* SPDX-License-Identifier: BSD-3-Clause
 * The TLVs of the E810's local MIB (ice/ice_dcb.h, ice_dcb.c). Unlike the rest, they are
 * big-endian.
 */
#ifndef IRDMA_HW_ICE_DCB_H
#define IRDMA_HW_ICE_DCB_H

#define ICE_AQ_LLDP_AGENT_SHUTDOWN 1
#define ICE_LLDPDU_SIZE            1500
#define ICE_MAX_TRAFFIC_CLASS      8

/* A type and a length in 2 bytes, then an OUI and a subtype in 4. */
#define ICE_TLV_HEADER_SIZE 6
#define ICE_TLV_TYPE_ORG    0xfe00

/* IEEE 802.1Qaz's, and Intel's own for priorities that follow the DSCP. */
#define ICE_TLV_ETS_CFG      0x0080c209
#define ICE_TLV_ETS_REC      0x0080c20a
#define ICE_TLV_PFC_CFG      0x0080c20b
#define ICE_TLV_DSCP2UP      0xffffff41
#define ICE_TLV_DSCP_ENFORCE 0xffffff42
#define ICE_TLV_DSCP_TCBW    0xffffff43
#define ICE_TLV_DSCP_PFC     0xffffff44

/* Sizes and offsets leave the header out. */
#define ICE_ETS_TLV_SIZE          21 /* DSCP_TCBW too */
#define ICE_ETS_BANDWIDTH_AT      5
#define ICE_ETS_ALGORITHM_AT      13
#define ICE_IEEE_TSA_ETS          2
#define ICE_PFC_TLV_SIZE          2
#define ICE_PFC_CAPABILITY_AT     0
#define ICE_PFC_ENABLE_AT         1
#define ICE_DSCP2UP_TLV_SIZE      144
#define ICE_DSCP_NUM_VAL          64
#define ICE_DSCP_IPV6_OFFSET      80
#define ICE_DSCP_ENFORCE_TLV_SIZE 128

#endif
