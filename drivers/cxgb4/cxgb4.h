/* SPDX-License-Identifier: BSD-3-Clause
 * The PMD for Chelsio's T5 and T6: one port of the card as an iWARP device.
 *
 *   hw/                          the chip's layouts
 *   cxgb4.c                      probing and closing, in Linux's order
 *   mbox, firmware, cold, port   bring-up, by mailbox commands
 *   ingress, egress, messages    the control path's own rings
 *   conn.h, l2t                  connections
 *   mr, queues                   regions, CQs and QPs
 *   datapath.h                   posting and polling
 *
 * Everything in this header needs `dev->lock`.
 */

#ifndef CXGB4_H
#define CXGB4_H

#include "base/ids.h"
#include "cm/neigh.h"
#include "datapath.h"
#include "hw/cpl.h"
#include "hw/params.h"
#include "hw/regs.h"
#include "pmd/slots.h"

/* An MPA frame has 24 bytes of its own, and Linux sends it in a request of at most 256. */
#define CXGB4_MAX_PRIVATE_DATA (256 - sizeof(struct fw_ofld_tx_data_wr) - 24)

/* Logs an error about the device, as RNIC_FAIL() does. */
#define CXGB4_FAIL(adapter, error, format, ...) \
	RNIC_FAIL(error, "%s: " format, (adapter)->hw.dev.info.name, ##__VA_ARGS__)

/* The scatter-gather engine's settings. */
struct cxgb4_sge {
	uint32_t status_slots;  /* after each egress ring */
	uint32_t buffer_size;   /* of a free list */
	uint32_t buffer_align;  /* between payloads in a buffer */
	uint32_t least_buffers; /* with fewer, a free list starves */
	uint32_t frame_shift;   /* padding before a received frame */
};

/* What the firmware grants this function. */
struct cxgb4_resources {
	uint32_t port_mask;
	struct cxgb4_range tids, servers, l2t, qids; /* ids */
	struct cxgb4_range stags, pbl, rqt;          /* the card's memory */
	uint32_t max_read_depth;                     /* of a QP */
	uint32_t max_ird_total;
	uint32_t filter_mode; /* TP_VLAN_PRI_MAP_A */
	bool filters_by_vnic;
	bool write_with_imm;
	bool opaque_viid; /* FW_PARAMS_PARAM_DEV_OPAQUE_VIID_SMT_EXTN */
	uint16_t mtus[NMTUS];
};

struct cxgb4_port {
	uint32_t index; /* also its channel */
	bool has_vi, enabled, has_clip;
	uint16_t viid, rss_size;
	uint8_t vin, vin_valid; /* the interface's number in filter tuples */
	uint8_t smt_index;      /* names our MAC address */
	uint32_t caps, default_caps;
};

enum cxgb4_iq_kind {
	CXGB4_IQ_FIRMWARE, /* link changes and L2T replies */
	CXGB4_IQ_OFFLOAD,  /* connections, and replies to work requests */
	CXGB4_IQ_NOTIFY,   /* CQs that were armed */
	CXGB4_IQ_ETHERNET,
	CXGB4_IQS,
};

/* An ingress queue, and its free list if `buffers` is not 0. */
struct cxgb4_iq {
	struct cxgb4_adapter *adapter;
	struct rnic_watch interrupt;
	struct rnic_dma dma;
	struct cxgb4_doorbell gts;
	bool exists;
	uint16_t id, abs_id;
	uint32_t entries, next;
	uint8_t generation;
	struct {
		uint8_t *memory;
		struct cxgb4_doorbell doorbell;
		uint16_t id;
		uint32_t buffers, next, offset;
		uint32_t idle; /* buffers that the card has not been given */
	} list;
};

enum cxgb4_eq_kind {
	CXGB4_EQ_OFFLOAD, /* in order with a connection's data */
	CXGB4_EQ_ETHERNET,
	CXGB4_EQ_CONTROL,
	CXGB4_EQS,
};

struct cxgb4_eq {
	struct rnic_dma dma;
	struct cxgb4_doorbell doorbell;
	bool exists;
	uint32_t id, next;
};

#define CXGB4_COUNTERS(X)          \
	X(mailbox_commands)        \
	X(work_requests)           \
	X(work_requests_delayed)   \
	X(messages)                \
	X(messages_unexpected)     \
	X(frames_sent)             \
	X(frames_dropped)          \
	X(frames_received)         \
	X(frames_ignored)          \
	X(connections_opened)      \
	X(connections_refused)     \
	X(connections_aborted)     \
	X(connections_reset)       \
	X(retransmission_warnings) \
	X(terminates_sent)         \
	X(terminates_received)     \
	X(cq_notifications)        \
	X(link_changes)

struct cxgb4_counters {
#define MEMBER(name) uint64_t name;
	CXGB4_COUNTERS(MEMBER)
#undef MEMBER
};

struct cxgb4_adapter {
	struct rnic_hw_dev hw;
	unsigned int chip; /* CHELSIO_T5 or CHELSIO_T6 */
	unsigned int pf;
	struct rnic_bar regs;
	struct cxgb4_bar2 bar2;

	struct rnic_net_conf net;
	uint32_t mpa_revision;
	uint32_t timeout_ms; /* for the firmware's answers */

	uint64_t ask_at; /* see cxgb4_watch_firmware(); 0 for never */
	bool greeted;    /* FW_BYE_CMD is due */
	struct rnic_dma lent_memory;
	struct cxgb4_sge sge;
	struct cxgb4_resources res;
	struct cxgb4_port port;

	struct cxgb4_iq iq[CXGB4_IQS];
	struct cxgb4_eq eq[CXGB4_EQS];
	struct {
		STAILQ_HEAD(, cxgb4_delayed) queue;
		struct rnic_timer retry;
		uint64_t deadline;
	} backlog;
	LIST_HEAD(, cxgb4_call) calls;
	uint32_t call_serial;

	struct rnic_neigh *neigh;
	struct cxgb4_l2t *l2t;
	struct cxgb4_conns *conns;

	struct rnic_ids pd_ids, cq_ids, eq_ids;
	struct rnic_slots stags;
	struct rnic_ranges pbl, rqt;
	struct cxgb4_cq **cqs; /* by id, from `res.qids.start` */

	struct cxgb4_counters counters;
};

struct cxgb4_pd {
	struct rnic_pd pd;
	uint32_t id;
};

struct cxgb4_region {
	struct rnic_region region;
	uint64_t iova;
	uint64_t pbl, pbl_size; /* its page list, in the card's memory */
	unsigned int page_shift;
};

struct cxgb4_cq {
	struct cxgb4_completion_queue path;
	struct rnic_dma dma;
	uint32_t id;
	uint32_t room; /* entries that no QP has a claim on */
};

struct cxgb4_qp {
	struct cxgb4_queue_pair path;
	struct rnic_dma dma;
	uint32_t ids[RNIC_SIDES]; /* the SQ's is the QP's number */
	uint64_t rqt;             /* its table of receives, in the card's memory */
	uint32_t rqt_entries;
	struct cxgb4_conn *conn; /* NULL before it connects, and once it is released */
};

static inline struct cxgb4_adapter *
cxgb4_adapter(struct rnic_dev *dev)
{
	return container_of(dev, struct cxgb4_adapter, hw.dev);
}

static inline struct cxgb4_qp *
cxgb4_qp(struct rnic_qp *qp)
{
	return container_of(qp, struct cxgb4_qp, path.hw.qp);
}

static inline struct cxgb4_cq *
cxgb4_cq(struct rnic_cq *cq)
{
	return container_of(cq, struct cxgb4_cq, path.hw.cq);
}

static inline uint32_t
cxgb4_pd_id(struct rnic_pd *pd)
{
	return container_of(pd, struct cxgb4_pd, pd)->id;
}

static inline uint32_t
cxgb4_read(const struct cxgb4_adapter *adapter, uint32_t reg)
{
	return rnic_bar_read32(&adapter->regs, reg);
}

static inline void
cxgb4_write(const struct cxgb4_adapter *adapter, uint32_t reg, uint32_t value)
{
	rnic_bar_write32(&adapter->regs, reg, value);
}

/* mbox.c */

/* `flags` go into the first word and `action` into the second, beside the length. */
#define CXGB4_CMD(type, opcode, flags, action)                                 \
	{                                                                      \
		htobe32(T4_SET(FW_CMD_OP, opcode) | FW_CMD_REQUEST | (flags)), \
			htobe32((action) | T4_LEN16(sizeof(struct type)))      \
	}

/*
 * Runs a command, and leaves the reply in its place. Returns 0, the firmware's refusal as a
 * positive errno, or a logged failure, after which the card is dead.
 */
int cxgb4_try_command(struct cxgb4_adapter *adapter, void *command, size_t size);
/* The same, but a refusal is a failure too. `purpose` ends "the firmware refused to". */
int cxgb4_command(struct cxgb4_adapter *adapter, void *command, size_t size, const char *purpose);
/* These return as cxgb4_try_command() does. `count` is at most FW_PARAMS_PER_CMD. */
int cxgb4_get_params(struct cxgb4_adapter *adapter, const uint32_t *names, uint32_t *values,
		     unsigned int count);
int cxgb4_set_param(struct cxgb4_adapter *adapter, uint32_t name, uint32_t value);
/* Leaves `*value` alone, and succeeds, if the firmware lacks the parameter. */
int cxgb4_get_optional_param(struct cxgb4_adapter *adapter, uint32_t name, uint32_t *value);
/* Turns a refusal into a logged failure, or into success. */
int cxgb4_required(struct cxgb4_adapter *adapter, int result, const char *purpose);

static inline int
cxgb4_optional(int result)
{
	return result < 0 ? result : 0;
}

/* Fails, and gives the card up, if its firmware has crashed or it reads as all ones. */
int cxgb4_check_firmware(struct cxgb4_adapter *adapter);
/*
 * The same, and a while after a work request it also asks the firmware for a sign of life. Most
 * replies wait for a peer, so their absence does not show a firmware that hangs.
 */
void cxgb4_watch_firmware(struct cxgb4_adapter *adapter);
/* Gives the card up, because its firmware did not answer `what` in time. */
int cxgb4_no_answer(struct cxgb4_adapter *adapter, const char *what);

/* firmware.c and cold.c */
int cxgb4_firmware_start(struct cxgb4_adapter *adapter);
void cxgb4_firmware_stop(struct cxgb4_adapter *adapter);
int cxgb4_cold_start(struct cxgb4_adapter *adapter);
void cxgb4_align_mtus(struct cxgb4_adapter *adapter);

/* port.c */
int cxgb4_port_create(struct cxgb4_adapter *adapter);
int cxgb4_port_start(struct cxgb4_adapter *adapter);
void cxgb4_port_stop(struct cxgb4_adapter *adapter);
void cxgb4_port_destroy(struct cxgb4_adapter *adapter);
/* Takes a fw_port_cmd, asked for or not. */
void cxgb4_port_news(struct cxgb4_adapter *adapter, const void *command);

/* ingress.c */
int cxgb4_iq_create(struct cxgb4_adapter *adapter, enum cxgb4_iq_kind kind, int interrupt_fd);
void cxgb4_iq_destroy(struct cxgb4_adapter *adapter, enum cxgb4_iq_kind kind);
/* Handles what the queue holds, and arms it. */
void cxgb4_iq_service(struct cxgb4_iq *iq);

/* As in Linux, vector 0 is left to the card's own alarms. */
#define CXGB4_VECTOR(iq_kind) ((iq_kind) + 1)

/* egress.c */
int cxgb4_eq_create(struct cxgb4_adapter *adapter, enum cxgb4_eq_kind kind);
void cxgb4_eq_destroy(struct cxgb4_adapter *adapter, enum cxgb4_eq_kind kind);
void cxgb4_backlog_init(struct cxgb4_adapter *adapter);
void cxgb4_backlog_fini(struct cxgb4_adapter *adapter);
/* Posts a work request, now or when there is room. It is lost only if the card is dead. */
void cxgb4_post(struct cxgb4_adapter *adapter, enum cxgb4_eq_kind kind, const void *wr,
		size_t size);
/* For rnic_neigh_conf. */
void cxgb4_send_frame(void *arg, const void *frame, size_t length);

/* The header of a request that carries a CPL. `flow` is 0 unless Linux names the connection. */
#define CXGB4_TP_WR(size, flow)                                                                   \
	{                                                                                         \
		htobe32(T4_SET(FW_WR_OP, FW_TP_WR) | ((size) - sizeof(struct work_request_hdr))), \
			htobe32(T4_SET(FW_WR_FLOWID, flow) | T4_LEN16(size)), 0                   \
	}
#define CXGB4_OT(opcode, tid) htobe32(T4_SET(CPL_OPCODE, opcode) | (tid))

/* messages.c */

/* A message from the card, copied out of its reach, with zeros after its `length` bytes. */
struct cxgb4_message {
	size_t length;
	union {
		uint8_t bytes[1024];
		uint8_t opcode;
		__be32 ot;
		struct cpl_status status;
		struct cpl_l2t_write_rpl l2t;
		struct cpl_act_open_rpl open_failed;
		struct cpl_establish establish;
		struct cpl_pass_accept_req syn;
		struct cpl_rx_data data;
		struct cpl_rdma_terminate terminate;
		struct cpl_fw6_msg firmware;
	};
};

void cxgb4_take_message(struct cxgb4_adapter *adapter, const struct cxgb4_message *message);

/* Cookies tell which request a reply is for. */
enum cxgb4_cookie_kind {
	CXGB4_COOKIE_CALL = 1, /* with a serial number */
	CXGB4_COOKIE_SERVER,   /* with a listener's id; these replies carry no cookie */
	CXGB4_COOKIE_CONN,     /* with a connection's id */
};
#define CXGB4_COOKIE(kind, number) ((uint64_t)CXGB4_COOKIE_##kind << 32 | (number))

/*
 * Posts to the control queue and waits, without `dev->lock`, for the reply with that cookie.
 * Returns as cxgb4_try_command() does.
 */
int cxgb4_call_for(struct cxgb4_adapter *adapter, uint64_t cookie, const void *wr, size_t size);
/* The same for a request that takes FW_WR_COMPL and a cookie, which this sets. */
int cxgb4_call(struct cxgb4_adapter *adapter, struct work_request_hdr *wr, size_t size);

/* mr.c */
int cxgb4_memory_init(struct cxgb4_adapter *adapter);
void cxgb4_memory_fini(struct cxgb4_adapter *adapter);
int cxgb4_pd_create(struct rnic_pd *pd);
void cxgb4_pd_destroy(struct rnic_pd *pd);
int cxgb4_mr_reg(struct rnic_region *base);
int cxgb4_mr_dereg(struct rnic_region *base, bool force);
/* The size of the pages in which the card sees a region at `va` that is contiguous at `iova`. */
unsigned int cxgb4_page_shift(uint64_t va, uint64_t iova, uint64_t length);

/* queues.c */
int cxgb4_queues_init(struct cxgb4_adapter *adapter);
void cxgb4_queues_fini(struct cxgb4_adapter *adapter);
int cxgb4_cq_create(struct rnic_cq *base);
void cxgb4_cq_destroy(struct rnic_cq *base);
void cxgb4_cq_notified(struct cxgb4_adapter *adapter, uint32_t id);
int cxgb4_qp_create(struct rnic_qp *base);
void cxgb4_qp_destroy(struct rnic_qp *base);

#endif
