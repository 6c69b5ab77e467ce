/* SPDX-License-Identifier: BSD-3-Clause
 * Mailbox commands for ports and their virtual interfaces (cxgb4/t4fw_api.h).
 */
#ifndef CXGB4_HW_PORT_H
#define CXGB4_HW_PORT_H

#include "cmd.h"

#define T4_MAX_MTU 9600 /* cxgb4/t4_hw.h */

/* Also arrives unasked, as FW6_TYPE_CMD_RPL, when the link changes. */
struct fw_port_cmd {
	struct fw_cmd_hdr hdr;
	union {
		struct {
			__be32 rcap32;
		} l1cfg32;
		struct {
			__be32 lstatus32_to_cbllen32;
			__be32 auxlinfo32_mtu32;
			__be32 linkattr32; /* in use */
			__be32 pcaps32;    /* possible */
			__be32 acaps32;    /* advertised */
			__be32 lpacaps32;  /* the partner's */
		} info32;
	};
};
T4_ASSERT_SIZE(fw_port_cmd, 32);

#define FW_PORT_CMD_PORTID              T4_FIELD(0, 4)   /* in hi */
#define FW_PORT_CMD_ACTION              T4_FIELD(16, 16) /* in lo */
#define FW_PORT_ACTION_L1_CFG32         0x09
#define FW_PORT_ACTION_GET_PORT_INFO32  0x0a
#define FW_PORT_CMD_LSTATUS32           T4_FIELD(31, 1)
#define FW_PORT_CMD_LINKDNRC32          T4_FIELD(28, 3)
#define FW_PORT_CMD_DCBXDIS32           T4_FIELD(27, 1)
#define FW_PORT_CMD_PORTTYPE32          T4_FIELD(13, 8)
#define FW_PORT_CMD_MODTYPE32           T4_FIELD(8, 5)
#define FW_PORT_CMD_MTU32               T4_FIELD(0, 16)
#define FW_PORT_TYPE_SFP                9
#define FW_PORT_TYPE_SFP28              20
#define FW_PORT_MOD_TYPE_TWINAX_PASSIVE 4

/* A bit for each of 100M, 1G, 10G, 25G, 40G, 50G, 100G, 200G and 400G. */
#define FW_PORT_CAP32_SPEED         T4_FIELD(0, 12)
#define FW_PORT_CAP32_SPEED_10G     T4_FIELD(2, 1)
#define FW_PORT_CAP32_SPEED_25G     T4_FIELD(3, 1)
#define FW_PORT_CAP32_FC_RX         T4_FIELD(16, 1)
#define FW_PORT_CAP32_FC_TX         T4_FIELD(17, 1)
#define FW_PORT_CAP32_802_3_PAUSE   T4_FIELD(18, 1)
#define FW_PORT_CAP32_802_3_ASM_DIR T4_FIELD(19, 1)
#define FW_PORT_CAP32_ANEG          T4_FIELD(20, 1)
#define FW_PORT_CAP32_MDIAUTO       T4_FIELD(21, 1)
#define FW_PORT_CAP32_FEC           T4_FIELD(23, 5)
#define FW_PORT_CAP32_FORCE_PAUSE   T4_FIELD(28, 1)

struct fw_vi_cmd {
	struct fw_cmd_hdr hdr;
	__be16 type_viid;
	uint8_t mac[6];
	uint8_t portid_pkd;
	uint8_t nmac; /* addresses wanted, less one */
	uint8_t nmac0[6];
	__be16 rsssize_pkd;
	uint8_t r[38];
};
T4_ASSERT_SIZE(fw_vi_cmd, 64);

#define FW_VI_CMD_VFVLD   T4_FIELD(24, 1) /* in lo, given OPAQUE_VIID_SMT_EXTN */
#define FW_VI_CMD_VIN     T4_FIELD(16, 8)
#define FW_VI_CMD_PORTID  T4_FIELD(4, 4)
#define FW_VI_CMD_RSSSIZE T4_FIELD(0, 11)

#define FW_CMD_VIID   T4_FIELD(0, 12) /* in type_viid, and in hi of the commands below */
#define FW_VIID_PFN   T4_FIELD(8, 3)
#define FW_VIID_VIVLD T4_FIELD(7, 1)
#define FW_VIID_VIN   T4_FIELD(0, 7)

/* The source-MAC index of firmware without OPAQUE_VIID_SMT_EXTN (t4_hw.c, t4_change_mac). */
#define T5_SMT_IDX(viid) (T4_GET(FW_VIID_VIN, viid) << 1)
#define T6_SMT_IDX(viid) T4_GET(FW_VIID_VIN, viid)

/* FW_CMD_LEN16 covers only the entries in use. */
struct fw_vi_mac_cmd {
	struct fw_cmd_hdr hdr;
	struct fw_vi_mac_exact {
		__be16 valid_to_idx;
		uint8_t macaddr[6];
	} exact[7];
};
T4_ASSERT_SIZE(fw_vi_mac_cmd, 64);

#define FW_VI_MAC_CMD_SMTID             T4_FIELD(12, 8) /* in hi, given OPAQUE_VIID_SMT_EXTN */
#define FW_VI_MAC_CMD_FREEMACS          T4_FIELD(31, 1) /* in lo: first remove every address */
#define FW_VI_MAC_CMD_ENTRY_TYPE        T4_FIELD(23, 3) /* in lo; 0 for exact entries */
#define FW_VI_MAC_CMD_VALID             T4_FIELD(15, 1)
#define FW_VI_MAC_CMD_SMAC_RESULT       T4_FIELD(10, 2)
#define FW_VI_MAC_CMD_IDX               T4_FIELD(0, 10)
#define FW_VI_MAC_SMT_AND_MPSTCAM       3 /* both the source address and a receive filter */
#define FW_VI_MAC_ADD_MAC               0x3ff
#define FW_VI_MAC_ADD_PERSIST_MAC       0x3fe
#define FW_VI_MAC_MAC_BASED_FREE        0x3fd
#define NUM_MPS_T5_CLS_SRAM_L_INSTANCES 512 /* an index from here up means no room */

struct fw_vi_rxmode_cmd {
	struct fw_cmd_hdr hdr;
	__be32 mtu_to_vlanexen; /* a field of all ones keeps its setting */
	__be32 r4_lo;
};
T4_ASSERT_SIZE(fw_vi_rxmode_cmd, 16);

#define FW_VI_RXMODE_CMD_MTU         T4_FIELD(16, 16)
#define FW_VI_RXMODE_CMD_PROMISCEN   T4_FIELD(14, 2)
#define FW_VI_RXMODE_CMD_ALLMULTIEN  T4_FIELD(12, 2)
#define FW_VI_RXMODE_CMD_BROADCASTEN T4_FIELD(10, 2)
#define FW_VI_RXMODE_CMD_VLANEXEN    T4_FIELD(8, 2)

struct fw_vi_enable_cmd {
	struct fw_cmd_hdr hdr;
	__be16 blinkdur;
	uint8_t r[6];
};
T4_ASSERT_SIZE(fw_vi_enable_cmd, 16);

#define FW_VI_ENABLE_CMD_IEN      T4_FIELD(31, 1) /* in lo */
#define FW_VI_ENABLE_CMD_EEN      T4_FIELD(30, 1)
#define FW_VI_ENABLE_CMD_LED      T4_FIELD(29, 1)
#define FW_VI_ENABLE_CMD_DCB_INFO T4_FIELD(28, 1)

#define FW_RSS_IND_TBL_CMD_MAX 32

struct fw_rss_ind_tbl_cmd {
	struct fw_cmd_hdr hdr;
	__be16 niqid;
	__be16 startidx;
	__be32 r3;
	__be32 iq[11]; /* three queues in each */
	__be32 r15_lo;
};
T4_ASSERT_SIZE(fw_rss_ind_tbl_cmd, 64);

#define FW_RSS_IND_TBL_CMD_IQ0 T4_FIELD(20, 10)
#define FW_RSS_IND_TBL_CMD_IQ1 T4_FIELD(10, 10)
#define FW_RSS_IND_TBL_CMD_IQ2 T4_FIELD(0, 10)

struct fw_rss_vi_config_cmd {
	struct fw_cmd_hdr hdr;
	__be32 r6;
	__be32 defaultq_to_udpen;
	__be64 r9[2];
};
T4_ASSERT_SIZE(fw_rss_vi_config_cmd, 32);

#define FW_RSS_VI_CONFIG_CMD_DEFAULTQ     T4_FIELD(16, 10) /* for frames with no hash, as ARP */
#define FW_RSS_VI_CONFIG_CMD_IP6FOURTUPEN T4_FIELD(4, 1)
#define FW_RSS_VI_CONFIG_CMD_IP6TWOTUPEN  T4_FIELD(3, 1)
#define FW_RSS_VI_CONFIG_CMD_IP4FOURTUPEN T4_FIELD(2, 1)
#define FW_RSS_VI_CONFIG_CMD_IP4TWOTUPEN  T4_FIELD(1, 1)
#define FW_RSS_VI_CONFIG_CMD_UDPEN        T4_FIELD(0, 1)

#endif
