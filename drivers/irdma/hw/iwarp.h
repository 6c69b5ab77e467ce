/* SPDX-License-Identifier: BSD-3-Clause
 * What iWARP adds to commands, contexts, WQEs and events, in generation 1's form (irdma/defs.h,
 * ctrl.c, puda.c).
 *
 * Software opens a TCP connection by whole frames on the ILQ, and gives it to a QP. Segments that
 * do not hold whole FPDUs come to the IEQ, and software loops whole FPDUs back. Both are UDA QPs.
 */
#ifndef IRDMA_HW_IWARP_H
#define IRDMA_HW_IWARP_H

#include "field.h"

/* The numbers of both their QPs and their CQs. */
#define IRDMA_ILQ_ID 1
#define IRDMA_IEQ_ID 2

/* MANAGE_LOC_MAC_TABLE. ALLOCATE_LOC_MAC_TABLE_ENTRY returns the index. */
#define IRDMA_CQPSQ_MLM_TABLEIDX       IRDMA_BITS(24, 5, 0)
#define IRDMA_CQPSQ_MLM_IGNORE_REF_CNT IRDMA_BIT(24, 61)
#define IRDMA_CQPSQ_MLM_FREEENTRY      IRDMA_BIT(24, 62)
#define IRDMA_CQPSQ_MLM_MAC_AT         32

/* MANAGE_APBVT: the local TCP ports whose segments the protocol engine looks at. */
#define IRDMA_CQPSQ_MAPT_PORT    IRDMA_BITS(16, 15, 0)
#define IRDMA_CQPSQ_MAPT_ADDPORT IRDMA_BIT(24, 62)

/* MANAGE_QUAD_HASH_TABLE_ENTRY: the QP that gets them. DEST is our end; TCP_SYN has no SRC. */
#define IRDMA_CQPSQ_QHASH_MAC_AT      0
#define IRDMA_CQPSQ_QHASH_DEST_PORT   IRDMA_BITS(8, 15, 0)
#define IRDMA_CQPSQ_QHASH_SRC_PORT    IRDMA_BITS(8, 31, 16)
#define IRDMA_CQPSQ_QHASH_QPN         IRDMA_BITS(8, 49, 32)
#define IRDMA_CQPSQ_QHASH_QS_HANDLE   IRDMA_BITS(16, 9, 0)
#define IRDMA_CQPSQ_QHASH_VLANID      IRDMA_BITS(16, 43, 32)
#define IRDMA_CQPSQ_QHASH_ENTRYTYPE   IRDMA_BITS(24, 44, 42)
#define IRDMA_CQPSQ_QHASH_VLANVALID   IRDMA_BIT(24, 59)
#define IRDMA_CQPSQ_QHASH_IPV4VALID   IRDMA_BIT(24, 60)
#define IRDMA_CQPSQ_QHASH_MANAGE      IRDMA_BITS(24, 62, 61)
#define IRDMA_CQPSQ_QHASH_SRCADDR_AT  32
#define IRDMA_CQPSQ_QHASH_DESTADDR_AT 48

enum irdma_quad_entry_type {
	IRDMA_QHASH_TYPE_TCP_ESTABLISHED = 1,
	IRDMA_QHASH_TYPE_TCP_SYN = 2,
};

enum irdma_quad_hash_manage_type {
	IRDMA_QHASH_MANAGE_TYPE_DELETE,
	IRDMA_QHASH_MANAGE_TYPE_ADD,
	IRDMA_QHASH_MANAGE_TYPE_MODIFY,
};

/* CREATE_QP and MODIFY_QP */
#define IRDMA_CQPSQ_QP_TERMLEN       IRDMA_BITS(8, 51, 48)
#define IRDMA_CQPSQ_QP_TOECTXVALID   IRDMA_BIT(24, 43)
#define IRDMA_CQPSQ_QP_FORCELOOPBACK IRDMA_BIT(24, 46) /* the peer is a QP of this card */
#define IRDMA_CQPSQ_QP_TERMACT       IRDMA_BITS(24, 57, 56)
#define IRDMA_CQPSQ_QP_RESETCON      IRDMA_BIT(24, 58)

enum irdma_term_action {
	IRDMAQP_TERM_SEND_TERM_AND_FIN,
	IRDMAQP_TERM_SEND_TERM_ONLY,
	IRDMAQP_TERM_SEND_FIN_ONLY,
	IRDMAQP_TERM_DONOT_SEND_TERM_OR_FIN,
};

/* The QP context. Its rings, CQs, PD, addresses, ports, rights and read depths are as in qpc.h. */
#define IRDMAQPC_DDP_VER             IRDMA_BITS(0, 1, 0)
#define IRDMAQPC_NONAGLE             IRDMA_BIT(0, 4)
#define IRDMAQPC_DROPOOOSEG          IRDMA_BIT(0, 15)
#define IRDMAQPC_RDMAP_VER           IRDMA_BITS(0, 63, 62)
#define IRDMAQPC_GEN1_SRCMACADDRIDX  IRDMA_BITS(24, 21, 16)
#define IRDMAQPC_WSCALE              IRDMA_BIT(56, 20)
#define IRDMAQPC_IGNORE_TCP_OPT      IRDMA_BIT(56, 22)
#define IRDMAQPC_IGNORE_TCP_UNS_OPT  IRDMA_BIT(56, 23)
#define IRDMAQPC_TCPSTATE            IRDMA_BITS(56, 31, 28)
#define IRDMAQPC_RCVSCALE            IRDMA_BITS(56, 35, 32)
#define IRDMAQPC_SNDSCALE            IRDMA_BITS(56, 43, 40)
#define IRDMAQPC_SNDNXT              IRDMA_U32(80)
#define IRDMAQPC_SNDWND              IRDMA_U32(84)
#define IRDMAQPC_RCVNXT              IRDMA_U32(88)
#define IRDMAQPC_RCVWND              IRDMA_U32(92)
#define IRDMAQPC_SNDMAX              IRDMA_U32(96)
#define IRDMAQPC_SNDUNA              IRDMA_U32(100)
#define IRDMAQPC_SRTT                IRDMA_U32(104)
#define IRDMAQPC_RTTVAR              IRDMA_U32(108)
#define IRDMAQPC_SSTHRESH            IRDMA_U32(112)
#define IRDMAQPC_CWND                IRDMA_U32(116)
#define IRDMAQPC_SNDWL1              IRDMA_U32(120)
#define IRDMAQPC_SNDWL2              IRDMA_U32(124)
#define IRDMAQPC_MAXSNDWND           IRDMA_U32(128)
#define IRDMAQPC_Q2ADDR              IRDMA_BITS(144, 63, IRDMA_Q2_SHIFT)
#define IRDMAQPC_SNDMARKERS          IRDMA_BIT(160, 22)
#define IRDMAQPC_IWARPMODE           IRDMA_BIT(160, 28)
#define IRDMAQPC_RCVMARKERS          IRDMA_BIT(160, 29)
#define IRDMAQPC_RCVNOMPACRC         IRDMA_BIT(160, 31)
#define IRDMAQPC_RCVMARKOFFSET       IRDMA_BITS(160, 40, 32)
#define IRDMAQPC_SNDMARKOFFSET       IRDMA_BITS(160, 56, 48)
#define IRDMAQPC_EXCEPTION_LAN_QUEUE IRDMA_BITS(176, 43, 32)

/* A UDA QP's has its rings, CQs, PRIVEN, QPCOMPCTX, QSHANDLE, its buffers' size as SNDMSS, and: */
#define IRDMA_UDAQPC_PRIVHDRGENENABLE IRDMA_BIT(64, 0) /* software writes the frames' headers */

enum irdma_tcp_state {
	IRDMA_TCP_STATE_NON_EXISTENT = 0,
	IRDMA_TCP_STATE_CLOSED = 1,
	IRDMA_TCP_STATE_ESTABLISHED = 5,
	IRDMA_TCP_STATE_CLOSE_WAIT = 6,
	IRDMA_TCP_STATE_FIN_WAIT_1 = 7,
	IRDMA_TCP_STATE_CLOSING = 8,
	IRDMA_TCP_STATE_LAST_ACK = 9,
	IRDMA_TCP_STATE_FIN_WAIT_2 = 10,
	IRDMA_TCP_STATE_TIME_WAIT = 11,
};

/*
 * Q2, a buffer of each QP. Software puts the Terminate to send at its start. The device puts there
 * the sequence number from which it sends segments to the IEQ, and the frame that an event is
 * about.
 */
#define IRDMA_Q2_SHIFT            8
#define IRDMA_Q2_BUF_SIZE         256
#define IRDMA_Q2_FPSN             IRDMA_U32(64)
#define IRDMA_Q2_BAD_FRAME_OFFSET 72

#define IRDMA_AEQE_TCPSTATE IRDMA_BITS(8, 60, 57)
#define IRDMA_AEQE_Q2DATA   IRDMA_BITS(8, 62, 61) /* not 0: Q2 has a frame, from its MAC header */

/* The acceptor's first WQE is a SEND with both: its MPA reply, after which it sends nothing first.
 */
#define IRDMAQPSQ_STREAMMODE    IRDMA_BIT(24, 58)
#define IRDMAQPSQ_WAITFORRCVPDU IRDMA_BIT(24, 59)

/* A UDA WQE: a SEND of one fragment with key 0, which is a frame. The device fills in checksums. */
#define IRDMA_GEN1_UDA_QPSQ_L4LEN IRDMA_BITS(16, 27, 24) /* in 4 bytes */
#define IRDMA_UDA_QPSQ_IIPT       IRDMA_BITS(16, 29, 28)
#define IRDMA_UDA_QPSQ_L4T        IRDMA_BITS(16, 31, 30)
#define IRDMA_UDA_QPSQ_IPLEN      IRDMA_BITS(16, 54, 48) /* in 4 bytes */
#define IRDMA_UDA_QPSQ_MACLEN     IRDMA_BITS(16, 62, 56) /* in 2 bytes */
#define IRDMA_UDA_QPSQ_DOLOOPBACK IRDMA_BIT(24, 44)

#define IRDMA_E_UDA_SQ_L4T_TCP        1
#define IRDMA_E_UDA_SQ_IIPT_IPV6      1
#define IRDMA_E_UDA_SQ_IIPT_IPV4_CSUM 3

/* A UDA receive's CQE. IRDMACQ_PAYLDLEN is the frame's length. */
#define IRDMA_UDA_L3PROTO    IRDMA_BITS(16, 1, 0)
#define IRDMA_VLAN_TAG_VALID IRDMA_BIT(24, 50)

#endif
