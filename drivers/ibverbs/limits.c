/* SPDX-License-Identifier: BSD-3-Clause
 * What a kernel device can do. What verbs does not tell is found by trying.
 */

#include <stdlib.h>

#include "verbs.h"

#define MAX_DEPTH      32768U /* every slot costs memory, however much a software device allows */
#define MAX_READ_DEPTH 128U   /* librdmacm carries a depth in 8 bits, and 255 is special */
#define MOST_INLINE    512U
#define MAX_MESSAGE    (1U << 31)

/* What rdma_cm's header leaves of a connection request. */
#define IB_PRIVATE_DATA 56
/*
 * iw_cxgb4 takes more, but then its MPA frame no longer fits an immediate work request, and the
 * kernel panics (send_mpa_reply(), is_ofld_imm()).
 */
#define IWARP_PRIVATE_DATA 216

/* The codes of PortInfo's LinkWidthActive and LinkSpeedActive are one bit each. */
static uint32_t
link_mbit(const struct ibv_port_attr *port)
{
	static const uint32_t lanes[] = {1, 4, 8, 12, 2};
	static const uint32_t lane_mbit[] = {2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000};
	unsigned int width = ffs(port->active_width) - 1, speed = ffs(port->active_speed) - 1;

	return width < RTE_DIM(lanes) && speed < RTE_DIM(lane_mbit)
		       ? lanes[width] * lane_mbit[speed]
		       : 0;
}

static int
query_port(struct verbs_dev *dev, struct ibv_port_attr *port)
{
	int error = ibv_query_port(dev->context, dev->port, port);

	return error ? verbs_fail(&dev->base, error, "query the port") : 0;
}

int
verbs_read_port(struct verbs_dev *dev, bool *up, uint32_t *mbit)
{
	struct ibv_port_attr port;
	int ret = query_port(dev, &port);

	if (ret < 0)
		return ret;
	*up = port.state == IBV_PORT_ACTIVE;
	*mbit = *up ? link_mbit(&port) : 0;
	dev->lid = port.lid;
	if (!verbs_is_iwarp(&dev->base))
		dev->base.info.mtu = verbs_mtu_bytes(port.active_mtu);
	return 0;
}

static bool
can_create(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type, uint32_t max_inline)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = {1, 1, 1, 1, max_inline}, .qp_type = type};
	struct ibv_qp *qp = ibv_create_qp(pd, &attr);

	if (qp)
		ibv_destroy_qp(qp);
	return qp != NULL;
}

/* By bisection, since few limits are powers of two: 48 on an X722, 101 on an E810, 280 on a T6. */
static uint32_t
find_max_inline(struct ibv_pd *pd, struct ibv_cq *cq)
{
	uint32_t taken = 0, refused = MOST_INLINE + 1;

	for (uint32_t bytes = MOST_INLINE; bytes != taken; bytes = (taken + refused) / 2) {
		if (can_create(pd, cq, IBV_QPT_RC, bytes))
			taken = bytes;
		else
			refused = bytes;
	}
	return taken;
}

static int
try_type(struct rnic_dev *dev, struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type,
	 enum rnic_cap cap)
{
	errno = 0;
	if (can_create(pd, cq, type, 0))
		dev->info.caps |= cap;
	else if (verbs_is_shortage(errno))
		return verbs_fail(dev, errno, "make a QP");
	return 0;
}

static int
try_qps(struct rnic_dev *dev, struct ibv_pd *pd, struct ibv_cq *cq)
{
	if (!can_create(pd, cq, IBV_QPT_RC, 0))
		return verbs_fail(dev, errno, "make an RC QP");
	dev->info.max_inline = find_max_inline(pd, cq);
	if (verbs_is_iwarp(dev))
		return 0;
	return try_type(dev, pd, cq, IBV_QPT_UC, RNIC_CAP_UC)
		       ?: try_type(dev, pd, cq, IBV_QPT_UD, RNIC_CAP_UD);
}

static int
try_device(struct verbs_dev *dev)
{
	struct ibv_pd *pd = ibv_alloc_pd(dev->context);
	struct ibv_cq *cq = pd ? ibv_create_cq(dev->context, 2, NULL, NULL, 0) : NULL;
	int ret = cq ? try_qps(&dev->base, pd, cq) : verbs_fail(&dev->base, errno, "make a CQ");

	if (cq)
		ibv_destroy_cq(cq);
	if (pd)
		ibv_dealloc_pd(pd);
	return ret;
}

static uint32_t
at_most(int value, uint32_t most)
{
	return RTE_MIN((uint32_t)RTE_MAX(value, 0), most);
}

static void
set_limits(struct rnic_dev *dev, const struct ibv_device_attr *attr, uint32_t max_message)
{
	struct rnic_dev_info *info = &dev->info;
	uint32_t max_depth = at_most(attr->max_cqe, MAX_DEPTH);

	info->max_qps = attr->max_qp;
	info->max_cqs = attr->max_cq;
	info->max_mrs = attr->max_mr;
	info->max_send_depth = info->max_recv_depth = at_most(attr->max_qp_wr, max_depth);
	info->max_cq_depth = attr->max_cqe;
	info->max_srq_depth = attr->max_srq > 0 ? at_most(attr->max_srq_wr, max_depth) : 0;
	info->max_send_sge = info->max_recv_sge = attr->max_sge;
	info->max_read_sge = at_most(attr->max_sge_rd ?: attr->max_sge, attr->max_sge);
	info->max_initiator_depth = at_most(attr->max_qp_init_rd_atom, MAX_READ_DEPTH);
	info->max_responder_depth = at_most(attr->max_qp_rd_atom, MAX_READ_DEPTH);
	info->max_private_data = verbs_is_iwarp(dev) ? IWARP_PRIVATE_DATA : IB_PRIVATE_DATA;
	info->max_message = RTE_MIN(max_message ?: MAX_MESSAGE, MAX_MESSAGE);
	info->max_mr_length = attr->max_mr_size;
}

static uint64_t
caps_of(const struct rnic_dev *dev, const struct ibv_device_attr *attr)
{
	uint64_t caps = RNIC_CAP_RC | RNIC_CAP_CQ_WAKEUP | RNIC_CAP_SOLICITED;

	if (dev->info.max_initiator_depth > 0)
		caps |= RNIC_CAP_READ;
	if (attr->atomic_cap != IBV_ATOMIC_NONE)
		caps |= RNIC_CAP_ATOMIC;
	if (dev->info.max_srq_depth > 0)
		caps |= RNIC_CAP_SRQ | RNIC_CAP_SRQ_LIMIT;
	if (!verbs_is_iwarp(dev))
		caps |= RNIC_CAP_SEND_IMM | RNIC_CAP_WRITE_IMM | RNIC_CAP_CONNECT_ENDPOINT |
			RNIC_CAP_RNR_RETRY;
	return caps;
}

static int
numa_node_of(const struct ibv_device *device)
{
	char path[IBV_SYSFS_PATH_MAX + 32], line[16];
	FILE *file;
	int node;

	snprintf(path, sizeof(path), "%s/device/numa_node", device->ibdev_path);
	file = fopen(path, "re");
	if (!file)
		return -1;
	node = fgets(line, sizeof(line), file) ? (int)strtol(line, NULL, 10) : -1;
	fclose(file);
	return node;
}

int
verbs_describe(struct verbs_dev *dev)
{
	const struct ibv_device *device = dev->context->device;
	struct rnic_dev_info *info = &dev->base.info;
	struct ibv_device_attr attr;
	struct ibv_port_attr port;
	int ret = ibv_query_device(dev->context, &attr);
	bool up = false;

	if (ret != 0)
		return verbs_fail(&dev->base, ret, "query the device");
	if (dev->port > attr.phys_port_cnt)
		return RNIC_FAIL(EINVAL, "%s: the ports of %s are 1 to %u", info->name,
				 device->name, attr.phys_port_cnt);
	ret = query_port(dev, &port);
	if (ret < 0)
		return ret;
	if (device->transport_type == IBV_TRANSPORT_IWARP)
		info->transport = RNIC_TRANSPORT_IWARP;
	else if (port.link_layer == IBV_LINK_LAYER_ETHERNET)
		info->transport = RNIC_TRANSPORT_ROCE;
	else
		info->transport = RNIC_TRANSPORT_INFINIBAND;
	snprintf(info->model, sizeof(info->model), "%.32s port %u (%04x:%04x)", device->name,
		 dev->port, attr.vendor_id, attr.vendor_part_id);
	snprintf(info->firmware, sizeof(info->firmware), "%s", attr.fw_ver);
	info->numa_node = numa_node_of(device);
	set_limits(&dev->base, &attr, port.max_msg_sz);
	info->caps = caps_of(&dev->base, &attr);
	ret = try_device(dev) ?: verbs_read_port(dev, &up, &info->link_mbit);
	info->link_up = up;
	return ret;
}
