/* SPDX-License-Identifier: BSD-3-Clause */

#include "layouts.h"

#include <netinet/in.h>

#include "infinihost.h"
#include "smp.h"

#define FIELD(name, field, format)                                                           \
	{                                                                                    \
		name, MTHCA_OFFSET(field), MTHCA_WORD_SIZE(field), format, MTHCA_MASK(field) \
	}
#define D(group, name) FIELD(#name, MTHCA_##group##_##name, EMU_DECIMAL)
#define X(group, name) FIELD(#name, MTHCA_##group##_##name, EMU_HEX)
#define SMP(name, member, mask)                                                                  \
	{                                                                                        \
		name, offsetof(struct rnic_smp, member), sizeof(((struct rnic_smp *)0)->member), \
			EMU_HEX, mask                                                            \
	}
#define GID(name, offset)                                     \
	{                                                     \
		name, offset, sizeof(struct in6_addr), EMU_IP \
	}

const struct emu_field ih_chunk_fields[] = {
	X(CHUNK, ICM), X(CHUNK, PAGE), D(CHUNK, LOG_PAGES), {NULL}};

const struct emu_field ih_hca_fields[] = {
	D(HCA, BIG_ENDIAN_HOST),   D(HCA, CHECK_AV_PORT), X(HCA, QPC_BASE),
	D(HCA, LOG_QPS),           X(HCA, EEC_BASE),      X(HCA, SRQC_BASE),
	D(HCA, LOG_SRQS),          X(HCA, CQC_BASE),      D(HCA, LOG_CQS),
	X(HCA, EQPC_BASE),         X(HCA, EEEC_BASE),     X(HCA, EQC_BASE),
	D(HCA, LOG_EQS),           X(HCA, RDB_BASE),      X(HCA, MC_BASE),
	D(HCA, LOG_MC_ENTRY_SIZE), D(HCA, MC_HASH_SIZE),  D(HCA, LOG_MC_ENTRIES),
	X(HCA, MPT_BASE),          D(HCA, LOG_MPTS),      X(HCA, MTT_BASE),
	D(HCA, LOG_UARC_PAGES),    D(HCA, LOG_UARS),      D(HCA, LOG_UAR_PAGES),
	X(HCA, UAR_SCRATCH_BASE),  X(HCA, UARC_BASE),     {NULL}};

const struct emu_field ih_ib_fields[] = {D(IB, MTU),  D(IB, PORT_WIDTH), D(IB, VLS),
					 D(IB, GIDS), D(IB, PKEYS),      {NULL}};

const struct emu_field ih_set_ib_fields[] = {
	D(SET_IB, RESET_QKEY_COUNTER), X(SET_IB, CAPABILITIES), {NULL}};

const struct emu_field ih_write_mtt_fields[] = {X(WRITE_MTT, ADDRESS), {NULL}};

const struct emu_field ih_mtt_fields[] = {FIELD("mtt", MTHCA_U64(0), EMU_HEX), {NULL}};

const struct emu_field ih_mpt_fields[] = {
	X(MPT, SW_OWNS),     D(MPT, MIO),         D(MPT, ATOMIC),     D(MPT, REMOTE_WRITE),
	D(MPT, REMOTE_READ), D(MPT, LOCAL_WRITE), D(MPT, LOCAL_READ), D(MPT, PHYSICAL),
	D(MPT, REGION),      D(MPT, LOG_PAGES),   X(MPT, INDEX),      D(MPT, PD),
	X(MPT, START),       D(MPT, LENGTH),      X(MPT, MTT),        {NULL}};

const struct emu_field ih_eqc_fields[] = {
	D(EQC, STATUS), D(EQC, HW_OWNS), D(EQC, TRANSLATE), D(EQC, ARBEL),
	D(EQC, STATE),  X(EQC, START),   D(EQC, LOG_SIZE),  D(EQC, INTERRUPT),
	D(EQC, PD),     X(EQC, LKEY),    D(EQC, CONSUMER),  D(EQC, PRODUCER),
	{NULL}};

const struct emu_field ih_cqc_fields[] = {D(CQC, STATUS),    D(CQC, TRANSLATE),  X(CQC, START),
					  D(CQC, LOG_SIZE),  D(CQC, UAR),        D(CQC, ERROR_EQN),
					  D(CQC, EQN),       D(CQC, PD),         X(CQC, LKEY),
					  D(CQC, CONSUMER),  D(CQC, PRODUCER),   D(CQC, CQN),
					  D(CQC, CI_RECORD), D(CQC, ARM_RECORD), {NULL}};

const struct emu_field ih_resize_cq_fields[] = {D(RESIZE_CQ, LOG_SIZE), X(RESIZE_CQ, LKEY), {NULL}};

const struct emu_field ih_srqc_fields[] = {
	D(SRQC, LOG_SIZE), D(SRQC, SRQN), X(SRQC, LKEY), D(SRQC, RECORD), D(SRQC, LOG_STRIDE),
	D(SRQC, UAR),      D(SRQC, EQN),  D(SRQC, PD),   D(SRQC, LIMIT),  {NULL}};

const struct emu_field ih_qpc_fields[] = {X(QPC, OPTIONAL),
					  D(QPC, STATE),
					  D(QPC, SERVICE),
					  D(QPC, MIGRATION),
					  D(QPC, DE),
					  D(QPC, MTU),
					  D(QPC, LOG_MAX_MESSAGE),
					  D(QPC, LOG_RQ_SIZE),
					  D(QPC, LOG_RQ_STRIDE),
					  D(QPC, LOG_SQ_SIZE),
					  D(QPC, LOG_SQ_STRIDE),
					  D(QPC, SCHED_QUEUE),
					  D(QPC, UAR),
					  D(QPC, QPN),
					  D(QPC, REMOTE_QPN),
					  D(QPC, PORT),
					  D(QPC, PKEY_INDEX),
					  D(QPC, RNR_RETRY),
					  D(QPC, GRH),
					  D(QPC, PATH_BITS),
					  D(QPC, RLID),
					  D(QPC, ACK_TIMEOUT),
					  D(QPC, GID_INDEX),
					  D(QPC, STATIC_RATE),
					  D(QPC, HOP_LIMIT),
					  D(QPC, SL),
					  D(QPC, TCLASS),
					  D(QPC, FLOW_LABEL),
					  D(QPC, ALT_RNR_RETRY),
					  D(QPC, PD),
					  X(QPC, WQE_BASE),
					  X(QPC, WQE_LKEY),
					  D(QPC, ACK_REQ_FREQ),
					  D(QPC, FLIGHT_LIMIT),
					  D(QPC, LOG_INITIATOR_DEPTH),
					  D(QPC, RETRY_COUNT),
					  D(QPC, SEND_READ),
					  D(QPC, SEND_WRITE),
					  D(QPC, SEND_ATOMIC),
					  D(QPC, SIGNAL_ALL_SENDS),
					  X(QPC, SEND_PSN),
					  D(QPC, SEND_CQN),
					  X(QPC, SQ_BASE),
					  D(QPC, SQ_RECORD),
					  D(QPC, LOG_RESPONDER_DEPTH),
					  D(QPC, REMOTE_READ),
					  D(QPC, REMOTE_WRITE),
					  D(QPC, REMOTE_ATOMIC),
					  D(QPC, RIC),
					  D(QPC, SIGNAL_ALL_RECVS),
					  D(QPC, RNR_TIMER),
					  X(QPC, RECV_PSN),
					  X(QPC, RDB),
					  D(QPC, RECV_CQN),
					  X(QPC, RQ_BASE),
					  D(QPC, RQ_RECORD),
					  X(QPC, QKEY),
					  D(QPC, HAS_SRQ),
					  D(QPC, SRQN),
					  GID("rgid", MTHCA_QPC_RGID),
					  {NULL}};

const struct emu_field ih_mad_fields[] = {SMP("class", class, UINT8_MAX),
					  SMP("method", method, UINT8_MAX),
					  SMP("attribute", attribute, UINT16_MAX),
					  SMP("attribute_modifier", modifier, UINT32_MAX),
					  D(MAD, MY_QPN),
					  D(MAD, RQPN),
					  D(MAD, SL),
					  D(MAD, GRH),
					  D(MAD, PATH_BITS),
					  D(MAD, RLID),
					  D(MAD, PKEY_INDEX),
					  {NULL}};

const struct emu_field ih_next_fields[] = {FIELD("next", MTHCA_NEXT_ADDRESS, EMU_HEX),
					   FIELD("next_opcode", MTHCA_NEXT_OPCODE, EMU_HEX),
					   FIELD("next_size", MTHCA_NEXT_SIZE, EMU_DECIMAL),
					   {NULL}};

const struct emu_field ih_wqe_fields[] = {
	D(WQE, SIGNALED), D(WQE, EVENT), D(WQE, SOLICITED), D(WQE, ALWAYS), {NULL}};

const struct emu_field ih_imm_fields[] = {X(WQE, IMM), {NULL}};

const struct emu_field ih_mlx_fields[] = {D(MLX, VL15), D(MLX, SLR),  D(MLX, STATIC_RATE),
					  D(MLX, SL),   D(MLX, RLID), {NULL}};

const struct emu_field ih_ud_fields[] = {D(AV, PORT),
					 D(AV, PD),
					 D(AV, GRH),
					 D(AV, PATH_BITS),
					 D(AV, DLID),
					 D(AV, GID_INDEX),
					 D(AV, MAX_MESSAGE),
					 D(AV, STATIC_RATE),
					 D(AV, HOP_LIMIT),
					 D(AV, SL),
					 D(AV, TCLASS),
					 D(AV, FLOW_LABEL),
					 GID("dgid", MTHCA_AV_DGID),
					 D(UD, DQPN),
					 X(UD, QKEY),
					 {NULL}};

const struct emu_field ih_raddr_fields[] = {
	FIELD("raddr", MTHCA_RADDR_ADDRESS, EMU_HEX), X(RADDR, RKEY), {NULL}};

const struct emu_field ih_atomic_fields[] = {X(ATOMIC, SWAP_ADD), X(ATOMIC, COMPARE), {NULL}};

const struct emu_field ih_data_fields[] = {
	D(DATA, LENGTH), X(DATA, LKEY), X(DATA, ADDRESS), {NULL}};

const struct emu_field ih_inline_fields[] = {D(DATA, INLINE), D(DATA, LENGTH), {NULL}};

static const struct emu_field send_doorbell[] = {D(SEND_DB, QPN),
						 D(SEND_DB, COUNT),
						 D(SEND_DB, HEAD),
						 D(SEND_DB, FENCE),
						 X(SEND_DB, OPCODE),
						 D(SEND_DB, SIZE),
						 {NULL}};
const struct emu_layout ih_send_doorbell_layout = {"SEND_DOORBELL", send_doorbell};

static const struct emu_field cq_doorbell[] = {
	D(CQ_DB, CQN), D(CQ_DB, COMMAND), D(CQ_DB, SN), D(CQ_DB, CI), {NULL}};
const struct emu_layout ih_cq_doorbell_layout = {"CQ_DOORBELL", cq_doorbell};

static const struct emu_field cqe[] = {
	D(CQE, QPN),  D(CQE, IS_SEND), X(CQE, OPCODE), X(CQE, WQE), D(CQE, BYTE_COUNT), X(CQE, IMM),
	D(CQE, RQPN), D(CQE, RLID),    D(CQE, SL),     D(CQE, GRH), D(CQE, PATH_BITS),  {NULL}};
const struct emu_layout ih_cqe_layout = {"CQE", cqe};

static const struct emu_field error_cqe[] = {D(CQE, QPN),      X(CQE, OPCODE),       X(CQE, WQE),
					     X(CQE, SYNDROME), D(CQE, VENDOR_ERROR), {NULL}};
const struct emu_layout ih_error_cqe_layout = {"ERROR_CQE", error_cqe};

static const struct emu_field eqe[] = {X(EQE, TYPE), D(EQE, SUBTYPE),   D(EQE, QN), D(EQE, STATUS),
				       D(EQE, PORT), X(EQE, OUT_PARAM), {NULL}};
const struct emu_layout ih_eqe_layout = {"EQE", eqe};
