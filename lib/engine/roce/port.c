/* SPDX-License-Identifier: BSD-3-Clause
 * A port gathers the frames of one worker's QPs, and seals and sends them in batches.
 */

#include "internal.h"

#define UNBLOCK_NS (10 * RNIC_NS_PER_US)

static void
unblock(struct rnic_timer *timer)
{
	struct eng_roce_port *port = container_of(timer, struct eng_roce_port, unblock);
	struct eng_wait *wait = TAILQ_FIRST(&port->blocked);

	/* The first may take all the room that there is, so they take turns at being first. */
	if (wait && (uintptr_t)wait == port->last_served) {
		eng_wait_leave(wait);
		eng_wait_join(wait, &port->blocked);
	}
	while ((wait = TAILQ_FIRST(&port->blocked))) {
		eng_wait_leave(wait);
		eng_qp_schedule(wait->qp);
	}
}

void
eng_roce_port_init(struct eng_roce_port *port, struct eng_worker *worker)
{
	*port = (struct eng_roce_port){.worker = worker, .unblock.expired = unblock};
	TAILQ_INIT(&port->touched);
	TAILQ_INIT(&port->blocked);
}

void
roce_port_send(struct eng_roce_port *port)
{
	if (port->room == 0)
		return;
	rnic_ib_seal(port->out, port->count);
	port->transmit(port);
	port->count = port->room = 0;
}

bool
roce_port_refill(struct eng_roce *link, bool urgent)
{
	struct eng_roce_port *port = link->port;

	roce_port_send(port);
	/* Those that wait already go first. */
	if (urgent || TAILQ_EMPTY(&port->blocked))
		port->room = port->reserve(port, urgent);
	if (likely(port->room)) {
		if (!urgent)
			port->last_served = (uintptr_t)&link->blocked;
		return true;
	}
	eng_wait_join(&link->blocked, &port->blocked);
	if (!port->unblock.pending)
		rnic_timer_set(&port->worker->timers, &port->unblock, roce_now(link) + UNBLOCK_NS);
	return false;
}

static unsigned int
reserve_storage(struct eng_roce_port *port __rte_unused, bool urgent __rte_unused)
{
	return ENG_ROCE_BURST;
}

static void
send_each(struct eng_roce_port *port)
{
	struct eng_roce_wire *wire = container_of(port, struct eng_roce_wire, port);

	for (unsigned int i = 0; i < port->count; i++)
		wire->send(wire, port->out[i].frame, port->out[i].length);
}

void
eng_roce_wire_init(struct eng_roce_wire *wire, struct eng_worker *worker,
		   void (*send)(struct eng_roce_wire *wire, void *frame, size_t length))
{
	eng_roce_port_init(&wire->port, worker);
	wire->port.reserve = reserve_storage;
	wire->port.transmit = send_each;
	wire->send = send;
	for (unsigned int i = 0; i < ENG_ROCE_BURST; i++)
		wire->port.buffers[i] = wire->storage[i];
}
