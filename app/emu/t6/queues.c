/* SPDX-License-Identifier: BSD-3-Clause
 * Makes and destroys rings, for the mailbox and for FW_RI_RES_WR.
 */

#include "t6.h"

#define IQ_SIZE_UNIT      16
#define IQ_MIN_ENTRY_SIZE 32

struct t6_iq *
t6_iq_find(const struct t6 *card, uint32_t id)
{
	return id < T6_QID_START ? card->chip.iqs[id] : NULL;
}

struct t6_iq *
t6_iq_need(struct t6 *card, uint32_t id, const char *request)
{
	struct t6_iq *iq = t6_iq_find(card, id);

	if (iq == NULL)
		emu_fault(card->dev, "%s names ingress queue %u, which does not exist", request,
			  id);
	return iq;
}

struct t6_iq *
t6_cq_find(const struct t6 *card, uint32_t id)
{
	return id >= T6_QID_START && id < T6_QID_END ? card->chip.iqs[id] : NULL;
}

struct t6_eq *
t6_eq_find(const struct t6 *card, uint32_t id, enum t6_eq_kind kind)
{
	struct t6_eq *eq = id < T6_QID_END ? card->chip.eqs[id] : NULL;

	return eq != NULL && eq->kind == kind ? eq : NULL;
}

/* Reads both ends, so that a ring that is not mapped is refused and not found out later. */
static int
check_ring(struct t6 *card, uint64_t address, size_t length)
{
	uint8_t byte;

	if (address % SGE_EQ_IDXSIZE != 0)
		return T6_REFUSE(card, EINVAL, "the ring at %#" PRIx64 " is not aligned", address);
	if (emu_dma_read(card->dev, address, &byte, 1) < 0 ||
	    emu_dma_read(card->dev, address + length - 1, &byte, 1) < 0)
		return EFAULT;
	return 0;
}

int
t6_iq_create(struct t6 *card, uint32_t id, const struct fw_iq_ring *ring)
{
	struct t6_iq iq = {
		.id = id,
		.address = be64toh(ring->iqaddr),
		.size = be16toh(ring->iqsize) - 1,
		.entry_size = 16U << GET16(FW_IQ_IQESIZE, ring->iqdroprss_to_iqesize),
		.generation = true,
		.delivery = GET32(FW_IQ_IQANUD, ring->type_to_iqandstindex),
		.forwards = GET32(FW_IQ_IQANDST, ring->type_to_iqandstindex),
		.target = GET32(FW_IQ_IQANDSTINDEX, ring->type_to_iqandstindex),
	};
	uint32_t entries = be16toh(ring->iqsize);
	bool interrupts = iq.delivery & SGE_UPDATEDEL_INTR;
	int error;

	if (entries == 0 || entries % IQ_SIZE_UNIT != 0 || iq.entry_size < IQ_MIN_ENTRY_SIZE)
		return T6_REFUSE(card, EINVAL,
				 "an ingress queue cannot have %u entries of %u bytes", entries,
				 iq.entry_size);
	if (GET16(FW_IQ_IQDROPRSS, ring->iqdroprss_to_iqesize) != (id >= T6_QID_START))
		return T6_REFUSE(card, EINVAL, "IQDROPRSS must be set for a CQ, and only for a CQ");
	if (interrupts && iq.forwards && !t6_iq_need(card, iq.target, "IQANDSTINDEX"))
		return EINVAL;
	if (interrupts && !iq.forwards && iq.target >= T6_VECTORS)
		return T6_REFUSE(card, EINVAL, "the card has no vector %u", iq.target);
	error = check_ring(card, iq.address, entries * iq.entry_size);
	if (error != 0)
		return error;
	card->chip.iqs[id] = memcpy(emu_alloc(card->dev, sizeof(iq)), &iq, sizeof(iq));
	STAILQ_INIT(&card->chip.iqs[id]->backlog);
	return 0;
}

int
t6_eq_create(struct t6 *card, uint32_t id, enum t6_eq_kind kind, const struct fw_eq_ring *ring)
{
	uint32_t status_slots = *t6_reg(card, SGE_CONTROL_A) & EGRSTATUSPAGESIZE ? 2 : 1;
	uint32_t slots = GET32(FW_EQ_EQSIZE, ring->dcaen_to_eqsize);
	struct t6_eq eq = {
		.kind = kind,
		.id = id,
		.address = be64toh(ring->eqaddr),
		.size = (slots - status_slots) * (kind == T6_EQ_FREE_LIST ? FL_PER_EQ_UNIT : 1),
		.iqid = GET32(FW_EQ_IQID, ring->fetchszm_to_iqid),
		.report_mode = GET32(FW_EQ_HOSTFCMODE, ring->fetchszm_to_iqid),
		.report_when_empty = GET32(FW_EQ_CIDXFTHRESHO, ring->dcaen_to_eqsize),
		.report_every = 1U << GET32(FW_EQ_CIDXFTHRESH, ring->dcaen_to_eqsize),
	};
	int error;

	if (slots < status_slots + 2 || slots > SGE_MAX_EQ_SIZE)
		return T6_REFUSE(card, EINVAL, "a %s queue cannot have %u slots", t6_eq_name(&eq),
				 slots);
	if (GET32(FW_EQ_ONCHIP, ring->fetchszm_to_iqid))
		return T6_REFUSE(card, EINVAL, "the card has no memory for on-chip queues");
	error = check_ring(card, eq.address, slots * SGE_EQ_IDXSIZE);
	if (error != 0)
		return error;
	t6_eq_destroy(card, id);
	card->chip.eqs[id] = memcpy(emu_alloc(card->dev, sizeof(eq)), &eq, sizeof(eq));
	return 0;
}

void
t6_eq_destroy(struct t6 *card, uint32_t id)
{
	free(card->chip.eqs[id]);
	card->chip.eqs[id] = NULL;
}

void
t6_iq_destroy(struct t6 *card, uint32_t id)
{
	struct t6_iq *iq = card->chip.iqs[id];

	if (iq == NULL)
		return;
	for (struct t6_message *message = STAILQ_FIRST(&iq->backlog), *next; message != NULL;
	     message = next) {
		next = STAILQ_NEXT(message, link);
		free(message);
	}
	if (iq->free_list != NULL)
		t6_eq_destroy(card, iq->free_list->id);
	if (card->chip.event_iq == id)
		card->chip.event_iq = 0;
	free(iq);
	card->chip.iqs[id] = NULL;
}

void
t6_queues_destroy(struct t6 *card)
{
	for (uint32_t id = 0; id < T6_QID_END; id++)
		t6_iq_destroy(card, id);
	for (uint32_t id = 0; id < T6_QID_END; id++)
		if (card->chip.eqs[id] != NULL)
			t6_eq_destroy(card, id);
}

/* Each returns 0 if none is left. */
static uint32_t
unused_iq_id(const struct t6 *card)
{
	for (uint32_t id = T6_IQ_START; id < T6_IQ_START + T6_IQS; id++)
		if (card->chip.iqs[id] == NULL)
			return id;
	return 0;
}

static uint32_t
unused_eq_id(const struct t6 *card)
{
	for (uint32_t id = T6_EQ_START; id < T6_EQ_START + T6_EQS; id++)
		if (card->chip.eqs[id] == NULL)
			return id;
	return 0;
}

static int
add_free_list(struct t6 *card, struct t6_iq *iq, struct fw_iq_cmd *cmd)
{
	struct fw_eq_ring ring = {htobe32(iq->id), htobe32(be16toh(cmd->fl0size)), cmd->fl0addr};
	uint32_t id = unused_eq_id(card);
	int error = id == 0 ? ENOMEM : t6_eq_create(card, id, T6_EQ_FREE_LIST, &ring);

	if (error != 0)
		return error;
	iq->free_list = card->chip.eqs[id];
	iq->packs = GET32(FW_IQ_CMD_FL0PACKEN, cmd->iqns_to_fl0congen);
	cmd->fl0id = htobe16(id);
	return 0;
}

static int
allocate_iq(struct t6 *card, struct fw_iq_cmd *cmd)
{
	uint32_t id = unused_iq_id(card);
	int error;

	if (!t6_port_of_vi(card, GET32(FW_IQ_VIID, cmd->ring.type_to_iqandstindex)))
		return EINVAL;
	error = id == 0 ? ENOMEM : t6_iq_create(card, id, &cmd->ring);
	if (error != 0)
		return error;
	if (cmd->fl0size != 0 && (error = add_free_list(card, card->chip.iqs[id], cmd)) != 0) {
		t6_iq_destroy(card, id);
		return error;
	}
	if (GET32(FW_IQ_IQASYNCH, cmd->ring.type_to_iqandstindex))
		card->chip.event_iq = id;
	cmd->iqid = cmd->physiqid = htobe16(id);
	return 0;
}

static int
check_started(struct t6 *card, const union t6_command *cmd)
{
	if (!GET32(FW_CMD_START, cmd->hdr.lo))
		return T6_REFUSE(card, EINVAL, "a queue is allocated but not started");
	return 0;
}

int
t6_iq_cmd(struct t6 *card, union t6_command *cmd)
{
	uint32_t action = be32toh(cmd->hdr.lo);
	struct t6_iq *iq;

	if (action & FW_CMD_ALLOC)
		return check_started(card, cmd) ?: allocate_iq(card, &cmd->iq);
	iq = t6_iq_need(card, be16toh(cmd->iq.iqid), "FW_IQ_CMD");
	if (iq == NULL)
		return EINVAL;
	if (be16toh(cmd->iq.fl0id) != (iq->free_list ? iq->free_list->id : FW_IQ_NO_FL))
		return T6_REFUSE(card, EINVAL, "%u is not the free list of ingress queue %u",
				 be16toh(cmd->iq.fl0id), iq->id);
	if (action & FW_CMD_FREE)
		t6_iq_destroy(card, iq->id);
	else if (action & FW_CMD_STOP)
		iq->stopped = true;
	else
		return T6_REFUSE(card, EINVAL, "FW_IQ_CMD neither allocates, stops nor frees");
	return 0;
}

static int
allocate_eq(struct t6 *card, union t6_command *cmd, enum t6_eq_kind kind)
{
	uint32_t id = unused_eq_id(card);
	int error;

	if (kind == T6_EQ_OFLD && card->chip.ofld_caps == 0)
		return T6_REFUSE(card, EPERM, "an offload queue needs the TOE capability");
	if (kind == T6_EQ_ETH &&
	    !t6_port_of_vi(card, GET32(FW_EQ_ETH_CMD_VIID, cmd->eth.autoequiqe_to_viid)))
		return EINVAL;
	if (!t6_iq_need(card, GET32(FW_EQ_IQID, cmd->eq.ring.fetchszm_to_iqid), "an egress queue"))
		return EINVAL;
	error = id == 0 ? ENOMEM : t6_eq_create(card, id, kind, &cmd->eq.ring);
	if (error != 0)
		return error;
	card->chip.eqs[id]->reply_iqid = GET32(FW_EQ_CTRL_CMD_CMPLIQID, cmd->eq.cmpliqid_eqid);
	cmd->eq.cmpliqid_eqid = (cmd->eq.cmpliqid_eqid & ~htobe32(FW_EQ_CMD_EQID)) | htobe32(id);
	cmd->eq.physeqid_pkd = htobe32(id);
	return 0;
}

int
t6_eq_cmd(struct t6 *card, union t6_command *cmd)
{
	uint32_t opcode = GET32(FW_CMD_OP, cmd->hdr.hi);
	uint32_t id = GET32(FW_EQ_CMD_EQID, cmd->eq.cmpliqid_eqid);
	enum t6_eq_kind kind = opcode == FW_EQ_CTRL_CMD  ? T6_EQ_CTRL
			       : opcode == FW_EQ_ETH_CMD ? T6_EQ_ETH
							 : T6_EQ_OFLD;

	if (GET32(FW_CMD_ALLOC, cmd->hdr.lo))
		return check_started(card, cmd) ?: allocate_eq(card, cmd, kind);
	if (!GET32(FW_CMD_FREE, cmd->hdr.lo))
		return T6_REFUSE(card, EINVAL, "an egress queue is neither allocated nor freed");
	if (t6_eq_find(card, id, kind) == NULL)
		return T6_REFUSE(card, EINVAL, "there is no egress queue %u of that kind", id);
	t6_eq_destroy(card, id);
	return 0;
}
