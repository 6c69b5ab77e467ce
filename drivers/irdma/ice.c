/* SPDX-License-Identifier: BSD-3-Clause
 * The E810 as the library sees it: its arguments, and the order of bringing it up and down.
 */

#include "ice.h"

#include "hw/icrdma.h"

#define DEFAULT_MTU        1500
#define DEFAULT_TIMEOUT_MS 15000
#define MAX_TIMEOUT_MS     600000
#define DEFAULT_QPS        4096
#define MAX_QPS            65536
#define MAX_PRIORITY       7

#define FATAL_CAUSES                                                    \
	(IRDMA_MASK(PFINT_OICR_GRST) | IRDMA_MASK(PFINT_OICR_HMC_ERR) | \
	 IRDMA_MASK(PFINT_OICR_PE_CRITERR))

static const struct rnic_pci_id pci_ids[] = {
	{ICE_VENDOR_ID, 0x1591, 0x1593, "Intel E810-C"},
	{ICE_VENDOR_ID, 0x1599, 0x159b, "Intel E810-XXV"},
	{0},
};

static const char *const arg_names[] = {RNIC_NET_ARG_NAMES, "pfc",           "dcqcn", "ddp", "qps",
					"page_lists",       "fw_timeout_ms", NULL};

static struct ice_card *
ice_card(struct irdma_card *card)
{
	return container_of(card, struct ice_card, roce.card);
}

static int
read_switch(const struct rnic_devargs *args, const char *key, bool *on)
{
	static const char *const words[] = {"off", "on", "0", "1", "no", "yes", NULL};
	unsigned int index = 0;
	int ret = rnic_devargs_choice(args, key, words, &index);

	*on = index % 2;
	return ret;
}

static int
read_args(struct ice_card *ice, const struct rnic_devargs *args)
{
	struct irdma_card *card = ice_common(ice);
	struct rnic_net_conf *net = &card->net;
	int ret;

	ice->pfc = ICE_NO_PFC;
	card->timeout_ms = DEFAULT_TIMEOUT_MS;
	card->wanted_qps = DEFAULT_QPS;
	ret = rnic_devargs_net(args, net)
		?: rnic_devargs_uint(args, "pfc", 0, MAX_PRIORITY, &ice->pfc)
		?: read_switch(args, "dcqcn", &ice->roce.dcqcn)
		?: rnic_devargs_uint(args, "qps", 1, MAX_QPS, &card->wanted_qps)
		?: read_switch(args, "page_lists", &card->page_lists)
		?: rnic_devargs_uint(args, "fw_timeout_ms", 1, MAX_TIMEOUT_MS, &card->timeout_ms);
	if (ret < 0)
		return ret;
	net->mtu = net->mtu ?: DEFAULT_MTU;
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
check_registers(struct irdma_card *card)
{
	uint32_t causes = irdma_read(card, PFINT_OICR);

	if (causes == UINT32_MAX)
		return rnic_hw_fail_absent(&card->hw);
	if (!ice_card(card)->has_adminq)
		return 0; /* they are from before our reset */
	if (causes & IRDMA_MASK(PFINT_OICR_GRST))
		return rnic_hw_fail(&card->hw,
				    "the whole card is being reset; probe the device again");
	if (causes & FATAL_CAUSES)
		return rnic_hw_fail(
			&card->hw,
			"the RDMA firmware has stopped (causes 0x%x, error 0x%x); probe the "
			"device again, or power-cycle the card",
			causes, irdma_read(card, GLPE_CRITERR));
	return 0;
}

static void
unmask(struct irdma_card *card, enum ice_vector vector)
{
	irdma_write(card, GLINT_DYN_CTL(vector),
		    IRDMA_MASK(GLINT_DYN_CTL_INTENA) | IRDMA_MASK(GLINT_DYN_CTL_CLEARPBA) |
			    IRDMA_SET(GLINT_DYN_CTL_ITR_INDX, ICE_ITR_NONE));
}

static void
unmask_events(struct irdma_card *card)
{
	unmask(card, ICE_VECTOR_ENGINE);
}

static void
serve_port(struct ice_card *ice)
{
	struct irdma_card *card = ice_common(ice);

	if (card->hw.dead || check_registers(card) < 0)
		return;
	/* The only events that we ask for are the link's. */
	if (ice_take_events(ice))
		ice_update_link(ice);
	ice_take_frames(ice);
}

static void
port_interrupted(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct ice_card *ice = container_of(watch, struct ice_card, interrupt);

	rnic_hw_acknowledge(watch);
	serve_port(ice);
	if (!ice_common(ice)->hw.dead)
		unmask(ice_common(ice), ICE_VECTOR_PORT);
}

/* Polls every queue too, so that a lost interrupt only delays. */
static void
check(struct rnic_hw_dev *dev)
{
	struct irdma_card *card = irdma_card(&dev->dev);

	serve_port(ice_card(card));
	irdma_take_events(card);
}

static int
watch_port(struct ice_card *ice, int interrupt_fd)
{
	struct irdma_card *card = ice_common(ice);

	ice->interrupt = (struct rnic_watch){interrupt_fd, port_interrupted};
	ice_write(ice, PFINT_OICR_ENA, FATAL_CAUSES);
	ice_write(ice, PFINT_OICR_CTL, ice_route(ICE_VECTOR_PORT, 0));
	ice_write(ice, PFINT_FW_CTL, ice_route(ICE_VECTOR_PORT, 0));
	unmask(card, ICE_VECTOR_PORT);
	return rnic_loop_add(card->hw.dev.loop, &ice->interrupt, EPOLLIN);
}

static void
tear_down(struct irdma_card *card)
{
	struct ice_card *ice = ice_card(card);
	struct rnic_dev *dev = &card->hw.dev;

	if (ice->interrupt.ready)
		rnic_loop_remove(dev->loop, &ice->interrupt);
	irdma_roce_stop(&ice->roce);
	ice_sched_remove_rdma(ice);
	irdma_engine_stop(card);
	ice_lan_stop(ice);
	ice_vsi_destroy(ice);
	ice_adminq_stop(ice);

	rnic_hw_stop_dma(&card->hw);
	irdma_engine_free(card);
	rnic_dma_free(dev, &ice->rx.dma);
	rnic_dma_free(dev, &ice->tx.dma);
	rnic_dma_free(dev, &ice->events.dma);
	rnic_dma_free(dev, &ice->commands.dma);
	rnic_hw_dev_fini(&card->hw);
}

static const struct irdma_chip e810 = {
	.queues = &icrdma_queue_limits,
	.max_initiator_depth = ICRDMA_MAX_ORD_SIZE,
	.max_responder_depth = ICRDMA_MAX_IRD_SIZE,
	.major_version = IRDMA_CQPHC_HW_MAJVER_GEN_2,
	.protocol = IRDMA_ROCE_PROTOCOL_ONLY,
	.doorbell_page = ICRDMA_DB_ADDR_OFFSET,
	.regs = {PFPE_CQPDB, PFPE_CQPTAIL, PFPE_CCQPSTATUS, PFPE_CCQPLOW, PFPE_CCQPHIGH,
		 PFPE_CQPERRCODES, PFPE_CQACK, PFPE_AEQALLOC},
	.fields = {ICRDMA_CQPSQ_CQ_CQID, ICRDMA_CQPSQ_STAG_PDID},
	.check = check_registers,
	.tear_down = tear_down,
	.unmask_events = unmask_events,
	.create_qp = irdma_roce_create_qp,
	.halt_qp = irdma_roce_halt_qp,
	.forget_qp = irdma_roce_forget_qp,
};

static int
map_registers(struct irdma_card *card)
{
	int ret = rnic_vfio_bar(card->hw.dev.pci, ICE_BAR_REGS, &card->regs);

	if (ret == 0 && card->regs.size < ICRDMA_DB_ADDR_OFFSET + IRDMA_PAGE)
		return IRDMA_FAIL(card, ENODEV, "BAR0 is too small for an E810");
	return ret;
}

static int
start_lan_side(struct ice_card *ice, const char *package)
{
	return ice_function_start(ice)
		?: ice_switch_query(ice)
		?: ice_sched_query(ice)
		?: ice_port_query(ice)
		?: ice_load_package(ice, package)
		?: ice_vsi_create(ice)
		?: ice_sched_add_vsi(ice)
		?: ice_vsi_add_filters(ice)
		?: ice_port_start(ice)
		?: ice_lan_start(ice);
}

static int
start_rdma_side(struct ice_card *ice, int interrupt_fd)
{
	ice_write(ice, GLINT_CEQCTL(0), ice_route(ICE_VECTOR_ENGINE, ICE_ITR_NONE));
	ice_write(ice, PFINT_AEQCTL, ice_route(ICE_VECTOR_ENGINE, ICE_ITR_NONE));
	return ice_await_engine(ice)
		?: irdma_engine_start(ice_common(ice), interrupt_fd)
		?: ice_sched_add_rdma(ice)
		?: irdma_roce_start(&ice->roce, ice_send_frame)
		?: ice_vsi_admit_rdma(ice);
}

/* The first state of the link is no event. */
static int
start_link(struct ice_card *ice)
{
	struct rnic_dev_info *info = &ice_common(ice)->hw.dev.info;
	bool up;
	int ret = ice_read_link(ice, true, &up, &info->link_mbit);

	info->link_up = up;
	if (ret == 0 && up)
		rnic_neigh_announce(ice->roce.neigh);
	return ret;
}

static int
probe(struct rnic_dev *dev, const struct rnic_devargs *args)
{
	static const struct rnic_hw_ops hw_ops = {.check = check, .abort_qp = irdma_qp_abort};
	struct irdma_card *card = irdma_card(dev);
	struct ice_card *ice = ice_card(card);
	int interrupts[ICE_VECTORS], ret;

	dev->ops = &irdma_roce_ops;
	card->chip = &e810;
	ret = read_args(ice, args)
		?: map_registers(card)
		?: rnic_hw_dev_init(&card->hw, &hw_ops)
		?: start_lan_side(ice, rnic_devargs_text(args, "ddp"))
		?: rnic_vfio_msix_enable(dev->pci, ICE_VECTORS, interrupts)
		?: start_rdma_side(ice, interrupts[ICE_VECTOR_ENGINE])
		?: watch_port(ice, interrupts[ICE_VECTOR_PORT])
		?: start_link(ice);
	if (ret < 0)
		tear_down(card);
	return ret;
}

const struct rnic_driver rnic_irdma_driver = {
	.name = "irdma",
	.pci_ids = pci_ids,
	.arg_names = arg_names,
	.dev_size = sizeof(struct ice_card),
	.probe = probe,
};
