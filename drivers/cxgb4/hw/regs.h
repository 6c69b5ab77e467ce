/* SPDX-License-Identifier: BSD-3-Clause
 * PCI identity and BAR0 registers of the T5 and T6 (cxgb4/t4_regs.h, t4_values.h, t4_hw.h).
 */
#ifndef CXGB4_HW_REGS_H
#define CXGB4_HW_REGS_H

#include "field.h"

/* cxgb4/t4_pci_id_tbl.h: a device id is generation, function and product. */
#define PCI_VENDOR_ID_CHELSIO  0x1425
#define CHELSIO_PCI_ID_VER     T4_FIELD(12, 4)
#define CHELSIO_PCI_ID_FUNC    T4_FIELD(8, 4)
#define CHELSIO_PCI_ID_PRODUCT T4_FIELD(0, 8)
#define CHELSIO_T5             5
#define CHELSIO_T6             6
#define CXGB4_UNIFIED_PF       4 /* the function that has the ports and the offloads */

#define T4_BAR_REGS      0
#define T4_BAR_DOORBELLS 2
#define T4_BAR_MSIX      4

/* Per-function registers, by function number or as seen by the function itself. */
#define PF_REG(pf, reg) (0x1e000 + (pf)*0x400 + (reg))
#define MYPF_REG(reg)   (0x1b000 + (reg))

#define SGE_PF_KDOORBELL_A    0x000 /* laid out as SGE_UDB_KDOORBELL, with the whole queue id */
#define SGE_PF_GTS_A          0x004 /* laid out as SGE_UDB_GTS, with the whole queue id */
#define PCIE_PF_CLI_A         0x044 /* a write lowers pin A */
#define CIM_PF_MAILBOX_DATA_A 0x240 /* each 8 bytes of a command are one 64-bit register */
#define CIM_PF_MAILBOX_CTRL_A 0x280 /* a read takes a free mailbox for the driver */
#define MBMSGVALID            T4_FIELD(3, 1)
#define MBOWNER               T4_FIELD(0, 2)
#define MBOX_LEN              64

enum {
	MBOX_OWNER_NONE,
	MBOX_OWNER_FW,
	MBOX_OWNER_DRV,
};

/* The scatter-gather engine. */
#define SGE_CONTROL_A              0x1008
#define RXPKTCPLMODE               T4_FIELD(18, 1) /* CPL_RX_PKT in the ring, its frame in a buffer */
#define EGRSTATUSPAGESIZE          T4_FIELD(17, 1) /* 128 bytes, not 64 */
#define PKTSHIFT                   T4_FIELD(10, 3) /* padding before a received frame */
#define INGPADBOUNDARY             T4_FIELD(4, 3)  /* log2, less the chip's shift below */
#define INGPADBOUNDARY_SHIFT       5
#define T6_INGPADBOUNDARY_SHIFT    3
#define SGE_CONTROL2_A             0x1124
#define INGPACKBOUNDARY            T4_FIELD(16, 3) /* log2 less the shift; but 0 is 16 bytes */
#define INGPACKBOUNDARY_SHIFT      5
#define SGE_FL_BUFFER_SIZE_A(n)    (0x1044 + 4 * (n))
#define SGE_CONM_CTRL_A            0x1094
#define EGRTHRESHOLDPACKING        T4_FIELD(14, 6) /* in pairs of free-list buffers */
#define T6_EGRTHRESHOLDPACKING     T4_FIELD(16, 8)
#define SGE_INGRESS_RX_THRESHOLD_A 0x10a0
#define SGE_TIMER_VALUE_A(pair)    (0x10b8 + 4 * (pair))

/* These three hold a nibble per function. */
#define SGE_HOST_PAGE_SIZE_A             0x100c /* log2 of a BAR2 page, less the shift */
#define SGE_EGRESS_QUEUES_PER_PAGE_PF_A  0x1010 /* log2 */
#define SGE_INGRESS_QUEUES_PER_PAGE_PF_A 0x10f4 /* log2 */
#define SGE_PF_NIBBLE(pf)                T4_FIELD(4 * (pf), 4)
#define SGE_HOST_PAGE_SHIFT              10

/* Firmware state (fields: cxgb4/t4fw_api.h). */
#define PCIE_FW_A          0x30b8
#define PCIE_FW_ERR        T4_FIELD(31, 1)
#define PCIE_FW_INIT       T4_FIELD(30, 1)
#define PCIE_FW_HALT       T4_FIELD(29, 1)
#define PCIE_FW_EVAL       T4_FIELD(24, 3) /* why it stopped */
#define PCIE_FW_MASTER_VLD T4_FIELD(15, 1)
#define PCIE_FW_MASTER     T4_FIELD(12, 3)

#define CIM_HOST_INT_CAUSE_A 0x7b2c
#define TIMER0INT            T4_FIELD(2, 1) /* the firmware has crashed */

/* The TCP engine. */
#define TP_CCTRL_TABLE_A 0x7ddc
#define TP_MTU_TABLE_A   0x7de4
#define MTUINDEX         T4_FIELD(24, 8) /* all ones: select entry MTUVALUE for reading */
#define MTUWIDTH         T4_FIELD(16, 4)
#define MTUVALUE         T4_FIELD(0, 14)
#define NMTUS            16
#define TP_PIO_ADDR_A    0x7e40
#define TP_PIO_DATA_A    0x7e44

/* Behind TP_PIO_ADDR_A: the header fields that are in a filter tuple, from its low end. */
#define TP_VLAN_PRI_MAP_A   0x140
#define TP_FT_FCOE          T4_FIELD(0, 1) /* takes 1 bit */
#define TP_FT_PORT          T4_FIELD(1, 1) /* 3 bits */
#define TP_FT_VNIC_ID       T4_FIELD(2, 1) /* 17 bits */
#define TP_FT_VLAN          T4_FIELD(3, 1) /* 17 bits */
#define TP_FT_TOS           T4_FIELD(4, 1) /* 8 bits */
#define TP_FT_PROTOCOL      T4_FIELD(5, 1) /* 8 bits */
#define TP_INGRESS_CONFIG_A 0x141
#define TP_VNIC             T4_FIELD(11, 1)
#define CSUM_HAS_PSEUDO_HDR T4_FIELD(10, 1)

#define MPS_CMN_CTL_A 0x9000
#define NUMPORTS      T4_FIELD(0, 2) /* log2 */

#define ULP_RX_TDDP_PSZ_A 0x19178
#define HPZ0              T4_FIELD(0, 4) /* log2 of the host page, less 12 */

/* The serial flash (commands: cxgb4/t4_hw.c). */
#define SF_DATA_A       0x193f8
#define SF_OP_A         0x193fc
#define SF_CONT         T4_FIELD(3, 1) /* the command goes on after this transfer */
#define SF_BYTECNT      T4_FIELD(1, 2) /* bytes, less one */
#define SF_OP_WRITE     T4_FIELD(0, 1)
#define SF_RD_DATA_FAST 0x0b
#define SF_RD_ID        0x9f
#define FLASH_FW_START  0x80000
#define FW_HDR_CHIP_T5  1 /* the second byte there; then a length, and two versions */
#define FW_HDR_CHIP_T6  2
#define FLASH_CFG_START 0x1f0000

#define PL_WHOAMI_A     0x19400
#define SOURCEPF        T4_FIELD(8, 3)
#define T6_SOURCEPF     T4_FIELD(9, 3)
#define PL_INT_CAUSE_A  0x1940c /* here and in other causes, writing 1 clears a bit */
#define PL_INT_CIM      T4_FIELD(0, 1)
#define PL_INT_ENABLE_A 0x19410
#define PL_RST_A        0x19428
#define PIORST          T4_FIELD(1, 1)
#define PIORSTMODE      T4_FIELD(0, 1)
#define PL_REV_A        0x1943c

/* The lookup engine, which holds the connections. */
#define LE_DB_CONFIG_A                   0x19c04
#define ASLIPCOMPEN                      T4_FIELD(17, 1)
#define LE_DB_ACTIVE_TABLE_START_INDEX_A 0x19c10 /* T6: the first connection id */

#endif
