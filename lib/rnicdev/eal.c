/* SPDX-License-Identifier: BSD-3-Clause
 * Starting DPDK's EAL, with our devices taken out of its arguments.
 */

#include <strings.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>

#include "base/pages.h"
#include "internal.h"

#define MAX_ADDED_ARGS 8
#define NO_HUGE_HEAP   "1024" /* MiB, committed only as they are used */
/* An entry that keeps an allow-list in force and allows nothing. */
#define ABSENT_DEVICE "ffff:ff:1f.7"

struct arguments {
	char **eal; /* for rte_eal_init() */
	int eal_count;
	const char **ours; /* device arguments */
	int our_count;
	bool took_allowed;
};

static enum {
	NOT_OURS,
	STARTED,
	STOPPED
} eal_state;

int
rnic_eal_require(const char *user)
{
	if (eal_state != STOPPED && rte_lcore_count() > 0)
		return 0;
	return RNIC_FAIL(ENODEV, "%s needs DPDK's EAL: call rnic_eal_init() first", user);
}

/*
 * If argv[0] is the option, returns how many arguments it spans and sets `*value`. It may be
 * written "-a VALUE", "-aVALUE", "--allow VALUE" or "--allow=VALUE".
 */
static int
match_option(char **argv, int argc, const char *option, const char **value)
{
	const char *rest;

	if (strncmp(argv[0], option, strlen(option)) != 0)
		return 0;
	rest = argv[0] + strlen(option);
	if (!*rest) {
		*value = argc > 1 ? argv[1] : "";
		return 2;
	}
	if (option[1] == '-' && *rest++ != '=')
		return 0;
	*value = rest;
	return 1;
}

static bool
has_option(const struct arguments *args, const char *option)
{
	const char *value;

	for (int i = 1; i < args->eal_count; i++)
		if (match_option(args->eal + i, args->eal_count - i, option, &value))
			return true;
	return false;
}

/* No driver of DPDK's takes ip=, so a card with it is ours even if its class is mistyped. */
static bool
is_our_card(const char *devargs)
{
	char squeezed[BUFSIZ];
	size_t length = 0;

	for (; *devargs && length < sizeof(squeezed) - 1; devargs++)
		if (*devargs != ' ' && *devargs != '\t')
			squeezed[length++] = *devargs;
	squeezed[length] = '\0';
	return strcasestr(squeezed, ",class=rdma") || strcasestr(squeezed, ",ip=");
}

/* Returns how many arguments name one of our devices at argv[0]. */
static int
take_device(struct arguments *args, char **argv, int argc)
{
	const char *value;
	int span;

	if ((span = match_option(argv, argc, "--vdev", &value))) {
		if (strncasecmp(value + strspn(value, " \t"), "rnic_", strlen("rnic_")) != 0)
			return 0;
	} else if ((span = match_option(argv, argc, "-a", &value)) ||
		   (span = match_option(argv, argc, "--allow", &value))) {
		if (!is_our_card(value))
			return 0;
		args->took_allowed = true;
	} else {
		return 0;
	}
	args->ours[args->our_count++] = value;
	return span;
}

/* Adds ahead of the program's own arguments, which need not follow a "--". */
static void
add(struct arguments *args, const char *argument)
{
	memmove(args->eal + 2, args->eal + 1, (args->eal_count++ - 1) * sizeof(*args->eal));
	args->eal[1] = (char *)argument;
}

/* Unless other processes are to share the memory, the EAL gets no file that could be left over. */
static void
choose_memory(struct arguments *args)
{
	bool shared = has_option(args, "--file-prefix") || has_option(args, "--proc-type");

	if (has_option(args, "--huge-dir") || has_option(args, "--socket-mem") ||
	    has_option(args, "--legacy-mem") || has_option(args, "--huge-unlink"))
		return;
	if (!has_option(args, "--no-huge")) {
		if (has_option(args, "--proc-type") || rnic_hugepages_usable()) {
			if (!shared)
				add(args, "--in-memory");
			add(args, "--single-file-segments");
			return;
		}
		rnic_note_no_hugepages();
		add(args, "--no-huge");
	}
	if (!shared)
		add(args, "--no-shconf");
	if (!has_option(args, "-m"))
		add(args, "-m" NO_HUGE_HEAP);
}

static void
split(struct arguments *args, int argc, char **argv)
{
	int i = 1;

	args->eal[args->eal_count++] = argv[0];
	while (i < argc && strcmp(argv[i], "--") != 0) {
		int taken = take_device(args, argv + i, argc - i);

		if (!taken)
			args->eal[args->eal_count++] = argv[i++];
		i += taken;
	}
	if (args->took_allowed)
		add(args, "--allow=" ABSENT_DEVICE);
	choose_memory(args);
	while (i < argc)
		args->eal[args->eal_count++] = argv[i++];
}

static int
start_failure(const struct arguments *args)
{
	int error = rte_errno;

	if (error == EALREADY)
		return RNIC_FAIL(error, "DPDK's EAL starts only once; after rte_eal_init(), open "
					"devices with rnic_dev_probe()");
	if (error != EINVAL && !has_option(args, "--no-huge") && !rnic_hugepages_usable())
		return RNIC_FAIL(ENOMEM, "the EAL's options demand hugepages, but none is free; "
					 "\"dpdk-hugepages.py --setup 1G\" reserves some");
	return RNIC_FAIL(error, "DPDK's EAL did not start (%s); its log above says why",
			 rte_strerror(error));
}

static int
start(struct arguments *args, int argc, char **argv)
{
	int consumed, left;

	split(args, argc, argv);
	for (const struct rnic_driver *const *each = rnic_drivers; *each; each++)
		if ((*each)->before_eal)
			(*each)->before_eal();
	consumed = rte_eal_init(args->eal_count, args->eal);
	if (consumed < 0)
		return start_failure(args);
	eal_state = STARTED;
	for (int i = 0; i < args->our_count; i++) {
		struct rnic_dev *dev;
		int ret = rnic_dev_probe(args->ours[i], &dev);

		if (ret < 0) {
			rnic_eal_cleanup();
			return ret;
		}
	}
	/* The EAL has moved the program's name up to just before the arguments that it left. */
	left = args->eal_count - consumed;
	memcpy(argv + argc - left, args->eal + consumed, left * sizeof(*argv));
	return argc - left;
}

int
rnic_eal_init(int argc, char **argv)
{
	struct arguments args = {0};
	int ret;

	if (argc < 1 || !argv)
		return RNIC_FAIL(EINVAL, "the arguments must start with the program's name");
	args.eal = calloc(argc + MAX_ADDED_ARGS, sizeof(*args.eal));
	args.ours = calloc(argc, sizeof(*args.ours));
	if (args.eal && args.ours)
		ret = start(&args, argc, argv);
	else
		ret = RNIC_FAIL(ENOMEM, "out of memory for the EAL's arguments");
	free(args.eal);
	free(args.ours);
	return ret;
}

void
rnic_eal_cleanup(void)
{
	struct rnic_dev *dev;

	while ((dev = rnic_dev_get(0)))
		rnic_dev_close(dev);
	if (eal_state == STARTED) {
		eal_state = STOPPED;
		rte_eal_cleanup();
	}
}
