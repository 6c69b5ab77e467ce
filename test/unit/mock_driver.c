/* SPDX-License-Identifier: BSD-3-Clause */

#include "mock_driver.h"

#include <rte_common.h>

#include "base/addr.h"

int mock_live_objects;

static struct mock_dev *
mock(struct rnic_dev *dev)
{
	return container_of(dev, struct mock_dev, dev);
}

static int
outcome(struct rnic_dev *dev)
{
	int error = mock(dev)->next_error;

	mock(dev)->next_error = 0;
	return error;
}

static int
create(struct rnic_dev *dev)
{
	int error = outcome(dev);

	mock_live_objects += error == 0;
	return error;
}

static void
close_dev(struct rnic_dev *dev)
{
	rnic_loop_cancel_timer(dev->loop, &mock(dev)->probe_timer);
	mock_live_objects--;
}

static int
mr_reg(struct rnic_region *region)
{
	return create(region->pd->dev);
}

static int
mr_dereg(struct rnic_region *region, bool force)
{
	int error = outcome(region->pd->dev);

	mock_live_objects -= error == 0 || force;
	return error;
}

static uint16_t
poll_nothing(struct rnic_cq *cq __rte_unused, struct rnic_wc *wc __rte_unused,
	     uint16_t n __rte_unused)
{
	return 0;
}

static int
cq_create(struct rnic_cq *cq)
{
	cq->poll = poll_nothing;
	return create(cq->dev);
}

static void
cq_destroy(struct rnic_cq *cq __rte_unused)
{
	mock_live_objects--;
}

static uint16_t
take_sends(struct rnic_qp *qp __rte_unused, const struct rnic_wr *wr __rte_unused, uint16_t n)
{
	return n;
}

static uint16_t
take_receives(struct rnic_qp *qp __rte_unused, const struct rnic_recv_wr *wr __rte_unused,
	      uint16_t n)
{
	return n;
}

static int
qp_create(struct rnic_qp *qp)
{
	qp->num = ++mock(qp->dev)->next_num;
	qp->connected_send = take_sends;
	qp->bursts.recv = take_receives;
	return create(qp->dev);
}

static void
qp_disconnect(struct rnic_qp *qp)
{
	mock(qp->dev)->disconnects++;
}

static int
qp_drain(struct rnic_qp *qp, uint64_t deadline __rte_unused)
{
	rnic_report_closed(qp, &(struct rnic_closure){RNIC_EVENT_DISCONNECTED}, "drained");
	return 0;
}

static void
qp_destroy(struct rnic_qp *qp __rte_unused)
{
	mock_live_objects--;
}

static int
srq_create(struct rnic_srq *srq)
{
	return create(srq->pd->dev);
}

static void
srq_destroy(struct rnic_srq *srq __rte_unused)
{
	mock_live_objects--;
}

static int
start_listening(struct rnic_listener *listener)
{
	return create(listener->dev);
}

static void
stop_listening(struct rnic_listener *listener __rte_unused)
{
	mock_live_objects--;
}

static int
connect_qp(struct rnic_qp *qp, const struct rnic_addr *peer __rte_unused,
	   const struct rnic_conn_param *param)
{
	mock(qp->dev)->param = *param;
	return outcome(qp->dev);
}

static int
accept_request(struct rnic_qp *qp, void *conn __rte_unused, const struct rnic_conn_param *param)
{
	return connect_qp(qp, NULL, param);
}

static void
reject_request(struct rnic_dev *dev, void *conn __rte_unused, const void *data __rte_unused,
	       uint32_t length __rte_unused)
{
	mock(dev)->rejects++;
}

static const struct rnic_dev_ops ops = {
	.close = close_dev,
	.mr_reg = mr_reg,
	.mr_dereg = mr_dereg,
	.cq_create = cq_create,
	.cq_destroy = cq_destroy,
	.qp_create = qp_create,
	.qp_disconnect = qp_disconnect,
	.qp_drain = qp_drain,
	.qp_destroy = qp_destroy,
	.srq_create = srq_create,
	.srq_destroy = srq_destroy,
	.listen = start_listening,
	.unlisten = stop_listening,
	.connect = connect_qp,
	.accept = accept_request,
	.reject = reject_request,
};

static void
note_control_cpus(struct rnic_timer *timer)
{
	struct mock_dev *self = container_of(timer, struct mock_dev, probe_timer);

	sched_getaffinity(0, sizeof(self->control_cpus), &self->control_cpus);
}

static int
probe(struct rnic_dev *dev, const struct rnic_devargs *args)
{
	struct rnic_dev_info *info = &dev->info;
	struct rnic_net_conf net = {.ip = rnic_addr_from_ipv4(htonl(INADDR_LOOPBACK), 0)};
	int ret = rnic_devargs_text(args, "ip") ? rnic_devargs_net(args, &net) : 0;

	if (ret < 0)
		return ret;
	dev->ops = &ops;
	info->addr = net.ip;
	info->transport = RNIC_TRANSPORT_ROCE;
	info->caps = RNIC_CAP_RC | RNIC_CAP_READ | RNIC_CAP_SRQ | RNIC_CAP_CONNECT;
	info->mtu = 1024;
	info->max_qps = info->max_cqs = info->max_mrs = MOCK_MAX_QPS;
	info->max_send_depth = info->max_recv_depth = MOCK_MAX_DEPTH;
	info->max_cq_depth = info->max_srq_depth = MOCK_MAX_DEPTH;
	info->max_send_sge = info->max_recv_sge = 4;
	info->max_read_sge = 1;
	info->max_inline = 32;
	info->max_initiator_depth = info->max_responder_depth = MOCK_MAX_READ_DEPTH;
	info->max_private_data = MOCK_MAX_PRIVATE_DATA;
	info->max_message = 1 << 20;
	info->max_mr_length = UINT64_C(1) << 40;
	mock(dev)->probe_timer.expired = note_control_cpus;
	return create(dev);
}

static const struct rnic_driver driver = {
	.name = "mock",
	.arg_names = (const char *const[]){RNIC_NET_ARG_NAMES, NULL},
	.dev_size = sizeof(struct mock_dev),
	.probe = probe,
};

const struct rnic_driver *const rnic_drivers[] = {&driver, NULL};
