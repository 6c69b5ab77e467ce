/* SPDX-License-Identifier: BSD-3-Clause
 * The device list, and contexts.
 */

#include "preload.h"

#define DEVICE_NAME "rnic0"

/* Vendors' libraries read past a device to see whether it is theirs. */
static struct {
	struct ibv_device pub;
	char zeros[512];
} device = {{
	.name = DEVICE_NAME,
	.dev_name = DEVICE_FILE,
	.dev_path = "/sys/class/infiniband_verbs/" DEVICE_FILE,
	.ibdev_path = "/sys/class/infiniband/" DEVICE_NAME,
}};

struct ibv_device **
ibv_get_device_list(int *num_devices)
{
	struct ibv_device **list = calloc(2, sizeof(void *));
	PROCESS_LOCKED;
	int ret = list ? process_open() : -ENOMEM;
	bool is_iwarp = process.info.transport == RNIC_TRANSPORT_IWARP;

	if (num_devices)
		*num_devices = ret == 0;
	if (ret == 0) {
		device.pub.node_type = is_iwarp ? IBV_NODE_RNIC : IBV_NODE_CA;
		device.pub.transport_type = is_iwarp ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
		list[0] = &device.pub;
	}
	return as_pointer(list, ret);
}

void
ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

const char *
ibv_get_device_name(struct ibv_device *dev)
{
	return dev->name;
}

int
ibv_get_device_index(struct ibv_device *dev __attribute__((unused)))
{
	return 0;
}

static void
fill_context(struct context *self)
{
	self->verbs = (struct verbs_context){
		.query_port = query_port,
		.query_device_ex = query_device_ex,
		.create_cq_ex = cq_create_ex,
		.create_qp_ex = qp_create_ex,
		.sz = sizeof(self->verbs),
	};
	self->verbs.context = (struct ibv_context){
		.device = &device.pub,
		.ops.poll_cq = cq_poll,
		.ops.req_notify_cq = cq_notify,
		.ops.post_send = post_send,
		.ops.post_recv = post_recv,
		.ops.post_srq_recv = post_srq_recv,
		.ops.alloc_mw = window_alloc,
		.ops.bind_mw = window_bind_type1,
		.ops.dealloc_mw = window_dealloc,
		.cmd_fd = -1,
		.async_fd = self->async.fd,
		.num_comp_vectors = 1,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.abi_compat = __VERBS_ABI_IS_EXTENDED,
	};
}

struct ibv_context *
ibv_open_device(struct ibv_device *dev __attribute__((unused)))
{
	struct context *self = calloc(1, sizeof(*self));
	PROCESS_LOCKED;
	int ret = self ? process_open() ?: mailbox_init(&self->async) : -ENOMEM;

	if (ret < 0)
		return as_pointer(self, ret);
	fill_context(self);
	self->object.mailbox = &self->async;
	object_add(&self->object, OBJECT_CONTEXT, &self->verbs.context);
	return &self->verbs.context;
}

static int
destroy(struct object *object)
{
	object->unacked = 0;
	switch (object->kind) {
	case OBJECT_QP:
		return ibv_destroy_qp(&OUTER(object, struct qp, object)->pub);
	case OBJECT_WINDOW:
		return window_dealloc(&OUTER(object, struct window, object)->pub);
	case OBJECT_SRQ:
		return ibv_destroy_srq(&OUTER(object, struct srq, object)->pub);
	case OBJECT_AH:
		return ibv_destroy_ah(&OUTER(object, struct ah, object)->pub);
	case OBJECT_CQ:
		return ibv_destroy_cq(&OUTER(object, struct cq, object)->pub);
	case OBJECT_MR:
		return ibv_dereg_mr(&OUTER(object, struct mr, object)->pub);
	case OBJECT_PD:
		return ibv_dealloc_pd(&OUTER(object, struct pd, object)->pub);
	default:
		return 0;
	}
}

/* As the kernel does, this destroys what the context still holds. */
int
ibv_close_device(struct ibv_context *context)
{
	struct context *self = to_context(context);
	PROCESS_LOCKED;

	for (enum object_kind kind = 0; kind <= OBJECT_PD; kind++) {
		for (struct object *object = TAILQ_FIRST(objects_of(kind)), *next; object;
		     object = next) {
			next = TAILQ_NEXT(object, link);
			if (object->context == context && destroy(object) != 0)
				return -1;
		}
	}
	object_remove(&self->object);
	mailbox_fini(&self->async);
	free(self);
	return 0;
}

/* A region's memory is never remapped, so a fork needs no preparation. */

int
ibv_fork_init(void)
{
	return 0;
}

enum ibv_fork_status
ibv_is_fork_initialized(void)
{
	return IBV_FORK_UNNEEDED;
}
