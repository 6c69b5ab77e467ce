/* SPDX-License-Identifier: BSD-3-Clause
 * The tables by which the card tells our TCP segments from the LAN's (Linux: irdma/hw.c).
 */

#include "base/addr.h"
#include "iwarp.h"

/* Taking an entry away must not fail. */
static int
change(struct irdma_card *card, enum irdma_cqp_op opcode, struct irdma_command *command, bool adds)
{
	if (adds)
		return irdma_run(card, opcode, command, "add a filter");
	irdma_insist(card, opcode, command, "remove a filter");
	return 0;
}

static int
manage_own_mac(struct irdma_iwarp *iwarp, bool adds)
{
	struct irdma_command command = {0};

	irdma_put(&command, IRDMA_CQPSQ_MLM_TABLEIDX, iwarp->mac_index);
	irdma_put(&command, IRDMA_CQPSQ_MLM_FREEENTRY, !adds);
	if (adds)
		irdma_reverse(RTE_PTR_ADD(&command, IRDMA_CQPSQ_MLM_MAC_AT),
			      iwarp->card.hw.dev.info.mac, IRDMA_MAC_SIZE);
	return change(&iwarp->card, IRDMA_CQP_OP_MANAGE_LOC_MAC_TABLE, &command, adds);
}

int
irdma_own_mac_add(struct irdma_iwarp *iwarp)
{
	struct irdma_command command = {0};
	int ret = irdma_run(&iwarp->card, IRDMA_CQP_OP_ALLOCATE_LOC_MAC_TABLE_ENTRY, &command,
			    "make room for its own address");

	iwarp->has_mac_index = ret == 0;
	iwarp->mac_index = command.result;
	return ret ?: manage_own_mac(iwarp, true);
}

void
irdma_own_mac_remove(struct irdma_iwarp *iwarp)
{
	if (iwarp->has_mac_index)
		manage_own_mac(iwarp, false);
}

int
irdma_steer(void *arg, uint16_t port, const struct rnic_addr *peer, bool on)
{
	struct irdma_card *card = &((struct irdma_iwarp *)arg)->card;
	struct irdma_command command = {0};

	irdma_reverse(RTE_PTR_ADD(&command, IRDMA_CQPSQ_QHASH_MAC_AT), card->hw.dev.info.mac,
		      IRDMA_MAC_SIZE);
	irdma_put(&command, IRDMA_CQPSQ_QHASH_MANAGE,
		  on ? IRDMA_QHASH_MANAGE_TYPE_ADD : IRDMA_QHASH_MANAGE_TYPE_DELETE);
	irdma_put(&command, IRDMA_CQPSQ_QHASH_ENTRYTYPE,
		  peer ? IRDMA_QHASH_TYPE_TCP_ESTABLISHED : IRDMA_QHASH_TYPE_TCP_SYN);
	irdma_put(&command, IRDMA_CQPSQ_QHASH_QPN, IRDMA_ILQ_ID);
	irdma_put(&command, IRDMA_CQPSQ_QHASH_QS_HANDLE, card->qset_handle);
	irdma_put(&command, IRDMA_CQPSQ_QHASH_VLANID, card->net.vlan);
	irdma_put(&command, IRDMA_CQPSQ_QHASH_VLANVALID, card->net.vlan != 0);
	irdma_put(&command, IRDMA_CQPSQ_QHASH_IPV4VALID, rnic_addr_is_ipv4(&card->net.ip));
	irdma_put(&command, IRDMA_CQPSQ_QHASH_DEST_PORT, port);
	irdma_put_ip(&command, IRDMA_CQPSQ_QHASH_DESTADDR_AT, &card->net.ip);
	if (peer) {
		irdma_put(&command, IRDMA_CQPSQ_QHASH_SRC_PORT, peer->port);
		irdma_put_ip(&command, IRDMA_CQPSQ_QHASH_SRCADDR_AT, peer);
	}
	return change(card, IRDMA_CQP_OP_MANAGE_QUAD_HASH_TABLE_ENTRY, &command, on);
}

int
irdma_admit(void *arg, uint16_t port, bool on)
{
	struct irdma_command command = {0};

	irdma_put(&command, IRDMA_CQPSQ_MAPT_PORT, port);
	irdma_put(&command, IRDMA_CQPSQ_MAPT_ADDPORT, on);
	return change(&((struct irdma_iwarp *)arg)->card, IRDMA_CQP_OP_MANAGE_APBVT, &command, on);
}
