/* SPDX-License-Identifier: BSD-3-Clause
 * The context that CREATE_QP and MODIFY_QP point to, in its RoCE form, which only generation 2 has
 * (irdma/defs.h, ctrl.c:irdma_sc_qp_setctx_roce).
 */
#ifndef IRDMA_HW_QPC_H
#define IRDMA_HW_QPC_H

#include "field.h"

#define IRDMA_QP_CTX_SIZE 256

#define IRDMAQPC_IPV4             IRDMA_BIT(0, 3)
#define IRDMAQPC_INSERTVLANTAG    IRDMA_BIT(0, 5)
#define IRDMAQPC_ISQP1            IRDMA_BIT(0, 6)
#define IRDMAQPC_RQWQESIZE        IRDMA_BITS(0, 9, 8) /* log2 of a receive's quanta */
#define IRDMAQPC_ERR_RQ_IDX_VALID IRDMA_BIT(0, 19)
#define IRDMAQPC_PDIDXHI          IRDMA_BITS(0, 21, 20)
#define IRDMAQPC_SQADDR           IRDMA_U64(8) /* with IRDMA_CQPSQ_QP_VQ, a PBLE's index */
#define IRDMAQPC_RQADDR           IRDMA_U64(16)
#define IRDMAQPC_TTL              IRDMA_BITS(24, 7, 0)
#define IRDMAQPC_RQSIZE           IRDMA_BITS(24, 11, 8)
#define IRDMAQPC_SQSIZE           IRDMA_BITS(24, 15, 12)
#define IRDMAQPC_TOS              IRDMA_BITS(24, 31, 24)
#define IRDMAQPC_SRCPORTNUM       IRDMA_BITS(24, 47, 32)
#define IRDMAQPC_DESTPORTNUM      IRDMA_BITS(24, 63, 48)
#define IRDMAQPC_DESTIPADDR_AT    32
#define IRDMAQPC_SNDMSS           IRDMA_BITS(48, 29, 16) /* the path MTU in bytes */
#define IRDMAQPC_VLANTAG          IRDMA_BITS(48, 47, 32)
#define IRDMAQPC_ARPIDX           IRDMA_BITS(48, 63, 48)
#define IRDMAQPC_FLOWLABEL        IRDMA_BITS(56, 19, 0)
#define IRDMAQPC_ACKCREDITS       IRDMA_BITS(56, 24, 20)
#define IRDMAQPC_PKEY             IRDMA_BITS(56, 47, 32)
#define IRDMAQPC_PDIDX            IRDMA_BITS(56, 63, 48)
#define IRDMAQPC_DESTQP           IRDMA_BITS(64, 23, 0)
#define IRDMAQPC_QKEY             IRDMA_BITS(64, 63, 32)
#define IRDMAQPC_PSNNXT           IRDMA_BITS(80, 23, 0)
#define IRDMAQPC_LSN              IRDMA_BITS(80, 55, 32)
#define IRDMAQPC_EPSN             IRDMA_BITS(88, 23, 0)
#define IRDMAQPC_PSNMAX           IRDMA_BITS(96, 23, 0)
#define IRDMAQPC_PSNUNA           IRDMA_BITS(96, 55, 32)
#define IRDMAQPC_CWNDROCE         IRDMA_BITS(112, 55, 32)
#define IRDMAQPC_ERR_RQ_IDX       IRDMA_BITS(128, 45, 32)
#define IRDMAQPC_REXMIT_THRESH    IRDMA_BITS(128, 53, 48)
#define IRDMAQPC_RNRNAK_THRESH    IRDMA_BITS(128, 56, 54)
#define IRDMAQPC_RTOMIN           IRDMA_BITS(128, 63, 57)
#define IRDMAQPC_TXCQNUM          IRDMA_BITS(136, 18, 0)
#define IRDMAQPC_RXCQNUM          IRDMA_BITS(136, 50, 32)
#define IRDMAQPC_MACADDRESS_AT    154 /* our own */
#define IRDMAQPC_ORDSIZE          IRDMA_BITS(160, 7, 0)
#define IRDMAQPC_IRDSIZE          IRDMA_BITS(160, 18, 16)
#define IRDMAQPC_UDPRIVCQENABLE   IRDMA_BIT(160, 19) /* a UD receive's CQE has the source MAC */
#define IRDMAQPC_WRRDRSPOK        IRDMA_BIT(160, 20)
#define IRDMAQPC_RDOK             IRDMA_BIT(160, 21)
#define IRDMAQPC_DCQCNENABLE      IRDMA_BIT(160, 22)
#define IRDMAQPC_BINDEN           IRDMA_BIT(160, 23)
#define IRDMAQPC_FASTREGEN        IRDMA_BIT(160, 24)
#define IRDMAQPC_PRIVEN           IRDMA_BIT(160, 25) /* key 0 names bus addresses */
#define IRDMAQPC_QPCOMPCTX        IRDMA_U64(168)
#define IRDMAQPC_QSHANDLE         IRDMA_BITS(176, 25, 16)
#define IRDMAQPC_LOCAL_IPADDR_AT  184
#define IRDMAQPC_REMENDPOINTIDX   IRDMA_BITS(208, 16, 0)

/* SQSIZE and RQSIZE. */
#define IRDMA_WQ_QUANTA(code) (4U << (code))

/* IRDSIZE. Each names twice the number of READs that it serves. */
enum irdma_ird_size {
	IRDMA_IRD_HW_SIZE_4,
	IRDMA_IRD_HW_SIZE_16,
	IRDMA_IRD_HW_SIZE_64,
	IRDMA_IRD_HW_SIZE_128,
	IRDMA_IRD_HW_SIZE_256,
};

#endif
