/* SPDX-License-Identifier: BSD-3-Clause
 * There is an entry for each MAC address. One that nobody uses keeps its contents, so the next
 * connection to that station need not wait for the card.
 */

#include "l2t.h"

#include <stdlib.h>

#define BUCKETS 256

struct cxgb4_hop {
	uint8_t mac[RNIC_MAC_SIZE];
	enum {
		HOP_EMPTY,
		HOP_WRITING,
		HOP_VALID
	} state;
	uint32_t users; /* a write that is under way counts */
	LIST_HEAD(, cxgb4_route) waiting;
	LIST_ENTRY(cxgb4_hop) in_bucket; /* unless it is empty */
	TAILQ_ENTRY(cxgb4_hop) in_unused;
};

struct cxgb4_l2t {
	LIST_HEAD(hop_list, cxgb4_hop) buckets[BUCKETS];
	TAILQ_HEAD(, cxgb4_hop) unused; /* the one that has been for longest first */
	struct cxgb4_hop hops[];
};

int
cxgb4_l2t_init(struct cxgb4_adapter *adapter)
{
	uint32_t count = adapter->res.l2t.size;
	struct cxgb4_l2t *l2t = calloc(1, sizeof(*l2t) + count * sizeof(l2t->hops[0]));

	if (!l2t)
		return CXGB4_FAIL(adapter, ENOMEM, "no memory for a table of %u next hops", count);
	TAILQ_INIT(&l2t->unused);
	for (uint32_t i = 0; i < count; i++)
		TAILQ_INSERT_TAIL(&l2t->unused, &l2t->hops[i], in_unused);
	adapter->l2t = l2t;
	return 0;
}

void
cxgb4_l2t_fini(struct cxgb4_adapter *adapter)
{
	free(adapter->l2t);
}

static void
hold(struct cxgb4_l2t *l2t, struct cxgb4_hop *hop)
{
	if (hop->users++ == 0)
		TAILQ_REMOVE(&l2t->unused, hop, in_unused);
}

static void
drop(struct cxgb4_l2t *l2t, struct cxgb4_hop *hop)
{
	if (--hop->users == 0)
		TAILQ_INSERT_TAIL(&l2t->unused, hop, in_unused);
}

static void
empty(struct cxgb4_hop *hop)
{
	if (hop->state != HOP_EMPTY)
		LIST_REMOVE(hop, in_bucket);
	hop->state = HOP_EMPTY;
}

static void
write_entry(struct cxgb4_adapter *adapter, const struct cxgb4_route *route)
{
	uint32_t reply_to = adapter->iq[CXGB4_IQ_FIRMWARE].abs_id;
	struct cpl_l2t_write_req req = {
		.wr = CXGB4_TP_WR(sizeof(req), 0),
		.ot = CXGB4_OT(CPL_L2T_WRITE_REQ,
			       T4_SET(TID_QID, reply_to) | L2T_SYNC_WR | route->index),
		.params = htobe16(T4_SET(L2T_W_PORT, route->port)),
		.l2t_idx = htobe16(route->index),
		.vlan = htobe16(cxgb4_l2t_vlan(adapter)),
	};

	/* Linux leaves the address of a loopback entry zero. */
	if (route->port < L2T_LOOPBACK_PORT)
		memcpy(req.dst_mac, route->query.mac, sizeof(req.dst_mac));
	cxgb4_post(adapter, CXGB4_EQ_CONTROL, &req, sizeof(req));
}

/* The route's MAC address is known. Returns as cxgb4_route_open() does. */
static int
find_entry(struct cxgb4_route *route)
{
	struct cxgb4_adapter *adapter = route->adapter;
	struct cxgb4_l2t *l2t = adapter->l2t;
	const uint8_t *mac = route->query.mac;
	struct hop_list *bucket = &l2t->buckets[(mac[3] ^ mac[4] ^ mac[5]) % BUCKETS];
	bool loopback = memcmp(mac, adapter->hw.dev.info.mac, RNIC_MAC_SIZE) == 0;
	struct cxgb4_hop *hop, *known;

	LIST_FOREACH(known, bucket, in_bucket)
		if (memcmp(known->mac, mac, RNIC_MAC_SIZE) == 0)
			break;
	hop = known ?: TAILQ_FIRST(&l2t->unused);
	if (!hop)
		return CXGB4_FAIL(adapter, ENOBUFS,
				  "the card has connections to %u stations, which is its limit",
				  adapter->res.l2t.size);
	hold(l2t, hop);
	route->hop = hop;
	route->index = adapter->res.l2t.start + (uint32_t)(hop - l2t->hops);
	route->port = adapter->port.index + (loopback ? L2T_LOOPBACK_PORT : 0);
	if (!known) {
		empty(hop);
		memcpy(hop->mac, mac, RNIC_MAC_SIZE);
		LIST_INSERT_HEAD(bucket, hop, in_bucket);
		hop->state = HOP_WRITING;
		hold(l2t, hop);
		write_entry(adapter, route);
	}
	if (hop->state == HOP_VALID)
		return 0;
	route->waiting = true;
	LIST_INSERT_HEAD(&hop->waiting, route, link);
	return -EINPROGRESS;
}

static void
resolved(struct rnic_neigh_query *query, int error)
{
	struct cxgb4_route *route = container_of(query, struct cxgb4_route, query);

	error = error ?: find_entry(route);
	if (error != -EINPROGRESS)
		route->ready(route, error);
}

int
cxgb4_route_open(struct cxgb4_adapter *adapter, const struct rnic_addr *peer,
		 struct cxgb4_route *route)
{
	route->adapter = adapter;
	route->query.done = resolved;
	return rnic_neigh_resolve(adapter->neigh, peer, &route->query) ?: find_entry(route);
}

static void
stop_waiting(struct cxgb4_route *route)
{
	if (route->waiting)
		LIST_REMOVE(route, link);
	route->waiting = false;
}

void
cxgb4_route_close(struct cxgb4_route *route)
{
	rnic_neigh_cancel(&route->query);
	stop_waiting(route);
	if (route->hop)
		drop(route->adapter->l2t, route->hop);
	route->hop = NULL;
}

bool
cxgb4_l2t_written(struct cxgb4_adapter *adapter, uint32_t index, uint8_t status)
{
	struct cxgb4_route *route;
	struct cxgb4_hop *hop;

	index -= adapter->res.l2t.start;
	if (index >= adapter->res.l2t.size || adapter->l2t->hops[index].state != HOP_WRITING)
		return false;
	hop = &adapter->l2t->hops[index];
	if (status == CPL_ERR_NONE)
		hop->state = HOP_VALID;
	else
		empty(hop);
	while ((route = LIST_FIRST(&hop->waiting))) {
		stop_waiting(route);
		route->ready(route, status == CPL_ERR_NONE ? 0 : -EIO);
	}
	drop(adapter->l2t, hop);
	return true;
}
