/* SPDX-License-Identifier: BSD-3-Clause
 * iWARP, on generation 1. lib/cm opens a connection by frames on the ILQ, and the card then takes
 * it over with a QP:
 *
 *   IDLE -> RTS -> CLOSING ----+-> ERROR, where it is flushed
 *           RTS -> TERMINATE --+
 *
 * A QP is reported closed as it leaves RTS, and is released once it is in ERROR.
 */

#ifndef IRDMA_IWARP_H
#define IRDMA_IWARP_H

#include "cm/iwcm.h"
#include "hw/iwarp.h"
#include "irdma.h"
#include "reassembly.h"
#include "wire/rdmap.h"

#define IRDMA_RAW_ENTRIES 512

/* The ILQ or the IEQ: a QP and a CQ of the driver's own, for whole frames. */
struct irdma_raw {
	struct irdma_cq cq;
	struct rnic_dma dma;
	uint32_t id, buffer_size;
	bool has_cq, has_qp;
	/* Frames ever: that the card has sent or received, and that we have given or taken. */
	uint64_t done[RNIC_SIDES], sent, taken;
	uint32_t lengths[IRDMA_RAW_ENTRIES]; /* of received frames */
};

struct irdma_iwarp {
	struct irdma_card card;
	uint32_t mpa_revision;
	struct rnic_iwcm *cm;
	struct irdma_raw ilq, ieq;
	uint32_t mac_index; /* of our own address, if `has_mac_index` */
	bool has_mac_index;
	uint8_t *frame; /* a copy of the one that is being read, which the card cannot change */
	struct {
		uint64_t segments_sent, segments_received, segments_dropped, segments_reassembled;
		uint64_t terminates_sent, terminates_received;
	} counters;
};

/* What irdma_qp_buffer() holds. */
struct irdma_iwarp_buffer {
	uint8_t q2[IRDMA_Q2_BUF_SIZE];
	uint8_t reply[MPA_MAX_FRAME];
};

struct irdma_iwarp_qp {
	struct irdma_qp qp;
	struct rnic_iwcm_conn *conn;
	struct irdma_region reply; /* through which the card reads our MPA reply, if `has_reply` */
	uint32_t neighbour;        /* its ARP entry, if `has_neighbour` */
	bool has_reply, has_neighbour;
	bool tcp_open;             /* the card has a connection that has not ended */
	struct rnic_timer closing; /* ends the wait for the peer */
	struct irdma_reassembly stream;
};

extern const struct irdma_transport irdma_iwarp_transport;

static inline struct irdma_iwarp *
irdma_iwarp(struct rnic_dev *dev)
{
	return container_of(dev, struct irdma_iwarp, card.hw.dev);
}

static inline struct irdma_iwarp_qp *
irdma_iwarp_qp(struct rnic_qp *qp)
{
	return container_of(qp, struct irdma_iwarp_qp, qp.path.hw.qp);
}

static inline struct irdma_iwarp_buffer *
irdma_iwarp_buffer(const struct irdma_iwarp_qp *qp)
{
	return RTE_PTR_ADD(qp->qp.dma.addr, irdma_qp_buffer(&qp->qp));
}

/* iwarp_raw.c. `notified` runs when frames have come or gone. */
int irdma_raw_start(struct irdma_card *card, struct irdma_raw *raw, uint32_t id,
		    uint32_t buffer_size, void (*notified)(struct irdma_card *card));
void irdma_raw_stop(struct irdma_card *card, struct irdma_raw *raw);
/* Counts what the card has done, and asks to be notified of more. */
void irdma_raw_refresh(struct irdma_card *card, struct irdma_raw *raw);
/* Copies the next frame that has been counted into `buffer_size` bytes. False if there is none. */
bool irdma_raw_take(struct irdma_raw *raw, uint8_t *frame, uint32_t *length);
/* How many frames can be sent. */
uint32_t irdma_raw_room(const struct irdma_raw *raw);
/* Returns false if there is no room. With `loops_back` the frame goes to the card itself. */
bool irdma_raw_send(struct irdma_card *card, struct irdma_raw *raw,
		    const struct rnic_tcp_segment *segment, bool loops_back);

/* iwarp_frames.c */
int irdma_frames_start(struct irdma_iwarp *iwarp);
void irdma_frames_stop(struct irdma_iwarp *iwarp);
void irdma_send_segment(void *arg, const struct rnic_tcp_segment *segment);
bool irdma_take_segment(struct irdma_card *card, const void *frame, size_t length);

/* iwarp_filter.c. The last two are for struct rnic_iwcm_ops. */
int irdma_own_mac_add(struct irdma_iwarp *iwarp);
void irdma_own_mac_remove(struct irdma_iwarp *iwarp);
int irdma_steer(void *arg, uint16_t port, const struct rnic_addr *peer, bool on);
int irdma_admit(void *arg, uint16_t port, bool on);

/* iwarp_qp.c */
int irdma_iwarp_create_qp(struct irdma_qp *common);
int irdma_iwarp_start_qp(struct rnic_qp *base, const struct rnic_iwcm_handover *handover,
			 const struct rnic_peer *peer);
int irdma_iwarp_halt_qp(struct irdma_qp *common);
void irdma_iwarp_forget_qp(struct irdma_qp *common);

/* iwarp_close.c */
void irdma_iwarp_take_event(struct irdma_qp *common, const struct irdma_qp_event *event);
/* The QP is reported closed. Tells the peer why. */
void irdma_iwarp_terminate(struct irdma_iwarp_qp *qp, enum rdmap_cause cause);
void irdma_iwarp_disconnect(struct rnic_qp *base);
int irdma_iwarp_drain(struct rnic_qp *base, uint64_t deadline);

/* iwarp_terminate.c. `q2` may be changing. */
enum rdmap_cause irdma_terminate_cause(const struct irdma_qp_event *event);
/* Puts a Terminate's body at the start of Q2, and returns its length. */
size_t irdma_write_terminate(uint8_t *q2, enum rdmap_cause cause);
/* What the peer's Terminate in Q2 means. */
struct rnic_closure irdma_read_terminate(const uint8_t *q2, char reason[RNIC_REASON_SIZE]);

#endif
