/* SPDX-License-Identifier: BSD-3-Clause
 * A network of engines on a virtual clock: nodes with the RoCE link, joined by one switch.
 *
 * Nothing here uses cmocka, so that the fuzz target can share it. A misuse aborts.
 */

#ifndef TEST_ROCE_SIM_H
#define TEST_ROCE_SIM_H

#include "engine/link.h"
#include "engine/roce/roce.h"

#define SIM_MAX_NODES 10
#define SIM_MAX_QPS   8
#define SIM_MEMORY    (1U << 20)
#define SIM_KEY       0x1234U
#define SIM_BASE      UINT64_C(0x7000000000) /* where a node's region starts */
#define SIM_QKEY      0x11223344U
#define SIM_DEPTH     256
#define SIM_LOG_SIZE  4096

struct sim_qp {
	struct eng_qp eng;
	struct eng_roce link;
	struct sim_node *node;
	struct sim_qp *peer;
	struct eng_closure closure;
	unsigned int last_wqes;
};

/* Its memory is reached through callbacks, as an emulated card's is. */
struct sim_node {
	struct sim *sim;
	struct eng eng;
	struct eng_worker worker;
	struct eng_cq cq;
	struct sim_qp qps[SIM_MAX_QPS];
	unsigned int qp_count;
	uint64_t uplink_free, downlink_free; /* when each has sent all that is queued */
	uint64_t last_arrival;               /* of its frames at the switch */
	uint8_t *memory;
	struct eng_roce_wire wire;
};

/* A frame that a node has sent. */
struct sim_record {
	uint64_t time;
	struct sim_node *from;
	uint8_t opcode, flags, syndrome;
	uint32_t psn;
	uint32_t length;       /* of the payload */
	struct rnic_reth reth; /* in host byte order */
	uint64_t atomic_result;
};

/* Zero means the default, or none. */
struct sim_conf {
	uint32_t mtu;      /* 1024 */
	uint32_t memory;   /* of each node: SIM_MEMORY */
	uint32_t gbit;     /* of every link: 10 */
	uint64_t delay_ns; /* one way: 5 us */
	uint32_t queue;    /* the bytes that a switch port holds; no limit */
	uint32_t mark_at;  /* the queue from which it sets ECN's mark */
	/* Of a million frames */
	uint32_t drops, repeats, delays, corruptions;
	uint64_t seed;
	bool ipv6, infiniband, global;
	uint16_t vlan;
};

struct sim {
	struct sim_conf conf;
	uint64_t now;
	struct rnic_timers frames;
	struct sim_node *nodes[SIM_MAX_NODES];
	unsigned int node_count;
	uint64_t switch_drops;
	/* Optional: sees each frame first, and returns false to lose it. */
	bool (*filter)(struct sim *sim, const struct sim_record *record,
		       const struct rnic_ib_packet *packet);
	/* Optional: the program, called whenever something has happened. */
	void (*step)(struct sim *sim);
	void *context;
	struct sim_record log[SIM_LOG_SIZE]; /* the first frames */
	unsigned int logged;
};

/* Both ends get the same. */
struct sim_pair_conf {
	enum rnic_qp_type type;
	struct eng_roce_sending sending;
	uint8_t rnr_timer;
	uint32_t read_depth;
	struct eng_rq *srq; /* of the second node's end only; or NULL */
};

#define SIM_PAIR_DEFAULTS ((struct sim_pair_conf){RNIC_QP_RC, {0x123456, 16, 7, 7}, 6, 16})

struct sim *sim_create(const struct sim_conf *conf, unsigned int nodes);
void sim_destroy(struct sim *sim);
uint32_t sim_random(struct sim *sim, uint32_t bound);

struct rnic_ib_path sim_path(const struct sim_node *from, const struct sim_node *to);
/* Makes a QP on each node and connects them. Returns that of `a`. */
struct sim_qp *sim_connect(struct sim_node *a, struct sim_node *b, struct sim_pair_conf conf);

/* Runs for that long, or until nothing is left to happen. Returns whether something is left. */
bool sim_run(struct sim *sim, uint64_t ns);
/* Hands a node a frame now. */
void sim_deliver(struct sim_node *node, void *frame, size_t length);
/* A packet as if from the QP's peer, unsealed. `rest` is what follows the BTH, padding included. */
struct rnic_ib_packet sim_compose(const struct sim_qp *to, uint8_t opcode, uint32_t psn,
				  const void *rest, size_t length, uint8_t *frame);
/* Hands the QP such a packet. */
void sim_inject(struct sim_qp *to, uint8_t opcode, uint32_t psn, const void *rest, size_t length);

static inline struct rnic_sge
sim_buf(uint32_t offset, uint32_t length)
{
	return (struct rnic_sge){(void *)(uintptr_t)(SIM_BASE + offset), length, SIM_KEY};
}

/* A signalled request between the same offset at both ends. An atomic adds 1. */
struct rnic_wr sim_wr(uint64_t id, enum rnic_opcode opcode, uint32_t offset, uint32_t length);
void sim_post(struct sim_qp *qp, struct rnic_wr wr);
void sim_post_recv(struct sim_qp *qp, uint64_t id, uint32_t offset, uint32_t length);
void sim_fill(uint8_t *bytes, size_t length, uint64_t seed);

#endif
