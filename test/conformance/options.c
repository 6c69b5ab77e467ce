/* SPDX-License-Identifier: BSD-3-Clause
 * Reads the command line, and selects cases by name.
 */

#include "options.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/text.h"
#include "cases/cases.h"
#include "common/cli.h"

#define DEFAULT_TIMEOUT_S 60
#define MAX_TIMEOUT_S     86400
#define MAX_SEED          ((UINT64_C(1) << 48) - 1)
#define CAP_BITS          31

#define GROUP_ENTRY(name) {#name, name##_cases},
static const struct test_group groups[] = {TEST_GROUPS(GROUP_ENTRY){0}};

static const struct option long_options[] = {
	APP_SETUP_OPTIONS,
	{"address", required_argument, NULL, 'A'},
	{"exclude", required_argument, NULL, 'x'},
	{"help", no_argument, NULL, 'h'},
	{"json", no_argument, NULL, 'J'},
	{"light", no_argument, NULL, 'L'},
	{"list", no_argument, NULL, 'I'},
	{"memory", required_argument, NULL, 'M'},
	{"orderly", no_argument, NULL, 'O'},
	{"repeat", required_argument, NULL, 'R'},
	{"seed", required_argument, NULL, 'E'},
	{"stop", no_argument, NULL, 'S'},
	{"timeout", required_argument, NULL, 'T'},
	{"transcript", required_argument, NULL, 'C'},
	{"verbose", no_argument, NULL, 'v'},
	{"version", no_argument, NULL, 'V'},
	{"without", required_argument, NULL, 'W'},
	{0},
};

static void
print_usage(void)
{
	puts("Usage: rnic-selftest [EAL options --] [options] [CASE]...\n"
	     "Checks a device against the rules of rnic's API, and prints a report.\n"
	     "\n"
	     "The EAL options name one device, which talks to itself, or two that reach each "
	     "other:\n"
	     "  rnic-selftest -a 01:00.4,class=rdma,ip=192.0.2.1/24 --\n"
	     "  rnic-selftest --no-pci --vdev rnic_ibverbs0,dev=mlx5_0 --\n"
	     "A CASE is a name, a group such as \"send\", or a pattern such as \"*.inline\".\n");
	app_setup_usage(stdout);
	puts("  --list               list the cases, and run none\n"
	     "  -x, --exclude CASE   leave cases out\n"
	     "  --without CAP,...    leave out all that needs these capabilities\n"
	     "  --light              move less data and leave out heavy cases, for slow machines\n"
	     "  --memory alloc|heap  take buffers from rnic_mem_alloc() (the default) or not\n"
	     "  --address IP         listen there, and not on the device's own address\n"
	     "  --timeout SECONDS    the deadline of each case (60)\n"
	     "  --repeat N           run the cases N times, with successive seeds\n"
	     "  --stop               stop at the first failure\n"
	     "  --seed N             the seed of the random program (1)\n"
	     "  --orderly            the random program ends its connections with no error\n"
	     "  --transcript FILE    write the random program's completions and memory digests\n"
	     "  --json               print one JSON object a line\n"
	     "  -v, --verbose        show the library's log, and dump the QPs after a failure\n"
	     "  --version, -h, --help");
}

static bool
next_case(struct cursor *cursor)
{
	if (cursor->group == NULL) {
		cursor->group = groups;
		cursor->test = groups->cases;
	} else if ((++cursor->test)->name == NULL) {
		if ((++cursor->group)->name == NULL)
			return false;
		cursor->test = cursor->group->cases;
	}
	snprintf(cursor->name, CASE_NAME_SIZE, "%s.%s", cursor->group->name, cursor->test->name);
	return true;
}

static bool
matches(const char *pattern, const struct cursor *cursor)
{
	return fnmatch(pattern, cursor->name, FNM_CASEFOLD) == 0 ||
	       strcasecmp(pattern, cursor->group->name) == 0;
}

static bool
matches_any(const struct patterns *patterns, const struct cursor *cursor)
{
	for (unsigned int i = 0; i < patterns->count; i++)
		if (matches(patterns->texts[i], cursor))
			return true;
	return false;
}

bool
next_selected(const struct options *options, struct cursor *cursor)
{
	while (next_case(cursor))
		if ((options->wanted.count == 0 || matches_any(&options->wanted, cursor)) &&
		    !matches_any(&options->excluded, cursor))
			return true;
	return false;
}

static int
add_pattern(struct patterns *patterns, char *text)
{
	struct cursor cursor = {0};

	text = rnic_trim(text);
	if (patterns->count == MAX_PATTERNS)
		return APP_FAIL("name at most %d cases; a pattern stands for many", MAX_PATTERNS);
	patterns->texts[patterns->count++] = text;
	while (next_case(&cursor))
		if (matches(text, &cursor))
			return 0;
	return APP_FAIL("no case is named \"%s\"; --list shows them", text);
}

static int
parse_caps(char *text, uint64_t *caps)
{
	const char *names[CAP_BITS + 1] = {NULL};

	for (int bit = 0; bit < CAP_BITS && strcmp(rnic_cap_name(1 << bit), "unknown") != 0; bit++)
		names[bit] = rnic_cap_name(1 << bit);
	for (char *name = strtok(text, ", "); name != NULL; name = strtok(NULL, ", ")) {
		int bit = app_parse_word("--without", name, names);

		if (bit < 0)
			return -1;
		*caps |= UINT64_C(1) << bit;
	}
	return 0;
}

static int
parse_address(const char *text)
{
	struct rnic_addr addr;

	suite.address = text;
	if (rnic_addr_parse(text, &addr) < 0)
		return -1;
	return addr.port == 0 ? 0 : APP_FAIL("--address takes no port; the cases find free ones");
}

static int
take_value(struct options *options, int option, char *value)
{
	static const char *const memories[] = {"alloc", "heap", NULL};
	int index;

	switch (option) {
	case 'A':
		return parse_address(value);
	case 'C':
		options->transcript = value;
		return 0;
	case 'E':
		return app_parse_number("--seed", value, 0, MAX_SEED, &suite.seed);
	case 'M':
		index = app_parse_word("--memory", value, memories);
		suite.heap = index == 1;
		return index;
	case 'R':
		return app_parse_number("--repeat", value, 1, UINT32_MAX, &options->repeat);
	case 'T':
		return app_parse_number("--timeout", value, 1, MAX_TIMEOUT_S, &suite.timeout_s);
	case 'W':
		return parse_caps(value, &options->without);
	case 'x':
		return add_pattern(&options->excluded, value);
	case APP_OPTION_EMULATE:
	case APP_OPTION_LINK:
		return app_setup_option(&options->setup, option, value);
	default:
		return APP_FAIL("EAL options end with --; see --help");
	}
}

int
options_parse(struct options *options, int argc, char **argv)
{
	int option;

	suite.address = ":0";
	suite.seed = 1;
	suite.timeout_s = DEFAULT_TIMEOUT_S;
	options->repeat = 1;
	app_setup_init(&options->setup, &argc, &argv);
	while ((option = getopt_long(argc, argv, "hvx:", long_options, NULL)) != -1) {
		if (option == 'h') {
			print_usage();
			exit(EXIT_SUCCESS);
		} else if (option == 'V') {
			printf("rnic-selftest %s\n", rnic_version());
			exit(EXIT_SUCCESS);
		} else if (option == 'I') {
			options->list = true;
		} else if (option == 'J') {
			options->json = true;
		} else if (option == 'L') {
			suite.light = true;
		} else if (option == 'O') {
			suite.orderly = true;
		} else if (option == 'S') {
			options->stop = true;
		} else if (option == 'v') {
			suite.verbose = true;
		} else if (take_value(options, option, optarg) < 0) {
			return -1;
		}
	}
	for (int i = optind; i < argc; i++)
		if (add_pattern(&options->wanted, argv[i]) < 0)
			return -1;
	return 0;
}
