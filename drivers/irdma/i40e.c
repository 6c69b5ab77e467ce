/* SPDX-License-Identifier: BSD-3-Clause
 * The X722: its registers, its port, and the order of bringing that up (Linux: i40e_probe()).
 */

#include "i40e.h"

#include "hw/i40iw.h"

#define NEWEST_MPA 2

static int
read_args(struct irdma_card *card, const struct rnic_devargs *args)
{
	uint32_t *revision = &i40e_card(card)->iwarp.mpa_revision;

	*revision = NEWEST_MPA;
	return rnic_devargs_uint(args, "mpa", 1, NEWEST_MPA, revision);
}

static bool
link_is_up(const void *desc, const void *buffer __rte_unused)
{
	return irdma_get(desc, I40E_AQC_LINK_UP);
}

static int
read_link(struct irdma_card *card, bool events, bool *up, uint32_t *mbit)
{
	static const uint32_t speeds[] = {2500, 100, 1000, 10000, 40000, 20000, 25000, 5000};
	struct irdma_admin_command command = {0};
	int ret;

	irdma_put(command.desc, I40E_AQC_LSE, events ? ICE_AQ_LSE_ENA : ICE_AQ_LSE_DIS);
	ret = irdma_admin_run(card, ICE_AQC_OPC_GET_LINK_STATUS, &command,
			      "tell the state of its link");
	*up = link_is_up(command.desc, NULL);
	*mbit = 0;
	for (size_t i = 0; *up && i < RTE_DIM(speeds); i++)
		if (irdma_get(command.desc, I40E_AQC_LINK_SPEED) >> i & 1)
			*mbit = speeds[i];
	return ret;
}

static int
read_address(struct irdma_card *card)
{
	uint8_t list[I40E_MAC_READ_SIZE] = {0}, *mac = list + I40E_MAC_READ_LAN_AT;
	struct irdma_admin_command command = {.buffer = list, .length = sizeof(list)};
	int ret = irdma_admin_run(card, ICE_AQC_OPC_MANAGE_MAC_READ, &command,
				  "tell its MAC address");

	if (ret < 0)
		return ret;
	if (!irdma_get(command.desc, ICE_AQC_MAN_MAC_LAN_ADDR_VALID) || !rnic_mac_is_unicast(mac))
		return IRDMA_FAIL(card, EIO, "the card has no MAC address; restore its NVM");
	memcpy(card->hw.dev.info.mac, mac, RNIC_MAC_SIZE);
	return 0;
}

/*
 * An earlier driver may have left the link off. As for Linux, a refusal to turn it on is no
 * failure: the port may have no module yet.
 */
static int
start_link(struct irdma_card *card)
{
	struct irdma_admin_command mask = {0}, restart = {0};
	uint32_t mbit;
	bool up = false;
	int ret;

	irdma_put(mask.desc, ICE_AQC_EVENT_MASK, ~ICE_AQ_LINK_EVENT_UPDOWN);
	irdma_put(restart.desc, I40E_AQC_RESTART_AN_RESTART, 1);
	irdma_put(restart.desc, I40E_AQC_RESTART_AN_LINK_ENABLE, 1);
	ret = read_link(card, true, &up, &mbit)
		      ?: irdma_admin_run(card, ICE_AQC_OPC_SET_EVENT_MASK, &mask,
					 "report its link");
	if (ret == 0 && !up)
		ret = irdma_admin_try(card, ICE_AQC_OPC_RESTART_AN, &restart, "turn its link on");
	return ret < 0 ? ret : 0;
}

static int
start(struct irdma_card *card, const struct rnic_devargs *args __rte_unused)
{
	return irdma_function_start(card)
		?: irdma_leave_pxe_mode(card)
		?: irdma_check_capabilities(card)
		?: i40e_lan_hmc_start(card)
		?: read_address(card)
		?: i40e_vsi_start(card)
		?: start_link(card)
		?: i40e_lan_start(card);
}

/* Each vector has a list of its queues. Vector 0 also has the causes in ICR0. */
static void
route_interrupts(struct irdma_card *card)
{
	const uint32_t last = IRDMA_SET(I40E_INT_CTL_NEXTQ_INDX, I40E_QUEUE_END_OF_LIST);
	const uint32_t engine = irdma_route(IRDMA_VECTOR_ENGINE, ICE_ITR_NONE);
	const uint32_t port = irdma_route(IRDMA_VECTOR_PORT, 0);

	irdma_write(card, I40E_PFINT_LNKLSTN(IRDMA_VECTOR_ENGINE),
		    IRDMA_SET(I40E_LNKLST_FIRSTQ_TYPE, I40E_QUEUE_TYPE_PE_CEQ));
	irdma_write(card, I40E_PFINT_CEQCTL(0), engine | last);
	irdma_write(card, I40E_PFINT_AEQCTL, engine);
	irdma_write(card, I40E_PFINT_LNKLST0,
		    IRDMA_LAN_QUEUE | IRDMA_SET(I40E_LNKLST_FIRSTQ_TYPE, I40E_QUEUE_TYPE_RX));
	irdma_write(card, I40E_QINT_RQCTL(IRDMA_LAN_QUEUE),
		    port | IRDMA_SET(I40E_INT_CTL_NEXTQ_INDX, IRDMA_LAN_QUEUE) |
			    IRDMA_SET(I40E_INT_CTL_NEXTQ_TYPE, I40E_QUEUE_TYPE_TX));
	irdma_write(card, I40E_QINT_TQCTL(IRDMA_LAN_QUEUE), port | last);
	irdma_write(card, I40E_PFINT_ICR0_ENA,
		    IRDMA_FATAL_CAUSES | IRDMA_MASK(I40E_PFINT_ICR0_ADMINQ));
}

static void
free_memory(struct irdma_card *card)
{
	rnic_dma_free(&card->hw.dev, &i40e_card(card)->contexts);
}

static const struct irdma_port port = {
	.chip_name = "X722",
	.arg_names = (const char *const[]){I40E_ARG_NAMES, NULL},
	.regs =
		{
			.function_id = I40E_PF_FUNC_RID,
			.reset = I40E_PFGEN_CTRL,
			.causes = I40E_PFINT_ICR0,
			.engine_error = I40E_GLPE_CRITERR,
			.engine_status = I40E_GLPE_CPUSTATUS(0),
			.bar_control = I40E_GLPCI_LBARCTRL,
			.unmask = {I40E_PFINT_DYN_CTL0, I40E_PFINT_DYN_CTLN(IRDMA_VECTOR_ENGINE)},
			.tx_tail = I40E_QTX_TAIL(IRDMA_LAN_QUEUE),
			.rx_tail = I40E_QRX_TAIL(IRDMA_LAN_QUEUE),
		},
	.settings_loaded = I40E_GLNVM_ULD_CONF_DONE,
	.fields = {{I40E_AQC_VER_FW_MAJOR, I40E_AQC_VER_FW_MINOR},
		   I40E_AQC_VER_API_MAJOR,
		   I40E_RXD_RXE,
		   I40E_RXD_PKT_LEN},
	.tx_flags = IRDMA_MASK(I40E_TXD_CMD_ICRC),
	.read_args = read_args,
	.start = start,
	.route_interrupts = route_interrupts,
	.admit_rdma = i40e_vsi_admit_rdma,
	.read_link = read_link,
	.link_is_up = link_is_up,
	.stop = i40e_lan_stop,
	.free_memory = free_memory,
};

const struct irdma_chip irdma_x722 = {
	.transport = &irdma_iwarp_transport,
	.port = &port,
	.queues = &i40iw_queue_limits,
	.max_initiator_depth = I40IW_MAX_ORD_SIZE,
	.max_responder_depth = I40IW_MAX_IRD_SIZE,
	.max_pd_id = I40IW_MAX_PDS - 1,
	.major_version = IRDMA_CQPHC_HW_MAJVER_GEN_1,
	.doorbell_page = I40IW_DB_ADDR_OFFSET,
	.regs = {I40E_PFPE_CQPDB, I40E_PFPE_CQPTAIL, I40E_PFPE_CCQPSTATUS, I40E_PFPE_CCQPLOW,
		 I40E_PFPE_CCQPHIGH, I40E_PFPE_CQPERRCODES, I40E_PFPE_CQACK, I40E_PFPE_AEQALLOC},
	.fields = {I40E_CQPSQ_CQ_CQID, I40E_CQPSQ_STAG_PDID},
};
