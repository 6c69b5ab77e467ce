/* SPDX-License-Identifier: BSD-3-Clause
 * cmocka, and an assertion for calls that must fail.
 */

#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "rnic.h"

#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr(text, part))                             \
			fail_msg("\"%s\" lacks \"%s\"", text, part); \
	} while (0)

/* The call returns -`error`, and its message holds `words`. */
#define assert_fails(call, error, words)                   \
	do {                                               \
		assert_int_equal(call, -(error));          \
		assert_contains(rnic_last_error(), words); \
	} while (0)

#endif
