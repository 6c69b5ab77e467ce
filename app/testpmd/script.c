/* SPDX-License-Identifier: BSD-3-Clause
 * Command files, as any editor saves them: UTF-8 or UTF-16, with or without a byte-order mark, and
 * with lines that end in LF, CRLF or CR.
 */

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "base/text.h"
#include "shell.h"

#define MAX_FILE_SIZE  (16 << 20)
#define UTF8_MARK      "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct text {
	char *bytes; /* with room for a terminator */
	size_t length;
};

static int
read_file(const char *path, struct text *text)
{
	FILE *file = fopen(path, "rbe");
	int error;

	if (!file)
		return APP_FAIL("cannot open %s: %s", path, strerror(errno));
	text->bytes = malloc(MAX_FILE_SIZE + 1);
	if (text->bytes)
		text->length = fread(text->bytes, 1, MAX_FILE_SIZE + 1, file);
	error = !text->bytes || ferror(file) ? errno : 0;
	fclose(file);
	if (error != 0 || !text->bytes)
		return APP_FAIL("cannot read %s: %s", path, strerror(error));
	if (text->length > MAX_FILE_SIZE)
		return APP_FAIL("%s is longer than %d MiB", path, MAX_FILE_SIZE >> 20);
	return 0;
}

/* Without a mark, UTF-16 shows by the zero byte of its first character. */
static const char *
wide_encoding(const struct text *text)
{
	if (text->length < 2)
		return NULL;
	if (memcmp(text->bytes, "\xff\xfe", 2) == 0 || text->bytes[1] == '\0')
		return "UTF-16LE";
	if (memcmp(text->bytes, "\xfe\xff", 2) == 0 || text->bytes[0] == '\0')
		return "UTF-16BE";
	return NULL;
}

static bool
convert(struct text *text, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	size_t left = text->length, room = 2 * text->length;
	char *in = text->bytes, *bytes, *out;
	bool converted;

	if ((intptr_t)converter == -1)
		return false;
	out = bytes = malloc(room + 1);
	converted = bytes && iconv(converter, &in, &left, &out, &room) != (size_t)-1;
	iconv_close(converter);
	free(text->bytes);
	*text = (struct text){bytes, out - bytes};
	return converted;
}

static int
decode(const char *path, struct text *text)
{
	const char *encoding = wide_encoding(text);

	if ((encoding && !convert(text, encoding)) || memchr(text->bytes, '\0', text->length))
		return APP_FAIL("%s is not a text file", path);
	text->bytes[text->length] = '\0';
	if (strncmp(text->bytes, UTF8_MARK, strlen(UTF8_MARK)) == 0)
		memset(text->bytes, ' ', strlen(UTF8_MARK));
	/* Commands that are pasted from a web page bring these along. */
	for (char *space = text->bytes; (space = strstr(space, NO_BREAK_SPACE));)
		memset(space, ' ', strlen(NO_BREAK_SPACE));
	return 0;
}

static int
run_lines(struct shell *shell, const char *path, char *next)
{
	for (unsigned int number = 1; *next && !shell->quit && !app_interrupted(); number++) {
		char *line = next, *end = line + strcspn(line, "\r\n"), shown[128];

		next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
		*end = '\0';
		snprintf(shown, sizeof(shown), "%s", rnic_trim(line));
		if (shell_execute(shell, line) < 0)
			return APP_FAIL("%s:%u: stopped at line %u: %s", path, number, number,
					shown);
	}
	return 0;
}

int
script_run(struct shell *shell, const char *path)
{
	struct text text = {0};
	int result = -1;

	if (read_file(path, &text) == 0 && decode(path, &text) == 0)
		result = run_lines(shell, path, text.bytes);
	free(text.bytes);
	return result;
}
