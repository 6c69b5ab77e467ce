/* SPDX-License-Identifier: BSD-3-Clause
 * UCX ignores a device whose character device it cannot stat() and access(). Ours is /dev/null.
 */

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload.h"

static const char *
redirect(const char *path)
{
	/* The C library promises the compiler that a path is never NULL, but programs pass it. */
	const char *volatile given = path;

	return given && strcmp(path, "/dev/infiniband/" DEVICE_FILE) == 0 ? "/dev/null" : path;
}

/* By name, because the headers rename stat() to stat64() in this build. */
int stat_device_file(const char *path, struct stat *status) __asm__("stat");

int
stat_device_file(const char *path, struct stat *status)
{
	return fstatat(AT_FDCWD, redirect(path), status, 0);
}

int
access(const char *name, int type)
{
	return faccessat(AT_FDCWD, redirect(name), type, 0);
}
