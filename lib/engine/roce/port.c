/* SPDX-License-Identifier: BSD-3-Clause
 * A port gathers the frames of one worker's QPs, and seals and sends them in batches.
 */

#include "internal.h"

#define UNBLOCK_NS (10 * RNIC_NS_PER_US)
/* Then the caller gets to look at its input. */
#define UNBLOCK_PACKETS 512

static void
retry_soon(struct eng_roce_port *port)
{
	if (!port->unblock.pending)
		rnic_timer_set(&port->worker->timers, &port->unblock,
			       roce_port_now(port) + UNBLOCK_NS);
}

/* Gives QPs their turns for as long as there is room. One that fills it goes to the back. */
void
eng_roce_unblock(struct eng_roce_port *port)
{
	uint32_t first = port->sent;
	struct eng_wait *wait;

	rnic_timer_cancel(&port->worker->timers, &port->unblock);
	port->unblocking = true;
	while ((wait = TAILQ_FIRST(&port->blocked)) && !port->unblock.pending) {
		struct eng_roce *link = container_of(wait, struct eng_roce, blocked);

		if (port->count == port->room) {
			roce_port_send(port);
			port->room = port->reserve(port, false);
		}
		if (port->room == 0 || port->sent - first >= UNBLOCK_PACKETS) {
			retry_soon(port);
			break;
		}
		eng_wait_leave(wait);
		roce_take_turn(link);
	}
	port->unblocking = false;
	roce_port_send(port);
}

static void
unblock(struct rnic_timer *timer)
{
	eng_roce_unblock(container_of(timer, struct eng_roce_port, unblock));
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
	port->sent += port->count;
	port->count = port->room = 0;
}

bool
roce_port_refill(struct eng_roce *link, bool urgent)
{
	struct eng_roce_port *port = link->port;

	roce_port_send(port);
	/* Those that wait already go first. */
	if (urgent || port->unblocking || TAILQ_EMPTY(&port->blocked))
		port->room = port->reserve(port, urgent);
	if (likely(port->room))
		return true;
	eng_wait_join(&link->blocked, &port->blocked);
	retry_soon(port);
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
