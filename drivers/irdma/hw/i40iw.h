/* SPDX-License-Identifier: BSD-3-Clause
 * Generation 1, the X722: the protocol engine's registers and limits (irdma/i40iw_hw.h). The
 * registers work as those of icrdma.h do, and have the same fields.
 */
#ifndef IRDMA_HW_I40IW_H
#define IRDMA_HW_I40IW_H

#include "icrdma.h"

#define I40E_PFPE_CQPDB        0x008000
#define I40E_PFPE_CQPTAIL      0x008080
#define I40E_PFPE_CCQPSTATUS   0x008100
#define I40E_PFPE_CCQPLOW      0x008180
#define I40E_PFPE_CCQPHIGH     0x008200
#define I40E_PFPE_CQPERRCODES  0x008880
#define I40E_PFPE_CQARM        0x131080
#define I40E_PFPE_CQACK        0x131100
#define I40E_PFPE_AEQALLOC     0x131180
#define I40E_PFPE_WQEALLOC     0x138c00
#define I40E_GLPE_CRITERR      0x0b4000
#define I40E_GLPE_CPUSTATUS(n) (0x00d040 + 4 * (n))
#define I40E_GLPCI_LBARCTRL    0x0be484
/* Both are laid out as I40E_INT_CTL_*. */
#define I40E_PFINT_CEQCTL(ceq) (0x036800 + 4 * (ceq))
#define I40E_PFINT_AEQCTL      0x038700

/* The doorbell page, in BAR0. */
#define I40IW_DB_ADDR_OFFSET 0x3f0000

/* Fields of CQP commands that generation 2 has elsewhere. */
#define I40E_CQPSQ_STAG_PDID IRDMA_BITS(8, 62, 48)
#define I40E_CQPSQ_CQ_CQID   IRDMA_BITS(24, 15, 0)
#define I40E_CQPSQ_CQ_CEQID  IRDMA_BITS(24, 30, 24)

#define I40IW_MAX_IRD_SIZE  63
#define I40IW_MAX_ORD_SIZE  127
#define I40IW_MAX_FRAGS     3
#define I40IW_MAX_SGE_RD    1
#define I40IW_MAX_INLINE    48
#define I40IW_MAX_PDS       32768
#define I40IW_MAX_SQ_QUANTA 2048
#define I40IW_MAX_RQ_QUANTA 16384
#define I40IW_MAX_RQ_SHIFT  2 /* of a receive's quanta */
#define I40IW_SQ_CHUNK      2 /* quanta; no WQE crosses a multiple of it */

/* Inline data: 16 bytes at byte 0, and the rest from byte 32. There are no valid bits in it. */
#define I40IW_INLINE_FIRST 16

#endif
