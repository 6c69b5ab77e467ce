/* SPDX-License-Identifier: BSD-3-Clause
 * What the files of the shm link share.
 */

#ifndef RNIC_SHM_INTERNAL_H
#define RNIC_SHM_INTERNAL_H

#include "rnic_driver.h"
#include "shm.h"

#define SHM_MAX_ANSWERS 32U
/* Hosts that have dialled and not yet greeted. One more takes the place of the oldest. */
#define SHM_MAX_CALLERS 64U
/* After a SEND, this many short WRITEs follow it through the ring rather than wait for its ack. */
#define SHM_RING_WRITES     64
#define SHM_CONTROLLED_QKEY (1U << 31) /* stands for the QP's own */
#define SHM_RNR_FOREVER     7U
/* How many bytes one lane moves in a turn, before it lets the caller and other lanes run. */
#define SHM_TURN_BYTES (4U << 20)
/* The longest reference in a SHM_REQUEST that the burst loops take. */
#define SHM_MAX_RUN_REFERENCE (64U << 10)
/* What a ring keeps free: room for SHM_GROW and the zero header behind it. */
#define SHM_RING_RESERVE (2 * SHM_HEADER_SIZE)
/* Added to a tag in a channel's `granted`. */
#define SHM_GRANT_MAPPED (UINT64_C(1) << 63)

/* A peer's region, mapped here. */
struct shm_window {
	uint64_t tag; /* 0 unless it is mapped; stored last */
	uint64_t start, length;
	uint8_t *bytes; /* where `start` is mapped */
	uint32_t access, domain;
	void *map;
	size_t map_length;
	LIST_ENTRY(shm_window) link;
};

struct shm_slab {
	struct shm_lane *lanes;
	uint8_t *large;
};

struct shm_channel {
	struct shm_board *board;    /* the peer's; NULL until its SHM_HELLO */
	struct shm_window *windows; /* at shm_key_place() */
	uint64_t *granted; /* likewise: the tags of our regions that the peer was offered */
	struct shm_host *host;
	uint16_t lid; /* the peer's */
	bool dialled; /* by us, so the lanes are struct shm_tx; else struct shm_rx */
	bool ending;
	bool is_caller; /* it is in the host's `callers` */
	uint32_t grant_count;
	struct rnic_watch socket, process;
	STAILQ_HEAD(, shm_letter) unsent;
	uint32_t unsent_count;
	struct shm_roster slabs, lanes;
	LIST_HEAD(, shm_window) mapped;
	LIST_ENTRY(shm_channel) link;
	TAILQ_ENTRY(shm_channel) caller;
	struct rnic_timer hello_deadline;
};

/* What copies into a ring have cost of late: through the caches, and past them. */
struct shm_trial {
	uint32_t ns[2], bytes[2];
};

/* Either end's private view of a lane. */
struct shm_end {
	uint8_t *ring;
	uint32_t mask;
	uint32_t position; /* of the next record */
	struct shm_lane *lane;
	struct shm_conn *conn;
	struct shm_channel *channel;
	uint8_t *large;
	uint64_t offer; /* the tag of a region that an errand is to grant, or 0 */
	uint32_t id;
	uint32_t peer_qp;
	bool unfenced; /* stores have gone past the caches */
	struct shm_trial trial;
};

/*
 * Room in a record where the responder will put a piece of a READ, or an atomic's result. It stands
 * for `count` requests in a row, whose records each have `size` bytes.
 */
struct shm_answer {
	const uint8_t *bytes;
	uint64_t index; /* in the send queue */
	uint32_t end;   /* the position after the record */
	uint32_t offset, length;
	uint16_t size, count;
	bool last;
};

/* A lane out. */
struct shm_tx {
	struct shm_task task;
	struct shm_end end;
	uint32_t acked;      /* the responder's position */
	uint32_t finished;   /* the messages that it has acknowledged */
	uint32_t patience;   /* polls for which a reply is awaited in place of an ack */
	uint32_t rest;       /* polls until the next look at the ack */
	uint32_t data_end;   /* the position after the last record that moves data */
	uint32_t offset;     /* how much of the next request has gone */
	uint8_t ring_writes; /* short WRITEs that may yet follow a SEND through the ring */
	bool naps;           /* as the lane's `requester_naps` */
	bool blocked;        /* the next request waits for an ack */
	bool dropping;       /* UC and UD: the responder has been silent for too long */
	bool is_grown;       /* it is in the worker's `grown` */
	uint32_t answer_head, answer_tail;

	uint64_t *zeroed; /* where the next batch is expected to end, and a 0 is ready */

	/* The first header of the batch being written, which is stored last. */
	uint64_t *unpublished;
	uint64_t first_header;
	uint32_t batch_start;
	bool lone; /* it is one record, and a reply */

	uint64_t destination; /* UD: the QP number, and above that the LID */
	uint32_t patrol_acked, trim_position;
	uint32_t tended_acked;
	uint64_t nudge_at; /* unless an ack comes first; 0 until it is seen waiting */
	uint64_t silent_since;
	LIST_ENTRY(shm_tx) grown, link;
	struct shm_answer answers[SHM_MAX_ANSWERS];
};

/* A lane in. */
struct shm_rx {
	struct shm_task task;
	struct shm_end end;
	uint32_t finished; /* messages */
	uint32_t offset;   /* how much of the current message has come */
	bool parked;       /* as the lane's */
	bool stalled;      /* likewise */
	bool joined;       /* it is the QP's peer's, and has a doorbell */
	bool refused;      /* it has had its verdict */
	uint32_t peer_desk;
	uint32_t bell;
	uint32_t patrol_position;
	uint32_t heat, heat_patrol; /* how many messages it has had, since which patrol */
	struct rnic_timer rnr;
	LIST_ENTRY(shm_rx) link;
};

/* roster.c */
int shm_roster_put(struct shm_roster *roster, uint32_t number, void *item);
int shm_roster_add(struct shm_roster *roster, void *item, uint32_t *number);
void shm_roster_remove(struct shm_roster *roster, uint32_t number);
void shm_roster_fini(struct shm_roster *roster);

static inline void *
shm_roster_get(const struct shm_roster *roster, uint32_t number)
{
	return number < roster->size ? roster->items[number] : NULL;
}

/* host.c */

/* A full barrier in every running thread of every process that has a host. */
void shm_barrier_everywhere(void);
/* Wakes the workers that peers have asked for. */
void shm_host_wake_workers(struct shm_host *host);
/* Data path. Has the loop call shm_conn_run_errands(). */
void shm_errand_post(struct shm_conn *conn);
void shm_errand_cancel(struct shm_conn *conn);

/* channel.c */

/* Takes the socket of a host that has dialled. */
void shm_channel_accept(struct shm_host *host, int fd);
/* Finds the channel to a host, or dials. -EHOSTUNREACH, not logged, says that there is none. */
int shm_channel_to(struct shm_host *host, uint16_t lid, struct shm_channel **out);
/* Queues what the socket does not take. A failure ends the channel, later, from the loop. */
void shm_channel_send(struct shm_channel *channel, const struct shm_message *message, int fd);
void shm_channel_close(struct shm_channel *channel);

/* lane.c. The functions that take a message return false if it breaks the protocol. */
int shm_tx_open(struct shm_conn *conn, uint16_t lid, uint32_t qp_num, struct shm_tx **out);
void shm_tx_close(struct shm_tx *tx);
/* Gives back the memory of a large ring that is empty. */
void shm_tx_trim(struct shm_tx *tx);
/* Starts to serve the lane if it is from the QP's peer, and else closes it. */
void shm_rx_join(struct shm_rx *rx);
void shm_rx_close(struct shm_rx *rx);
bool shm_lane_message(struct shm_channel *channel, const struct shm_message *message, int fd);
void shm_lanes_greeted(struct shm_channel *channel);
void shm_lanes_lost(struct shm_channel *channel);

/* slab.c */
/* Makes sure that the slab exists, and that the peer has been sent it. */
int shm_slab_make(struct shm_channel *channel, uint32_t number, int node);
bool shm_slab_message(struct shm_channel *channel, const struct shm_message *message, int fd);
void shm_slabs_close(struct shm_channel *channel);

/* window.c */
void shm_window_grant(struct shm_channel *channel, uint32_t key);
bool shm_window_message(struct shm_channel *channel, const struct shm_message *message, int fd);
void shm_windows_close(struct shm_channel *channel);
/* Waits, for a second at most, until the peer is not inside a region by way of our QP. */
void shm_windows_evict(struct shm_channel *channel, uint32_t qp_num);

/* conn.c */
/* The lane in of a connected QP, or NULL. */
struct shm_rx *shm_conn_peer_lane(const struct shm_conn *conn);
/* Gives a connected QP a new lane out, if its peer has been reset and has connected again. */
void shm_conn_redial(struct shm_conn *conn);
void shm_conn_run_errands(struct shm_conn *conn);

/* route.c */
/* Sends the datagrams that are queued, opening their lanes on the way. */
void shm_conn_open_routes(struct shm_conn *conn);
/* Data path. The lane for a datagram, or NULL if an errand must make it first. */
struct shm_tx *shm_conn_route(struct shm_conn *conn, const struct rnic_wr *wr);
void shm_conn_forget_route(struct shm_conn *conn, struct shm_tx *tx);

/* The rest is the data path. */

/* bell.c */

/* Calls `rung` for each number below `limit` that may have rung, and empties the bell. */
void shm_bell_take(struct shm_bell *bell, uint32_t limit, void (*rung)(void *arg, uint32_t number),
		   void *arg);
/* After a store for the other end: the slow halves of shm_publish() and of an ack. */
void shm_ring_responder(const struct shm_end *end);
void shm_wake_requester(const struct shm_rx *rx);
/* Asks the responder's host to serve the lane, since its worker does not. */
void shm_nudge_responder(const struct shm_end *end);

/* worker.c */
void shm_task_start(struct shm_worker *worker, struct shm_task *task);
void shm_task_stop(struct shm_worker *worker, struct shm_task *task);
/* Starts to poll the lanes whose doorbells have rung. */
void shm_worker_answer(struct shm_worker *worker);
/* Does what depends on the clock. */
void shm_worker_tend(struct shm_worker *worker);
/* A lane's turn in a poll. These return whether they did anything. */
bool shm_rx_poll(struct shm_rx *rx);
bool shm_tx_poll(struct shm_tx *tx);

/* fill.c */

/* False if shm_fill() would now be a plain copy. */
bool shm_fill_may_stream(const struct shm_end *end);
/* Copies more than SHM_MAX_SHORT bytes into the record at the end's position. */
void shm_fill(struct shm_end *end, void *to, const void *from, uint32_t length);

/* Comes before the release that announces what shm_fill() has copied. */
static inline void
shm_fill_finish(struct shm_end *end)
{
	if (unlikely(end->unfenced)) {
		eng_stream_fence();
		end->unfenced = false;
	}
}

/* post.c */

/* Gives the burst loops the next queued requests, and returns how many they started. */
uint32_t shm_post_queued(struct shm_conn *conn);

/* transmit.c */

/* Starts the queued requests that their lanes have room for. */
void shm_transmit(struct shm_conn *conn);
/* Completes the next UC or UD request without sending it. */
void shm_transmit_drop(struct shm_conn *conn);

/* collect.c */

/* Loads the responder's ack and acts on it. Returns whether there was news. */
bool shm_tx_collect(struct shm_tx *tx);
/* Closes an RC QP whose peer does not answer. */
void shm_fail_unanswered(struct shm_conn *conn, const char *reason);
/* Nudges a responder that has left a WRITE, READ or atomic waiting. */
void shm_tx_tend(struct shm_tx *tx, uint64_t now);
/* Gives up on a responder that has been silent for too long. */
void shm_tx_patrol(struct shm_tx *tx, uint64_t now);

/* direct.c */

enum shm_step {
	SHM_STEP_DONE,    /* the request has gone */
	SHM_STEP_MORE,    /* a piece of it has */
	SHM_STEP_BLOCKED, /* it waits for an ack */
	SHM_STEP_FAILED,  /* the QP has closed */
	SHM_STEP_NO_WINDOW,
};

/* Moves the next piece of a WRITE, READ or atomic through a window, and advances `tx->offset`. */
enum shm_step shm_direct(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t total);

/* receive.c */

/* Takes a turn's worth of records. Returns whether it took any. */
bool shm_rx_serve(struct shm_rx *rx);
void shm_rx_rnr_expired(struct rnic_timer *timer);

static inline bool
shm_reliable(const struct shm_conn *conn)
{
	return conn->qp->conf.type == RNIC_QP_RC;
}

static inline bool
shm_running(const struct shm_conn *conn)
{
	return conn->qp->state == ENG_QP_RUNNING;
}

static inline uint64_t *
shm_record_at(const struct shm_end *end, uint32_t position)
{
	return (uint64_t *)(end->ring + (position & end->mask));
}

static inline bool
shm_end_is_large(const struct shm_end *end)
{
	return end->mask == SHM_LARGE_RING - 1;
}

static inline void
shm_end_grow(struct shm_end *end)
{
	end->ring = end->large;
	end->mask = SHM_LARGE_RING - 1;
	end->position += SHM_HEADER_SIZE;
}

static inline uint32_t
shm_max_payload(const struct shm_end *end)
{
	return shm_end_is_large(end) ? SHM_LARGE_PAYLOAD : SHM_SMALL_PAYLOAD;
}

/* As a lane's `destination`. */
static inline uint64_t
shm_destination_of(const struct rnic_wr *wr)
{
	return (uint64_t)wr->ah->peer.lid << 32 | wr->remote_qp_num;
}

/* What a record says of a piece of a request. */
static __rte_always_inline struct shm_request
shm_request_of(const struct eng_qp *qp, const struct rnic_wr *wr, uint32_t total, uint32_t offset)
{
	/* A SEND leaves the remote address and key unset, or has a pointer there. */
	if (wr->opcode != RNIC_OP_SEND && wr->opcode != RNIC_OP_SEND_IMM)
		return (struct shm_request){wr->remote_addr, wr->rkey, wr->imm, total, offset};
	if (qp->conf.type != RNIC_QP_UD)
		return (struct shm_request){0, 0, wr->imm, total, offset};
	return (struct shm_request){
		0, wr->remote_qkey & SHM_CONTROLLED_QKEY ? qp->qkey : wr->remote_qkey, wr->imm,
		total, offset};
}

/* Starts to take a cache line that we are about to write from the other core. */
static __rte_always_inline void
shm_claim_line(const void *line)
{
#ifdef RTE_ARCH_X86
	/* Under DPDK's -march, the builtin would prefetch for reading. */
	__asm__ volatile("prefetchw (%0)" : : "r"(line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/* The bytes that records may take now. */
static inline uint32_t
shm_tx_room(const struct shm_tx *tx)
{
	return tx->end.mask + 1 - SHM_RING_RESERVE - (tx->end.position - tx->acked);
}

static inline bool
shm_answers_full(const struct shm_tx *tx)
{
	return tx->answer_tail - tx->answer_head == SHM_MAX_ANSWERS;
}

static inline void
shm_answer_expect(struct shm_tx *tx, struct shm_answer answer)
{
	tx->answers[tx->answer_tail++ % SHM_MAX_ANSWERS] = answer;
}

/* Takes an ack that rode on a reply, if it covers the whole lane. No answer may be awaited. */
static inline bool
shm_tx_take_heard(struct shm_tx *tx)
{
	struct eng_sq *sq = &tx->end.conn->qp->sq;

	if (tx->end.conn->heard != tx->end.position)
		return false;
	tx->acked = tx->end.position;
	tx->finished += (uint32_t)(sq->started - sq->acked);
	sq->acked = sq->started;
	return true;
}

/* Has the worker poll the lane, until nothing of it is outstanding. */
static inline void
shm_tx_watch(struct shm_tx *tx)
{
	if (!tx->task.next)
		shm_task_start(tx->end.conn->worker, &tx->task);
}

/* The window with this key, or NULL. It stays mapped while the caller is in the data path. */
static inline const struct shm_window *
shm_window_find(const struct shm_channel *channel, uint32_t key)
{
	const struct shm_window *window = &channel->windows[shm_key_place(key)];

	/* Acquire: the other members were written before the tag. */
	return shm_tag_has_key(SHM_ACQUIRE(window->tag), key) ? window : NULL;
}

static inline bool
shm_within(uint64_t offset, uint32_t length, uint64_t size)
{
	return offset <= size && offset + length <= size;
}

/*
 * Enters a window for `access`, if its owner allows that now; else returns NULL. Either way the
 * caller must call shm_visit_end() before it leaves the data path.
 */
static inline const struct shm_window *
shm_visit(const struct shm_end *end, uint32_t key, uint32_t access)
{
	const struct shm_window *window = shm_window_find(end->channel, key);
	uint64_t live;

	if (!window)
		return NULL;
	/* Release: the last window's bytes have been written when its owner sees us leave. */
	SHM_RELEASE(end->conn->worker->desk->visiting, (uint64_t)end->peer_qp << 32 | key);
	/* Keeps that store before these loads; the owner calls shm_barrier_everywhere(). */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	live = SHM_LOAD(end->channel->board->live[shm_key_place(key)]);
	/* Acquire: the domain was written before the rights. */
	if (!live || live != SHM_LOAD(window->tag) ||
	    !(SHM_ACQUIRE(end->lane->rights) & window->access & access) ||
	    SHM_LOAD(end->lane->domain) != window->domain)
		return NULL;
	return window;
}

static inline void
shm_visit_end(const struct shm_end *end)
{
	/* Release: whoever sees us outside sees every load and store of the visit done. */
	SHM_RELEASE(end->conn->worker->desk->visiting, 0);
}

static inline bool
shm_is_shareable(const struct shm_host *host, uint32_t key)
{
	return shm_tag_has_key(SHM_LOAD(host->shareable[shm_key_place(key)]), key);
}

/* Whether the peer has mapped our region. If it could but has not, this offers it. */
static inline bool
shm_offer(struct shm_end *end, uint32_t key)
{
	uint32_t place = shm_key_place(key);
	uint64_t tag = SHM_LOAD(end->channel->host->shareable[place]), granted;

	if (!shm_tag_has_key(tag, key))
		return false;
	granted = SHM_LOAD(end->channel->granted[place]);
	if (unlikely(!granted && !end->offer)) {
		end->offer = tag;
		shm_errand_post(end->conn);
	}
	return granted == (tag | SHM_GRANT_MAPPED);
}

#endif
