/* SPDX-License-Identifier: BSD-3-Clause
 * Meeting the firmware, and learning what it grants (Linux: adap_init0()).
 */

#include <unistd.h>

#include <rte_bitops.h>

#include "cxgb4.h"
#include "hw/ri_ctrl.h"

#define READY_WAIT_US   500000
#define HELLO_RETRIES   3 /* Linux's FW_CMD_HELLO_RETRIES */
#define PF_NO_ACCESS    0xeeeeeeee
#define MIN_BUFFER_SIZE 4096
#define MAX_BUFFER_SIZE 65536
#define MIN_MTU         68
#define MAX_TIDS        (T4_MAX(FW_WR_FLOWID) + 1)

/* Linux's defaults for firmware that does not tell its read depths. */
#define OLD_READ_DEPTH 8
#define OLD_IRD_TOTAL  32

static int
find_function(struct cxgb4_adapter *adapter)
{
	uint32_t whoami = cxgb4_read(adapter, PL_WHOAMI_A);

	if (whoami == UINT32_MAX || whoami == PF_NO_ACCESS) {
		usleep(READY_WAIT_US);
		whoami = cxgb4_read(adapter, PL_WHOAMI_A);
	}
	if (whoami == UINT32_MAX || whoami == PF_NO_ACCESS)
		return CXGB4_FAIL(adapter, EIO,
				  "the card's registers cannot be read; check its slot and its "
				  "power, or power-cycle it");
	adapter->pf = adapter->chip == CHELSIO_T6 ? T4_GET(T6_SOURCEPF, whoami)
						  : T4_GET(SOURCEPF, whoami);
	return 0;
}

/* Another function is the master, and is initialising the card. */
static int
await_master(struct cxgb4_adapter *adapter)
{
	uint64_t deadline = rnic_deadline_ms(3 * (int64_t)adapter->timeout_ms);
	unsigned int pause_us = 0;

	while (!(cxgb4_read(adapter, PCIE_FW_A) & (PCIE_FW_INIT | PCIE_FW_ERR))) {
		if (rnic_now_ns() >= deadline)
			return CXGB4_FAIL(adapter, EBUSY,
					  "the driver of another function began to initialise the "
					  "card, and did not finish; unbind that driver");
		rnic_hw_pause(&pause_us);
	}
	return cxgb4_check_firmware(adapter);
}

/* Firmware that is serving another function may ask to be greeted again (Linux: t4_fw_hello()). */
static int
say_hello(struct cxgb4_adapter *adapter, uint32_t *answer)
{
	const struct fw_hello_cmd hello = {
		.hdr = CXGB4_CMD(fw_hello_cmd, FW_HELLO_CMD, FW_CMD_WRITE, 0),
		.err_to_clearinit = htobe32(FW_HELLO_CMD_MBMASTER | FW_HELLO_CMD_CLEARINIT |
					    T4_SET(FW_HELLO_CMD_MBASYNCNOT, adapter->pf)),
	};
	int retries = HELLO_RETRIES, status;

	do {
		struct fw_hello_cmd cmd = hello;

		status = cxgb4_try_command(adapter, &cmd, sizeof(cmd));
		*answer = be32toh(cmd.err_to_clearinit);
	} while ((status == EBUSY || status == ETIMEDOUT) && retries-- > 0);
	return cxgb4_required(adapter, status, "talk to this function");
}

static int
greet(struct cxgb4_adapter *adapter, bool *cold)
{
	uint32_t answer;
	int ret = say_hello(adapter, &answer);

	if (ret < 0)
		return ret;
	adapter->greeted = true;
	if (answer & FW_HELLO_CMD_ERR)
		return cxgb4_check_firmware(adapter)
			       ?: CXGB4_FAIL(adapter, EIO,
					     "the firmware reports an error; power-cycle the card");
	if (answer & FW_HELLO_CMD_INIT)
		return 0;
	*cold = T4_GET(FW_HELLO_CMD_MBMASTER, answer) == adapter->pf;
	return *cold ? 0 : await_master(adapter);
}

static int
read_version(struct cxgb4_adapter *adapter)
{
	struct rnic_dev_info *info = &adapter->hw.dev.info;
	uint32_t version = 0;
	int ret = cxgb4_get_optional_param(adapter, FW_PARAM_DEV(FWREV), &version);

	if (version)
		snprintf(info->firmware, sizeof(info->firmware), "%u.%u.%u.%u", version >> 24,
			 version >> 16 & 0xff, version >> 8 & 0xff, version & 0xff);
	return ret;
}

static uint32_t
own_nibble(const struct cxgb4_adapter *adapter, uint32_t reg)
{
	return T4_GET(SGE_PF_NIBBLE(adapter->pf), cxgb4_read(adapter, reg));
}

/* Linux: t4_init_sge_params(), t4_sge_init() and t4_fl_pkt_align(). */
static int
read_sge(struct cxgb4_adapter *adapter)
{
	bool t6 = adapter->chip == CHELSIO_T6;
	uint32_t control = cxgb4_read(adapter, SGE_CONTROL_A);
	uint32_t congestion = cxgb4_read(adapter, SGE_CONM_CTRL_A);
	uint32_t pack = T4_GET(INGPACKBOUNDARY, cxgb4_read(adapter, SGE_CONTROL2_A));
	uint32_t pack_bytes = pack ? 1U << (pack + INGPACKBOUNDARY_SHIFT) : 16;
	uint32_t pad_bytes = 1U << (T4_GET(INGPADBOUNDARY, control) +
				    (t6 ? T6_INGPADBOUNDARY_SHIFT : INGPADBOUNDARY_SHIFT));
	struct cxgb4_sge *sge = &adapter->sge;

	adapter->bar2.page_shift = own_nibble(adapter, SGE_HOST_PAGE_SIZE_A) + SGE_HOST_PAGE_SHIFT;
	adapter->bar2.egress_shift = own_nibble(adapter, SGE_EGRESS_QUEUES_PER_PAGE_PF_A);
	adapter->bar2.ingress_shift = own_nibble(adapter, SGE_INGRESS_QUEUES_PER_PAGE_PF_A);
	*sge = (struct cxgb4_sge){
		.status_slots = control & EGRSTATUSPAGESIZE ? 2 : 1,
		.buffer_size = cxgb4_read(adapter, SGE_FL_BUFFER_SIZE_A(0)),
		.buffer_align = RTE_MAX(pack_bytes, pad_bytes),
		.least_buffers = 2 * (t6 ? T4_GET(T6_EGRTHRESHOLDPACKING, congestion)
					 : T4_GET(EGRTHRESHOLDPACKING, congestion)),
		.frame_shift = T4_GET(PKTSHIFT, control),
	};
	if ((control & RXPKTCPLMODE) && rte_is_power_of_2(sge->buffer_size) &&
	    sge->buffer_size >= MIN_BUFFER_SIZE && sge->buffer_size <= MAX_BUFFER_SIZE)
		return 0;
	return cxgb4_check_firmware(adapter)
		       ?: CXGB4_FAIL(adapter, EINVAL,
				     "the card's receive buffers are not set up as Linux sets them "
				     "up (control 0x%x, size %u); power-cycle the card",
				     control, sge->buffer_size);
}

static int
require_rdma(struct cxgb4_adapter *adapter)
{
	struct fw_caps_config_cmd cmd = {
		.hdr = CXGB4_CMD(fw_caps_config_cmd, FW_CAPS_CONFIG_CMD, FW_CMD_READ, 0),
	};
	int ret = cxgb4_command(adapter, &cmd, sizeof(cmd), "tell its capabilities");

	if (ret < 0 || (cmd.ofldcaps && cmd.rdmacaps))
		return ret;
	return CXGB4_FAIL(
		adapter, ENOTSUP,
		"the card runs without TCP offload or RDMA. DPDK's net_cxgbe turns them off, so "
		"power-cycle the card if that has used it; otherwise its model or its "
		"configuration file lacks them");
}

/* A range that the firmware grants, and where to keep it. A list of them ends with zeros. */
struct wanted_range {
	uint32_t start, end; /* the names of its two parameters */
	struct cxgb4_range *range;
};

#define RANGE(name, place)                                                    \
	{                                                                     \
		FW_PARAM_PFVF(name##_START), FW_PARAM_PFVF(name##_END), place \
	}
#define READ_RANGES(adapter, ...) \
	read_ranges(adapter, (const struct wanted_range[]){__VA_ARGS__, {0}})

/* Reads up to three with one command. */
static int
read_ranges(struct cxgb4_adapter *adapter, const struct wanted_range *wanted)
{
	uint32_t names[FW_PARAMS_PER_CMD], values[FW_PARAMS_PER_CMD] = {0};
	unsigned int count = 0;
	int ret;

	for (const struct wanted_range *each = wanted; each->range; each++) {
		names[count++] = each->start;
		names[count++] = each->end;
	}
	ret = cxgb4_required(adapter, cxgb4_get_params(adapter, names, values, count),
			     "tell its resources");
	for (const uint32_t *ends = values; ret == 0 && wanted->range; wanted++, ends += 2) {
		if (ends[1] < ends[0] || ends[1] == UINT32_MAX)
			return CXGB4_FAIL(adapter, ENOSPC,
					  "the firmware grants nothing of parameter 0x%08x; use a "
					  "configuration file that gives function %u RDMA",
					  wanted->start, adapter->pf);
		*wanted->range = (struct cxgb4_range){ends[0], ends[1] - ends[0] + 1};
	}
	return ret;
}

static int
read_required(struct cxgb4_adapter *adapter, uint32_t name, uint32_t *value)
{
	return cxgb4_required(adapter, cxgb4_get_params(adapter, &name, value, 1),
			      "tell its resources");
}

/* What any driver of the card asks for. */
static int
read_nic_params(struct cxgb4_adapter *adapter)
{
	struct cxgb4_resources *res = &adapter->res;
	uint32_t opaque_viid = 0;
	int ret = read_required(adapter, FW_PARAM_DEV(PORTVEC), &res->port_mask)
		?: READ_RANGES(adapter, RANGE(L2T, &res->l2t))
		?: cxgb4_optional(cxgb4_set_param(adapter, FW_PARAM_PFVF(CPLFW4MSG_ENCAP), 1))
		?: cxgb4_get_optional_param(adapter, FW_PARAM_DEV(OPAQUE_VIID_SMT_EXTN), &opaque_viid);

	res->opaque_viid = opaque_viid != 0;
	return ret;
}

static int
read_rdma_tables(struct cxgb4_adapter *adapter)
{
	struct cxgb4_resources *res = &adapter->res;
	struct cxgb4_range qps = {0}, cqs = {0};
	int ret = read_required(adapter, FW_PARAM_DEV(NTID), &res->tids.size)
		?: READ_RANGES(adapter, RANGE(SERVER, &res->servers))
		?: READ_RANGES(adapter, RANGE(STAG, &res->stags), RANGE(RQ, &res->rqt), RANGE(PBL, &res->pbl))
		?: READ_RANGES(adapter, RANGE(SQRQ, &qps), RANGE(CQ, &cqs))
		?: cxgb4_rdma_qids(&adapter->bar2, getpagesize(), qps, cqs, &res->qids);

	if (ret < 0)
		return ret;
	if (adapter->chip == CHELSIO_T6)
		res->tids.start = cxgb4_read(adapter, LE_DB_ACTIVE_TABLE_START_INDEX_A);
	if (res->tids.size < 2 || (uint64_t)res->tids.start + res->tids.size > MAX_TIDS ||
	    (uint64_t)res->servers.start + res->servers.size > MAX_TIDS ||
	    (uint64_t)res->l2t.start + res->l2t.size > L2T_SIZE ||
	    res->stags.size < 4 * sizeof(struct fw_ri_tpte) || res->stags.start % T4_ULPTX_MIN_IO)
		return CXGB4_FAIL(adapter, EINVAL,
				  "the firmware's tables of connections or keys make no sense; "
				  "power-cycle the card");
	return 0;
}

static int
read_rdma_features(struct cxgb4_adapter *adapter)
{
	struct cxgb4_resources *res = &adapter->res;
	const uint32_t depth_names[] = {FW_PARAM_DEV(MAXORDIRD_QP), FW_PARAM_DEV(MAXIRD_ADAPTER)};
	uint32_t depths[] = {OLD_READ_DEPTH, OLD_IRD_TOTAL * res->tids.size};
	uint32_t write_with_imm = 0;
	int ret = cxgb4_optional(cxgb4_get_params(adapter, depth_names, depths, 2))
			  ?: cxgb4_get_optional_param(adapter, FW_PARAM_DEV(RDMA_WRITE_WITH_IMM),
						      &write_with_imm);

	res->write_with_imm = write_with_imm != 0;
	res->max_read_depth = depths[0];
	res->max_ird_total = depths[1];
	return ret;
}

static int
read_mtus(struct cxgb4_adapter *adapter)
{
	for (uint32_t i = 0; i < NMTUS; i++) {
		cxgb4_write(adapter, TP_MTU_TABLE_A, MTUINDEX | T4_SET(MTUVALUE, i));
		adapter->res.mtus[i] = T4_GET(MTUVALUE, cxgb4_read(adapter, TP_MTU_TABLE_A));
		if (adapter->res.mtus[i] < MIN_MTU)
			return CXGB4_FAIL(adapter, EINVAL,
					  "the card's table of MTUs holds %u; power-cycle the card",
					  adapter->res.mtus[i]);
	}
	return 0;
}

/* Through the firmware, which shares the window, or directly if it is too old for that. */
static int
read_tp_register(struct cxgb4_adapter *adapter, uint32_t reg, uint32_t *value)
{
	struct fw_ldst_cmd cmd = {
		.hdr = CXGB4_CMD(fw_ldst_cmd, FW_LDST_CMD, FW_CMD_READ | FW_LDST_ADDRSPC_TP_PIO, 0),
		.addr = htobe32(reg),
	};
	int ret = cxgb4_try_command(adapter, &cmd, sizeof(cmd));

	*value = be32toh(cmd.val);
	if (ret > 0) {
		cxgb4_write(adapter, TP_PIO_ADDR_A, reg);
		*value = cxgb4_read(adapter, TP_PIO_DATA_A);
	}
	return cxgb4_optional(ret);
}

/* Which header fields name a connection, beside its addresses (Linux: t4_init_tp_params()). */
static int
read_filter_mode(struct cxgb4_adapter *adapter)
{
	uint32_t name =
		FW_PARAM_DEV(FILTER) | T4_SET(FW_PARAMS_PARAM_Y, FW_PARAM_DEV_FILTER_MODE_MASK);
	uint32_t value = 0;
	int ret = cxgb4_get_params(adapter, &name, &value, 1);

	adapter->res.filter_mode = T4_GET(FW_PARAMS_PARAM_FILTER_MODE, value);
	if (ret > 0)
		ret = read_tp_register(adapter, TP_VLAN_PRI_MAP_A, &adapter->res.filter_mode);
	ret = ret ?: read_tp_register(adapter, TP_INGRESS_CONFIG_A, &value);
	adapter->res.filters_by_vnic = value & TP_VNIC;
	return ret;
}

int
cxgb4_firmware_start(struct cxgb4_adapter *adapter)
{
	bool cold = false;
	int ret = find_function(adapter)
			  ?: greet(adapter, &cold)
			  ?: (cold ? cxgb4_cold_start(adapter) : 0)
			  ?: read_version(adapter)
			  ?: read_sge(adapter)
			  ?: read_nic_params(adapter) ?: require_rdma(adapter)
			  ?: read_rdma_tables(adapter)
			  ?: read_rdma_features(adapter)
			  ?: read_mtus(adapter);

	if (ret == 0 && cold)
		cxgb4_align_mtus(adapter);
	return ret ?: read_filter_mode(adapter);
}

void
cxgb4_firmware_stop(struct cxgb4_adapter *adapter)
{
	struct fw_bare_cmd bye = {.hdr = CXGB4_CMD(fw_bare_cmd, FW_BYE_CMD, FW_CMD_WRITE, 0)};

	if (adapter->greeted)
		cxgb4_try_command(adapter, &bye, sizeof(bye));
}
