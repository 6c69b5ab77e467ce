/* SPDX-License-Identifier: BSD-3-Clause
 * What an X722 leaves to software: segments to stations that connect and accept, FPDUs in pieces,
 * and the frame of a Terminate.
 *
 * The first byte chooses the IP version and MPA's revision. Then each record is a `struct step` and
 * its bytes. A segment answers what its station last sent, so that it gets past the checks.
 */

#include <rte_common.h>

#include "../unit/iwcm_net.h"
#include "fuzz.h"
#include "irdma/iwarp.h"

#define MOST_FPDU 200

enum kind {
	FRAME,
	SEGMENT,
	MPA,
	ANSWER,
	WAIT,
	PIECE,
	FPDU,
	TERMINATE,
	KINDS
};

struct step {
	uint8_t kind; /* and above it, the station */
	uint8_t flags;
	int8_t seq, ack; /* from what is expected */
	uint8_t length;
};

static struct iw_net net;
static struct iw_qp active, passive;
static struct irdma_reassembly stream;
static uint32_t delivered;

static void
send_segment(struct iw_station *to, const struct step *step, const uint8_t *data, size_t length)
{
	const struct rnic_tcp_segment *last = &to->last;
	struct rnic_tcp_segment segment =
		iw_segment(to, last->dst.port, last->src.port ?: IW_PORT, step->flags);
	uint8_t frame[RNIC_TCP_MAX_HEADERS + MPA_MAX_FRAME];

	segment.seq = last->ack + step->seq;
	segment.ack = last->seq + last->length + !!(last->flags & (RNIC_TCP_SYN | RNIC_TCP_FIN)) +
		      step->ack;
	segment.mss = (uint8_t)step->ack;
	segment.scales = step->seq & 1;
	segment.scale = step->seq;
	segment.data = data;
	segment.length = length;
	iw_deliver(to, frame, rnic_tcp_build(frame, &segment));
}

/* The bytes follow the key of a request or a reply. */
static void
send_mpa(struct iw_station *to, const struct step *step, const uint8_t *data)
{
	uint8_t frame[MPA_MAX_FRAME];

	memcpy(mempcpy(frame, to == net.stations ? "MPA ID Rep Frame" : "MPA ID Req Frame", 16),
	       data, step->length);
	send_segment(to, step, frame, 16 + step->length);
}

static void
answer(struct iw_station *station, const struct step *step)
{
	station->refuses = step->flags & 1;
	if (step->flags & 2)
		iw_release(step->flags & 4 ? &active : &passive);
	else if (station->request && step->flags & 4 && !passive.station)
		iw_accept(station, &passive, (uint8_t)step->seq);
	else if (station->request)
		iw_reject(station, (uint8_t)step->seq);
}

static void
deliver(void *arg, const struct irdma_span *fpdus)
{
	uint32_t at = 0;

	FUZZ_CHECK(++*(int *)arg <= IRDMA_SPANS_PER_SEGMENT && fpdus->seq == delivered);
	for (; at < fpdus->length; at += mpa_fpdu_size(mpa_ulpdu_length(fpdus->bytes + at)))
		FUZZ_CHECK(mpa_fpdu_intact(fpdus->bytes + at));
	FUZZ_CHECK(at == fpdus->length);
	delivered += at;
}

static void
give_piece(int offset, const uint8_t *data, uint32_t length)
{
	int deliveries = 0;
	int ret = irdma_reassemble(&stream, stream.first,
				   (struct irdma_span){stream.next + offset, length, data}, deliver,
				   &deliveries);

	if (ret < 0 && ret != -EAGAIN) {
		stream.begun = false;
		stream.first = stream.next = delivered;
	}
	FUZZ_CHECK(!stream.begun || delivered + stream.held == stream.next);
}

/* Two good FPDUs, cut in two. */
static void
give_fpdus(const struct step *step, const uint8_t *data)
{
	uint8_t bytes[2 * (UINT8_MAX + 16)];
	size_t size, cut;

	memcpy(bytes + MPA_LENGTH_SIZE, data, step->length);
	size = mpa_fpdu_seal(bytes, step->length, true);
	memcpy(bytes + size, bytes, size);
	cut = step->flags % (2 * size);
	give_piece(0, bytes, cut);
	give_piece(0, bytes + cut, 2 * size - cut);
}

static void
read_terminate(const uint8_t *data, size_t length)
{
	uint8_t q2[IRDMA_Q2_BUF_SIZE] = {0};
	char reason[RNIC_REASON_SIZE];

	memcpy(q2 + IRDMA_Q2_BAD_FRAME_OFFSET, data,
	       RTE_MIN(length, sizeof(q2) - IRDMA_Q2_BAD_FRAME_OFFSET));
	FUZZ_CHECK(irdma_read_terminate(q2, reason).error < 0);
}

static void
take_step(const struct step *step, const uint8_t *data)
{
	struct iw_station *station = &net.stations[step->kind / KINDS % 2];

	switch (step->kind % KINDS) {
	case FRAME:
		iw_deliver(station, data, step->length);
		break;
	case SEGMENT:
		send_segment(station, step, data, step->length);
		break;
	case MPA:
		send_mpa(station, step, data);
		break;
	case ANSWER:
		answer(station, step);
		break;
	case WAIT:
		net.loss = step->flags % 101;
		net.cut = (uint8_t)step->seq;
		iw_run(&net, 1U << (uint8_t)step->ack % 16);
		break;
	case PIECE:
		give_piece(step->seq, data, step->length);
		break;
	case FPDU:
		give_fpdus(step, data);
		break;
	default:
		read_terminate(data, step->length);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct step step;

	if (size == 0)
		return 0;
	iw_start(&net, data[0] & 1, 1 + (data[0] >> 1 & 1), data[0]);
	passive = (struct iw_qp){0};
	stream = (struct irdma_reassembly){.most = MOST_FPDU};
	stream.first = stream.next = delivered = iw_random();
	FUZZ_CHECK(iw_connect(net.stations, &active, IW_PORT, data[0]) == 0);
	for (size_t at = 1; size - at >= sizeof(step); at += step.length) {
		memcpy(&step, data + at, sizeof(step));
		at += sizeof(step);
		step.length = RTE_MIN((size_t)step.length, size - at);
		take_step(&step, data + at);
	}
	/* Whatever has happened, all ends in time and falls silent. */
	iw_run(&net, 100000);
	FUZZ_CHECK(!net.timers.earliest && net.head == net.tail);
	FUZZ_CHECK(active.starts + active.closures == 1 ||
		   (!active.conn && !active.starts && !active.closures));
	iw_release(&active);
	iw_release(&passive);
	irdma_reassembly_fini(&stream);
	FUZZ_CHECK(iw_stop(&net));
	return 0;
}
