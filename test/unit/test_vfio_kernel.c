/* SPDX-License-Identifier: BSD-3-Clause
 * Kernel VFIO: its refusals, and the choice of IOVAs.
 */
#include "mock_vfio.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include <linux/pci_regs.h>

#include "vfio/vfio.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* The mock never touches memory, so any address serves. */
#define MEMORY(offset) ((void *)(uintptr_t)((UINT64_C(1) << 45) + (offset)))

static struct rnic_vfio *vfio;

static int
open_card(void)
{
	return rnic_vfio_open_kernel(MOCK_CARD, &vfio);
}

static uint64_t
map(void *addr, size_t length)
{
	uint64_t iova = 0;

	assert_int_equal(rnic_vfio_dma_map(vfio, addr, length, true, &iova), 0);
	assert_ptr_equal(mock_vfio_translate(iova), addr);
	assert_ptr_equal(mock_vfio_translate(iova + length - 1), RTE_PTR_ADD(addr, length - 1));
	return iova;
}

static void
opens_the_function_as_a_bus_master(void **state __rte_unused)
{
	struct rnic_bar bar;
	uint16_t command;
	int fds[3];

	assert_int_equal(open_card(), 0);
	assert_int_equal(rnic_vfio_identity(vfio)->vendor, 0x1425);
	assert_int_equal(rnic_vfio_identity(vfio)->device, 0x6401);
	assert_int_equal(rnic_vfio_identity(vfio)->numa_node, -1);
	assert_int_equal(rnic_vfio_config_read(vfio, PCI_COMMAND, &command, sizeof(command)), 0);
	assert_int_equal(command, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	assert_int_equal(rnic_vfio_removal_fd(vfio), mock_vfio.request_fd);
	for (unsigned int index = 0; index <= 2; index += 2) {
		assert_int_equal(rnic_vfio_bar(vfio, index, &bar), 0);
		assert_int_equal(bar.mapped != NULL, index == 0);
		rnic_bar_write64(&bar, 8, UINT64_C(0x1122334400000000) + index);
		assert_int_equal(rnic_bar_read32(&bar, 8), index);
		assert_int_equal(rnic_bar_read32(&bar, 12), 0x11223344);
	}
	assert_fails(rnic_vfio_bar(vfio, 1, &bar), ENODEV, "no BAR1");
	assert_fails(rnic_vfio_msix_enable(vfio, 3, fds), ENOSPC, "3 MSI-X vectors");
	assert_int_equal(rnic_vfio_msix_enable(vfio, 2, fds), 0);
}

static void
names_a_function_that_is_absent_or_not_bound(void **state __rte_unused)
{
	assert_fails(rnic_vfio_open_kernel("0000:09:00.0", &vfio), ENODEV, "no such PCI function");
	mock_sysfs("ln -sfn ../../drivers/cxgb4 " MOCK_CARD "/driver");
	assert_fails(open_card(), ENODEV, "bound to cxgb4, not to vfio-pci");
	mock_sysfs("rm " MOCK_CARD "/driver");
	assert_fails(open_card(), ENODEV, "bound to no driver");
	assert_contains(rnic_last_error(), "rnic-setup.py bind " MOCK_CARD);
}

static void
names_the_sibling_that_shares_the_group(void **state __rte_unused)
{
	mock_vfio.group_is_shared = true;
	mock_sysfs("ln -sfn ../../drivers/csiostor " MOCK_SIBLING "/driver");
	assert_fails(open_card(), EPERM, "group 7 with " MOCK_SIBLING " (bound to csiostor)");
	assert_contains(rnic_last_error(), "\"rnic-setup.py bind " MOCK_SIBLING "\"");
	mock_sysfs("readlink " MOCK_SIBLING "/driver | grep -q csiostor");
}

static void
tells_a_busy_group_from_a_forbidden_one(void **state __rte_unused)
{
	mock_vfio.open_error = EBUSY;
	assert_fails(open_card(), EBUSY, "group 7 is in use");
	mock_vfio.open_error = EACCES;
	assert_fails(open_card(), EACCES, "bind --user");
}

static void
never_runs_without_an_iommu(void **state __rte_unused)
{
	mock_vfio.set_iommu_error = EPERM;
	assert_fails(open_card(), EPERM, "interrupt remapping");
	mock_vfio.set_iommu_error = 0;
	mock_sysfs("echo vfio-noiommu >" MOCK_CARD "/iommu_group/name");
	assert_fails(open_card(), ENOTSUP, "no IOMMU");
	mock_sysfs("rm " MOCK_CARD "/iommu_group " MOCK_CARD "/driver");
	assert_fails(open_card(), ENOTSUP, "intel_iommu=on");
}

static void
explains_the_locked_memory_limit(void **state __rte_unused)
{
	struct rlimit limit;
	uint64_t iova;
	int ret;

	assert_int_equal(open_card(), 0);
	mock_vfio.map_error = ENOMEM;
	getrlimit(RLIMIT_MEMLOCK, &limit);
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){65536, limit.rlim_max}), 0);
	ret = rnic_vfio_dma_map(vfio, MEMORY(0), 4 * MIB, true, &iova);
	setrlimit(RLIMIT_MEMLOCK, &limit);
	assert_fails(ret, ENOMEM, "(RLIMIT_MEMLOCK) is 64 KiB");
	assert_contains(rnic_last_error(), "needs 4096 KiB");
	assert_contains(rnic_last_error(), "ulimit -l");
	assert_int_equal(mock_vfio.map_count, 0);
}

static void
maps_regions_that_share_a_page(void **state __rte_unused)
{
	uint64_t first, second;

	assert_int_equal(open_card(), 0);
	first = map(MEMORY(2 * MIB - 1001), 1500);
	second = map(MEMORY(2 * MIB + 501), 333);
	assert_int_equal(rnic_vfio_dma_unmap(vfio, first, 1500), 0);
	assert_null(mock_vfio_translate(first));
	assert_ptr_equal(mock_vfio_translate(second), MEMORY(2 * MIB + 501));
	assert_int_equal(rnic_vfio_dma_unmap(vfio, second, 333), 0);
	assert_fails(rnic_vfio_dma_unmap(vfio, second, 333), EINVAL, "not one DMA map");
	assert_int_equal(mock_vfio.map_count, 0);
}

static void
maps_5_gib_at_once_in_a_narrow_iommu(void **state __rte_unused)
{
	uint64_t iova;

	assert_int_equal(open_card(), 0);
	iova = map(MEMORY(GIB - 5), 5 * GIB);
	assert_int_equal(mock_vfio.map_count, 1);
	assert_int_equal(iova % (2 * MIB), 2 * MIB - 5);
	assert_fails(rnic_vfio_dma_map(vfio, MEMORY(0), 510 * GIB, true, &iova), ENOSPC, "no room");
	while (mock_vfio.map_count < MOCK_MAX_MAPS)
		map(MEMORY(0), 1);
	assert_fails(rnic_vfio_dma_map(vfio, MEMORY(0), 1, true, &iova), ENOSPC,
		     "these 64 DMA maps");
}

/* Far more passes through the allocator than the IOMMU holds, so a leak would exhaust it. */
static void
random_maps_stay_valid_and_leak_nothing(void **state __rte_unused)
{
	struct {
		uint64_t iova, length;
	} live[MOCK_MAX_MAPS] = {0};

	assert_int_equal(open_card(), 0);
	srandom(1);
	for (int step = 0; step < 100000; step++) {
		unsigned int i = random() % RTE_DIM(live);
		uint64_t offset = random();

		if (live[i].length)
			assert_int_equal(rnic_vfio_dma_unmap(vfio, live[i].iova, live[i].length),
					 0);
		live[i].length = 1 + (random() >> random() % 31);
		live[i].iova = map(MEMORY(offset), live[i].length);
		assert_true(live[i].iova >= MIB);
		if (getpagesize() == 4096 && live[i].length >= 2 * MIB)
			assert_int_equal(live[i].iova % (2 * MIB), offset % (2 * MIB));
	}
}

static int
teardown(void **state)
{
	rnic_vfio_close(vfio);
	vfio = NULL;
	assert_int_equal(mock_vfio.map_count, 0);
	return mock_vfio_teardown(state);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, mock_vfio_setup, teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(opens_the_function_as_a_bus_master),
		TEST(names_a_function_that_is_absent_or_not_bound),
		TEST(names_the_sibling_that_shares_the_group),
		TEST(tells_a_busy_group_from_a_forbidden_one),
		TEST(never_runs_without_an_iommu),
		TEST(explains_the_locked_memory_limit),
		TEST(maps_regions_that_share_a_page),
		TEST(maps_5_gib_at_once_in_a_narrow_iommu),
		TEST(random_maps_stay_valid_and_leak_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
