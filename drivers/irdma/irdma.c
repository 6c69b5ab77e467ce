/* SPDX-License-Identifier: BSD-3-Clause
 * The driver as the library sees it: its cards, their arguments, and the order of bringing one up
 * and down.
 */

#include <stdlib.h>

#include "i40e.h"
#include "ice.h"

#define DEFAULT_MTU        1500
#define DEFAULT_TIMEOUT_MS 15000
#define MAX_TIMEOUT_MS     600000
#define DEFAULT_QPS        4096
#define MAX_QPS            65536

static const struct rnic_pci_id pci_ids[] = {
	{ICE_VENDOR_ID, 0x1591, 0x1593, "Intel E810-C"},
	{ICE_VENDOR_ID, 0x1599, 0x159b, "Intel E810-XXV"},
	{ICE_VENDOR_ID, 0x37ce, 0x37d3, "Intel X722"},
	{0},
};

/* By the index of the id. */
static const struct irdma_chip *const chips[RTE_DIM(pci_ids) - 1] = {&irdma_e810, &irdma_e810,
								     &irdma_x722};

static const char *const arg_names[] = {
	RNIC_NET_ARG_NAMES, "qps",          "page_lists", "fw_timeout_ms",
	ICE_ARG_NAMES,      I40E_ARG_NAMES, NULL};

union any_card {
	struct ice_card e810;
	struct i40e_card x722;
};

int
irdma_read_switch(const struct rnic_devargs *args, const char *key, bool *on)
{
	static const char *const words[] = {"off", "on", "0", "1", "no", "yes", NULL};
	unsigned int index = 0;
	int ret = rnic_devargs_choice(args, key, words, &index);

	*on = index % 2;
	return ret;
}

static int
refuse_foreign_args(struct irdma_card *card, const struct rnic_devargs *args)
{
	for (size_t i = 0; i < RTE_DIM(chips); i++) {
		const struct irdma_port *other = chips[i]->port;

		for (const char *const *key = other->arg_names; *key; key++)
			if (chips[i] != card->chip && rnic_devargs_text(args, *key))
				return IRDMA_FAIL(
					card, EINVAL,
					"%s= is for the %s, and this card is an %s; leave it out",
					*key, other->chip_name, card->chip->port->chip_name);
	}
	return 0;
}

static int
read_args(struct irdma_card *card, const struct rnic_devargs *args)
{
	int ret;

	card->timeout_ms = DEFAULT_TIMEOUT_MS;
	card->wanted_qps = DEFAULT_QPS;
	ret = refuse_foreign_args(card, args)
		?: rnic_devargs_net(args, &card->net)
		?: rnic_devargs_uint(args, "qps", 1, MAX_QPS, &card->wanted_qps)
		?: irdma_read_switch(args, "page_lists", &card->page_lists)
		?: rnic_devargs_uint(args, "fw_timeout_ms", 1, MAX_TIMEOUT_MS, &card->timeout_ms);
	card->net.mtu = card->net.mtu ?: DEFAULT_MTU;
	return ret ?: card->chip->port->read_args(card, args);
}

int
irdma_check_registers(struct irdma_card *card)
{
	uint32_t causes = irdma_read(card, card->chip->port->regs.causes);

	if (causes == UINT32_MAX)
		return rnic_hw_fail_absent(&card->hw);
	if (!card->has_adminq)
		return 0; /* they are from before our reset */
	if (causes & IRDMA_MASK(PFINT_OICR_GRST))
		return rnic_hw_fail(&card->hw,
				    "the whole card is being reset; probe the device again");
	if (causes & IRDMA_FATAL_CAUSES)
		return rnic_hw_fail(
			&card->hw,
			"the RDMA firmware has stopped (causes 0x%x, error 0x%x); probe the "
			"device again, or power-cycle the card",
			causes, irdma_read(card, card->chip->port->regs.engine_error));
	return 0;
}

void
irdma_unmask(struct irdma_card *card, enum irdma_vector vector)
{
	irdma_write(card, card->chip->port->regs.unmask[vector],
		    IRDMA_MASK(GLINT_DYN_CTL_INTENA) | IRDMA_MASK(GLINT_DYN_CTL_CLEARPBA) |
			    IRDMA_SET(GLINT_DYN_CTL_ITR_INDX, ICE_ITR_NONE));
}

/* The first state of the link is no event. */
static int
update_link(struct irdma_card *card, bool first)
{
	struct rnic_dev_info *info = &card->hw.dev.info;
	bool was_up = !first && info->link_up, up;
	uint32_t mbit;
	int ret = card->chip->port->read_link(card, true, &up, &mbit);

	if (ret < 0)
		return ret;
	if (first)
		info->link_up = up;
	rnic_report_link(&card->hw.dev, up, mbit);
	if (up && !was_up)
		rnic_neigh_announce(card->neigh);
	return 0;
}

static void
serve_port(struct irdma_card *card)
{
	if (card->hw.dead || irdma_check_registers(card) < 0)
		return;
	/* The only events that we ask for are the link's. */
	card->link_unknown |= irdma_take_admin_events(card);
	if (card->link_unknown)
		card->link_unknown = update_link(card, false) < 0;
	irdma_take_frames(card);
}

static void
port_interrupted(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct irdma_card *card = container_of(watch, struct irdma_card, port_interrupt);

	rnic_hw_acknowledge(watch);
	serve_port(card);
	if (!card->hw.dead)
		irdma_unmask(card, IRDMA_VECTOR_PORT);
}

/* Polls every queue too, so that a lost interrupt only delays. */
static void
check(struct rnic_hw_dev *dev)
{
	serve_port(irdma_card(&dev->dev));
	irdma_take_events(irdma_card(&dev->dev));
}

static int
watch_port(struct irdma_card *card, int interrupt_fd)
{
	card->port_interrupt = (struct rnic_watch){interrupt_fd, port_interrupted};
	irdma_unmask(card, IRDMA_VECTOR_PORT);
	return rnic_loop_add(card->hw.dev.loop, &card->port_interrupt, EPOLLIN);
}

void
irdma_tear_down(struct irdma_card *card)
{
	const struct irdma_port *port = card->chip->port;
	struct rnic_dev *dev = &card->hw.dev;

	if (card->port_interrupt.ready)
		rnic_loop_remove(dev->loop, &card->port_interrupt);
	card->chip->transport->stop(card);
	rnic_neigh_destroy(card->neigh);
	free(card->arp);
	if (port->detach_engine)
		port->detach_engine(card);
	irdma_engine_stop(card);
	port->stop(card);
	irdma_adminq_stop(card);

	rnic_hw_stop_dma(&card->hw);
	irdma_engine_free(card);
	if (port->free_memory)
		port->free_memory(card);
	rnic_dma_free(dev, &card->rx.dma);
	rnic_dma_free(dev, &card->tx.dma);
	rnic_dma_free(dev, &card->admin_events.dma);
	rnic_dma_free(dev, &card->commands.dma);
	rnic_hw_dev_fini(&card->hw);
}

static int
map_registers(struct irdma_card *card)
{
	int ret = rnic_vfio_bar(card->hw.dev.pci, ICE_BAR_REGS, &card->regs);

	if (ret == 0 && card->regs.size < card->chip->doorbell_page + IRDMA_PAGE)
		return IRDMA_FAIL(card, ENODEV, "BAR0 is too small for an %s",
				  card->chip->port->chip_name);
	return ret;
}

static int
start_neighbours(struct irdma_card *card)
{
	struct rnic_neigh_conf conf = {card->net, {0}, {card->hw.dev.loop}, irdma_send_frame, card};

	if (card->objects[IRDMA_HMC_IW_ARP] == 0)
		return IRDMA_FAIL(card, EIO, "the card grants no room for the addresses of peers");
	card->arp = calloc(card->objects[IRDMA_HMC_IW_ARP], sizeof(*card->arp));
	if (!card->arp)
		return IRDMA_FAIL(card, ENOMEM, "no memory for a table of neighbours");
	memcpy(conf.mac, card->hw.dev.info.mac, sizeof(conf.mac));
	return rnic_neigh_create(&conf, &card->neigh);
}

static int
start_rdma(struct irdma_card *card, int interrupt_fd)
{
	const struct irdma_port *port = card->chip->port;

	port->route_interrupts(card);
	return irdma_await_engine(card)
		?: irdma_engine_start(card, interrupt_fd)
		?: (port->attach_engine ? port->attach_engine(card) : 0)
		?: start_neighbours(card)
		?: card->chip->transport->start(card)
		?: port->admit_rdma(card);
}

static int
probe(struct rnic_dev *dev, const struct rnic_devargs *args)
{
	static const struct rnic_hw_ops hw_ops = {.check = check, .abort_qp = irdma_qp_abort};
	struct irdma_card *card = irdma_card(dev);
	int interrupts[IRDMA_VECTORS], ret;

	card->chip = chips[dev->pci_id - pci_ids];
	dev->ops = card->chip->transport->ops;
	ret = read_args(card, args)
		?: map_registers(card)
		?: rnic_hw_dev_init(&card->hw, &hw_ops)
		?: card->chip->port->start(card, args)
		?: rnic_vfio_msix_enable(dev->pci, IRDMA_VECTORS, interrupts)
		?: start_rdma(card, interrupts[IRDMA_VECTOR_ENGINE])
		?: watch_port(card, interrupts[IRDMA_VECTOR_PORT])
		?: update_link(card, true);
	if (ret < 0)
		irdma_tear_down(card);
	return ret;
}

const struct rnic_driver rnic_irdma_driver = {
	.name = "irdma",
	.pci_ids = pci_ids,
	.arg_names = arg_names,
	.dev_size = sizeof(union any_card),
	.probe = probe,
};
