/* SPDX-License-Identifier: BSD-3-Clause
 * The message with which each side of a vfio-user connection states its version and limits.
 */
#ifndef RNIC_VFIO_USER_VERSION_H
#define RNIC_VFIO_USER_VERSION_H

#include "user_stream.h"

/* The most that the other side takes in one message, and never more than this side's limits. */
struct rnic_vfu_limits {
	uint32_t max_fds;
	uint32_t max_data;
};

/* Makes this side's version the body of a command or a reply. */
void rnic_vfu_version_fill(struct rnic_vfu_out *out);

/* Returns 0, -ENOTSUP for another major version, -EINVAL or -ENOMEM. */
int rnic_vfu_version_parse(const void *body, size_t len, struct rnic_vfu_limits *limits);

#endif
