/* SPDX-License-Identifier: BSD-3-Clause
 * What the programs' command lines share: messages, values as people type them, and Ctrl-C.
 */

#ifndef APP_CLI_H
#define APP_CLI_H

#include <stdbool.h>
#include <stdint.h>

#define APP_EXIT_USAGE 2

/* Prints "PROGRAM: message" and a newline on stderr. */
void app_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, as an expression that is -1. */
#define APP_FAIL(...) (app_note(__VA_ARGS__), -1)

/* These return -1 after saying what `name` takes. `words` ends with NULL; the index is returned. */
int app_parse_number(const char *name, const char *text, uint64_t min, uint64_t max,
		     uint64_t *value);
int app_parse_word(const char *name, const char *text, const char *const *words);
int app_parse_seconds(const char *name, const char *text, uint64_t min_us, uint64_t max_us,
		      uint64_t *us);

/* Reads "2", "0.5s", "100 ms", "3min" or "1h" as microseconds, and prints nothing. */
bool app_read_seconds(const char *text, uint64_t *us);

/*
 * From now on SIGINT, SIGTERM and SIGHUP interrupt system calls and set app_interrupted(), and
 * SIGPIPE is ignored. The same signal a second time ends the process at once.
 */
void app_catch_signals(void);

/* The signal that asked the program to stop, or 0. */
int app_interrupted(void);

/* Dies of that signal, if there was one, so that a calling shell stops too. Call it last. */
void app_reraise(void);

#endif
