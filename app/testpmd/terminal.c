/* SPDX-License-Identifier: BSD-3-Clause
 * Commands from standard input. On a terminal, DPDK's cmdline library edits the line and keeps the
 * history, and the grammar supplies the completions.
 */

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

#include <cmdline_parse.h>
#include <cmdline_rdline.h>

#include "shell.h"

#define PROMPT     "rnic> "
#define LINE_SIZE  4096
#define SERVICE_MS 20

static struct rdline *editor;
static struct termios saved_mode, raw_mode;

/* The next byte, or EOF at the end of the input and after Ctrl-C. The shell runs meanwhile. */
static int
next_byte(struct shell *shell)
{
	static unsigned char buffer[LINE_SIZE];
	static ssize_t length, position;
	struct pollfd input = {STDIN_FILENO, POLLIN};

	while (position == length) {
		fflush(stdout);
		if (app_interrupted())
			return EOF;
		if (poll(&input, 1, SERVICE_MS) > 0) {
			ssize_t got = read(STDIN_FILENO, buffer, sizeof(buffer));

			if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN))
				return EOF;
			length = RTE_MAX(got, (ssize_t)0);
			position = 0;
		}
		shell_service(shell);
	}
	return buffer[position++];
}

/* Echoes each line behind a prompt, so that the output reads like a session. */
static void
read_pipe(struct shell *shell)
{
	int byte = 0;

	while (byte != EOF && !shell->quit && !app_interrupted()) {
		char line[LINE_SIZE];
		size_t length = 0;

		while ((byte = next_byte(shell)) != EOF && byte != '\n' && byte != '\r') {
			if (length < sizeof(line))
				line[length++] = byte ? (char)byte : ' ';
		}
		if (length == sizeof(line)) {
			app_note("a line holds at most %d bytes", LINE_SIZE - 1);
		} else if (length > 0 && !app_interrupted()) {
			line[length] = '\0';
			printf(PROMPT "%s\n", line);
			shell_execute(shell, line);
		}
	}
}

/* What could replace the word that `text` ends in, whose length goes to `typed`. */
static void
find_candidates(const char *text, struct expected *found, size_t *typed)
{
	char line[LINE_SIZE], *words[GRAMMAR_MAX_WORDS];
	const char *last = "";
	struct expected expected;
	struct args args;
	int count;

	snprintf(line, sizeof(line), "%s", text);
	count = grammar_split(line, words);
	if (count > 0 && !isspace((unsigned char)text[strlen(text) - 1]))
		last = words[--count];
	*typed = strlen(last);
	found->count = 0;
	if (count < 0)
		return;
	grammar_match(shell_tables, words, count, &args, &expected);
	for (unsigned int i = 0; expected.position == (unsigned int)count && i < expected.count;
	     i++) {
		const char *word = expected.words[i];

		if (isupper((unsigned char)word[0]) ? *typed == 0
						    : !strncasecmp(word, last, *typed))
			memcpy(found->words[found->count++], word, GRAMMAR_WORD_SIZE);
	}
}

/* The length of what all of the words start with. A value cannot be completed. */
static size_t
common_length(const struct expected *found)
{
	size_t length = isupper((unsigned char)found->words[0][0]) ? 0 : strlen(found->words[0]);

	for (unsigned int i = 1; i < found->count; i++) {
		while (strncmp(found->words[0], found->words[i], length) != 0)
			length--;
	}
	return length;
}

/* As cmdline_complete(): `state` is 0 for Tab and -1 for `?`, and then counts the choices. */
static int
complete(struct rdline *unused __rte_unused, const char *text, char *out, unsigned int size,
	 int *state)
{
	struct expected found;
	size_t typed, common;

	find_candidates(text, &found, &typed);
	if (found.count == 0)
		return CMDLINE_PARSE_COMPLETE_FINISHED;
	common = common_length(&found);
	if (*state == 0 && (common > typed || (common > 0 && found.count == 1))) {
		snprintf(out, size, "%.*s%s", (int)(common - typed), found.words[0] + typed,
			 found.count == 1 ? " " : "");
		return CMDLINE_PARSE_COMPLETED_BUFFER;
	}
	*state = RTE_MAX(*state, 0);
	if ((unsigned int)*state == found.count)
		return CMDLINE_PARSE_COMPLETE_FINISHED;
	snprintf(out, size, "%s", found.words[(*state)++]);
	return CMDLINE_PARSE_COMPLETE_AGAIN;
}

static int
write_char(struct rdline *unused __rte_unused, char c)
{
	return putchar(c) == EOF ? -1 : 1;
}

static void
run_line(struct rdline *rdline, const char *text, unsigned int size __rte_unused)
{
	struct shell *shell = rdline_get_opaque(rdline);
	void (*hide_prompt)(bool hide) = shell->hide_prompt;
	char line[LINE_SIZE];

	snprintf(line, sizeof(line), "%s", text);
	if (line[strspn(line, " \n")] != '\0')
		rdline_add_history(rdline, line);
	shell->hide_prompt = NULL;
	shell_execute(shell, line);
	shell->hide_prompt = hide_prompt;
}

static void
hide_prompt(bool hide)
{
	if (hide)
		fputs("\r\033[K", stdout);
	else
		rdline_redisplay(editor);
}

/* The user's shell resets the terminal when Ctrl-Z stops us. */
static void
on_continue(int number __rte_unused)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &raw_mode);
}

static void
read_terminal(struct shell *shell)
{
	int byte;

	raw_mode = saved_mode;
	raw_mode.c_lflag &= ~(ICANON | ECHO);
	tcsetattr(STDIN_FILENO, TCSANOW, &raw_mode);
	signal(SIGCONT, on_continue);
	shell->hide_prompt = hide_prompt;
	printf("Type 'help' for the commands. Tab completes a word.\n");
	rdline_newline(editor, PROMPT);
	while (!shell->quit && (byte = next_byte(shell)) != EOF) {
		int result = rdline_char_in(editor, (char)byte);

		if (result == RDLINE_RES_EOF)
			break;
		if (result == RDLINE_RES_VALIDATED && !shell->quit)
			rdline_newline(editor, PROMPT);
	}
	if (!shell->quit)
		putchar('\n');
	shell->hide_prompt = NULL;
	signal(SIGCONT, SIG_DFL);
	tcsetattr(STDIN_FILENO, TCSANOW, &saved_mode);
}

void
terminal_interact(struct shell *shell)
{
	if (tcgetattr(STDIN_FILENO, &saved_mode) == 0)
		editor = rdline_new(write_char, run_line, complete, shell);
	if (!editor) {
		read_pipe(shell);
		return;
	}
	read_terminal(shell);
	rdline_free(editor);
}
