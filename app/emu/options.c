/* SPDX-License-Identifier: BSD-3-Clause
 * Reads the card's name, the server's options and the card's own.
 */
#include "options.h"

#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <rte_common.h>

#include "base/text.h"

#define USAGE_STATUS 2
#define HELP_COLUMN  26

enum {
	OPT_SOCKET = UCHAR_MAX + 1,
	OPT_PARENT_FD,
	OPT_TRACE,
	OPT_FIRST_OF_CARD
};

static const struct option server_options[] = {
	{"socket", required_argument, NULL, OPT_SOCKET},
	{"parent-fd", required_argument, NULL, OPT_PARENT_FD},
	{"trace", optional_argument, NULL, OPT_TRACE},
	{"help", no_argument, NULL, 'h'},
};

static const char usage[] =
	"Usage: rnic-emu CARD --socket PATH [OPTION]...\n"
	"Serves an emulated RDMA card over vfio-user, to one client of this user at a time.\n"
	"\n"
	"  --socket PATH           where to listen; @NAME is an abstract socket\n"
	"  --parent-fd N           write \"ready\" on N once listening; exit when its other end "
	"closes\n"
	"  --trace[=FILE]          print the driver's commands, by default on standard error\n"
	"  -h, --help              print this\n"
	"\n"
	"The exit status is 3 if the driver did something that silicon would not forgive.\n";

static void
help(void)
{
	fputs(usage, stdout);
	for (const struct emu_card *const *card = emu_cards; *card; card++) {
		printf("\n%s: %s\n", (*card)->name, (*card)->summary);
		for (const struct emu_option *own = (*card)->options; own && own->name; own++) {
			int width =
				printf("  --%s %s", own->name, own->argument ? own->argument : "");

			printf("%*s%s\n", RTE_MAX(HELP_COLUMN - width, 1), "", own->help);
		}
	}
	exit(EXIT_SUCCESS);
}

static __rte_noreturn void
suggest_help(void)
{
	fputs("Cards:", stderr);
	for (const struct emu_card *const *card = emu_cards; *card; card++)
		fprintf(stderr, " %s", (*card)->name);
	fputs(". \"rnic-emu --help\" lists the options.\n", stderr);
	exit(USAGE_STATUS);
}

static __rte_noreturn EMU_PRINTF(1) void refuse(const char *format, ...)
{
	va_list args;

	fputs("rnic-emu: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	suggest_help();
}

static const struct emu_card *
find_card(const char *name)
{
	if (name && (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0))
		help();
	if (!name || name[0] == '-')
		refuse("name a card first");
	for (const struct emu_card *const *card = emu_cards; *card; card++)
		if (strcasecmp((*card)->name, name) == 0)
			return *card;
	refuse("there is no card \"%s\"", name);
}

static int
parse_descriptor(const char *text)
{
	uint64_t fd;

	if (!rnic_parse_number(text, &fd) || fd > INT_MAX || fcntl((int)fd, F_GETFD) < 0)
		refuse("--parent-fd takes an open descriptor, which \"%s\" is not", text);
	return (int)fd;
}

void
emu_options_parse(int argc, char **argv, struct emu_options *options, struct emu_dev *dev)
{
	struct option table[RTE_DIM(server_options) + EMU_MAX_OPTIONS + 1] = {0};
	struct option *next = mempcpy(table, server_options, sizeof(server_options));
	const struct emu_option *own;
	int code;

	*options = (struct emu_options){.parent_fd = -1};
	dev->card = find_card(argv[1]);
	own = dev->card->options;
	for (int i = 0; own && own[i].name && i < EMU_MAX_OPTIONS; i++)
		next[i] = (struct option){own[i].name,
					  own[i].argument ? required_argument : no_argument, NULL,
					  OPT_FIRST_OF_CARD + i};
	while ((code = getopt_long(argc, argv, "h", table, NULL)) != -1) {
		const char *value = optarg ? optarg : "";

		if (code >= OPT_FIRST_OF_CARD)
			dev->options[code - OPT_FIRST_OF_CARD] = value;
		else if (code == OPT_SOCKET)
			options->socket = value;
		else if (code == OPT_PARENT_FD)
			options->parent_fd = parse_descriptor(value);
		else if (code == OPT_TRACE)
			options->trace = value;
		else if (code == 'h')
			help();
		else
			suggest_help();
	}
	/* The card's name is the one argument that is no option. */
	if (optind + 1 < argc)
		refuse("unexpected argument \"%s\"", argv[optind + 1]);
	if (!options->socket || !options->socket[0])
		refuse("say where to listen, such as --socket card.sock");
}
