/* SPDX-License-Identifier: BSD-3-Clause
 * Frames, with the offloads that Linux turns on: checksums, TCP segmentation and VLAN tags.
 */

#include "lan/offload.h"
#include "t6.h"

/* The frame is inline at `offset`, or a gather list is. */
static bool
fetch_frame(struct t6 *card, const struct t6_work *work, size_t offset, uint8_t *frame,
	    size_t length)
{
	size_t immediate_end = sizeof(work->wr) + GET32(FW_WR_IMMDLEN, work->wr.hi);

	if (immediate_end == offset)
		return t6_work_gather(card, work, offset, frame, length);
	/* Linux inlines up to 256 bytes, so its length may spill from the field. */
	if ((uint8_t)immediate_end != (uint8_t)(offset + length) || offset + length > work->length)
		return T6_REFUSE(card, false, "malformed ETH_TX_PKT: its lengths disagree");
	memcpy(frame, work->bytes + offset, length);
	return true;
}

void
t6_ethernet_transmit(struct t6 *card, const struct t6_work *work)
{
	const struct cpl_tx_pkt_lso_core *lso = (const void *)(work->bytes + sizeof(work->wr));
	bool segments = GET32(TXPKT_OPCODE, lso->lso_ctrl) == CPL_TX_PKT_LSO;
	const struct cpl_tx_pkt_core *cpl = (const void *)(lso + segments);
	uint32_t index = GET32(TXPKT_INTF, cpl->ctrl0);
	uint64_t control = be64toh(cpl->ctrl1);
	uint8_t bytes[UINT16_MAX];
	size_t length = be16toh(cpl->len);
	struct rnic_arp arp;
	struct t6_port *port;

	if (GET32(TXPKT_OPCODE, cpl->ctrl0) != CPL_TX_PKT_XT || index >= T6_PORTS ||
	    GET32(TXPKT_PF, cpl->ctrl0) != CXGB4_UNIFIED_PF || length < RNIC_ETH_SIZE) {
		emu_fault(card->dev, "malformed ETH_TX_PKT: control word %#x, %zu bytes",
			  be32toh(cpl->ctrl0), length);
		return;
	}
	port = &card->chip.ports[index];
	if (!port->trained)
		emu_fault(card->dev, "ETH_TX_PKT on port %u before VI_ENABLE", index);
	if (!fetch_frame(card, work, (const uint8_t *)(cpl + 1) - work->bytes, bytes, length) ||
	    !port->transmits || card->cable_out)
		return;
	if (rnic_arp_parse(bytes, length, &arp) && !rnic_addr_is_any(&arp.sender))
		t6_tcp_learn_address(card, port, &arp.sender);
	lan_send_offloaded(card->dev, card->lan, bytes, length,
			   &(struct lan_offload){.checksum = !(control & TXPKT_L4CSUM_DIS),
						 .segments = segments,
						 .mss = segments ? be16toh(lso->mss) : 0,
						 .tags = control & TXPKT_VLAN_VLD,
						 .vlan_tci = T4_GET(TXPKT_VLAN, control)});
}

static bool
accepts(const struct t6_port *port, const struct rnic_eth *eth, size_t payload)
{
	static const uint8_t broadcast[RNIC_MAC_SIZE] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

	/* A switch does not return a frame to its sender. */
	if (!port->receives || payload > port->mtu || t6_port_has_mac(port, eth->src))
		return false;
	if (port->promiscuous || t6_port_has_mac(port, eth->dst))
		return true;
	return memcmp(eth->dst, broadcast, RNIC_MAC_SIZE) == 0 ? port->broadcast : eth->dst[0] & 1;
}

/* The card vouches for no checksum, so the host checks them. */
void
t6_ethernet_receive(void *opaque, const uint8_t *frame, size_t length)
{
	struct t6 *card = opaque;
	struct rnic_eth eth;
	size_t header = rnic_eth_parse(frame, length, &eth);
	uint8_t untagged[LAN_MAX_FRAME];

	for (unsigned int i = 0; i < T6_PORTS && header != 0 && !card->cable_out; i++) {
		const struct t6_port *port = &card->chip.ports[i];
		struct cpl_rx_pkt cpl = {.opcode = CPL_RX_PKT, .info = T4_SET(RX_PKT_IFF, i)};

		if (!accepts(port, &eth, length - header))
			continue;
		if (header == RNIC_ETH_SIZE || !port->strips_vlan) {
			t6_post_frame(card, port->default_iq, &cpl, frame, length);
			continue;
		}
		cpl.info |= RX_PKT_VLAN_EX;
		cpl.vlan = htobe16(eth.vlan_tci);
		t6_post_frame(card, port->default_iq, &cpl, untagged,
			      lan_untag(untagged, frame, length));
	}
}
