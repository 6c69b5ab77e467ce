/* SPDX-License-Identifier: BSD-3-Clause
 * The shm link: QPs of one user on one host, joined by shared memory (layout.h).
 *
 *   host     a device: its LID, its board, and the socket on which others reach it
 *   channel  a socket between two hosts. It carries the lanes of the host that dialled, and the
 *            regions that either end lets the other map for those lanes ("windows")
 *   worker   a CQ: it polls the lanes that are busy, and a doorbell for all the others
 *   conn     a QP. It has a lane out and a lane in, or for UD one for each peer
 *
 * A small message travels in its lane's ring. A large one does too, in pieces, unless its source or
 * its target is memory from rnic_mem_alloc(). The first such message makes the region's owner grant
 * a window. From then on the requester carries out WRITEs, READs and atomics by itself, and the
 * responder copies a SEND straight from its source.
 *
 * Functions marked "data path" run in a worker's thread, or with the worker held. They leave
 * whatever needs a lock or a new mapping as an errand for the host's loop. All other functions are
 * serialised with that loop.
 */

#ifndef RNIC_SHM_H
#define RNIC_SHM_H

#include <pthread.h>

#include "base/loop.h"
#include "base/pages.h"
#include "engine/link.h"
#include "layout.h"
#include "message.h"

#define SHM_MAX_LID 0xbfff /* InfiniBand's last unicast LID */
#define SHM_MIN_MTU 256
#define SHM_MTU     4096

struct shm_channel;
struct shm_conn;
struct shm_host;
struct shm_rx;
struct shm_tx;
struct shm_worker;

/* Pointers by number, each added at the lowest that is free. Empty when zeroed. */
struct shm_roster {
	void **items;
	uint32_t size;
	uint32_t first_free;
};

/* A listening socket. */
struct shm_door {
	struct rnic_watch watch;
	struct rnic_timer pause;
	struct shm_host *host;
	void (*entered)(struct shm_door *door, int fd); /* takes the descriptor */
};

/* What the host's user provides. The loop calls them. */
struct shm_host_ops {
	/* Keep the worker's thread out, and let it back in. Holds nest. */
	void (*hold)(struct shm_worker *worker);
	void (*release)(struct shm_worker *worker);
	/* Returns once every worker's thread has been outside the data path. */
	void (*quiesce)(struct shm_host *host);
	/* Work has come for a worker that shm_worker_sleep() put to sleep. */
	void (*wake)(struct shm_worker *worker);
	/* A peer's request waits for a worker that is awake, but may not be polling. */
	void (*stand_in)(struct shm_worker *worker);

	/* Held. The peer of a connected QP has connected back. */
	void (*joined)(struct shm_conn *conn);
	/* Held. It has left one of the two lanes, by closing its QP or else by dying. */
	void (*left)(struct shm_conn *conn, bool died);

	/* One of the SHM_CM_* messages has come from the host `lid`. */
	void (*cm_message)(struct shm_host *host, uint16_t lid, const struct shm_message *message);
	/* The channel to the host `lid` has ended. */
	void (*host_lost)(struct shm_host *host, uint16_t lid);
};

struct shm_host {
	const struct shm_host_ops *ops;
	struct rnic_loop *loop;
	struct eng *eng;
	uint16_t lid;
	struct shm_board *board;
	uint64_t *shareable; /* as the board's `live`, but in private */
	uint32_t serial;     /* of the last tag */
	struct {
		uint64_t channels, lanes, windows; /* that exist now */
		uint64_t strangers;                /* other users' processes, turned away */
		uint64_t broken_channels;          /* ended for breaking the protocol */
		uint64_t silent_callers;           /* dropped without a greeting */
	} counts;

	struct rnic_pages board_pages;
	struct shm_door door;
	LIST_HEAD(, shm_channel) channels;
	TAILQ_HEAD(, shm_channel) callers; /* those that owe us a greeting, oldest first */
	uint32_t caller_count;
	struct shm_roster workers, conns;

	pthread_mutex_t errand_lock; /* taken last */
	TAILQ_HEAD(, shm_conn) errands;
	struct rnic_watch errand_watch;
};

/* A lane's place among those that a worker polls. */
struct shm_task {
	struct shm_task *next, *previous; /* a circle; NULL if it is not polled */
	const uint64_t *header;           /* of a lane in: the next record's. NULL for a lane out */
};

struct shm_worker {
	struct shm_task *turn; /* the next to poll */
	uint32_t task_count;
	uint32_t polls;
	struct shm_desk *desk;
	bool streamed; /* more is likely: it has had long pieces or fetches. The user clears it */
	bool spins;    /* its polls follow each other closely */
	bool hot;      /* it has polled for a while without sleeping */

	struct shm_host *host;
	struct eng_worker *eng;
	uint32_t desk_num;
	int numa_node;           /* of the thread that made it, or -1 */
	struct shm_roster bells; /* lanes in */
	LIST_HEAD(, shm_tx) grown;
	uint32_t patrols;
	uint64_t last_tended, next_patrol, next_trim;
	struct rnic_timer night_patrol;
};

struct shm_conn {
	struct shm_tx *tx; /* NULL if the peer cannot be reached. For UD, the last one used */
	struct eng_qp *qp;
	struct shm_worker *worker;
	const void *reply_line; /* where the next SEND will go, if the last one was a reply */
	uint32_t consumed;      /* our position in the lane in */
	uint32_t heard;         /* the peer's in the lane out, as its last record told */
	bool stalled;           /* a lane in waits for a receive or for CQ room */
	bool joined;            /* the peer has connected back, now or earlier */

	uint16_t peer_lid;
	uint32_t peer_qp;
	uint8_t rnr_retry;
	uint64_t rnr_delay_ns; /* what one of the peer's retries stands for */
	uint64_t timeout_ns;   /* how long the peer may be silent; 0 for ever */
	LIST_HEAD(, shm_rx) inbound;
	LIST_HEAD(, shm_tx) outbound;
	void *destinations; /* UD: a tsearch() tree of the lanes out */
	bool needs_lane;    /* UD: for the next datagram */

	bool has_errand;
	TAILQ_ENTRY(shm_conn) errand;
	struct {
		uint64_t no_receive, bad_qkey, refused, unreachable;
	} dropped; /* UC and UD messages */
};

int shm_host_init(struct shm_host *host, const struct shm_host_ops *ops, struct eng *eng,
		  struct rnic_loop *loop);
/* Its workers, conns and regions are gone. */
void shm_host_fini(struct shm_host *host);
/* Sends a message to the host `lid`. -EHOSTUNREACH, not logged, says that there is none. */
int shm_host_send(struct shm_host *host, uint16_t lid, const struct shm_message *message);
struct shm_conn *shm_host_find(const struct shm_host *host, uint32_t qp_num);
struct shm_message shm_host_hello(const struct shm_host *host);

/* A host's GID holds its LID. shm_endpoint_lid() takes either, and is 0 if neither is a host's. */
void shm_gid(uint16_t lid, uint8_t gid[16]);
uint16_t shm_endpoint_lid(const struct rnic_endpoint *endpoint);

/* Takes `fd`, a listening socket, even if it fails. Set `entered` first. */
int shm_door_open(struct shm_door *door, struct shm_host *host, int fd);
void shm_door_close(struct shm_door *door);

/* Lets peers map a region of the engine, if it is memory from rnic_mem_alloc(). */
void shm_region_share(struct shm_host *host, uint32_t key);
/*
 * To take a region back, bar it and wait until it is not visited. Then withdraw it, or give up and
 * unbar it. While it is barred, peers reach it through their lanes.
 */
void shm_region_bar(struct shm_host *host, uint32_t key);
bool shm_region_visited(struct shm_host *host, uint32_t key);
void shm_region_unbar(struct shm_host *host, uint32_t key);
void shm_region_withdraw(struct shm_host *host, uint32_t key);

int shm_worker_init(struct shm_worker *worker, struct shm_host *host, struct eng_worker *eng);
void shm_worker_fini(struct shm_worker *worker);
/* Data path. Asks peers for a wake-up. Returns false if work has come meanwhile. */
bool shm_worker_sleep(struct shm_worker *worker);
/* Data path. Takes that back. */
void shm_worker_resume(struct shm_worker *worker);

/* These need the worker held. A UD QP is started at once. */
int shm_conn_init(struct shm_conn *conn, struct shm_worker *worker, struct eng_qp *qp);
/*
 * Starts the QP. If no such peer exists, its requests end as they do on a silent wire. Fails only
 * for want of memory or descriptors.
 */
int shm_conn_connect(struct shm_conn *conn, uint16_t lid, uint32_t qp_num,
		     const struct rnic_conn_param *param);
/* Takes the read depth, `ack_timeout`, `retry_count` and `rnr_retry` before the first request. */
void shm_conn_configure(struct shm_conn *conn, const struct rnic_conn_param *param);
/* Takes the acks that have come. This may close the QP. */
void shm_conn_collect(struct shm_conn *conn);
/* Takes what a peer that has left had acknowledged and sent. This may close the QP. */
void shm_conn_settle(struct shm_conn *conn);
/* Ends the lanes of a closed QP now, and waits for a peer that is inside a region. */
void shm_conn_leave(struct shm_conn *conn);
void shm_conn_fini(struct shm_conn *conn);

/*
 * Data path. These carry out as many leading requests as are short SENDs and WRITEs, or go through
 * a window, and return how many. The rest are for eng_sq_post(). The second is for UD.
 */
uint16_t shm_post(struct shm_conn *conn, const struct rnic_wr *wr, uint16_t n);
uint16_t shm_post_datagrams(struct shm_conn *conn, const struct rnic_wr *wr, uint16_t n);

#endif
