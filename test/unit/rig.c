/* SPDX-License-Identifier: BSD-3-Clause */

#include "rig.h"

#include <stdlib.h>

#define PAGE 4096

void *
rig_pages(size_t size)
{
	void *memory = aligned_alloc(PAGE, RTE_ALIGN_CEIL(size, PAGE));

	if (!memory)
		abort();
	return memset(memory, 0, size);
}

void
rig_disconnect(struct rnic_qp *qp)
{
	rnic_report_closed(qp, &(struct rnic_closure){RNIC_EVENT_DISCONNECTED}, "disconnected");
	rig_drain(qp, 0);
}

int
rig_drain(struct rnic_qp *qp, uint64_t deadline __rte_unused)
{
	rnic_hw_qp_release(container_of(qp, struct rnic_hw_qp, qp));
	return 0;
}

int
rig_connect_endpoint(struct rnic_qp *qp __rte_unused, const struct rnic_endpoint *peer __rte_unused,
		     const struct rnic_conn_param *param __rte_unused)
{
	return 0;
}
