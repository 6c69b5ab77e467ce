/* SPDX-License-Identifier: BSD-3-Clause
 * Device arguments: "NAME,key=value,...", in any letter case and with any spaces.
 *
 * A getter leaves its output alone when the key is absent, so set the default first. It returns 0,
 * or -EINVAL with a message that says what was expected.
 */

#ifndef RNIC_DEVARGS_H
#define RNIC_DEVARGS_H

#include <stdbool.h>

#include "rnic.h"

struct rte_kvargs;

struct rnic_devargs {
	char name[RNIC_NAME_SIZE]; /* in lower case; a PCI address has its domain */
	bool is_pci;
	struct rte_kvargs *pairs;
};

/* The settings of a device that has its own place on an Ethernet. */
struct rnic_net_conf {
	struct rnic_addr ip;
	unsigned int prefix_len; /* of the 128-bit form: an IPv4 /24 is 120 */
	struct rnic_addr gateway;
	bool has_gateway;
	uint32_t vlan; /* 0 for none */
	uint32_t mtu;  /* 0 if not given */
	uint32_t dscp;
};

/* For a driver's `arg_names`: what rnic_devargs_net() reads. */
#define RNIC_NET_ARG_NAMES "ip", "gateway", "vlan", "mtu", "dscp"

int rnic_devargs_parse(const char *text, struct rnic_devargs *args);
void rnic_devargs_free(struct rnic_devargs *args);

/* Refuses a key that is in neither list. Each list ends with NULL. */
int rnic_devargs_check(const struct rnic_devargs *args, const char *const *common,
		       const char *const *own);

/* The value as it was typed, less surrounding spaces; NULL if the key is absent. */
const char *rnic_devargs_text(const struct rnic_devargs *args, const char *key);

int rnic_devargs_uint(const struct rnic_devargs *args, const char *key, uint32_t min, uint32_t max,
		      uint32_t *value);

/* Stores the value's index in `choices`, which ends with NULL. */
int rnic_devargs_choice(const struct rnic_devargs *args, const char *key,
			const char *const *choices, unsigned int *index);

/* Requires ip=. Without a prefix length, that is /24 for IPv4 and /64 for IPv6. */
int rnic_devargs_net(const struct rnic_devargs *args, struct rnic_net_conf *conf);

#endif
