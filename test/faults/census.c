/* SPDX-License-Identifier: BSD-3-Clause
 * Asks the allocators and /proc, and so sees what other libraries hold for us too.
 */

#include "census.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_malloc.h>

#define NO_CACHES \
	"glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0"

/* NULL unless a sanitizer has replaced malloc(). */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

void
census_prepare(char **argv)
{
	if (strcmp(getenv("GLIBC_TUNABLES") ?: "", NO_CACHES) == 0)
		return;
	setenv("GLIBC_TUNABLES", NO_CACHES, 1);
	execv("/proc/self/exe", argv);
	perror("cannot restart");
	exit(EXIT_FAILURE);
}

static size_t
heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	if (__sanitizer_get_current_allocated_bytes)
		return __sanitizer_get_current_allocated_bytes();
	return heap.uordblks + heap.hblkhd;
}

static size_t
dpdk_blocks(void)
{
	struct rte_malloc_socket_stats stats;
	size_t count = 0;

	for (int node = 0; node < RTE_MAX_NUMA_NODES; node++)
		if (rte_malloc_get_socket_stats(node, &stats) == 0)
			count += stats.alloc_count;
	return count;
}

static size_t
entries_of(const char *path)
{
	DIR *directory = opendir(path);
	size_t count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

/* A sanitizer maps anonymous memory as it pleases, so there only files count. */
static size_t
mapped_bytes(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[BUFSIZ], *rest;
	size_t bytes = 0;

	while (fgets(line, sizeof(line), maps)) {
		size_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);

		if (strchr(line, '/') ||
		    (!strchr(line, '[') && !__sanitizer_get_current_allocated_bytes))
			bytes += end - start;
	}
	fclose(maps);
	return bytes;
}

static const char *const kinds[CENSUS_KINDS] = {"bytes of heap", "blocks of DPDK's heap",
						"descriptors", "threads", "mapped bytes"};

struct census
census_take(void)
{
	return (struct census){{heap_bytes(), dpdk_blocks(), entries_of("/proc/self/fd"),
				entries_of("/proc/self/task"), mapped_bytes()}};
}

bool
census_has_grown(const struct census *before, char *what, size_t size)
{
	struct census now = census_take();

	for (size_t i = 0; i < CENSUS_KINDS; i++) {
		if (now.counts[i] > before->counts[i]) {
			snprintf(what, size, "%zu %s", now.counts[i] - before->counts[i], kinds[i]);
			return true;
		}
	}
	return false;
}
