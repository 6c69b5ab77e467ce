/* SPDX-License-Identifier: BSD-3-Clause
 * A stand-in for the kernel's uverbs, so that an unmodified provider runs with no card.
 *
 * libibverbs finds a made-up sysfs tree, whose device node is /dev/null. That takes no ioctl, so
 * the library falls back to commands by write(). The functions here replace libc's to catch those.
 */

#undef _FILE_OFFSET_BITS /* which would rename them */
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#include <rte_common.h>

#include "cost.h"

#define DEVICE_NODE "/dev/infiniband/uverbs0"
#define PAGE        4096
#define MAX_OBJECTS 65536

struct ibv_pd *cost_vendor_pd;

static const struct cost_card *card;
static char sysfs[PATH_MAX / 2];
static int device_fd = -1;

void
cost_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

void *
cost_pages(size_t size)
{
	void *memory = aligned_alloc(PAGE, RTE_ALIGN_CEIL(size, PAGE));

	if (!memory)
		cost_fail("no memory");
	return memset(memory, 0, size);
}

static void
put_file(const char *name, const char *text)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/class/%s", sysfs, name);
	for (char *slash = path + strlen(sysfs); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, S_IRWXU);
		*slash = '/';
	}
	file = fopen(path, "we");
	if (!file || fprintf(file, "%s\n", text) < 0 || fclose(file) != 0)
		cost_fail("cannot write %s: %m", path);
}

static int
remove_entry(const char *path, const struct stat *status __rte_unused, int kind __rte_unused,
	     struct FTW *place __rte_unused)
{
	return remove(path);
}

static void
remove_sysfs(void)
{
	nftw(sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void
make_sysfs(void)
{
	char abi[16];

	snprintf(sysfs, sizeof(sysfs), "%s/rnic-cost-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(sysfs))
		cost_fail("cannot make %s: %m", sysfs);
	atexit(remove_sysfs);
	snprintf(abi, sizeof(abi), "%d", card->abi_version);
	put_file("infiniband_verbs/abi_version", RTE_STR(IB_USER_VERBS_ABI_VERSION));
	put_file("infiniband_verbs/uverbs0/ibdev", "card0");
	put_file("infiniband_verbs/uverbs0/dev", "1:3");
	put_file("infiniband_verbs/uverbs0/abi_version", abi);
	put_file("infiniband/card0/node_type", "1: CA");
	put_file("infiniband/card0/device/modalias", card->modalias);
	put_file("infiniband/card0/ports/1/gids/0", "fe80:0000:0000:0000:0000:0000:0000:0001");
	setenv("SYSFS_PATH", sysfs, 1);
}

void
cost_open_vendor(const struct cost_card *chosen)
{
	struct ibv_context *context;
	struct ibv_device **list;

	card = chosen;
	make_sysfs();
	list = ibv_get_device_list(NULL);
	context = list && list[0] ? ibv_open_device(list[0]) : NULL;
	cost_vendor_pd = context ? ibv_alloc_pd(context) : NULL;
	if (!cost_vendor_pd)
		cost_fail("libibverbs has no provider for the card; install ibverbs-providers");
}

/* The core's part of an answer. A request starts with the address of its response. */
static int
run_command(const struct ib_uverbs_cmd_hdr *header)
{
	const void *request = header + 1;
	void *response = NULL;

	if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		return EOPNOTSUPP;
	if (header->out_words) {
		response = (void *)(uintptr_t) * (const uint64_t *)request;
		memset(response, 0, header->out_words * sizeof(uint32_t));
	}
	if (response && header->command == IB_USER_VERBS_CMD_GET_CONTEXT) {
		*(struct ib_uverbs_get_context_resp *)response =
			(struct ib_uverbs_get_context_resp){dup(device_fd), 1};
	} else if (response && header->command == IB_USER_VERBS_CMD_QUERY_DEVICE) {
		struct ib_uverbs_query_device_resp *device = response;

		device->max_mr = device->max_qp = device->max_cq = MAX_OBJECTS;
		device->phys_port_cnt = 1;
	} else if (response && header->command == IB_USER_VERBS_CMD_CREATE_CQ) {
		((struct ib_uverbs_create_cq_resp *)response)->cqe =
			((const struct ib_uverbs_create_cq *)request)->cqe;
	} else if (response && header->command == IB_USER_VERBS_CMD_CREATE_QP) {
		const struct ib_uverbs_create_qp *asked = request;

		*(struct ib_uverbs_create_qp_resp *)response =
			(struct ib_uverbs_create_qp_resp){0,
							  0,
							  asked->max_send_wr,
							  asked->max_recv_wr,
							  asked->max_send_sge,
							  asked->max_recv_sge,
							  asked->max_inline_data};
	}
	card->answer(header->command, request, response);
	return 0;
}

static const char *
redirect(const char *path)
{
	return strcmp(path, DEVICE_NODE) == 0 ? "/dev/null" : path;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */

ssize_t
write(int fd, const void *data, size_t size)
{
	if (fd != device_fd)
		return syscall(SYS_write, fd, data, size);
	errno = run_command(data);
	return errno ? -1 : (ssize_t)size;
}

void *
mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
	if (fd >= 0 && fd == device_fd)
		return card->map(offset, length);
	return (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);
}

int
open(const char *path, int flags, ...)
{
	mode_t mode = 0;
	va_list args;
	int fd;

	va_start(args, flags);
	if (flags & O_CREAT)
		mode = va_arg(args, mode_t);
	va_end(args);
	fd = openat(AT_FDCWD, redirect(path), flags, mode);
	if (redirect(path) != path)
		device_fd = fd;
	return fd;
}

int
stat(const char *path, struct stat *status)
{
	return fstatat(AT_FDCWD, redirect(path), status, 0);
}

/* Without netlink, libibverbs cannot learn of the machine's real devices. */
int
socket(int domain __rte_unused, int type __rte_unused, int protocol __rte_unused)
{
	errno = EAFNOSUPPORT;
	return -1;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
