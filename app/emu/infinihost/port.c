/* SPDX-License-Identifier: BSD-3-Clause
 * The port and its subnet.
 *
 * With no subnet manager, a card's LID is its station on the network plus one, and any card reaches
 * any other. A subnet manager sees stations 2n and 2n + 1 as two adapters joined by one cable.
 */

#include <unistd.h>

#include "infinihost.h"
#include "lan/switch.h"
#include "smp.h"
#include "wire/roce_fields.h"

#define FIRST_NODE_GUID UINT64_C(0x02726e6300000000) /* locally administered */
#define GUIDS_PER_CARD  0x100
#define RESPONSE_TIME   18 /* about a second */
#define MAX_BACKLOG     (4 << 20)

static uint64_t
info(const struct ih *card, uint32_t field)
{
	return mthca_get(card->chip.port.info, field);
}

uint64_t
ih_node_guid(const struct ih *card)
{
	return FIRST_NODE_GUID + (switch_station(card->sw) + UINT64_C(1)) * GUIDS_PER_CARD;
}

uint16_t
ih_lid(const struct ih *card, unsigned int path_bits)
{
	return info(card, PORT_LID) | (path_bits & ((1U << info(card, PORT_LMC)) - 1));
}

uint16_t
ih_pkey(const struct ih *card, unsigned int index)
{
	return rnic_get_be16(card->chip.port.pkeys + index * sizeof(uint16_t));
}

int
ih_find_pkey(const struct ih *card, uint16_t pkey)
{
	for (int index = 0; index < IH_PKEYS && (pkey & ~RNIC_IB_PKEY_FULL) != 0; index++)
		if (((ih_pkey(card, index) ^ pkey) & ~RNIC_IB_PKEY_FULL) == 0 &&
		    ((ih_pkey(card, index) | pkey) & RNIC_IB_PKEY_FULL))
			return index;
	return -1;
}

struct rnic_ib_path
ih_path(const struct ih *card, const uint8_t *av, unsigned int pkey_index)
{
	struct rnic_ib_path path = {
		.infiniband = true,
		.pkey = ih_pkey(card, pkey_index),
		.traffic_class = GET(av, AV_TCLASS),
		.hop_limit = GET(av, AV_HOP_LIMIT),
		.flow_label = GET(av, AV_FLOW_LABEL),
		.global = GET(av, AV_GRH),
		.sl = GET(av, AV_SL),
		.src_lid = ih_lid(card, GET(av, AV_PATH_BITS)),
		.dst_lid = GET(av, AV_DLID),
	};

	rnic_put_be64(path.src.ip, info(card, PORT_GID_PREFIX));
	memcpy(path.src.ip + sizeof(uint64_t),
	       card->chip.port.guids + GET(av, AV_GID_INDEX) * sizeof(uint64_t), sizeof(uint64_t));
	memcpy(path.dst.ip, av + MTHCA_AV_DGID, sizeof(path.dst.ip));
	return path;
}

static bool
is_own_lid(const struct ih *card, uint16_t lid)
{
	return lid != 0 && lid == ih_lid(card, lid);
}

static bool
is_management(const uint8_t *frame)
{
	return frame[0] >> 4 == SMP_VL;
}

void
ih_transmit(struct ih *card, void *frame, size_t length)
{
	uint16_t lid = rnic_get_be16((uint8_t *)frame + LRH_DST_LID);
	unsigned int station = switch_station(card->sw);

	if (ih_halted(card) ||
	    info(card, PORT_STATE) < (is_management(frame) ? PORT_INIT : PORT_ACTIVE))
		return;
	if (!is_own_lid(card, lid))
		station = card->chip.port.managed || lid == RNIC_IB_PERMISSIVE_LID ? station ^ 1
										   : lid - 1U;
	if (station < SWITCH_STATIONS)
		switch_send(card->sw, station, frame, length, -1);
}

static void
send_frame(struct eng_roce_wire *wire, void *frame, size_t length)
{
	ih_transmit(container_of(wire, struct ih, wire), frame, length);
}

/* A link has credits, so a sender waits for a slow receiver and UC loses nothing. */
static unsigned int
reserve(struct eng_roce_port *port, bool urgent)
{
	const struct ih *card = container_of(port, struct ih, wire.port);

	return urgent || switch_backlog(card->sw) < MAX_BACKLOG ? ENG_ROCE_BURST : 0;
}

static struct ih_qp *
destination_of(struct ih *card, const struct rnic_ib_packet *packet)
{
	uint16_t lid = rnic_get_be16(packet->frame + LRH_DST_LID);
	bool management = is_management(packet->frame);
	uint32_t qpn = rnic_ib_dest_qp(packet);
	struct ih_qp *qp =
		ih_find(card, IH_QP, qpn < MTHCA_SPECIAL_QPS ? card->chip.special_qps[qpn] : qpn);

	if (qp == NULL || qp->eng.conf.num != qpn || management != (qpn == RNIC_IB_QP_SMI) ||
	    info(card, PORT_STATE) < (management ? PORT_INIT : PORT_ARMED))
		return NULL;
	return is_own_lid(card, lid) || (management && lid == RNIC_IB_PERMISSIVE_LID) ? qp : NULL;
}

static void
take_frame(void *context, const void *message, size_t length, int fd)
{
	uint8_t frame[RNIC_IB_FRAME_ROOM(IH_MTU)];
	struct rnic_ib_packet packet;
	struct ih *card = context;
	struct ih_qp *qp;

	if (fd >= 0)
		close(fd);
	if (ih_halted(card) || length > sizeof(frame) ||
	    rnic_lrh_parse(memcpy(frame, message, length), length, &packet) != RNIC_IB_PARSED ||
	    (qp = destination_of(card, &packet)) == NULL)
		return;
	/* QP1 is in every partition of its port. */
	if (qp->eng.conf.num == RNIC_IB_QP_GSI)
		qp->link.pkey = ih_pkey(
			card, RTE_MAX(ih_find_pkey(card, be16toh(rnic_ib_bth(&packet)->pkey)), 0));
	ih_receive(qp, &packet);
}

bool
ih_port_open(struct ih *card)
{
	card->sw = switch_open(card->dev, "ib", take_frame, card);
	if (card->sw == NULL)
		return false;
	eng_roce_wire_init(&card->wire, &card->worker, send_frame);
	card->wire.port.reserve = reserve;
	card->wire.port.clock = rnic_now_ns;
	ih_port_reset(card);
	return true;
}

void
ih_port_reset(struct ih *card)
{
	struct ih_port *port = &card->chip.port;
	const struct ih_setting settings[] = {
		{PORT_GID_PREFIX, PORT_DEFAULT_PREFIX},
		{PORT_LID, card->waits_for_sm ? 0 : switch_station(card->sw) + 1},
		{PORT_CAPABILITIES, PORT_HAS_SYSTEM_GUID},
		{PORT_NUMBER, IH_PORT},
		{PORT_WIDTH_SUPPORTED, PORT_WIDTHS_1X_4X},
		{PORT_WIDTH_ENABLED, PORT_WIDTHS_1X_4X},
		{PORT_WIDTH, PORT_WIDTH_4X},
		{PORT_SPEED_SUPPORTED, PORT_SPEED_SDR},
		{PORT_SPEED_ENABLED, PORT_SPEED_SDR},
		{PORT_SPEED, PORT_SPEED_SDR},
		{PORT_STATE, PORT_DOWN},
		{PORT_PHYSICAL_STATE, PORT_DISABLED},
		{PORT_DOWN_DEFAULT, PORT_POLLING},
		{PORT_MTU_CAP, rnic_ib_mtu_code(IH_MTU)},
		{PORT_NEIGHBOR_MTU, rnic_ib_mtu_code(IH_MTU)},
		{PORT_VL_CAP, PORT_ONLY_VL0},
		{PORT_OPERATIONAL_VLS, PORT_ONLY_VL0},
		{PORT_GUID_CAP, IH_GIDS},
		{PORT_RESPONSE_TIME, RESPONSE_TIME},
	};

	*port = (struct ih_port){.managed = card->waits_for_sm};
	ih_put_all(port->info, settings, RTE_DIM(settings));
	rnic_put_be64(port->guids, ih_node_guid(card) + IH_PORT);
	rnic_put_be16(port->pkeys, RNIC_IB_DEFAULT_PKEY);
}

void
ih_port_set_state(struct ih *card, unsigned int state)
{
	bool was_active = info(card, PORT_STATE) == PORT_ACTIVE;
	uint8_t eqe[MTHCA_ENTRY_SIZE] = {0};

	mthca_put(card->chip.port.info, PORT_STATE, state);
	if (was_active == (state == PORT_ACTIVE))
		return;
	PUT(eqe, EQE_SUBTYPE, was_active ? MTHCA_PORT_DOWN : MTHCA_PORT_ACTIVE);
	PUT(eqe, EQE_PORT, IH_PORT);
	ih_event(card, MTHCA_EVENT_PORT_CHANGE, eqe);
}

void
ih_port_retrain(struct ih *card)
{
	struct ih_port *port = &card->chip.port;
	bool up = port->enabled && !card->cable_out;

	mthca_put(port->info, PORT_PHYSICAL_STATE,
		  up              ? PORT_LINK_UP
		  : port->enabled ? PORT_POLLING
				  : PORT_DISABLED);
	ih_port_set_state(card, PORT_DOWN);
	if (up)
		ih_port_set_state(card, port->managed ? PORT_INIT : PORT_ACTIVE);
}

int
ih_check_port(struct ih *card, uint32_t port)
{
	return port == IH_PORT ? MTHCA_STATUS_OK : IH_BAD_PARAM(card, "there is no port %u", port);
}

int
ih_init_ib(struct ih *card, struct ih_command *cmd)
{
	const uint8_t *in = cmd->in;

	if (ih_check_port(card, cmd->modifier) != MTHCA_STATUS_OK)
		return MTHCA_STATUS_BAD_PARAM;
	if (GET(in, IB_MTU) - 1 >= rnic_ib_mtu_code(IH_MTU) || GET(in, IB_VLS) != PORT_ONLY_VL0 ||
	    GET(in, IB_PORT_WIDTH) - 1 >= PORT_WIDTHS_1X_4X || GET(in, IB_GIDS) - 1 >= IH_GIDS ||
	    GET(in, IB_PKEYS) - 1 >= IH_PKEYS)
		return IH_BAD_PARAM(card, "a setting is 0, or beyond what QUERY_DEV_LIM gave");
	mthca_put(card->chip.port.info, PORT_MTU_CAP, GET(in, IB_MTU));
	mthca_put(card->chip.port.info, PORT_NEIGHBOR_MTU, GET(in, IB_MTU));
	card->chip.port.enabled = true;
	emu_inject_start_clock(&card->injector);
	ih_port_retrain(card);
	return MTHCA_STATUS_OK;
}

/* Linux closes a port twice. */
int
ih_close_ib(struct ih *card, struct ih_command *cmd)
{
	if (ih_check_port(card, cmd->modifier) != MTHCA_STATUS_OK)
		return MTHCA_STATUS_BAD_PARAM;
	card->chip.port.enabled = false;
	ih_port_retrain(card);
	return MTHCA_STATUS_OK;
}

int
ih_set_ib(struct ih *card, struct ih_command *cmd)
{
	if (ih_check_port(card, cmd->modifier) != MTHCA_STATUS_OK)
		return MTHCA_STATUS_BAD_PARAM;
	mthca_put(card->chip.port.info, PORT_CAPABILITIES, GET(cmd->in, SET_IB_CAPABILITIES));
	return MTHCA_STATUS_OK;
}
