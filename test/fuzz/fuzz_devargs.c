/* SPDX-License-Identifier: BSD-3-Clause
 * Device arguments, through every getter. No device is opened.
 */
#include <string.h>

#include "devargs.h"
#include "fuzz.h"

static void
read_all(const struct rnic_devargs *args)
{
	static const char *const common[] = {"class", "port", NULL};
	static const char *const own[] = {RNIC_NET_ARG_NAMES, "link", NULL};
	static const char *const links[] = {"shm", "roce", NULL};
	struct rnic_net_conf net = {0};
	unsigned int link = 0;
	uint32_t port = 1;

	FUZZ_CHECK(args->name[0] && strnlen(args->name, sizeof(args->name)) < sizeof(args->name));
	rnic_devargs_check(args, common, own);
	rnic_devargs_uint(args, "port", 1, 4, &port);
	FUZZ_CHECK(port >= 1 && port <= 4);
	rnic_devargs_choice(args, "link", links, &link);
	FUZZ_CHECK(link < 2);
	if (rnic_devargs_net(args, &net) == 0)
		FUZZ_CHECK(net.prefix_len <= 128 && net.vlan < 4095 && net.dscp < 64);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct rnic_devargs args;

	if (rnic_devargs_parse(text, &args) == 0) {
		read_all(&args);
		rnic_devargs_free(&args);
	}
	free(text);
	return 0;
}
