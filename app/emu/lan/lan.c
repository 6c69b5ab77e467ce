/* SPDX-License-Identifier: BSD-3-Clause */

#include "lan.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rte_common.h>

#include "base/addr.h"
#include "sockets.h"
#include "switch.h"

#define TAP_BURST         64
#define GATEWAY_HOST_BYTE 254
#define MAC_STATION_BYTE  4
#define MAC_PORT_BYTE     5
#define IPV4_FIRST_BYTE   12 /* in struct rnic_addr */

/* Locally administered. A card's address has its station and port in the last two bytes. */
static const uint8_t gateway_mac[RNIC_MAC_SIZE] = {0x02, 0x72, 0x6e, 0x63, 0xff, 0xfe};

enum message_type {
	MESSAGE_FRAME,
	MESSAGE_SYN,
	MESSAGE_ACCEPTED, /* a SYN sent back, with the other end's MSS */
};

struct message {
	uint64_t type;
	union {
		struct lan_syn syn;
		uint8_t frame[LAN_MAX_FRAME];
	};
};
_Static_assert(sizeof(struct message) <= SWITCH_MAX_MESSAGE, "a frame must fit a message");

#define HEADER_SIZE offsetof(struct message, frame)

struct lan {
	struct emu_switch *sw;
	struct rnic_loop *loop;
	struct rnic_watch tap; /* its descriptor is -1 if there is none */
	const struct lan_ops *ops;
	void *card;
};

static void
receive(void *context, const void *bytes, size_t length, int fd)
{
	const struct message *message = bytes;
	struct lan *lan = context;
	bool holds_syn = length == HEADER_SIZE + sizeof(message->syn) && lan->ops->syn != NULL;

	if (holds_syn && message->type == MESSAGE_SYN && fd >= 0) {
		lan->ops->syn(lan->card, &message->syn, fd);
		return;
	}
	if (fd >= 0)
		close(fd);
	if (holds_syn && message->type == MESSAGE_ACCEPTED)
		lan->ops->accepted(lan->card, message->syn.cookie, message->syn.mss);
	else if (length > HEADER_SIZE && length - HEADER_SIZE <= LAN_MAX_FRAME &&
		 message->type == MESSAGE_FRAME && lan->tap.fd < 0)
		lan->ops->frame(lan->card, message->frame, length - HEADER_SIZE);
}

/* Each connection is a descriptor, and a card has thousands. */
static void
allow_many_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static void
tap_ready(struct rnic_watch *tap, uint32_t events)
{
	struct lan *lan = container_of(tap, struct lan, tap);
	uint8_t frame[LAN_MAX_FRAME];
	ssize_t length;

	if (events & EPOLLERR) /* the tap has been deleted */
		rnic_loop_remove(lan->loop, tap);
	for (int i = 0; i < TAP_BURST && (length = read(tap->fd, frame, sizeof(frame))) > 0; i++)
		if (length <= LAN_MAX_FRAME)
			lan->ops->frame(lan->card, frame, length);
}

static bool
open_tap(struct emu_dev *dev, struct lan *lan, const char *name)
{
	struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};

	/* TUNSETIFF would make one, which nothing is connected to. */
	if (strlen(name) >= sizeof(request.ifr_name) || if_nametoindex(name) == 0) {
		emu_error(dev, "there is no tap \"%s\"; make one with: ip tuntap add NAME mode tap",
			  name);
		return false;
	}
	memcpy(request.ifr_name, name, strlen(name));
	lan->tap.fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (lan->tap.fd >= 0 && ioctl(lan->tap.fd, TUNSETIFF, &request) == 0 &&
	    rnic_loop_add(lan->loop, &lan->tap, EPOLLIN) == 0)
		return true;
	emu_error(dev, "cannot use \"%s\" as a tap: %m", name);
	return false;
}

struct lan *
lan_open(struct emu_dev *dev, const struct lan_ops *ops, void *card)
{
	const char *tap = emu_option(dev, "tap");
	struct lan *lan = emu_alloc(dev, sizeof(*lan));

	lan->sw = switch_open(dev, "", receive, lan);
	if (lan->sw == NULL) {
		free(lan);
		return NULL;
	}
	lan->ops = ops;
	lan->card = card;
	lan->loop = emu_loop(dev);
	lan->tap = (struct rnic_watch){.fd = -1, .ready = tap_ready};
	if (tap != NULL && !open_tap(dev, lan, tap)) {
		lan_close(lan);
		return NULL;
	}
	allow_many_descriptors();
	return lan;
}

void
lan_close(struct lan *lan)
{
	if (lan->tap.fd >= 0) {
		rnic_loop_remove(lan->loop, &lan->tap);
		close(lan->tap.fd);
	}
	switch_leave(lan->sw);
	free(lan);
}

void
lan_mac(const struct lan *lan, unsigned int port, uint8_t mac[RNIC_MAC_SIZE])
{
	memcpy(mac, gateway_mac, RNIC_MAC_SIZE);
	mac[MAC_STATION_BYTE] = switch_station(lan->sw);
	mac[MAC_PORT_BYTE] = port;
}

static bool
is_gateway_mac(const uint8_t *mac)
{
	return memcmp(mac, gateway_mac, RNIC_MAC_SIZE) == 0;
}

static bool
is_gateway_ip(const struct rnic_addr *addr)
{
	return addr->ip[sizeof(addr->ip) - 1] == GATEWAY_HOST_BYTE;
}

/* A group address, or one that a driver made up, is flooded. */
static unsigned int
station_of(const uint8_t *mac)
{
	return memcmp(mac, gateway_mac, MAC_STATION_BYTE) == 0 ? mac[MAC_STATION_BYTE]
							       : SWITCH_EVERYONE;
}

static void
send_frame(struct lan *lan, unsigned int station, const uint8_t *frame, size_t length)
{
	struct message message;

	message.type = MESSAGE_FRAME;
	memcpy(message.frame, frame, length);
	switch_send(lan->sw, station, &message, HEADER_SIZE + length, -1);
}

static void
send_syn(struct lan *lan, unsigned int station, enum message_type type, const struct lan_syn *syn,
	 int fd)
{
	struct message message;

	message.type = type;
	message.syn = *syn;
	switch_send(lan->sw, station, &message, HEADER_SIZE + sizeof(*syn), fd);
}

static void
answer_for_gateway(struct lan *lan, const struct rnic_arp *request)
{
	struct rnic_arp reply = {.eth.vlan_tci = request->eth.vlan_tci,
				 .is_reply = true,
				 .sender = request->target,
				 .target = request->sender};
	uint8_t frame[RNIC_ARP_MAX_FRAME];

	memcpy(reply.eth.dst, request->eth.src, RNIC_MAC_SIZE);
	memcpy(reply.eth.src, gateway_mac, RNIC_MAC_SIZE);
	memcpy(reply.mac, gateway_mac, RNIC_MAC_SIZE);
	send_frame(lan, switch_station(lan->sw), frame, rnic_arp_build(frame, &reply));
}

void
lan_send(struct lan *lan, const uint8_t *frame, size_t length)
{
	struct rnic_arp arp;

	if (length < RNIC_ETH_SIZE || length > LAN_MAX_FRAME)
		return;
	/* A tap that is down or full loses the frame, as a cable would. */
	if (lan->tap.fd >= 0)
		(void)!write(lan->tap.fd, frame, length);
	else if (rnic_arp_parse(frame, length, &arp) && !arp.is_reply && is_gateway_ip(&arp.target))
		answer_for_gateway(lan, &arp);
	else if (!is_gateway_mac(frame))
		send_frame(lan, station_of(frame), frame, length);
}

bool
lan_is_for_host(const struct lan_syn *syn)
{
	return is_gateway_mac(syn->eth.dst) && is_gateway_ip(&syn->to);
}

int
lan_connect(struct lan *lan, struct lan_syn *syn)
{
	bool to_itself = memcmp(syn->eth.dst, syn->eth.src, RNIC_MAC_SIZE) == 0;
	int near, far = -1;

	if (lan_is_for_host(syn))
		return lan_tcp_connect(syn->to.port, RTE_MIN(syn->mss, LAN_GATEWAY_MSS));
	near = lan_tcp_pair(&far);
	if (near < 0)
		return near;
	syn->station = switch_station(lan->sw);
	syn->routed = is_gateway_mac(syn->eth.dst);
	send_syn(lan, to_itself ? syn->station : station_of(syn->eth.dst), MESSAGE_SYN, syn, far);
	close(far);
	return near;
}

bool
lan_accept(struct lan *lan, const struct lan_syn *syn, const struct rnic_eth *eth, uint16_t mss)
{
	struct lan_syn answer = *syn;
	bool direct =
		memcmp(eth->dst, syn->eth.src, RNIC_MAC_SIZE) == 0 &&
		(syn->routed || ((eth->vlan_tci ^ syn->eth.vlan_tci) & RNIC_VLAN_ID_MASK) == 0);

	if (!direct && !is_gateway_mac(eth->dst))
		return false;
	answer.mss = mss;
	if (syn->station < SWITCH_STATIONS)
		send_syn(lan, syn->station, MESSAGE_ACCEPTED, &answer, -1);
	return true;
}

void
lan_hide(struct lan_door *door)
{
	if (door->lan == NULL)
		return;
	rnic_loop_remove(door->lan->loop, &door->watch);
	close(door->watch.fd);
	door->lan = NULL;
}

/* With no descriptor left to take a connection, the door would stay ready for ever. */
static void
door_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct lan_door *door = container_of(watch, struct lan_door, watch);
	struct lan_syn syn = {.from = door->addr,
			      .to = door->addr,
			      .mss = UINT16_MAX,
			      .station = SWITCH_STATIONS,
			      .routed = true};
	struct sockaddr_in peer = {0};
	socklen_t size = sizeof(peer);
	int fd = accept4(watch->fd, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0) {
		if (errno == EMFILE || errno == ENFILE)
			lan_hide(door);
		return;
	}
	syn.from.ip[sizeof(syn.from.ip) - 1] = GATEWAY_HOST_BYTE;
	syn.from.port = ntohs(peer.sin_port);
	memcpy(syn.eth.src, gateway_mac, RNIC_MAC_SIZE);
	door->lan->ops->syn(door->lan->card, &syn, fd);
}

void
lan_expose(struct lan *lan, struct lan_door *door, const struct rnic_addr *addr)
{
	struct rnic_addr mapped = *addr;
	int fd;

	if (door->lan != NULL || !rnic_addr_is_ipv4(addr) || rnic_addr_is_any(addr))
		return;
	mapped.ip[IPV4_FIRST_BYTE] = IN_LOOPBACKNET;
	fd = lan_tcp_listen(rnic_addr_ipv4(&mapped), addr->port, SOCK_NONBLOCK, LAN_GATEWAY_MSS);
	if (fd < 0)
		return;
	*door = (struct lan_door){{fd, door_ready}, lan, *addr};
	if (rnic_loop_add(lan->loop, &door->watch, EPOLLIN) < 0)
		lan_hide(door);
}
