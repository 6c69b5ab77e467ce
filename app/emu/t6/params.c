/* SPDX-License-Identifier: BSD-3-Clause
 * FW_PARAMS_CMD. Drivers probe for features with it, so an unknown parameter is no fault.
 */

#include "t6.h"

#define RANGE(name, start, count)                              \
	{FW_PARAM_PFVF(name##_START), start},                  \
	{                                                      \
		FW_PARAM_PFVF(name##_END), (start) + (count)-1 \
	}
#define WITH_Y(param, y) ((param) | T4_SET(FW_PARAMS_PARAM_Y, y))

static const struct {
	uint32_t mnemonic, value;
} constants[] = {
	{FW_PARAM_DEV(CCLK), 500000},
	{FW_PARAM_DEV(PORTVEC), (1 << T6_PORTS) - 1},
	{FW_PARAM_DEV(NTID), T6_TIDS},
	{FW_PARAM_DEV(FLOWC_BUFFIFO_SZ), 64},
	{FW_PARAM_DEV(FWREV), T6_FW_VERSION},
	{FW_PARAM_DEV(TPREV), T6_TP_VERSION},
	{FW_PARAM_DEV(CF), 0},
	{WITH_Y(FW_PARAM_DEV(DIAG), FW_PARAM_DEV_DIAG_TMP), 40},
	{WITH_Y(FW_PARAM_DEV(DIAG), FW_PARAM_DEV_DIAG_MAXTMPTHRESH), 100},
	{FW_PARAM_DEV(MAXORDIRD_QP), T6_MAX_ORDIRD},
	{FW_PARAM_DEV(MAXIRD_ADAPTER), T6_MAX_ORDIRD *T6_TIDS},
	{FW_PARAM_DEV(MPSBGMAP), 0x0401},
	{FW_PARAM_DEV(TPCHMAP), 0x0100},
	{FW_PARAM_DEV(PPOD_EDRAM), 0},
	RANGE(CLIP, 0, T6_CLIPS),
	RANGE(HPFILTER, 0, T6_HPFILTERS),
	RANGE(SERVER, T6_STID_START, T6_STIDS),
	RANGE(FILTER, T6_FILTER_START, T6_FILTERS),
	RANGE(L2T, T6_L2T_START, T6_L2TS),
	RANGE(IQFLINT, T6_IQ_START, T6_IQS),
	RANGE(EQ, T6_EQ_START, T6_EQS),
	RANGE(SQRQ, T6_QID_START, T6_QID_END - T6_QID_START),
	RANGE(CQ, T6_QID_START, T6_QID_END - T6_QID_START),
	RANGE(STAG, T6_STAG_START, T6_PBL_START - T6_STAG_START),
	RANGE(PBL, T6_PBL_START, T6_PBL_SIZE),
	RANGE(RQ, T6_RQT_START, T6_RQT_SIZE),
	RANGE(TDDP, 0U, 0),
	RANGE(OCQ, 0U, 0),
};

static int
read_param(struct t6 *card, uint32_t mnemonic, uint32_t *value)
{
	switch (mnemonic) {
	case FW_PARAM_DEV(RDMA_WRITE_WITH_IMM):
		*value = 1;
		return t6_is_t5(card) ? EINVAL : 0;
	case FW_PARAM_DEV(HMA_SIZE):
		*value = card->hma_mib;
		return t6_is_t5(card) ? EINVAL : 0;
	case FW_PARAM_DEV(OPAQUE_VIID_SMT_EXTN):
		*value = 1;
		return t6_is_t5(card) ? EINVAL : 0;
	case WITH_Y(FW_PARAM_DEV(FILTER), FW_PARAM_DEV_FILTER_MODE_MASK):
		*value = T4_SET(FW_PARAMS_PARAM_FILTER_MODE, card->chip.tp_pio[0]) |
			 T4_SET(FW_PARAMS_PARAM_FILTER_MASK, card->chip.tp_pio[0]);
		return 0;
	}
	for (size_t i = 0; i < RTE_DIM(constants); i++) {
		if (constants[i].mnemonic == mnemonic) {
			*value = constants[i].value;
			return 0;
		}
	}
	return EINVAL;
}

static int
write_queue_param(struct t6 *card, uint32_t mnemonic, uint32_t value)
{
	uint32_t id = T4_GET(FW_PARAMS_PARAM_YZ, mnemonic);
	struct t6_eq *control = t6_eq_find(card, id, T6_EQ_CTRL);

	switch (mnemonic & ~FW_PARAMS_PARAM_YZ) {
	case FW_PARAM_DMAQ(EQ_CMPLIQID_CTRL):
		if (control == NULL)
			return T6_REFUSE(card, EINVAL, "%u is not a control queue", id);
		control->reply_iqid = value;
		return 0;
	/* Congestion and hold-off change only timing, which is not modelled. */
	case FW_PARAM_DMAQ(CONM_CTXT):
	case FW_PARAM_DMAQ(IQ_INTCNTTHRESH):
		return t6_iq_need(card, id, "PARAMS") ? 0 : EINVAL;
	case FW_PARAM_DMAQ(EQ_DCBPRIO_ETH):
		return t6_eq_find(card, id, T6_EQ_ETH) ? 0 : EINVAL;
	default:
		return EINVAL;
	}
}

static int
write_param(struct t6 *card, uint32_t mnemonic, uint32_t value)
{
	switch (mnemonic) {
	case FW_PARAM_PFVF(PORT_CAPS32):
		card->chip.port_caps32 = value != 0;
		return 0;
	/* These tell the firmware what the driver could cope with, and oblige it to nothing. */
	case FW_PARAM_PFVF(CPLFW4MSG_ENCAP):
	case FW_PARAM_DEV(HASHFILTER_WITH_OFLD):
	case FW_PARAM_DEV(HPFILTER_REGION_SUPPORT):
		return 0;
	default:
		return write_queue_param(card, mnemonic, value);
	}
}

int
t6_params_cmd(struct t6 *card, union t6_command *cmd)
{
	bool writes = GET32(FW_CMD_WRITE, cmd->hdr.hi);

	for (size_t i = 0; i < FW_PARAMS_PER_CMD && cmd->params.param[i].mnem != 0; i++) {
		struct fw_params_param *param = &cmd->params.param[i];
		uint32_t mnemonic = be32toh(param->mnem), value = be32toh(param->val);
		int error;

		if (card->chip.stage != T6_INITIALISED &&
		    T4_GET(FW_PARAMS_MNEM, mnemonic) != FW_PARAMS_MNEM_DEV)
			return T6_REFUSE(card, EPERM, "parameter %#x before INITIALIZE", mnemonic);
		error = writes ? write_param(card, mnemonic, value)
			       : read_param(card, mnemonic, &value);
		if (error != 0)
			return error;
		param->val = htobe32(value);
	}
	return 0;
}
