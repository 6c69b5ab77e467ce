/* SPDX-License-Identifier: BSD-3-Clause
 * The engine's iWARP link: MPA, DDP and RDMAP on a connected TCP socket, without markers.
 *
 * The socket stays the caller's, who has exchanged the MPA request and reply on it (cm/mpa.h) and
 * read nothing beyond them. The caller watches it for ENG_IWARP_EVENTS, passes each event to
 * eng_iwarp_ready(), and runs the QP's worker.
 *
 * A SEND or WRITE succeeds when the kernel has taken it. A SEND that finds no receive, like every
 * other fault, ends the connection with a Terminate. WRITE with immediate and the atomics are
 * those of RFC 7306. There is no SEND with immediate.
 *
 * In the QP's closure, `link_code` is the Terminate's cause (RDMAP_TERM_* of wire/rdmap.h), sent or
 * (with `by_peer`) received. The end of the stream gives RNIC_EVENT_DISCONNECTED with `by_peer`,
 * and with `error` set unless it was a FIN between FPDUs.
 */

#ifndef RNIC_ENGINE_IWARP_H
#define RNIC_ENGINE_IWARP_H

#include <sys/epoll.h>

#include "engine/engine.h"
#include "wire/mpa.h"

#define ENG_IWARP_EVENTS     (EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET)
#define ENG_IWARP_SILENCE_MS 120000

/* One connection. It may outlive its QP, to send what is left. */
struct eng_iwarp;

/* Working space for all the connections of one worker. */
struct eng_iwarp_buffers;

struct eng_iwarp_conf {
	int fd;
	struct eng_iwarp_buffers *buffers; /* not used once the QP has closed */
	/* An initiator first sends `rtr`. A responder sends nothing until an FPDU has come. */
	bool initiator;
	enum mpa_rtr rtr; /* one kind, or none; it gives no completion and takes no receive */
	bool crc;
	bool atomics;          /* serve the peer's */
	bool manual_terminate; /* send a Terminate only in eng_iwarp_terminate() */
	uint32_t max_ulpdu;    /* 128 to 64766 bytes; 0 for the most */
	/*
	 * Optional: the clock of eng_worker_tick(). With it, requests posted in a rush wait a turn
	 * or two to share a write, and a READ or atomic fails after ENG_IWARP_SILENCE_MS of
	 * silence.
	 */
	uint64_t (*clock)(void);
};

struct eng_iwarp_stats {
	uint64_t tx_bytes, rx_bytes; /* of the TCP stream */
	uint64_t tx_fpdus, rx_fpdus;
	uint64_t tx_calls;  /* system calls */
	uint64_t tx_stalls; /* times that the socket was full */
};

/* Returns NULL, with the error logged, if memory is short. */
struct eng_iwarp_buffers *eng_iwarp_buffers_create(void);
void eng_iwarp_buffers_destroy(struct eng_iwarp_buffers *buffers);

/* Starts an idle QP, whose read depths are set. Nothing is sent or read until its worker runs. */
int eng_iwarp_start(struct eng_qp *qp, const struct eng_iwarp_conf *conf, struct eng_iwarp **out);

/* Schedules the QP, if it is still running. */
void eng_iwarp_ready(struct eng_iwarp *conn, uint32_t epoll_events);

/* Writes the requests of a rush now. It may close the QP. */
void eng_iwarp_push(struct eng_iwarp *conn);

/* Once the QP has closed, queues a Terminate for eng_iwarp_flush(). Only the first counts. */
void eng_iwarp_terminate(struct eng_iwarp *conn, uint16_t cause);

/*
 * Once the QP has closed, writes what is left: the rest of an FPDU, or a Terminate. Returns 0 when
 * the socket may be shut down, -EAGAIN to be called again on EPOLLOUT, or another negative errno.
 */
int eng_iwarp_flush(struct eng_iwarp *conn);

/* For cards. The response to a READ is a tagged write, which its sink must allow. */
static inline bool
eng_iwarp_sink_forbids_response(const struct eng *eng, const struct rnic_sge *sink)
{
	const struct eng_region *region = sink->length ? eng_region_find(eng, sink->lkey) : NULL;

	return region && !(region->access & RNIC_ACCESS_REMOTE_WRITE);
}

/* What a peer's Terminate means. The closure's words are put into `reason`. */
struct eng_closure eng_iwarp_read_terminate(const void *body, size_t length,
					    char reason[RNIC_REASON_SIZE]);

const struct eng_iwarp_stats *eng_iwarp_stats(const struct eng_iwarp *conn);

/* After eng_qp_close() or eng_qp_fini(). The socket is left open. NULL is ignored. */
void eng_iwarp_destroy(struct eng_iwarp *conn);

#endif
