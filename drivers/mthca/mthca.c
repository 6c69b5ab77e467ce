/* SPDX-License-Identifier: BSD-3-Clause
 * The driver as the library sees it: its PCI ids, its arguments, probing, closing and its
 * operations.
 */

#include "mthca.h"

#define DEFAULT_TIMEOUT_MS 60000 /* as Linux's */
#define MAX_TIMEOUT_MS     600000
#define MAX_PORTS          2
#define LOG_MAX_CQ_ENTRIES 18 /* libmthca's limit */

#define BOTH_VENDORS(device, model)                         \
	{MTHCA_VENDOR_MELLANOX, device, device, model},     \
	{                                                   \
		MTHCA_VENDOR_TOPSPIN, device, device, model \
	}

/* All but the first are here so that probe() can say why it leaves them alone. */
static const struct rnic_pci_id pci_ids[] = {
	BOTH_VENDORS(MTHCA_DEVICE_ARBEL, "Mellanox InfiniHost III Ex"),
	BOTH_VENDORS(MTHCA_DEVICE_ARBEL_COMPAT, "InfiniHost III Ex in Tavor mode (not driven)"),
	BOTH_VENDORS(MTHCA_DEVICE_TAVOR, "InfiniHost (not driven)"),
	BOTH_VENDORS(MTHCA_DEVICE_SINAI, "InfiniHost III Lx (not driven)"),
	BOTH_VENDORS(MTHCA_DEVICE_SINAI_OLD, "InfiniHost III Lx (not driven)"),
	{0},
};

static const char *const arg_names[] = {"port", "reset", "fw_timeout_ms", NULL};

enum reset_kind {
	RESET_CHIP,
	RESET_PCI, /* opening the function has done it */
};

static int
check_model(struct mthca_hca *hca)
{
	const struct rnic_pci_id *id = hca->hw.dev.pci_id;

	if (id->first_device == MTHCA_DEVICE_ARBEL)
		return 0;
	return MTHCA_FAIL(hca, ENOTSUP,
			  "%04x:%04x is an InfiniHost, but only the mem-free InfiniHost III Ex "
			  "(15b3:6282) is driven; give it to Linux's ib_mthca, and use "
			  "rnic_ibverbs0,dev=mthca0",
			  id->vendor, id->first_device);
}

static int
read_args(struct mthca_hca *hca, const struct rnic_devargs *args, unsigned int *reset)
{
	static const char *const resets[] = {[RESET_CHIP] = "chip", [RESET_PCI] = "pci", NULL};

	hca->port.number = 1;
	hca->timeout_ms = DEFAULT_TIMEOUT_MS;
	return rnic_devargs_uint(args, "port", 1, MAX_PORTS, &hca->port.number)
		?: rnic_devargs_choice(args, "reset", resets, reset)
		?: rnic_devargs_uint(args, "fw_timeout_ms", 1, MAX_TIMEOUT_MS, &hca->timeout_ms);
}

static int
map_bars(struct mthca_hca *hca)
{
	int ret = rnic_vfio_bar(hca->hw.dev.pci, MTHCA_BAR_REGS, &hca->regs)
			  ?: rnic_vfio_bar(hca->hw.dev.pci, MTHCA_BAR_UAR, &hca->uar.bar);

	if (ret == 0 && hca->regs.size != MTHCA_REGS_SIZE)
		return MTHCA_FAIL(hca, ENODEV, "BAR0 is not the 1 MiB of an InfiniHost");
	return ret;
}

static void
describe(struct mthca_hca *hca)
{
	struct rnic_dev_info *info = &hca->hw.dev.info;
	uint32_t has = mthca_limit(hca, MTHCA_LIM_FLAGS);
	uint32_t wqe_size = RTE_MIN(mthca_limit(hca, MTHCA_LIM_SQ_WQE_SIZE),
				    mthca_limit(hca, MTHCA_LIM_RQ_WQE_SIZE));

	mthca_describe_queues(
		info, RTE_MIN(wqe_size, MTHCA_MAX_WQE_SIZE),
		RTE_MIN(mthca_limit(hca, MTHCA_LIM_SQ_SGES), mthca_limit(hca, MTHCA_LIM_RQ_SGES)));
	info->caps |= (has & MTHCA_HAS_UC ? RNIC_CAP_UC : 0) |
		      (has & MTHCA_HAS_UD ? RNIC_CAP_UD : 0) |
		      (has & MTHCA_HAS_ATOMIC ? RNIC_CAP_ATOMIC : 0);
	/* QP0 has a QP's and a CQ's records, and each ring has a key. */
	info->max_qps = RTE_MIN(hca->qp_numbers.count, MTHCA_MAX_QUEUES - 3);
	info->max_cqs = RTE_MIN(hca->cq_numbers.count - 1, MTHCA_MAX_QUEUES - 2);
	info->max_mrs = hca->keys.count / 2;
	info->max_send_depth =
		mthca_limit_pow2(hca, MTHCA_LIM_LOG_QP_WQES, rte_log2_u32(MTHCA_MAX_QP_DEPTH));
	info->max_recv_depth = info->max_send_depth;
	info->max_cq_depth = mthca_limit_pow2(hca, MTHCA_LIM_LOG_CQES, LOG_MAX_CQ_ENTRIES) - 1;
	info->max_responder_depth = 1U << hca->log_reads;
	info->max_initiator_depth = mthca_limit_pow2(hca, MTHCA_LIM_LOG_INITIATOR_DEPTH,
						     MTHCA_MAX(MTHCA_QPC_LOG_INITIATOR_DEPTH));
	info->max_mr_length = INT64_MAX;
}

/* Undoes as much as probe() has done. */
static void
close_device(struct rnic_dev *dev)
{
	struct mthca_hca *hca = mthca_hca(dev);

	mthca_agent_stop(hca);
	mthca_eq_destroy(hca);
	mthca_firmware_stop(hca);
	rnic_hw_stop_dma(&hca->hw);
	rnic_dma_free(dev, &hca->mailboxes);
	mthca_queues_fini(hca);
	mthca_memory_fini(hca);
	rnic_hw_dev_fini(&hca->hw);
}

static void
list_counters(struct rnic_dev *dev, struct rnic_counter_list *list)
{
#define ADD(name) rnic_counter_add(list, #name, mthca_hca(dev)->counters.name);
	MTHCA_COUNTERS(ADD)
#undef ADD
}

/* The events are polled too, so a lost interrupt only delays them. */
static void
check(struct rnic_hw_dev *dev)
{
	struct mthca_hca *hca = mthca_hca(&dev->dev);

	if (mthca_check_health(hca) < 0)
		return;
	mthca_eq_poll(hca);
	if (hca->port.stale)
		mthca_port_refresh(hca);
}

static const struct rnic_dev_ops ops = {
	.pd_size = sizeof(struct mthca_pd),
	.region_size = sizeof(struct mthca_region),
	.cq_size = sizeof(struct mthca_cq),
	.qp_size = sizeof(struct mthca_qp),
	.ah_size = sizeof(struct mthca_ah),
	.close = close_device,
	.dev_counters = list_counters,
	.pd_create = mthca_pd_create,
	.pd_destroy = mthca_pd_destroy,
	.mr_reg = mthca_mr_reg,
	.mr_dereg = mthca_mr_dereg,
	.cq_create = mthca_cq_create,
	.cq_destroy = mthca_cq_destroy,
	.cq_arm = mthca_cq_arm,
	.qp_create = mthca_qp_create,
	.qp_disconnect = mthca_qp_disconnect,
	.qp_drain = mthca_qp_drain,
	.qp_destroy = mthca_qp_destroy,
	.qp_stats = rnic_hw_qp_stats,
	.qp_dump = mthca_qp_dump,
	.qp_endpoint = mthca_qp_endpoint,
	.connect_endpoint = mthca_connect_endpoint,
	.start_sending = mthca_start_sending,
	.qp_set_qkey = mthca_qp_set_qkey,
	.ah_create = mthca_ah_create,
};

static const struct rnic_hw_ops hw_ops = {.check = check, .abort_qp = mthca_qp_abort};

static int
probe(struct rnic_dev *dev, const struct rnic_devargs *args)
{
	struct mthca_hca *hca = mthca_hca(dev);
	unsigned int reset = RESET_CHIP;
	int ret = check_model(hca) ?: read_args(hca, args, &reset) ?: map_bars(hca);

	if (ret < 0)
		return ret;
	dev->ops = &ops;
	ret = (reset == RESET_CHIP ? mthca_reset(hca) : 0)
		?: rnic_hw_dev_init(&hca->hw, &hw_ops)
		?: mthca_mailboxes_create(hca)
		?: mthca_firmware_start(hca)
		?: mthca_memory_init(hca)
		?: mthca_queues_init(hca)
		?: mthca_eq_create(hca)
		?: mthca_agent_start(hca);
	if (ret < 0)
		close_device(dev);
	else
		describe(hca);
	return ret;
}

const struct rnic_driver rnic_mthca_driver = {
	.name = "mthca",
	.pci_ids = pci_ids,
	.arg_names = arg_names,
	.dev_size = sizeof(struct mthca_hca),
	.probe = probe,
};
