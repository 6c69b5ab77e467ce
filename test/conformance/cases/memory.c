/* SPDX-License-Identifier: BSD-3-Clause
 * Registering every kind of memory, and taking it away.
 */

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define HUGE_PAGE (2 * MIB)

/* Moves data into and out of `length` bytes of B's, by every means. */
static void
use_region(struct pair p, const struct rnic_mr *mr, uint8_t *bytes, uint32_t length)
{
	transfer(p.a, RNIC_OP_WRITE, buf_at(p.a, 0, length), mr, bytes);
	transfer(p.a, RNIC_OP_SEND, buf_at(p.a, 0, length), mr, bytes);
	transfer(p.b, RNIC_OP_SEND, rnic_buf(mr, bytes, length), p.a->mr, p.a->buf);
	if (has(RNIC_CAP_READ))
		transfer(p.a, RNIC_OP_READ, buf_at(p.a, 0, length), mr, bytes);
}

static void
register_and_use(struct pair p, uint8_t *bytes, uint32_t length)
{
	const struct rnic_mr *mr = new_mr(p.b->pd, bytes, length, ACCESS_ALL);

	use_region(p, mr, bytes, length);
	release(mr);
}

static int
close_descriptor(void *fd)
{
	return close(*(int *)fd) == 0 ? 0 : -errno;
}

static int
new_file(size_t length)
{
	int *fd = scratch(1, sizeof(*fd));

	*fd = memfd_create("rnic-selftest", MFD_CLOEXEC);
	if (*fd < 0)
		skip("cannot make a memory file: %m");
	own(fd, close_descriptor);
	CHECK(ftruncate(*fd, length) == 0);
	return *fd;
}

/* Replaces pages of a mapping: with those of the file, or with new ones if `fd` is -1. */
static void
map_over(uint8_t *addr, size_t length, int fd)
{
	int flags = MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);

	if (mmap(addr, length, PROT_READ | PROT_WRITE, flags, fd, 0) == MAP_FAILED)
		skip("cannot map %zu bytes: %m", length);
}

static void
any_memory_can_be_registered(void)
{
	static uint8_t in_bss[5000];
	const size_t page = getpagesize();
	struct pair p = connected_pair(NULL);
	uint8_t *mapping = new_mapping(2 * page);
	uint8_t on_stack[5000];

	step("malloc");
	register_and_use(p, scratch(5000, 1), 5000);
	step("static data");
	register_and_use(p, in_bss, sizeof(in_bss));
	step("the stack");
	register_and_use(p, on_stack, sizeof(on_stack));
	step("one byte");
	register_and_use(p, p.b->buf + 4095, 1);
	step("a private page and a file's");
	map_over(mapping + page, page, new_file(page));
	register_and_use(p, mapping + page - 100, 200);
}

static void
read_only_memory_is_a_source(void)
{
	struct pair p = connected_pair(NULL);
	uint8_t *bytes = new_mapping(8 * KIB);
	struct rnic_wr wr = request(p.a, RNIC_OP_WRITE, 1, 0, 0);
	const struct rnic_mr *mr;

	fill(bytes, 8 * KIB, 1);
	CHECK(mprotect(bytes, 8 * KIB, PROT_READ) == 0);
	mr = new_mr(p.a->pd, bytes, 8 * KIB, RNIC_ACCESS_REMOTE_READ);
	wr.sge = rnic_buf(mr, bytes, 8 * KIB);
	perform(p.a, wr);
	catch_up(p.a);
	expect_filled(p.b->buf, 8 * KIB, 1);
}

static void
unusable_memory_is_refused(void)
{
	const size_t page = getpagesize();
	struct rnic_pd *pd = new_pd(SIDE_A);
	uint8_t *bytes = new_mapping(3 * page);
	const struct rnic_mr *mr;

	step("a range that wraps");
	REFUSED(rnic_mr_reg(pd, bytes, SIZE_MAX, ACCESS_ALL, &mr), 0);
	step("an unknown right");
	REFUSED(rnic_mr_reg(pd, bytes, page, 1U << 30, &mr), EINVAL);
	step("writes to a read-only page");
	CHECK(mprotect(bytes, page, PROT_READ) == 0);
	if (madvise(bytes, page, MADV_POPULATE_WRITE) == 0)
		skip("the system ignores MADV_POPULATE_WRITE, as qemu-user does");
	REFUSED(rnic_mr_reg(pd, bytes, page, RNIC_ACCESS_REMOTE_WRITE, &mr), 0);
	step("a page that cannot be read");
	CHECK(mprotect(bytes + 2 * page, page, PROT_NONE) == 0);
	REFUSED(rnic_mr_reg(pd, bytes + page, 2 * page, 0, &mr), 0);
}

static void
regions_may_overlap(void)
{
	struct pair p = connected_pair(NULL);
	uint8_t *mapping = new_mapping(2 * HUGE_PAGE);
	uint8_t *boundary =
		mapping + HUGE_PAGE - (uintptr_t)(mapping + 64 * KIB) % HUGE_PAGE + 64 * KIB;
	uint8_t *first = boundary - 5001, *second = boundary + 1001;
	const struct rnic_mr *mr[2] = {
		new_mr(p.b->pd, first, 6503, ACCESS_ALL),
		new_mr(p.b->pd, second, 9001, ACCESS_ALL),
	};

	use_region(p, mr[0], first, 6503);
	use_region(p, mr[1], second, 9001);
	step("after the first has gone");
	release(mr[0]);
	use_region(p, mr[1], second, 9001);
	release(mr[1]);

	step("new memory at the same address");
	map_over(mapping, 2 * HUGE_PAGE, -1);
	register_and_use(p, first, 6503);
}

static void
allocated_memory_can_be_replaced(void)
{
	struct pair p = connected_pair(NULL);

	for (uint32_t round = 0; round < effort(8, 2); round++) {
		uint8_t *bytes = rnic_mem_alloc(suite.dev[SIDE_B], 16 * KIB);

		CHECK(bytes != NULL);
		register_and_use(p, bytes + round, 16 * KIB - round);
		rnic_mem_free(bytes);
	}
}

static void
many_regions(void)
{
	const uint32_t count = MIN(effort(300, 12), LIMIT(max_mrs) / 2);
	const struct rnic_mr **mrs = scratch(count, sizeof(const struct rnic_mr *));
	struct pair p = connected_pair(NULL);

	fill(p.a->buf, 100 * count, 1);
	for (uint32_t i = 0; i < count; i++) {
		mrs[i] = new_mr(p.b->pd, p.b->buf + 100 * i, 100, ACCESS_ALL);
		for (uint32_t j = 0; j < i; j++)
			CHECK(mrs[i]->rkey != mrs[j]->rkey && mrs[i]->lkey != mrs[j]->lkey);
	}
	for (uint32_t i = 0; i < count; i++) {
		struct rnic_wr wr = request(p.a, RNIC_OP_WRITE, i, 100 * i, 100);

		wr.rkey = mrs[i]->rkey;
		wr.flags = 0;
		post_patiently(p.a, &wr, 1);
	}
	catch_up(p.a);
	expect_filled(p.b->buf, 100 * count, 1);
}

static void
deregistration_under_traffic(void)
{
	const uint32_t length = effort(MIB, 64 * KIB);
	struct pair p = connected_pair(&(struct setup){.length = length, .heap = suite.variant});
	const struct rnic_mr *mr = new_mr(p.b->pd, p.b->buf, length, ACCESS_ALL);
	struct rnic_wr wr = request(p.a, RNIC_OP_WRITE, 1, 0, length);
	const volatile uint8_t *first = p.b->buf;
	uint32_t posted = DEFAULT_DEPTH / 2;
	bool failed = false;

	fill(p.a->buf, length, 1);
	wr.rkey = mr->rkey;
	for (uint32_t i = 0; i < posted; i++)
		post(p.a, wr);
	for (unsigned int rounds = 0; *first == GUARD;)
		keep_waiting(p.a, &rounds, "the first byte");
	release(mr);
	memset(p.b->buf, GUARD, length);

	/* One more, in case the others had all finished. */
	posted += rnic_send_burst(p.a->qp, &wr, 1);
	while (posted-- > 0) {
		enum rnic_status status = next_sent(p.a).status;

		if (!is_iwarp() && status != RNIC_STATUS_OK)
			CHECK_EQ(status, failed ? RNIC_STATUS_FLUSHED : RNIC_STATUS_REMOTE_ACCESS);
		failed |= status != RNIC_STATUS_OK;
	}
	CHECK(failed || is_iwarp());
	expect_closed(p.a);
	expect_closed(p.b);
	expect_untouched(p.b->buf, length);
}

static void
fork_leaves_regions_working(void)
{
	const uint32_t half = getpagesize() / 2;
	struct pair p = connected_pair(&(struct setup){.length = 2 * half});
	uint8_t *page = new_memory(SIDE_B, 2 * half, true);
	const struct rnic_mr *mr = new_mr(p.b->pd, page + half, half, ACCESS_ALL);
	pid_t child = fork();
	int status;

	if (child < 0)
		skip("cannot fork: %m");
	if (child == 0) {
		memset(page, 0, half);
		_exit(0);
	}
	/* Written at once: while the child lives, this is what would copy the page. */
	page[half] = 0;
	CHECK(waitpid(child, &status, 0) == child);
	CHECK_EQ(status, 0);
	expect_untouched(page, half);
	use_region(p, mr, page + half, half);
}

/*
 * Pinning 5 GiB would exhaust a small machine. So the range shows one small file over and over,
 * but for pages of its own around each mark.
 */
static void
region_beyond_4_gib(void)
{
	const size_t length = 5 * GIB, tile = 16 * MIB, page = getpagesize();
	struct pair p = connected_pair(NULL);
	uint8_t *bytes = new_mapping(length);
	int fd = new_file(tile);
	const struct rnic_mr *mr;
	int result;

	for (size_t offset = 0; offset < length; offset += tile)
		map_over(bytes + offset, tile, fd);
	for (size_t mark = 2 * GIB; mark < length; mark += 2 * GIB)
		map_over(bytes + mark - page, 2 * page, -1);

	result = rnic_mr_reg(p.b->pd, bytes, length, ACCESS_ALL, &mr);
	if (result != 0) {
		REFUSED(result, 0);
		expect_working(p);
		return;
	}
	own_mr(mr);
	CHECK_EQ(mr->length, length);
	for (size_t mark = 2 * GIB; mark < length; mark += 2 * GIB) {
		step("across %zu GiB", mark / GIB);
		use_region(p, mr, bytes + mark - 8, 16);
	}
}

enum rebound_use {
	OLD_KEY,
	OLD_BYTES,
	OLD_RIGHT,
};

static void
rebound_region_moves(void)
{
	struct pair p = connected_pair(NULL);
	uint8_t *first = p.b->buf, *second = p.b->buf + 8 * KIB;
	const struct rnic_mr *mr = new_mr(p.b->pd, first, KIB, ACCESS_ALL);
	const uint32_t old_key = mr->rkey;
	struct rnic_wr wr = request(p.a, RNIC_OP_WRITE, 1, 0, 8);

	use_region(p, mr, first, KIB);
	OK(rnic_mr_rebind(mr, second, 2 * KIB, ACCESS_ALL, old_key + 1));
	CHECK(mr->addr == second && mr->length == 2 * KIB);
	CHECK_EQ(mr->rkey, (old_key & ~0xffU) | ((old_key + 1) & 0xff));
	use_region(p, mr, second, 2 * KIB);

	if (suite.variant == OLD_RIGHT) {
		OK(rnic_mr_rebind(mr, second, 2 * KIB, RNIC_ACCESS_LOCAL_WRITE, old_key + 1));
		CHECK_EQ(mr->lkey & 0xff, (old_key + 1) & 0xff);
		if (has(RNIC_CAP_READ))
			transfer(p.b, RNIC_OP_READ, rnic_buf(mr, second, KIB), p.a->mr, p.a->buf);
	}
	aim(&wr, mr, suite.variant == OLD_BYTES ? first : second);
	if (suite.variant == OLD_KEY)
		wr.rkey = old_key;
	memset(p.b->buf, GUARD, p.b->length);
	expect_remote_failure(p.a, wr, RNIC_STATUS_REMOTE_ACCESS);
	expect_untouched(p.b->buf, p.b->length);
}

const struct test_case memory_cases[] = {
	{"kinds", "Any memory of the process can be registered", any_memory_can_be_registered},
	{"read_only", "Read-only memory can be a source", read_only_memory_is_a_source},
	{"unusable", "Memory that cannot serve is refused", unusable_memory_is_refused},
	{"overlap", "Unaligned regions share pages, and outlive each other", regions_may_overlap},
	{"replaced", "New memory at an old address is the one that is reached",
	 allocated_memory_can_be_replaced},
	{"many", "Each of many regions has its own keys", many_regions},
	{"dereg_in_flight", "No byte changes once deregistration has succeeded",
	 deregistration_under_traffic},
	{"dereg_in_flight_heap", "The same holds for ordinary memory", deregistration_under_traffic,
	 0, true},
	{"rebind_key", "A rebound region moves, and its old key fails", rebound_region_moves,
	 RNIC_CAP_MR_REBIND, OLD_KEY},
	{"rebind_bytes", "A rebound region no longer covers its old bytes", rebound_region_moves,
	 RNIC_CAP_MR_REBIND, OLD_BYTES},
	{"rebind_rights", "A rebound region loses its old rights", rebound_region_moves,
	 RNIC_CAP_MR_REBIND, OLD_RIGHT},
	{"fork", "A child's life and death leave the parent's regions working",
	 fork_leaves_regions_working},
	{"beyond_4_gib", "A region of 5 GiB works or is refused, but is never cut short",
	 region_beyond_4_gib, .heavy = true},
	{0},
};
