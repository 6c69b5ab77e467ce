/* SPDX-License-Identifier: BSD-3-Clause
 * The shell's commands are tables of syntax strings, from which come parsing, the messages that say
 * what was expected, completion and help.
 *
 *	"post recv QP MR [length BYTES] [quiet]"
 *
 * A lower-case word stands for itself, in any case. A word in capitals takes a value: text for
 * ADDR, FILE and TEXT, a time for SECONDS, 64 bits for VALUE, and otherwise 32. `|` separates
 * choices. Options in brackets come last, in any order.
 */

#ifndef SHELL_GRAMMAR_H
#define SHELL_GRAMMAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GRAMMAR_MAX_WORDS 48
#define GRAMMAR_WORD_SIZE 48

struct shell;
struct args;

enum command_traffic {
	ANY_TIME,
	PAUSES_TRAFFIC, /* the workers hand their queues back while it runs */
	NEEDS_STOP,
};

/* A table of commands ends with one that has no syntax. */
struct command {
	const char *syntax;
	const char *help;
	int (*run)(struct shell *shell, const struct args *args);
	enum command_traffic traffic;
};

struct value {
	char key[GRAMMAR_WORD_SIZE]; /* an option's name, or else the syntax's first choice */
	const char *text;
	uint64_t number;     /* SECONDS are microseconds */
	unsigned int choice; /* which of the syntax's choices it was */
};

struct args {
	const struct command *command;
	unsigned int count;
	struct value values[GRAMMAR_MAX_WORDS];
};

/* The words that could stand at one place of a line. */
struct expected {
	unsigned int position;
	unsigned int count;
	char words[GRAMMAR_MAX_WORDS][GRAMMAR_WORD_SIZE];
};

/* Splits in place at spaces, up to a `#`. Quotes keep a word together. Returns how many, or -1. */
int grammar_split(char *line, char *words[GRAMMAR_MAX_WORDS]);

/*
 * Finds the command in `tables`, which ends with NULL. Either way, `expected` holds what could
 * come at the furthest place that any command reached. It prints nothing.
 */
bool grammar_match(const struct command *const *tables, char *const *words, unsigned int count,
		   struct args *args, struct expected *expected);

/* Says what is wrong with a line that did not match. */
void grammar_complain(const struct expected *expected, char *const *words, unsigned int count);

/* NULL if the line has no such value. */
const struct value *args_find(const struct args *args, const char *key);

static inline uint64_t
args_number(const struct args *args, const char *key, uint64_t otherwise)
{
	const struct value *value = args_find(args, key);

	return value ? value->number : otherwise;
}

static inline unsigned int
args_choice(const struct args *args, const char *key)
{
	const struct value *value = args_find(args, key);

	return value ? value->choice : 0;
}

static inline const char *
args_text(const struct args *args, const char *key)
{
	const struct value *value = args_find(args, key);

	return value ? value->text : "";
}

#endif
