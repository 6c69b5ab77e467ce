/* SPDX-License-Identifier: BSD-3-Clause
 * Doorbells and wake-ups.
 *
 * Who rings stores its work, then the bell, and then loads `asleep`. Who goes to sleep stores
 * `asleep` and then loads the bell. All of these are sequentially consistent, so one of the two
 * sees the other. A channel's `board` is loaded with acquire, since the loop sets it.
 */

#include "internal.h"

static void
ring(struct shm_bell *bell, uint32_t number)
{
	uint32_t word = number % SHM_BELL_BITS / 64;

	__atomic_fetch_or(&bell->words[word], UINT64_C(1) << number % 64, __ATOMIC_SEQ_CST);
	__atomic_fetch_or(&bell->summary, UINT64_C(1) << word, __ATOMIC_SEQ_CST);
}

void
shm_bell_take(struct shm_bell *bell, uint32_t limit, void (*rung)(void *arg, uint32_t number),
	      void *arg)
{
	uint64_t summary = __atomic_exchange_n(&bell->summary, 0, __ATOMIC_SEQ_CST);

	for (; summary; summary &= summary - 1) {
		uint32_t word = __builtin_ctzll(summary);
		uint64_t bits = __atomic_exchange_n(&bell->words[word], 0, __ATOMIC_SEQ_CST);

		for (; bits; bits &= bits - 1)
			for (uint32_t n = word * 64 + __builtin_ctzll(bits); n < limit;
			     n += SHM_BELL_BITS)
				rung(arg, n);
	}
}

static void
call_host(const struct shm_channel *channel, struct shm_board *board, uint32_t desk)
{
	static const struct shm_message message = {.type = SHM_WAKE};

	ring(&board->woken, desk);
	/* If the socket is full, the messages in it wake the peer just as well. */
	shm_socket_send(channel->socket.fd, &message, -1);
}

static void
wake(const struct shm_channel *channel, struct shm_board *board, uint32_t desk)
{
	uint32_t *asleep = &board->desks[desk].asleep;

	if (__atomic_load_n(asleep, __ATOMIC_SEQ_CST) &&
	    __atomic_exchange_n(asleep, 0, __ATOMIC_SEQ_CST))
		call_host(channel, board, desk);
}

void
shm_nudge_responder(const struct shm_end *end)
{
	struct shm_board *board = SHM_ACQUIRE(end->channel->board);
	uint32_t desk = SHM_LOAD(end->lane->desk) % SHM_MAX_DESKS;

	if (board && !__atomic_exchange_n(&board->desks[desk].nudged, 1, __ATOMIC_SEQ_CST))
		call_host(end->channel, board, desk);
}

void
shm_ring_responder(const struct shm_end *end)
{
	struct shm_board *board;
	uint32_t desk;

	/*
	 * Orders the records before the loads below. If those come too early to find the right
	 * doorbell, then shm_rx_join() or shm_lanes_greeted() finds the records.
	 */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	board = SHM_ACQUIRE(end->channel->board);
	if (!board)
		return;
	desk = SHM_LOAD(end->lane->desk) % SHM_MAX_DESKS;
	ring(&board->desks[desk].bell, SHM_LOAD(end->lane->bell));
	wake(end->channel, board, desk);
}

void
shm_wake_requester(const struct shm_rx *rx)
{
	/* Orders the ack before the load of `asleep`. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	wake(rx->end.channel, rx->end.channel->board, rx->peer_desk);
}
