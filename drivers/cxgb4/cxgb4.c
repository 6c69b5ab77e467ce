/* SPDX-License-Identifier: BSD-3-Clause
 * The driver as the library sees it: its arguments, probing, closing and its operations.
 */

#include "conn.h"
#include "hw/port.h"
#include "hw/ri_ctrl.h"

#define DEFAULT_MTU    1500
#define MAX_TIMEOUT_MS 600000
#define REGS_SIZE      0x20000 /* what the registers that we use need of BAR0 */

#define UNIFIED_FUNCTIONS(chip)                                      \
	PCI_VENDOR_ID_CHELSIO, (chip) << 12 | CXGB4_UNIFIED_PF << 8, \
		(chip) << 12 | CXGB4_UNIFIED_PF << 8 | CHELSIO_PCI_ID_PRODUCT

static const struct rnic_pci_id pci_ids[] = {
	{UNIFIED_FUNCTIONS(CHELSIO_T5), "Chelsio T5"},
	{UNIFIED_FUNCTIONS(CHELSIO_T6), "Chelsio T6"},
	{0},
};

static const char *const arg_names[] = {RNIC_NET_ARG_NAMES, "port", "mpa", "fw_timeout_ms", NULL};

static int
read_args(struct cxgb4_adapter *adapter, const struct rnic_devargs *args)
{
	int ret;

	adapter->mpa_revision = 2;
	adapter->timeout_ms = FW_CMD_MAX_TIMEOUT_MS;
	ret = rnic_devargs_net(args, &adapter->net)
		      ?: rnic_devargs_uint(args, "port", 0, 3, &adapter->port.index)
		      ?: rnic_devargs_uint(args, "mpa", 1, 2, &adapter->mpa_revision)
		      ?: rnic_devargs_uint(args, "fw_timeout_ms", 1, MAX_TIMEOUT_MS, &adapter->timeout_ms);
	adapter->net.mtu = adapter->net.mtu ?: DEFAULT_MTU;
	if (ret == 0 && adapter->net.mtu > T4_MAX_MTU)
		return CXGB4_FAIL(adapter, EINVAL, "mtu=%u, but the card takes at most %d",
				  adapter->net.mtu, T4_MAX_MTU);
	return ret;
}

static int
map_bars(struct cxgb4_adapter *adapter)
{
	struct rnic_vfio *pci = adapter->hw.dev.pci;
	int ret = rnic_vfio_bar(pci, T4_BAR_REGS, &adapter->regs)
			  ?: rnic_vfio_bar(pci, T4_BAR_DOORBELLS, &adapter->bar2.bar);

	if (ret == 0 && adapter->regs.size < REGS_SIZE)
		return CXGB4_FAIL(adapter, ENODEV, "BAR0 is too small for a T5 or T6");
	return ret;
}

static int
make_tables(struct cxgb4_adapter *adapter)
{
	struct rnic_neigh_conf neigh = {
		.net = adapter->net,
		.clock.loop = adapter->hw.dev.loop,
		.send = cxgb4_send_frame,
		.arg = adapter,
	};

	memcpy(neigh.mac, adapter->hw.dev.info.mac, sizeof(neigh.mac));
	return cxgb4_memory_init(adapter)
		       ?: cxgb4_queues_init(adapter)
		       ?: cxgb4_l2t_init(adapter)
		       ?: cxgb4_conns_init(adapter)
		       ?: rnic_neigh_create(&neigh, &adapter->neigh);
}

static int
make_iq(struct cxgb4_adapter *adapter, enum cxgb4_iq_kind kind, const int *interrupts)
{
	return cxgb4_iq_create(adapter, kind, interrupts[CXGB4_VECTOR(kind)]);
}

static int
make_rings(struct cxgb4_adapter *adapter)
{
	int interrupts[CXGB4_VECTOR(CXGB4_IQS)];

	return rnic_vfio_msix_enable(adapter->hw.dev.pci, RTE_DIM(interrupts), interrupts)
		?: make_iq(adapter, CXGB4_IQ_FIRMWARE, interrupts)
		?: make_iq(adapter, CXGB4_IQ_OFFLOAD, interrupts)
		?: make_iq(adapter, CXGB4_IQ_NOTIFY, interrupts)
		?: cxgb4_eq_create(adapter, CXGB4_EQ_OFFLOAD)
		?: make_iq(adapter, CXGB4_IQ_ETHERNET, interrupts)
		?: cxgb4_eq_create(adapter, CXGB4_EQ_ETHERNET)
		?: cxgb4_eq_create(adapter, CXGB4_EQ_CONTROL);
}

static void
describe(struct cxgb4_adapter *adapter)
{
	const struct cxgb4_resources *res = &adapter->res;
	struct rnic_dev_info *info = &adapter->hw.dev.info;

	cxgb4_describe_queues(info);
	info->caps |= RNIC_CAP_CONNECT | (res->write_with_imm ? RNIC_CAP_WRITE_IMM : 0) |
		      (rnic_addr_is_ipv4(&adapter->net.ip) ? 0 : RNIC_CAP_IPV6);
	info->addr = adapter->net.ip;
	info->mtu = adapter->net.mtu;
	info->max_qps = res->qids.size / RNIC_SIDES;
	info->max_cqs = res->qids.size;
	info->max_mrs = (adapter->stags.count - 1) / 2; /* each may need two keys */
	info->max_initiator_depth = RTE_MIN(res->max_read_depth, (uint32_t)MPA_MAX_DEPTH);
	info->max_responder_depth = info->max_initiator_depth;
	info->max_private_data = CXGB4_MAX_PRIVATE_DATA;
	info->max_mr_length = adapter->chip == CHELSIO_T5 ? T5_MAX_MR_SIZE : INT64_MAX;
}

/* Undoes as much as probe() has done. */
static void
tear_down(struct cxgb4_adapter *adapter)
{
	struct rnic_dev *dev = &adapter->hw.dev;

	cxgb4_eq_destroy(adapter, CXGB4_EQ_OFFLOAD);
	cxgb4_iq_destroy(adapter, CXGB4_IQ_OFFLOAD);
	cxgb4_iq_destroy(adapter, CXGB4_IQ_NOTIFY);
	cxgb4_port_stop(adapter);
	cxgb4_iq_destroy(adapter, CXGB4_IQ_ETHERNET);
	cxgb4_eq_destroy(adapter, CXGB4_EQ_ETHERNET);
	cxgb4_eq_destroy(adapter, CXGB4_EQ_CONTROL);
	cxgb4_iq_destroy(adapter, CXGB4_IQ_FIRMWARE);
	cxgb4_port_destroy(adapter);
	cxgb4_firmware_stop(adapter);

	rnic_hw_stop_dma(&adapter->hw);
	for (int kind = 0; kind < CXGB4_EQS; kind++)
		rnic_dma_free(dev, &adapter->eq[kind].dma);
	for (int kind = 0; kind < CXGB4_IQS; kind++)
		rnic_dma_free(dev, &adapter->iq[kind].dma);
	rnic_dma_free(dev, &adapter->lent_memory);

	cxgb4_conns_fini(adapter);
	rnic_neigh_destroy(adapter->neigh);
	cxgb4_l2t_fini(adapter);
	cxgb4_queues_fini(adapter);
	cxgb4_memory_fini(adapter);
	cxgb4_backlog_fini(adapter);
	rnic_hw_dev_fini(&adapter->hw);
}

static void
close_device(struct rnic_dev *dev)
{
	cxgb4_conns_linger(cxgb4_adapter(dev));
	tear_down(cxgb4_adapter(dev));
}

static void
list_counters(struct rnic_dev *dev, struct rnic_counter_list *list)
{
	const struct cxgb4_counters *counters = &cxgb4_adapter(dev)->counters;

#define ADD(name) rnic_counter_add(list, #name, counters->name);
	CXGB4_COUNTERS(ADD)
#undef ADD
}

static void
dump_qp(struct rnic_qp *base, FILE *out)
{
	const struct cxgb4_qp *qp = cxgb4_qp(base);

	if (qp->conn)
		cxgb4_conn_dump(qp->conn, out);
	cxgb4_dump_rings(&qp->path, out);
}

static void
check(struct rnic_hw_dev *dev)
{
	cxgb4_watch_firmware(cxgb4_adapter(&dev->dev));
}

static const struct rnic_dev_ops ops = {
	.pd_size = sizeof(struct cxgb4_pd),
	.region_size = sizeof(struct cxgb4_region),
	.cq_size = sizeof(struct cxgb4_cq),
	.qp_size = sizeof(struct cxgb4_qp),
	.listener_size = sizeof(struct cxgb4_listener),
	.close = close_device,
	.dev_counters = list_counters,
	.pd_create = cxgb4_pd_create,
	.pd_destroy = cxgb4_pd_destroy,
	.mr_reg = cxgb4_mr_reg,
	.mr_dereg = cxgb4_mr_dereg,
	.cq_create = cxgb4_cq_create,
	.cq_destroy = cxgb4_cq_destroy,
	.cq_arm = cxgb4_cq_arm,
	.qp_create = cxgb4_qp_create,
	.qp_disconnect = cxgb4_qp_disconnect,
	.qp_drain = cxgb4_qp_drain,
	.qp_destroy = cxgb4_qp_destroy,
	.qp_stats = rnic_hw_qp_stats,
	.qp_dump = dump_qp,
	.listen = cxgb4_listen,
	.unlisten = cxgb4_unlisten,
	.connect = cxgb4_connect,
	.accept = cxgb4_accept,
	.reject = cxgb4_reject,
};

static const struct rnic_hw_ops hw_ops = {.check = check, .abort_qp = cxgb4_qp_abort};

static int
probe(struct rnic_dev *dev, const struct rnic_devargs *args)
{
	struct cxgb4_adapter *adapter = cxgb4_adapter(dev);
	int ret;

	dev->ops = &ops;
	adapter->chip = T4_GET(CHELSIO_PCI_ID_VER, dev->pci_id->first_device);
	cxgb4_backlog_init(adapter);
	ret = read_args(adapter, args)
		      ?: map_bars(adapter)
		      ?: rnic_hw_dev_init(&adapter->hw, &hw_ops)
		      ?: cxgb4_firmware_start(adapter)
		      ?: cxgb4_port_create(adapter)
		      ?: make_tables(adapter)
		      ?: make_rings(adapter)
		      ?: cxgb4_port_start(adapter);
	if (ret < 0)
		tear_down(adapter);
	else
		describe(adapter);
	return ret;
}

const struct rnic_driver rnic_cxgb4_driver = {
	.name = "cxgb4",
	.pci_ids = pci_ids,
	.arg_names = arg_names,
	.dev_size = sizeof(struct cxgb4_adapter),
	.probe = probe,
};
