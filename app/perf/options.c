/* SPDX-License-Identifier: BSD-3-Clause
 * rnic-perf's command line.
 */

#include "options.h"

#include <stdlib.h>

#include <rte_common.h>

#include "base/text.h"
#include "common/cli.h"
#include "error.h"

#define DEFAULT_TIMEOUT_MS 30000
#define RANGE_DURATION_US  250000
#define FIRST_OF_ALL       8
#define LAST_OF_ALL        (8 << 20)

enum {
	OPTION_SETTING = 0x100, /* plus its index */
	OPTION_LISTEN = 0x200,
	OPTION_CONNECT,
	OPTION_TIMEOUT,
	OPTION_JSON,
	OPTION_VERSION,
};

static const struct option own_options[] = {
	APP_SETUP_OPTIONS,
	{"listen", required_argument, NULL, OPTION_LISTEN},
	{"connect", required_argument, NULL, OPTION_CONNECT},
	{"timeout", required_argument, NULL, OPTION_TIMEOUT},
	{"json", no_argument, NULL, OPTION_JSON},
	{"version", no_argument, NULL, OPTION_VERSION},
	{"help", no_argument, NULL, 'h'},
	{0},
};

static void
print_usage(void)
{
	printf("Usage: rnic-perf [EAL options --] TEST [options]\n"
	       "Measures RDMA latency or bandwidth. With no peer, it runs both ends.\n\n"
	       "TEST is send_, write_, read_ or atomic_, followed by lat or bw.\n\n"
	       "Device and peer:\n");
	app_setup_usage(stdout);
	printf("  --listen ADDR:PORT   wait for one client, and run the test that it asks for\n"
	       "  --connect ADDR:PORT  run the test against a listener\n"
	       "  --timeout SECONDS    give up when nothing moves for this long (default: 30)\n\n"
	       "Traffic:\n");
	for (unsigned int i = PERF_INDEX(size); i < PERF_SETTINGS; i++) {
		const struct perf_setting *setting = &perf_settings[i];

		printf("  --%s %-*s %s\n", setting->name, 17 - (int)strlen(setting->name),
		       setting->usage, setting->help);
	}
	printf("\nOutput:\n"
	       "  --json               one JSON object per size and line\n"
	       "  --help, --version\n\n"
	       "Examples:\n"
	       "  rnic-perf send_bw --size 8\n"
	       "  rnic-perf write_bw --emulate t6 --verify --json\n"
	       "  rnic-perf -a 01:00.4,class=rdma,ip=192.0.2.1/24 -- read_lat --listen :7000\n");
}

static int
parse_sizes(struct perf_options *options, char *text)
{
	char *dash = text[0] ? strchr(text + 1, '-') : NULL;

	options->all_sizes = rnic_find_word(text, (const char *const[]){"all", NULL}) == 0;
	if (options->all_sizes) {
		options->config.size = FIRST_OF_ALL;
		options->last_size = LAST_OF_ALL;
		return 0;
	}
	if (dash)
		*dash = '\0';
	if (app_parse_number("--size", text, 0, PERF_MAX_SIZE, &options->config.size) < 0)
		return -1;
	options->last_size = options->config.size;
	if (!dash)
		return 0;
	*dash = '-';
	return app_parse_number("the end of the --size range", dash + 1, options->config.size,
				PERF_MAX_SIZE, &options->last_size);
}

static int
parse_setting(struct perf_options *options, unsigned int index, char *text)
{
	const struct perf_setting *setting = &perf_settings[index];
	uint64_t *value = &options->config.values[index];
	char name[32] = "TEST";
	int word;

	if (index == PERF_INDEX(size))
		return parse_sizes(options, text);
	if (index != PERF_INDEX(test))
		snprintf(name, sizeof(name), "--%s", setting->name);
	switch (setting->kind) {
	case PERF_NUMBER:
		return app_parse_number(name, text, setting->min, setting->max, value);
	case PERF_SECONDS:
		return app_parse_seconds(name, text, setting->min, setting->max, value);
	case PERF_WORD:
		word = app_parse_word(name, text, setting->words);
		*value = word < 0 ? PERF_UNSET : (uint64_t)word;
		return word < 0 ? -1 : 0;
	default:
		*value = true;
		return 0;
	}
}

static int
parse_option(struct perf_options *options, struct app_setup *setup, int option)
{
	struct rnic_addr addr;
	uint64_t us;

	switch (option) {
	case APP_OPTION_EMULATE:
	case APP_OPTION_LINK:
		return app_setup_option(setup, option, optarg);
	case OPTION_LISTEN:
		options->listen = optarg;
		return rnic_addr_parse(optarg, &addr);
	case OPTION_CONNECT:
		options->connect = optarg;
		if (rnic_addr_parse(optarg, &addr) < 0)
			return -1;
		return addr.port ? 0 : APP_FAIL("--connect needs a port, as in 192.0.2.1:7000");
	case OPTION_TIMEOUT:
		if (app_parse_seconds("--timeout", optarg, 100000, UINT64_C(86400000000), &us) < 0)
			return -1;
		options->timeout_ms = (int)(us / 1000);
		return 0;
	case OPTION_JSON:
		options->json = true;
		return 0;
	case OPTION_VERSION:
		printf("rnic-perf %s\n", rnic_version());
		exit(EXIT_SUCCESS);
	case 'h':
		print_usage();
		exit(EXIT_SUCCESS);
	case '?':
		return APP_FAIL("see --help; EAL options go first, and end with --");
	default:
		return parse_setting(options, option - OPTION_SETTING, optarg);
	}
}

static int
check_options(struct perf_options *options, const struct app_setup *setup)
{
	union perf_config *config = &options->config;

	if (options->listen && options->connect)
		return APP_FAIL("give --listen to one end and --connect to the other");
	if ((options->listen || options->connect) && setup->link && !strcmp(setup->link, "roce"))
		return APP_FAIL(
			"--link roce makes both ends of its own wire; to reach a peer, name "
			"the port: --vdev rnic_soft0,link=roce,ethdev=PORT,ip=ADDRESS --");
	if (config->test == PERF_UNSET && !options->listen)
		return APP_FAIL("name a test, such as send_bw or write_lat; see --help");
	if (config->test != PERF_UNSET && perf_op(config) == PERF_ATOMIC) {
		if (options->all_sizes)
			options->last_size = config->size = PERF_ATOMIC_SIZE;
		else if (options->last_size != config->size)
			return APP_FAIL("an atomic is 8 bytes long; leave out --size");
	}
	if (options->last_size != config->size && !options->listen && config->iters == PERF_UNSET &&
	    config->duration_us == PERF_UNSET)
		config->duration_us = RANGE_DURATION_US;
	return perf_config_check(config) < 0 ? APP_FAIL("%s", perf_error.text) : 0;
}

int
perf_options_parse(struct perf_options *options, struct app_setup *setup, int argc, char **argv)
{
	struct option table[PERF_SETTINGS + RTE_DIM(own_options)], *next = table;
	int option;

	*options = (struct perf_options){.last_size = PERF_UNSET, .timeout_ms = DEFAULT_TIMEOUT_MS};
	for (unsigned int i = 0; i < PERF_SETTINGS; i++) {
		options->config.values[i] = PERF_UNSET;
		if (i != PERF_INDEX(test))
			*next++ = (struct option){perf_settings[i].name,
						  perf_settings[i].kind != PERF_FLAG, NULL,
						  OPTION_SETTING + (int)i};
	}
	memcpy(next, own_options, sizeof(own_options));

	while ((option = getopt_long(argc, argv, "h", table, NULL)) != -1) {
		if (parse_option(options, setup, option) < 0)
			return -1;
	}
	if (optind < argc && parse_setting(options, PERF_INDEX(test), argv[optind++]) < 0)
		return -1;
	if (optind < argc)
		return APP_FAIL("one test at a time: '%s' is too much", argv[optind]);
	return check_options(options, setup);
}
