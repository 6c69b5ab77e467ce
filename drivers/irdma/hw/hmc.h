/* SPDX-License-Identifier: BSD-3-Clause
 * Host memory that the driver lends to the chip (irdma/hmc.h, hmc.c, pble.c, ctrl.c).
 */
#ifndef IRDMA_HW_HMC_H
#define IRDMA_HW_HMC_H

#include "field.h"

/* Object n has word n of the commit buffer. Generation 1 lacks FSI* and those after PBLE. */
enum irdma_hmc_object {
	IRDMA_HMC_IW_QP = 0,
	IRDMA_HMC_IW_CQ = 1,
	IRDMA_HMC_IW_HTE = 3,
	IRDMA_HMC_IW_ARP = 4,
	IRDMA_HMC_IW_APBVT_ENTRY = 5,
	IRDMA_HMC_IW_MR = 6,
	IRDMA_HMC_IW_XF = 7,
	IRDMA_HMC_IW_XFFL = 8,
	IRDMA_HMC_IW_Q1 = 9,
	IRDMA_HMC_IW_Q1FL = 10,
	IRDMA_HMC_IW_TIMER = 11,
	IRDMA_HMC_IW_FSIMC = 12,
	IRDMA_HMC_IW_FSIAV = 13,
	IRDMA_HMC_IW_PBLE = 14,
	IRDMA_HMC_IW_RRF = 16,
	IRDMA_HMC_IW_RRFFL = 17,
	IRDMA_HMC_IW_HDR = 18,
	IRDMA_HMC_IW_MD = 19,
	IRDMA_HMC_IW_OOISC = 20,
	IRDMA_HMC_IW_OOISCFFL = 21,
	IRDMA_HMC_WORDS,
};

#define IRDMA_FPM_BUF_SIZE 176 /* for both query and commit */

/* The query buffer has no word for APBVT_ENTRY. */
#define IRDMA_QUERY_FPM_WORD(object)    ((object) <= IRDMA_HMC_IW_ARP ? (object) + 1 : (object))
#define IRDMA_QUERY_FPM_MAX_CNT(object) IRDMA_U32(8 * IRDMA_QUERY_FPM_WORD(object))
/* log2 of an object's bytes; but a free list (*FL) has its block size here, and PBLE nothing. */
#define IRDMA_QUERY_FPM_SIZE(object) IRDMA_U32(8 * IRDMA_QUERY_FPM_WORD(object) + 4)
#define IRDMA_QUERY_FPM_MAX_PE_SDS   IRDMA_BITS(0, 45, 32)
#define IRDMA_QUERY_FPM_MAX_QPS      IRDMA_BITS(8, 18, 0)
#define IRDMA_QUERY_FPM_MAX_CQS      IRDMA_BITS(16, 19, 0)
#define IRDMA_QUERY_FPM_MAX_CEQS     IRDMA_BITS(120, 9, 0)
#define IRDMA_QUERY_FPM_HTMULTIPLIER IRDMA_BITS(120, 19, 16)
#define IRDMA_QUERY_FPM_TIMERBUCKET  IRDMA_BITS(120, 47, 32)

#define IRDMA_HMC_APBVT_SIZE     8192
#define IRDMA_HMC_FREE_LIST_SIZE 4
#define IRDMA_HMC_PBLE_SIZE      8

/* Software gives counts, and gets them back with bases. APBVT_ENTRY is given as 0 and means 1. */
#define IRDMA_COMMIT_FPM_CNT(object)  IRDMA_U32(8 * (object))
#define IRDMA_COMMIT_FPM_BASE(object) IRDMA_U32(8 * (object) + 4)
#define IRDMA_FPM_BASE_UNIT           512

/* A segment is one block of 2 MiB, or a page of 512 addresses of pages with bit 0 set. */
#define IRDMA_HMC_DIRECT_BP_SIZE 0x200000
#define IRDMA_HMC_PD_CNT_IN_SD   512
#define IRDMA_HMC_PD_VALID       1

/* An entry of UPDATE_PE_SDS. */
#define IRDMA_SD_ENTRY_SIZE               16
#define IRDMA_PFHMC_SDCMD_PMSDIDX         IRDMA_BITS(0, 11, 0)
#define IRDMA_PFHMC_SDCMD_PMSDPARTSEL     IRDMA_BIT(0, 15)
#define IRDMA_PFHMC_SDCMD_PMSDWR          IRDMA_BIT(0, 31)
#define IRDMA_CQPSQ_UPESD_ENTRY_VALID     IRDMA_BIT(0, 63) /* the command's second and third */
#define IRDMA_PFHMC_SDDATALOW_PMSDVALID   IRDMA_BIT(8, 0)
#define IRDMA_PFHMC_SDDATALOW_PMSDTYPE    IRDMA_BIT(8, 1) /* 1 is direct */
#define IRDMA_PFHMC_SDDATALOW_PMSDBPCOUNT IRDMA_BITS(8, 11, 2)
#define IRDMA_PFHMC_SDDATA_PAGE           IRDMA_BITS(8, 63, 12)

/* LPBLSIZE. A root's entries are indices of PBLEs, each the first of 512. */
enum irdma_pbl_levels {
	IRDMA_PBL_NONE = 0,
	IRDMA_PBL_ONE_LEVEL = 1,
	IRDMA_PBL_TWO_LEVELS = 3,
};
#define IRDMA_PBLE_PER_PAGE 512
#define IRDMA_HW_PAGE_SHIFT 12

#endif
