/* SPDX-License-Identifier: BSD-3-Clause
 * Asynchronous events.
 */

#include "preload.h"

static void
post(struct object *object, struct async_event *slot, struct ibv_async_event event)
{
	slot->event = event;
	slot->letter.unacked = object->kind == OBJECT_CONTEXT ? NULL : &object->unacked;
	mailbox_post(&to_context(object->context)->async, &slot->letter);
}

void
async_withdraw(const struct object *object, struct async_event *event)
{
	mailbox_withdraw(&to_context(object->context)->async, &event->letter);
}

static void
post_to_contexts(size_t slot_offset, enum ibv_event_type type)
{
	struct object *object;

	FOR_EACH_OBJECT(object, OBJECT_CONTEXT) {
		struct async_event *slot =
			(void *)((char *)to_context(object->context) + slot_offset);

		/* To the end, so that the last event tells the present state. */
		async_withdraw(object, slot);
		post(object, slot, (struct ibv_async_event){.element.port_num = PORT_NUM, type});
	}
}

/* Verbs has an event only for a failure that no completion of the QP's reports. */
static void
post_qp_error(struct qp *qp, enum rnic_status status)
{
	if (status == RNIC_STATUS_LOCAL_ACCESS)
		post(&qp->object, &qp->error,
		     (struct ibv_async_event){.element.qp = &qp->pub, IBV_EVENT_QP_ACCESS_ERR});
	else if (status == RNIC_STATUS_FATAL || status == RNIC_STATUS_GENERAL)
		post(&qp->object, &qp->error,
		     (struct ibv_async_event){.element.qp = &qp->pub, IBV_EVENT_QP_FATAL});
}

void
async_dispatch(const struct rnic_event *event)
{
	struct srq *srq = event->context;
	struct qp *qp = event->context;

	switch (event->type) {
	case RNIC_EVENT_QP_ERROR:
		post_qp_error(qp, event->status);
		break;
	case RNIC_EVENT_LAST_WQE:
		post(&qp->object, &qp->last_wqe,
		     (struct ibv_async_event){.element.qp = &qp->pub,
					      IBV_EVENT_QP_LAST_WQE_REACHED});
		break;
	case RNIC_EVENT_SRQ_LIMIT:
		srq->attr.srq_limit = 0;
		post(&srq->object, &srq->limit,
		     (struct ibv_async_event){.element.srq = &srq->pub,
					      IBV_EVENT_SRQ_LIMIT_REACHED});
		break;
	case RNIC_EVENT_LINK_UP:
		post_to_contexts(offsetof(struct context, port_up), IBV_EVENT_PORT_ACTIVE);
		break;
	case RNIC_EVENT_LINK_DOWN:
		post_to_contexts(offsetof(struct context, port_down), IBV_EVENT_PORT_ERR);
		break;
	case RNIC_EVENT_DEVICE_FATAL:
		post_to_contexts(offsetof(struct context, fatal), IBV_EVENT_DEVICE_FATAL);
		break;
	default:
		break;
	}
}

int
ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct letter *letter = mailbox_take(&to_context(context)->async);

	if (!letter)
		return -1;
	*event = OUTER(letter, struct async_event, letter)->event;
	return 0;
}

void
ibv_ack_async_event(struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		events_acknowledge(&((struct qp *)event->element.qp)->object.unacked, 1);
		break;
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		events_acknowledge(&((struct srq *)event->element.srq)->object.unacked, 1);
		break;
	default:
		break;
	}
}
