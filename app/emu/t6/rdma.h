/* SPDX-License-Identifier: BSD-3-Clause
 * The RDMA engine: WQEs become requests of lib/engine, and its completions become CQEs.
 */
#ifndef RNIC_EMU_T6_RDMA_H
#define RNIC_EMU_T6_RDMA_H

#include "cxgb4/hw/ri_ctrl.h"
#include "engine/iwarp/iwarp.h"
#include "rings.h"

/* A request's id is its wrid and, from this bit up, the sink of a READ. */
#define T6_ID_STAG_SHIFT 32

/* A connection in RDMA mode. Before that, the card knows of a QP only as two rings. */
struct t6_qp {
	struct eng_qp engine;
	struct t6 *card;
	struct t6_conn *conn;
	struct t6_eq *sq, *rq;
	uint32_t send_cqid, recv_cqid;
	uint32_t msn;             /* of the last receive */
	uint64_t overtook;        /* the SENDs and WRITEs before this have been given their CQEs */
	uint32_t completed_early; /* how many of them the engine has yet to deliver */

	/* On t6_rdma.busy while the engine's turn may leave something for the card to do. */
	TAILQ_ENTRY(t6_qp) link;
	bool busy;
	bool closure_due;
	struct eng_closure closure;
};

/* All is zero until the firmware is initialised. */
struct t6_rdma {
	struct eng engine;
	struct eng_worker worker;
	struct eng_cq completions; /* of every QP */
	struct eng_iwarp_buffers *buffers;
	uint8_t *memory; /* the STag table, then the page lists */
	TAILQ_HEAD(, t6_qp) busy;
};

/* rdma.c */

t6_work_fn t6_rdma_resources, t6_rdma_mode;
void t6_rdma_init(struct t6 *card);
void t6_rdma_fini(struct t6 *card);
/* Returns true if there is more to do at once. */
bool t6_rdma_run(struct t6 *card);

void t6_qp_mark_busy(struct t6_qp *qp);
void t6_qp_ready(struct t6_qp *qp, uint32_t epoll_events);
/* Takes the connection out of RDMA mode. Flushing is the driver's job. */
void t6_qp_destroy(struct t6_qp *qp);

/* wqe.c */

/* Gives the engine what has been rung, as far as it has room. */
void t6_qp_fetch(struct t6_qp *qp);
enum eng_fault t6_qp_run_refusal(struct eng_qp *engine_qp, const struct rnic_wr *wr);

/* cqe.c */

void t6_qp_deliver(struct eng_cq *cq, struct eng_qp *engine_qp, const struct rnic_wc *wc);
/* Completes the SENDs and WRITEs that have succeeded behind an unanswered READ. */
void t6_qp_let_sends_overtake(struct t6_qp *qp);
void t6_qp_complete_rtr(struct t6_qp *qp);
/* Tells the driver of a fault that the card found, or of the peer's Terminate. */
void t6_qp_report_error(struct t6_qp *qp);

/* memory.c */

t6_work_fn t6_memory_write;
int t6_region_read(const struct eng_region *region, uint64_t offset, void *to, size_t length);
int t6_region_write(const struct eng_region *region, uint64_t offset, const void *from,
		    size_t length);

#endif
