/* SPDX-License-Identifier: BSD-3-Clause
 * The vfio-user client against the emulator's server.
 */
#include "copy_server.h"
#include "needs_madvise.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/pci_regs.h>
#include <rte_malloc.h>

#include "base/pages.h"
#include "vfio/vfio.h"

#define MIB         (UINT64_C(1) << 20)
#define GIB         (UINT64_C(1) << 30)
#define DEADLINE_MS 60000

static struct rnic_vfio *vfio;
static struct rnic_bar bar;

static void
open_card(void)
{
	assert_int_equal(rnic_vfio_open_user(copy_server_path, &vfio), 0);
	assert_int_equal(rnic_vfio_bar(vfio, 0, &bar), 0);
}

static int
setup(void **state)
{
	assert_int_equal(copy_server_start(state), 0);
	open_card();
	return 0;
}

static int
teardown(void **state)
{
	rnic_vfio_close(vfio);
	return copy_server_stop(state);
}

static uint8_t *
anonymous(size_t length)
{
	void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_true(memory != MAP_FAILED);
	return memory;
}

static uint64_t
map(const void *addr, size_t length)
{
	uint64_t iova = 0;

	assert_int_equal(rnic_vfio_dma_map(vfio, addr, length, true, &iova), 0);
	return iova;
}

/* Returns the card's errno. */
static int
copy(uint64_t target, uint64_t source, size_t length)
{
	rnic_bar_write64(&bar, COPY_SOURCE, source);
	rnic_bar_write64(&bar, COPY_TARGET, target);
	rnic_bar_write64(&bar, COPY_LENGTH, length);
	return (int)rnic_bar_read32(&bar, COPY_ERROR);
}

static void
check_copy(uint8_t *target, uint64_t target_iova, uint8_t *source, uint64_t source_iova,
	   size_t length)
{
	for (size_t i = 0; i < length; i++)
		source[i] = random();
	assert_int_equal(copy(target_iova, source_iova, length), 0);
	assert_int_equal(memcmp(target, source, length), 0);
}

static bool
is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

static void
shows_its_identity_and_registers(void **state __rte_unused)
{
	uint16_t command;

	assert_int_equal(rnic_vfio_identity(vfio)->vendor, COPY_VENDOR);
	assert_int_equal(rnic_vfio_identity(vfio)->device, COPY_DEVICE);
	assert_int_equal(rnic_vfio_identity(vfio)->numa_node, -1);
	assert_int_equal(bar.size, COPY_BAR_SIZE);
	assert_fails(rnic_vfio_bar(vfio, 2, &(struct rnic_bar){0}), ENODEV, "no BAR2");
	assert_fails(rnic_vfio_config_read(vfio, 4095, &command, 2), EINVAL, "config space");

	rnic_bar_write64(&bar, COPY_SOURCE, 0x1122334455667788);
	assert_int_equal(rnic_bar_read32(&bar, COPY_SOURCE + 4), 0x11223344);
	assert_int_equal(rnic_vfio_reset(vfio), 0);
	assert_int_equal(rnic_bar_read64(&bar, COPY_SOURCE), 0);
	assert_int_equal(rnic_vfio_config_read(vfio, PCI_COMMAND, &command, 2), 0);
	assert_int_equal(command, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	assert_string_equal(copy_server_log(), "");
}

static void
copies_between_every_kind_of_memory(void **state __rte_unused)
{
	const size_t size = 2 * MIB + 4099, lengths[] = {1, 7, 4097, size - 3};
	uint8_t *memory[] = {anonymous(size), malloc(size), rte_malloc(NULL, size, 0), NULL};
	const unsigned int kinds = RTE_DIM(memory);
	uint64_t iova[RTE_DIM(memory)];

	assert_int_equal(rnic_pages_alloc(size, -1, (void **)&memory[3]), 0);
	for (unsigned int i = 0; i < kinds; i++)
		iova[i] = map(memory[i], size);
	for (unsigned int n = 0; n < RTE_DIM(lengths); n++)
		for (unsigned int i = 0; i < kinds; i++)
			check_copy(memory[(i + 1) % kinds] + 3, iova[(i + 1) % kinds] + 3,
				   memory[i] + 1, iova[i] + 1, lengths[n]);
	for (unsigned int i = 0; i < kinds; i++)
		assert_int_equal(rnic_vfio_dma_unmap(vfio, iova[i], size), 0);
	munmap(memory[0], size);
	free(memory[1]);
	rte_free(memory[2]);
	rnic_pages_free(memory[3]);
}

/* DMA by message could not reach memory that this process has shut itself out of. */
static void
shares_the_eal_heap_and_allocated_pages(void **state __rte_unused)
{
	const size_t page = getpagesize();
	uint8_t *memory[] = {rte_malloc(NULL, page, page), NULL};

	assert_int_equal(rnic_pages_alloc(page, -1, (void **)&memory[1]), 0);
	for (unsigned int i = 0; i < RTE_DIM(memory); i++) {
		uint64_t iova = map(memory[i], page);

		memcpy(memory[i], "shared", sizeof("shared"));
		assert_int_equal(mprotect(memory[i], page, PROT_NONE), 0);
		assert_int_equal(copy(iova + 64, iova, 8), 0);
		assert_int_equal(mprotect(memory[i], page, PROT_READ | PROT_WRITE), 0);
		assert_string_equal((char *)memory[i] + 64, "shared");
	}
	rte_free(memory[0]);
	rnic_pages_free(memory[1]);
}

static void
faults_outside_what_was_granted(void **state __rte_unused)
{
	const size_t page = getpagesize();
	uint8_t *memory = anonymous(2 * page);
	uint64_t read_only, iova;

	memory[0] = 1;
	assert_int_equal(rnic_vfio_dma_map(vfio, memory + page, page, false, &read_only), 0);
	iova = map(memory, page);
	assert_int_equal(copy(read_only, iova, 1), EFAULT);
	assert_contains(copy_server_log(), "forbids it");
	assert_int_equal(memory[page], 0);
	assert_int_equal(copy(iova, iova + page - 1, 2), EFAULT);
	assert_contains(copy_server_log(), "is unmapped");
	assert_fails(rnic_vfio_dma_unmap(vfio, iova, 2 * page), EINVAL, "not one DMA map");
	assert_int_equal(rnic_vfio_dma_unmap(vfio, iova, page), 0);
	assert_int_equal(copy(iova, read_only, 1), EFAULT);
	assert_int_equal(memory[0], 1);
	munmap(memory, 2 * page);
}

static void
refuses_memory_that_the_process_lacks(void **state __rte_unused)
{
	const size_t page = getpagesize();
	uint8_t *memory = anonymous(3 * page);
	uint64_t iova = map(memory, 3 * page), other;

	munmap(memory + page, page);
	needs_madvise();
	assert_int_equal(copy(iova + page, iova, 8), EFAULT);
	assert_fails(rnic_vfio_dma_map(vfio, memory, 3 * page, false, &other), EFAULT, "readable");
	mprotect(memory, page, PROT_READ);
	assert_fails(rnic_vfio_dma_map(vfio, memory, page, true, &other), EFAULT, "writable");
	assert_fails(rnic_vfio_dma_map(vfio, memory, 0, true, &other), EINVAL, "no range");
	assert_fails(rnic_vfio_dma_map(vfio, memory, SIZE_MAX, true, &other), EINVAL, "no range");
	munmap(memory, 3 * page);
}

static void
maps_5_gib_with_no_locked_memory(void **state __rte_unused)
{
	uint8_t *memory = anonymous(5 * GIB);
	struct rlimit limit;
	uint64_t iova;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, limit.rlim_max}), 0);
	iova = map(memory, 5 * GIB);
	for (uint64_t mark = 2 * GIB; mark <= 4 * GIB; mark *= 2)
		check_copy(memory + mark - 8, iova + mark - 8, memory, iova, 16);
	setrlimit(RLIMIT_MEMLOCK, &limit);
	munmap(memory, 5 * GIB);
}

/* Both directions of the socket fill: doorbells one way, DMA by message the other. */
static void
doorbells_and_dma_do_not_deadlock(void **state __rte_unused)
{
	const unsigned int large = 8, small = 3000;
	uint8_t *memory = anonymous(2 * MIB);
	uint64_t iova = map(memory, 2 * MIB);

	rnic_bar_write64(&bar, COPY_SOURCE, iova);
	rnic_bar_write64(&bar, COPY_TARGET, iova + MIB);
	for (unsigned int i = 0; i < large + small; i++)
		rnic_bar_write32(&bar, COPY_LENGTH, i < large ? MIB : 8);
	assert_int_equal(rnic_vfio_dma_unmap(vfio, iova, 2 * MIB), 0);
	assert_int_equal(rnic_bar_read32(&bar, COPY_COUNT), large + small);
	assert_string_equal(copy_server_log(), "");
	munmap(memory, 2 * MIB);
}

static void
outlives_a_forked_child(void **state __rte_unused)
{
	const size_t page = getpagesize(), half = page / 2;
	uint8_t *memory = anonymous(page), *buffer = memory + half;
	uint64_t iova = map(buffer, half);
	int status = -1;
	pid_t child = fork();

	if (child == 0) {
		memset(memory, 1, half);
		rnic_vfio_close(vfio);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	check_copy(buffer + 64, iova + 64, buffer, iova, 64);
	munmap(memory, page);
}

static void
delivers_each_vector_to_its_eventfd(void **state __rte_unused)
{
	int fds[COPY_VECTORS + 1];

	assert_fails(rnic_vfio_msix_enable(vfio, COPY_VECTORS + 1, fds), EINVAL, "5 MSI-X vectors");
	assert_int_equal(rnic_vfio_msix_enable(vfio, COPY_VECTORS, fds), 0);
	rnic_bar_write32(&bar, COPY_RAISE, 2);
	assert_true(is_readable(fds[2], DEADLINE_MS));
	assert_false(is_readable(fds[0], 0) || is_readable(fds[1], 0) || is_readable(fds[3], 0));
}

static void
serves_one_client_at_a_time(void **state __rte_unused)
{
	struct rnic_vfio *second;

	rnic_bar_write32(&bar, COPY_SOURCE, 7);
	assert_fails(rnic_vfio_open_user(copy_server_path, &second), EBUSY,
		     "one process at a time");
	assert_int_equal(rnic_bar_read32(&bar, COPY_SOURCE), 7);
	rnic_vfio_close(vfio);
	open_card();
	assert_int_equal(rnic_bar_read32(&bar, COPY_SOURCE), 0);
}

static void
notices_that_the_server_is_gone(void **state)
{
	uint64_t word = 0, iova = map(&word, sizeof(word));
	struct rnic_vfio *second;

	assert_false(is_readable(rnic_vfio_removal_fd(vfio), 0));
	copy_server_stop(state);
	assert_true(is_readable(rnic_vfio_removal_fd(vfio), DEADLINE_MS));
	rnic_bar_write32(&bar, COPY_SOURCE, 1);
	assert_int_equal(rnic_bar_read32(&bar, COPY_SOURCE), UINT32_MAX);
	assert_int_equal(rnic_vfio_dma_unmap(vfio, iova, sizeof(word)), 0);
	assert_fails(rnic_vfio_open_user(copy_server_path, &second), ECONNREFUSED, "rnic-emu CARD");
}

static int
start_eal(void **state __rte_unused)
{
	const char *argv[] = {"test", "--no-huge", "--no-pci", "--no-telemetry", "--log-level=4"};

	return rnic_eal_init(RTE_DIM(argv), (char **)argv) < 0;
}

static int
stop_eal(void **state __rte_unused)
{
	rnic_eal_cleanup();
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(shows_its_identity_and_registers),
		TEST(copies_between_every_kind_of_memory),
		TEST(shares_the_eal_heap_and_allocated_pages),
		TEST(faults_outside_what_was_granted),
		TEST(refuses_memory_that_the_process_lacks),
		TEST(maps_5_gib_with_no_locked_memory),
		TEST(doorbells_and_dma_do_not_deadlock),
		TEST(outlives_a_forked_child),
		TEST(delivers_each_vector_to_its_eventfd),
		TEST(serves_one_client_at_a_time),
		TEST(notices_that_the_server_is_gone),
	};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
