/* SPDX-License-Identifier: BSD-3-Clause
 * The protocol engine of Intel's cards, as far as both generations have it alike:
 *
 *   cqp.c       the control QP, which runs commands
 *   hmc.c       the host memory that the driver lends, and the page lists in it
 *   events.c    CQs, CEQs and the AEQ
 *   stags.c     regions
 *   qp.c        a QP's life, its errors and its flush
 *   work.c      WQEs into the engine, and its completions into CQEs
 *   trace.c     --trace
 *
 * A card adds the rest through struct pe_generation: registers, WQE formats and the wire.
 */
#ifndef RNIC_EMU_PE_H
#define RNIC_EMU_PE_H

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "engine/link.h"
#include "irdma/hw/cqp.h"
#include "irdma/hw/events.h"
#include "irdma/hw/hmc.h"
#include "irdma/hw/iwarp.h"
#include "irdma/hw/qpc.h"
#include "irdma/hw/wqe.h"
#include "kit/inject.h"
#include "trace.h"

#define PE_QPS       1024
#define PE_CQS       2048
#define PE_CEQS      16
#define PE_ARPS      1024
#define PE_AHS       4096
#define PE_SEGMENTS  16
#define PE_KEY_SLOTS 16384
/* The engine's last slots give each privileged QP what key 0 means to it. */
#define PE_MRS (PE_KEY_SLOTS - PE_QPS)

#define PE_AEQ       PE_CEQS /* as the cause of an interrupt */
#define PE_OPCODES   64
#define PE_MAX_WQE   (IRDMA_MAX_QUANTA_PER_WR * IRDMA_QUANTUM)
#define PE_MAX_FRAGS 15

/* A fault, as an expression that is false. */
#define PE_REFUSE(pe, ...) (emu_fault((pe)->dev, __VA_ARGS__), false)

struct pe;
struct pe_qp;

struct pe_command {
	uint8_t wqe[IRDMA_CQP_WQE_BYTES];
	uint8_t context[IRDMA_QP_CTX_SIZE]; /* what it points to, for CREATE_QP, MODIFY_QP and
					       COMMIT_FPM_VAL */
	/* For its completion. */
	uint32_t result;
	uint16_t minor;
};

enum pe_stage {
	PE_DOWN,
	PE_HAS_CQP,
	PE_QUERIED,
	PE_COMMITTED,
	PE_BACKED,
	PE_HAS_CCQ,
};

struct pe_handler {
	bool (*run)(struct pe *pe, struct pe_command *command); /* returns whether it succeeded */
	enum pe_stage needs;
};

struct pe_ring {
	uint64_t base; /* an address, or if `paged` the index of a PBLE */
	bool paged;
	bool polarity;    /* of the valid bits on this lap */
	uint32_t entries; /* 0 if there is no such ring */
	uint32_t entry_size, index;
};

struct pe_cq {
	struct pe_ring ring;
	uint64_t context, shadow;
	uint32_t id, ceq, users;
	uint32_t head;            /* software's, as last read */
	uint32_t since_solicited; /* slots from the last solicited CQE on, or 0 */
	enum eng_arm armed;
	bool has_ceq, checks_overflow, overflowed;
	bool wants_acks, awaits_ack, event_waits;
	bool resized; /* and on its first lap, when the shadow's head may be the old ring's */
};

struct pe_stag {
	bool allocated, fast;
	uint8_t levels, page_shift;
	uint32_t pd;
	uint64_t first_byte; /* its offset in the first page */
	uint64_t pages;      /* the first page's address, or the index of a PBLE */
};

/* The index of `ring` is the next WQE to fetch. */
struct pe_wq {
	struct pe_ring ring;
	struct pe_cq *cq;
	uint32_t unfinished; /* WQEs in the engine */
};

/* A generation's own structure begins with it. */
struct pe_qp {
	struct pe *pe;
	uint32_t id, pd;
	uint8_t type;  /* enum irdma_qp_type */
	uint8_t state; /* enum irdma_qp_state, as software has set it */
	bool privileged, registers_fast;
	uint64_t context, shadow;
	struct pe_wq sq, rq;

	bool started;           /* `engine` is in use */
	bool stopped;           /* by an error or by software */
	bool has_left_rts;      /* its TCP connection has ended or is ending */
	bool draining;          /* towards SQD */
	bool waits;             /* in pe.waiting */
	uint16_t refusal;       /* the AE for a request that the card itself has failed */
	uint32_t receive_index; /* of the last receive that was fetched, in quanta */
	LIST_ENTRY(pe_qp) link;
	struct eng_qp engine;
};

/* A WQE, decoded. */
struct pe_request {
	struct rnic_wr wr;
	struct rnic_sge sges[PE_MAX_FRAGS];
	uint8_t data[PE_MAX_WQE];
};

struct pe_generation {
	uint8_t version; /* IRDMA_CQPHC_HW_MAJVER_* */
	size_t qp_size;
	uint32_t max_inline, sq_chunk;
	uint32_t stag_pdid, cq_cqid, cq_ceqid; /* fields of commands */
	uint32_t frag_len, frag_stag;          /* and of a fragment */
	struct pe_handler commands[PE_OPCODES];
	const struct emu_layout *layouts; /* of all commands, by opcode */
	const struct emu_field *qp_context;

	/* These may be NULL. */
	bool (*accepts_cqp)(struct pe *pe, const void *context);
	bool (*accepts_qp)(const struct pe_qp *qp, const void *context);
	bool (*may_send)(struct pe_qp *qp);
	void (*send_frame)(struct pe_qp *qp, const uint8_t *wqe); /* of a UDA QP */
	void (*describe_event)(struct pe_qp *qp, uint8_t *aeqe);

	void (*interrupt)(struct pe *pe, unsigned int cause); /* a CEQ's number, or PE_AEQ */
	void (*closed)(struct pe_qp *qp, const struct eng_closure *why); /* by an error */
	void (*release)(struct pe_qp *qp);

	unsigned int (*quanta)(const void *wqe); /* from its header */
	/*
	 * Fills in the fragments or the inline data, and for UD the destination. Returns an AE's
	 * code if it cannot.
	 */
	uint16_t (*decode)(struct pe_qp *qp, const struct pe_wq *wq, const uint8_t *wqe,
			   struct pe_request *request);
	/* Adds what the wire knows to a receive's CQE and to the slot after it. */
	void (*describe_receive)(struct pe_qp *qp, const struct rnic_wc *wc, uint8_t *cqe);
};

/* Zeroed until pe_init(). */
struct pe {
	struct emu_dev *dev;
	struct emu_injector *injector;
	const struct pe_generation *generation;
	enum pe_stage stage;
	bool halted;

	struct pe_ring cqp;
	uint64_t cqp_context;
	uint32_t cqp_error; /* of the last command, as in CQPERRCODES */
	bool cqp_hangs;

	struct {
		uint64_t base;
		uint32_t count;
	} objects[IRDMA_HMC_WORDS];
	uint8_t segments[PE_SEGMENTS][IRDMA_SD_ENTRY_SIZE];

	struct pe_ring ceqs[PE_CEQS], aeq;
	uint32_t aeq_used;
	struct pe_cq cqs[PE_CQS];
	struct pe_qp *qps[PE_QPS];
	struct pe_stag stags[PE_KEY_SLOTS];
	struct {
		bool valid;
		uint8_t mac[IRDMA_MAC_SIZE];
	} arps[PE_ARPS];

	struct eng engine;
	struct eng_worker worker;
	struct eng_cq completions;
	LIST_HEAD(, pe_qp) waiting; /* for the engine to finish requests */
};

/* cqp.c */
void pe_init(struct pe *pe, struct emu_dev *dev, struct emu_injector *injector,
	     const struct pe_generation *generation);
/* Does nothing to a zeroed one. */
void pe_fini(struct pe *pe);
bool pe_create_cqp(struct pe *pe, uint64_t context_address);
void pe_ring_cqp(struct pe *pe, uint32_t head);

/* hmc.c */
bool pe_query_fpm(struct pe *pe, struct pe_command *command);
bool pe_commit_fpm(struct pe *pe, struct pe_command *command);
bool pe_update_sds(struct pe *pe, struct pe_command *command);
bool pe_pages_allocated(struct pe *pe, struct pe_command *command);
/* The bus address of the byte at `offset` in the space of PE_SEGMENTS segments; or a fault. */
bool pe_hmc_address(struct emu_dev *dev, uint8_t (*segments)[IRDMA_SD_ENTRY_SIZE], uint64_t offset,
		    const char *objects_name, uint64_t *address);
/* Whether as many of the object were committed; a fault if not. */
bool pe_has_object(struct pe *pe, enum irdma_hmc_object object, uint64_t index);
/* Fills the object's place in host memory, as the chip does when it evicts it from its cache. */
bool pe_evict_object(struct pe *pe, enum irdma_hmc_object object, uint32_t index);
bool pe_read_pble(struct pe *pe, uint64_t index, uint64_t *pble);
/* The entry at the ring's index, and on. These must not leave its page. */
bool pe_ring_read(struct pe *pe, const struct pe_ring *ring, void *to, size_t length);
bool pe_ring_write(struct pe *pe, const struct pe_ring *ring, const void *from, size_t length);
void pe_ring_advance(struct pe_ring *ring, uint32_t count);

/* events.c */
bool pe_create_cq(struct pe *pe, struct pe_command *command);
bool pe_modify_cq(struct pe *pe, struct pe_command *command);
bool pe_destroy_cq(struct pe *pe, struct pe_command *command);
bool pe_create_ceq(struct pe *pe, struct pe_command *command);
bool pe_destroy_ceq(struct pe *pe, struct pe_command *command);
bool pe_create_aeq(struct pe *pe, struct pe_command *command);
bool pe_destroy_aeq(struct pe *pe, struct pe_command *command);
/* NULL after a fault. */
struct pe_cq *pe_find_cq(struct pe *pe, uint64_t id, const char *use);
void pe_arm_cq(struct pe *pe, uint32_t id);
void pe_ack_cq(struct pe *pe, uint32_t id);
void pe_return_aeqes(struct pe *pe, uint32_t count);
bool pe_cq_is_half_empty(struct pe *pe, struct pe_cq *cq);
/* Sets the valid bits. With IRDMA_CQ_EXTCQE, `cqe` has two slots. */
void pe_post_cqe(struct pe *pe, struct pe_cq *cq, uint8_t *cqe);
void pe_post_qp_event(struct pe_qp *qp, uint16_t code, enum irdma_ae_source source, uint32_t index);

/* stags.c */
bool pe_allocate_stag(struct pe *pe, struct pe_command *command);
bool pe_register_mr(struct pe *pe, struct pe_command *command);
bool pe_deallocate_stag(struct pe *pe, struct pe_command *command);
/* Each takes its WQE, and returns 0 or an AE's code. */
uint16_t pe_fast_register(struct pe_qp *qp, const void *wqe);
uint16_t pe_invalidate(struct pe_qp *qp, const void *wqe);
/* The engine's key for a key in a WQE. */
uint32_t pe_local_key(const struct pe_qp *qp, uint32_t key);
void pe_open_bus(struct pe_qp *qp);
void pe_close_bus(struct pe_qp *qp);
int pe_region_read(const struct eng_region *region, uint64_t offset, void *to, size_t length);
int pe_region_write(const struct eng_region *region, uint64_t offset, const void *from,
		    size_t length);

/* qp.c */
bool pe_create_qp(struct pe *pe, struct pe_command *command);
bool pe_destroy_qp(struct pe *pe, struct pe_command *command);
bool pe_flush_wqes(struct pe *pe, struct pe_command *command);
/* NULL after a fault. */
struct pe_qp *pe_find_qp(struct pe *pe, uint64_t id, const char *use);
/* The same for the QP of a MODIFY_QP, whose context it reads. */
struct pe_qp *pe_modified_qp(struct pe *pe, struct pe_command *command);
/* An address as contexts and commands have it. */
struct rnic_addr pe_address(const uint8_t *bytes, bool ipv4, uint16_t port);
/* How many READs the context lets a peer have under way; 0 if its IRDSIZE is unknown. */
uint32_t pe_read_depth(const void *context);
/* Before a generation gives the QP a link. */
void pe_start_engine(struct pe_qp *qp, enum rnic_qp_type type, const void *context);
/* Gives no event. */
void pe_stop_qp(struct pe_qp *qp);
/* Gives the event for an error, whose code is `refusal` if that is set. */
void pe_report_error(struct pe_qp *qp, const struct eng_closure *why);
void pe_free_qp(struct pe_qp *qp);
void pe_qp_closed(struct eng_qp *engine, const struct eng_closure *why);

/* work.c */
/* Reads the first quantum of the next WQE, and returns whether software has posted it. */
bool pe_peek(struct pe *pe, const struct pe_wq *wq, uint8_t *wqe);
/* Reads all of the WQE that pe_peek() found. Returns its quanta. */
unsigned int pe_fetch(struct pe_qp *qp, const struct pe_wq *wq, uint8_t wqe[PE_MAX_WQE]);
/* A fault about the WQE at the ring's index. Returns an AE's code. */
uint16_t pe_malformed(const struct pe_qp *qp, const struct pe_wq *wq, const char *problem);
void pe_take_fragments(const struct pe_qp *qp, const uint8_t *wqe, struct pe_request *request);
void pe_ring_sq(struct pe *pe, uint32_t qp_id);
void pe_fetch_sends(struct pe_qp *qp);
/* Receives have no doorbell. These go round the input of a packet that may take one. */
void pe_offer_receive(struct pe_qp *qp);
void pe_check_receive(struct pe_qp *qp);
/* Drops all that software has posted. Returns whether there was any. */
bool pe_discard_wqes(struct pe_qp *qp, struct pe_wq *wq);
/* The place in its ring of the WQE with this id in the engine, in quanta. */
uint32_t pe_wqe_index(uint64_t id);
void pe_start_cqe(const struct pe_qp *qp, const struct pe_wq *wq, uint32_t index, uint8_t *cqe);
void pe_complete(struct eng_cq *cq, struct eng_qp *engine, const struct rnic_wc *wc);
enum eng_fault pe_run_local(struct eng_qp *engine, const struct rnic_wr *wr);
/* Returns whether there is more to do at once. */
bool pe_run(struct pe *pe);

#endif
