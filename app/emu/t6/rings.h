/* SPDX-License-Identifier: BSD-3-Clause
 * The scatter-gather engine: rings in the host's memory.
 */
#ifndef RNIC_EMU_T6_RINGS_H
#define RNIC_EMU_T6_RINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#include "cxgb4/hw/cpl.h"
#include "cxgb4/hw/sge.h"

#define T6_IQ_MAX_ENTRY 128

struct t6;
struct t6_work;

typedef void t6_work_fn(struct t6 *card, const struct t6_work *work);

enum t6_eq_kind {
	T6_EQ_CTRL,
	T6_EQ_OFLD,
	T6_EQ_ETH,
	T6_EQ_SQ,
	T6_EQ_RQ,
	T6_EQ_FREE_LIST,
};

/* A ring that the host fills. It counts in slots or, for a free list, in buffers. */
struct t6_eq {
	enum t6_eq_kind kind;
	uint32_t id;
	uint64_t address;
	uint32_t size;
	uint32_t cidx, pending;
	uint32_t pushed; /* bytes of a write-combined doorbell so far */
	bool stopped;    /* doorbells are ignored */

	uint32_t iqid;       /* FW_EQ_IQID, or a free list's own queue */
	uint32_t reply_iqid; /* a control queue's */
	uint8_t report_mode; /* FW_EQ_HOSTFCMODE */
	bool report_when_empty;
	uint32_t report_every, unreported;

	struct t6_qp *qp; /* an SQ's or RQ's, in RDMA mode */
};

/* What goes into one entry of an ingress queue. */
struct t6_message {
	STAILQ_ENTRY(t6_message) link;
	uint8_t entry[T6_IQ_MAX_ENTRY]; /* from the rss_header on */
	uint8_t type;                   /* RSPD_TYPE */
	uint32_t length;                /* of `payload`; or the queue that notifies */
	uint8_t payload[];
};

/* A ring that the card fills: an ingress queue or a CQ. */
struct t6_iq {
	uint32_t id;
	uint64_t address;
	uint32_t size, entry_size;
	uint32_t pidx, in_use;
	bool generation;
	bool stopped, overflowed;

	uint8_t delivery; /* FW_IQ_IQANUD */
	bool forwards;
	uint32_t target; /* a vector, or the queue that it forwards to */
	bool armed, solicited_only;
	uint32_t until_solicited; /* entries in use, up to the last solicited one */

	struct t6_eq *free_list;
	bool packs;
	uint64_t buffer_address;
	uint32_t buffer_left;

	STAILQ_HEAD(, t6_message) backlog; /* these wait for an entry or a buffer */
	uint32_t backlog_count;
};

/* "ctrl", "sq" and so on. */
const char *t6_eq_name(const struct t6_eq *eq);

/* queues.c. The functions that make a ring return a firmware status. */

int t6_iq_create(struct t6 *card, uint32_t id, const struct fw_iq_ring *ring);
int t6_eq_create(struct t6 *card, uint32_t id, enum t6_eq_kind kind, const struct fw_eq_ring *ring);
void t6_iq_destroy(struct t6 *card, uint32_t id);
void t6_eq_destroy(struct t6 *card, uint32_t id);
void t6_queues_destroy(struct t6 *card);

/* The ingress queue of that id, which is not a CQ; or NULL. */
struct t6_iq *t6_iq_find(const struct t6 *card, uint32_t id);
/* The same, but its absence is a fault of `request`. */
struct t6_iq *t6_iq_need(struct t6 *card, uint32_t id, const char *request);
struct t6_iq *t6_cq_find(const struct t6 *card, uint32_t id);
struct t6_eq *t6_eq_find(const struct t6 *card, uint32_t id, enum t6_eq_kind kind);

/* rings.c */

void t6_doorbell(struct t6 *card, uint32_t id, uint32_t slots);
/* `size` bytes of a write-combined doorbell. */
void t6_push(struct t6 *card, uint32_t id, unsigned int size);
void t6_gts(struct t6 *card, uint32_t id, uint32_t value);

/* Takes the next request. Returns 1, 0 if none is rung in full, or -1 after a fault. */
int t6_eq_fetch(struct t6 *card, struct t6_eq *eq, struct t6_work *work);
/* Tells the host that a request's slots are free, if that is due. */
void t6_eq_report(struct t6 *card, const struct t6_work *work);

/* A CPL within an entry. It is dropped if the queue has gone, here and below. */
void t6_post_cpl(struct t6 *card, uint32_t iqid, const void *cpl, size_t size);
/* A CPL and its data, both in a free-list buffer. */
void t6_post_data(struct t6 *card, uint32_t iqid, const void *cpl, size_t size, const void *data,
		  size_t length);
/* CPL_FW6_MSG. */
void t6_post_firmware(struct t6 *card, uint32_t iqid, uint8_t type, const void *data, size_t size);
/* Fills in the length. A frame is dropped if the host lags far behind. */
void t6_post_frame(struct t6 *card, uint32_t iqid, struct cpl_rx_pkt *cpl, const void *frame,
		   size_t length);
void t6_post_cqe(struct t6 *card, uint32_t cqid, const void *cqe, size_t size, bool solicited);

#endif
