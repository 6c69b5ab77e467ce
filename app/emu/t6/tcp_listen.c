/* SPDX-License-Identifier: BSD-3-Clause
 * Listeners, and the SYNs that they pass to the driver (iw_cxgb4/cm.c).
 */

#include <netinet/tcp.h>
#include <unistd.h>

#include "t6.h"

#define NO_PORT       T6_PORTS
#define SYN_HOP_LIMIT 64

static struct rnic_addr *
announced_like(struct t6_port *port, const struct rnic_addr *addr)
{
	return &port->announced[!rnic_addr_is_ipv4(addr)];
}

static unsigned int
port_that_announced(struct t6 *card, const struct rnic_addr *addr)
{
	unsigned int i = 0;

	while (i < T6_PORTS && !rnic_addr_same_ip(announced_like(&card->chip.ports[i], addr), addr))
		i++;
	return i;
}

/* One for that very address goes before one for any. */
static struct t6_listener *
find_listener(const struct t6 *card, const struct rnic_addr *addr)
{
	struct t6_listener *found = NULL;

	for (size_t i = 0; i < T6_STIDS; i++) {
		struct t6_listener *listener = card->chip.listeners[i];

		if (listener == NULL || listener->addr.port != addr->port ||
		    rnic_addr_is_ipv4(&listener->addr) != rnic_addr_is_ipv4(addr))
			continue;
		if (rnic_addr_same_ip(&listener->addr, addr))
			return listener;
		if (rnic_addr_is_any(&listener->addr))
			found = listener;
	}
	return found;
}

/* The gateway offers a SYN to every card, and the one that has the address takes it. */
static unsigned int
port_of_syn(struct t6 *card, const struct lan_syn *syn, const struct t6_listener *listener)
{
	unsigned int i = 0;

	if (syn->routed) {
		i = port_that_announced(card, &syn->to);
		return i == NO_PORT && !rnic_addr_is_any(&listener->addr) ? listener->port : i;
	}
	while (i < T6_PORTS && !t6_port_has_mac(&card->chip.ports[i], syn->eth.dst))
		i++;
	return i;
}

static void
ask_driver(struct t6_conn *conn, const struct t6_listener *listener, unsigned int port)
{
	const struct lan_syn *syn = &conn->syn;
	struct tcphdr tcp = {.source = htobe16(syn->from.port),
			     .dest = htobe16(syn->to.port),
			     .doff = sizeof(tcp) / 4,
			     .syn = 1,
			     .window = UINT16_MAX};
	struct rnic_ip ip = {syn->from, syn->to,      0, sizeof(tcp), IPPROTO_TCP,
			     syn->tos,  SYN_HOP_LIMIT};
	struct rnic_eth eth = syn->eth;
	uint8_t headers[RNIC_ETH_SIZE + RNIC_VLAN_SIZE + RNIC_IPV6_SIZE + sizeof(tcp)];
	struct cpl_pass_accept_req cpl = {
		.ot = t6_ot(CPL_PASS_ACCEPT_REQ, conn->tid),
		.vlan = htobe16(eth.vlan_tci ? eth.vlan_tci : CPL_L2T_VLAN_NONE),
		.l2info = htobe16(T4_SET(SYN_INTF, port) | SYN_XACT_MATCH),
		.tos_stid = htobe32(T4_SET(PASS_OPEN_TOS, syn->tos) | listener->stid),
		.mss = htobe16(syn->mss),
	};
	size_t eth_size, ip_size;

	eth.type = rnic_eth_type_of(&syn->to);
	memcpy(eth.dst, conn->card->chip.ports[port].source_mac, RNIC_MAC_SIZE);
	eth_size = rnic_eth_build(headers, &eth);
	ip_size = rnic_ip_build(headers + eth_size, &ip);
	memcpy(headers + eth_size + ip_size, &tcp, sizeof(tcp));
	cpl.len = htobe16(eth_size + ip_size + sizeof(tcp));
	if (t6_is_t5(conn->card))
		cpl.hdr_len =
			htobe32(T4_SET(T5_ETH_HDR_LEN, eth_size) | T4_SET(T5_IP_HDR_LEN, ip_size) |
				T4_SET(T5_TCP_HDR_LEN, sizeof(tcp)));
	else
		cpl.hdr_len =
			htobe32(T4_SET(T6_ETH_HDR_LEN, eth_size) | T4_SET(T6_IP_HDR_LEN, ip_size) |
				T4_SET(T6_TCP_HDR_LEN, sizeof(tcp)));
	t6_post_data(conn->card, listener->iqid, &cpl, sizeof(cpl), headers, be16toh(cpl.len));
}

void
t6_tcp_syn(void *opaque, const struct lan_syn *syn, int fd)
{
	struct t6 *card = opaque;
	const struct t6_listener *listener = find_listener(card, &syn->to);
	unsigned int port = listener != NULL ? port_of_syn(card, syn, listener) : NO_PORT;
	bool looped = memcmp(syn->eth.src, syn->eth.dst, RNIC_MAC_SIZE) == 0;
	struct t6_conn *conn = NULL;

	if (port != NO_PORT && !t6_halted(card) &&
	    (looped || (card->chip.ports[port].receives && !card->cable_out)))
		conn = t6_conn_create(card);
	if (conn == NULL) {
		close(fd);
		return;
	}
	conn->state = T6_SYN_RECEIVED;
	conn->opener = listener->stid;
	conn->syn = *syn;
	conn->iqid = listener->iqid;
	conn->watch.fd = fd;
	ask_driver(conn, listener, port);
}

static void
expose(struct t6_listener *listener, const struct rnic_addr *addr)
{
	struct rnic_addr reached = *addr;

	reached.port = listener->addr.port;
	if (rnic_addr_is_ipv4(&listener->addr))
		lan_expose(listener->card->lan, &listener->door, &reached);
}

void
t6_tcp_learn_address(struct t6 *card, struct t6_port *port, const struct rnic_addr *addr)
{
	*announced_like(port, addr) = *addr;
	for (size_t i = 0; i < T6_STIDS; i++)
		if (card->chip.listeners[i] && rnic_addr_is_any(&card->chip.listeners[i]->addr))
			expose(card->chip.listeners[i], addr);
}

static enum cpl_error
add_listener(struct t6 *card, const struct t6_listener *wanted)
{
	const struct t6_listener *rival = find_listener(card, &wanted->addr);
	struct t6_listener *listener;

	if (rival != NULL && rnic_addr_same_ip(&rival->addr, &wanted->addr))
		return CPL_ERR_CONN_EXIST;
	listener = memcpy(emu_alloc(card->dev, sizeof(*listener)), wanted, sizeof(*listener));
	card->chip.listeners[listener->stid - T6_STID_START] = listener;
	if (!rnic_addr_is_any(&listener->addr))
		expose(listener, &listener->addr);
	else
		for (unsigned int i = 0; i < T6_PORTS; i++)
			expose(listener, announced_like(&card->chip.ports[i], &listener->addr));
	return CPL_ERR_NONE;
}

void
t6_tcp_listen(struct t6 *card, const struct t6_work *work)
{
	const struct cpl_pass_open_req *v4 = (const void *)work->bytes;
	const struct cpl_pass_open_req6 *v6 = (const void *)work->bytes;
	bool ipv6 = GET32(CPL_OPCODE, v4->ot) == CPL_PASS_OPEN_REQ6;
	uint64_t opt1 = be64toh(ipv6 ? v6->opt1 : v4->opt1);
	struct t6_listener listener = {
		.card = card,
		.stid = GET32(CPL_TID, v4->ot),
		.iqid = T4_GET(OPT1_SYN_RSS_QUEUE, opt1),
		.port = GET64(OPT0_TX_CHAN, ipv6 ? v6->opt0 : v4->opt0) % T6_PORTS,
		.addr = t6_tcp_address(ipv6, v6->local_ip, v4->local_port),
	};
	struct cpl_status reply = {.ot = t6_ot(CPL_PASS_OPEN_RPL, listener.stid)};
	const char *name = t6_work_name(work);

	if (!t6_in_range(listener.stid, T6_STID_START, T6_STIDS) ||
	    card->chip.listeners[listener.stid - T6_STID_START] != NULL) {
		emu_fault(card->dev, "%s has no free server id %u", name, listener.stid);
	} else if (T4_GET(OPT1_CONN_POLICY, opt1) != CPL_CONN_POLICY_ASK ||
		   !(opt1 & OPT1_SYN_RSS_ENABLE)) {
		emu_fault(card->dev, "%s lacks CONN_POLICY_ASK or SYN_RSS_ENABLE", name);
	} else if (ipv6 && !t6_clip_has(card, &listener.addr) &&
		   !rnic_addr_is_any(&listener.addr)) {
		emu_fault(card->dev, "%s before CLIP for %s", name, RNIC_ADDR_TEXT(&listener.addr));
	} else if (t6_iq_need(card, listener.iqid, name) != NULL) {
		reply.status = t6_firmware_refuses(card) ? CPL_ERR_TCAM_FULL
							 : add_listener(card, &listener);
		t6_post_cpl(card, listener.iqid, &reply, sizeof(reply));
	}
}

void
t6_listener_destroy(struct t6_listener *listener)
{
	lan_hide(&listener->door);
	listener->card->chip.listeners[listener->stid - T6_STID_START] = NULL;
	free(listener);
}

void
t6_tcp_unlisten(struct t6 *card, const struct t6_work *work)
{
	const struct cpl_close_listsvr_req *request = (const void *)work->bytes;
	uint32_t stid = GET32(CPL_TID, request->ot);
	uint32_t iqid = GET16(LISTSVR_QUEUENO, request->reply_ctrl);
	struct t6_listener *listener = t6_in_range(stid, T6_STID_START, T6_STIDS)
					       ? card->chip.listeners[stid - T6_STID_START]
					       : NULL;
	struct cpl_status reply = {.ot = t6_ot(CPL_CLOSE_LISTSRV_RPL, stid)};

	if (listener == NULL ||
	    GET16(LISTSVR_IPV6, request->reply_ctrl) == rnic_addr_is_ipv4(&listener->addr)) {
		emu_fault(card->dev, "CLOSE_LISTSRV_REQ finds no server %u of that family", stid);
		return;
	}
	if (t6_firmware_refuses(card))
		reply.status = CPL_ERR_TCAM_PARITY;
	else
		t6_listener_destroy(listener);
	if (!GET16(LISTSVR_NO_REPLY, request->reply_ctrl) &&
	    t6_iq_need(card, iqid, "CLOSE_LISTSRV_REQ"))
		t6_post_cpl(card, iqid, &reply, sizeof(reply));
}
