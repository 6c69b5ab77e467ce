/* SPDX-License-Identifier: BSD-3-Clause
 * Rings and BAR2 doorbells of the scatter-gather engine (cxgb4/t4_hw.h, t4_values.h, sge.c).
 */
#ifndef CXGB4_HW_SGE_H
#define CXGB4_HW_SGE_H

#include "field.h"

/*
 * A page of BAR2 serves a run of queue ids. A queue is named either by its own segment of the
 * page, or by the page's first segment and its index in the value (t4_hw.c, t4_bar2_sge_qregs).
 */
#define SGE_UDB_SIZE       128
#define SGE_UDB_KDOORBELL  8
#define SGE_UDB_GTS        20
#define SGE_UDB_WCDOORBELL 64 /* a copy of a one-slot request, in place of a doorbell */

#define DB_QID  T4_FIELD(15, 17)
#define DB_PRIO T4_FIELD(14, 1) /* with DB_TYPE, set for a T5's free lists */
#define DB_TYPE T4_FIELD(13, 1)
#define DB_PIDX T4_FIELD(0, 13) /* slots added */

#define GTS_INGRESSQID T4_FIELD(16, 16)
#define GTS_TIMERREG   T4_FIELD(13, 3)
#define GTS_SEINTARM   T4_FIELD(12, 1) /* for a CQ: notify of solicited events only */
#define GTS_CIDXINC    T4_FIELD(0, 12) /* entries consumed */

#define SGE_TIMER_RSTRT_CNTR 6 /* arm, with no hold-off timer */
#define SGE_TIMER_UPD_CIDX   7 /* return credits, and do not arm */

#define SGE_EQ_IDXSIZE  64 /* bytes in a slot of an egress ring */
#define SGE_MAX_WR_LEN  512
#define SGE_MAX_IQ_SIZE 65520 /* entries with the status page; a multiple of 16 */
#define SGE_MAX_EQ_SIZE 65520 /* slots with the status page (iw_cxgb4/device.c) */

/* A free list holds big-endian addresses, whose low bits pick an SGE_FL_BUFFER_SIZE_A. */
#define FL_PER_EQ_UNIT (SGE_EQ_IDXSIZE / 8)
#define FL_BUF_SIZE    T4_FIELD64(0, 4)
#define FL_BUF_ALIGN   32

/* IQANUD and HOSTFCMODE: how the chip reports a ring's progress. */
#define SGE_UPDATEDEL_INTR  1
#define SGE_UPDATEDEL_STPG  2
#define SGE_HOSTFCMODE_IQ   1
#define SGE_HOSTFCMODE_STPG 2

#define FETCHBURSTMIN_64B    2
#define FETCHBURSTMIN_128B   3
#define FETCHBURSTMIN_64B_T6 0
#define FETCHBURSTMAX_256B   2
#define FETCHBURSTMAX_512B   3
#define CIDXFLUSHTHRESH_32   5

/*
 * The words that describe a ring. FW_IQ_CMD, the FW_EQ_*_CMDs and FW_RI_RES_WR lay them out
 * alike (cxgb4/t4fw_api.h, iw_cxgb4/t4fw_ri_api.h). Sizes include the status page.
 */
struct fw_iq_ring {
	__be32 type_to_iqandstindex;
	__be16 iqdroprss_to_iqesize;
	__be16 iqsize;
	__be64 iqaddr;
};
T4_ASSERT_SIZE(fw_iq_ring, 16);

#define FW_IQ_TYPE           T4_FIELD(29, 3)
#define FW_IQ_IQASYNCH       T4_FIELD(28, 1) /* receives the firmware's own events */
#define FW_IQ_VIID           T4_FIELD(16, 12)
#define FW_IQ_IQANDST        T4_FIELD(15, 1) /* IQANDSTINDEX is an ingress queue, not a vector */
#define FW_IQ_IQANUS         T4_FIELD(14, 1)
#define FW_IQ_IQANUD         T4_FIELD(12, 2)
#define FW_IQ_IQANDSTINDEX   T4_FIELD(0, 12)
#define FW_IQ_IQDROPRSS      T4_FIELD(15, 1) /* entries have no rss_header */
#define FW_IQ_IQGTSMODE      T4_FIELD(14, 1)
#define FW_IQ_IQPCIECH       T4_FIELD(12, 2)
#define FW_IQ_IQINTCNTTHRESH T4_FIELD(4, 2)
#define FW_IQ_IQO            T4_FIELD(3, 1)
#define FW_IQ_IQESIZE        T4_FIELD(0, 2) /* log2 of an entry, less 4 */

struct fw_eq_ring {
	__be32 fetchszm_to_iqid;
	__be32 dcaen_to_eqsize;
	__be64 eqaddr;
};
T4_ASSERT_SIZE(fw_eq_ring, 16);

#define FW_EQ_FETCHRO      T4_FIELD(22, 1)
#define FW_EQ_HOSTFCMODE   T4_FIELD(20, 2)
#define FW_EQ_ONCHIP       T4_FIELD(18, 1)
#define FW_EQ_PCIECHN      T4_FIELD(16, 2)
#define FW_EQ_IQID         T4_FIELD(0, 16) /* gets CPL_SGE_EGR_UPDATE; for an SQ or RQ, any CQ */
#define FW_EQ_FBMIN        T4_FIELD(23, 3)
#define FW_EQ_FBMAX        T4_FIELD(20, 3)
#define FW_EQ_CIDXFTHRESHO T4_FIELD(19, 1)
#define FW_EQ_CIDXFTHRESH  T4_FIELD(16, 3) /* log2 of the slots between two reports */
#define FW_EQ_EQSIZE       T4_FIELD(0, 16)

/* The start of the status page that follows a ring. */
struct sge_qstat {
	__be32 qid;
	__be16 cidx;
	__be16 pidx;
};
T4_ASSERT_SIZE(sge_qstat, 8);

/* An ingress entry is an rss_header, a CPL if it fits, and an rsp_ctrl at its very end. */
struct rss_header {
	uint8_t opcode;
	uint8_t channel;
	__be16 qid;
	__be32 hash_val;
};
T4_ASSERT_SIZE(rss_header, 8);

struct rsp_ctrl {
	__be32 hdrbuflen_pidx;
	__be32 pldbuflen_qid; /* RSPD_TYPE_INTR: the queue that notifies */
	uint8_t type_gen;
	uint8_t timestamp[7];
};
T4_ASSERT_SIZE(rsp_ctrl, 16);

#define RSPD_NEWBUF T4_FIELD(31, 1) /* the payload starts a buffer; a begun one is done with */
#define RSPD_LEN    T4_FIELD(0, 31)
#define RSPD_GEN    T4_FIELD(7, 1) /* 1 on the first lap */
#define RSPD_TYPE   T4_FIELD(4, 2)

enum {
	RSPD_TYPE_FLBUF,
	RSPD_TYPE_CPL,
	RSPD_TYPE_INTR,
};

#endif
