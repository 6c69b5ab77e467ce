/* SPDX-License-Identifier: BSD-3-Clause
 * Frames that carry the InfiniBand transport: RoCEv2 (annex A17) and InfiniBand's own, and the
 * invariant CRC that ends both.
 *
 * An InfiniBand frame here runs from its LRH to its ICRC. The VCRC, like Ethernet's FCS, belongs to
 * the cable.
 */

#ifndef RNIC_WIRE_ROCE_H
#define RNIC_WIRE_ROCE_H

#include "ether.h"
#include "ib.h"

#define RNIC_ROCE_UDP_PORT     4791
#define RNIC_LRH_SIZE          8
#define RNIC_IB_PERMISSIVE_LID 0xffff
#define RNIC_IB_MANAGEMENT_VL  15
#define RNIC_IB_HOP_LIMIT      64
#define RNIC_IB_MAX_BURST      32 /* packets in one call */
/* Before the BTH: a VLAN tag, IPv6 and UDP. */
#define RNIC_IB_MAX_PREFIX (RNIC_ETH_SIZE + RNIC_VLAN_SIZE + RNIC_IPV6_SIZE + RNIC_UDP_SIZE)
/* What a frame with a full payload can add to it from the BTH on. */
#define RNIC_IB_MAX_TRANSPORT_OVERHEAD \
	(sizeof(struct rnic_bth) + sizeof(struct rnic_reth) + sizeof(uint32_t) + RNIC_ICRC_SIZE)
#define RNIC_IB_FRAME_ROOM(mtu) (RNIC_IB_MAX_PREFIX + RNIC_IB_MAX_TRANSPORT_OVERHEAD + (mtu))

/* What stands before the BTH. */
enum rnic_ib_framing {
	RNIC_IB_OVER_IPV4,
	RNIC_IB_OVER_IPV6,
	RNIC_IB_LOCAL,  /* an LRH */
	RNIC_IB_GLOBAL, /* an LRH and a GRH */
};

/* The way to a peer: an address vector. */
struct rnic_ib_path {
	bool infiniband; /* addressed by LID; otherwise RoCEv2 */
	uint16_t pkey;

	/* RoCEv2, and InfiniBand with `global`. */
	struct rnic_addr src, dst; /* GIDs; their ports are not used */
	uint8_t traffic_class;     /* with the ECN bits */
	uint8_t hop_limit;
	uint32_t flow_label; /* in RoCEv2 it also chooses the UDP source port */

	/* RoCEv2 */
	uint8_t src_mac[RNIC_MAC_SIZE], dst_mac[RNIC_MAC_SIZE];
	uint16_t vlan_tci;
	uint16_t udp_src_port; /* 0 to leave it to the flow label */

	/* InfiniBand */
	bool global;
	uint8_t sl, vl;
	uint16_t src_lid, dst_lid;
};

/* Where the parts of a frame lie. */
struct rnic_ib_layout {
	uint8_t framing; /* enum rnic_ib_framing */
	uint8_t network; /* the offset of the IP header or the LRH, where the ICRC starts */
	uint8_t bth;
};

/* The start of every frame on a path, up to and with the BTH. */
struct rnic_ib_template {
	uint8_t bytes[80];
	struct rnic_ib_layout layout;
};

/* A frame whose outer headers have been read. */
struct rnic_ib_packet {
	uint8_t *frame;
	struct rnic_ib_layout layout;
	uint16_t length; /* with the ICRC, and without Ethernet's padding */
	bool verified;   /* by rnic_ib_verify_burst() */
	/* In a burst: its length and all before its PSN are those of the packet before it. */
	bool repeats;
};

enum rnic_ib_verdict {
	RNIC_IB_PARSED,
	RNIC_IB_FOREIGN,   /* another protocol's */
	RNIC_IB_MALFORMED, /* `layout` is set, so the addresses may be read */
};

/* Neither checks the ICRC, nor anything from the BTH on but that it is there. */
enum rnic_ib_verdict rnic_roce_parse(void *frame, size_t length, struct rnic_ib_packet *packet);
enum rnic_ib_verdict rnic_lrh_parse(void *frame, size_t length, struct rnic_ib_packet *packet);

static inline bool
rnic_ib_has_lrh(struct rnic_ib_layout layout)
{
	return layout.framing >= RNIC_IB_LOCAL;
}

static inline struct rnic_bth *
rnic_ib_bth(const struct rnic_ib_packet *packet)
{
	return (struct rnic_bth *)(packet->frame + packet->layout.bth);
}

static inline uint32_t
rnic_ib_dest_qp(const struct rnic_ib_packet *packet)
{
	return be32toh(rnic_ib_bth(packet)->qp) & RNIC_IB_24_BITS;
}

/* The path that leads back to the sender of a packet. */
void rnic_ib_return_path(const struct rnic_ib_packet *packet, struct rnic_ib_path *path);

/*
 * What a UD receive starts with: the GRH, the IPv6 header, or the IPv4 header at the end. Returns
 * false, and gives zeros, if the packet has none.
 */
bool rnic_ib_grh(const struct rnic_ib_packet *packet, uint8_t grh[RNIC_GRH_SIZE]);

/* Its BTH has the path's P_Key, `dest_qp` and no flag but RNIC_BTH_MIGRATED. */
void rnic_ib_template_init(struct rnic_ib_template *template, const struct rnic_ib_path *path,
			   uint32_t dest_qp);

/* Completes frames that began as templates: their lengths, IPv4 checksums and ICRCs. */
void rnic_ib_seal(const struct rnic_ib_packet *packets, unsigned int count);

/* Whether the ICRC and the IPv4 checksum are right. It changes the frame, and changes it back. */
bool rnic_ib_verify(const struct rnic_ib_packet *packet);
/* The same for several, at less cost. It sets their `verified`. */
void rnic_ib_verify_burst(struct rnic_ib_packet *packets, unsigned int count);

/* Builds the frame of a MAD between QP1s, or QP0s on the management VL. Returns its length. */
size_t rnic_mad_frame_build(uint8_t *frame, const struct rnic_ib_path *path, uint32_t psn,
			    const void *mad);
/* The MAD in a packet for QP1, or NULL if it has another form. */
const void *rnic_mad_frame_payload(const struct rnic_ib_packet *packet);

/* The largest path MTU whose frames fit an Ethernet MTU; 0 if none does. */
uint32_t rnic_roce_path_mtu(uint32_t ethernet_mtu, bool ipv4);

uint16_t rnic_roce_source_port(const struct rnic_ib_path *path);

/* A flow label that both ends of a connection derive alike, to spread connections over routes. */
uint32_t rnic_roce_flow_label(uint32_t qp_num, uint32_t peer_qp_num);

#endif
