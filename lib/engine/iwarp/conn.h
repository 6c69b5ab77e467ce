/* SPDX-License-Identifier: BSD-3-Clause
 * An iWARP connection, as the link's files share it.
 *
 * FPDUs are built in the worker's buffer and written with one system call, and are read into it
 * and checked before a byte is placed. So a CRC always matches what is sent, even if a region
 * changes meanwhile, and a connection holds memory only for what a call left over.
 */

#ifndef RNIC_ENGINE_IWARP_CONN_H
#define RNIC_ENGINE_IWARP_CONN_H

#include "engine/link.h"
#include "iwarp.h"
#include "wire/rdmap.h"

#define IWARP_BATCH      (256U << 10) /* bytes in one system call */
#define IWARP_LONG_BATCH (1U << 20)   /* in one write of a stream that keeps flowing */
#define IWARP_TURN       (1U << 20)   /* in each direction, in one turn of a QP */

/* The start of an FPDU, as a Terminate quotes it. */
#define IWARP_QUOTE_SIZE \
	(MPA_LENGTH_SIZE + sizeof(struct ddp_untagged) + sizeof(struct rdmap_read_request))

struct eng_iwarp_buffers {
	uint8_t tx[IWARP_LONG_BATCH + 2 * MPA_MAX_FPDU];
	uint8_t rx[IWARP_BATCH + MPA_MAX_FPDU];
};

/* Bytes of the stream that wait for the next call. Empty when zeroed. */
struct iwarp_backlog {
	uint8_t *bytes;
	size_t start, end;
};

/* A peer's READ or atomic that awaits its answer. */
struct iwarp_answer {
	bool is_atomic;
	uint32_t sink_stag; /* or the atomic's id */
	uint64_t sink_offset;
	uint32_t key, length;
	uint64_t addr; /* or the atomic's original value */
};

enum iwarp_sending {
	IWARP_SENDING_NOTHING,
	IWARP_SENDING_REQUEST,
	IWARP_SENDING_ANSWER,
};

/* See rush.c. */
struct iwarp_rush {
	uint64_t written_at, write_ns; /* of the last write */
	uint64_t seen;                 /* the requests before it have been counted */
	uint64_t since, bytes;         /* of those that wait */
	uint32_t posts, hasty, idle_turns;
	bool holding, paid_off;
};

struct eng_iwarp {
	struct eng_qp *qp; /* NULL once it has closed */
	struct eng_iwarp_conf conf;
	struct eng_iwarp_stats stats;

	struct {
		bool open;    /* false while a responder awaits the first FPDU */
		bool blocked; /* until EPOLLOUT */
		bool rtr_due, terminated;
		int error;
		size_t staged;   /* bytes in the worker's buffer */
		size_t streamed; /* since the work ran out or the socket filled */
		struct iwarp_backlog backlog;
		uint64_t framed; /* the requests before it are wholly staged or written */
		enum iwarp_sending sending, last_sent;
		uint32_t offset; /* in the message being sent */
		uint32_t msn[DDP_QUEUES];
	} tx;
	struct iwarp_rush rush;

	/* While a READ or atomic is unanswered: when the stream last moved, and how far it was
	 * then. */
	struct {
		struct rnic_timer timer;
		uint64_t since, bytes;
	} silence;

	struct {
		bool readable, may_have_ended;
		bool rtr_answer_due;
		struct iwarp_backlog backlog;
		uint32_t msn[DDP_QUEUES];
		uint32_t fetch_msn;    /* of our oldest unanswered READ or atomic */
		uint32_t fetch_offset; /* how much of its answer has come */
		uint32_t send_offset;
		uint32_t write_length; /* of the latest WRITE, for its immediate data */
		bool writing;
	} rx;

	/* A fault in the peer's stream. The QP closes once earlier answers are on their way. */
	struct {
		bool found;
		uint8_t opcode; /* enum rnic_opcode */
		enum eng_fault kind;
		uint16_t cause;
		uint8_t parts, quote_size;
		uint8_t quote[IWARP_QUOTE_SIZE];
	} fault;

	uint32_t answer_head, answer_tail, answer_mask;
	struct iwarp_answer answers[];
};

static inline uint32_t
iwarp_answers_due(const struct eng_iwarp *conn)
{
	return conn->answer_tail - conn->answer_head;
}

static inline size_t
iwarp_backlog_size(const struct iwarp_backlog *backlog)
{
	return backlog->end - backlog->start;
}

/* Returns false if memory is short. */
bool iwarp_backlog_add(struct iwarp_backlog *backlog, const uint8_t *bytes, size_t length);
void iwarp_backlog_drop(struct iwarp_backlog *backlog, size_t length);

/* These may close the QP. Each returns true if it stopped only because its turn was over. */
bool iwarp_transmit(struct eng_iwarp *conn);
bool iwarp_receive(struct eng_iwarp *conn);

/* Whether new requests are to wait for another turn. Needs `conf.clock`. */
bool iwarp_awaits_more(struct eng_iwarp *conn);

/* Moves what is staged to the backlog. */
void iwarp_unstage(struct eng_iwarp *conn, size_t written);

/* Acts on one whole FPDU. Returns false if it must wait for room in the CQ. */
bool iwarp_take_fpdu(struct eng_iwarp *conn, const uint8_t *fpdu);

/* Notes a fault in the peer's stream. `fpdu` may be NULL. */
void iwarp_fault(struct eng_iwarp *conn, const uint8_t *fpdu, enum rnic_opcode opcode,
		 enum eng_fault kind, uint16_t cause);
/* The same, with the cause that suits `kind`. */
void iwarp_refuse(struct eng_iwarp *conn, const uint8_t *fpdu, enum rnic_opcode opcode,
		  enum eng_fault kind);
void iwarp_close_on_fault(struct eng_iwarp *conn);
void iwarp_take_terminate(struct eng_iwarp *conn, const uint8_t *body, uint32_t length);

static inline struct ddp_untagged
iwarp_untagged(enum rdmap_opcode opcode, enum ddp_queue queue, uint32_t msn, uint32_t offset,
	       bool last)
{
	return (struct ddp_untagged){
		.ddp = DDP_VERSION | (last ? DDP_LAST : 0),
		.rdmap = RDMAP_VERSION | opcode,
		.queue = rte_cpu_to_be_32(queue),
		.msn = rte_cpu_to_be_32(msn),
		.offset = rte_cpu_to_be_32(offset),
	};
}

#endif
