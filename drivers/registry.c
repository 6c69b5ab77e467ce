/* SPDX-License-Identifier: BSD-3-Clause
 * The table of drivers. The build names them, so a static link needs no constructors.
 */

#include "rnic_driver.h"

#define DRIVER(name) extern const struct rnic_driver rnic_##name##_driver;
RNIC_DRIVERS
#undef DRIVER

#define DRIVER(name) &rnic_##name##_driver,
const struct rnic_driver *const rnic_drivers[] = {RNIC_DRIVERS NULL};
