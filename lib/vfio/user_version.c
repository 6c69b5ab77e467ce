/* SPDX-License-Identifier: BSD-3-Clause
 * Writes and reads the vfio-user version message.
 */
#include "user_version.h"

#include <errno.h>
#include <string.h>

#include <jansson.h>
#include <rte_common.h>

#define DEFAULT_MAX_FDS 1
#define WIDEST_REGISTER 8

void
rnic_vfu_version_fill(struct rnic_vfu_out *out)
{
	static const struct rnic_vfu_version version = {RNIC_VFU_MAJOR, RNIC_VFU_MINOR};
	static const char json[] =
		"{\"capabilities\":{\"max_msg_fds\":" RTE_STR(RNIC_VFU_MAX_FDS) "}}";

	out->body = &version;
	out->body_len = sizeof(version);
	out->data = json;
	out->data_len = sizeof(json);
}

int
rnic_vfu_version_parse(const void *body, size_t len, struct rnic_vfu_limits *limits)
{
	const struct rnic_vfu_version *version = body;
	const char *text = (const char *)(version + 1);
	json_int_t max_fds = DEFAULT_MAX_FDS, max_data = RNIC_VFU_MAX_DATA;

	if (len < sizeof(*version))
		return -EINVAL;
	if (version->major != RNIC_VFU_MAJOR)
		return -ENOTSUP;
	if (len > sizeof(*version)) {
		json_t *json;
		int ret;

		errno = 0;
		json = json_loadb(text, strnlen(text, len - sizeof(*version)), 0, NULL);
		if (!json && errno == ENOMEM)
			return -ENOMEM;
		ret = json_unpack(json, "{s?{s?I,s?I}}", "capabilities", "max_msg_fds", &max_fds,
				  "max_data_xfer_size", &max_data);
		json_decref(json);
		if (ret != 0 || max_fds < 0 || max_data < WIDEST_REGISTER)
			return -EINVAL;
	}
	limits->max_fds = RTE_MIN(max_fds, RNIC_VFU_MAX_FDS);
	limits->max_data = RTE_ALIGN_FLOOR(RTE_MIN(max_data, RNIC_VFU_MAX_DATA), WIDEST_REGISTER);
	return 0;
}
