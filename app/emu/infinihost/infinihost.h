/* SPDX-License-Identifier: BSD-3-Clause
 * A mem-free InfiniHost III Ex (Arbel) with one port, as Linux's ib_mthca and libmthca expect it.
 *
 * Contexts stay in the emulator, and only pin the ICM that would hold them. MTT entries and
 * doorbell records are read from ICM each time, since drivers write them there.
 */
#ifndef RNIC_EMU_INFINIHOST_H
#define RNIC_EMU_INFINIHOST_H

#include <inttypes.h>
#include <stdlib.h>

#include <rte_common.h>

#include "engine/roce/roce.h"
#include "kit/inject.h"
#include "kit/line.h"
#include "mthca/hw/cmd.h"
#include "mthca/hw/context.h"
#include "mthca/hw/events.h"
#include "mthca/hw/regs.h"
#include "mthca/hw/wqe.h"

#define GET(descriptor, field)        mthca_get(descriptor, MTHCA_##field)
#define PUT(descriptor, field, value) mthca_put(descriptor, MTHCA_##field, value)

/* Where QUERY_FW says that things are in BAR0. */
#define IH_CLR_INT     0xf00d8
#define IH_EQ_ARM      0xe0000
#define IH_EQ_SET_CI   0x72000
#define IH_CATAS       0x1f000
#define IH_CATAS_WORDS 4

#define IH_PORT          1
#define IH_REVISION      0x20
#define IH_INTA_PIN      11
#define IH_VECTORS       32
#define IH_LOG_UAR_MIB   3
#define IH_UAR_BAR_SIZE  (UINT64_C(1) << (20 + IH_LOG_UAR_MIB))
#define IH_ICM_SIZE      (UINT64_C(1) << 32)
#define IH_RESERVED_MTTS 16
#define IH_RESERVED_UARS 1
#define IH_LOG_WQES      14
#define IH_LOG_CQES      17
#define IH_MAX_WQE_SIZE  1008
#define IH_MAX_SGES      30
#define IH_MAX_STRIDE    1024
#define IH_MAX_SEGMENTS  (IH_MAX_STRIDE / MTHCA_WQE_UNIT)
#define IH_MTU           2048
#define IH_GIDS          8
#define IH_PKEYS         32
#define IH_EVENT_TYPES   64
#define IH_SMP_DATA_SIZE 64

/* How far the driver has brought the firmware. */
enum ih_phase {
	IH_BOOTED,
	IH_RUNNING, /* after RUN_FW */
	IH_SIZED,   /* after SET_ICM_SIZE */
	IH_OPEN,    /* after INIT_HCA */
};

enum ih_kind {
	IH_QP,
	IH_EQP, /* the rest of a QP's context */
	IH_SRQ,
	IH_CQ,
	IH_EQ,
	IH_MPT,
	IH_KINDS,
};

struct ih_kind_info {
	const char *name;
	uint32_t base_field, log_count_field; /* in INIT_HCA */
	uint16_t entry_size;
	uint8_t log_count, log_reserved;
};

/* Bits of an object's number above the table's size are the driver's to choose. */
struct ih_table {
	uint64_t base;
	uint32_t count;
	struct ih_slot {
		void *object;
		uint32_t number;
	} * slots;
};

/* A ring in a region. */
struct ih_ring {
	uint64_t start;
	uint32_t lkey, pd;
	uint32_t size, stride;
};

struct ih_record {
	uint32_t uar, index;
	uint32_t owner; /* the number of its QP, CQ or SRQ */
	enum mthca_record_type type;
};

struct ih_eq {
	uint8_t context[MTHCA_EQC_SIZE];
	struct ih_ring ring;
	uint32_t producer, consumer;
};

struct ih_cq {
	struct eng_cq eng;
	uint8_t context[MTHCA_CQC_SIZE];
	uint32_t number, users;
	struct ih_ring ring;
	struct ih_record ci_record, arm_record;
	uint32_t producer;
	uint32_t solicited; /* `producer` after the last solicited CQE */
	uint8_t armed;      /* enum mthca_cq_arm, or 0 */
	uint8_t armed_sn, fired_sn;
	bool broken;
};

/* An RQ or an SRQ. The card takes a WQE only when a message needs one. */
struct ih_rq {
	struct ih_ring ring;
	struct ih_record record;
	uint16_t taken;
	uint32_t next; /* the offset in the ring of the WQE to take */
	bool broken;
};

struct ih_srq {
	struct eng_rq eng;
	uint8_t context[MTHCA_SRQC_SIZE];
	struct ih_rq rq;
	uint32_t users;
};

struct ih_qp {
	struct eng_qp eng;
	struct eng_roce link;
	struct ih *card;
	uint8_t context[MTHCA_QPC_SIZE];
	uint32_t number;
	enum mthca_qp_state state;
	enum mthca_service service;
	struct ih_cq *send_cq, *recv_cq;
	struct ih_srq *srq;
	struct ih_rq rq;
	struct ih_ring sq;
	struct ih_record sq_record;
	struct rnic_ib_template *paths; /* UD: one for each WQE */
	uint64_t rdb, rdb_size;         /* pinned ICM */
	bool established;
	bool failing; /* it is among the card's `failing` */
	LIST_ENTRY(ih_qp) failing_link;
};

struct ih_port {
	uint8_t info[IH_SMP_DATA_SIZE];  /* PortInfo */
	uint8_t guids[IH_SMP_DATA_SIZE]; /* GUIDInfo */
	uint8_t pkeys[IH_SMP_DATA_SIZE]; /* P_KeyTable */
	bool enabled;                    /* by INIT_IB */
	bool managed;                    /* a subnet manager chooses its LID */
};

/* What a reset clears. */
struct ih_chip {
	uint8_t hcr[MTHCA_HCR_SIZE];
	enum ih_phase phase;
	bool crashed, removed;
	uint64_t firmware_pages, aux_pages;

	uint64_t icm_pages;
	struct ih_page {
		uint64_t address;
		uint32_t pins;
		bool mapped;
	} * icm;
	struct ih_table tables[IH_KINDS];
	uint64_t mtt_base, uarc_base, uarc_size;
	uint32_t uars, uar_shift;

	uint8_t event_eqs[IH_EVENT_TYPES]; /* 0 for none: that EQ is reserved */
	uint32_t special_qps[MTHCA_SPECIAL_QPS];
	struct {
		uint64_t offset;
		uint8_t bytes[MTHCA_DOORBELL_SIZE];
	} half_doorbell;
	LIST_HEAD(, ih_qp) failing; /* QPs in error, and those whose CQ has failed */
	struct ih_port port;
};

struct ih_command {
	const char *name;
	uint16_t opcode;
	uint8_t op_modifier;
	uint32_t modifier;
	uint64_t in_param, out_param;
	uint8_t in[MTHCA_MAILBOX_SIZE], out[MTHCA_QPC_SIZE];
	size_t in_size;
};

struct ih {
	struct emu_dev *dev;
	struct emu_switch *sw;
	struct emu_injector injector;
	bool waits_for_sm, cable_out;

	struct ih_chip chip;
	struct ih_command command;             /* the one that runs */
	const struct rnic_ib_packet *arriving; /* during its input */

	struct eng eng;
	struct eng_worker worker;
	struct eng_roce_wire wire;
	struct rnic_timer wake, sweep;
};

static inline bool
ih_halted(const struct ih *card)
{
	return card->chip.crashed || card->chip.removed;
}

struct ih_setting {
	uint32_t field;
	uint64_t value;
};

static inline void
ih_put_all(void *descriptor, const struct ih_setting *settings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		mthca_put(descriptor, settings[i].field, settings[i].value);
}

/* Runs card->command, and returns its enum mthca_status. */
typedef int ih_handler(struct ih *card, struct ih_command *cmd);

/* card.c */
void ih_reset(void *opaque);

/* regs.c */
uint64_t ih_bar_read(void *opaque, unsigned int bar, uint64_t offset, unsigned int size);
void ih_bar_write(void *opaque, unsigned int bar, uint64_t offset, unsigned int size,
		  uint64_t value);

/* commands.c */
void ih_run_command(struct ih *card);
/* Reports a fault in the command that runs, and returns `status`. */
int ih_refuse(struct ih *card, int status, const char *format, ...) EMU_PRINTF(3);
#define IH_BAD_PARAM(card, ...) ih_refuse(card, MTHCA_STATUS_BAD_PARAM, __VA_ARGS__)

/* firmware.c */
extern const struct ih_kind_info ih_kinds[IH_KINDS];
ih_handler ih_query_fw, ih_query_dev_lim, ih_query_adapter, ih_map_area, ih_unmap_area, ih_run_fw,
	ih_set_icm_size, ih_init_hca, ih_close_hca;
/* What MAP_ICM_AUX must give. */
uint64_t ih_aux_pages(const struct ih *card);
/* Frees every object, with no DMA. */
void ih_release_objects(struct ih *card);

/* icm.c */
ih_handler ih_map_icm, ih_unmap_icm;
/* Checks one chunk of a mapping command. */
int ih_check_chunk(struct ih *card, const uint8_t *chunk);
bool ih_icm_is_mapped(const struct ih *card, uint64_t address, uint64_t size);
/* The range is mapped, and `change` is 1 or -1. */
void ih_icm_pin(struct ih *card, uint64_t address, uint64_t size, int change);
/* The bus address of ICM that holds `what`, or false after a fault. */
bool ih_icm_locate(struct ih *card, uint64_t address, const char *what, uint64_t *bus_address);
/* Whether an object with this number may be made; a command's status. */
int ih_check_free(struct ih *card, enum ih_kind kind, uint32_t number);
void ih_insert(struct ih *card, enum ih_kind kind, uint32_t number, void *object);
void ih_remove(struct ih *card, enum ih_kind kind, uint32_t number);
void *ih_find(const struct ih *card, enum ih_kind kind, uint32_t number);
/* As ih_find(), but a missing object is a fault in the command that runs. */
void *ih_require(struct ih *card, enum ih_kind kind, uint32_t number);
/* Whether a record's place is in mapped ICM; a command's status. */
int ih_check_record(struct ih *card, const struct ih_record *record);
/* Returns false after a fault. */
bool ih_read_record(struct ih *card, const struct ih_record *record, uint32_t *counter);

/* regions.c */
ih_handler ih_sw2hw_mpt, ih_hw2sw_mpt, ih_write_mtt;
int ih_region_read(const struct eng_region *region, uint64_t offset, void *to, size_t length);
int ih_region_write(const struct eng_region *region, uint64_t offset, const void *from,
		    size_t length);
/* Reads as a data segment says. Returns false if the key does not allow it. */
bool ih_read_by_key(struct ih *card, uint32_t pd, const struct rnic_sge *sge, void *to);
/* Whether a ring's region allows the card's use of it; a command's status. */
int ih_check_ring(struct ih *card, const struct ih_ring *ring, uint32_t access);
/* Both return false after a fault. */
bool ih_ring_read(struct ih *card, const struct ih_ring *ring, uint64_t offset, void *to,
		  size_t length);
/* Writes a CQE or an EQE over one that the driver has given to the card. */
bool ih_ring_produce(struct ih *card, const struct ih_ring *ring, uint32_t index,
		     const void *entry);

/* eq.c */
ih_handler ih_sw2hw_eq, ih_hw2sw_eq, ih_map_eq;
void ih_eq_arm(struct ih *card, uint32_t mask);
void ih_eq_set_ci(struct ih *card, uint32_t eqn, uint32_t consumer);
void ih_eq_post(struct ih *card, uint32_t eqn, const uint8_t *eqe);
/* Sets the entry's type, and posts it to the EQ that MAP_EQ chose, if any. */
void ih_event(struct ih *card, enum mthca_event type, uint8_t *eqe);
void ih_queue_event(struct ih *card, enum mthca_event type, uint32_t number);

/* cq.c */
ih_handler ih_sw2hw_cq, ih_hw2sw_cq, ih_resize_cq;
void ih_cq_doorbell(struct ih *card, uint32_t uar, const uint8_t *doorbell);
/* A request's id is its WQE's address, and above that a send's opcode. */
#define IH_ID_OPCODE_SHIFT 32

/* qp.c */
ih_handler ih_modify_qp, ih_stop_qp, ih_reset_qp, ih_query_qp, ih_conf_special_qp;
void ih_qp_free(struct ih_qp *qp);
void ih_qp_closed(struct eng_qp *eng, const struct eng_closure *why);
void ih_qp_last_wqe(struct eng_qp *eng);
/* Has the QP put in error soon, if it is not. The engine may be calling. */
void ih_qp_doom(struct ih_qp *qp);
void ih_sweep(struct rnic_timer *timer);

/* send.c */
extern const struct ih_operation {
	const char *name;    /* NULL if there is no such opcode */
	uint8_t opcode;      /* the engine's */
	uint8_t services;    /* a bit for each enum mthca_service that has it */
	bool remote, atomic; /* which segments it has */
	uint32_t enable;     /* the field of the context that allows it, or 0 */
} ih_operations[MTHCA_MAX(MTHCA_NEXT_OPCODE) + 1];
size_t ih_data_offset(const struct ih_qp *qp, const struct ih_operation *operation);
size_t ih_segment_size(const uint8_t *segment);
void ih_send_doorbell(struct ih *card, uint32_t uar, const uint8_t *doorbell);
enum eng_fault ih_run_local(struct eng_qp *eng, const struct rnic_wr *wr);
struct rnic_sge ih_data_segment(const uint8_t *segment);

/* receive.c */
ih_handler ih_sw2hw_srq, ih_hw2sw_srq, ih_query_srq, ih_arm_srq;
/* Checks an SQ, RQ or SRQ; a command's status. */
int ih_check_work_queue(struct ih *card, const struct ih_ring *ring,
			const struct ih_record *record);
void ih_receive(struct ih_qp *qp, const struct rnic_ib_packet *packet);
void ih_flush_receives(struct ih_qp *qp);

/* port.c */
ih_handler ih_init_ib, ih_close_ib, ih_set_ib;
/* Joins the network. Returns false after emu_error(). */
bool ih_port_open(struct ih *card);
void ih_port_reset(struct ih *card);
/* Follows a change of `enabled` or of the cable. */
void ih_port_retrain(struct ih *card);
void ih_port_set_state(struct ih *card, unsigned int state);
/* Whether there is such a port; a command's status. */
int ih_check_port(struct ih *card, uint32_t port);
uint64_t ih_node_guid(const struct ih *card);
uint16_t ih_lid(const struct ih *card, unsigned int path_bits);
uint16_t ih_pkey(const struct ih *card, unsigned int index);
/* The index of the P_Key that admits a packet's, or -1. */
int ih_find_pkey(const struct ih *card, uint16_t pkey);
/* From an address vector, or from the path in a QP's context, which has its layout. */
struct rnic_ib_path ih_path(const struct ih *card, const uint8_t *av, unsigned int pkey_index);
void ih_transmit(struct ih *card, void *frame, size_t length);

/* agent.c */
ih_handler ih_mad_ifc;

/* trace.c */
void ih_trace_command(struct ih *card, const struct emu_layout *layout, int status);
void ih_trace(struct ih *card, const char *source, const struct emu_layout *layout,
	      const void *bytes, size_t length);
void ih_trace_send(struct ih_qp *qp, uint8_t opcode, bool fence, const uint8_t *wqe, size_t length);
void ih_trace_receive(struct ih *card, const struct ih_rq *rq, const uint8_t *wqe, size_t count);

#endif
