/* SPDX-License-Identifier: BSD-3-Clause
 * rdma_cm's ids, their addresses and their options.
 */

#include "cm.h"

#define MAX_ACK_TIMEOUT 31
#define MAX_BACKLOG     16384
/* Programs, perftest for one, count on a server's listening sooner than a card can connect. */
#define LISTENER_WAIT_MS 500
/* 655 ms. Programs with a few RNR retries count on each being as long as with Linux. */
#define LINUX_RNR_TIMER 0

/* librdmacm has one context and one domain for each device, and keeps them to the end. */
static struct ibv_context *context;
static struct ibv_pd *default_pd;

static int
open_context(void)
{
	struct ibv_device **list;

	if (!context && (list = ibv_get_device_list(NULL))) {
		context = ibv_open_device(list[0]);
		ibv_free_device_list(list);
	}
	if (context && !default_pd)
		default_pd = ibv_alloc_pd(context);
	return default_pd ? process_open() : -(errno ?: ENODEV);
}

struct ibv_context **
rdma_get_devices(int *num_devices)
{
	struct ibv_context **list = calloc(2, sizeof(void *));
	PROCESS_LOCKED;
	int ret = list ? open_context() : -ENOMEM;

	if (num_devices)
		*num_devices = ret == 0;
	if (ret == 0)
		list[0] = context;
	return as_pointer(list, ret);
}

void
rdma_free_devices(struct ibv_context **list)
{
	free(list);
}

int
cm_attach_device(struct cm_id *id)
{
	struct rdma_ib_addr *ib = &id->pub.route.addr.addr.ibaddr;
	int ret = open_context();

	if (ret < 0)
		return ret;
	id->pub.verbs = context;
	id->pub.pd = id->pub.pd ?: default_pd;
	id->pub.port_num = PORT_NUM;
	memcpy(ib->sgid.raw, process.endpoint.gid, sizeof(ib->sgid.raw));
	ib->pkey = htobe16(DEFAULT_PKEY);
	return 0;
}

void
cm_set_addresses(struct cm_id *id, const struct rnic_addr *local, const struct rnic_addr *peer)
{
	struct rdma_addr *addr = &id->pub.route.addr;

	rnic_addr_to_sockaddr(local, &addr->src_storage);
	rnic_addr_to_sockaddr(peer, &addr->dst_storage);
	memcpy(addr->addr.ibaddr.dgid.raw, peer->ip, sizeof(peer->ip));
}

void
cm_set_route(struct cm_id *id)
{
	const struct rdma_ib_addr *ib = &id->pub.route.addr.addr.ibaddr;

	id->path = (struct ibv_sa_path_rec){.dgid = ib->dgid,
					    .sgid = ib->sgid,
					    .slid = htobe16(process.endpoint.lid),
					    .reversible = true,
					    .numb_path = 1,
					    .pkey = ib->pkey,
					    .mtu = mtu_code(process.info.mtu)};
	id->pub.route.path_rec = &id->path;
	id->pub.route.num_paths = 1;
}

int
rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *id_context,
	       enum rdma_port_space ps)
{
	bool is_datagram = ps == RDMA_PS_UDP || ps == RDMA_PS_IPOIB;
	struct cm_id *created = calloc(1, sizeof(*created));
	struct rdma_event_channel *chosen;
	PROCESS_LOCKED;
	int ret = created ? process_open() : -ENOMEM;

	if (ret == 0 && (!(process.info.caps & RNIC_CAP_CONNECT) ||
			 (is_datagram && process.info.transport != RNIC_TRANSPORT_SHM)))
		ret = -EOPNOTSUPP;
	chosen = ret < 0 ? as_pointer(NULL, ret) : channel ?: rdma_create_event_channel();
	if (!chosen) {
		free(created);
		return -1;
	}
	if (channel)
		cm_channel_hold(chosen);
	created->pub = (struct rdma_cm_id){.channel = chosen,
					   .context = id_context,
					   .ps = ps,
					   .qp_type = is_datagram ? IBV_QPT_UD : IBV_QPT_RC};
	created->is_synchronous = !channel;
	created->param = rnic_conn_defaults();
	created->param.listener_wait_ms = LISTENER_WAIT_MS;
	created->param.rnr_timer = LINUX_RNR_TIMER;
	STAILQ_INIT(&created->early_requests);
	object_add(&created->object, OBJECT_CM_ID, NULL);
	*id = &created->pub;
	return 0;
}

static void
stop_listening(struct cm_id *id)
{
	if (id->listener)
		rnic_listener_destroy(id->listener);
	id->listener = NULL;
	id->state = CM_CLOSED;
	cm_answer_early_requests(id);
}

int
rdma_destroy_id(struct rdma_cm_id *id)
{
	struct cm_id *self = to_id(id);
	bool was_listening;

	if (id->event)
		rdma_ack_cm_event(id->event);
	process_lock();
	was_listening = self->state == CM_LISTENING;
	if (!self->object.inherited) {
		stop_listening(self);
		if (self->request)
			rnic_reject(self->request, NULL, 0);
		if (self->qp)
			rnic_disconnect(self->qp->qp);
	}
	if (self->qp)
		self->qp->cm_id = NULL;
	cm_datagram_fini(self);
	cm_discard_events(self, was_listening);
	cm_channel_drop(id->channel);
	object_remove(&self->object);
	process_unlock();
	free(self->child_qp);
	object_free(&self->object, self);
	return 0;
}

static bool
is_ip(const struct sockaddr *addr)
{
	return addr && (addr->sa_family == AF_INET || addr->sa_family == AF_INET6);
}

static bool
is_wildcard(const struct rnic_addr *addr)
{
	static const uint8_t any_ipv4[16] = {[10] = 0xff, 0xff}, any_ipv6[16];

	return !memcmp(addr->ip, any_ipv4, sizeof(any_ipv4)) ||
	       !memcmp(addr->ip, any_ipv6, sizeof(any_ipv6));
}

static int
bind_address(struct cm_id *id, const struct sockaddr *sockaddr)
{
	struct rnic_listen_conf conf = {sizeof(conf), MAX_BACKLOG, id};
	char text[RNIC_ADDR_STRING_SIZE];
	struct rnic_addr addr;
	int ret;

	if (id->object.inherited || id->state != CM_IDLE)
		return -EINVAL;
	if (!is_ip(sockaddr))
		return -EAFNOSUPPORT;
	addr = rnic_addr_from_sockaddr(sockaddr);
	ret = rnic_listen(process.dev, rnic_addr_format(&addr, text), &conf, &id->listener);
	if (ret < 0)
		return ret;
	addr.port = rnic_listener_addr(id->listener).port;
	rnic_addr_to_sockaddr(&addr, &id->pub.route.addr.src_storage);
	id->state = CM_BOUND;
	return is_wildcard(&addr) ? 0 : cm_attach_device(id);
}

int
rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
	PROCESS_LOCKED;

	return as_minus_one(bind_address(to_id(id), addr));
}

int
rdma_listen(struct rdma_cm_id *id, int backlog __attribute__((unused)))
{
	struct cm_id *self = to_id(id);
	PROCESS_LOCKED;
	int ret = object_usable(&self->object);

	if (ret == 0 && self->state == CM_IDLE)
		ret = bind_address(self, (struct sockaddr *)&(struct sockaddr_in){AF_INET});
	if (ret == 0 && self->state != CM_BOUND && self->state != CM_LISTENING)
		ret = -EINVAL;
	if (ret == 0) {
		self->state = CM_LISTENING;
		cm_answer_early_requests(self);
	}
	return as_minus_one(ret);
}

/* The device finds the way when it connects, so both kinds of resolving succeed at once. */
static int
resolve_address(struct cm_id *id, const struct sockaddr *source, const struct sockaddr *target)
{
	struct rnic_addr local = process.info.addr, peer;
	PROCESS_LOCKED;
	int ret;

	if (id->object.inherited || id->state > CM_BOUND || !target)
		return -EINVAL;
	if (!is_ip(target))
		return -EAFNOSUPPORT;
	peer = rnic_addr_from_sockaddr(target);
	if (id->state == CM_BOUND)
		source = rdma_get_local_addr(&id->pub);
	/* A device that serves all of the host's addresses reaches each from itself. */
	if (process.info.transport == RNIC_TRANSPORT_SHM)
		memcpy(local.ip, peer.ip, sizeof(local.ip));
	if (is_ip(source)) {
		struct rnic_addr given = rnic_addr_from_sockaddr(source);

		local = is_wildcard(&given) ? local : given;
		local.port = given.port;
	}
	ret = cm_attach_device(id)
		      ?: cm_post((struct rdma_cm_event){&id->pub,
							.event = RDMA_CM_EVENT_ADDR_RESOLVED});
	if (ret < 0)
		return ret;
	stop_listening(id);
	cm_set_addresses(id, &local, &peer);
	id->state = CM_ADDRESS_RESOLVED;
	return 0;
}

int
rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
		  int timeout_ms __attribute__((unused)))
{
	return cm_complete(to_id(id), resolve_address(to_id(id), src_addr, dst_addr));
}

static int
resolve_route(struct cm_id *id)
{
	PROCESS_LOCKED;

	if (id->object.inherited || id->state != CM_ADDRESS_RESOLVED)
		return -EINVAL;
	cm_set_route(id);
	id->state = CM_ROUTE_RESOLVED;
	return cm_post((struct rdma_cm_event){&id->pub, .event = RDMA_CM_EVENT_ROUTE_RESOLVED});
}

int
rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms __attribute__((unused)))
{
	return cm_complete(to_id(id), resolve_route(to_id(id)));
}

__be16
rdma_get_src_port(struct rdma_cm_id *id)
{
	return htobe16(rnic_addr_from_sockaddr(rdma_get_local_addr(id)).port);
}

__be16
rdma_get_dst_port(struct rdma_cm_id *id)
{
	return htobe16(rnic_addr_from_sockaddr(rdma_get_peer_addr(id)).port);
}

/* The type of service is the device's dscp=, and a port is free again as soon as its id is gone. */
int
rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
	PROCESS_LOCKED;

	if (level != RDMA_OPTION_ID || optname < 0 || optname > RDMA_OPTION_ID_ACK_TIMEOUT)
		return as_minus_one(-EOPNOTSUPP);
	if (optname != RDMA_OPTION_ID_ACK_TIMEOUT)
		return 0;
	if (optlen != sizeof(uint8_t) || *(uint8_t *)optval > MAX_ACK_TIMEOUT)
		return as_minus_one(-EINVAL);
	to_id(id)->param.ack_timeout = *(uint8_t *)optval;
	return 0;
}
