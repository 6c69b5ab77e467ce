/* SPDX-License-Identifier: BSD-3-Clause
 * The Ethernet segment of emulated cards.
 *
 * Frames travel between the emulators on a network as they are. An offloaded connection is a
 * kernel TCP connection on loopback, whose far end goes to the other card along with what the SYN
 * would have said. So cards may use any addresses and ports, and nothing leaves the machine.
 *
 * The segment has one more station, the gateway, which owns every address that ends in 254. It
 * passes a SYN on to the card that has its destination. A SYN for the gateway itself goes to the
 * same port of 127.0.0.1.
 *
 * A card that sends nothing but frames may have its cable in a tap instead.
 */
#ifndef RNIC_EMU_LAN_H
#define RNIC_EMU_LAN_H

#include "base/loop.h"
#include "card.h"
#include "wire/arp.h"

#define LAN_MAX_FRAME 9700
/* What programs of this machine are told, so that their FPDUs fit a standard frame. */
#define LAN_GATEWAY_MSS 1460

/* For a card's table of options. */
#define LAN_OPTION                                                                               \
	{                                                                                        \
		"network", "NAME", "join the cards on this network (default: $RNIC_EMU_NETWORK)" \
	}

#define LAN_TAP_OPTION                                                                 \
	{                                                                              \
		"tap", "NAME", "plug the card into this tap, and not into the network" \
	}

struct lan;

struct lan_syn {
	struct rnic_eth eth;
	struct rnic_addr from, to;
	uint64_t cookie; /* the sender's name for the connection */
	uint16_t mss;
	uint8_t tos;
	uint8_t station; /* the sender's; lan_connect() sets it */
	bool routed;     /* it came through the gateway, so eth.dst says nothing */
};

/* A listener embeds it, zeroed. */
struct lan_door {
	struct rnic_watch watch;
	struct lan *lan; /* NULL while it is shut */
	struct rnic_addr addr;
};

struct lan_ops {
	/* A frame that may be for this card, which filters it. Its own come back too. */
	void (*frame)(void *card, const uint8_t *frame, size_t length);
	/* For a card that offloads TCP. It closes `fd` unless it takes the connection. Then it
	 * calls lan_accept(). */
	void (*syn)(void *card, const struct lan_syn *syn, int fd);
	void (*accepted)(void *card, uint64_t cookie, uint16_t mss);
};

/* Returns NULL after emu_error(). */
struct lan *lan_open(struct emu_dev *dev, const struct lan_ops *ops, void *card);
void lan_close(struct lan *lan);

/* An address for a port, which no other card on the network has. */
void lan_mac(const struct lan *lan, unsigned int port, uint8_t mac[RNIC_MAC_SIZE]);

void lan_send(struct lan *lan, const uint8_t *frame, size_t length);

/* Whether the SYN is for a program on this machine and not for a card. */
bool lan_is_for_host(const struct lan_syn *syn);

/*
 * Starts a connection, and returns its non-blocking socket or a negative errno. One to a card is
 * made when accepted() is called, and one to the host when the socket is writable. A socket that
 * hangs up before then was refused.
 */
int lan_connect(struct lan *lan, struct lan_syn *syn);

/* Answers a SYN. Returns false if a frame addressed as `eth` would not reach its sender. */
bool lan_accept(struct lan *lan, const struct lan_syn *syn, const struct rnic_eth *eth,
		uint16_t mss);

/*
 * Lets programs of this machine reach a card's listener: a.b.c.d is 127.b.c.d to them, and their
 * SYNs are the gateway's. It does nothing if the door is open, if the address is not IPv4, or if
 * another run has the host's port. Cards reach the listener all the same.
 */
void lan_expose(struct lan *lan, struct lan_door *door, const struct rnic_addr *addr);
void lan_hide(struct lan_door *door);

/* Closes a connection's socket with a reset. */
void lan_reset(int fd);

#endif
