/* SPDX-License-Identifier: BSD-3-Clause
 * The E810: its arguments, its registers, and the order of bringing its port up and down.
 */

#include "ice.h"

#include "hw/icrdma.h"

#define MAX_PRIORITY       7
#define MAX_RDMA_FUNCTIONS 4

static int
read_args(struct irdma_card *card, const struct rnic_devargs *args)
{
	struct ice_card *ice = ice_card(card);
	struct rnic_net_conf *net = &card->net;
	int ret;

	ice->pfc = ICE_NO_PFC;
	ret = rnic_devargs_uint(args, "pfc", 0, MAX_PRIORITY, &ice->pfc)
		      ?: irdma_read_switch(args, "dcqcn", &ice->roce.dcqcn);
	if (ret < 0)
		return ret;
	if (ice->pfc != ICE_NO_PFC && !rnic_devargs_text(args, "dscp"))
		net->dscp = ice->pfc << 3;
	if (ice->pfc != ICE_NO_PFC && net->dscp >> 3 != ice->pfc)
		return ICE_FAIL(ice, EINVAL,
				"dscp=%u has priority %u, which pfc=%u does not make lossless; use "
				"a DSCP from %u to %u",
				net->dscp, net->dscp >> 3, ice->pfc, ice->pfc << 3,
				(ice->pfc << 3) + 7);
	return 0;
}

static int
check_functions(struct ice_card *ice)
{
	uint8_t buffer[ICE_AQ_MAX_BUF_LEN] = {0};
	struct irdma_admin_command list = {.buffer = buffer, .length = sizeof(buffer)};
	int ret = ice_run(ice, ICE_AQC_OPC_LIST_DEV_CAPS, &list, "list its capabilities");
	int functions = __builtin_popcount(irdma_capability(&list, ICE_CAPS_VALID_FUNCTIONS));

	if (ret == 0 && functions > MAX_RDMA_FUNCTIONS)
		return ICE_FAIL(
			ice, ENOTSUP,
			"the card has no RDMA while it is split into %d ports; choose at most %d "
			"with \"devlink port split\" or Intel's epct",
			functions, MAX_RDMA_FUNCTIONS);
	return ret;
}

static int
start(struct irdma_card *card, const struct rnic_devargs *args)
{
	struct ice_card *ice = ice_card(card);
	struct irdma_admin_command clear = {0};

	return irdma_function_start(card)
		?: ice_run(ice, ICE_AQC_OPC_CLEAR_PF_CFG, &clear, "clear the function")
		?: irdma_leave_pxe_mode(card)
		?: check_functions(ice)
?: irdma_check_capabilities(card)
		?: ice_switch_query(ice)
		?: ice_sched_query(ice)
		?: ice_port_query(ice)
		?: ice_load_package(ice, rnic_devargs_text(args, "ddp"))
		?: ice_vsi_create(ice)
		?: ice_sched_add_vsi(ice)
		?: ice_vsi_add_filters(ice)
		?: ice_port_start(ice)
		?: ice_lan_start(ice);
}

static void
route_interrupts(struct irdma_card *card)
{
	irdma_write(card, GLINT_CEQCTL(0), irdma_route(IRDMA_VECTOR_ENGINE, ICE_ITR_NONE));
	irdma_write(card, PFINT_AEQCTL, irdma_route(IRDMA_VECTOR_ENGINE, ICE_ITR_NONE));
	irdma_write(card, PFINT_OICR_ENA, IRDMA_FATAL_CAUSES);
	irdma_write(card, PFINT_OICR_CTL, irdma_route(IRDMA_VECTOR_PORT, 0));
	irdma_write(card, PFINT_FW_CTL, irdma_route(IRDMA_VECTOR_PORT, 0));
}

static int
attach_engine(struct irdma_card *card)
{
	return ice_sched_add_rdma(ice_card(card));
}

static void
detach_engine(struct irdma_card *card)
{
	ice_sched_remove_rdma(ice_card(card));
}

static bool
link_is_up(const void *desc __rte_unused, const void *buffer)
{
	return irdma_get(buffer, ICE_LINK_UP);
}

static void
stop(struct irdma_card *card)
{
	ice_lan_stop(ice_card(card));
	ice_vsi_destroy(ice_card(card));
}

static const struct irdma_port port = {
	.chip_name = "E810",
	.arg_names = (const char *const[]){ICE_ARG_NAMES, NULL},
	.regs =
		{
			.function_id = PF_FUNC_RID,
			.reset = PFGEN_CTRL,
			.causes = PFINT_OICR,
			.engine_error = GLPE_CRITERR,
			.engine_status = GLPE_CPUSTATUS(0),
			.bar_control = GLPCI_LBARCTRL,
			.unmask = {GLINT_DYN_CTL(IRDMA_VECTOR_PORT),
				   GLINT_DYN_CTL(IRDMA_VECTOR_ENGINE)},
			.tx_tail = QTX_COMM_DBELL(IRDMA_LAN_QUEUE),
			.rx_tail = QRX_TAIL(IRDMA_LAN_QUEUE),
		},
	.settings_loaded = GLNVM_ULD_RESET_DONE,
	.fields = {{ICE_AQC_VER_FW_MAJOR, ICE_AQC_VER_FW_MINOR, ICE_AQC_VER_FW_PATCH},
		   ICE_AQC_VER_API_MAJOR,
		   ICE_RXD_RXE,
		   ICE_RXD_PKT_LEN},
	.read_args = read_args,
	.start = start,
	.route_interrupts = route_interrupts,
	.attach_engine = attach_engine,
	.detach_engine = detach_engine,
	.admit_rdma = ice_vsi_admit_rdma,
	.read_link = ice_read_link,
	.link_is_up = link_is_up,
	.stop = stop,
};

const struct irdma_chip irdma_e810 = {
	.transport = &irdma_roce_transport,
	.port = &port,
	.queues = &icrdma_queue_limits,
	.max_initiator_depth = ICRDMA_MAX_ORD_SIZE,
	.max_responder_depth = ICRDMA_MAX_IRD_SIZE,
	.max_pd_id = UINT16_MAX,
	.major_version = IRDMA_CQPHC_HW_MAJVER_GEN_2,
	.protocol = IRDMA_ROCE_PROTOCOL_ONLY,
	.hmc_profile = IRDMA_HMC_PROFILE_DEFAULT,
	.doorbell_page = ICRDMA_DB_ADDR_OFFSET,
	.regs = {PFPE_CQPDB, PFPE_CQPTAIL, PFPE_CCQPSTATUS, PFPE_CCQPLOW, PFPE_CCQPHIGH,
		 PFPE_CQPERRCODES, PFPE_CQACK, PFPE_AEQALLOC},
	.fields = {ICRDMA_CQPSQ_CQ_CQID, ICRDMA_CQPSQ_STAG_PDID},
};
