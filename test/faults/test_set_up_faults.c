/* SPDX-License-Identifier: BSD-3-Clause
 * Fails each allocation and system call of probing, creating and connecting, on every driver.
 *
 * An argument picks tests by a pattern, such as "soft*".
 */

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_dev.h>

#include "mock_vfio.h"
#include "on_card.h"
#include "steps.h"
#include "vfio/vfio.h"

#define IP "ip=192.0.2.1/24"

#define NO_CACHES \
	"glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0"

#define SET_ARGS(side, ...) snprintf(device_args[side], DEVICE_ARGS_SIZE, __VA_ARGS__)

struct card_row {
	const char *model, *args;
	bool needs_package;
};

static void
sweep_soft(void **link)
{
	for (int side = 0; side < 2; side++)
		SET_ARGS(side, "rnic_soft%d,link=%s", side + 1, (const char *)*link);
	sweep(&whole_set_up, NULL, false);
}

static void
sweep_roce(void **state __rte_unused)
{
	for (int side = 0; side < 2; side++) {
		SET_ARGS(side, "net_memif%d,role=%s,socket=rnic-faults-%d", side,
			 side ? "client" : "server", getpid());
		assert_int_equal(rte_dev_probe(device_args[side]), 0);
		SET_ARGS(side, "rnic_soft%d,link=roce,ethdev=net_memif%d,ip=192.0.2.%d/24",
			 side + 1, side, side + 1);
	}
	sweep(&whole_set_up, NULL, false);
}

/* A memif port starts only once. */
static void
sweep_roce_port(void **state __rte_unused)
{
	assert_int_equal(rte_dev_probe("net_null0,no-rx=1"), 0);
	SET_ARGS(0, "rnic_soft1,link=roce,ethdev=net_null0,queues=2," IP);
	sweep(&probe_alone, NULL, false);
}

static bool
site_spares_link(const struct fault_site *site)
{
	return !site_breaks_link(site);
}

/* Returns whether the card found no fault with its driver. */
static bool
sweep_on_card(const struct card_row *row, const char *package,
	      bool (*wanted)(const struct fault_site *site))
{
	struct card card;

	card_start(&card, "%s", row->model);
	SET_ARGS(0, "rnic_vfio_user0,path=%s,%s%s%s", card.socket, row->args,
		 row->needs_package ? ",ddp=" : "", row->needs_package ? package : "");
	SET_ARGS(1, "%s", "");
	sweep(&whole_set_up, wanted, true);
	return card_stop(&card);
}

static void
sweep_card(void **state)
{
	const struct card_row *row = *state;
	char package[32];
	struct card card;
	FILE *file = tmpfile();

	snprintf(package, sizeof(package), "/proc/%d/fd/%d", getpid(), fileno(file));
	if (row->needs_package) {
		card_start(&card, "%s --write-ddp %s", row->model, package);
		assert_true(card_stop(&card));
	}
	assert_true(sweep_on_card(row, package, site_spares_link));
	/* A card may complain of a driver that vanishes. */
	sweep_on_card(row, package, site_breaks_link);
	fclose(file);
}

#ifdef WITH_VERBS
static void
sweep_ibverbs(void **state __rte_unused)
{
	struct rnic_dev *dev;

	for (int side = 0; side < 2; side++)
		SET_ARGS(side, "rnic_ibverbs%d,ip=127.0.0.1", side);
	/* This starts the threads of the verbs layer, which the sweep then spares. */
	assert_int_equal(rnic_dev_probe(device_args[0], &dev), 0);
	rnic_dev_close(dev);
	sweep(&whole_set_up, NULL, false);
}
#endif

/* The mock has no firmware for a driver, so these steps are those that every driver takes. */

void mock_vfio_ioctl(void), mock_vfio_open(void);

static struct rnic_vfio *vfio;
static uint8_t memory[1 << 16];
static uint64_t iovas[2];

static int
open_function(int unused __rte_unused)
{
	return rnic_vfio_open_kernel(MOCK_CARD, &vfio);
}

static int
map_bar(int index)
{
	return rnic_vfio_bar(vfio, index, &(struct rnic_bar){0});
}

static int
enable_msix(int unused __rte_unused)
{
	return rnic_vfio_msix_enable(vfio, 2, (int[2]){0});
}

static int
map_memory(int writable)
{
	unsigned int before = mock_vfio.map_count;
	int ret = rnic_vfio_dma_map(vfio, memory, sizeof(memory), writable, &iovas[writable]);

	assert_int_equal(mock_vfio.map_count, before + (ret == 0));
	return ret;
}

static void
close_function(void)
{
	for (size_t i = 0; i < RTE_DIM(iovas); i++)
		if (iovas[i])
			assert_int_equal(rnic_vfio_dma_unmap(vfio, iovas[i], sizeof(memory)), 0);
	memset(iovas, 0, sizeof(iovas));
	rnic_vfio_close(vfio);
	vfio = NULL;
	assert_int_equal(mock_vfio.map_count, 0);
}

static void
sweep_kernel_vfio(void **state __rte_unused)
{
	static const struct step steps[] = {
		STEP(open_function, 0), STEP(map_bar, 0),    STEP(map_bar, 2), STEP(enable_msix, 0),
		STEP(map_memory, 0),    STEP(map_memory, 1), {NULL},
	};

	sweep(&(struct plan){steps, .undo = close_function}, NULL, false);
}

static int
put_mock_in(void **state)
{
	fault_mock("ioctl", mock_vfio_ioctl);
	fault_mock("open64", mock_vfio_open);
	return mock_vfio_setup(state);
}

static int
take_mock_out(void **state)
{
	fault_mock("ioctl", NULL);
	fault_mock("open64", NULL);
	return mock_vfio_teardown(state);
}

/* What the C library keeps for each thread, and of each that has ended, would look like leaks. */
static void
restart_without_caches(char **argv)
{
	if (strcmp(getenv("GLIBC_TUNABLES") ?: "", NO_CACHES) == 0)
		return;
	setenv("GLIBC_TUNABLES", NO_CACHES, 1);
	execv("/proc/self/exe", argv);
	err(EXIT_FAILURE, "cannot restart");
}

/* clang-format off */
#define SOFT(link)       {"soft " link, sweep_soft, NULL, NULL, (char[]){link}}
#define CARD(model, ...) {model, sweep_card, NULL, NULL, &(struct card_row){model, __VA_ARGS__}}
/* clang-format on */

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		{"kernel vfio", sweep_kernel_vfio, put_mock_in, take_mock_out},
		SOFT("shm"),
		SOFT("iwarp"),
		{"soft roce", sweep_roce},
		{"soft roce port", sweep_roce_port},
		CARD("t6", IP),
		CARD("e810", IP ",qps=16", .needs_package = true),
		CARD("x722", IP ",qps=16"),
		CARD("infinihost", "reset=pci"),
#ifdef WITH_VERBS
		{"ibverbs", sweep_ibverbs},
#endif
	};

	restart_without_caches(argv);
	setlinebuf(stdout);
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, cards_set_up, cards_tear_down);
}
