/* SPDX-License-Identifier: BSD-3-Clause
 * The control path of the mthca driver: its objects, and what its files offer each other.
 * doc/writing-a-driver.md walks through them.
 *
 * All of it runs with `dev->lock` held. A function that undoes something takes an object that was
 * made only in part, so a failed set-up unwinds by the same path as a close.
 */

#ifndef MTHCA_H
#define MTHCA_H

#include "base/ids.h"
#include "datapath.h"
#include "hw/cmd.h"
#include "hw/context.h"
#include "pmd/slots.h"

/* The sizes of the card's tables, where it allows that many. */
#define MTHCA_LOG_QUEUES 14 /* QPs, and as many CQs */
#define MTHCA_LOG_KEYS   16
#define MTHCA_LOG_READS  4 /* that one QP serves at once */

#define MTHCA_UARC_SIZE (256 * 1024) /* of a UAR's doorbell records, as in Linux */
/* Each QP or CQ has a record at either end of the context, and a page stays free between them. */
#define MTHCA_MAX_QUEUES ((uint32_t)((MTHCA_UARC_SIZE / 2 - MTHCA_PAGE_SIZE) / MTHCA_RECORD_SIZE))

#define MTHCA_FAIL(hca, error, format, ...) \
	RNIC_FAIL(error, "%s: " format, (hca)->hw.dev.info.name, ##__VA_ARGS__)

#define MTHCA_COUNTERS(X)   \
	X(commands)         \
	X(events)           \
	X(cq_notifications) \
	X(smps_received)    \
	X(smps_sent)        \
	X(smps_dropped)     \
	X(qp0_restarts)

/* ICM is an address space of the card's, which holds these tables in memory that we lend it. */
enum mthca_table_kind {
	MTHCA_TABLE_MTT,  /* the pages of regions */
	MTHCA_TABLE_MPT,  /* regions */
	MTHCA_TABLE_QPC,  /* QPs */
	MTHCA_TABLE_EQPC, /* more of each QP */
	MTHCA_TABLE_RDB,  /* READs and atomics being served */
	MTHCA_TABLE_CQC,
	MTHCA_TABLE_SRQC,
	MTHCA_TABLE_MCG, /* multicast groups */
	MTHCA_TABLE_EQC,
	MTHCA_TABLE_UARC, /* doorbell records */
	MTHCA_TABLE_UAR_SCRATCH,
	MTHCA_TABLE_EEC, /* reliable datagrams, which no driver uses */
	MTHCA_TABLE_EEEC,
	MTHCA_TABLES,
};

struct mthca_table {
	uint64_t base, size;
	uint32_t entry_size;
	uint32_t log_entries;
	uint32_t reserved; /* the first entries are the firmware's */

	/* Of the part that we back with memory: all, but for the other UARs' records. */
	uint64_t start;
	uint32_t chunk_size, chunk_count;
	struct rnic_dma *chunks;
};

/* Memory as the card reaches it: an MPT entry, and a list of pages in the MTT. */
struct mthca_key {
	uint32_t value; /* 0 for none */
	uint64_t mtt, mtt_count;
};

/* A ring. The card reaches it by a key of its own, at address 0. */
struct mthca_buffer {
	struct rnic_dma dma;
	struct mthca_key key;
};

struct mthca_pd {
	struct rnic_pd pd;
	uint32_t number;
};

struct mthca_region {
	struct rnic_region region;
	struct mthca_key key;
	uint64_t iova;
};

/* A QP's or CQ's place at each end of the doorbell records. */
struct mthca_records {
	uint32_t low, high; /* indices; `high` is 0 for none */
};

struct mthca_cq {
	struct mthca_completion_queue path;
	struct mthca_buffer buffer;
	struct mthca_records records;
	bool on_card;
};

struct mthca_qp {
	struct mthca_queue_pair path;
	struct mthca_buffer buffer;
	struct mthca_records records;
	enum mthca_service service;
	enum mthca_qp_state state; /* the last that we asked for */
};

struct mthca_port {
	uint32_t number; /* from 1 */
	uint8_t gid[16];
	uint16_t lid, manager_lid;
	uint8_t manager_sl;
	bool started;
	bool stale; /* the firmware refused to describe it, so it is asked again */
};

/* QP0, and what it needs. */
struct mthca_agent {
	struct mthca_qp qp;
	struct mthca_cq cq;
	struct mthca_buffer packets;
	struct rnic_timer turn; /* set while its CQ has work */
	bool configured;
};

struct mthca_eq {
	struct mthca_buffer buffer;
	struct rnic_watch interrupt;
	uint32_t number, consumed;
	bool on_card, mapped;
};

struct mthca_hca {
	struct rnic_hw_dev hw;
	struct rnic_bar regs;
	struct mthca_uar uar;
	uint32_t uar_index;
	uint32_t timeout_ms;

	/* A command's input and output. */
	struct rnic_dma mailboxes;
	void *inbox, *outbox;
	uint64_t inbox_iova, outbox_iova;

	/* The firmware's answers to QUERY_FW and QUERY_DEV_LIM, once they have been checked. */
	uint8_t firmware[MTHCA_QUERY_SIZE], limits[MTHCA_QUERY_SIZE];
	struct rnic_dma firmware_area, auxiliary_area;
	bool has_attached_memory, running;
	struct mthca_table tables[MTHCA_TABLES];
	uint32_t log_reads;

	struct rnic_ids pd_numbers, cq_numbers, qp_numbers, record_places;
	struct rnic_slots keys;
	struct rnic_ranges mtt;
	struct mthca_pd own_pd;
	struct mthca_cq **cqs; /* by number */

	struct mthca_eq eq;
	struct mthca_port port;
	struct mthca_agent agent;

#define MTHCA_COUNTER(name) uint64_t name;
	struct {
		MTHCA_COUNTERS(MTHCA_COUNTER)
	} counters;
};

static inline struct mthca_hca *
mthca_hca(struct rnic_dev *dev)
{
	return container_of(dev, struct mthca_hca, hw.dev);
}

static inline struct mthca_qp *
mthca_qp(struct rnic_qp *qp)
{
	return container_of(qp, struct mthca_qp, path.hw.qp);
}

static inline uint32_t
mthca_pd_number(const struct rnic_pd *pd)
{
	return container_of(pd, const struct mthca_pd, pd)->number;
}

static inline uint32_t
mthca_limit(const struct mthca_hca *hca, uint32_t field)
{
	return (uint32_t)mthca_get(hca->limits, field);
}

/* 2 to the power of a field of the limits, or of `most` if that is less. */
static inline uint32_t
mthca_limit_pow2(const struct mthca_hca *hca, uint32_t field, uint32_t most)
{
	return 1U << RTE_MIN(mthca_limit(hca, field), most);
}

static inline uint32_t
mthca_read(const struct mthca_hca *hca, uint32_t reg)
{
	return rte_bswap32(rnic_bar_read32(&hca->regs, reg));
}

static inline void
mthca_write(const struct mthca_hca *hca, uint32_t reg, uint32_t value)
{
	rnic_bar_write32(&hca->regs, reg, rte_bswap32(value));
}

/* The register whose bus address is in a field of QUERY_FW. */
static inline uint32_t
mthca_firmware_reg(const struct mthca_hca *hca, uint32_t field)
{
	return mthca_get(hca->firmware, field) % MTHCA_REGS_SIZE;
}

/* reset.c */
int mthca_reset(struct mthca_hca *hca);

/* command.c */
struct mthca_call {
	enum mthca_command opcode;
	const char *name;
	uint64_t in, out; /* numbers, or the mailboxes' addresses */
	uint32_t modifier;
	uint32_t op_modifier;
	enum mthca_status tolerated; /* is returned as it is, and not as a failure */
	uint64_t *result;            /* takes a number that the command returns */
};

/* The arguments after the command's name set members of struct mthca_call. */
#define MTHCA_CALL(hca, command, ...) \
	mthca_call(hca, &(struct mthca_call){MTHCA_CMD_##command, #command, __VA_ARGS__})
/* For a command that takes memory back. If the card keeps it, the card is given up. */
#define MTHCA_TAKE_BACK(hca, command, ...) \
	mthca_take_back(hca, &(struct mthca_call){MTHCA_CMD_##command, #command, __VA_ARGS__})

int mthca_mailboxes_create(struct mthca_hca *hca);
/* Clears the inbox for the next command, and returns it. */
void *mthca_new_inbox(struct mthca_hca *hca);
int mthca_call(struct mthca_hca *hca, const struct mthca_call *call);
void mthca_take_back(struct mthca_hca *hca, const struct mthca_call *call);
/* Gives the card up if it has left the bus, or its firmware has stopped. */
int mthca_check_health(struct mthca_hca *hca);

/* firmware.c */
int mthca_firmware_start(struct mthca_hca *hca);
void mthca_firmware_stop(struct mthca_hca *hca);

/* profile.c: sizes and places the tables, and returns ICM's size. */
int mthca_plan_tables(struct mthca_hca *hca, uint64_t *icm_size);
void mthca_describe_tables(const struct mthca_hca *hca, void *inbox);

/* icm.c. `call` is one of the three commands that map memory, and `dma` stays zeroed if it fails.
 */
int mthca_lend(struct mthca_hca *hca, struct mthca_call call, uint64_t icm_address, size_t length,
	       struct rnic_dma *dma);
int mthca_tables_create(struct mthca_hca *hca);
void mthca_tables_destroy(struct mthca_hca *hca);
/* Puts memory behind `count` entries, where there is none yet. It stays until the device closes. */
int mthca_table_back(struct mthca_hca *hca, enum mthca_table_kind kind, uint64_t first,
		     uint64_t count);
void *mthca_table_entry(const struct mthca_hca *hca, enum mthca_table_kind kind, uint64_t index);
int mthca_records_take(struct mthca_hca *hca, struct mthca_records *records);
struct mthca_record *mthca_record_init(struct mthca_hca *hca, uint32_t index,
				       enum mthca_record_type type, uint32_t queue);
void mthca_records_give(struct mthca_hca *hca, struct mthca_records *records);

/* memory.c */
int mthca_memory_init(struct mthca_hca *hca);
void mthca_memory_fini(struct mthca_hca *hca);
int mthca_pd_create(struct rnic_pd *pd);
void mthca_pd_destroy(struct rnic_pd *pd);
int mthca_mr_reg(struct rnic_region *base);
int mthca_mr_dereg(struct rnic_region *base, bool force);
int mthca_buffer_create(struct mthca_hca *hca, const struct rnic_pd *pd, size_t length,
			unsigned int access, struct mthca_buffer *buffer);
void mthca_buffer_destroy(struct mthca_hca *hca, struct mthca_buffer *buffer);

/* eq.c */
int mthca_eq_create(struct mthca_hca *hca);
void mthca_eq_destroy(struct mthca_hca *hca);
void mthca_eq_poll(struct mthca_hca *hca);

/* queues.c */
int mthca_queues_init(struct mthca_hca *hca);
void mthca_queues_fini(struct mthca_hca *hca);
/* The first of the four numbers that stand for QP0 and QP1 of two ports. */
uint32_t mthca_first_special_qp(const struct mthca_hca *hca);
int mthca_cq_create(struct rnic_cq *base);
void mthca_cq_destroy(struct rnic_cq *base);
int mthca_qp_create(struct rnic_qp *base);
void mthca_qp_destroy(struct rnic_qp *base);
/* What the two above have in common with QP0. The number and the service are set. */
int mthca_qp_build(struct mthca_hca *hca, struct mthca_qp *qp);
void mthca_qp_dismantle(struct mthca_hca *hca, struct mthca_qp *qp);

/* states.c. `peer` and `param` are NULL for a QP of datagrams. */
int mthca_qp_to_init(struct mthca_qp *qp);
int mthca_connect_endpoint(struct rnic_qp *base, const struct rnic_endpoint *peer,
			   const struct rnic_conn_param *param);
int mthca_start_sending(struct rnic_qp *base, const struct rnic_conn_param *param);
int mthca_qp_set_qkey(struct rnic_qp *base, uint32_t qkey);
void mthca_qp_to_reset(struct mthca_qp *qp);
/* Stops a QP that was reported closed, and has the library flush it. */
void mthca_qp_halt(struct mthca_qp *qp);
void mthca_qp_disconnect(struct rnic_qp *base);
int mthca_qp_drain(struct rnic_qp *base, uint64_t deadline);
void mthca_qp_abort(struct rnic_hw_qp *hw);
/* Each fills its part of a QP's context. */
void mthca_put_initiator_depth(void *context, uint32_t depth);
void mthca_put_responder_depth(void *context, uint32_t depth);

/* port.c */
int mthca_port_start(struct mthca_hca *hca);
void mthca_port_stop(struct mthca_hca *hca);
/* Reads the port's state and addresses again, and reports its link. */
int mthca_port_refresh(struct mthca_hca *hca);
/* Fails unless `peer` can be addressed. */
int mthca_check_peer(struct mthca_hca *hca, const struct rnic_endpoint *peer);
void mthca_qp_endpoint(struct rnic_qp *qp, struct rnic_endpoint *endpoint);
int mthca_ah_create(struct rnic_ah *base);

/* agent.c: also starts and stops the port, at the moments when Linux does. */
int mthca_agent_start(struct mthca_hca *hca);
void mthca_agent_stop(struct mthca_hca *hca);
/* Has the control thread answer what has come to QP0, once the other events have had their turn. */
void mthca_agent_wake(struct mthca_hca *hca);

#endif
