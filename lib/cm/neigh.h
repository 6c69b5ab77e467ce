/* SPDX-License-Identifier: BSD-3-Clause
 * Neighbours of a device that has its own address on an Ethernet: it answers ARP or IPv6 neighbour
 * discovery for that address, and finds the MAC address that leads to a peer.
 *
 * The caller serialises all calls and the clock's timers, as `dev->lock` does for a driver.
 * The card must let in frames for its own MAC address and for rnic_arp_group_mac() of its IP.
 */

#ifndef RNIC_NEIGH_H
#define RNIC_NEIGH_H

#include <sys/queue.h>

#include "cm/clock.h"
#include "devargs.h"
#include "wire/arp.h"

struct rnic_neigh;

struct rnic_neigh_conf {
	struct rnic_net_conf net;
	uint8_t mac[RNIC_MAC_SIZE];
	struct rnic_cm_clock clock;
	/* Sends a whole frame, VLAN tag included, without its FCS. It may lose it. */
	void (*send)(void *arg, const void *frame, size_t length);
	void *arg;
};

/* Embed it, zero it and set `done`, which finds its object with container_of(). */
struct rnic_neigh_query {
	/* `error` is 0 or -EHOSTUNREACH. It may free the query, and make or cancel others. */
	void (*done)(struct rnic_neigh_query *query, int error);
	uint8_t mac[RNIC_MAC_SIZE]; /* the answer */

	bool pending;
	LIST_ENTRY(rnic_neigh_query) link;
};

int rnic_neigh_create(const struct rnic_neigh_conf *conf, struct rnic_neigh **neigh);
/* Pending queries are dropped without a call. NULL is ignored. */
void rnic_neigh_destroy(struct rnic_neigh *neigh);

/*
 * Finds the MAC address of `peer`, or of the gateway if `peer` is on another subnet. Our own
 * address gives our own MAC.
 *
 * Returns 0 with `query->mac` set, or -EINPROGRESS, after which `query->done` is called within
 * about three seconds. Any other error, such as -ENETUNREACH, has been logged with its cure.
 */
int rnic_neigh_resolve(struct rnic_neigh *neigh, const struct rnic_addr *peer,
		       struct rnic_neigh_query *query);
/* Does nothing to a query that is not pending. */
void rnic_neigh_cancel(struct rnic_neigh_query *query);

/* Drops what is known of the way to `peer`, because it does not answer there. */
void rnic_neigh_forget(struct rnic_neigh *neigh, const struct rnic_addr *peer);

/*
 * Takes a received frame, which need not be aligned or well formed. Its VLAN tag, if the card has
 * left one, must be ours. Returns whether the frame was ARP or neighbour discovery for our address.
 */
bool rnic_neigh_input(struct rnic_neigh *neigh, const void *frame, size_t length);

/* Tells the subnet where our address is now. Call it when the link comes up. */
void rnic_neigh_announce(struct rnic_neigh *neigh);

#endif
