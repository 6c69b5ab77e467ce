/* SPDX-License-Identifier: BSD-3-Clause
 * The X722's identity, LAN registers and LAN queues (i40e/i40e_register.h, i40e_devids.h,
 * i40e_lan_hmc.c, i40e_type.h).
 *
 * The E810 inherited these, which have its names: the admin queue's registers (PF_FW_*),
 * GLGEN_RSTAT, GLNVM_*, the fields of GLINT_DYN_CTL, QRX_CTRL, the receive queue's context
 * (ICE_RLAN_CTX_*), the receive descriptor as software gives it, and the transmit descriptors.
 */
#ifndef IRDMA_HW_I40E_REGS_H
#define IRDMA_HW_I40E_REGS_H

#include "ice_lan.h"
#include "ice_regs.h"

#define I40E_DEV_ID_SFP_X722 0x37d0

#define I40E_PF_FUNC_RID         0x09c000
#define I40E_PFGEN_CTRL          0x092400
#define I40E_GLGEN_RTRIG         0x0b8190
#define I40E_GLNVM_ULD_CONF_DONE 0x18
#define I40E_PFLAN_QALLOC        0x1c0400
#define I40E_PFLAN_QALLOC_FIRSTQ IRDMA_BITS(0, 10, 0)
#define I40E_PFLAN_QALLOC_LASTQ  IRDMA_BITS(0, 26, 16)
#define I40E_PFLAN_QALLOC_VALID  IRDMA_BIT(0, 31)

/* Linux reads these at probe, and trusts them. */
#define I40E_GLPCI_CNF2             0x0be494
#define I40E_GLPCI_CNF2_MSI_X_PF_N  IRDMA_BITS(0, 12, 2)
#define I40E_GLPCI_CNF2_MSI_X_VF_N  IRDMA_BITS(0, 23, 13)
#define I40E_PRTGL_SAH              0x1e2140
#define I40E_PRTGL_SAH_MFS          IRDMA_BITS(0, 31, 16)
#define I40E_GLQF_FDEVICTENA1       0x270388
#define I40E_FDEVICT_PCTYPE_DEFAULT 0xc03

/* Filters. Software reaches this register through RX_CTL_REG_READ and RX_CTL_REG_WRITE. */
#define I40E_PFQF_CTL_0             0x1c0ac0
#define I40E_PFQF_CTL_0_PEHSIZE     IRDMA_BITS(0, 4, 0) /* 1024 << n buckets of the quad hash */
#define I40E_PFQF_CTL_0_PEDSIZE     IRDMA_BITS(0, 9, 5) /* 512 << n entries */
#define I40E_PFQF_CTL_0_ETYPE_ENA   IRDMA_BIT(0, 18)
#define I40E_PFQF_CTL_0_MACVLAN_ENA IRDMA_BIT(0, 19)

/* Interrupts. Vector 0 has the causes in ICR0, each if it is set in ICR0_ENA. */
#define I40E_PFINT_DYN_CTL0         0x038480
#define I40E_PFINT_DYN_CTLN(vector) (0x034800 + 4 * ((vector)-1))
#define I40E_PFINT_ICR0             0x038780 /* reading clears it */
#define I40E_PFINT_ICR0_ENA         0x038800
#define I40E_PFINT_ICR0_INTEVENT    IRDMA_BIT(0, 0)
#define I40E_PFINT_ICR0_GRST        IRDMA_BIT(0, 20)
#define I40E_PFINT_ICR0_PE_CRITERR  IRDMA_BIT(0, 28)
#define I40E_PFINT_ICR0_ADMINQ      IRDMA_BIT(0, 30)
#define I40E_QINT_RQCTL(queue)      (0x03a000 + 4 * (queue))
#define I40E_QINT_TQCTL(queue)      (0x03c000 + 4 * (queue))
#define I40E_INT_CTL_MSIX_INDX      IRDMA_BITS(0, 7, 0)
#define I40E_INT_CTL_CAUSE_ENA      IRDMA_BIT(0, 30)

/* A vector's queues are a list, which goes on through their I40E_INT_CTL_* registers. */
#define I40E_PFINT_LNKLST0         0x038500
#define I40E_PFINT_LNKLSTN(vector) (0x035000 + 4 * ((vector)-1))
#define I40E_LNKLST_FIRSTQ_TYPE    IRDMA_BITS(0, 12, 11) /* below it, the queue's number */
#define I40E_INT_CTL_NEXTQ_INDX    IRDMA_BITS(0, 26, 16)
#define I40E_INT_CTL_NEXTQ_TYPE    IRDMA_BITS(0, 28, 27)
#define I40E_QUEUE_END_OF_LIST     0x7ff
#define I40E_QUEUE_TYPE_RX         0
#define I40E_QUEUE_TYPE_TX         1
#define I40E_QUEUE_TYPE_PE_CEQ     2

/* The LAN's HMC holds the queues' contexts. Bases count 512 bytes, and sizes are log2 of bytes. */
#define I40E_GLHMC_LANTXOBJSZ    0x0c2004
#define I40E_GLHMC_LANQMAX       0x0c2008
#define I40E_GLHMC_LANRXOBJSZ    0x0c200c
#define I40E_GLHMC_FCOEFMAX      0x0c20d0
#define I40E_GLHMC_LANTXBASE(pf) (0x0c6200 + 4 * (pf))
#define I40E_GLHMC_LANTXCNT(pf)  (0x0c6300 + 4 * (pf))
#define I40E_GLHMC_LANRXBASE(pf) (0x0c6400 + 4 * (pf))
#define I40E_GLHMC_LANRXCNT(pf)  (0x0c6500 + 4 * (pf))
#define I40E_HMC_OBJ_SIZE_TXQ    128
#define I40E_HMC_OBJ_SIZE_RXQ    32
/* Words 0, 2 and 3 of an entry of UPDATE_PE_SDS (hmc.h). SDCMD is written last. */
#define I40E_PFHMC_SDCMD      0x0c0000
#define I40E_PFHMC_SDDATALOW  0x0c0100
#define I40E_PFHMC_SDDATAHIGH 0x0c0200

/* LAN queues. QTX_ENA has the fields of QRX_CTRL. */
#define I40E_QTX_ENA(queue)          (0x100000 + 4 * (queue))
#define I40E_QTX_CTL(queue)          (0x104000 + 4 * (queue))
#define I40E_QTX_CTL_PFVF_Q          IRDMA_BITS(0, 1, 0)
#define I40E_QTX_CTL_PF_INDX         IRDMA_BITS(0, 5, 2)
#define I40E_QTX_CTL_PF_QUEUE        2
#define I40E_QTX_TAIL(queue)         (0x108000 + 4 * (queue))
#define I40E_QTX_HEAD(queue)         (0x0e4000 + 4 * (queue))
#define I40E_QRX_TAIL(queue)         (0x128000 + 4 * (queue))
#define I40E_GLLAN_TXPRE_QDIS(block) (0x0e6500 + 4 * (block)) /* of 128 queues */
#define I40E_TXPRE_QDIS_QINDX        IRDMA_BITS(0, 10, 0)
#define I40E_TXPRE_QDIS_SET_QDIS     IRDMA_BIT(0, 30) /* before QTX_ENA is cleared */
#define I40E_TXPRE_QDIS_CLEAR_QDIS   IRDMA_BIT(0, 31) /* before it is set */

/* A transmit queue's context. With HEAD_WB_ENA, RS writes the head there in place of DESC_DONE. */
#define I40E_TXQ_CTX_NEW_CONTEXT  IRDMA_SPAN(30, 1)
#define I40E_TXQ_CTX_BASE         IRDMA_SPAN(32, 57)
#define I40E_TXQ_CTX_HEAD_WB_ENA  IRDMA_SPAN(160, 1)
#define I40E_TXQ_CTX_QLEN         IRDMA_SPAN(161, 13)
#define I40E_TXQ_CTX_HEAD_WB_ADDR IRDMA_SPAN(192, 64)
#define I40E_TXQ_CTX_RDYLIST      IRDMA_SPAN(980, 10) /* the VSI's queue set */

#define I40E_TXD_CMD_ICRC IRDMA_BIT(8, 6) /* must be set */

/* A receive descriptor as it comes back. DD and EOF lie where ICE_RXD_DD and ICE_RXD_EOF do. */
#define I40E_RXD_L2TAG1  IRDMA_U16(2)
#define I40E_RXD_L2TAG1P IRDMA_BIT(8, 2)
#define I40E_RXD_RXE     IRDMA_BIT(8, 19)
#define I40E_RXD_PKT_LEN IRDMA_BITS(8, 51, 38)

#endif
