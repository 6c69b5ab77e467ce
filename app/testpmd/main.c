/* SPDX-License-Identifier: BSD-3-Clause
 * rnic-testpmd: a shell for RDMA devices, in the manner of dpdk-testpmd, on the public API alone.
 */

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "shell.h"

#define DEFAULT_SIZE  64
#define DEFAULT_BURST 32
#define SERVICE_MS    20

enum {
	OPTION_CMDLINE_FILE = 0x100,
	OPTION_STATS_PERIOD,
	OPTION_FORWARD_MODE,
	OPTION_VERSION,
};

struct options {
	bool interactive;
	const char *script;
};

static const struct option option_table[] = {
	APP_SETUP_OPTIONS,
	{"interactive", no_argument, NULL, 'i'},
	{"cmdline-file", required_argument, NULL, OPTION_CMDLINE_FILE},
	{"stats-period", required_argument, NULL, OPTION_STATS_PERIOD},
	{"forward-mode", required_argument, NULL, OPTION_FORWARD_MODE},
	{"version", no_argument, NULL, OPTION_VERSION},
	{"help", no_argument, NULL, 'h'},
	{0},
};

static void
print_usage(void)
{
	printf("Usage: rnic-testpmd [EAL options --] [options]\n"
	       "A shell for RDMA devices. With neither -i nor a file, it runs traffic on a pair of "
	       "QPs.\n\n");
	app_setup_usage(stdout);
	printf("  -i, --interactive    read commands from standard input; 'help' lists them\n"
	       "  --cmdline-file FILE  run these commands first, and stop at an error\n"
	       "  --stats-period S     print the traffic's rates every S seconds\n"
	       "  --forward-mode MODE  " TRAFFIC_MODES " (default: txonly)\n"
	       "  --help, --version\n\n"
	       "Examples:\n"
	       "  rnic-testpmd --emulate t6 -i\n"
	       "  rnic-testpmd -a 01:00.4,class=rdma,ip=192.0.2.1/24 -- -i\n");
}

static int
parse_option(struct shell *shell, struct options *options, int option)
{
	uint64_t us;
	int mode;

	switch (option) {
	case APP_OPTION_EMULATE:
	case APP_OPTION_LINK:
		return app_setup_option(&shell->setup, option, optarg);
	case 'i':
		options->interactive = true;
		return 0;
	case OPTION_CMDLINE_FILE:
		options->script = optarg;
		return 0;
	case OPTION_STATS_PERIOD:
		if (app_parse_seconds("--stats-period", optarg, 0, UINT64_C(86400000000), &us) < 0)
			return -1;
		shell->traffic.period_ns = us * RNIC_NS_PER_US;
		return 0;
	case OPTION_FORWARD_MODE:
		mode = app_parse_word("--forward-mode", optarg, traffic_mode_names);
		shell->traffic.mode = RTE_MAX(mode, 0);
		return mode < 0 ? -1 : 0;
	case OPTION_VERSION:
		printf("rnic-testpmd %s\n", rnic_version());
		exit(EXIT_SUCCESS);
	case 'h':
		print_usage();
		exit(EXIT_SUCCESS);
	default:
		return APP_FAIL("see --help; EAL options go first, and end with --");
	}
}

/* As testpmd: until Ctrl-C or, if no statistics are printed, until Enter or the input's end. */
static void
let_traffic_run(struct shell *shell)
{
	struct pollfd input = {shell->traffic.period_ns > 0 ? -1 : STDIN_FILENO, POLLIN};

	printf("Press %s to exit.\n", input.fd < 0 ? "Ctrl-C" : "Enter");
	fflush(stdout);
	while (!app_interrupted()) {
		if (poll(&input, 1, SERVICE_MS) > 0)
			return;
		shell_service(shell);
	}
}

static int
run(struct shell *shell, const struct options *options)
{
	if (app_setup_open(&shell->setup, APP_BOTH_ENDS) < 0 || shell_open_devices(shell) < 0)
		return -1;
	shell->traffic.workers_wanted = RTE_MAX(CPU_COUNT(&shell->setup.cpus) - 1, 1);
	if (options->script && script_run(shell, options->script) < 0)
		return -1;
	if (shell->quit)
		return 0;
	if (options->interactive) {
		terminal_interact(shell);
		return 0;
	}
	if (!options->script && forward_start(shell, true) < 0)
		return -1;
	if (shell->traffic.running)
		let_traffic_run(shell);
	return 0;
}

int
main(int argc, char **argv)
{
	struct shell shell = {
		.devs.kind = "dev",
		.mrs.kind = "mr",
		.cqs.kind = "cq",
		.qps.kind = "qp",
		.traffic = {.size = DEFAULT_SIZE, .burst = DEFAULT_BURST},
	};
	struct options options = {0};
	int option, result;

	app_setup_init(&shell.setup, &argc, &argv);
	shell.setup.telemetry = true;
	while ((option = getopt_long(argc, argv, "ih", option_table, NULL)) != -1) {
		if (parse_option(&shell, &options, option) < 0)
			return APP_EXIT_USAGE;
	}
	if (optind < argc) {
		app_note("'%s' is not an option; see --help", argv[optind]);
		return APP_EXIT_USAGE;
	}
	/* So that results and errors stay in order, in a file too. */
	setlinebuf(stdout);
	app_catch_signals();
	result = run(&shell, &options);
	forward_stop(&shell);
	result |= capture_stop();
	shell_free_objects(&shell);
	result |= app_setup_close(&shell.setup);
	app_reraise();
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
