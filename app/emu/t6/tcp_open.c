/* SPDX-License-Identifier: BSD-3-Clause
 * Neighbours, the active open, and the driver's answer to a SYN (iw_cxgb4/cm.c).
 */

#include <netinet/tcp.h>
#include <search.h>

#include "t6.h"

#define SYN_TIMEOUT_MS 30000

/* What either kind of open says about the connection. */
struct open_options {
	uint64_t opt0;
	uint32_t opt2, iss;
};

void
t6_tcp_write_l2t(struct t6 *card, const struct t6_work *work)
{
	const struct cpl_l2t_write_req *request = (const void *)work->bytes;
	uint32_t index = be16toh(request->l2t_idx), iqid = GET32(TID_QID, request->ot);
	uint32_t port = GET16(L2T_W_PORT, request->params), vlan = be16toh(request->vlan);
	struct cpl_l2t_write_rpl reply = {t6_ot(CPL_L2T_WRITE_RPL, be32toh(request->ot))};
	struct t6_l2t *entry;

	if (!t6_in_range(index, T6_L2T_START, T6_L2TS) || (port & ~L2T_LOOPBACK_PORT) >= T6_PORTS) {
		emu_fault(card->dev, "L2T_WRITE_REQ has no valid entry %u or port %u", index, port);
		return;
	}
	entry = &card->chip.l2t[index - T6_L2T_START];
	reply.status = t6_firmware_refuses(card) ? CPL_ERR_TCAM_PARITY : CPL_ERR_NONE;
	*entry = (struct t6_l2t){reply.status == CPL_ERR_NONE, port,
				 (vlan & RNIC_VLAN_ID_MASK) == CPL_L2T_VLAN_NONE ? 0 : vlan};
	memcpy(entry->mac, request->dst_mac, RNIC_MAC_SIZE);
	if (!GET16(L2T_W_NOREPLY, request->params) && t6_iq_need(card, iqid, "L2T_WRITE_REQ"))
		t6_post_cpl(card, iqid, &reply, sizeof(reply));
}

/* Checks the options, and gives the header of the connection's frames. NULL after a fault. */
static const struct t6_l2t *
find_path(struct t6 *card, const char *request, const struct open_options *options,
	  struct rnic_eth *eth)
{
	uint32_t index = T4_GET(OPT0_L2T_IDX, options->opt0);
	const struct t6_l2t *l2t = &card->chip.l2t[RTE_MIN(index, T6_L2TS - 1U)];
	unsigned int channel = l2t->port % L2T_LOOPBACK_PORT;
	const struct t6_port *port = &card->chip.ports[channel];

	if (index >= T6_L2TS || !l2t->valid)
		return T6_REFUSE(card, NULL, "%s before L2T_WRITE_REQ for entry %u", request,
				 index);
	if (!port->trained)
		return T6_REFUSE(card, NULL, "%s before VI_ENABLE on port %u", request, channel);
	if (!port->has_source_mac)
		return T6_REFUSE(card, NULL, "%s before VI_MAC on port %u", request, channel);
	if (T4_GET(OPT0_SMAC_SEL, options->opt0) != t6_source_mac_index(card, channel) ||
	    T4_GET(OPT0_TX_CHAN, options->opt0) != channel)
		return T6_REFUSE(card, NULL, "%s has a channel or source MAC that is not port %u's",
				 request, channel);
	if (T4_GET(OPT0_ULP_MODE, options->opt0) != ULP_MODE_TCPDDP ||
	    !(options->opt2 & OPT2_RSS_QUEUE_VALID))
		return T6_REFUSE(card, NULL, "%s lacks ULP_MODE_TCPDDP or RSS_QUEUE_VALID",
				 request);
	if (!t6_iq_need(card, T4_GET(OPT2_RSS_QUEUE, options->opt2), request))
		return NULL;
	*eth = (struct rnic_eth){.vlan_tci = l2t->vlan_tci};
	memcpy(eth->src, port->source_mac, RNIC_MAC_SIZE);
	memcpy(eth->dst, l2t->port & L2T_LOOPBACK_PORT ? port->source_mac : l2t->mac,
	       RNIC_MAC_SIZE);
	return l2t;
}

static bool
can_transmit(const struct t6 *card, const struct t6_l2t *l2t)
{
	return (l2t->port & L2T_LOOPBACK_PORT) ||
	       (card->chip.ports[l2t->port].transmits && !card->cable_out);
}

static uint16_t
segment_size(const struct t6_conn *conn)
{
	uint32_t mtu = T4_GET(MTUVALUE, conn->card->chip.mtus[conn->mtu_index]);
	uint32_t headers = sizeof(struct tcphdr) +
			   (rnic_addr_is_ipv4(&conn->syn.to) ? RNIC_IPV4_SIZE : RNIC_IPV6_SIZE);

	return mtu > headers ? mtu - headers : 0;
}

static void
apply_options(struct t6_conn *conn, const struct open_options *options)
{
	conn->iqid = T4_GET(OPT2_RSS_QUEUE, options->opt2);
	conn->mtu_index = T4_GET(OPT0_MSS_IDX, options->opt0);
	conn->snd_nxt = (options->opt2 & OPT2_T5_ISS ? options->iss : conn->tid << 16) + 1;
}

/* The peer's sequence numbers are the kernel's secret. These wrap soon, as real ones may. */
static void
establish(struct t6_conn *conn, uint16_t peer_mss)
{
	struct cpl_establish cpl = {
		.ot = t6_ot(conn->active ? CPL_ACT_ESTABLISH : CPL_PASS_ESTABLISH, conn->tid),
		.tos_tid = htobe32(T4_SET(PASS_OPEN_TOS, conn->syn.tos) | conn->opener),
		.snd_isn = htobe32(conn->snd_nxt),
	};

	while (conn->mtu_index > 0 && segment_size(conn) > peer_mss)
		conn->mtu_index--;
	conn->mss = segment_size(conn);
	conn->state = T6_ESTABLISHED;
	conn->rcv_nxt = UINT32_MAX - 8;
	cpl.tcp_opt = htobe16(T4_SET(TCPOPT_MSS, conn->mtu_index));
	cpl.rcv_isn = htobe32(conn->rcv_nxt);
	rnic_loop_cancel_timer(emu_loop(conn->card->dev), &conn->syn_timer);
	t6_post_cpl(conn->card, conn->iqid, &cpl, sizeof(cpl));
	t6_conn_service(conn);
}

static void
report_failed_open(struct t6 *card, uint32_t tid, uint32_t atid, enum cpl_error status)
{
	struct cpl_act_open_rpl cpl = {t6_ot(CPL_ACT_OPEN_RPL, tid),
				       htobe32(T4_SET(AOPEN_ATID, atid) | status)};

	t6_post_cpl(card, T4_GET(TID_QID, atid), &cpl, sizeof(cpl));
}

static void
fail_open(struct t6_conn *conn, enum cpl_error status)
{
	t6_conn_reset(conn);
	report_failed_open(conn->card, conn->tid, conn->opener, status);
}

static void
syn_timed_out(struct rnic_timer *timer)
{
	fail_open(container_of(timer, struct t6_conn, syn_timer), CPL_ERR_CONN_TIMEDOUT);
}

void
t6_tcp_syn_sent_ready(struct t6_conn *conn, uint32_t events)
{
	if (conn->hung_up)
		fail_open(conn, CPL_ERR_CONN_RESET);
	else if ((events & EPOLLOUT) && lan_is_for_host(&conn->syn))
		establish(conn, UINT16_MAX);
}

void
t6_tcp_accepted(void *opaque, uint64_t cookie, uint16_t mss)
{
	struct t6 *card = opaque;
	uint32_t tid = (uint32_t)cookie;
	struct t6_conn *conn = tid < RTE_DIM(card->chip.conns) ? card->chip.conns[tid] : NULL;

	if (conn != NULL && conn->state == T6_SYN_SENT && conn->syn.cookie == cookie)
		establish(conn, mss);
}

static int
compare_tuples(const void *one, const void *other)
{
	const struct lan_syn *a = one, *b = other;

	return memcmp(&a->from, &b->from, sizeof(a->from)) ?: memcmp(&a->to, &b->to, sizeof(a->to));
}

void
t6_tcp_forget_tuple(struct t6_conn *conn)
{
	if (conn->holds_tuple)
		tdelete(&conn->syn, &conn->card->chip.open_tuples, compare_tuples);
	conn->holds_tuple = false;
}

static void
send_syn(struct t6 *card, uint32_t atid, const struct lan_syn *syn,
	 const struct open_options *options, const struct t6_l2t *l2t)
{
	bool exists = tfind(syn, &card->chip.open_tuples, compare_tuples) != NULL;
	struct t6_conn *conn = exists || t6_firmware_refuses(card) ? NULL : t6_conn_create(card);
	int fd;

	if (conn == NULL) {
		report_failed_open(card, 0, atid, exists ? CPL_ERR_CONN_EXIST : CPL_ERR_TCAM_FULL);
		return;
	}
	conn->active = true;
	conn->opener = atid;
	conn->syn = *syn;
	conn->holds_tuple = tsearch(&conn->syn, &card->chip.open_tuples, compare_tuples) != NULL;
	apply_options(conn, options);
	conn->syn.cookie = (uint64_t)++card->connections_made << 32 | conn->tid;
	conn->syn.mss = segment_size(conn);
	conn->syn.tos = T4_GET(OPT0_DSCP, options->opt0) << 2;
	conn->syn_timer.expired = syn_timed_out;
	rnic_loop_set_timer(emu_loop(card->dev), &conn->syn_timer,
			    rnic_deadline_ms(SYN_TIMEOUT_MS));
	if (!can_transmit(card, l2t))
		return;
	fd = lan_connect(card->lan, &conn->syn);
	conn->watch.fd = RTE_MAX(fd, -1);
	if (fd < 0 && fd != -ECONNREFUSED)
		emu_error(card->dev, "cannot make a connection: %s", strerror(-fd));
	if (fd < 0 || t6_conn_watch(conn) < 0)
		fail_open(conn, CPL_ERR_CONN_RESET);
}

struct rnic_addr
t6_tcp_address(bool ipv6, const void *ip, __be16 port)
{
	struct rnic_addr addr = rnic_addr_from_ipv4(*(const __be32 *)ip, be16toh(port));

	if (ipv6)
		memcpy(addr.ip, ip, sizeof(addr.ip));
	return addr;
}

void
t6_tcp_connect(struct t6 *card, const struct t6_work *work)
{
	const struct cpl_t5_act_open_req *v4 = (const void *)work->bytes;
	const struct cpl_t5_act_open_req6 *v6 = (const void *)work->bytes;
	bool ipv6 = GET32(CPL_OPCODE, v4->ot) == CPL_ACT_OPEN_REQ6;
	size_t t6_extra = sizeof(struct cpl_t6_act_open_req) - sizeof(*v4);
	size_t size = (ipv6 ? sizeof(*v6) : sizeof(*v4)) + (t6_is_t5(card) ? 0 : t6_extra);
	struct open_options options = {be64toh(ipv6 ? v6->opt0 : v4->opt0),
				       be32toh(ipv6 ? v6->opt2 : v4->opt2),
				       be32toh(ipv6 ? v6->iss : v4->iss)};
	struct lan_syn syn = {
		.from = t6_tcp_address(ipv6, v6->local_ip, v4->local_port),
		.to = t6_tcp_address(ipv6, ipv6 ? (const void *)v6->peer_ip : &v4->peer_ip,
				     v4->peer_port),
	};
	const char *name = t6_work_name(work);
	const struct t6_l2t *l2t;

	if (sizeof(work->wr) + GET32(FW_WR_IMMDLEN, work->wr.hi) != size)
		emu_fault(card->dev, "%s lacks the %zu bytes of a T%u's layout", name, size,
			  card->version);
	else if (ipv6 && !t6_clip_has(card, &syn.from))
		emu_fault(card->dev, "%s before CLIP for %s", name, RNIC_ADDR_TEXT(&syn.from));
	else if (t6_iq_need(card, GET32(TID_QID, v4->ot), name) &&
		 (l2t = find_path(card, name, &options, &syn.eth)) != NULL)
		send_syn(card, GET32(CPL_TID, v4->ot), &syn, &options, l2t);
}

void
t6_tcp_accept(struct t6 *card, const struct t6_work *work)
{
	const struct cpl_t5_pass_accept_rpl *reply = (const void *)work->bytes;
	struct open_options options = {be64toh(reply->opt0), be32toh(reply->opt2),
				       be32toh(reply->iss)};
	struct t6_conn *conn = t6_conn_need(card, work, GET32(CPL_TID, reply->ot));
	const struct t6_l2t *l2t;
	struct rnic_eth eth;

	if (conn == NULL)
		return;
	if (conn->state != T6_SYN_RECEIVED) {
		emu_fault(card->dev, "PASS_ACCEPT_RPL for connection %u is repeated", conn->tid);
		return;
	}
	l2t = find_path(card, t6_work_name(work), &options, &eth);
	if (l2t == NULL)
		return;
	apply_options(conn, &options);
	if (can_transmit(card, l2t) && t6_conn_watch(conn) == 0 &&
	    lan_accept(card->lan, &conn->syn, &eth, segment_size(conn)))
		establish(conn, conn->syn.mss);
	else
		t6_conn_fail(conn, CPL_ERR_CONN_TIMEDOUT);
}
