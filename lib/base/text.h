/* SPDX-License-Identifier: BSD-3-Clause
 * Values as people type them. The programs share this with the library; it logs nothing.
 */

#ifndef RNIC_TEXT_H
#define RNIC_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Cuts spaces, tabs and line ends from both ends, in place. */
char *rnic_trim(char *text);

/* Reads "4096", "0x1000", "4k", "4 KiB" or "4KB". k, m, g and t are powers of 1024. */
bool rnic_parse_number(const char *text, uint64_t *value);

/* The index of `text` in `words`, which ends with NULL, ignoring case and outer spaces; or -1. */
int rnic_find_word(const char *text, const char *const *words);

/* Appends `words`, which ends with NULL, to the string in `text`, with commas between. */
char *rnic_append_words(char *text, size_t size, const char *const *words);

#endif
