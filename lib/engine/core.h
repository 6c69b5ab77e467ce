/* SPDX-License-Identifier: BSD-3-Clause
 * What the files of the engine's core share.
 */

#ifndef RNIC_ENGINE_CORE_H
#define RNIC_ENGINE_CORE_H

#include "link.h"

int eng_sq_init(struct eng_sq *sq, const struct eng_qp_conf *conf);
void eng_sq_fini(struct eng_sq *sq);

/* Delivers a held completion and, on a closed QP, flushes the receives, as far as there is room. */
void eng_recv_retire(struct eng_qp *qp);

/* Forgets a QP's completions, in a time that depends on their number alone. */
void eng_cq_purge(struct eng_cq *cq, struct eng_qp *qp);

/* Checks each buffer's key, range and rights. */
enum eng_fault eng_sges_check(const struct eng_qp *qp, const struct rnic_sge *sges,
			      unsigned int count, uint32_t access);

/* Copies to the buffers if `access` is RNIC_ACCESS_LOCAL_WRITE, and from them if it is 0. */
enum eng_fault eng_sges_copy(const struct eng_qp *qp, const struct rnic_sge *sges,
			     unsigned int count, uint32_t offset, void *bytes, uint32_t length,
			     uint32_t access);

#endif
