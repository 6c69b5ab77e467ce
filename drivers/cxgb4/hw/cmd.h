/* SPDX-License-Identifier: BSD-3-Clause
 * Mailbox commands that start the firmware and make queues (cxgb4/t4fw_api.h).
 */
#ifndef CXGB4_HW_CMD_H
#define CXGB4_HW_CMD_H

#include "sge.h"

enum fw_cmd_opcodes {
	FW_LDST_CMD = 0x01,
	FW_RESET_CMD = 0x03,
	FW_HELLO_CMD = 0x04,
	FW_BYE_CMD = 0x05,
	FW_INITIALIZE_CMD = 0x06,
	FW_CAPS_CONFIG_CMD = 0x07,
	FW_PARAMS_CMD = 0x08,
	FW_PFVF_CMD = 0x09,
	FW_IQ_CMD = 0x10,
	FW_EQ_ETH_CMD = 0x12,
	FW_EQ_CTRL_CMD = 0x13,
	FW_VI_CMD = 0x14,
	FW_VI_MAC_CMD = 0x15,
	FW_VI_RXMODE_CMD = 0x16,
	FW_VI_ENABLE_CMD = 0x17,
	FW_PORT_CMD = 0x1b,
	FW_RSS_IND_TBL_CMD = 0x20,
	FW_EQ_OFLD_CMD = 0x21,
	FW_RSS_VI_CONFIG_CMD = 0x23,
	FW_DEVLOG_CMD = 0x25,
	FW_CLIP_CMD = 0x28,
	FW_PTP_CMD = 0x3e,
	FW_HMA_CMD = 0x3f,
	FW_DEBUG_CMD = 0x81, /* in place of a reply: the firmware failed an assertion */
};

#define FW_CMD_MAX_TIMEOUT_MS 10000

/* Every command starts with this. A reply takes its command's place. */
struct fw_cmd_hdr {
	__be32 hi;
	__be32 lo;
};

#define FW_CMD_OP      T4_FIELD(24, 8) /* in hi */
#define FW_CMD_REQUEST T4_FIELD(23, 1)
#define FW_CMD_READ    T4_FIELD(22, 1)
#define FW_CMD_WRITE   T4_FIELD(21, 1)
#define FW_CMD_EXEC    T4_FIELD(20, 1)
#define FW_CMD_PFN     T4_FIELD(8, 3) /* PARAMS, PFVF, IQ, EQ_* and VI */
#define FW_CMD_VFN     T4_FIELD(0, 8)
#define FW_CMD_ALLOC   T4_FIELD(31, 1) /* in lo: IQ, EQ_*, VI and CLIP */
#define FW_CMD_FREE    T4_FIELD(30, 1)
#define FW_CMD_START   T4_FIELD(28, 1) /* IQSTART and EQSTART */
#define FW_CMD_STOP    T4_FIELD(27, 1)
#define FW_CMD_RETVAL  T4_FIELD(8, 8) /* a positive errno, numbered as on Linux */
#define FW_CMD_LEN16   T4_FIELD(0, 8)

/* FW_BYE_CMD and FW_INITIALIZE_CMD. */
struct fw_bare_cmd {
	struct fw_cmd_hdr hdr;
	__be64 r3;
};
T4_ASSERT_SIZE(fw_bare_cmd, 16);

struct fw_hello_cmd {
	struct fw_cmd_hdr hdr;
	__be32 err_to_clearinit;
	__be32 fwrev;
};
T4_ASSERT_SIZE(fw_hello_cmd, 16);

#define FW_HELLO_CMD_ERR         T4_FIELD(31, 1)
#define FW_HELLO_CMD_INIT        T4_FIELD(30, 1)
#define FW_HELLO_CMD_MASTERDIS   T4_FIELD(29, 1)
#define FW_HELLO_CMD_MASTERFORCE T4_FIELD(28, 1)
#define FW_HELLO_CMD_MBMASTER    T4_FIELD(24, 4) /* all ones: whichever comes first */
#define FW_HELLO_CMD_MBASYNCNOT  T4_FIELD(20, 3)
#define FW_HELLO_CMD_CLEARINIT   T4_FIELD(16, 1)

struct fw_reset_cmd {
	struct fw_cmd_hdr hdr;
	__be32 val; /* for PL_RST_A */
	__be32 halt_pkd;
};
T4_ASSERT_SIZE(fw_reset_cmd, 16);

/* Access to an indirect register. */
struct fw_ldst_cmd {
	struct fw_cmd_hdr hdr;
	__be32 addr;
	__be32 val;
	__be64 r[6];
};
T4_ASSERT_SIZE(fw_ldst_cmd, 64);

#define FW_LDST_CMD_ADDRSPACE  T4_FIELD(0, 8) /* in hi */
#define FW_LDST_ADDRSPC_TP_PIO 0x10

struct fw_devlog_cmd {
	struct fw_cmd_hdr hdr;
	uint8_t level;
	uint8_t r2[7];
	__be32 memtype_memaddr16;
	__be32 memsize;
	__be64 r3;
};
T4_ASSERT_SIZE(fw_devlog_cmd, 32);

struct fw_caps_config_cmd {
	struct fw_cmd_hdr hdr;
	__be32 r2;
	__be32 hwmbitmap;
	__be16 nbmcaps;
	__be16 linkcaps;
	__be16 switchcaps;
	__be16 r3;
	__be16 niccaps;
	__be16 ofldcaps;
	__be16 rdmacaps;
	__be16 cryptocaps;
	__be16 iscsicaps;
	__be16 fcoecaps;
	__be32 cfcsum;
	__be32 finiver;
	__be32 finicsum;
};
T4_ASSERT_SIZE(fw_caps_config_cmd, 48);

#define FW_CAPS_CONFIG_CMD_CFVALID       T4_FIELD(27, 1) /* in lo: use this configuration file */
#define FW_CAPS_CONFIG_CMD_MEMTYPE_CF    T4_FIELD(24, 3)
#define FW_CAPS_CONFIG_CMD_MEMADDR64K_CF T4_FIELD(16, 8)
#define FW_MEMTYPE_CF_FLASH              4
#define FW_CAPS_CONFIG_NIC               0x1
#define FW_CAPS_CONFIG_OFLD              0x1
#define FW_CAPS_CONFIG_RDMA_RDDP         0x1
#define FW_CAPS_CONFIG_RDMA_RDMAC        0x2

/* What the function may allocate. */
struct fw_pfvf_cmd {
	struct fw_cmd_hdr hdr;
	__be32 niqflint_niq;
	__be32 type_to_neq;
	__be32 tc_to_nexactf;
	__be32 r_caps_to_nethctrl;
	__be16 nricq;
	__be16 nriqp;
	__be32 r4;
};
T4_ASSERT_SIZE(fw_pfvf_cmd, 32);

#define FW_PFVF_CMD_NIQFLINT T4_FIELD(20, 12)
#define FW_PFVF_CMD_PMASK    T4_FIELD(20, 4)
#define FW_PFVF_CMD_NEQ      T4_FIELD(0, 20)
#define FW_PFVF_CMD_NVI      T4_FIELD(16, 8)
#define FW_PFVF_CMD_NEXACTF  T4_FIELD(0, 16)
#define FW_PFVF_CMD_NETHCTRL T4_FIELD(0, 16)

/* Lends host memory to a T6 that asks for it, a few pages in each command. */
struct fw_hma_cmd {
	struct fw_cmd_hdr hdr;
	__be32 mode_to_pcie_params;
	__be32 naddr_size;
	__be32 addr_size_pkd;
	__be32 r6;
	__be64 phy_address[5];
};
T4_ASSERT_SIZE(fw_hma_cmd, 64);

#define FW_HMA_CMD_MODE      T4_FIELD(31, 1) /* page-table mode */
#define FW_HMA_CMD_SOC       T4_FIELD(30, 1) /* the first command */
#define FW_HMA_CMD_EOC       T4_FIELD(29, 1) /* the last */
#define FW_HMA_CMD_NADDR     T4_FIELD(12, 6)
#define FW_HMA_CMD_SIZE      T4_FIELD(0, 12)  /* MiB in all */
#define FW_HMA_CMD_ADDR_SIZE T4_FIELD(11, 21) /* a page, in 4 KiB */

/* Enters or removes one of the card's own IPv6 addresses. */
struct fw_clip_cmd {
	struct fw_cmd_hdr hdr;
	uint8_t ip[16];
	__be64 r4;
};
T4_ASSERT_SIZE(fw_clip_cmd, 32);

/* The card's clock, in nanoseconds. */
struct fw_ptp_cmd {
	struct fw_cmd_hdr hdr;
	uint8_t sc;
	uint8_t sign;
	__be16 r3;
	__be32 ppb;
	__be64 tm;
	__be64 r4;
};
T4_ASSERT_SIZE(fw_ptp_cmd, 32);

#define FW_PTP_SC_INIT_TIMER 0x00
#define FW_PTP_SC_SET_TIME   0x15
#define FW_PTP_SC_GET_TIME   0x14

struct fw_iq_cmd {
	struct fw_cmd_hdr hdr;
	__be16 physiqid; /* names the queue in CPLs and RSS */
	__be16 iqid;     /* names it in commands and doorbells */
	__be16 fl0id;
	__be16 fl1id;
	struct fw_iq_ring ring;
	__be32 iqns_to_fl0congen;
	__be16 fl0dcaen_to_fl0cidxfthresh;
	__be16 fl0size; /* slots, with the status page */
	__be64 fl0addr;
	__be64 fl1[2];
};
T4_ASSERT_SIZE(fw_iq_cmd, 64);

#define FW_IQ_CMD_IQFLINTCONGEN T4_FIELD(27, 1)
#define FW_IQ_CMD_IQTYPE        T4_FIELD(24, 2)
#define FW_IQ_CMD_FL0CNGCHMAP   T4_FIELD(20, 4)
#define FW_IQ_CMD_FL0DATARO     T4_FIELD(12, 1)
#define FW_IQ_CMD_FL0CONGCIF    T4_FIELD(11, 1)
#define FW_IQ_CMD_FL0FETCHRO    T4_FIELD(6, 1)
#define FW_IQ_CMD_FL0PADEN      T4_FIELD(2, 1)
#define FW_IQ_CMD_FL0PACKEN     T4_FIELD(1, 1) /* several payloads share a buffer */
#define FW_IQ_CMD_FL0CONGEN     T4_FIELD(0, 1)
#define FW_IQ_CMD_FL0FBMIN      T4_FIELD(7, 3)
#define FW_IQ_CMD_FL0FBMAX      T4_FIELD(4, 3)
#define FW_IQ_IQTYPE_NIC        1
#define FW_IQ_IQTYPE_OFLD       2
#define FW_IQ_NO_FL             0xffff /* for fl0id or fl1id, when freeing */

/* FW_EQ_CTRL_CMD and FW_EQ_OFLD_CMD, and the start of FW_EQ_ETH_CMD. */
struct fw_eq_cmd {
	struct fw_cmd_hdr hdr;
	__be32 cmpliqid_eqid;
	__be32 physeqid_pkd;
	struct fw_eq_ring ring;
};
T4_ASSERT_SIZE(fw_eq_cmd, 32);

#define FW_EQ_CTRL_CMD_CMPLIQID T4_FIELD(20, 12) /* gets the replies to its work requests */
#define FW_EQ_CMD_EQID          T4_FIELD(0, 20)

struct fw_eq_eth_cmd {
	struct fw_eq_cmd eq;
	__be32 autoequiqe_to_viid;
	__be32 timeren_timerix;
	__be64 r9;
};
T4_ASSERT_SIZE(fw_eq_eth_cmd, 48);

#define FW_EQ_ETH_CMD_AUTOEQUIQE T4_FIELD(31, 1)
#define FW_EQ_ETH_CMD_AUTOEQUEQE T4_FIELD(30, 1)
#define FW_EQ_ETH_CMD_VIID       T4_FIELD(16, 12)

#endif
