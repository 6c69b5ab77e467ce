/* SPDX-License-Identifier: BSD-3-Clause
 * SEND, WRITE and READ: sizes, alignments, inline data, lists and immediates.
 */

#include "cases.h"

#define MARGIN   64
#define MAX_SGES 32

void
guarded_transfer(struct end *end, enum rnic_opcode opcode, uint32_t length, size_t local_offset,
		 size_t remote_offset)
{
	uint8_t *local = end->buf + MARGIN + local_offset;
	uint8_t *remote = end->peer->buf + MARGIN + remote_offset;
	uint8_t *target = opcode == RNIC_OP_READ ? local : remote;

	step("%s of %u bytes, from offset %zu to %zu", rnic_opcode_name(opcode), length,
	     local_offset, remote_offset);
	memset(target - MARGIN, GUARD, length + 2 * MARGIN);
	transfer(end, opcode, rnic_buf(end->mr, local, length), end->peer->mr, remote);
	expect_untouched(target - MARGIN, MARGIN);
	expect_untouched(target + length, MARGIN);
}

static void
try_sizes(bool heap)
{
	static const uint32_t small[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 1460, 9000, 70001};
	struct pair p = connected_pair(&(struct setup){.length = 72 * KIB, .heap = heap});

	for (size_t i = 0; i < COUNT_OF(small); i++)
		guarded_transfer(i % 2 ? p.a : p.b, suite.variant, small[i], 0, 0);
	for (uint32_t size = 32; size <= 64 * KIB; size *= effort(2, 8))
		for (uint32_t length = size - 1; length <= size + 1; length++)
			guarded_transfer(p.a, suite.variant, length, 0, 0);
}

static void
sizes(void)
{
	try_sizes(false);
}

static void
sizes_on_the_heap(void)
{
	try_sizes(true);
}

static void
alignments(void)
{
	static const uint32_t lengths[] = {1, 13, 300, 4099};
	struct pair p = connected_pair(NULL);

	for (size_t i = 0; i < COUNT_OF(lengths); i++)
		for (size_t offset = 1; offset < 16; offset += effort(2, 7))
			guarded_transfer(p.a, suite.variant, lengths[i], offset,
					 4 * KIB - MARGIN - offset / 2);
}

static void
large(void)
{
	const uint32_t length = MIN(effort(5 * MIB, 300 * KIB) + 3, LIMIT(max_message));

	for (int heap = 0; heap < 2; heap++) {
		struct pair p =
			connected_pair(&(struct setup){.length = length + KIB, .heap = heap});

		guarded_transfer(p.a, suite.variant, length, 1, 2);
		release(p.b);
		release(p.a);
		release(p.b->mr);
		release(p.a->mr);
	}
}

static void
sizes_around_each_mtu(void)
{
	for (uint32_t mtu = 256; mtu <= MIN(LIMIT(mtu), 4096); mtu *= 2) {
		const uint32_t lengths[] = {mtu - 1, mtu, mtu + 1, 2 * mtu};
		struct pair p = idle_pair(NULL);

		step("MTU %u", mtu);
		p.a->param.path_mtu = p.b->param.path_mtu = mtu;
		if (has(RNIC_CAP_CONNECT_ENDPOINT))
			connect_by_endpoint(p);
		else
			connect_pair(p);
		CHECK(info_of(p.a).path_mtu == mtu || info_of(p.a).path_mtu == 0);
		for (size_t i = 0; i < COUNT_OF(lengths); i++) {
			guarded_transfer(p.a, RNIC_OP_SEND, lengths[i], 0, 0);
			guarded_transfer(p.a, RNIC_OP_WRITE, lengths[i], 0, 0);
			if (has(RNIC_CAP_READ))
				guarded_transfer(p.a, RNIC_OP_READ, lengths[i], 0, 0);
		}
	}
}

static void
short_message_in_long_receive(void)
{
	struct pair p = connected_pair(NULL);

	fill(p.a->buf, 10, 1);
	post_recv(p.b, UINT64_MAX, buf_at(p.b, 0, DEFAULT_LENGTH));
	perform(p.a, request(p.a, RNIC_OP_SEND, UINT64_MAX - 1, 0, 10));
	expect_received(p.b, UINT64_MAX, 10);
	expect_filled(p.b->buf, 10, 1);
	expect_untouched(p.b->buf + 10, DEFAULT_LENGTH - 10);
}

/* Sends `wr`, whose `length` bytes must land at the start of the peer's buffer. */
static void
deliver(struct end *end, struct rnic_wr wr, uint32_t length, uint8_t *source_to_spoil)
{
	memset(end->peer->buf, GUARD, length + MARGIN);
	if (takes_receive(wr.opcode))
		post_recv(end->peer, wr.id, buf_at(end->peer, 0, length));
	post_patiently(end, &wr, 1);
	if (source_to_spoil != NULL)
		memset(source_to_spoil, 0, length);
	expect_sent(end, wr.id, wr.opcode);
	if (takes_receive(wr.opcode))
		expect_delivery(end->peer, wr.id, &wr, length);
	else
		catch_up(end);
	expect_untouched(end->peer->buf + length, MARGIN);
}

static void
inline_data(void)
{
	const uint32_t most = LIMIT(max_inline);
	struct pair p = connected_pair(&(struct setup){.max_inline = most});
	uint8_t *data = scratch(most + 1, 1);

	CHECK(info_of(p.a).max_inline >= most);
	for (uint32_t next = 0, length = 0; length < most || next == 0;
	     next += next < 72 ? effort(1, 7) : effort(13, 101)) {
		struct rnic_wr wr = request(p.a, suite.variant, next, 0, 0);

		length = MIN(next, most);
		step("%u bytes", length);
		fill(data + 1, length, length);
		wr.sge = rnic_buf(NULL, data + 1, length);
		wr.flags |= RNIC_WR_INLINE;
		deliver(p.a, wr, length, data + 1);
		expect_filled(p.b->buf, length, length);
	}
}

/* Cuts `length` bytes into `count` uneven pieces, which lie in falling order with gaps. */
static void
scatter(const struct end *end, struct rnic_sge *list, uint32_t count, uint32_t length)
{
	size_t top = end->length;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t piece = i + 1 == count ? length : length / 3;

		top -= piece + 3;
		list[i] = buf_at(end, top, piece);
		length -= piece;
	}
}

static void
fill_list(const struct rnic_sge *list, uint32_t count, const uint8_t *bytes)
{
	for (uint32_t i = 0; i < count; bytes += list[i++].length)
		memcpy(list[i].addr, bytes, list[i].length);
}

/* The list must hold `length` of `bytes`, and nothing else in the end's buffer may have changed. */
static void
expect_list(const struct end *end, const struct rnic_sge *list, uint32_t count,
	    const uint8_t *bytes, uint32_t length)
{
	for (uint32_t i = 0; i < count; i++) {
		uint32_t piece = MIN(list[i].length, length);

		expect_same(list[i].addr, bytes, piece);
		memset(list[i].addr, GUARD, piece);
		bytes += piece;
		length -= piece;
	}
	expect_untouched(end->buf, end->length);
}

static void
gather_with(unsigned int flags, uint32_t length)
{
	const uint32_t most = MIN(LIMIT(max_send_sge), MAX_SGES);
	struct pair p = connected_pair(&(struct setup){.send_sges = most});
	uint8_t *message = scratch(length, 1);
	struct rnic_sge list[MAX_SGES];

	for (uint32_t count = 1; count <= most; count++) {
		struct rnic_wr wr = request(p.a, suite.variant, count, 0, 0);

		step("%u buffers", count);
		fill(message, length, count);
		scatter(p.a, list, count, length);
		fill_list(list, count, message);
		rnic_wr_set_list(&wr, list, count);
		wr.flags |= flags;
		deliver(p.a, wr, length, NULL);
		expect_filled(p.b->buf, length, count);
	}
}

static void
gather(void)
{
	gather_with(0, 9001);
}

static void
gather_inline(void)
{
	gather_with(RNIC_WR_INLINE, MIN(LIMIT(max_inline), 61));
}

static void
scatter_receive(void)
{
	static const uint32_t lengths[] = {9001, 3001, 5};
	const uint32_t most = MIN(LIMIT(max_recv_sge), MAX_SGES);
	struct pair p = connected_pair(&(struct setup){.recv_sges = most});
	struct rnic_sge list[MAX_SGES], copy[MAX_SGES];

	for (uint32_t count = 1; count <= most; count += count < 4 ? 1 : MAX(most - count, 1)) {
		for (size_t i = 0; i < COUNT_OF(lengths); i++) {
			struct rnic_recv_wr receive = {.id = count};

			step("%u bytes into %u buffers", lengths[i], count);
			scatter(p.b, list, count, lengths[0]);
			rnic_recv_wr_set_list(&receive, memcpy(copy, list, sizeof(list)), count);
			post_recv_wr(p.b, receive);
			memset(copy, 0, sizeof(copy));
			fill(p.a->buf, lengths[i], count);
			perform(p.a, request(p.a, RNIC_OP_SEND, count, 0, lengths[i]));
			expect_received(p.b, count, lengths[i]);
			expect_list(p.b, list, count, p.a->buf, lengths[i]);
		}
	}
}

static void
scatter_read(void)
{
	const uint32_t most = MIN(LIMIT(max_read_sge), MAX_SGES), length = 9001;
	struct pair p = connected_pair(&(struct setup){.send_sges = most});
	struct rnic_sge list[MAX_SGES], copy[MAX_SGES];

	for (uint32_t count = 1; count <= most; count++) {
		struct rnic_wr wr = request(p.a, RNIC_OP_READ, count, 0, 0);

		step("%u buffers", count);
		fill(p.b->buf, length, count);
		scatter(p.a, list, count, length);
		rnic_wr_set_list(&wr, memcpy(copy, list, sizeof(list)), count);
		post(p.a, wr);
		memset(copy, 0, sizeof(copy));
		CHECK_EQ(expect_sent(p.a, count, RNIC_OP_READ).length, length);
		expect_list(p.a, list, count, p.b->buf, length);
	}
}

static void
empty_buffers_are_ignored(void)
{
	const uint32_t count = MIN(MIN(LIMIT(max_send_sge), LIMIT(max_recv_sge)), 3);
	const struct rnic_sge nothing = {(void *)8, 0, 0xdeadbeef};
	struct pair p = connected_pair(&(struct setup){.send_sges = count, .recv_sges = count});
	struct rnic_sge from[] = {nothing, nothing, nothing}, to[] = {nothing, nothing, nothing};
	struct rnic_wr wr = request(p.a, RNIC_OP_SEND, 1, 0, 0);
	struct rnic_recv_wr receive = {.id = 2};

	wr.sge = nothing;
	post_recv(p.b, 1, nothing);
	perform(p.a, wr);
	expect_received(p.b, 1, 0);

	step("in lists");
	fill(p.a->buf, 500, 1);
	from[count / 2] = buf_at(p.a, 0, 500);
	to[count / 2] = buf_at(p.b, 0, 500);
	rnic_wr_set_list(&wr, from, count);
	rnic_recv_wr_set_list(&receive, to, count);
	post_recv_wr(p.b, receive);
	perform(p.a, wr);
	expect_received(p.b, 2, 500);
	expect_filled(p.b->buf, 500, 1);
}

/* InfiniBand C9-88; RFC 5040 sections 5.1 and 5.2. */
static void
empty_access_needs_no_key(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wr wr = request(p.a, suite.variant, 1, 0, 0);

	wr.remote_addr = 0;
	wr.rkey = 0;
	perform(p.a, wr);
	expect_working(p);
}

static void
immediate_values(void)
{
	static const uint32_t values[] = {0, 1, 0x80000000, 0x12345678, UINT32_MAX};
	struct pair p = connected_pair(NULL);

	for (size_t i = 0; i < COUNT_OF(values); i++) {
		struct rnic_wr wr = request(p.a, suite.variant, i, 0, 4 * i);

		step("0x%x", values[i]);
		wr.imm = values[i];
		deliver(p.a, wr, 4 * i, NULL);
		expect_working(p);
	}
}

static void
write_imm_leaves_the_receive_alone(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wr wr = request(p.a, RNIC_OP_WRITE_IMM, 1, KIB, KIB);

	fill(p.a->buf + KIB, KIB, 1);
	post_recv(p.b, 2, buf_at(p.b, 0, 16));
	perform(p.a, wr);
	expect_delivery(p.b, 2, &wr, KIB);
	expect_untouched(p.b->buf, KIB);
	expect_filled(p.b->buf + KIB, KIB, 1);
}

#define CAP_SEND      0
#define CAP_WRITE     0
#define CAP_READ      RNIC_CAP_READ
#define CAP_SEND_IMM  RNIC_CAP_SEND_IMM
#define CAP_WRITE_IMM RNIC_CAP_WRITE_IMM

/* clang-format off */
#define WITH(op, name, rule, run) {name, rule, run, CAP_##op, RNIC_OP_##op}

#define EVERY_OPCODE(op) \
	WITH(op, "sizes", "Every size arrives whole, and nothing beside it changes", sizes), \
	WITH(op, "heap", "The same holds for ordinary memory", sizes_on_the_heap), \
	WITH(op, "alignments", "Any alignment works, across pages too", alignments), \
	WITH(op, "large", "A message of many packets arrives whole", large)

#define OUTBOUND(op) \
	EVERY_OPCODE(op), \
	WITH(op, "inline", "Inline data is copied during the call, and needs no key", inline_data), \
	WITH(op, "gather", "A list of buffers is gathered in order", gather), \
	WITH(op, "gather_inline", "A list of buffers may be inline", gather_inline)
/* clang-format on */

const struct test_case send_cases[] = {
	OUTBOUND(SEND),
	{"scatter", "A receive's list is filled in order", scatter_receive},
	{"short", "The rest of a long receive is left alone", short_message_in_long_receive},
	{"empty_buffers", "A buffer of length 0 is never looked at", empty_buffers_are_ignored},
	{"mtu", "Sizes around each path MTU arrive whole", sizes_around_each_mtu},
	{0},
};

const struct test_case write_cases[] = {
	OUTBOUND(WRITE),
	WITH(WRITE, "empty", "A WRITE of no bytes needs no key", empty_access_needs_no_key),
	{0},
};

const struct test_case read_cases[] = {
	EVERY_OPCODE(READ),
	WITH(READ, "scatter", "A READ's list is filled in order", scatter_read),
	WITH(READ, "empty", "A READ of no bytes needs no key", empty_access_needs_no_key),
	{0},
};

const struct test_case send_imm_cases[] = {
	OUTBOUND(SEND_IMM),
	WITH(SEND_IMM, "values", "The operand arrives in host byte order", immediate_values),
	{0},
};

const struct test_case write_imm_cases[] = {
	OUTBOUND(WRITE_IMM),
	WITH(WRITE_IMM, "values", "The operand arrives in host byte order", immediate_values),
	WITH(WRITE_IMM, "receive", "It takes a receive but not its buffer",
	     write_imm_leaves_the_receive_alone),
	{0},
};
