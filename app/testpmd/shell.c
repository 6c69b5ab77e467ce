/* SPDX-License-Identifier: BSD-3-Clause
 * Runs a line, and does the shell's housekeeping between lines and while a command waits.
 */

#include "shell.h"

#include <stdarg.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"

#define IDLE_US 500

static int
help(struct shell *shell __rte_unused, const struct args *args)
{
	const char *topic = args_text(args, "TEXT");
	bool found = false;

	for (const struct command *const *table = shell_tables; *table; table++) {
		for (const struct command *command = *table; command->syntax; command++) {
			if (!strcasestr(command->syntax, topic))
				continue;
			printf("%s\n    %s\n", command->syntax, command->help);
			found = true;
		}
	}
	return found ? 0 : APP_FAIL("no command has '%s' in it; 'help' lists them all", topic);
}

static int
sleep_for(struct shell *shell, const struct args *args)
{
	uint64_t deadline = rnic_now_ns() + args_number(args, "SECONDS", 0) * RNIC_NS_PER_US;

	while (shell_idle(shell, deadline))
		continue;
	return 0;
}

static int
quit(struct shell *shell, const struct args *args __rte_unused)
{
	shell->quit = true;
	return 0;
}

static const struct command own_commands[] = {
	{"help", "List the commands. Tab completes a word, and ? shows what may follow.", help},
	{"help TEXT", "List the commands that have this word in them.", help},
	{"sleep SECONDS", "Wait, while traffic and connections go on.", sleep_for},
	{"quit|exit", "Stop the traffic, close the devices and leave.", quit},
	{0},
};

const struct command *const shell_tables[] = {
	show_commands,    object_commands,  connect_commands, post_commands,
	forward_commands, capture_commands, own_commands,     NULL,
};

static int
run(struct shell *shell, const struct args *args)
{
	const struct command *command = args->command;
	int result;

	if (!shell->traffic.running || command->traffic == ANY_TIME)
		return command->run(shell, args);
	if (command->traffic == NEEDS_STOP)
		return APP_FAIL("the workers own the queues while traffic runs; 'stop' first");
	traffic_halt(shell);
	result = command->run(shell, args);
	if (traffic_launch(shell) == 0)
		return result;
	shell->traffic.running = false;
	return -1;
}

int
shell_execute(struct shell *shell, char *line)
{
	char *words[GRAMMAR_MAX_WORDS];
	int count = grammar_split(line, words), result;
	struct expected expected;
	struct args args;

	if (count < 0)
		return APP_FAIL("the line has an open quote, or over %d words", GRAMMAR_MAX_WORDS);
	if (count == 0)
		return 0;
	if (!grammar_match(shell_tables, words, count, &args, &expected)) {
		grammar_complain(&expected, words, count);
		return -1;
	}
	shell_service(shell);
	result = run(shell, &args);
	shell_service(shell);
	fflush(stdout);
	return result;
}

void
shell_service(struct shell *shell)
{
	shell_handle_events(shell);
	forward_report_periodically(shell);
}

bool
shell_idle(struct shell *shell, uint64_t deadline)
{
	shell_service(shell);
	if (app_interrupted() || rnic_now_ns() >= deadline)
		return false;
	usleep(IDLE_US);
	return true;
}

uint64_t
shell_deadline(const struct args *args)
{
	return rnic_now_ns() + args_number(args, "timeout", SHELL_TIMEOUT_US) * RNIC_NS_PER_US;
}

void
shell_notify(struct shell *shell, const char *format, ...)
{
	va_list args;

	if (shell->hide_prompt)
		shell->hide_prompt(true);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	if (shell->hide_prompt)
		shell->hide_prompt(false);
	fflush(stdout);
}
