/* SPDX-License-Identifier: BSD-3-Clause
 * Values as people type them.
 */

#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *
skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

char *
rnic_trim(char *text)
{
	size_t length = strlen(text);

	while (length > 0 && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + (skip_spaces(text) - text);
}

bool
rnic_parse_number(const char *text, uint64_t *value)
{
	static const char units[] = "kmgt";
	static const char *const after_unit[] = {"", "b", "ib", NULL};
	static const char *const after_digits[] = {"", "b", NULL};
	const char *rest, *unit;
	unsigned int shift = 0;
	uint64_t number;
	char *end;

	text = skip_spaces(text);
	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	/* Not base 0, which would read "010" as 8. */
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (errno != 0)
		return false;
	rest = skip_spaces(end);
	unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;
	if (unit) {
		shift = 10 * (unsigned int)(unit - units + 1);
		rest++;
	}
	if (rnic_find_word(rest, unit ? after_unit : after_digits) < 0 ||
	    number > UINT64_MAX >> shift)
		return false;
	*value = number << shift;
	return true;
}

int
rnic_find_word(const char *text, const char *const *words)
{
	text = skip_spaces(text);
	for (int i = 0; words[i]; i++) {
		size_t length = strlen(words[i]);

		if (strncasecmp(text, words[i], length) == 0 && !*skip_spaces(text + length))
			return i;
	}
	return -1;
}

char *
rnic_append_words(char *text, size_t size, const char *const *words)
{
	for (; *words; words++) {
		size_t used = strlen(text);

		snprintf(text + used, size - used, "%s%s", used ? ", " : "", *words);
	}
	return text;
}
