/* SPDX-License-Identifier: BSD-3-Clause
 * From the command line to open devices.
 */

#include "setup.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rte_common.h>
#include <rte_devargs.h>
#include <rte_lcore.h>
#include <rte_log.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli.h"

#define VFIO_USER_DEVICE "rnic_vfio_user"
#define PCI_DEVICES      "/sys/bus/pci/devices/"
#define MEMIF_MS         30000
#define LINK_POLL_US     2000
#define ARGUMENT_SIZE    192

/* The cards of rnic-emu. One that sits on an Ethernet needs an IP address. */
static const struct card {
	const char *name;
	bool ethernet;
	/* For a file that the driver loads: the option that makes it, and the argument naming it.
	 */
	const char *firmware_option, *firmware_argument;
} cards[] = {
	{"t6", true},   {"t5", true},          {"e810", true, "--write-ddp", "ddp"},
	{"x722", true}, {"infinihost", false},
};

static const char *const links[] = {"shm", "roce", "iwarp", NULL};

/* By app_end. These addresses are reserved for documentation, and never leave the machine. */
static const char *const ip_arguments[] = {",ip=192.0.2.1/24", ",ip=192.0.2.2/24"};

static const char *const *
card_names(void)
{
	static const char *names[RTE_DIM(cards) + 1];

	for (size_t i = 0; i < RTE_DIM(cards); i++)
		names[i] = cards[i].name;
	return names;
}

/* A region or a QP may take a descriptor, and the usual soft limit is only 1024. */
static void
raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

void
app_setup_init(struct app_setup *setup, int *argc, char ***argv)
{
	char **words = *argv;

	memset(setup, 0, sizeof(*setup));
	raise_file_limit();
	sched_getaffinity(0, sizeof(setup->cpus), &setup->cpus);
	snprintf(setup->token, sizeof(setup->token), "%08" PRIx32 "%08" PRIx32, arc4random(),
		 arc4random());
	for (int i = 1; i < *argc; i++) {
		if (strcmp(words[i], "--") != 0)
			continue;
		setup->eal_argc = i > 1 ? i : 0;
		setup->eal_argv = words;
		words[i] = words[0];
		*argv += i;
		*argc -= i;
		break;
	}
}

int
app_setup_option(struct app_setup *setup, int option, const char *value)
{
	bool is_card = option == APP_OPTION_EMULATE;
	const char *const *words = is_card ? card_names() : links;
	int index = app_parse_word(is_card ? "--emulate" : "--link", value, words);

	if (index < 0)
		return -1;
	*(is_card ? &setup->card : &setup->link) = words[index];
	if (setup->card && setup->link)
		return APP_FAIL("--emulate and --link each choose the device; give one of them");
	return 0;
}

void
app_setup_usage(FILE *out)
{
	char list[128] = "";

	fprintf(out,
		"  --link LINK          use the software device over shm (the default), roce or "
		"iwarp\n"
		"  --emulate CARD       start an emulated card and use it: %s\n",
		rnic_append_words(list, sizeof(list), card_names()));
}

static bool
is_roce(const struct app_setup *setup)
{
	return setup->link && strcmp(setup->link, "roce") == 0;
}

static bool
opens(enum app_end ends, enum app_end end)
{
	return ends == APP_BOTH_ENDS || ends == end;
}

static void
take_lcore_cpus(struct app_setup *setup)
{
	CPU_ZERO(&setup->cpus);
	for (unsigned int lcore = 0; lcore < RTE_MAX_LCORE; lcore++) {
		if (rte_lcore_has_role(lcore, ROLE_RTE)) {
			rte_cpuset_t cpus = rte_lcore_cpuset(lcore);

			CPU_OR(&setup->cpus, &setup->cpus, &cpus);
		}
	}
}

static int
start_eal(struct app_setup *setup, enum app_end ends)
{
	const char **argv = calloc(setup->eal_argc + 16, sizeof(*argv));
	char lcores[ARGUMENT_SIZE], memif[2][ARGUMENT_SIZE];
	int argc = 0, result;

	if (!argv)
		return APP_FAIL("out of memory");
	argv[argc++] = program_invocation_name;
	/* Before the user's options, which may ask for more. */
	argv[argc++] = "--log-level=lib.eal:warning";
	argv[argc++] = "--log-level=lib.telemetry:error";
	/* It reports an error when there can be no secondary process, which nobody wants here. */
	if (is_roce(setup))
		argv[argc++] = "--log-level=pmd.net.memif:critical";
	for (int i = 1; i < setup->eal_argc; i++) {
		argv[argc++] = setup->eal_argv[i];
		setup->telemetry |= strcmp(setup->eal_argv[i], "--telemetry") == 0;
	}
	/* Its socket is a file, which SIGKILL would leave behind. */
	if (!setup->telemetry)
		argv[argc++] = "--no-telemetry";
	if (setup->eal_argc == 0) {
		/* The programs start their own threads, so one lcore is enough. */
		snprintf(lcores, sizeof(lcores), "--lcores=0@%d", sched_getcpu());
		argv[argc++] = lcores;
		argv[argc++] = "--no-pci";
	}
	for (enum app_end end = APP_SERVER; is_roce(setup) && end <= APP_CLIENT; end++) {
		if (!opens(ends, end))
			continue;
		snprintf(memif[end], ARGUMENT_SIZE,
			 "--vdev=net_memif%d,role=%s,socket=rnic-%.8s,secret=%s,bsize=4224,"
			 "mac=02:00:00:00:00:0%d",
			 end, end == APP_SERVER ? "server" : "client", setup->token,
			 setup->token + 8, end + 1);
		argv[argc++] = memif[end];
	}
	result = rnic_eal_init(argc, (char **)argv);
	free(argv);
	if (result < 0)
		return -1;
	setup->eal_started = true;
	if (setup->eal_argc > 0)
		take_lcore_cpus(setup);
	return 0;
}

static const struct card *
card_of(const struct app_setup *setup)
{
	return &cards[rnic_find_word(setup->card, card_names())];
}

static void
name_card(const struct app_setup *setup, const char *ip, char devargs[ARGUMENT_SIZE])
{
	const struct card *card = card_of(setup);
	int used = snprintf(devargs, ARGUMENT_SIZE, VFIO_USER_DEVICE "0,path=@rnic-%s%s",
			    setup->token, card->ethernet ? ip : "");

	if (card->firmware_argument)
		snprintf(devargs + used, ARGUMENT_SIZE - used, ",%s=" APP_FIRMWARE_PATH,
			 card->firmware_argument, setup->emulator.firmware);
}

static int
probe(struct app_setup *setup, enum app_end end)
{
	const char *ip = ip_arguments[end];
	char devargs[ARGUMENT_SIZE];

	if (setup->card)
		name_card(setup, ip, devargs);
	else if (is_roce(setup))
		snprintf(devargs, sizeof(devargs),
			 "rnic_soft%d,link=roce,ethdev=net_memif%d,mtu=4200%s", end, end, ip);
	else
		snprintf(devargs, sizeof(devargs), "rnic_soft0,link=%s",
			 setup->link ? setup->link : "shm");
	return rnic_dev_probe(devargs, &setup->dev[end]) < 0 ? -1 : 0;
}

/* Whoever names a device means to use it, and would take the default's results for its own. */
static bool
names_only_other_devices(const struct app_setup *setup)
{
	return setup->eal_argc > 0 && !setup->card && !setup->link && !rnic_dev_get(0) &&
	       (rte_devargs_type_count(RTE_DEVTYPE_ALLOWED) > 0 ||
		rte_devargs_type_count(RTE_DEVTYPE_VIRTUAL) > 0);
}

static int
open_devices(struct app_setup *setup, enum app_end ends)
{
	enum app_end first = ends == APP_CLIENT ? APP_CLIENT : APP_SERVER;

	setup->dev[first] = rnic_dev_get(0);
	if (setup->dev[first] && (setup->card || setup->link))
		return APP_FAIL("the EAL options already name a device; leave out %s",
				setup->card ? "--emulate" : "--link");
	if (names_only_other_devices(setup))
		return APP_FAIL("none of the devices in the EAL options is rnic's. Write a card as "
				"-a 01:00.4,class=rdma,ip=192.0.2.1/24; for an Ethernet port add "
				"--vdev rnic_soft0,link=roce,ethdev=PORT,ip=192.0.2.1/24");
	if (!setup->dev[first] && probe(setup, first) < 0)
		return -1;
	if (ends != APP_BOTH_ENDS)
		return 0;
	if (is_roce(setup)) {
		if (probe(setup, APP_CLIENT) < 0)
			return -1;
		/* memif's handshake takes a moment, and a wire that we made should start out up. */
		if (!app_await_link(setup->dev[APP_SERVER], MEMIF_MS) ||
		    !app_await_link(setup->dev[APP_CLIENT], MEMIF_MS))
			return APP_FAIL("the memif ports did not connect");
		return 0;
	}
	setup->dev[APP_CLIENT] = rnic_dev_get(1) ? rnic_dev_get(1) : setup->dev[APP_SERVER];
	return 0;
}

/* Whether DPDK can put a socket in the directory that it will choose. Says so if not. */
static bool
has_runtime_directory(void)
{
	const char *base = getenv("RUNTIME_DIRECTORY");
	char path[PATH_MAX];

	if (!base)
		base = getuid() == 0 ? "/var/run" : getenv("XDG_RUNTIME_DIR");
	if (!base)
		base = "/tmp";
	snprintf(path, sizeof(path), "%s/dpdk", base);
	if (access(path, W_OK | X_OK) == 0 || (errno == ENOENT && access(base, W_OK | X_OK) == 0))
		return true;
	app_note("no telemetry, since %s cannot be written; RUNTIME_DIRECTORY names another place",
		 path);
	return false;
}

int
app_setup_open(struct app_setup *setup, enum app_end end)
{
	bool needs_eal;

	if (setup->telemetry && !has_runtime_directory())
		setup->telemetry = false;
	needs_eal = setup->eal_argc > 0 || setup->telemetry || setup->card || is_roce(setup);
	/* Without this, DPDK before 23.11 logs on standard output. */
	rte_openlog_stream(stderr);
	if (setup->card) {
		char socket_name[ARGUMENT_SIZE];

		/* A card that talks to itself gets its own network, so that runs do not collide. */
		if (end == APP_BOTH_ENDS)
			setenv("RNIC_EMU_NETWORK", setup->token, 0);
		/* Before the EAL pins this thread, whose affinity the emulator inherits. */
		snprintf(socket_name, sizeof(socket_name), "@rnic-%s", setup->token);
		if (app_emulator_start(&setup->emulator, setup->card, socket_name,
				       card_of(setup)->firmware_option) < 0)
			return -1;
	}
	if (needs_eal && start_eal(setup, end) < 0)
		return -1;
	return open_devices(setup, end);
}

int
app_setup_close(struct app_setup *setup)
{
	struct rnic_dev *dev;

	while ((dev = rnic_dev_get(0)))
		rnic_dev_close(dev);
	/* Closing one memif port races with the other's hang-up, so those go with the process. */
	if (!is_roce(setup))
		rnic_eal_cleanup();
	setup->dev[APP_SERVER] = setup->dev[APP_CLIENT] = NULL;
	setup->eal_started = false;
	return app_emulator_stop(&setup->emulator);
}

bool
app_await_link(struct rnic_dev *dev, int timeout_ms)
{
	uint64_t deadline = rnic_deadline_ms(timeout_ms);
	struct rnic_dev_info info = {sizeof(info)};

	while (rnic_dev_info(dev, &info) == 0 && !info.link_up && !app_interrupted() &&
	       rnic_now_ns() < deadline)
		usleep(LINK_POLL_US);
	return info.link_up;
}

bool
app_is_emulated(const struct rnic_dev_info *info)
{
	char directory[sizeof(PCI_DEVICES) + sizeof(info->name)];

	snprintf(directory, sizeof(directory), PCI_DEVICES "%s", info->name);
	return strncmp(info->name, VFIO_USER_DEVICE, strlen(VFIO_USER_DEVICE)) == 0 ||
	       app_emulator_serves(directory);
}
