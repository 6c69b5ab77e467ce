/* SPDX-License-Identifier: BSD-3-Clause
 * Device arguments.
 */

#include "devargs.h"

#include <ctype.h>
#include <stdlib.h>

#include <rte_kvargs.h>
#include <rte_pci.h>

#include "base/addr.h"
#include "base/log.h"
#include "base/text.h"

#define MAX_TEXT      4096
#define LIST_SIZE     256
#define IPV4_MAPPED   96 /* bits that precede an IPv4 address in its 128-bit form */
#define MAX_VLAN      4094
#define MAX_DSCP      63
#define MIN_IP_MTU    576
#define MAX_JUMBO_MTU 9600

static char *
lower(char *text)
{
	for (char *c = text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return text;
}

static int
parse_name(char *name, struct rnic_devargs *args)
{
	struct rte_pci_addr address;

	if (!*name || strlen(name) >= sizeof(args->name))
		return RNIC_FAIL(EINVAL,
				 "\"%s\" is not a device's name, such as rnic_soft0 or "
				 "0000:01:00.4",
				 name);
	args->is_pci = rte_pci_addr_parse(name, &address) == 0;
	if (args->is_pci)
		rte_pci_device_name(&address, args->name, sizeof(args->name));
	else
		snprintf(args->name, sizeof(args->name), "%s", name);
	return 0;
}

/* Rewrites the settings as rte_kvargs wants them: no spaces, no empty items, keys in lower case. */
static int
tidy_pairs(char *rest, const char *name, char tidy[MAX_TEXT])
{
	size_t used = 0;

	tidy[0] = '\0';
	while (rest) {
		char *value = rnic_trim(strsep(&rest, ","));
		char *key;

		if (!*value)
			continue;
		key = lower(rnic_trim(strsep(&value, "=")));
		value = value ? rnic_trim(value) : NULL;
		if (!*key || !value || !*value)
			return RNIC_FAIL(EINVAL, "%s: \"%s\" must have the form key=value", name,
					 *key ? key : value);
		used += snprintf(tidy + used, MAX_TEXT - used, "%s%s=%s", used ? "," : "", key,
				 value);
	}
	return 0;
}

int
rnic_devargs_parse(const char *text, struct rnic_devargs *args)
{
	char copy[MAX_TEXT], tidy[MAX_TEXT], *rest = copy;
	int ret;

	*args = (struct rnic_devargs){0};
	if (!text || snprintf(copy, sizeof(copy), "%s", text) >= MAX_TEXT)
		return RNIC_FAIL(EINVAL, "device arguments are missing, or longer than %d bytes",
				 MAX_TEXT - 1);
	ret = parse_name(lower(rnic_trim(strsep(&rest, ","))), args);
	if (ret == 0)
		ret = tidy_pairs(rest, args->name, tidy);
	if (ret < 0)
		return ret;
	errno = 0;
	args->pairs = rte_kvargs_parse(tidy, NULL);
	if (!args->pairs && errno == ENOMEM)
		return RNIC_FAIL(ENOMEM, "%s: out of memory for its arguments", args->name);
	if (!args->pairs)
		return RNIC_FAIL(EINVAL, "%s: \"%s\" has too many settings, or an open bracket",
				 args->name, tidy);
	return 0;
}

void
rnic_devargs_free(struct rnic_devargs *args)
{
	rte_kvargs_free(args->pairs);
	args->pairs = NULL;
}

int
rnic_devargs_check(const struct rnic_devargs *args, const char *const *common,
		   const char *const *own)
{
	for (unsigned int i = 0; i < args->pairs->count; i++) {
		const char *key = args->pairs->pairs[i].key;
		char known[LIST_SIZE] = "";

		if (rte_kvargs_count(args->pairs, key) > 1)
			return RNIC_FAIL(EINVAL, "%s: %s= is given twice", args->name, key);
		if (rnic_find_word(key, common) >= 0 || rnic_find_word(key, own) >= 0)
			continue;
		rnic_append_words(known, sizeof(known), own);
		return RNIC_FAIL(EINVAL, "%s: unknown device argument \"%s\"; this device takes %s",
				 args->name, key, rnic_append_words(known, sizeof(known), common));
	}
	return 0;
}

const char *
rnic_devargs_text(const struct rnic_devargs *args, const char *key)
{
	return rte_kvargs_get(args->pairs, key);
}

int
rnic_devargs_uint(const struct rnic_devargs *args, const char *key, uint32_t min, uint32_t max,
		  uint32_t *value)
{
	const char *text = rnic_devargs_text(args, key);
	uint64_t number;

	if (!text)
		return 0;
	if (!rnic_parse_number(text, &number) || number < min || number > max)
		return RNIC_FAIL(EINVAL, "%s: %s=%s must be a number from %u to %u", args->name,
				 key, text, min, max);
	*value = (uint32_t)number;
	return 0;
}

int
rnic_devargs_choice(const struct rnic_devargs *args, const char *key, const char *const *choices,
		    unsigned int *index)
{
	const char *text = rnic_devargs_text(args, key);
	char known[LIST_SIZE] = "";
	int found;

	if (!text)
		return 0;
	found = rnic_find_word(text, choices);
	if (found < 0)
		return RNIC_FAIL(EINVAL, "%s: %s=%s must be one of: %s", args->name, key, text,
				 rnic_append_words(known, sizeof(known), choices));
	*index = found;
	return 0;
}

/* Reads "ADDRESS" or, where `prefix_len` is not NULL, "ADDRESS/BITS" too. */
static bool
parse_host(const char *text, struct rnic_addr *addr, unsigned int *prefix_len)
{
	char copy[MAX_TEXT], *bits_text = copy;
	unsigned int skipped;
	uint64_t bits;

	snprintf(copy, sizeof(copy), "%s", text);
	if (!rnic_addr_read(strsep(&bits_text, "/"), addr) || addr->port || rnic_addr_is_any(addr))
		return false;
	if (!prefix_len)
		return !bits_text;
	skipped = rnic_addr_is_ipv4(addr) ? IPV4_MAPPED : 0;
	bits = skipped ? 24 : 64;
	if (bits_text && (!rnic_parse_number(bits_text, &bits) || bits > 128 - skipped))
		return false;
	*prefix_len = skipped + bits;
	return true;
}

static int
parse_gateway(const struct rnic_devargs *args, struct rnic_net_conf *conf)
{
	const char *text = rnic_devargs_text(args, "gateway");
	bool link_local;

	if (!text)
		return 0;
	if (!parse_host(text, &conf->gateway, NULL))
		return RNIC_FAIL(EINVAL, "%s: gateway=%s must be an address, such as 192.0.2.254",
				 args->name, text);
	link_local = !rnic_addr_is_ipv4(&conf->ip) && conf->gateway.ip[0] == 0xfe &&
		     (conf->gateway.ip[1] & 0xc0) == 0x80;
	if (!link_local && !rnic_addr_same_subnet(&conf->ip, &conf->gateway, conf->prefix_len))
		return RNIC_FAIL(EINVAL, "%s: gateway=%s must be in the subnet of ip=%s",
				 args->name, text, rnic_devargs_text(args, "ip"));
	conf->has_gateway = true;
	return 0;
}

int
rnic_devargs_net(const struct rnic_devargs *args, struct rnic_net_conf *conf)
{
	const char *ip = rnic_devargs_text(args, "ip");

	*conf = (struct rnic_net_conf){0};
	if (!ip)
		return RNIC_FAIL(EINVAL,
				 "%s needs an address of its own: add one, as in ip=192.0.2.1/24",
				 args->name);
	if (!parse_host(ip, &conf->ip, &conf->prefix_len))
		return RNIC_FAIL(EINVAL,
				 "%s: ip=%s must be an address and a prefix length, such as "
				 "192.0.2.1/24",
				 args->name, ip);
	return parse_gateway(args, conf)
		       ?: rnic_devargs_uint(args, "vlan", 0, MAX_VLAN, &conf->vlan)
		       ?: rnic_devargs_uint(args, "mtu", MIN_IP_MTU, MAX_JUMBO_MTU, &conf->mtu)
		       ?: rnic_devargs_uint(args, "dscp", 0, MAX_DSCP, &conf->dscp);
}
