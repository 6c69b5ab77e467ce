/* SPDX-License-Identifier: BSD-3-Clause
 * The kernel's asynchronous events and CQ notifications, on the control thread.
 *
 * An object's context is NULL once the program has destroyed it.
 */

#include <fcntl.h>

#include "cm.h"

static void
take_qp_event(const struct ibv_async_event *event)
{
	struct verbs_qp *qp = event->element.qp->qp_context;
	struct rnic_closure why = {RNIC_EVENT_QP_ERROR, -EIO, RNIC_STATUS_GENERAL};

	if (!qp)
		return;
	if (event->event_type == IBV_EVENT_COMM_EST) {
		if (qp->conn)
			verbs_conn_saw_traffic(qp->conn);
		return;
	}
	if (event->event_type == IBV_EVENT_QP_LAST_WQE_REACHED) {
		qp->out_of_srq = true;
		if (rnic_qp_state(&qp->base) == RNIC_QP_CLOSED)
			rnic_report_last_wqe(&qp->base);
		return;
	}
	if (event->event_type == IBV_EVENT_QP_ACCESS_ERR)
		why.status = RNIC_STATUS_LOCAL_ACCESS;
	rnic_report_closed(&qp->base, &why, "the device reports: %s",
			   ibv_event_type_str(event->event_type));
}

static void
refresh_link(struct verbs_dev *dev)
{
	uint32_t mbit;
	bool up;

	if (verbs_read_port(dev, &up, &mbit) == 0)
		rnic_report_link(&dev->base, up, mbit);
}

static void
fail_device(struct verbs_dev *dev, const char *reason)
{
	struct rnic_qp *qp;

	rnic_report_fatal(&dev->base, "the kernel reports: %s", reason);
	TAILQ_FOREACH(qp, &dev->base.qps, link)
		verbs_qp_stop(VERBS_QP(qp));
}

static void
take_async_event(struct verbs_dev *dev, const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		take_qp_event(event);
		break;
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		if (event->element.srq->srq_context)
			rnic_report_srq_limit(event->element.srq->srq_context);
		break;
	case IBV_EVENT_PORT_ACTIVE:
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_LID_CHANGE:
		refresh_link(dev);
		break;
	case IBV_EVENT_DEVICE_FATAL:
		fail_device(dev, ibv_event_type_str(event->event_type));
		break;
	case IBV_EVENT_CQ_ERR:
	case IBV_EVENT_SRQ_ERR:
		/* The QPs that it harms get events of their own. */
		RNIC_LOG(ERR, "%s: %s", dev->base.info.name, ibv_event_type_str(event->event_type));
		break;
	default:
		break;
	}
}

void
verbs_take_async_events(struct verbs_dev *dev)
{
	struct ibv_async_event event;

	while (ibv_get_async_event(dev->context, &event) == 0) {
		take_async_event(dev, &event);
		ibv_ack_async_event(&event);
	}
}

/* The descriptors of a device that has been removed stay readable, and every read fails. */
static void
check_removal(struct verbs_dev *dev, struct rnic_watch *watch)
{
	if (errno != EIO)
		return;
	rnic_loop_remove(dev->base.loop, watch);
	fail_device(dev, "the device was removed");
}

static void
on_async(struct rnic_watch *watch, uint32_t epoll_events __rte_unused)
{
	struct verbs_dev *dev = container_of(watch, struct verbs_dev, async_watch);

	verbs_take_async_events(dev);
	check_removal(dev, watch);
}

static void
on_wakeup(struct rnic_watch *watch, uint32_t epoll_events __rte_unused)
{
	struct verbs_dev *dev = container_of(watch, struct verbs_dev, wakeup_watch);
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(dev->wakeups, &cq, &context) != 0) {
		check_removal(dev, watch);
		return;
	}
	if (context)
		verbs_cq_wake(context);
	ibv_ack_cq_events(cq, 1);
}

static void
on_cm(struct rnic_watch *watch, uint32_t epoll_events __rte_unused)
{
	verbs_take_cm_event(container_of(watch, struct verbs_dev, cm_watch));
}

static int
add_watch(struct verbs_dev *dev, struct rnic_watch *watch, int fd,
	  void (*ready)(struct rnic_watch *watch, uint32_t epoll_events))
{
	*watch = (struct rnic_watch){fd, ready};
	if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
		return verbs_fail(&dev->base, errno, "set up an event descriptor");
	return rnic_loop_add(dev->base.loop, watch, EPOLLIN);
}

int
verbs_watch_events(struct verbs_dev *dev)
{
	dev->wakeups = ibv_create_comp_channel(dev->context);
	if (!dev->wakeups)
		return verbs_fail(&dev->base, errno, "make a completion channel");
	return add_watch(dev, &dev->async_watch, dev->context->async_fd, on_async)
		       ?: add_watch(dev, &dev->wakeup_watch, dev->wakeups->fd, on_wakeup)
		       ?: (dev->cm ? add_watch(dev, &dev->cm_watch, dev->cm->fd, on_cm) : 0);
}

void
verbs_unwatch_events(struct verbs_dev *dev)
{
	struct rnic_watch *watches[] = {&dev->async_watch, &dev->wakeup_watch, &dev->cm_watch};

	for (size_t i = 0; i < RTE_DIM(watches); i++)
		if (watches[i]->ready)
			rnic_loop_remove(dev->base.loop, watches[i]);
	if (dev->wakeups)
		ibv_destroy_comp_channel(dev->wakeups);
}
