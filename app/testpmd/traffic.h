/* SPDX-License-Identifier: BSD-3-Clause
 * The traffic modes, which worker threads run on every connected QP.
 *
 * In every mode a QP takes and counts the SENDs that arrive. When two shells connect, each tells
 * the other of a buffer: the target of WRITEs and READs, behind a word in which the peer keeps the
 * count of its receives. An RC QP sends no further than that count, since on iWARP a SEND that
 * finds no receive ends the connection.
 */

#ifndef SHELL_TRAFFIC_H
#define SHELL_TRAFFIC_H

#include <rte_common.h>

#include "common/worker.h"

#define TRAFFIC_MODES     "txonly|rxonly|echo|write|read"
#define TRAFFIC_MAX_BURST 256
#define TRAFFIC_MAX_SIZE  (16U << 20)         /* so that the bytes of a burst fit in an id */
#define TRAFFIC_ID        (UINT64_C(1) << 63) /* in the ids of its requests */
#define STREAM_OFFER_SIZE 20

enum traffic_mode {
	MODE_TXONLY,
	MODE_RXONLY,
	MODE_ECHO,
	MODE_WRITE,
	MODE_READ,
};

extern const char *const traffic_mode_names[];

/* Written by whoever owns the QP, and read by the shell. */
struct stream_counts {
	uint64_t tx_messages, tx_bytes; /* completed: SENDs, WRITEs and READs */
	uint64_t rx_messages, rx_bytes;
	uint64_t errors;
};

/* A QP's traffic. */
struct stream {
	enum traffic_mode mode;
	bool active; /* it takes part in this run */
	uint32_t max_size;
	const struct rnic_mr
		*buffer; /* the peer's count, then what the peer reaches, then our own */

	/* What the peer offered; `peer_size` is 0 if it is not a shell. */
	uint64_t peer_addr;
	uint32_t peer_rkey, peer_size;

	/* Receive number n has slot n % slot_count. They are made at the first start. */
	const struct rnic_mr *slots;
	uint32_t slot_count, *lengths;
	uint64_t receives, received, handled, released;

	/* These two count requests posted by hand as well. */
	uint64_t all_sends, all_receives;
	uint64_t credit, granted;

	uint64_t under_way;   /* requests, which the shell reads too */
	uint32_t first_burst; /* messages that "start tx_first" has yet to send */
	bool failed;

	struct stream_counts counts;
	struct stream_counts cleared, reported; /* the shell's snapshots */
};

struct traffic {
	enum traffic_mode mode; /* of new QPs */
	uint32_t size, burst, workers_wanted;
	uint64_t period_ns; /* of the statistics; 0 for none */

	bool running;
	uint64_t since, elapsed_ns, reported_at;
	struct traffic_worker *workers;
	unsigned int worker_count;
	bool draining, halting; /* for the workers */
};

struct shell;
struct shell_qp;

/* stream.c */

int stream_create(struct shell_qp *qp, uint32_t max_size);
/* After the QP has been destroyed. */
void stream_destroy(struct stream *stream);
void stream_offer(const struct stream *stream, uint8_t offer[STREAM_OFFER_SIZE]);
/* Ignores what is not an offer. */
void stream_take_offer(struct stream *stream, const uint8_t *offer, size_t length);
/* Where the peer's buffer can be written and read. */
uint64_t stream_peer_target(const struct stream *stream);
/* Checks that the QP can run its mode, and makes its slots. */
int stream_prepare(const struct traffic *traffic, struct shell_qp *qp);
/* Owner. Tells the peer of the receives that it has not heard of. */
void stream_grant(struct shell_qp *qp);
/* Owner. Posts what is due, and returns whether there was any. */
bool stream_turn(const struct traffic *traffic, struct shell_qp *qp, bool draining);
/* Owner. Takes a completion whose id has TRAFFIC_ID. */
void stream_complete(struct shell *shell, const struct rnic_wc *wc);
struct stream_counts stream_counts(const struct stream *stream);

/* traffic.c */

/* Starts workers on the CQs of the active QPs. */
int traffic_launch(struct shell *shell);
/* Ends the workers, and leaves the queues as they are. */
void traffic_halt(struct shell *shell);

#endif
