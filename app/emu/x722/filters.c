/* SPDX-License-Identifier: BSD-3-Clause
 * A segment reaches the protocol engine if the VSI has TCP_ENA, the APBVT has its port, and the
 * quad hash has its connection or, for a SYN, its listener.
 */

#include <search.h>

#include "x722.h"

/* No index is 0, so that a driver has to read it. */
bool
x722_allocate_mac(struct pe *pe, struct pe_command *command)
{
	struct x722_rdma *rdma = x722_rdma_of(pe);

	for (unsigned int i = 1; i < X722_LOCAL_MACS; i++) {
		if (!rdma->local_macs[i].allocated) {
			rdma->local_macs[i].allocated = true;
			command->result = i;
			return true;
		}
	}
	return false;
}

bool
x722_manage_mac(struct pe *pe, struct pe_command *command)
{
	unsigned int index = irdma_get(command->wqe, IRDMA_CQPSQ_MLM_TABLEIDX);
	struct x722_rdma *rdma = x722_rdma_of(pe);

	if (index >= X722_LOCAL_MACS || !rdma->local_macs[index].allocated)
		return PE_REFUSE(pe, "local MAC entry %u is not allocated", index);
	rdma->local_macs[index].allocated = rdma->local_macs[index].valid =
		!irdma_get(command->wqe, IRDMA_CQPSQ_MLM_FREEENTRY);
	return true;
}

bool
x722_manage_port(struct pe *pe, struct pe_command *command)
{
	uint32_t port = irdma_get(command->wqe, IRDMA_CQPSQ_MAPT_PORT);

	irdma_put(x722_rdma_of(pe)->ports, IRDMA_SPAN(port, 1),
		  irdma_get(command->wqe, IRDMA_CQPSQ_MAPT_ADDPORT));
	return true;
}

int
x722_compare_tuples(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct x722_tuple));
}

struct x722_filter *
x722_find_filter(struct x722_rdma *rdma, const struct x722_tuple *tuple)
{
	struct x722_filter **found = tfind(tuple, &rdma->filters, x722_compare_tuples);

	return found != NULL ? *found : NULL;
}

const struct x722_filter *
x722_match(struct x722_rdma *rdma, const struct x722_tuple *tuple, bool is_syn)
{
	const struct x722_filter *filter = x722_find_filter(rdma, tuple);
	const char *lack = NULL;

	if (filter == NULL && is_syn)
		filter = x722_find_filter(rdma, &(struct x722_tuple){.local = tuple->local});
	if (filter == NULL)
		lack = "an entry in the quad hash";
	else if (!irdma_get(rdma->ports, IRDMA_SPAN((uint32_t)tuple->local.port, 1)))
		lack = "its port in the APBVT";
	else if (!irdma_get(x722_chip(&rdma->card->intel)->vsi, I40E_VSI_QUE_OPT_TCP_ENA))
		lack = "TCP_ENA in the VSI";
	if (lack == NULL)
		return filter;
	emu_trace(rdma->pe.dev, "card UNMATCHED to=%s lacks=\"%s\"", RNIC_ADDR_TEXT(&tuple->local),
		  lack);
	return NULL;
}

static void
free_filter(void *filter)
{
	lan_hide(&((struct x722_filter *)filter)->door);
	free(filter);
}

void
x722_remove_filter(struct x722_filter *filter)
{
	tdelete(filter, &filter->rdma->filters, x722_compare_tuples);
	free_filter(filter);
}

void
x722_remove_filters(struct x722_rdma *rdma)
{
	tdestroy(rdma->filters, free_filter);
}

static bool
add_filter(struct x722_rdma *rdma, const struct x722_tuple *tuple, const uint8_t *wqe)
{
	struct x722_filter *filter = x722_find_filter(rdma, tuple);
	uint32_t qp_id = irdma_get(wqe, IRDMA_CQPSQ_QHASH_QPN);
	struct pe *pe = &rdma->pe;

	if (x722_uda_qp(pe, qp_id) == NULL ||
	    irdma_get(wqe, IRDMA_CQPSQ_QHASH_QS_HANDLE) != X722_QS_HANDLE)
		return PE_REFUSE(pe, "an entry of the quad hash needs a UDA QP and its queue set");
	if (filter != NULL) {
		filter->uses++;
		return true;
	}
	filter = emu_alloc(pe->dev, sizeof(*filter));
	*filter = (struct x722_filter){*tuple, rdma, 1, qp_id};
	if (irdma_get(wqe, IRDMA_CQPSQ_QHASH_VLANVALID))
		filter->vlan = irdma_get(wqe, IRDMA_CQPSQ_QHASH_VLANID);
	irdma_reverse(filter->mac, wqe + IRDMA_CQPSQ_QHASH_MAC_AT, RNIC_MAC_SIZE);
	if (tsearch(filter, &rdma->filters, x722_compare_tuples) == NULL)
		emu_out_of_memory(pe->dev);
	if (tuple->remote.port == 0)
		lan_expose(rdma->card->intel.lan, &filter->door, &tuple->local);
	return true;
}

/* The host's own TCP would get the next segment of a connection that is left, and reset it. */
static bool
delete_filter(struct x722_rdma *rdma, const struct x722_tuple *tuple)
{
	struct x722_filter *filter = x722_find_filter(rdma, tuple);
	struct x722_conn *conn = x722_conn_find(rdma, tuple);

	if (filter == NULL)
		return PE_REFUSE(&rdma->pe, "the quad hash has no entry for %s to delete",
				 RNIC_ADDR_TEXT(&tuple->local));
	if (--filter->uses != 0)
		return true;
	x722_remove_filter(filter);
	if (conn != NULL && conn->qp == NULL)
		x722_conn_destroy(conn, !conn->host_fin);
	return true;
}

bool
x722_manage_filter(struct pe *pe, struct pe_command *command)
{
	const uint8_t *wqe = command->wqe;
	uint64_t type = irdma_get(wqe, IRDMA_CQPSQ_QHASH_ENTRYTYPE);
	uint64_t action = irdma_get(wqe, IRDMA_CQPSQ_QHASH_MANAGE);
	bool ipv4 = irdma_get(wqe, IRDMA_CQPSQ_QHASH_IPV4VALID);
	struct x722_tuple tuple = {pe_address(wqe + IRDMA_CQPSQ_QHASH_DESTADDR_AT, ipv4,
					      irdma_get(wqe, IRDMA_CQPSQ_QHASH_DEST_PORT))};

	if (type == IRDMA_QHASH_TYPE_TCP_ESTABLISHED)
		tuple.remote = pe_address(wqe + IRDMA_CQPSQ_QHASH_SRCADDR_AT, ipv4,
					  irdma_get(wqe, IRDMA_CQPSQ_QHASH_SRC_PORT));
	else if (type != IRDMA_QHASH_TYPE_TCP_SYN)
		return false;
	if (action == IRDMA_QHASH_MANAGE_TYPE_ADD)
		return add_filter(x722_rdma_of(pe), &tuple, wqe);
	return action == IRDMA_QHASH_MANAGE_TYPE_DELETE && delete_filter(x722_rdma_of(pe), &tuple);
}
