/* SPDX-License-Identifier: BSD-3-Clause
 * rdma_cm's synchronous short cuts: from a name to an id that is ready to connect or listen.
 */

#include <netdb.h>

#include <rdma/rdma_verbs.h>

#include "cm.h"

#define RESOLVE_TIMEOUT_MS 2000

struct addrinfo_storage {
	struct rdma_addrinfo pub;
	struct sockaddr_storage source, target;
};

static void
set_address(struct sockaddr **addr, socklen_t *length, struct sockaddr_storage *storage,
	    const struct sockaddr *given, socklen_t given_length)
{
	if (given && given_length && given_length <= sizeof(*storage)) {
		*addr = memcpy(storage, given, given_length);
		*length = given_length;
	}
}

static int
look_up(struct addrinfo_storage *all, const char *node, const char *service)
{
	struct rdma_addrinfo *info = &all->pub;
	struct addrinfo *found,
		hints = {
			.ai_flags = (info->ai_flags & RAI_PASSIVE ? AI_PASSIVE : 0) |
				    (info->ai_flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
			.ai_family = info->ai_family,
			.ai_socktype = info->ai_qp_type == IBV_QPT_UD ? SOCK_DGRAM : SOCK_STREAM,
		};
	int error = getaddrinfo(node, service, &hints, &found);

	if (error)
		return error;
	info->ai_family = found->ai_family;
	if (info->ai_flags & RAI_PASSIVE)
		set_address(&info->ai_src_addr, &info->ai_src_len, &all->source, found->ai_addr,
			    found->ai_addrlen);
	else
		set_address(&info->ai_dst_addr, &info->ai_dst_len, &all->target, found->ai_addr,
			    found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

int
rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		 struct rdma_addrinfo **res)
{
	const struct rdma_addrinfo *wanted = hints ?: &(struct rdma_addrinfo){0};
	bool is_ud = wanted->ai_qp_type == IBV_QPT_UD || wanted->ai_port_space == RDMA_PS_UDP ||
		     wanted->ai_port_space == RDMA_PS_IPOIB;
	struct addrinfo_storage *all;
	int error;

	if (!node && !service && !hints)
		return as_minus_one(-EINVAL);
	all = calloc(1, sizeof(*all));
	if (!all)
		return -1;
	all->pub = (struct rdma_addrinfo){
		.ai_flags = wanted->ai_flags,
		.ai_family = wanted->ai_family,
		.ai_qp_type = wanted->ai_qp_type
				      ?: is_ud ? IBV_QPT_UD
					       : IBV_QPT_RC,
		.ai_port_space = wanted->ai_port_space
					 ?: is_ud ? RDMA_PS_UDP
						  : RDMA_PS_TCP,
	};
	set_address(&all->pub.ai_src_addr, &all->pub.ai_src_len, &all->source, wanted->ai_src_addr,
		    wanted->ai_src_len);
	set_address(&all->pub.ai_dst_addr, &all->pub.ai_dst_len, &all->target, wanted->ai_dst_addr,
		    wanted->ai_dst_len);
	error = node || service ? look_up(all, node, service) : 0;
	if (error)
		free(all);
	else
		*res = &all->pub;
	return error;
}

void
rdma_freeaddrinfo(struct rdma_addrinfo *res)
{
	free(res);
}

static int
prepare_passive(struct cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
		const struct ibv_qp_init_attr *attr)
{
	if (rdma_bind_addr(&id->pub, info->ai_src_addr) < 0)
		return -1;
	id->pub.pd = pd ?: id->pub.pd;
	if (!attr)
		return 0;
	id->child_qp = malloc(sizeof(*attr));
	if (!id->child_qp)
		return -1;
	*id->child_qp = *attr;
	return 0;
}

static int
prepare_active(struct rdma_cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
	       struct ibv_qp_init_attr *attr)
{
	return rdma_resolve_addr(id, info->ai_src_addr, info->ai_dst_addr, RESOLVE_TIMEOUT_MS)
		       ?: rdma_resolve_route(id, RESOLVE_TIMEOUT_MS)
		       ?: (attr ? rdma_create_qp(id, pd, attr) : 0);
}

/* Takes the result of the step that made the id ready, or did not. */
static int
hand_over(struct rdma_cm_id *id, int result, struct rdma_cm_id **out)
{
	int error = errno;

	if (result == 0) {
		*out = id;
		return 0;
	}
	rdma_destroy_ep(id);
	errno = error;
	return -1;
}

int
rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *res, struct ibv_pd *pd,
	       struct ibv_qp_init_attr *qp_init_attr)
{
	struct rdma_cm_id *made;

	if (rdma_create_id(NULL, &made, NULL, res->ai_port_space) < 0)
		return -1;
	if (qp_init_attr)
		qp_init_attr->qp_type = res->ai_qp_type;
	return hand_over(made,
			 res->ai_flags & RAI_PASSIVE
				 ? prepare_passive(to_id(made), res, pd, qp_init_attr)
				 : prepare_active(made, res, pd, qp_init_attr),
			 id);
}

void
rdma_destroy_ep(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	rdma_destroy_srq(id);
	rdma_destroy_id(id);
}

int
rdma_get_request(struct rdma_cm_id *listen, struct rdma_cm_id **id)
{
	struct cm_id *listener = to_id(listen);
	struct ibv_qp_init_attr attr;
	struct rdma_cm_event *event;
	int result;

	if (!listener->is_synchronous || listener->state != CM_LISTENING)
		return as_minus_one(-EINVAL);
	if (rdma_get_cm_event(listen->channel, &event) < 0)
		return -1;
	/* The new id keeps the event, and the listener need not wait for that. */
	events_acknowledge(&listener->object.unacked, 1);
	((struct cm_event *)event)->letter.unacked = &to_id(event->id)->object.unacked;
	to_id(event->id)->object.unacked++;
	event->id->event = event;
	result = rdma_migrate_id(event->id, NULL);
	if (result == 0 && listener->child_qp) {
		attr = *listener->child_qp;
		result = rdma_create_qp(event->id, listen->pd, &attr);
	}
	return hand_over(event->id, result, id);
}
