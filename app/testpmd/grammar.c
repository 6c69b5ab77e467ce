/* SPDX-License-Identifier: BSD-3-Clause
 * Matches a line against the commands' syntax strings.
 */

#include "grammar.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "common/cli.h"

#define SPACES " \t\r\n\f\v"
#define MAX_US (UINT64_C(365) * 86400 * 1000000)

int
grammar_split(char *line, char *words[GRAMMAR_MAX_WORDS])
{
	int count = 0;

	while (*(line += strspn(line, SPACES)) && *line != '#') {
		bool quoted = *line == '"' || *line == '\'';
		char *end = quoted ? strchr(line + 1, *line) : line + strcspn(line, SPACES);

		if (!end || count == GRAMMAR_MAX_WORDS)
			return -1;
		words[count++] = line + quoted;
		line = *end ? end + 1 : end;
		*end = '\0';
	}
	return count;
}

/* Copies the text up to any of `ends`, and returns the place after it. */
static const char *
take(const char *text, const char *ends, char word[GRAMMAR_WORD_SIZE])
{
	size_t length = strcspn(text, ends);

	snprintf(word, GRAMMAR_WORD_SIZE, "%.*s", (int)length, text);
	return text + length;
}

static bool
fits(const char *choice, const char *word, uint64_t *number)
{
	if (!isupper((unsigned char)choice[0]))
		return strcasecmp(choice, word) == 0;
	if (rnic_find_word(choice, (const char *const[]){"ADDR", "FILE", "TEXT", NULL}) >= 0)
		return true;
	if (strcmp(choice, "SECONDS") == 0)
		return app_read_seconds(word, number) && *number <= MAX_US;
	return rnic_parse_number(word, number) &&
	       (*number <= UINT32_MAX || strcmp(choice, "VALUE") == 0);
}

static void
expect(struct expected *expected, unsigned int position, const char *word)
{
	if (position < expected->position)
		return;
	if (position > expected->position)
		*expected = (struct expected){.position = position};
	for (unsigned int i = 0; i < expected->count; i++) {
		if (strcmp(expected->words[i], word) == 0)
			return;
	}
	if (word[0] && expected->count < GRAMMAR_MAX_WORDS)
		snprintf(expected->words[expected->count++], GRAMMAR_WORD_SIZE, "%s", word);
}

struct matcher {
	char *const *words;
	unsigned int count, position;
	struct args *args;
	struct expected *expected;
};

/* Takes the next word if it is one of the choices at `syntax`. `key` may be NULL. */
static bool
match_word(struct matcher *matcher, const char *syntax, const char *key)
{
	struct value value = {0};
	char choice[GRAMMAR_WORD_SIZE];

	take(key ? key : syntax, " |]", value.key);
	do {
		syntax = take(syntax, " |]", choice);
		if (matcher->position < matcher->count &&
		    fits(choice, matcher->words[matcher->position], &value.number)) {
			value.text = matcher->words[matcher->position++];
			matcher->args->values[matcher->args->count++] = value;
			return true;
		}
		expect(matcher->expected, matcher->position, choice);
		value.choice++;
	} while (*syntax++ == '|');
	return false;
}

/* Takes one option. Returns 1, 0 if the next word is none of them, or -1 if its value is wrong. */
static int
match_option(struct matcher *matcher, const char *options)
{
	while ((options = strchr(options, '['))) {
		char name[GRAMMAR_WORD_SIZE];
		const char *rest = take(++options, " ]", name);

		if (args_find(matcher->args, name) || !match_word(matcher, options, NULL))
			continue;
		if (*rest == ']')
			return 1;
		/* The value replaces the name. */
		matcher->args->count--;
		return match_word(matcher, rest + 1, name) ? 1 : -1;
	}
	return 0;
}

static bool
match_command(struct matcher *matcher, const char *syntax)
{
	int result;

	while (*syntax && *syntax != '[') {
		if (!match_word(matcher, syntax, NULL))
			return false;
		syntax += strcspn(syntax, " ");
		syntax += *syntax == ' ';
	}
	while ((result = match_option(matcher, syntax)) > 0)
		continue;
	if (result == 0)
		expect(matcher->expected, matcher->position, "");
	return result == 0 && matcher->position == matcher->count;
}

bool
grammar_match(const struct command *const *tables, char *const *words, unsigned int count,
	      struct args *args, struct expected *expected)
{
	*expected = (struct expected){0};
	args->command = NULL;
	for (; *tables; tables++) {
		for (const struct command *command = *tables; command->syntax; command++) {
			struct args tried = {command};
			struct matcher matcher = {words, count, 0, &tried, expected};

			if (match_command(&matcher, command->syntax) && !args->command)
				*args = tried;
		}
	}
	return args->command != NULL;
}

/* What to add about a word that is a number, where one was expected and it still did not fit. */
static const char *
limit_note(const struct expected *expected, const char *word)
{
	uint64_t number;

	for (unsigned int i = 0; i < expected->count; i++) {
		if (strcmp(expected->words[i], "SECONDS") == 0 && app_read_seconds(word, &number))
			return "; the most is a year";
		if (isupper((unsigned char)expected->words[i][0]) &&
		    rnic_parse_number(word, &number))
			return "; the most is 4294967295";
	}
	return "";
}

void
grammar_complain(const struct expected *expected, char *const *words, unsigned int count)
{
	char list[GRAMMAR_MAX_WORDS * 16] = "", after[GRAMMAR_WORD_SIZE * 2] = "";
	unsigned int position = expected->position;

	for (unsigned int i = 0; i < expected->count; i++)
		rnic_append_words(list, sizeof(list),
				  (const char *const[]){expected->words[i], NULL});
	if (position > 0)
		snprintf(after, sizeof(after), " after '%.48s'", words[position - 1]);
	if (expected->count == 0)
		app_note("expected nothing%s, not '%.48s'", after, words[position]);
	else if (position < count)
		app_note("expected %s%s%s, not '%.48s'%s", expected->count > 1 ? "one of " : "",
			 list, after, words[position], limit_note(expected, words[position]));
	else
		app_note("expected %s%s%s", expected->count > 1 ? "one of " : "", list, after);
}

const struct value *
args_find(const struct args *args, const char *key)
{
	for (unsigned int i = 0; i < args->count; i++) {
		if (strcmp(args->values[i].key, key) == 0)
			return &args->values[i];
	}
	return NULL;
}
