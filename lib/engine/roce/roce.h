/* SPDX-License-Identifier: BSD-3-Clause
 * The engine's RoCE link: the InfiniBand transport (RC, UC and UD) in RoCEv2 or InfiniBand frames.
 *
 * Each worker has a port, through which its frames leave. Each QP has a struct eng_roce. The caller
 * embeds both, and
 *
 *   starts a QP          eng_roce_start() at RTR, eng_roce_start_sending() at RTS
 *   for each frame       rnic_roce_parse() or rnic_lrh_parse(), finds the QP by rnic_ib_dest_qp(),
 *                        and calls eng_roce_input()
 *   after a batch        eng_roce_flush(), which sends one ACK for the batch to each QP
 *   in its loop          eng_worker_tick() and eng_worker_run(); it may sleep until
 *                        rnic_timers_next() of the worker's timers
 *   ends a QP            eng_qp_close() or eng_qp_fini(), then eng_roce_fini()
 *
 * Which MAC addresses, VLANs and LIDs are its own is the caller's to decide, and so is looping a
 * frame back to another of its QPs; that must wait until the call that sent the frame has returned.
 * So is keeping from UC and UD the opcodes that they lack, with the QP's `opcodes`.
 * QP0 and QP1 are UD QPs with those numbers. QP0 checks neither Q_Key nor P_Key.
 */

#ifndef RNIC_ENGINE_ROCE_H
#define RNIC_ENGINE_ROCE_H

#include "congestion.h"
#include "engine/engine.h"
#include "wire/roce.h"

#define ENG_ROCE_BURST RNIC_IB_MAX_BURST

/* Why a received frame was of no use. */
enum eng_roce_drop {
	ENG_ROCE_DROP_MALFORMED,
	ENG_ROCE_DROP_CHECKSUM, /* the ICRC or IPv4's */
	ENG_ROCE_DROP_NO_QP,    /* unknown, not yet connected, or closed */
	ENG_ROCE_DROP_SENDER,   /* not the QP's peer */
	ENG_ROCE_DROP_PKEY,
	ENG_ROCE_DROP_QKEY,
	ENG_ROCE_DROP_OPCODE,
	ENG_ROCE_DROP_SEQUENCE,
	ENG_ROCE_DROP_DUPLICATE,
	ENG_ROCE_DROP_NO_RECEIVE,
	ENG_ROCE_DROP_TOO_LONG,
	ENG_ROCE_DROP_ACCESS,
	ENG_ROCE_DROP_INVALID,
	ENG_ROCE_DROPS,
};

/* What has happened on a QP. */
enum eng_roce_count {
	ENG_ROCE_TX_PACKETS,
	ENG_ROCE_RX_PACKETS,
	ENG_ROCE_RX_DROPPED,
	ENG_ROCE_RETRY_NAK,
	ENG_ROCE_RETRY_LOST_RESPONSE,
	ENG_ROCE_RETRY_PROBE,
	ENG_ROCE_RETRY_TIMEOUT,
	ENG_ROCE_RETRY_RNR,
	ENG_ROCE_TX_NAKS,
	ENG_ROCE_TX_RNR_NAKS,
	ENG_ROCE_RX_ECN_MARKS,
	ENG_ROCE_TX_CNPS,
	ENG_ROCE_RX_CNPS,
	ENG_ROCE_COUNTS,
};

extern const char *const eng_roce_drop_names[ENG_ROCE_DROPS];
extern const char *const eng_roce_count_names[ENG_ROCE_COUNTS];

struct eng_roce_port {
	/* The caller sets these after eng_roce_port_init(). */

	/*
	 * Fills `buffers` and returns their number; 0 while the wire is backed up, which should
	 * rarely stop an `urgent` frame. A frame starts `headroom` bytes into its buffer and may
	 * take RNIC_IB_FRAME_ROOM() of the QP's MTU.
	 */
	unsigned int (*reserve)(struct eng_roce_port *port, bool urgent);
	/* Sends the first `count` of `out`, and takes back all `room` buffers. */
	void (*transmit)(struct eng_roce_port *port);
	/* Optional: the worker's clock, for when `worker->now` may be old. */
	uint64_t (*clock)(void);
	uint32_t headroom;
	/* A UD request's `ah` points this many bytes before its struct rnic_ib_template. */
	uint32_t ah_offset;

	unsigned int count, room;
	void *buffers[ENG_ROCE_BURST];
	struct rnic_ib_packet out[ENG_ROCE_BURST];
	uint64_t drops[ENG_ROCE_DROPS];

	/* The link's own. */
	struct eng_worker *worker;
	struct eng_waiters touched; /* QPs that have had input since the last flush */
	struct eng_waiters blocked; /* QPs that wait for buffers */
	struct rnic_timer unblock;
	bool unblocking;
	uint32_t sent;
	uint64_t patience; /* of the last QP to lose a packet, for those that know no better */
};

/* A port that hands over one frame at a time and is never backed up: for cards and tests. */
struct eng_roce_wire {
	struct eng_roce_port port;
	void (*send)(struct eng_roce_wire *wire, void *frame, size_t length);
	uint8_t storage[ENG_ROCE_BURST][RNIC_IB_FRAME_ROOM(RNIC_IB_MAX_MTU)];
};

/* The QP's `responder_depth`, and for UD its `qkey`, count too. */
struct eng_roce_conf {
	struct eng_roce_port *port;
	struct rnic_ib_path path; /* UD: only `pkey` */
	uint32_t peer_qp_num;
	uint32_t recv_psn;
	uint32_t mtu;
	uint8_t rnr_timer;
};

/* As in struct rnic_conn_param. The QP's `initiator_depth` counts too. */
struct eng_roce_sending {
	uint32_t psn;
	uint8_t ack_timeout, retry_count, rnr_retry;
};

/* The rest is the link's own, but for `counts`. Its PSNs run on past 24 bits. */

/* A place in the send queue. */
struct eng_roce_cursor {
	uint64_t index;
	uint32_t packet; /* within the request; for a READ, within its response */
	uint32_t psn;
};

struct eng_roce_requester {
	struct eng_roce_cursor unacked, next;
	uint32_t fresh_psn; /* the first that has never been sent */
	bool started;
	bool rewound;  /* and nothing has been acknowledged since */
	bool cautious; /* only one packet goes out until then */
	bool rnr_waiting;
	bool progressed; /* in this batch */
	uint8_t retries, rnr_retries, probes;
	struct eng_roce_sending conf;
	uint64_t waiting_since, resent_at;
	struct rnic_timer timer;
	struct eng_window window;
	/* A ring: the PSN after each READ or atomic packet whose answer is not yet whole. */
	uint8_t first_fetch, end_fetch;
	uint16_t fetch_ends[UINT8_MAX + 1];
};

/* The answer to a READ or an atomic. */
struct eng_roce_answer {
	uint64_t value; /* a READ's address, or an atomic's result */
	uint32_t rkey, length;
	uint32_t psn, end_psn;
	uint32_t msn;
	bool atomic, repeat, begun;
};

struct eng_roce_responder {
	uint32_t psn; /* expected */
	uint32_t msn;
	uint16_t message; /* RNIC_IB_IS_SEND or RNIC_IB_IS_WRITE while one is under way */
	uint8_t owed;     /* the syndrome of the ACK or NAK to send, or 0 */
	bool refusing;    /* a NAK covers all until the expected PSN comes */
	uint8_t rnr_timer;
	uint8_t fault, fault_opcode; /* the QP closes once earlier requests are answered */
	uint32_t offset;
	uint32_t write_rkey, write_length;
	uint64_t write_addr;

	/* Two rings of `mask + 1`: answers to send, and the latest atomics' for repeats. */
	struct eng_roce_answer *answers, *atomics;
	uint32_t mask, head, tail, atomic_count;
};

struct eng_roce {
	struct rnic_ib_template template;
	uint8_t service; /* RNIC_IB_RC, RNIC_IB_UC or RNIC_IB_UD */
	uint8_t mtu_shift;
	uint16_t pkey;
	uint32_t mtu;
	struct eng_qp *qp; /* NULL unless it runs */
	struct eng_roce_port *port;
	struct eng_wait touched, blocked;
	struct eng_roce_responder responder;
	struct eng_roce_requester requester;
	struct eng_pacer pacer;
	struct rnic_timer pace;
	uint64_t next_cnp;
	uint64_t counts[ENG_ROCE_COUNTS];
};

void eng_roce_port_init(struct eng_roce_port *port, struct eng_worker *worker);
void eng_roce_wire_init(struct eng_roce_wire *wire, struct eng_worker *worker,
			void (*send)(struct eng_roce_wire *wire, void *frame, size_t length));

/* Makes an idle QP serve its peer. On failure `link` is as if zeroed. */
int eng_roce_start(struct eng_roce *link, struct eng_qp *qp, const struct eng_roce_conf *conf);
/* Lets its own requests go. A later call changes all but the PSN. */
void eng_roce_start_sending(struct eng_roce *link, const struct eng_roce_sending *sending);
/* Once the QP has stopped. Does nothing to a zeroed link. */
void eng_roce_fini(struct eng_roce *link);

/*
 * Takes a packet for the QP, in any state, and returns whether it was intact and from its peer.
 * `link` may be zeroed. The frame must be writable.
 */
bool eng_roce_input(struct eng_roce_port *port, struct eng_roce *link,
		    const struct rnic_ib_packet *packet);

/*
 * The same for a packet and those after it that repeat it, after rnic_ib_verify_burst(). It returns
 * whether any of them was intact and from the peer.
 */
bool eng_roce_input_run(struct eng_roce_port *port, struct eng_roce *link,
			const struct rnic_ib_packet *packets, unsigned int count);

/* Completes, acknowledges and sends what the input since the last call allows. */
void eng_roce_flush(struct eng_roce_port *port);

/* Lets QPs that found no buffers try again, sooner than the port's own timer would. */
void eng_roce_unblock(struct eng_roce_port *port);

void eng_roce_dump(const struct eng_roce *link, FILE *out);

#endif
