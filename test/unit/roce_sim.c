/* SPDX-License-Identifier: BSD-3-Clause
 * The simulated network. A frame in flight is a timer.
 */

#include "roce_sim.h"

#include <stdlib.h>

#include <rte_common.h>

#include "base/addr.h"
#include "wire/roce_fields.h"

#define FIRST_QP_NUM  16
#define WIRE_OVERHEAD 24 /* the preamble, the FCS and the gap */
#define TX_RING_NS    (200 * RNIC_NS_PER_US)

#define MUST(condition) \
	((condition) ? (void)0 : (fprintf(stderr, "not so: %s\n", #condition), abort()))

struct frame {
	struct rnic_timer timer;
	struct sim_node *to;
	size_t length;
	uint8_t bytes[];
};

static uint64_t
next_random(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return *state >> 32;
}

uint32_t
sim_random(struct sim *sim, uint32_t bound)
{
	return (uint32_t)(next_random(&sim->conf.seed) * bound >> 32);
}

void
sim_fill(uint8_t *bytes, size_t length, uint64_t seed)
{
	for (size_t i = 0; i < length; i++)
		bytes[i] = (uint8_t)(next_random(&seed) >> 24);
}

static bool
happens(struct sim *sim, uint32_t per_million)
{
	return per_million && sim_random(sim, 1000000) < per_million;
}

static bool
parse(const struct sim *sim, void *frame, size_t length, struct rnic_ib_packet *packet)
{
	return (sim->conf.infiniband ? rnic_lrh_parse : rnic_roce_parse)(frame, length, packet) ==
	       RNIC_IB_PARSED;
}

void
sim_deliver(struct sim_node *node, void *frame, size_t length)
{
	struct rnic_ib_packet packet;

	node->worker.now = node->sim->now;
	if (!parse(node->sim, frame, length, &packet))
		return;
	for (struct sim_qp *qp = node->qps; qp < node->qps + node->qp_count; qp++)
		if (qp->eng.conf.num == rnic_ib_dest_qp(&packet))
			eng_roce_input(&node->wire.port, &qp->link, &packet);
	eng_roce_flush(&node->wire.port);
}

static void
arrive(struct rnic_timer *timer)
{
	struct frame *frame = container_of(timer, struct frame, timer);

	sim_deliver(frame->to, frame->bytes, frame->length);
	free(frame);
}

static uint64_t
wire_time(const struct sim *sim, size_t bytes)
{
	return bytes * 8 / sim->conf.gbit;
}

static void
mark(struct frame *frame)
{
	struct rnic_ib_packet packet;
	uint8_t *ip;

	if (rnic_roce_parse(frame->bytes, frame->length, &packet) != RNIC_IB_PARSED)
		return;
	ip = frame->bytes + packet.layout.network;
	if (packet.layout.framing == RNIC_IB_OVER_IPV6) {
		ip[1] |= (ip[1] & RNIC_ECN_CAPABLE << 4) >> 1;
		return;
	}
	ip[IPV4_TOS] |= (ip[IPV4_TOS] & RNIC_ECN_CAPABLE) >> 1;
	rnic_put_be16(ip + IPV4_CHECKSUM, 0);
	rnic_put_be16(ip + IPV4_CHECKSUM, (uint16_t)~rnic_inet_sum(0, ip, RNIC_IPV4_SIZE));
}

static void
reach_switch(struct rnic_timer *timer)
{
	struct frame *frame = container_of(timer, struct frame, timer);
	struct sim *sim = frame->to->sim;
	uint64_t start = RTE_MAX(sim->now, frame->to->downlink_free), late = 0;

	if (sim->conf.queue && start - sim->now > wire_time(sim, sim->conf.queue)) {
		sim->switch_drops++;
		free(frame);
		return;
	}
	if (sim->conf.mark_at && start - sim->now >= wire_time(sim, sim->conf.mark_at))
		mark(frame);
	if (happens(sim, sim->conf.corruptions))
		frame->bytes[sim_random(sim, frame->length)] ^= 1 << sim_random(sim, 8);
	if (happens(sim, sim->conf.delays))
		late = sim_random(sim, 20 * sim->conf.delay_ns);
	frame->to->downlink_free = start + wire_time(sim, frame->length + WIRE_OVERHEAD);
	timer->expired = arrive;
	rnic_timer_set(&sim->frames, timer,
		       frame->to->downlink_free + sim->conf.delay_ns / 2 + late);
}

static struct sim_record
describe(struct sim_node *from, const struct rnic_ib_packet *packet)
{
	const struct rnic_bth *bth = rnic_ib_bth(packet);
	const struct rnic_reth *reth = (const struct rnic_reth *)(bth + 1);
	const uint8_t *extra = (const uint8_t *)(bth + 1);
	struct rnic_ib_opcode_info info = rnic_ib_opcodes[bth->opcode];
	struct sim_record record = {from->sim->now, from, bth->opcode, bth->flags};

	record.psn = be32toh(bth->psn) & RNIC_IB_24_BITS;
	record.length = packet->length - packet->layout.bth - sizeof(*bth) - info.extra_size -
			RNIC_ICRC_SIZE - ((bth->flags & RNIC_BTH_PAD_MASK) >> RNIC_BTH_PAD_SHIFT);
	if (info.traits & RNIC_IB_HAS_AETH)
		record.syndrome = extra[0];
	if (bth->opcode == RNIC_IB_ATOMIC_ACK)
		record.atomic_result = rnic_get_be64(extra + RNIC_AETH_SIZE);
	if (bth->opcode == RNIC_IB_READ_REQUEST)
		record.reth = (struct rnic_reth){be64toh(reth->addr), be32toh(reth->rkey),
						 be32toh(reth->length)};
	return record;
}

static void
send_frame(struct eng_roce_wire *wire, void *bytes, size_t length)
{
	struct sim_node *from = container_of(wire, struct sim_node, wire);
	struct sim *sim = from->sim;
	struct rnic_ib_packet packet;
	struct sim_record record;
	uint32_t jitter;
	/* A node's number is the last byte of its LID and of its MAC address, less one. */
	unsigned int to = ((uint8_t *)bytes)[sim->conf.infiniband ? LRH_DST_LID + 1 : 5] - 1;

	MUST(parse(sim, bytes, length, &packet) && packet.length == length &&
	     rnic_ib_verify(&packet));
	record = describe(from, &packet);
	if (sim->logged < SIM_LOG_SIZE)
		sim->log[sim->logged++] = record;
	from->uplink_free =
		RTE_MAX(sim->now, from->uplink_free) + wire_time(sim, length + WIRE_OVERHEAD);
	/* With no jitter, one sender's frames would always be the first to reach a freed slot. */
	jitter = sim_random(sim, wire_time(sim, length));
	from->last_arrival = RTE_MAX(from->last_arrival + 1,
				     from->uplink_free + sim->conf.delay_ns / 2 + jitter);
	if ((sim->filter && !sim->filter(sim, &record, &packet)) || happens(sim, sim->conf.drops))
		return;
	for (int copies = 1 + happens(sim, sim->conf.repeats); copies > 0; copies--) {
		struct frame *frame = malloc(sizeof(*frame) + length);

		MUST(frame && to < sim->node_count);
		*frame = (struct frame){{reach_switch}, sim->nodes[to], length};
		memcpy(frame->bytes, bytes, length);
		rnic_timer_set(&sim->frames, &frame->timer, from->last_arrival);
	}
}

/* A node's transmit ring fills up, as a port's does. */
static unsigned int
reserve(struct eng_roce_port *port, bool urgent)
{
	struct sim_node *node = container_of(port, struct sim_node, wire.port);

	return urgent || node->uplink_free < node->sim->now + TX_RING_NS ? ENG_ROCE_BURST : 0;
}

static int
read_memory(const struct eng_region *region, uint64_t offset, void *to, size_t length)
{
	memcpy(to, (uint8_t *)region->context + offset, length);
	return 0;
}

static int
write_memory(const struct eng_region *region, uint64_t offset, const void *from, size_t length)
{
	memcpy((uint8_t *)region->context + offset, from, length);
	return 0;
}

static void
closed(struct eng_qp *qp, const struct eng_closure *why)
{
	container_of(qp, struct sim_qp, eng)->closure = *why;
}

static void
last_wqe(struct eng_qp *qp)
{
	container_of(qp, struct sim_qp, eng)->last_wqes++;
}

static struct sim_node *
create_node(struct sim *sim)
{
	static const struct eng_ops ops = {read_memory, write_memory, closed, .last_wqe = last_wqe};
	struct sim_node *node = calloc(1, sizeof(*node));

	MUST(node && (node->memory = calloc(1, sim->conf.memory)));
	MUST(eng_init(&node->eng, &ops, 256) == 0 && eng_cq_init(&node->cq, 4 * SIM_DEPTH) == 0);
	node->sim = sim;
	eng_region_add(&node->eng, &(struct eng_region){.start = SIM_BASE,
							.length = sim->conf.memory,
							.access = UINT32_MAX,
							.key = SIM_KEY,
							.context = node->memory});
	eng_worker_init(&node->worker);
	eng_roce_wire_init(&node->wire, &node->worker, send_frame);
	node->wire.port.reserve = reserve;
	return node;
}

struct sim *
sim_create(const struct sim_conf *conf, unsigned int nodes)
{
	struct sim *sim = calloc(1, sizeof(*sim));

	MUST(sim && nodes <= SIM_MAX_NODES);
	sim->conf = *conf;
	sim->conf.mtu = conf->mtu ?: 1024;
	sim->conf.memory = conf->memory ?: SIM_MEMORY;
	sim->conf.gbit = conf->gbit ?: 10;
	sim->conf.delay_ns = conf->delay_ns ?: 5 * RNIC_NS_PER_US;
	while (sim->node_count < nodes)
		sim->nodes[sim->node_count++] = create_node(sim);
	return sim;
}

void
sim_destroy(struct sim *sim)
{
	for (unsigned int i = 0; i < sim->node_count; i++) {
		struct sim_node *node = sim->nodes[i];

		for (struct sim_qp *qp = node->qps; qp < node->qps + node->qp_count; qp++) {
			eng_qp_fini(&qp->eng);
			eng_roce_fini(&qp->link);
		}
		MUST(!node->worker.timers.earliest);
	}
	for (struct rnic_timer *timer; (timer = sim->frames.earliest);) {
		rnic_timer_cancel(&sim->frames, timer);
		free(container_of(timer, struct frame, timer));
	}
	for (unsigned int i = 0; i < sim->node_count; i++) {
		eng_cq_fini(&sim->nodes[i]->cq);
		eng_fini(&sim->nodes[i]->eng);
		free(sim->nodes[i]->memory);
		free(sim->nodes[i]);
	}
	free(sim);
}

static void
address(const struct sim_node *node, struct rnic_addr *ip, uint8_t mac[RNIC_MAC_SIZE],
	uint16_t *lid)
{
	const struct sim *sim = node->sim;

	for (*lid = 1; sim->nodes[*lid - 1] != node; ++*lid)
		;
	MUST(rnic_addr_parse(sim->conf.ipv6 || sim->conf.infiniband ? "2001:db8::" : "192.0.2.0",
			     ip) == 0);
	mac[0] = 2;
	ip->ip[15] = mac[5] = (uint8_t)*lid;
}

struct rnic_ib_path
sim_path(const struct sim_node *from, const struct sim_node *to)
{
	const struct sim_conf *conf = &from->sim->conf;
	struct rnic_ib_path path = {
		.infiniband = conf->infiniband,
		.global = conf->global,
		.pkey = RNIC_IB_DEFAULT_PKEY,
		.hop_limit = RNIC_IB_HOP_LIMIT,
		.flow_label = 0x12345,
		.vlan_tci = conf->vlan,
		.sl = 3,
	};

	address(from, &path.src, path.src_mac, &path.src_lid);
	address(to, &path.dst, path.dst_mac, &path.dst_lid);
	return path;
}

static struct sim_qp *
create_qp(struct sim_node *node, const struct sim_pair_conf *conf)
{
	struct sim_qp *qp = &node->qps[node->qp_count];
	struct eng_qp_conf eng_conf = {
		.worker = &node->worker,
		.send_cq = &node->cq,
		.recv_cq = &node->cq,
		.srq = node == node->sim->nodes[1] ? conf->srq : NULL,
		.type = conf->type,
		.num = FIRST_QP_NUM + node->qp_count++,
		.send_depth = SIM_DEPTH,
		.recv_depth = SIM_DEPTH,
	};

	MUST(node->qp_count <= SIM_MAX_QPS && eng_qp_init(&node->eng, &qp->eng, &eng_conf) == 0);
	qp->node = node;
	qp->eng.initiator_depth = qp->eng.responder_depth = conf->read_depth;
	qp->eng.qkey = SIM_QKEY;
	return qp;
}

static void
start(struct sim_qp *qp, struct sim_qp *peer, const struct sim_pair_conf *conf)
{
	struct eng_roce_conf link = {
		.port = &qp->node->wire.port,
		.path = sim_path(qp->node, peer->node),
		.peer_qp_num = peer->eng.conf.num,
		.recv_psn = conf->sending.psn,
		.mtu = qp->node->sim->conf.mtu,
		.rnr_timer = conf->rnr_timer,
	};

	qp->peer = peer;
	MUST(eng_roce_start(&qp->link, &qp->eng, &link) == 0);
	eng_roce_start_sending(&qp->link, &conf->sending);
}

struct sim_qp *
sim_connect(struct sim_node *a, struct sim_node *b, struct sim_pair_conf conf)
{
	struct sim_qp *ours = create_qp(a, &conf), *theirs = create_qp(b, &conf);

	start(ours, theirs, &conf);
	start(theirs, ours, &conf);
	return ours;
}

/* Does all that is due now, and returns when more will be. */
static uint64_t
settle(struct sim *sim)
{
	uint64_t next = RNIC_NEVER;

	rnic_timers_run(&sim->frames, sim->now);
	for (unsigned int i = 0; i < sim->node_count; i++)
		eng_worker_tick(&sim->nodes[i]->worker, sim->now);
	if (sim->step)
		sim->step(sim);
	for (unsigned int i = 0; i < sim->node_count; i++) {
		struct eng_worker *worker = &sim->nodes[i]->worker;
		bool ran = eng_worker_has_work(worker);

		while (eng_worker_has_work(worker))
			eng_worker_run(worker);
		/* The program has yet to see what that did. */
		next = RTE_MIN(next, ran ? sim->now + 1 : rnic_timers_next(&worker->timers));
	}
	return RTE_MIN(next, rnic_timers_next(&sim->frames));
}

bool
sim_run(struct sim *sim, uint64_t ns)
{
	uint64_t end = sim->now + ns, next;

	while ((next = settle(sim)) <= end)
		sim->now = RTE_MAX(sim->now, next);
	if (next != RNIC_NEVER)
		sim->now = end;
	return next != RNIC_NEVER;
}

struct rnic_ib_packet
sim_compose(const struct sim_qp *to, uint8_t opcode, uint32_t psn, const void *rest, size_t length,
	    uint8_t *frame)
{
	const struct rnic_ib_path path = sim_path(to->peer->node, to->node);
	struct rnic_ib_template template;
	struct rnic_ib_packet packet;

	rnic_ib_template_init(&template, &path, to->eng.conf.num);
	packet = (struct rnic_ib_packet){frame, template.layout,
					 template.layout.bth + sizeof(struct rnic_bth) + length +
						 RNIC_ICRC_SIZE};
	memcpy(frame, template.bytes, sizeof(template.bytes));
	rnic_ib_bth(&packet)->opcode = opcode;
	rnic_ib_bth(&packet)->psn = htobe32((psn & RNIC_IB_24_BITS) | RNIC_BTH_ACK_REQUEST);
	memcpy(rnic_ib_bth(&packet) + 1, rest, length);
	return packet;
}

void
sim_inject(struct sim_qp *to, uint8_t opcode, uint32_t psn, const void *rest, size_t length)
{
	uint8_t frame[RNIC_IB_FRAME_ROOM(2 * RNIC_IB_MAX_MTU)];
	struct rnic_ib_packet packet = sim_compose(to, opcode, psn, rest, length, frame);

	rnic_ib_seal(&packet, 1);
	sim_deliver(to->node, frame, packet.length);
}

struct rnic_wr
sim_wr(uint64_t id, enum rnic_opcode opcode, uint32_t offset, uint32_t length)
{
	return (struct rnic_wr){
		.id = id,
		.opcode = opcode,
		.flags = RNIC_WR_SIGNALED,
		.imm = (uint32_t)id,
		.sge = sim_buf(offset, length),
		.remote_addr = SIM_BASE + offset,
		.rkey = SIM_KEY,
		.compare_add = 1,
	};
}

void
sim_post(struct sim_qp *qp, struct rnic_wr wr)
{
	MUST(eng_sq_post(&qp->eng, &wr, 1) == 1);
}

void
sim_post_recv(struct sim_qp *qp, uint64_t id, uint32_t offset, uint32_t length)
{
	MUST(eng_rq_post(&qp->eng, &(struct rnic_recv_wr){id, {sim_buf(offset, length)}}, 1) == 1);
}
