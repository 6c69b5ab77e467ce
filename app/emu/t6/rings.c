/* SPDX-License-Identifier: BSD-3-Clause
 * Doorbells, and the reading and writing of rings.
 */

#include "t6.h"

#define MAX_BACKLOG       (4 * T6_TIDS)
#define MAX_FRAME_BACKLOG 1024
#define MIN_BUFFER_SIZE   64
#define MAX_BUFFERS       (RTE_ALIGN_CEIL(LAN_MAX_FRAME, 1024) / MIN_BUFFER_SIZE)

static void drain_backlog(struct t6 *card, struct t6_iq *iq);

const char *
t6_eq_name(const struct t6_eq *eq)
{
	static const char *const names[] = {"ctrl", "ofld", "eth", "sq", "rq", "free list"};

	return names[eq->kind];
}

static struct t6_eq *
rung_queue(struct t6 *card, uint32_t id)
{
	struct t6_eq *eq = id < T6_QID_END ? card->chip.eqs[id] : NULL;

	if (eq == NULL)
		emu_fault(card->dev, "doorbell for egress queue %u, which does not exist", id);
	return eq != NULL && !eq->stopped ? eq : NULL;
}

void
t6_doorbell(struct t6 *card, uint32_t id, uint32_t slots)
{
	struct t6_eq *eq = rung_queue(card, id);

	if (eq == NULL)
		return;
	eq->pending += eq->kind == T6_EQ_FREE_LIST ? slots * FL_PER_EQ_UNIT : slots;
	if (eq->pending >= eq->size) {
		emu_fault(card->dev, "doorbell overruns %s queue %u: %u rung in a ring of %u",
			  t6_eq_name(eq), id, eq->pending, eq->size);
		eq->stopped = true;
	} else if (eq->kind == T6_EQ_FREE_LIST) {
		drain_backlog(card, card->chip.iqs[eq->iqid]);
	} else if (eq->kind != T6_EQ_SQ && eq->kind != T6_EQ_RQ) {
		t6_work_run(card, eq);
	} else if (eq->qp != NULL) {
		t6_qp_fetch(eq->qp);
	}
}

/* The pushed bytes are a copy of the slot, which the chip too may fetch instead. */
void
t6_push(struct t6 *card, uint32_t id, unsigned int size)
{
	struct t6_eq *eq = rung_queue(card, id);

	if (eq != NULL && (eq->pushed += size) >= SGE_EQ_IDXSIZE) {
		eq->pushed = 0;
		t6_doorbell(card, id, 1);
	}
}

static int
read_slots(struct t6 *card, const struct t6_eq *eq, uint32_t first, uint32_t count, uint8_t *to)
{
	uint32_t start = (eq->cidx + first) % eq->size;
	size_t before_end = RTE_MIN(count, eq->size - start) * SGE_EQ_IDXSIZE;
	size_t after = count * SGE_EQ_IDXSIZE - before_end;
	int error = emu_dma_read(card->dev, eq->address + start * SGE_EQ_IDXSIZE, to, before_end);

	return error || after == 0 ? error
				   : emu_dma_read(card->dev, eq->address, to + before_end, after);
}

static int
stop_queue(struct t6_eq *eq)
{
	eq->stopped = true;
	return -1;
}

int
t6_eq_fetch(struct t6 *card, struct t6_eq *eq, struct t6_work *work)
{
	uint32_t slots;

	if (eq->pending == 0 || eq->stopped)
		return 0;
	if (read_slots(card, eq, 0, 1, work->bytes) < 0)
		return stop_queue(eq);
	work->eq = eq;
	work->length = GET32(FW_WR_LEN16, work->wr.lo) * 16;
	if (work->length == 0 || work->length > SGE_MAX_WR_LEN) {
		emu_fault(card->dev,
			  "malformed request in slot %u of %s queue %u: it has %zu bytes", eq->cidx,
			  t6_eq_name(eq), eq->id, work->length);
		return stop_queue(eq);
	}
	slots = RTE_ALIGN_CEIL(work->length, SGE_EQ_IDXSIZE) / SGE_EQ_IDXSIZE;
	if (slots > eq->pending)
		return 0;
	if (slots > 1 && read_slots(card, eq, 1, slots - 1, work->bytes + SGE_EQ_IDXSIZE) < 0)
		return stop_queue(eq);
	memset(work->bytes + work->length, 0, sizeof(work->bytes) - work->length);
	eq->cidx = (eq->cidx + slots) % eq->size;
	eq->pending -= slots;
	eq->unreported += slots;
	t6_trace_work(card, work);
	return 1;
}

void
t6_eq_report(struct t6 *card, const struct t6_work *work)
{
	struct t6_eq *eq = work->eq;
	uint32_t asked = be32toh(work->wr.lo);
	bool due = eq->unreported >= eq->report_every || (eq->report_when_empty && !eq->pending);
	__be16 cidx = htobe16(eq->cidx), pidx = htobe16((eq->cidx + eq->pending) % eq->size);

	if (due)
		eq->unreported = 0;
	if ((asked & FW_WR_EQUEQ) || (due && (eq->report_mode & SGE_HOSTFCMODE_STPG))) {
		struct sge_qstat status = {htobe32(eq->id), cidx, pidx};

		emu_dma_write(card->dev, eq->address + eq->size * SGE_EQ_IDXSIZE, &status,
			      sizeof(status));
	}
	if ((asked & FW_WR_EQUIQ) || (due && (eq->report_mode & SGE_HOSTFCMODE_IQ))) {
		struct cpl_sge_egr_update update = {t6_ot(CPL_SGE_EGR_UPDATE, eq->id), cidx, pidx};

		t6_post_cpl(card, eq->iqid, &update, sizeof(update));
	}
}

/* Returns NULL if the queue has gone, or can take no more. */
static struct t6_message *
new_message(struct t6 *card, uint32_t iqid, uint8_t type, size_t length)
{
	struct t6_iq *iq = t6_iq_find(card, iqid);
	struct t6_message *message;

	if (iq == NULL || iq->stopped || t6_halted(card))
		return NULL;
	if (type == RSPD_TYPE_FLBUF && iq->free_list == NULL) {
		emu_fault(card->dev, "ingress queue %u must take data but has no free list", iqid);
		return NULL;
	}
	if (iq->backlog_count == MAX_BACKLOG) {
		emu_fault(card->dev, "ingress queue %u gets no credits or buffers", iqid);
		iq->stopped = true;
		return NULL;
	}
	message = emu_alloc(card->dev, sizeof(*message) + length);
	message->type = type;
	message->length = length;
	STAILQ_INSERT_TAIL(&iq->backlog, message, link);
	iq->backlog_count++;
	return message;
}

/* The arm is used up first, so queues that forward in a circle stop after one round. */
static void
notify(struct t6 *card, struct t6_iq *iq)
{
	struct t6_message *message;

	if (!iq->armed || (iq->solicited_only ? iq->until_solicited : iq->in_use) == 0)
		return;
	iq->armed = false;
	if (!(iq->delivery & SGE_UPDATEDEL_INTR))
		return;
	if (!iq->forwards) {
		t6_interrupt(card, iq->target);
		return;
	}
	message = new_message(card, iq->target, RSPD_TYPE_INTR, 0);
	if (message != NULL) {
		message->length = iq->id;
		drain_backlog(card, card->chip.iqs[iq->target]);
	}
}

/* An entry of either kind has its generation in the top bit of its last 8 bytes. */
static void
write_entry(struct t6 *card, struct t6_iq *iq, uint8_t *entry)
{
	entry[iq->entry_size - sizeof(uint64_t)] |= T4_SET(RSPD_GEN, iq->generation);
	if (emu_dma_write(card->dev, iq->address + iq->pidx * iq->entry_size, entry,
			  iq->entry_size) < 0) {
		iq->stopped = true;
		return;
	}
	iq->in_use++;
	if (++iq->pidx == iq->size) {
		iq->pidx = 0;
		iq->generation = !iq->generation;
	}
	if (iq->delivery & SGE_UPDATEDEL_STPG) {
		struct sge_qstat status = {.qid = htobe32(iq->id), .pidx = htobe16(iq->pidx)};

		emu_dma_write(card->dev, iq->address + iq->size * iq->entry_size, &status,
			      sizeof(status));
	}
}

/* The larger of the padding and packing boundaries (t4_hw.c, t4_fl_pkt_align). */
static uint32_t
payload_alignment(struct t6 *card)
{
	uint32_t pad = T4_GET(INGPADBOUNDARY, *t6_reg(card, SGE_CONTROL_A)) +
		       (t6_is_t5(card) ? INGPADBOUNDARY_SHIFT : T6_INGPADBOUNDARY_SHIFT);
	uint32_t pack = T4_GET(INGPACKBOUNDARY, *t6_reg(card, SGE_CONTROL2_A));

	return RTE_MAX(1U << pad, pack == 0 ? 16U : 1U << (pack + INGPACKBOUNDARY_SHIFT));
}

struct buffer {
	uint64_t address;
	uint32_t size;
};

/* Takes enough buffers for `length` bytes, or none. Returns how many. */
static uint32_t
take_buffers(struct t6 *card, struct t6_iq *iq, uint32_t length, struct buffer *buffers)
{
	struct t6_eq *list = iq->free_list;
	uint32_t count = 0;

	for (uint64_t room = 0; room < length; room += buffers[count++].size) {
		uint64_t at = list->address + (list->cidx + count) % list->size * sizeof(__be64);
		__be64 entry;

		if (count == list->pending || list->stopped)
			return 0;
		list->stopped = emu_dma_read(card->dev, at, &entry, sizeof(entry)) < 0;
		buffers[count].address = be64toh(entry) & ~(uint64_t)(FL_BUF_ALIGN - 1);
		buffers[count].size =
			*t6_reg(card, SGE_FL_BUFFER_SIZE_A(GET64(FL_BUF_SIZE, entry)));
		if (!list->stopped && buffers[count].size < MIN_BUFFER_SIZE) {
			emu_fault(card->dev,
				  "free list %u has a buffer whose size register holds %u",
				  list->id, buffers[count].size);
			list->stopped = true;
		}
		if (list->stopped)
			return 0;
	}
	list->cidx = (list->cidx + count) % list->size;
	list->pending -= count;
	return count;
}

/* Returns the entry's length word, or 0 to wait for buffers. */
static uint32_t
write_payload(struct t6 *card, struct t6_iq *iq, const struct t6_message *message)
{
	struct buffer buffers[MAX_BUFFERS];
	bool fresh = !iq->packs || message->length > iq->buffer_left;
	uint32_t count = 1, done = 0;

	buffers[0] = (struct buffer){iq->buffer_address, iq->buffer_left};
	if (fresh && (count = take_buffers(card, iq, message->length, buffers)) == 0)
		return 0;
	for (const struct buffer *buffer = buffers; buffer < buffers + count; buffer++) {
		uint32_t part = RTE_MIN(buffer->size, message->length - done);
		uint32_t used = RTE_ALIGN_CEIL(part, payload_alignment(card));

		emu_dma_write(card->dev, buffer->address, message->payload + done, part);
		done += part;
		iq->buffer_address = buffer->address + used;
		iq->buffer_left = buffer->size > used ? buffer->size - used : 0;
	}
	return message->length | T4_SET(RSPD_NEWBUF, fresh);
}

static void
drain_backlog(struct t6 *card, struct t6_iq *iq)
{
	struct t6_message *message;

	while ((message = STAILQ_FIRST(&iq->backlog)) != NULL && !iq->stopped &&
	       iq->in_use + 1 < iq->size) {
		struct rsp_ctrl control = {.type_gen = T4_SET(RSPD_TYPE, message->type)};
		uint32_t word = message->length;

		if (message->type == RSPD_TYPE_FLBUF && !(word = write_payload(card, iq, message)))
			break;
		control.pldbuflen_qid = htobe32(word);
		memcpy(message->entry + iq->entry_size - sizeof(control), &control,
		       sizeof(control));
		write_entry(card, iq, message->entry);
		STAILQ_REMOVE_HEAD(&iq->backlog, link);
		iq->backlog_count--;
		free(message);
	}
	notify(card, iq);
}

/* The entry gets the CPL's opcode, and its first `size` bytes. */
static void
send_message(struct t6 *card, uint32_t iqid, struct t6_message *message, const void *cpl,
	     size_t size)
{
	struct rss_header header = {.opcode = *(const uint8_t *)cpl, .qid = htobe16(iqid)};
	struct t6_iq *iq = card->chip.iqs[iqid];

	if (sizeof(header) + size + sizeof(struct rsp_ctrl) > iq->entry_size) {
		emu_fault(card->dev, "CPL %#x does not fit the %u-byte entries of ingress queue %u",
			  header.opcode, iq->entry_size, iqid);
		iq->stopped = true;
		return;
	}
	memcpy(message->entry, &header, sizeof(header));
	memcpy(message->entry + sizeof(header), cpl, size);
	t6_trace_cpl(card, iqid, cpl);
	drain_backlog(card, iq);
}

void
t6_post_cpl(struct t6 *card, uint32_t iqid, const void *cpl, size_t size)
{
	struct t6_message *message = new_message(card, iqid, RSPD_TYPE_CPL, 0);

	if (message != NULL)
		send_message(card, iqid, message, cpl, size);
}

void
t6_post_data(struct t6 *card, uint32_t iqid, const void *cpl, size_t size, const void *data,
	     size_t length)
{
	struct t6_message *message = new_message(card, iqid, RSPD_TYPE_FLBUF, size + length);

	if (message == NULL)
		return;
	memcpy(message->payload, cpl, size);
	memcpy(message->payload + size, data, length);
	send_message(card, iqid, message, cpl, 0);
}

void
t6_post_firmware(struct t6 *card, uint32_t iqid, uint8_t type, const void *data, size_t size)
{
	struct cpl_fw6_msg cpl = {.opcode = CPL_FW6_MSG, .type = type};

	memcpy(cpl.data, data, size);
	t6_post_cpl(card, iqid, &cpl, sizeof(cpl));
}

void
t6_post_frame(struct t6 *card, uint32_t iqid, struct cpl_rx_pkt *cpl, const void *frame,
	      size_t length)
{
	uint32_t shift = T4_GET(PKTSHIFT, *t6_reg(card, SGE_CONTROL_A));
	const struct t6_iq *iq = t6_iq_find(card, iqid);
	struct t6_message *message;

	if (iq == NULL || iq->backlog_count >= MAX_FRAME_BACKLOG)
		return;
	message = new_message(card, iqid, RSPD_TYPE_FLBUF, shift + length);
	if (message == NULL)
		return;
	cpl->len = htobe16(length);
	memcpy(message->payload + shift, frame, length);
	send_message(card, iqid, message, cpl, sizeof(*cpl));
}

/* A full CQ is overwritten, which is how Linux's t4_next_hw_cqe() notices. */
void
t6_post_cqe(struct t6 *card, uint32_t cqid, const void *cqe, size_t size, bool solicited)
{
	struct t6_iq *cq = t6_cq_find(card, cqid);
	uint8_t entry[T6_IQ_MAX_ENTRY] = {0};

	if (cq == NULL || cq->stopped || t6_halted(card))
		return;
	if (cq->in_use >= cq->size && !cq->overflowed) {
		emu_fault(card->dev, "CQ %u overflows its %u entries", cqid, cq->size);
		cq->overflowed = true;
	}
	memcpy(entry, cqe, RTE_MIN(size, cq->entry_size - sizeof(uint64_t)));
	write_entry(card, cq, entry);
	if (solicited)
		cq->until_solicited = cq->in_use;
	notify(card, cq);
}

/* An arm is a posted write and may arrive after an entry, so entries in use notify at once. */
void
t6_gts(struct t6 *card, uint32_t id, uint32_t value)
{
	struct t6_iq *iq = id < T6_QID_END ? card->chip.iqs[id] : NULL;
	uint32_t credits = T4_GET(GTS_CIDXINC, value);

	if (iq == NULL) {
		emu_fault(card->dev, "GTS for ingress queue %u, which does not exist", id);
		return;
	}
	if (credits > iq->in_use) {
		emu_fault(card->dev, "GTS returns %u entries to ingress queue %u, which has %u",
			  credits, id, iq->in_use);
		credits = iq->in_use;
	}
	iq->in_use -= credits;
	iq->until_solicited -= RTE_MIN(credits, iq->until_solicited);
	if (T4_GET(GTS_TIMERREG, value) != SGE_TIMER_UPD_CIDX) {
		bool wants_all = id < T6_QID_START || !(value & GTS_SEINTARM);

		iq->solicited_only = !wants_all && (!iq->armed || iq->solicited_only);
		iq->armed = true;
	}
	drain_backlog(card, iq);
}
