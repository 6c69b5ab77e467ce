/* SPDX-License-Identifier: BSD-3-Clause
 * Generation 2, the E810: the protocol engine's registers and limits (irdma/icrdma_hw.h, user.h).
 */
#ifndef IRDMA_HW_ICRDMA_H
#define IRDMA_HW_ICRDMA_H

#include "field.h"

#define PFPE_CQPDB        0x500800 /* the CQP's head */
#define PFPE_CQPTAIL      0x500880
#define PFPE_CQARM        0x502c00 /* a CQ's number */
#define PFPE_CQACK        0x502c80 /* a CQ's number, once its CEQ entry has been taken */
#define PFPE_AEQALLOC     0x502d00 /* how many AEQ entries software has taken */
#define PFPE_WQEALLOC     0x504400 /* a QP's number */
#define PFPE_CCQPSTATUS   0x50a000
#define PFPE_CCQPLOW      0x50a080 /* written last; address 0 destroys the CQP */
#define PFPE_CCQPHIGH     0x50a100
#define PFPE_CQPERRCODES  0x50a200
#define GLPE_CRITERR      0x534000
#define GLPE_CPUSTATUS(n) (0x50ba5c + 4 * (n))
#define GLPCI_LBARCTRL    0x09de74
/* Both are laid out as ICE_INT_CTL_*. */
#define GLINT_CEQCTL(ceq) (0x15c000 + 4 * (ceq))
#define PFINT_AEQCTL      0x16cb00

#define GLPE_CPUS            3
#define GLPE_CPUSTATUS_READY 0x80

#define GLPCI_LBARCTRL_PE_DB_SIZE IRDMA_BITS(0, 5, 4)
#define IRDMA_PE_DB_SIZE_4M       1
#define IRDMA_PE_DB_SIZE_8M       2

/* The doorbell page, in BAR0. */
#define ICRDMA_DB_ADDR_OFFSET 0x7f0000

#define ICRDMA_CCQPSTATUS_CCQP_DONE IRDMA_BIT(0, 0)
#define ICRDMA_CCQPSTATUS_CCQP_ERR  IRDMA_BIT(0, 31)

/* Fields of CQP commands that generation 1 has elsewhere. */
#define ICRDMA_CQPSQ_STAG_PDID IRDMA_BITS(8, 63, 46)
#define ICRDMA_CQPSQ_CQ_CQID   IRDMA_BITS(24, 18, 0)
#define ICRDMA_CQPSQ_CQ_CEQID  IRDMA_BITS(24, 31, 22)

#define ICRDMA_MAX_IRD_SIZE  127
#define ICRDMA_MAX_ORD_SIZE  255
#define ICRDMA_MAX_FRAGS     13
#define ICRDMA_MAX_INLINE    101
#define ICRDMA_MAX_WQ_QUANTA 32768
#define ICRDMA_SQ_CHUNK      8 /* quanta; no WQE crosses a multiple of it */

#endif
