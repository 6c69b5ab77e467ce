/* SPDX-License-Identifier: BSD-3-Clause
 * Ethernet and IP headers, as pure functions on bytes of any alignment.
 */

#ifndef RNIC_WIRE_ETHER_H
#define RNIC_WIRE_ETHER_H

#include <stdbool.h>

#include "rnic.h"

#define RNIC_MAC_SIZE      6
#define RNIC_MAC_TEXT_SIZE 18
#define RNIC_ETH_SIZE      14
#define RNIC_VLAN_SIZE     4
#define RNIC_ETH_MIN_FRAME 60 /* without the FCS */
#define RNIC_IPV4_SIZE     20 /* without options */
#define RNIC_IPV6_SIZE     40
#define RNIC_UDP_SIZE      8

#define RNIC_ETH_TYPE_IPV4 0x0800
#define RNIC_ETH_TYPE_ARP  0x0806
#define RNIC_ETH_TYPE_VLAN 0x8100
#define RNIC_ETH_TYPE_IPV6 0x86dd
#define RNIC_VLAN_ID_MASK  0x0fff

/* The low two bits of a traffic class (RFC 3168). */
#define RNIC_ECN_MASK      3
#define RNIC_ECN_CAPABLE   2
#define RNIC_ECN_CONGESTED 3

/* A MAC address as text, in a buffer that lasts to the end of the enclosing block. */
#define RNIC_MAC_TEXT(mac) rnic_mac_format(mac, (char[RNIC_MAC_TEXT_SIZE]){0})

struct rnic_eth {
	uint8_t dst[RNIC_MAC_SIZE];
	uint8_t src[RNIC_MAC_SIZE];
	uint16_t vlan_tci; /* priority and id; 0 for no tag */
	uint16_t type;
};

/* An IPv4 or IPv6 header, by the form of its addresses. Their ports are not used. */
struct rnic_ip {
	struct rnic_addr src;
	struct rnic_addr dst;
	uint32_t flow_label; /* IPv6 */
	uint16_t payload_length;
	uint8_t protocol;
	uint8_t traffic_class;
	uint8_t hop_limit;
};

char *rnic_mac_format(const uint8_t mac[RNIC_MAC_SIZE], char text[RNIC_MAC_TEXT_SIZE]);
/* Whether it can be one station's address: not zero, and not a group. */
bool rnic_mac_is_unicast(const uint8_t mac[RNIC_MAC_SIZE]);

/* Each returns the size of its header. A parser returns 0 if that is cut short or malformed. */
size_t rnic_eth_parse(const void *frame, size_t length, struct rnic_eth *eth);
size_t rnic_eth_build(void *frame, const struct rnic_eth *eth);

/* Also refuses a fragment, a wrong IPv4 checksum, and a payload that `length` does not hold. */
size_t rnic_ip_parse(const void *packet, size_t length, struct rnic_ip *ip);
/* IPv4 gets "don't fragment" and an identification of 0. */
size_t rnic_ip_build(void *packet, const struct rnic_ip *ip);

/* The Ethernet type that carries `addr`'s family. */
uint16_t rnic_eth_type_of(const struct rnic_addr *addr);

/* Adds bytes, as big-endian words, to an Internet checksum (RFC 1071) that starts as 0. */
uint16_t rnic_inet_sum(uint16_t sum, const void *data, size_t length);
/* That sum over the pseudo-header of `ip` and its payload: 0xffff if the checksum is right. */
uint16_t rnic_ip_payload_sum(const struct rnic_ip *ip, const void *payload);

#endif
