/* SPDX-License-Identifier: BSD-3-Clause
 * The steps with which a program sets up: probing, making every kind of object, and connecting.
 */

#ifndef TEST_STEPS_H
#define TEST_STEPS_H

#include "sweep.h"

#define DEVICE_ARGS_SIZE 256

/* The device arguments of the two sides. If the second is empty, one device serves both. */
extern char device_args[2][DEVICE_ARGS_SIZE];

extern const struct plan whole_set_up;
extern const struct plan probe_alone;

#endif
