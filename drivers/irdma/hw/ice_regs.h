/* SPDX-License-Identifier: BSD-3-Clause
 * The E810's identity and LAN registers (ice/ice_hw_autogen.h, ice_devids.h). All have 32 bits.
 */
#ifndef IRDMA_HW_ICE_REGS_H
#define IRDMA_HW_ICE_REGS_H

#include "field.h"

#define ICE_VENDOR_ID         0x8086
#define ICE_DEV_ID_E810C_QSFP 0x1592
#define ICE_BAR_REGS          0
#define ICE_BAR_MSIX          3

#define PF_FUNC_RID          0x09e880
#define PF_FUNC_RID_FUNC_NUM IRDMA_BITS(0, 2, 0)

/* Resets */
#define PFGEN_CTRL           0x091000
#define PFGEN_CTRL_PFSWR     IRDMA_BIT(0, 0)
#define GLGEN_RSTAT          0x0b8188
#define GLGEN_RSTAT_DEVSTATE IRDMA_BITS(0, 1, 0)
#define GLNVM_ULD            0x0b6008
#define GLNVM_ULD_RESET_DONE 0x33b
#define GLNVM_ULD_PE_DONE    0x400

#define GLNVM_GENS         0x0b6100
#define GLNVM_GENS_SR_SIZE IRDMA_BITS(0, 7, 5) /* log2 of the shadow RAM's Ki words */
#define GLNVM_FLA          0x0b6108
#define GLNVM_FLA_LOCKED   IRDMA_BIT(0, 6)
#define GLQF_FD_SIZE       0x460010

/* The admin queue: commands (ATQ) and events (ARQ). The device moves H, and software T. */
#define PF_FW_ATQBAL     0x080000
#define PF_FW_ARQBAL     0x080080
#define PF_FW_ATQBAH     0x080100
#define PF_FW_ARQBAH     0x080180
#define PF_FW_ATQLEN     0x080200
#define PF_FW_ARQLEN     0x080280
#define PF_FW_ATQH       0x080300
#define PF_FW_ARQH       0x080380
#define PF_FW_ATQT       0x080400
#define PF_FW_ARQT       0x080480
#define PF_FW_LEN_LEN    IRDMA_BITS(0, 9, 0)
#define PF_FW_LEN_OVFL   IRDMA_BIT(0, 29)
#define PF_FW_LEN_CRIT   IRDMA_BIT(0, 30)
#define PF_FW_LEN_ENABLE IRDMA_BIT(0, 31)

/* Interrupts. INTENA clears itself when the vector is sent. */
#define GLINT_DYN_CTL(vector)    (0x160000 + 4 * (vector))
#define GLINT_DYN_CTL_INTENA     IRDMA_BIT(0, 0)
#define GLINT_DYN_CTL_CLEARPBA   IRDMA_BIT(0, 1)
#define GLINT_DYN_CTL_SWINT_TRIG IRDMA_BIT(0, 2)
#define GLINT_DYN_CTL_ITR_INDX   IRDMA_BITS(0, 4, 3)
#define GLINT_DYN_CTL_INTENA_MSK IRDMA_BIT(0, 31) /* leave INTENA as it is */

#define QINT_TQCTL(queue)     (0x140000 + 4 * (queue))
#define QINT_RQCTL(queue)     (0x150000 + 4 * (queue))
#define PFINT_FW_CTL          0x16c800
#define PFINT_OICR_CTL        0x16ca80
#define ICE_INT_CTL_MSIX_INDX IRDMA_BITS(0, 10, 0)
#define ICE_INT_CTL_ITR_INDX  IRDMA_BITS(0, 12, 11)
#define ICE_INT_CTL_CAUSE_ENA IRDMA_BIT(0, 30)
#define ICE_ITR_NONE          3

#define PFINT_OICR_ENA        0x16c900
#define PFINT_OICR            0x16ca00 /* reading clears it */
#define PFINT_OICR_GRST       IRDMA_BIT(0, 20)
#define PFINT_OICR_HMC_ERR    IRDMA_BIT(0, 26)
#define PFINT_OICR_PE_CRITERR IRDMA_BIT(0, 28)

/* The timers of pause frames that are for the whole link. */
#define PRTMAC_LINK_PAUSE_QUANTA        0x1e37e0
#define PRTMAC_LINK_PAUSE_REFRESH_TIMER 0x1e3900

/* LAN queues */
#define QTX_COMM_HEAD(queue)     (0x0e0000 + 4 * (queue))
#define QTX_COMM_DBELL(queue)    (0x2c0000 + 4 * (queue))
#define QRX_CONTEXT(word, queue) (0x280000 + 8192 * (word) + 4 * (queue))
#define QRX_TAIL(queue)          (0x290000 + 4 * (queue))
#define QRX_CTRL(queue)          (0x120000 + 4 * (queue))
#define QRX_CTRL_QENA_REQ        IRDMA_BIT(0, 0)
#define QRX_CTRL_QENA_STAT       IRDMA_BIT(0, 2)
#define QRXFLXP_CNTXT(queue)     (0x480000 + 4 * (queue))
#define QRXFLXP_CNTXT_RXDID_IDX  IRDMA_BITS(0, 5, 0)
#define QRXFLXP_CNTXT_RXDID_PRIO IRDMA_BITS(0, 10, 8)

#endif
