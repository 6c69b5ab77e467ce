/* SPDX-License-Identifier: BSD-3-Clause
 * One QP's traffic.
 *
 * A request's id holds TRAFFIC_ID, ID_RECEIVE or not, and the QP's number in the shell. The last of
 * a burst is signalled, and its id holds the burst's length and bytes too.
 */

#include <endian.h>
#include <errno.h>
#include <stdlib.h>

#include "common/mailbox.h"
#include "shell.h"

#define ID_RECEIVE     (UINT64_C(1) << 62)
#define ID_QP_MASK     ((UINT64_C(1) << 20) - 1)
#define ID_COUNT_SHIFT 20
#define ID_COUNT_MASK  UINT64_C(0x1ff)
#define ID_BYTES_SHIFT 29
#define ID_BYTES_MASK  ((UINT64_C(1) << 33) - 1)

#define TARGET      4096 /* its offset in the buffer */
#define SLOT_BYTES  (8U << 20)
#define INLINE_SIZE 32U

struct offer {
	char greeting[4];
	uint32_t rkey;
	uint64_t addr;
	uint32_t size;
} __attribute__((packed));

_Static_assert(sizeof(struct offer) == STREAM_OFFER_SIZE, "an offer has no padding");

static const char greeting[4] = {'r', 't', 'p', '1'};

const char *const traffic_mode_names[] = {"txonly", "rxonly", "echo", "write", "read", NULL};

static int
create_region(struct shell_qp *qp, size_t length, unsigned int access, const struct rnic_mr **mr)
{
	void *memory = rnic_mem_alloc(qp->dev->dev, length);

	if (memory && rnic_mr_reg(qp->dev->pd, memory, length, access, mr) == 0)
		return 0;
	rnic_mem_free(memory);
	return -1;
}

static void
destroy_region(const struct rnic_mr *mr)
{
	void *memory = mr ? mr->addr : NULL;

	if (mr && rnic_mr_dereg(mr) == 0)
		rnic_mem_free(memory);
}

int
stream_create(struct shell_qp *qp, uint32_t max_size)
{
	if (max_size < sizeof(uint64_t) || max_size > TRAFFIC_MAX_SIZE)
		return APP_FAIL("a QP's buffer holds from 8 bytes to %u MiB",
				TRAFFIC_MAX_SIZE >> 20);
	if (qp->id > ID_QP_MASK)
		return APP_FAIL("the shell has run out of QP numbers");
	qp->stream.max_size = max_size;
	return create_region(qp, TARGET + 2 * (size_t)max_size,
			     RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ |
				     RNIC_ACCESS_REMOTE_ATOMIC,
			     &qp->stream.buffer);
}

void
stream_destroy(struct stream *stream)
{
	destroy_region(stream->buffer);
	destroy_region(stream->slots);
	free(stream->lengths);
}

void
stream_offer(const struct stream *stream, uint8_t offer[STREAM_OFFER_SIZE])
{
	struct offer wire = {
		.rkey = htobe32(stream->buffer->rkey),
		.addr = htobe64((uintptr_t)stream->buffer->addr),
		.size = htobe32(stream->max_size),
	};

	memcpy(wire.greeting, greeting, sizeof(greeting));
	memcpy(offer, &wire, sizeof(wire));
}

void
stream_take_offer(struct stream *stream, const uint8_t *offer, size_t length)
{
	struct offer wire;

	if (length < sizeof(wire) || memcmp(offer, greeting, sizeof(greeting)) != 0)
		return;
	memcpy(&wire, offer, sizeof(wire));
	stream->peer_rkey = be32toh(wire.rkey);
	stream->peer_addr = be64toh(wire.addr);
	stream->peer_size = be32toh(wire.size);
}

uint64_t
stream_peer_target(const struct stream *stream)
{
	return stream->peer_addr + TARGET;
}

static uint32_t
header_size(const struct shell_qp *qp)
{
	return qp->type == RNIC_QP_UD ? RNIC_GRH_SIZE : 0;
}

static uint32_t
slot_size(const struct shell_qp *qp)
{
	/* An odd number of cache lines, so that short messages do not all fall in one cache set. */
	return RTE_ALIGN_CEIL(header_size(qp) + qp->stream.max_size, 64) | 64;
}

static uint8_t *
slot(const struct shell_qp *qp, uint64_t number)
{
	return (uint8_t *)qp->stream.slots->addr + number % qp->stream.slot_count * slot_size(qp);
}

static int
check_mode(const struct traffic *traffic, const struct shell_qp *qp)
{
	const struct stream *stream = &qp->stream;
	const char *mode = traffic_mode_names[stream->mode];
	uint32_t most =
		RTE_MIN(stream->max_size, stream->peer_size ? stream->peer_size : UINT32_MAX);

	if (stream->mode >= MODE_WRITE && stream->peer_size == 0)
		return APP_FAIL("qp %u: mode %s needs a peer that is rnic-testpmd", qp->id, mode);
	if ((stream->mode == MODE_WRITE && qp->type == RNIC_QP_UD) ||
	    (stream->mode == MODE_READ && qp->type != RNIC_QP_RC))
		return APP_FAIL("qp %u: mode %s cannot run on %s", qp->id, mode,
				rnic_qp_type_name(qp->type));
	if (stream->mode == MODE_READ && !(qp->dev->info.caps & RNIC_CAP_READ))
		return APP_FAIL("qp %u: the device lacks the capability '%s'", qp->id,
				rnic_cap_name(RNIC_CAP_READ));
	if (stream->mode == MODE_RXONLY)
		return 0;
	if (qp->type == RNIC_QP_UD && traffic->size > qp->dev->info.mtu)
		return APP_FAIL("qp %u: a datagram holds at most %u bytes", qp->id,
				qp->dev->info.mtu);
	if (traffic->size > most)
		return APP_FAIL("qp %u: its buffer or its peer's holds only %u bytes; 'set size' "
				"before creating the QPs",
				qp->id, most);
	return 0;
}

int
stream_prepare(const struct traffic *traffic, struct shell_qp *qp)
{
	struct rnic_qp_info info = {sizeof(info)};
	struct stream *stream = &qp->stream;

	if (check_mode(traffic, qp) < 0 || rnic_qp_info(qp->qp, &info) < 0)
		return -1;
	if (stream->slots)
		return 0;
	stream->slot_count = RTE_MIN(info.recv_depth, SLOT_BYTES / stream->max_size + 1);
	if (stream->slot_count == 0)
		return APP_FAIL("the QP has no receive queue of its own");
	free(stream->lengths);
	stream->lengths = calloc(stream->slot_count, sizeof(*stream->lengths));
	if (!stream->lengths)
		return APP_FAIL("out of memory");
	return create_region(qp, (size_t)stream->slot_count * slot_size(qp),
			     RNIC_ACCESS_LOCAL_WRITE, &stream->slots);
}

static bool
post_receives(struct shell_qp *qp)
{
	struct rnic_recv_wr wr[TRAFFIC_MAX_BURST];
	struct stream *stream = &qp->stream;
	uint16_t n = RTE_MIN(stream->released + stream->slot_count - stream->receives, RTE_DIM(wr));

	for (uint16_t i = 0; i < n; i++)
		rnic_prep_recv(
			&wr[i], TRAFFIC_ID | ID_RECEIVE | qp->id,
			rnic_buf(stream->slots, slot(qp, stream->receives + i), slot_size(qp)));
	if (n > 0)
		n = rnic_recv_burst(qp->qp, wr, n);
	stream->receives += n;
	stream->all_receives += n;
	return n > 0;
}

static bool
uses_credit(const struct shell_qp *qp)
{
	return qp->type == RNIC_QP_RC && qp->stream.peer_size > 0;
}

void
stream_grant(struct shell_qp *qp)
{
	struct stream *stream = &qp->stream;
	uint64_t note = app_mailbox_word((uint32_t)stream->all_receives);
	struct rnic_wr wr;

	if (!uses_credit(qp) || stream->granted == stream->all_receives)
		return;
	rnic_prep_write(&wr, TRAFFIC_ID | qp->id, rnic_buf(NULL, &note, sizeof(note)),
			stream->peer_addr, stream->peer_rkey, RNIC_WR_INLINE);
	if (rnic_send_burst(qp->qp, &wr, 1) == 1)
		stream->granted = stream->all_receives;
}

/* How many of `n` SENDs the peer has receives for. */
static uint32_t
within_credit(struct shell_qp *qp, uint32_t n)
{
	struct stream *stream = &qp->stream;
	uint32_t credit;

	if (!uses_credit(qp))
		return n;
	if (app_mailbox_read(stream->buffer->addr, &credit) &&
	    (int32_t)(credit - stream->credit) > 0)
		stream->credit += (uint32_t)(credit - stream->credit);
	if (stream->credit <= stream->all_sends)
		return 0;
	return RTE_MIN((uint64_t)n, stream->credit - stream->all_sends);
}

static void
fill(const struct shell_qp *qp, enum traffic_mode mode, struct rnic_sge buf, struct rnic_wr *wr)
{
	const struct stream *stream = &qp->stream;
	unsigned int flags =
		buf.length <= RTE_MIN(INLINE_SIZE, qp->dev->info.max_inline) ? RNIC_WR_INLINE : 0;
	uint64_t id = TRAFFIC_ID | qp->id;

	if (mode == MODE_WRITE)
		rnic_prep_write(wr, id, buf, stream_peer_target(stream), stream->peer_rkey, flags);
	else if (mode == MODE_READ)
		rnic_prep_read(wr, id, buf, stream_peer_target(stream), stream->peer_rkey, 0);
	else
		rnic_prep_send(wr, id, buf, flags);
	if (qp->type == RNIC_QP_UD)
		rnic_wr_set_ud(wr, qp->ah, qp->peer_qp_num, SHELL_QKEY);
}

/* Posts up to `n` requests of `mode` as one burst, and returns how many. */
static uint32_t
post(const struct traffic *traffic, struct shell_qp *qp, enum traffic_mode mode, uint32_t n)
{
	struct stream *stream = &qp->stream;
	uint8_t *own = (uint8_t *)stream->buffer->addr + TARGET + stream->max_size;
	uint32_t space = rnic_qp_send_space(qp->qp);
	struct rnic_wr wr[TRAFFIC_MAX_BURST];
	uint64_t bytes = 0;

	n = RTE_MIN(n, space);
	if (mode < MODE_WRITE)
		n = within_credit(qp, n);
	if (n == 0)
		return 0;
	for (uint32_t i = 0; i < n; i++) {
		uint64_t echoed = stream->handled + i;
		struct rnic_sge buf =
			mode != MODE_ECHO
				? rnic_buf(stream->buffer, own, traffic->size)
				: rnic_buf(stream->slots, slot(qp, echoed) + header_size(qp),
					   stream->lengths[echoed % stream->slot_count]);

		fill(qp, mode, buf, &wr[i]);
		bytes += buf.length;
	}
	wr[n - 1].id |= (uint64_t)n << ID_COUNT_SHIFT | bytes << ID_BYTES_SHIFT;
	wr[n - 1].flags |= RNIC_WR_SIGNALED;
	space = rnic_send_burst(qp->qp, wr, n);
	if (space < n) {
		/* A QP that closes has its event to say so. */
		if (errno == EINVAL)
			app_note("qp %u: %s", qp->id, rnic_wr_explain(qp->qp, &wr[space]));
		__atomic_store_n(&stream->failed, true, __ATOMIC_RELAXED);
		return 0;
	}
	__atomic_store_n(&stream->under_way, stream->under_way + n, __ATOMIC_RELAXED);
	stream->all_sends += mode < MODE_WRITE ? n : 0;
	return n;
}

bool
stream_turn(const struct traffic *traffic, struct shell_qp *qp, bool draining)
{
	struct stream *stream = &qp->stream;
	bool echoes = stream->mode == MODE_ECHO && !draining, busy;
	uint32_t n = 0;

	if (stream->failed)
		return false;
	if (!echoes)
		stream->handled = stream->received;
	/* An echo keeps its slot until it has completed. */
	if (stream->mode != MODE_ECHO)
		stream->released = stream->handled;
	else if (stream->handled > stream->released + stream->under_way)
		stream->released = stream->handled - stream->under_way;
	busy = post_receives(qp);
	/* Half of the slots at a time, or sooner if the peer has used up its credit. */
	if (stream->all_receives - stream->granted >=
	    RTE_MIN((uint64_t)stream->slot_count / 2, stream->receives - stream->received))
		stream_grant(qp);

	if (draining)
		return busy;
	if (stream->first_burst > 0) {
		n = post(traffic, qp, MODE_TXONLY, stream->first_burst);
		stream->first_burst -= n;
	} else if (echoes) {
		n = post(traffic, qp, MODE_ECHO,
			 RTE_MIN(stream->received - stream->handled, (uint64_t)traffic->burst));
		stream->handled += n;
	} else if (stream->mode != MODE_RXONLY) {
		n = post(traffic, qp, stream->mode, traffic->burst);
	}
	return busy || n > 0;
}

static void
count(uint64_t *counter, uint64_t more)
{
	__atomic_store_n(counter, *counter + more, __ATOMIC_RELAXED);
}

void
stream_complete(struct shell *shell, const struct rnic_wc *wc)
{
	struct shell_qp *qp = shell->qps.items[wc->id & ID_QP_MASK];
	struct stream *stream = &qp->stream;

	if (wc->status != RNIC_STATUS_OK) {
		__atomic_store_n(&stream->failed, true, __ATOMIC_RELAXED);
		count(&stream->counts.errors, wc->status != RNIC_STATUS_FLUSHED);
	} else if (wc->id & ID_RECEIVE) {
		/* A WRITE with immediate reports its own length, which no slot need hold. */
		uint32_t length = RTE_MIN(wc->length - header_size(qp), stream->max_size);

		stream->lengths[stream->received++ % stream->slot_count] = length;
		count(&stream->counts.rx_messages, 1);
		count(&stream->counts.rx_bytes, length);
	} else {
		uint64_t n = wc->id >> ID_COUNT_SHIFT & ID_COUNT_MASK;

		count(&stream->under_way, -n);
		count(&stream->counts.tx_messages, n);
		count(&stream->counts.tx_bytes, wc->id >> ID_BYTES_SHIFT & ID_BYTES_MASK);
	}
}

struct stream_counts
stream_counts(const struct stream *stream)
{
	const struct stream_counts *counts = &stream->counts;

	return (struct stream_counts){
		__atomic_load_n(&counts->tx_messages, __ATOMIC_RELAXED),
		__atomic_load_n(&counts->tx_bytes, __ATOMIC_RELAXED),
		__atomic_load_n(&counts->rx_messages, __ATOMIC_RELAXED),
		__atomic_load_n(&counts->rx_bytes, __ATOMIC_RELAXED),
		__atomic_load_n(&counts->errors, __ATOMIC_RELAXED),
	};
}
