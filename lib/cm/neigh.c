/* SPDX-License-Identifier: BSD-3-Clause
 * The table of neighbours.
 *
 * A station is known for a fixed time from when it last spoke, and is then asked for again by
 * whoever next needs it. Connections keep the MAC address that they started with.
 */

#include "neigh.h"

#include <search.h>
#include <stdlib.h>

#include <rte_common.h>

#include "base/addr.h"
#include "base/log.h"

#define LIFETIME_NS    (60 * RNIC_NS_PER_S)
#define FIRST_RETRY_NS (25 * RNIC_NS_PER_MS) /* doubled each time: 3.2 s in all */
#define MAX_REQUESTS   7
/* Stations that only asked about us are not remembered beyond this many. */
#define MAX_UNASKED 4096

struct station {
	struct rnic_addr ip; /* first, as the key */
	uint8_t mac[RNIC_MAC_SIZE];
	bool known;
	unsigned int requests;
	struct rnic_neigh *neigh;
	struct rnic_timer timer; /* asks again or, once known, forgets it */
	LIST_HEAD(query_list, rnic_neigh_query) queries;
};

struct rnic_neigh {
	struct rnic_neigh_conf conf;
	void *stations; /* a tsearch() tree */
	uint32_t count;
	bool warned; /* of a station with our address; once, since any station can claim it */
};

static int
compare_ips(const void *a, const void *b)
{
	return memcmp(a, b, RTE_SIZEOF_FIELD(struct rnic_addr, ip));
}

static struct station *
find_station(struct rnic_neigh *neigh, const struct rnic_addr *ip)
{
	struct station **found = tfind(ip, &neigh->stations, compare_ips);

	return found ? *found : NULL;
}

static void
free_station(void *object)
{
	struct station *station = object;

	while (!LIST_EMPTY(&station->queries))
		rnic_neigh_cancel(LIST_FIRST(&station->queries));
	rnic_cm_timer_stop(&station->neigh->conf.clock, &station->timer);
	free(station);
}

static void
answer_queries(struct station *station, int error)
{
	struct rnic_neigh_query *query;

	while ((query = LIST_FIRST(&station->queries))) {
		rnic_neigh_cancel(query);
		memcpy(query->mac, station->mac, RNIC_MAC_SIZE);
		query->done(query, error);
	}
}

/* A frame from us, yet to be addressed. */
static struct rnic_arp
own_frame(const struct rnic_neigh *neigh)
{
	struct rnic_arp arp = {.sender = neigh->conf.net.ip, .eth.vlan_tci = neigh->conf.net.vlan};

	memcpy(arp.eth.src, neigh->conf.mac, RNIC_MAC_SIZE);
	memcpy(arp.mac, neigh->conf.mac, RNIC_MAC_SIZE);
	return arp;
}

static void
send_frame(const struct rnic_neigh *neigh, const struct rnic_arp *arp)
{
	uint8_t frame[RNIC_ARP_MAX_FRAME];

	neigh->conf.send(neigh->conf.arg, frame, rnic_arp_build(frame, arp));
}

static void
ask(struct station *station)
{
	struct rnic_neigh *neigh = station->neigh;
	struct rnic_arp request = own_frame(neigh);

	request.target = station->ip;
	rnic_arp_group_mac(&station->ip, request.eth.dst);
	rnic_cm_timer_start(&neigh->conf.clock, &station->timer,
			    FIRST_RETRY_NS << station->requests++);
	send_frame(neigh, &request);
}

static void
station_expired(struct rnic_timer *timer)
{
	struct station *station = container_of(timer, struct station, timer);

	if (!station->known && station->requests < MAX_REQUESTS && !LIST_EMPTY(&station->queries)) {
		ask(station);
		return;
	}
	tdelete(station, &station->neigh->stations, compare_ips);
	station->neigh->count--;
	answer_queries(station, -EHOSTUNREACH);
	free_station(station);
}

static struct station *
add_station(struct rnic_neigh *neigh, const struct rnic_addr *ip)
{
	struct station *station = calloc(1, sizeof(*station));

	if (!station)
		return NULL;
	station->ip = *ip;
	station->neigh = neigh;
	station->timer.expired = station_expired;
	if (!tsearch(station, &neigh->stations, compare_ips)) {
		free(station);
		return NULL;
	}
	neigh->count++;
	return station;
}

int
rnic_neigh_create(const struct rnic_neigh_conf *conf, struct rnic_neigh **neigh)
{
	*neigh = calloc(1, sizeof(**neigh));
	if (!*neigh)
		return RNIC_FAIL(ENOMEM, "no memory for a table of neighbours");
	(*neigh)->conf = *conf;
	return 0;
}

void
rnic_neigh_destroy(struct rnic_neigh *neigh)
{
	if (neigh)
		tdestroy(neigh->stations, free_station);
	free(neigh);
}

static bool
is_on_link(const struct rnic_net_conf *net, const struct rnic_addr *ip)
{
	static const struct rnic_addr link_local = {{0xfe, 0x80}};

	return rnic_addr_is_ipv4(ip) == rnic_addr_is_ipv4(&net->ip) &&
	       (rnic_addr_same_subnet(ip, &net->ip, net->prefix_len) ||
		rnic_addr_same_subnet(ip, &link_local, 10));
}

static bool
is_unicast(const struct rnic_addr *ip)
{
	bool group = rnic_addr_is_ipv4(ip) ? ip->ip[12] >= 224 : ip->ip[0] == 0xff;

	return !group && !rnic_addr_is_any(ip) && !rnic_addr_is_loopback(ip);
}

static int
check_route(const struct rnic_net_conf *net, const struct rnic_addr *peer)
{
	if (!is_unicast(peer))
		return RNIC_FAIL(ENETUNREACH, "%s is not the address of a station on an Ethernet",
				 RNIC_ADDR_TEXT(peer));
	if (rnic_addr_is_ipv4(peer) != rnic_addr_is_ipv4(&net->ip))
		return RNIC_FAIL(ENETUNREACH,
				 "%s cannot be reached from %s: give the device an ip= of the "
				 "peer's IP version",
				 RNIC_ADDR_TEXT(peer), RNIC_ADDR_TEXT(&net->ip));
	if (!is_on_link(net, peer) && !net->has_gateway)
		return RNIC_FAIL(ENETUNREACH,
				 "%s is outside the subnet of %s: give the device a gateway=",
				 RNIC_ADDR_TEXT(peer), RNIC_ADDR_TEXT(&net->ip));
	return 0;
}

static const struct rnic_addr *
next_hop(const struct rnic_net_conf *net, const struct rnic_addr *peer)
{
	return is_on_link(net, peer) ? peer : &net->gateway;
}

int
rnic_neigh_resolve(struct rnic_neigh *neigh, const struct rnic_addr *peer,
		   struct rnic_neigh_query *query)
{
	const struct rnic_addr *hop = next_hop(&neigh->conf.net, peer);
	struct station *station;
	int error;

	if (rnic_addr_same_ip(peer, &neigh->conf.net.ip)) {
		memcpy(query->mac, neigh->conf.mac, RNIC_MAC_SIZE);
		return 0;
	}
	error = check_route(&neigh->conf.net, peer);
	if (error)
		return error;
	station = find_station(neigh, hop);
	if (station && station->known) {
		memcpy(query->mac, station->mac, RNIC_MAC_SIZE);
		return 0;
	}
	if (!station && !(station = add_station(neigh, hop)))
		return RNIC_FAIL(ENOMEM, "no memory to look for %s", RNIC_ADDR_TEXT(hop));
	if (LIST_EMPTY(&station->queries))
		station->requests = 0;
	query->pending = true;
	LIST_INSERT_HEAD(&station->queries, query, link);
	if (station->requests == 0)
		ask(station);
	return -EINPROGRESS;
}

void
rnic_neigh_cancel(struct rnic_neigh_query *query)
{
	if (query->pending)
		LIST_REMOVE(query, link);
	query->pending = false;
}

void
rnic_neigh_forget(struct rnic_neigh *neigh, const struct rnic_addr *peer)
{
	struct station *station = find_station(neigh, next_hop(&neigh->conf.net, peer));

	if (station && LIST_EMPTY(&station->queries))
		station->known = false;
}

static void
learn(struct rnic_neigh *neigh, const struct rnic_arp *arp, bool for_us)
{
	struct station *station = find_station(neigh, &arp->sender);

	if (!station && for_us && neigh->count < MAX_UNASKED && is_unicast(&arp->sender) &&
	    is_on_link(&neigh->conf.net, &arp->sender))
		station = add_station(neigh, &arp->sender);
	if (!station)
		return;
	memcpy(station->mac, arp->mac, RNIC_MAC_SIZE);
	station->known = true;
	rnic_cm_timer_start(&neigh->conf.clock, &station->timer, LIFETIME_NS);
	answer_queries(station, 0);
}

static void
reply(struct rnic_neigh *neigh, const struct rnic_arp *request)
{
	struct rnic_arp answer = own_frame(neigh);

	answer.is_reply = true;
	answer.target = request->sender;
	memcpy(answer.eth.dst, request->mac, RNIC_MAC_SIZE);
	/* RFC 4861, 7.2.4: a station that has no address yet hears only the group. */
	if (rnic_addr_is_any(&request->sender) && !rnic_addr_is_ipv4(&request->sender))
		rnic_arp_address_to_all(&answer);
	send_frame(neigh, &answer);
}

bool
rnic_neigh_input(struct rnic_neigh *neigh, const void *frame, size_t length)
{
	const struct rnic_net_conf *net = &neigh->conf.net;
	struct rnic_arp arp;
	uint32_t vlan;
	bool for_us;

	if (!rnic_arp_parse(frame, length, &arp) || !rnic_mac_is_unicast(arp.mac))
		return false;
	vlan = arp.eth.vlan_tci & RNIC_VLAN_ID_MASK;
	if (vlan && vlan != net->vlan)
		return false;
	for_us = rnic_addr_same_ip(&arp.target, &net->ip);
	if (rnic_addr_same_ip(&arp.sender, &net->ip)) {
		if (!neigh->warned && memcmp(arp.mac, neigh->conf.mac, RNIC_MAC_SIZE) != 0) {
			RNIC_LOG(WARNING, "%s also uses the address %s: give one of them another",
				 RNIC_MAC_TEXT(arp.mac), RNIC_ADDR_TEXT(&net->ip));
			neigh->warned = true;
		}
		return for_us;
	}
	if (for_us && !arp.is_reply)
		reply(neigh, &arp);
	learn(neigh, &arp, for_us);
	return for_us;
}

void
rnic_neigh_announce(struct rnic_neigh *neigh)
{
	struct rnic_arp arp = own_frame(neigh);

	rnic_arp_address_to_all(&arp);
	send_frame(neigh, &arp);
}
