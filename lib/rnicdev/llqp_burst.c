/* SPDX-License-Identifier: BSD-3-Clause
 * The data path of low-latency QPs.
 */

#include "llqp.h"

#include <rte_bitops.h>
#include <rte_branch_prediction.h>

/* A receive's id is its slot's number, or this. */
#define GREETING_ID UINT64_MAX
/* The ids of sends. */
#define MESSAGE_ID 0
#define CONTROL_ID 1

static inline uint8_t *
recv_slot(const struct rnic_llqp *llqp, size_t slot)
{
	return llqp->recv_slots + slot * llqp->recv_stride;
}

static inline struct rnic_llqp_ud_header *
ud_header(const void *data)
{
	return (struct rnic_llqp_ud_header *)data - 1;
}

static inline void
prep_slot(const struct rnic_llqp *llqp, size_t slot, struct rnic_recv_wr *wr)
{
	rnic_prep_recv(wr, slot,
		       (struct rnic_sge){recv_slot(llqp, slot) - llqp->recv_headroom,
					 llqp->recv_length, llqp->lkey});
}

static bool
post_slot(struct rnic_llqp *llqp, size_t slot)
{
	struct rnic_recv_wr wr;

	prep_slot(llqp, slot, &wr);
	return rnic_recv_burst(llqp->qp, &wr, 1) == 1;
}

int
rnic_llqp_start(struct rnic_llqp *llqp)
{
	struct rnic_llqp_control *control = llqp->control;
	struct rnic_recv_wr wr;
	bool posted = true;

	if (!llqp->is_ud) {
		control->greeting = (struct rnic_llqp_greeting){
			.magic = RTE_BE32(RNIC_LLQP_MAGIC),
			.slot_size = rte_cpu_to_be_32(llqp->slot_size),
			.recv_depth = rte_cpu_to_be_32(llqp->recv_depth),
			.credit_rkey = rte_cpu_to_be_32(llqp->credit_mr->rkey),
			.credit_addr = rte_cpu_to_be_64((uintptr_t)&control->peer_released),
		};
		rnic_prep_recv(&wr, GREETING_ID,
			       rnic_buf(llqp->slots_mr, &control->peer_greeting,
					sizeof(control->peer_greeting)));
		posted = rnic_recv_burst(llqp->qp, &wr, 1) == 1;
	}
	for (size_t slot = 0; posted && slot < llqp->recv_depth; slot++)
		posted = post_slot(llqp, slot);
	return posted ? 0 : RNIC_FAIL(errno, "%s: cannot post a slot: %m", llqp->dev->info.name);
}

/* Credits */

/*
 * Credits are due when they are at least what the peer has left. That is one WRITE for half the
 * slots while the program keeps up, and one for each slot when the peer would otherwise wait.
 */
static inline void
note_credits(struct rnic_llqp *llqp)
{
	uint8_t untold = llqp->released - llqp->released_told;
	uint8_t left = llqp->recv_depth - (uint8_t)(llqp->received - llqp->released_told);

	if (unlikely(untold >= left) && untold && !llqp->is_ud)
		llqp->owes_peer = true;
}

static __rte_noinline void
pay_peer(struct rnic_llqp *llqp)
{
	const struct rnic_llqp_control *control = llqp->control;
	struct rnic_wr wr;

	if (!llqp->greeted) {
		rnic_prep_send(
			&wr, CONTROL_ID,
			rnic_buf(llqp->slots_mr, &control->greeting, sizeof(control->greeting)), 0);
		if (rnic_send_burst(llqp->qp, &wr, 1) == 0)
			return;
		llqp->greeted = true;
	}
	if (llqp->released != llqp->released_told) {
		rnic_prep_write(
			&wr, CONTROL_ID, rnic_buf(NULL, &llqp->released, sizeof(llqp->released)),
			rte_be_to_cpu_64(control->peer_greeting.credit_addr),
			rte_be_to_cpu_32(control->peer_greeting.credit_rkey), RNIC_WR_INLINE);
		if (rnic_send_burst(llqp->qp, &wr, 1) == 0)
			return;
		llqp->released_told = llqp->released;
	}
	llqp->owes_peer = false;
}

static inline uint32_t
credits(const struct rnic_llqp *llqp)
{
	/* Acquire: the peer posted its receives before it wrote this. */
	uint8_t released = __atomic_load_n(&llqp->control->peer_released, __ATOMIC_ACQUIRE);
	uint8_t outstanding = llqp->sent - released;

	if (llqp->is_ud)
		return UINT32_MAX;
	return outstanding < llqp->peer_depth ? llqp->peer_depth - outstanding : 0;
}

/* Completions */

static void
read_greeting(struct rnic_llqp *llqp, uint32_t length)
{
	const struct rnic_llqp_greeting *greeting = &llqp->control->peer_greeting;
	uint32_t slot_size = rte_be_to_cpu_32(greeting->slot_size);
	uint32_t depth = rte_be_to_cpu_32(greeting->recv_depth);

	if (length != sizeof(*greeting) || greeting->magic != RTE_BE32(RNIC_LLQP_MAGIC) ||
	    slot_size < RNIC_LLQP_MIN_SLOT || depth == 0 || depth > RNIC_LLQP_MAX_DEPTH) {
		rnic_log_error(EPROTO, "%s: the peer of QP %u is not a low-latency QP",
			       llqp->dev->info.name, llqp->qp->num);
		llqp->ended = true;
		rnic_disconnect(llqp->qp);
		return;
	}
	llqp->max_message = RTE_MIN(llqp->slot_size, slot_size);
	llqp->peer_depth = depth;
	llqp->peer_greeted = true;
}

/* Deals with anything but an RC message. Returns whether `wc` is a datagram to hand over. */
static __rte_noinline bool
sort_out(struct rnic_llqp *llqp, const struct rnic_wc *wc)
{
	if (wc->status != RNIC_STATUS_OK) {
		llqp->ended |= wc->opcode == RNIC_OP_RECV;
		llqp->lost |= wc->opcode == RNIC_OP_SEND && wc->id == MESSAGE_ID;
	} else if (wc->opcode < RNIC_OP_RECV) {
		llqp->signalled--;
	} else if (wc->id == GREETING_ID) {
		read_greeting(llqp, wc->length);
	} else if (llqp->is_ud && wc->length - RNIC_GRH_SIZE <= llqp->slot_size) {
		ud_header(recv_slot(llqp, wc->id))->wc = *wc;
		return true;
	} else if (llqp->is_ud) {
		post_slot(llqp, wc->id);
	}
	return false;
}

static inline bool
is_message(struct rnic_llqp *llqp, const struct rnic_wc *wc, struct rnic_msg *msg)
{
	if (unlikely(wc->status != RNIC_STATUS_OK || wc->opcode != RNIC_OP_RECV ||
		     !llqp->peer_greeted) &&
	    !sort_out(llqp, wc))
		return false;
	*msg = (struct rnic_msg){recv_slot(llqp, wc->id), wc->length - llqp->recv_headroom,
				 wc->src_qp_num};
	llqp->held[wc->id] = true;
	llqp->received++;
	return true;
}

static void
keep_messages(struct rnic_llqp *llqp, const struct rnic_wc *wc, int count)
{
	for (int i = 0; i < count; i++) {
		uint32_t next = (llqp->waiting_first + llqp->waiting_count) % llqp->recv_depth;

		llqp->waiting_count += is_message(llqp, &wc[i], &llqp->waiting[next]);
	}
	note_credits(llqp);
	if (llqp->owes_peer)
		pay_peer(llqp);
}

/* Frees send slots and learns of credits. Returns how many completions came, or an error. */
static __rte_noinline int
progress(struct rnic_llqp *llqp, int timeout_ms)
{
	struct rnic_wc wc[RNIC_LLQP_BATCH];
	int count = rnic_poll_wait(llqp->cq, wc, RTE_DIM(wc), timeout_ms);

	keep_messages(llqp, wc, count);
	return count;
}

/* How long to sleep for a completion, when something else may be awaited too. */
static int
nap_ms(uint64_t deadline, bool briefly)
{
	uint64_t now = rnic_now_ns(), left = deadline > now ? deadline - now : 0;

	left = RTE_MIN(left, briefly ? RNIC_NS_PER_MS : RNIC_NS_PER_S);
	return (int)((left + RNIC_NS_PER_MS - 1) / RNIC_NS_PER_MS);
}

/* Sending */

static inline void
prep_message(struct rnic_llqp *llqp, const struct rnic_msg *msg, uint32_t slot, struct rnic_wr *wr)
{
	struct rnic_sge buf = {(void *)msg->data, msg->length, llqp->lkey};
	bool is_inline = msg->length <= llqp->max_inline;

	if (!is_inline) {
		slot -= slot >= llqp->send_slot_count ? llqp->send_slot_count : 0;
		buf.addr = memcpy(llqp->send_slots + (size_t)slot * llqp->slot_size, msg->data,
				  msg->length);
	}
	rnic_prep_send(wr, MESSAGE_ID, buf, is_inline ? RNIC_WR_INLINE : 0);
	/* UD has no request that could confirm the others later. */
	if (llqp->is_ud) {
		rnic_wr_set_ud(wr, msg->ah, msg->qp_num, msg->qkey);
		wr->flags |= RNIC_WR_SIGNALED;
	}
}

/* Posts at most a batch. If that is nothing, errno says why. */
static inline uint16_t
send_batch(struct rnic_llqp *llqp, const struct rnic_msg *msg, uint32_t n)
{
	struct rnic_wr wr[RNIC_LLQP_BATCH];
	uint32_t count = 0;

	n = RTE_MIN(RTE_MIN(n, credits(llqp)), (uint32_t)RTE_DIM(wr));
	for (; count < n && msg[count].length <= llqp->max_message; count++)
		prep_message(llqp, &msg[count], llqp->next_send_slot + count, &wr[count]);
	if (unlikely(count == 0)) {
		uint32_t longest = llqp->peer_greeted ? llqp->max_message : llqp->slot_size;

		if (rnic_qp_state(llqp->qp) != RNIC_QP_CONNECTED)
			errno = ENOTCONN;
		else
			errno = msg->length > longest ? EMSGSIZE : ENOSPC;
		return 0;
	}
	count = rnic_send_burst(llqp->qp, wr, count);
	llqp->sent += count;
	llqp->next_send_slot += count;
	if (llqp->next_send_slot >= llqp->send_slot_count)
		llqp->next_send_slot -= llqp->send_slot_count;
	if (llqp->is_ud)
		llqp->signalled += count;
	else
		llqp->unconfirmed |= count > 0;
	return count;
}

uint16_t
rnic_llqp_send_burst(struct rnic_llqp *llqp, const struct rnic_msg *msg, uint16_t n)
{
	bool polled = false;
	uint16_t taken = 0;

	if (unlikely(llqp->owes_peer)) {
		pay_peer(llqp);
		if (!llqp->greeted)
			return 0;
	}
	while (taken < n) {
		uint16_t count = send_batch(llqp, msg + taken, n - taken);

		if (unlikely(count == 0)) {
			if (errno != ENOSPC || polled)
				break;
			progress(llqp, 0);
			polled = true;
		}
		taken += count;
	}
	return taken;
}

/* On RC, the completion of an empty WRITE confirms all that was sent before it. */
static void
ask_for_confirmation(struct rnic_llqp *llqp)
{
	struct rnic_wr wr;

	rnic_prep_write(&wr, CONTROL_ID, rnic_buf(NULL, NULL, 0), 0, 0, RNIC_WR_SIGNALED);
	if (rnic_send_burst(llqp->qp, &wr, 1) == 1) {
		llqp->unconfirmed = false;
		llqp->signalled++;
	}
}

int
rnic_llqp_flush_until(struct rnic_llqp *llqp, uint64_t deadline)
{
	while (llqp->unconfirmed || llqp->signalled) {
		int ret;

		if (rnic_qp_state(llqp->qp) == RNIC_QP_CLOSED) {
			rnic_qp_drain(llqp->qp);
			while (progress(llqp, 0) > 0)
				;
			llqp->unconfirmed = false;
			llqp->signalled = 0;
			break;
		}
		if (llqp->unconfirmed)
			ask_for_confirmation(llqp);
		ret = progress(llqp, nap_ms(deadline, llqp->unconfirmed));
		if (ret < 0)
			return ret;
		if ((llqp->unconfirmed || llqp->signalled) && rnic_now_ns() >= deadline)
			return RNIC_FAIL(ETIMEDOUT, "%s: QP %u still holds messages to send",
					 llqp->dev->info.name, llqp->qp->num);
	}
	return llqp->lost ? -EPIPE : 0;
}

int
rnic_llqp_flush(struct rnic_llqp *llqp, int timeout_ms)
{
	return rnic_llqp_flush_until(llqp, rnic_deadline_ms(timeout_ms));
}

/* Receiving */

static __rte_noinline uint16_t
take_waiting(struct rnic_llqp *llqp, struct rnic_msg *msg, uint16_t n)
{
	uint16_t count = RTE_MIN(n, llqp->waiting_count);

	for (uint16_t i = 0; i < count; i++) {
		msg[i] = llqp->waiting[llqp->waiting_first];
		if (++llqp->waiting_first == llqp->recv_depth)
			llqp->waiting_first = 0;
	}
	llqp->waiting_count -= count;
	return count;
}

uint16_t
rnic_llqp_recv_burst(struct rnic_llqp *llqp, struct rnic_msg *msg, uint16_t n)
{
	uint16_t taken = unlikely(llqp->waiting_count) ? take_waiting(llqp, msg, n) : 0;
	struct rnic_wc wc[RNIC_LLQP_BATCH];

	while (taken < n) {
		uint16_t wanted = RTE_MIN(n - taken, RNIC_LLQP_BATCH);
		uint16_t count = rnic_poll_burst(llqp->cq, wc, wanted);

		for (uint16_t i = 0; i < count; i++)
			taken += is_message(llqp, &wc[i], &msg[taken]);
		if (count < wanted)
			break;
	}
	if (taken)
		note_credits(llqp);
	if (unlikely(llqp->owes_peer))
		pay_peer(llqp);
	return taken;
}

int
rnic_llqp_recv_wait(struct rnic_llqp *llqp, struct rnic_msg *msg, uint16_t n, int timeout_ms)
{
	int ret = rnic_llqp_recv_burst(llqp, msg, n);
	uint64_t deadline;

	if (ret > 0 || n == 0)
		return ret;
	deadline = rnic_deadline_ms(timeout_ms);
	while (!llqp->waiting_count) {
		if (llqp->ended || rnic_qp_state(llqp->qp) == RNIC_QP_CLOSED) {
			rnic_qp_drain(llqp->qp);
			return rnic_llqp_recv_burst(llqp, msg, n) ?: -ENOTCONN;
		}
		if (rnic_now_ns() >= deadline)
			return 0;
		ret = progress(llqp, nap_ms(deadline, llqp->owes_peer));
		if (ret < 0)
			return ret;
	}
	return take_waiting(llqp, msg, n);
}

/* The slot that holds `msg` for the program, or a negative errno. */
static inline ssize_t
held_slot(const struct rnic_llqp *llqp, const struct rnic_msg *msg)
{
	size_t offset = RTE_PTR_DIFF(msg->data, llqp->recv_slots);
	size_t slot =
		llqp->is_ud ? offset / llqp->recv_stride : offset >> rte_bsf32(llqp->slot_size);

	if (likely(slot < llqp->recv_depth && llqp->held[slot]))
		return (ssize_t)slot;
	return RNIC_FAIL(EINVAL, "%s: %p is not a message of QP %u, or is already released",
			 llqp->dev->info.name, msg->data, llqp->qp->num);
}

int
rnic_llqp_release(struct rnic_llqp *llqp, const struct rnic_msg *msg, uint16_t n)
{
	const struct rnic_msg *end = msg + n;
	struct rnic_recv_wr wr[RNIC_LLQP_BATCH];
	ssize_t slot = 0;

	while (msg < end && slot >= 0) {
		uint16_t count = 0;

		while (msg < end && count < RTE_DIM(wr) && (slot = held_slot(llqp, msg++)) >= 0) {
			llqp->held[slot] = false;
			prep_slot(llqp, slot, &wr[count++]);
		}
		/* Only a QP that has closed refuses these. */
		llqp->released += rnic_recv_burst(llqp->qp, wr, count);
	}
	note_credits(llqp);
	if (unlikely(llqp->owes_peer))
		pay_peer(llqp);
	return slot < 0 ? (int)slot : 0;
}

int
rnic_llqp_sender(const struct rnic_llqp *llqp, const struct rnic_msg *msg,
		 struct rnic_endpoint *sender)
{
	ssize_t slot = held_slot(llqp, msg);
	const struct rnic_llqp_ud_header *header;

	if (slot < 0)
		return (int)slot;
	if (!llqp->is_ud)
		return RNIC_FAIL(EINVAL, "%s: QP %u is not UD; rnic_qp_info() tells its peer",
				 llqp->dev->info.name, llqp->qp->num);
	header = ud_header(recv_slot(llqp, slot));
	rnic_endpoint_from_wc(&header->wc, header->grh, sender);
	return 0;
}
