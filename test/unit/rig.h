/* SPDX-License-Identifier: BSD-3-Clause
 * What the rigs share. A rig is a PMD's data path on plain memory, whose QPs connect with no peer.
 */

#ifndef RIG_H
#define RIG_H

#include "pmd/device.h"

/* Zeroed and page-aligned; free() takes it back. */
void *rig_pages(size_t size);

/* For rnic_dev_ops. */
void rig_disconnect(struct rnic_qp *qp);
int rig_drain(struct rnic_qp *qp, uint64_t deadline);
int rig_connect_endpoint(struct rnic_qp *qp, const struct rnic_endpoint *peer,
			 const struct rnic_conn_param *param);

#endif
