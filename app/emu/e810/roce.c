/* SPDX-License-Identifier: BSD-3-Clause
 * Generation 2 in RoCE mode: QP contexts and address handles into paths, and frames to and from the
 * engine's link.
 */

#include "base/addr.h"
#include "base/loop.h"
#include "e810.h"

/* A context has neither, and Linux drops both attributes. */
#define ACK_TIMEOUT 16 /* 268 ms */
#define RNR_TIMER   14 /* 1.28 ms */
#define LOOP_BURST  256

#define FIRMWARE_MAJOR 1
#define FIRMWARE_MINOR 57
#define FEATURES       2

/* Where GATHER_STATS has the IP octets; the packets follow (irdma/type.h). */
#define STATS_IP4_RX 8
#define STATS_IP6_RX 56
#define STATS_IP4_TX 104
#define STATS_IP6_TX 144

/* Where a context or an address handle has what both have. */
struct path_fields {
	uint32_t ipv4, tags, vlan, tos, ttl, flow_label, arp_index;
	size_t mac_at, source_at, destination_at;
};

static struct e810_qp *
roce_qp(struct pe_qp *qp)
{
	return container_of(qp, struct e810_qp, pe);
}

/* The neighbour's address is the one that its ARP entry has now. */
static bool
load_path(struct pe *pe, const uint8_t *bytes, const struct path_fields *fields,
	  struct rnic_ib_path *path)
{
	uint64_t arp = irdma_get(bytes, fields->arp_index);

	if (arp >= PE_ARPS || !pe->arps[arp].valid)
		return PE_REFUSE(pe, "ARP entry %" PRIu64 " is used but not valid", arp);
	memcpy(path->dst_mac, pe->arps[arp].mac, RNIC_MAC_SIZE);
	irdma_reverse(path->src_mac, bytes + fields->mac_at, RNIC_MAC_SIZE);
	path->src = pe_address(bytes + fields->source_at, irdma_get(bytes, fields->ipv4), 0);
	path->dst = pe_address(bytes + fields->destination_at, irdma_get(bytes, fields->ipv4), 0);
	path->vlan_tci = irdma_get(bytes, fields->tags) ? irdma_get(bytes, fields->vlan) : 0;
	path->traffic_class = irdma_get(bytes, fields->tos);
	path->hop_limit = irdma_get(bytes, fields->ttl);
	path->flow_label = irdma_get(bytes, fields->flow_label);
	return rnic_mac_is_unicast(path->src_mac) ||
	       PE_REFUSE(pe, "%s cannot be a source address", RNIC_MAC_TEXT(path->src_mac));
}

static bool
manage_ah(struct pe *pe, struct pe_command *command)
{
	static const struct path_fields fields = {
		IRDMA_UDA_CQPSQ_MAV_IPV4VALID,  IRDMA_UDA_CQPSQ_MAV_INSERTVLANTAG,
		IRDMA_UDA_CQPSQ_MAV_VLANTAG,    IRDMA_UDA_CQPSQ_MAV_TC,
		IRDMA_UDA_CQPSQ_MAV_HOPLIMIT,   IRDMA_UDA_CQPSQ_MAV_FLOWLABEL,
		IRDMA_UDA_CQPSQ_MAV_ARPINDEX,   IRDMA_UDA_CQPSQ_MAV_SRCMAC_AT,
		IRDMA_UDA_CQPSQ_MAV_SRCADDR_AT, IRDMA_UDA_CQPSQ_MAV_DESTADDR_AT,
	};
	const uint8_t *wqe = command->wqe;
	uint64_t opcode = irdma_get(wqe, IRDMA_CQPSQ_OPCODE);
	uint32_t index = irdma_get(wqe, IRDMA_UDA_CQPSQ_MAV_AVIDX);
	struct rnic_ib_path path = {0};
	struct e810_ah *ah;

	if (!pe_evict_object(pe, IRDMA_HMC_IW_FSIAV, index))
		return false;
	ah = &e810_rdma_of(pe)->ahs[index];
	if (ah->exists == (opcode == IRDMA_CQP_OP_CREATE_ADDR_HANDLE))
		return PE_REFUSE(pe, "address handle %u %s", index,
				 ah->exists ? "is created twice" : "does not exist");
	if (opcode == IRDMA_CQP_OP_DESTROY_ADDR_HANDLE) {
		ah->exists = false;
		return true;
	}
	if (!load_path(pe, wqe, &fields, &path))
		return false;
	if (irdma_get(wqe, IRDMA_UDA_CQPSQ_MAV_DOLOOPBACK))
		memcpy(path.dst_mac, path.src_mac, RNIC_MAC_SIZE);
	rnic_ib_template_init(&ah->template, &path, 0);
	ah->pd = irdma_get(wqe, IRDMA_UDA_CQPSQ_MAV_PDINDEXHI)
			 << IRDMA_WIDTH(IRDMA_UDA_CQPSQ_MAV_PDINDEXLO) |
		 irdma_get(wqe, IRDMA_UDA_CQPSQ_MAV_PDINDEXLO);
	ah->exists = true;
	return true;
}

static bool
is_scheduled(struct pe_qp *qp)
{
	struct intel *card = intel_of(qp->pe);
	uint32_t handle = roce_qp(qp)->qs_handle;
	const struct e810_ws_node *leaf = e810_ws_leaf(card, handle);

	if (leaf == NULL || !leaf->enabled)
		return PE_REFUSE(qp->pe, "QP %u has handle %u, of no enabled work scheduler leaf",
				 qp->id, handle);
	return e810_chip(card)->qset_teids[handle - E810_FIRST_QS] != 0 ||
	       PE_REFUSE(qp->pe, "QP %u is used before ADD_RDMA_QSET", qp->id);
}

/* Linux readies QP 1 before it sets the filter, so only traffic needs it. */
static bool
may_send(struct pe_qp *qp)
{
	struct intel *card = intel_of(qp->pe);
	const uint8_t *vsi;

	if (!is_scheduled(qp))
		return false;
	vsi = e810_vsi(card, e810_ws_leaf(card, roce_qp(qp)->qs_handle)->vsi);
	if (vsi == NULL || !irdma_get(vsi, ICE_VSI_Q_OPT_PE_FLTR_EN))
		return PE_REFUSE(qp->pe, "QP %u sends before its VSI has PE_FLTR_EN", qp->id);
	return e810_steer(card, roce_qp(qp)->mac) == vsi ||
	       PE_REFUSE(qp->pe, "QP %u sends before a switch rule leads %s to its VSI", qp->id,
			 RNIC_MAC_TEXT(roce_qp(qp)->mac));
}

static bool
start_receiving(struct pe_qp *qp, const uint8_t *context)
{
	static const struct path_fields fields = {
		IRDMAQPC_IPV4,          IRDMAQPC_INSERTVLANTAG, IRDMAQPC_VLANTAG,
		IRDMAQPC_TOS,           IRDMAQPC_TTL,           IRDMAQPC_FLOWLABEL,
		IRDMAQPC_ARPIDX,        IRDMAQPC_MACADDRESS_AT, IRDMAQPC_LOCAL_IPADDR_AT,
		IRDMAQPC_DESTIPADDR_AT,
	};
	bool is_rc = qp->type == IRDMA_QP_TYPE_ROCE_RC;
	struct eng_roce_conf conf = {
		.port = &e810_rdma_of(qp->pe)->wire.port,
		.path = {.pkey = irdma_get(context, IRDMAQPC_PKEY),
			 .udp_src_port = irdma_get(context, IRDMAQPC_SRCPORTNUM)},
		.peer_qp_num = irdma_get(context, IRDMAQPC_DESTQP),
		.recv_psn = irdma_get(context, IRDMAQPC_EPSN),
		.mtu = irdma_get(context, IRDMAQPC_SNDMSS),
		.rnr_timer = RNR_TIMER,
	};

	if ((!is_rc && qp->type != IRDMA_QP_TYPE_ROCE_UD) || pe_read_depth(context) == 0 ||
	    irdma_get(context, IRDMAQPC_DESTPORTNUM) != RNIC_ROCE_UDP_PORT ||
	    !rte_is_power_of_2(conf.mtu) || conf.mtu < RNIC_IB_MIN_MTU ||
	    conf.mtu > RNIC_IB_MAX_MTU)
		return PE_REFUSE(qp->pe,
				 "QP %u has a type, IRDSIZE, UDP port or MTU that RoCE lacks",
				 qp->id);
	if (is_rc && !load_path(qp->pe, context, &fields, &conf.path))
		return false;
	irdma_reverse(roce_qp(qp)->mac, context + IRDMAQPC_MACADDRESS_AT, RNIC_MAC_SIZE);
	roce_qp(qp)->reports_sender = irdma_get(context, IRDMAQPC_UDPRIVCQENABLE);
	pe_start_engine(qp, is_rc ? RNIC_QP_RC : RNIC_QP_UD, context);
	if (eng_roce_start(&roce_qp(qp)->link, &qp->engine, &conf) < 0)
		emu_out_of_memory(qp->pe->dev);
	return true;
}

static bool
connect_qp(struct pe_qp *qp, enum irdma_qp_state state, const void *context)
{
	uint64_t retries = irdma_get(context, IRDMAQPC_REXMIT_THRESH);
	struct eng_roce_sending sending = {.psn = irdma_get(context, IRDMAQPC_PSNNXT),
					   .ack_timeout = ACK_TIMEOUT,
					   .retry_count = retries,
					   .rnr_retry = irdma_get(context, IRDMAQPC_RNRNAK_THRESH)};

	roce_qp(qp)->qs_handle = irdma_get(context, IRDMAQPC_QSHANDLE);
	if (!is_scheduled(qp) || (state == IRDMA_QP_STATE_RTR && !start_receiving(qp, context)))
		return false;
	qp->engine.qkey = irdma_get(context, IRDMAQPC_QKEY);
	if (state == IRDMA_QP_STATE_RTR)
		return true;
	if (irdma_get(context, IRDMAQPC_PSNUNA) != sending.psn ||
	    irdma_get(context, IRDMAQPC_PSNMAX) != sending.psn)
		return PE_REFUSE(qp->pe, "QP %u starts with PSNNXT, PSNUNA and PSNMAX apart",
				 qp->id);
	qp->engine.initiator_depth = irdma_get(context, IRDMAQPC_ORDSIZE);
	eng_roce_start_sending(&roce_qp(qp)->link, &sending);
	return true;
}

static bool
may_move(enum irdma_qp_state from, enum irdma_qp_state to)
{
	switch (to) {
	case IRDMA_QP_STATE_IDLE:
	case IRDMA_QP_STATE_RTR:
		return from == IRDMA_QP_STATE_IDLE;
	case IRDMA_QP_STATE_RTS:
		return from != IRDMA_QP_STATE_IDLE && from != IRDMA_QP_STATE_ERROR;
	case IRDMA_QP_STATE_SQD:
		return from == IRDMA_QP_STATE_RTS;
	default:
		return to == IRDMA_QP_STATE_ERROR;
	}
}

static bool
modify_qp(struct pe *pe, struct pe_command *command)
{
	enum irdma_qp_state state = irdma_get(command->wqe, IRDMA_CQPSQ_QP_NEXTIWSTATE);
	struct pe_qp *qp = pe_modified_qp(pe, command);

	if (qp == NULL)
		return false;
	if (!may_move(qp->state, state))
		return PE_REFUSE(pe, "QP %u cannot go from state %u to %u", qp->id, qp->state,
				 state);
	/* One that an error has stopped follows software, which has yet to read the AE. */
	if ((state == IRDMA_QP_STATE_RTR || state == IRDMA_QP_STATE_RTS) && !qp->stopped &&
	    !connect_qp(qp, state, command->context))
		return false;
	qp->state = state;
	qp->draining = state == IRDMA_QP_STATE_SQD;
	if (state == IRDMA_QP_STATE_ERROR)
		pe_stop_qp(qp);
	pe_fetch_sends(qp);
	return true;
}

static void
release_qp(struct pe_qp *qp)
{
	eng_roce_fini(&roce_qp(qp)->link);
}

static void
describe_receive(struct pe_qp *qp, const struct rnic_wc *wc, uint8_t *cqe)
{
	const struct rnic_ib_packet *packet = e810_rdma_of(qp->pe)->arriving;
	uint8_t *more = cqe + IRDMA_CQE_SIZE;
	struct rnic_eth eth;

	irdma_put(cqe, IRDMACQ_OP, rnic_ib_bth(packet)->opcode);
	if (qp->type != IRDMA_QP_TYPE_ROCE_UD)
		return;
	irdma_put(cqe, IRDMACQ_UDSRCQPN, wc->src_qp_num);
	irdma_put(cqe, IRDMACQ_IPV4, packet->layout.framing == RNIC_IB_OVER_IPV4);
	if (!roce_qp(qp)->reports_sender)
		return;
	irdma_put(cqe, IRDMA_CQ_EXTCQE, 1);
	irdma_put(more, IRDMA_CQ_UDVLANVALID,
		  rnic_eth_parse(packet->frame, packet->length, &eth) > RNIC_ETH_SIZE);
	irdma_put(more, IRDMA_CQ_UDVLAN, eth.vlan_tci);
	irdma_put(more, IRDMA_CQ_UDSMACVALID, 1);
	irdma_reverse(more + IRDMA_FIRST_BIT(IRDMA_CQ_UDSMAC) / CHAR_BIT, eth.src, RNIC_MAC_SIZE);
}

static void
count(struct e810_rdma *rdma, const struct rnic_ib_packet *packet, size_t ip4_at, size_t ip6_at)
{
	uint8_t *pair =
		rdma->statistics + (packet->layout.framing == RNIC_IB_OVER_IPV4 ? ip4_at : ip6_at);

	irdma_put(pair, IRDMA_U64(0),
		  irdma_get(pair, IRDMA_U64(0)) + packet->length - packet->layout.network);
	irdma_put(pair, IRDMA_U64(8), irdma_get(pair, IRDMA_U64(8)) + 1);
}

static bool
query_features(struct pe *pe, struct pe_command *command)
{
	uint8_t features[FEATURES][sizeof(uint64_t)] = {0};

	if (irdma_get(command->wqe, IRDMA_CQPSQ_BUFSIZE) < sizeof(features))
		return PE_REFUSE(pe, "the buffer of QUERY_RDMA_FEATURES is too short");
	irdma_put(features[0], IRDMA_FW_VER_MAJOR, FIRMWARE_MAJOR);
	irdma_put(features[0], IRDMA_FW_VER_MINOR, FIRMWARE_MINOR);
	irdma_put(features[0], IRDMA_FEATURE_CNT, FEATURES);
	irdma_put(features[1], IRDMA_FEATURE_TYPE, IRDMA_HW_VERSION_INFO);
	return emu_dma_write(pe->dev, irdma_get(command->wqe, IRDMA_CQPSQ_PBUFADDR), features,
			     sizeof(features)) == 0;
}

static bool
gather_statistics(struct pe *pe, struct pe_command *command)
{
	return emu_dma_write(pe->dev, irdma_get(command->wqe, IRDMA_CQPSQ_PBUFADDR),
			     e810_rdma_of(pe)->statistics, IRDMA_GATHER_STATS_BUF_SIZE) == 0;
}

/* One for the card itself never reaches the port. */
static void
send_frame(struct eng_roce_wire *wire, void *bytes, size_t length)
{
	struct e810_rdma *rdma = container_of(wire, struct e810_rdma, wire);
	struct intel *card = intel_of(&rdma->pe);
	struct rnic_ib_packet packet;
	struct e810_frame *frame;

	if (rnic_roce_parse(bytes, length, &packet) == RNIC_IB_PARSED)
		count(rdma, &packet, STATS_IP4_TX, STATS_IP6_TX);
	if (memcmp(bytes, RTE_PTR_ADD(bytes, RNIC_MAC_SIZE), RNIC_MAC_SIZE) == 0) {
		frame = emu_alloc(card->dev, sizeof(*frame) + length);
		frame->length = length;
		memcpy(frame->bytes, bytes, length);
		STAILQ_INSERT_TAIL(&rdma->looped, frame, link);
	} else if (length + INTEL_FCS_SIZE > card->board.max_frame) {
		emu_fault(card->dev, "a RoCE frame of %zu bytes is longer than SET_MAC_CFG allows",
			  length);
	} else if (intel_has_link(card) && !card->chip->halted) {
		lan_send(card->lan, bytes, length);
	}
}

static bool
take_frame(struct e810_rdma *rdma, uint8_t *frame, size_t length)
{
	struct rnic_ib_packet packet;
	enum rnic_ib_verdict verdict = rnic_roce_parse(frame, length, &packet);
	struct pe_qp *qp;

	if (verdict != RNIC_IB_PARSED)
		return verdict != RNIC_IB_FOREIGN;
	count(rdma, &packet, STATS_IP4_RX, STATS_IP6_RX);
	qp = rnic_ib_dest_qp(&packet) < PE_QPS ? rdma->pe.qps[rnic_ib_dest_qp(&packet)] : NULL;
	if (qp == NULL)
		return true;
	if (rnic_ib_opcodes[rnic_ib_bth(&packet)->opcode].traits &
	    (RNIC_IB_IS_SEND | RNIC_IB_HAS_IMM))
		pe_offer_receive(qp);
	rdma->arriving = &packet;
	eng_roce_input(&rdma->wire.port, &roce_qp(qp)->link, &packet);
	rdma->arriving = NULL;
	pe_check_receive(qp);
	return true;
}

bool
e810_roce_receive(struct e810_rdma *rdma, const uint8_t *frame, size_t length)
{
	uint8_t copy[LAN_MAX_FRAME];

	return take_frame(rdma, memcpy(copy, frame, length), length);
}

/* Input comes before the timers, so that a card which has been kept waiting finds its ACKs. */
bool
e810_run_rdma(struct pe *pe)
{
	struct e810_rdma *rdma = e810_rdma_of(pe);
	struct rnic_loop *loop = emu_loop(pe->dev);
	struct e810_frame *frame;
	bool busy;

	for (int i = 0; i < LOOP_BURST && (frame = STAILQ_FIRST(&rdma->looped)) != NULL; i++) {
		STAILQ_REMOVE_HEAD(&rdma->looped, link);
		take_frame(rdma, frame->bytes, frame->length);
		free(frame);
	}
	eng_roce_flush(&rdma->wire.port);
	if (STAILQ_EMPTY(&rdma->looped))
		eng_worker_tick(&pe->worker, rnic_now_ns());
	busy = pe_run(pe);
	if (rnic_timers_next(&pe->worker.timers) != RNIC_NEVER)
		rnic_loop_set_timer(loop, &rdma->wake, rnic_timers_next(&pe->worker.timers));
	return busy || !STAILQ_EMPTY(&rdma->looped);
}

/* The loop gives the card a turn after any timer. */
static void
wake(struct rnic_timer *timer __rte_unused)
{
}

/* The model has no iWARP mode. */
static bool
accepts_cqp(struct pe *pe, const void *context)
{
	if (!e810_of(intel_of(pe))->has_package)
		return PE_REFUSE(pe, "the CQP is created before DOWNLOAD_PKG");
	return irdma_get(context, IRDMA_CQPHC_PROTOCOL_USED) == IRDMA_ROCE_PROTOCOL_ONLY;
}

static const struct pe_generation generation_2 = {
	.version = IRDMA_CQPHC_HW_MAJVER_GEN_2,
	.qp_size = sizeof(struct e810_qp),
	.max_inline = ICRDMA_MAX_INLINE,
	.stag_pdid = ICRDMA_CQPSQ_STAG_PDID,
	.cq_cqid = ICRDMA_CQPSQ_CQ_CQID,
	.cq_ceqid = ICRDMA_CQPSQ_CQ_CEQID,
	.sq_chunk = ICRDMA_SQ_CHUNK,
	.frag_len = IRDMAQPSQ_FRAG_LEN,
	.frag_stag = IRDMAQPSQ_FRAG_STAG,
	.commands[IRDMA_CQP_OP_MODIFY_QP] = {modify_qp, PE_HAS_CCQ},
	.commands[IRDMA_CQP_OP_QUERY_RDMA_FEATURES] = {query_features, PE_HAS_CQP},
	.commands[IRDMA_CQP_OP_WORK_SCHED_NODE] = {e810_manage_ws_node, PE_HAS_CCQ},
	.commands[IRDMA_CQP_OP_GATHER_STATS] = {gather_statistics, PE_HAS_CCQ},
	.commands[IRDMA_CQP_OP_CREATE_ADDR_HANDLE] = {manage_ah, PE_HAS_CCQ},
	.commands[IRDMA_CQP_OP_MODIFY_ADDR_HANDLE] = {manage_ah, PE_HAS_CCQ},
	.commands[IRDMA_CQP_OP_DESTROY_ADDR_HANDLE] = {manage_ah, PE_HAS_CCQ},
	.layouts = e810_cqp_layouts,
	.qp_context = e810_qp_context,
	.accepts_cqp = accepts_cqp,
	.interrupt = intel_pe_interrupt,
	.closed = pe_report_error,
	.release = release_qp,
	.may_send = may_send,
	.quanta = e810_wqe_quanta,
	.decode = e810_decode_wqe,
	.describe_receive = describe_receive,
};

struct pe *
e810_start_rdma(struct intel *card)
{
	struct e810_rdma *rdma = emu_alloc(card->dev, sizeof(*rdma));

	rdma->wake.expired = wake;
	STAILQ_INIT(&rdma->looped);
	pe_init(&rdma->pe, card->dev, &card->injector, &generation_2);
	eng_roce_wire_init(&rdma->wire, &rdma->pe.worker, send_frame);
	rdma->wire.port.clock = rnic_now_ns;
	return &rdma->pe;
}

void
e810_stop_rdma(struct pe *pe)
{
	struct e810_rdma *rdma = e810_rdma_of(pe);

	pe_fini(pe);
	rnic_loop_cancel_timer(emu_loop(pe->dev), &rdma->wake);
	for (struct e810_frame *frame = STAILQ_FIRST(&rdma->looped), *next; frame; frame = next) {
		next = STAILQ_NEXT(frame, link);
		free(frame);
	}
	free(rdma);
}
