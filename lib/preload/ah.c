/* SPDX-License-Identifier: BSD-3-Clause
 * Addresses and address handles.
 */

#include "preload.h"

#define HOP_LIMIT 64

int
endpoint_from_ah_attr(const struct ibv_ah_attr *attr, struct rnic_endpoint *endpoint)
{
	*endpoint = (struct rnic_endpoint){.lid = attr->dlid};
	if (attr->is_global)
		memcpy(endpoint->gid, attr->grh.dgid.raw, sizeof(endpoint->gid));
	return !attr->is_global && process.info.transport == RNIC_TRANSPORT_ROCE ? -EINVAL : 0;
}

void
ah_attr_from_endpoint(const struct rnic_endpoint *endpoint, struct ibv_ah_attr *attr)
{
	static const uint8_t no_gid[sizeof(endpoint->gid)];

	*attr = (struct ibv_ah_attr){
		.grh.hop_limit = HOP_LIMIT,
		.dlid = endpoint->lid,
		.is_global = memcmp(endpoint->gid, no_gid, sizeof(no_gid)) != 0,
		.port_num = PORT_NUM,
	};
	memcpy(attr->grh.dgid.raw, endpoint->gid, sizeof(endpoint->gid));
}

struct ibv_ah *
ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ah *ah = calloc(1, sizeof(*ah));
	struct rnic_endpoint peer;
	struct rnic_pd *self;
	PROCESS_LOCKED;
	int ret = ah ? pd_resolve(pd, &self) ?: endpoint_from_ah_attr(attr, &peer)
					    ?: rnic_ah_create(self, &peer, &ah->ah)
		     : -ENOMEM;

	if (ret == 0) {
		ah->pub = (struct ibv_ah){pd->context, pd};
		object_add(&ah->object, OBJECT_AH, pd->context);
	}
	return as_pointer(ah, ret);
}

int
ibv_init_ah_from_wc(struct ibv_context *context __attribute__((unused)), uint8_t port_num,
		    struct ibv_wc *wc, struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	struct rnic_wc own = {.flags = wc->wc_flags & IBV_WC_GRH, .src_lid = wc->slid};
	struct rnic_endpoint sender;

	rnic_endpoint_from_wc(&own, grh, &sender);
	ah_attr_from_endpoint(&sender, attr);
	attr->sl = wc->sl;
	return as_minus_one(port_num == PORT_NUM ? 0 : -EINVAL);
}

struct ibv_ah *
ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh, uint8_t port_num)
{
	struct ibv_ah_attr attr;

	if (ibv_init_ah_from_wc(pd->context, port_num, wc, grh, &attr) < 0)
		return NULL;
	return ibv_create_ah(pd, &attr);
}

int
ibv_destroy_ah(struct ibv_ah *ah)
{
	struct ah *self = (struct ah *)ah;
	PROCESS_LOCKED;
	int ret = self->object.inherited ? 0 : rnic_ah_destroy(self->ah);

	if (ret == 0) {
		object_remove(&self->object);
		free(self);
	}
	return as_errno(ret);
}
