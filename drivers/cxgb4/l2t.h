/* SPDX-License-Identifier: BSD-3-Clause
 * The card's table of next hops, which gives each connection's frames their Ethernet header
 * (Linux: cxgb4/l2t.c).
 */

#ifndef CXGB4_L2T_H
#define CXGB4_L2T_H

#include "cxgb4.h"

/* A connection's claim on an entry. Embed it, zero it and set `ready`. */
struct cxgb4_route {
	/* `error` is 0 or a negative errno. It may close any route. */
	void (*ready)(struct cxgb4_route *route, int error);
	uint32_t index; /* of the entry, once it is ready */
	uint32_t port;  /* the entry's; the loopback port for our own address */

	struct cxgb4_adapter *adapter;
	struct rnic_neigh_query query;
	struct cxgb4_hop *hop;
	bool waiting; /* for the entry to be written */
	LIST_ENTRY(cxgb4_route) link;
};

int cxgb4_l2t_init(struct cxgb4_adapter *adapter);
void cxgb4_l2t_fini(struct cxgb4_adapter *adapter);

/* Returns 0 if the route is ready, -EINPROGRESS if `ready` will be called, or a logged failure. */
int cxgb4_route_open(struct cxgb4_adapter *adapter, const struct rnic_addr *peer,
		     struct cxgb4_route *route);
/* In any state, also after a failure. */
void cxgb4_route_close(struct cxgb4_route *route);

/* Takes CPL_L2T_WRITE_RPL. Returns false if none was awaited. */
bool cxgb4_l2t_written(struct cxgb4_adapter *adapter, uint32_t index, uint8_t status);

/* The entry's VLAN, as the card's requests take it. */
static inline uint16_t
cxgb4_l2t_vlan(const struct cxgb4_adapter *adapter)
{
	return adapter->net.vlan ? adapter->net.vlan : CPL_L2T_VLAN_NONE;
}

#endif
