/* SPDX-License-Identifier: BSD-3-Clause
 * The vfio-user client.
 */
#ifndef RNIC_VFIO_USER_H
#define RNIC_VFIO_USER_H

#include "vfio.h"

/* rnic_vfio_open_user() on a connected socket, which it takes over even if it fails. */
int rnic_vfio_open_socket(int fd, const char *name, struct rnic_vfio **out);

#endif
