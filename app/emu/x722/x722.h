/* SPDX-License-Identifier: BSD-3-Clause
 * An Intel X722 with one port and one function, as its drivers see it.
 *
 *   ../intel/     what the E810 has too
 *   card.c        the PCI function, its registers and LAN queues
 *   function.c    the admin commands
 *   engine.c      generation 1 of the protocol engine: its commands and WQEs
 *   filters.c     the tables that lead TCP segments to it
 *   uda.c         the ILQ and the IEQ
 *   conn.c        a connection's socket
 *   open.c        a connection while software has it
 *   qp.c          the hand-over to a QP, and the ways to end
 *   stream.c      a connection while a QP has it
 *   layouts.c     --trace
 *
 * A connection on the network is a socket (lan/lan.h). Towards the driver the card plays the TCP of
 * that socket's far end, and makes up the segments that it would have sent.
 */
#ifndef RNIC_EMU_X722_H
#define RNIC_EMU_X722_H

#include "base/addr.h"
#include "base/loop.h"
#include "engine/iwarp/iwarp.h"
#include "intel/intel.h"
#include "irdma/hw/i40e_adminq.h"
#include "irdma/hw/i40e_regs.h"
#include "irdma/hw/i40iw.h"
#include "wire/rdmap.h"
#include "wire/tcp.h"

#define X722_MAC_FILTERS 256
#define X722_LOCAL_MACS  4
#define X722_CONNECTIONS (4 * PE_QPS)
#define X722_MAX_DROPS   16
/* None is 0, so that a driver has to read them. */
#define X722_VSI_SEID  390
#define X722_QS_HANDLE 0x21
/* Of an FPDU, in Q2. */
#define X722_QUOTE_SIZE (IRDMA_Q2_BUF_SIZE - IRDMA_Q2_BAD_FRAME_OFFSET - RNIC_TCP_MAX_HEADERS)

extern const struct emu_card x722_card;

struct x722_mac_filter {
	uint8_t mac[RNIC_MAC_SIZE];
	uint16_t vlan; /* kept only to tell filters apart */
};

/* What a PF reset clears. */
struct x722_chip {
	struct intel_chip intel;
	uint8_t vsi[I40E_VSI_SIZE];
	uint16_t promiscuous;
	struct x722_mac_filter macs[X722_MAC_FILTERS];
	unsigned int mac_count;
	uint8_t segments[PE_SEGMENTS][IRDMA_SD_ENTRY_SIZE]; /* of the LAN's HMC */
	uint64_t allowed_txqs;                              /* by TXPRE_QDIS */
};

struct x722 {
	struct intel intel;
	/* --split and --drop, and how many FPDUs and frames they have seen. */
	uint64_t segment_size, first_cut, last_cut;
	uint32_t cuts[MPA_MAX_FPDU / 4 + 1]; /* by size, so that each size meets every offset */
	uint64_t drops[X722_MAX_DROPS], frames;
	uint64_t syns; /* that software has sent */
};

/* The key of trees. A listener's `remote` is zero. */
struct x722_tuple {
	struct rnic_addr local, remote;
};

/* An entry of the quad hash. */
struct x722_filter {
	struct x722_tuple tuple;
	struct x722_rdma *rdma;
	uint32_t uses; /* entries that differ only in their VLANs are one here */
	uint32_t qp_id;
	uint16_t vlan;
	uint8_t mac[RNIC_MAC_SIZE];
	struct lan_door door;
};

struct x722_conn {
	struct x722_tuple tuple;
	struct x722_rdma *rdma;
	LIST_ENTRY(x722_conn) link;
	TAILQ_ENTRY(x722_conn) busy_link;
	struct rnic_watch watch;
	struct rnic_timer timer;
	struct lan_syn syn;
	struct rnic_eth eth; /* of the frames for the driver */
	struct x722_qp *qp;  /* NULL while software has it */
	bool active, looped;
	bool busy, timed_out;
	bool hung_up, broken; /* the socket has shown a FIN or a reset; a reset */

	bool far_end_ready, has_sent_syn;
	bool has_mpa, peer_fin, host_fin;
	uint16_t host_mss, peer_mss;
	uint32_t host_start, host_next; /* the driver's sequence numbers */
	uint32_t acked;                 /* of the peer's, by the driver */
	unsigned int retries;
	size_t mpa_length;
	uint8_t mpa[MPA_MAX_FRAME];
};

struct x722_qp {
	struct pe_qp pe;
	struct x722_conn *conn; /* from RTS until the connection has ended */
	uint8_t tcp_state;      /* enum irdma_tcp_state */
	bool was_reset, quotes;
	bool wants_fin, sent_fin, input_ended, reported_fin;
	uint32_t ieq_id, window;
	uint64_t q2;

	/* The engine's link has one end of a pair of sockets, and the card the other. */
	struct eng_iwarp *link;
	int link_fd;
	struct rnic_watch pipe;
	uint64_t fpdus; /* given to the link */
	size_t quote_length;
	uint8_t quote[X722_QUOTE_SIZE]; /* the start of the last one */

	/* The peer's stream. Bytes from `rcv_next` to `rcv_high` are with software. */
	uint32_t rcv_next, rcv_high;
	size_t uncut; /* of the FPDU at `start`, if some of it has gone in a segment */
	size_t start, end;
	uint8_t *input;
};

/* What goes with the CQP. */
struct x722_rdma {
	struct pe pe;
	struct x722 *card;
	struct eng_iwarp_buffers *buffers;
	struct {
		bool allocated, valid;
	} local_macs[X722_LOCAL_MACS];
	uint8_t ports[IRDMA_HMC_APBVT_SIZE];
	void *filters, *conn_tree; /* for tsearch() */
	LIST_HEAD(, x722_conn) conns;
	TAILQ_HEAD(, x722_conn) busy;
	unsigned int conn_count, busy_count;
};

static inline struct x722_chip *
x722_chip(const struct intel *card)
{
	return container_of(card->chip, struct x722_chip, intel);
}

static inline struct x722_rdma *
x722_rdma_of(struct pe *pe)
{
	return container_of(pe, struct x722_rdma, pe);
}

static inline struct x722_qp *
x722_qp_of(struct pe_qp *qp)
{
	return container_of(qp, struct x722_qp, pe);
}

/* function.c */
extern const struct intel_handler x722_commands[];
void x722_describe_link(const struct intel *card, struct intel_command *command);
/* Whether the VSI takes frames for this address. */
bool x722_steers(const struct intel *card, const uint8_t mac[RNIC_MAC_SIZE]);

/* engine.c */
struct pe *x722_start_rdma(struct intel *card);
void x722_stop_rdma(struct pe *pe);
bool x722_run_rdma(struct pe *pe);

/* filters.c */
bool x722_allocate_mac(struct pe *pe, struct pe_command *command);
bool x722_manage_mac(struct pe *pe, struct pe_command *command);
bool x722_manage_port(struct pe *pe, struct pe_command *command);
bool x722_manage_filter(struct pe *pe, struct pe_command *command);
int x722_compare_tuples(const void *one, const void *other);
/* The entry with just this key, or NULL. */
struct x722_filter *x722_find_filter(struct x722_rdma *rdma, const struct x722_tuple *tuple);
/* The entry that a segment meets, or NULL after a line of --trace. */
const struct x722_filter *x722_match(struct x722_rdma *rdma, const struct x722_tuple *tuple,
				     bool is_syn);
void x722_remove_filter(struct x722_filter *filter);
void x722_remove_filters(struct x722_rdma *rdma);

/* uda.c */
/* NULL if it does not exist, or is of another type. */
struct pe_qp *x722_uda_qp(struct pe *pe, uint64_t id);
/* Returns false if the QP has no room yet. */
bool x722_deliver(struct pe_qp *qp, const struct rnic_tcp_segment *segment);
void x722_send_frame(struct pe_qp *qp, const uint8_t *wqe);

/* conn.c */
/* It takes `fd`. NULL if there are too many. */
struct x722_conn *x722_conn_create(struct x722_rdma *rdma, const struct x722_tuple *tuple, int fd);
void x722_conn_destroy(struct x722_conn *conn, bool reset);
struct x722_conn *x722_conn_find(struct x722_rdma *rdma, const struct x722_tuple *tuple);
/* Each asks for a turn: at once, and with `timed_out` later. */
void x722_conn_wake(struct x722_conn *conn);
void x722_conn_wake_in(struct x722_conn *conn, uint64_t ms);
/* Gives each that has asked its turn. */
void x722_conns_run(struct x722_rdma *rdma);
bool x722_conn_has_link(const struct x722_conn *conn);
/* A segment from the peer, which acknowledges all that it has had. */
struct rnic_tcp_segment x722_segment(const struct x722_conn *conn, uint32_t seq);

/* open.c */
void x722_syn(void *opaque, const struct lan_syn *syn, int fd);
void x722_accepted(void *opaque, uint64_t cookie, uint16_t mss);
void x722_host_segment(struct x722_rdma *rdma, const struct rnic_tcp_segment *segment);
void x722_open_run(struct x722_conn *conn);
/* The peer's sequence number after its MPA frame. */
uint32_t x722_mpa_end(const struct x722_conn *conn);

/* qp.c */
bool x722_modify_qp(struct pe *pe, struct pe_command *command);
void x722_qp_closed(struct pe_qp *qp, const struct eng_closure *why);
void x722_describe_event(struct pe_qp *qp, uint8_t *aeqe);
void x722_release_qp(struct pe_qp *qp);
/* Ends the QP's connection, with an event unless `code` is 0. */
void x722_qp_end(struct x722_qp *qp, uint16_t code);

/* stream.c */
/* `conf` lacks the socket. */
void x722_stream_start(struct x722_qp *qp, struct eng_iwarp_conf *conf);
void x722_stream_stop(struct x722_qp *qp);
/* Passes on what the link has written. Returns whether nothing is left. */
bool x722_stream_flush(struct x722_qp *qp);
void x722_stream_run(struct x722_qp *qp);
/* Takes a segment that software has looped back. */
void x722_stream_take(struct x722_qp *qp, const struct rnic_tcp_segment *segment);

/* layouts.c */
extern const struct emu_layout x722_cqp_layouts[PE_OPCODES], x722_txq_context;
extern const struct emu_field x722_qp_context[];
extern const struct intel_admin_layout x722_admin_layouts[];

#endif
