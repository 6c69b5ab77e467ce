/* SPDX-License-Identifier: BSD-3-Clause
 * Logging, and each thread's last error.
 */

#include "log.h"

#include <stdarg.h>
#include <stdlib.h>

#include <rte_common.h>

#include "rnic.h"
#include "text.h"

#define MESSAGE_SIZE 768

static __thread char last_error[MESSAGE_SIZE];

RTE_LOG_REGISTER(rnic_log_type, rnic, NOTICE);

/* For programs that start no EAL, and so take no --log-level. */
RTE_INIT(read_log_level)
{
	static const char *const levels[] = {"error", "warning", "notice", "info", "debug", NULL};
	const char *text = getenv("RNIC_LOG");
	int index = text ? rnic_find_word(text, levels) : -1;

	if (index >= 0)
		rte_log_set_level(rnic_log_type, RTE_LOG_ERR + index);
	else if (text && *text)
		RNIC_LOG(WARNING, "RNIC_LOG=%s must be error, warning, notice, info or debug",
			 text);
}

void
rnic_log(uint32_t level, const char *format, ...)
{
	char message[MESSAGE_SIZE];
	va_list args;

	if (!rte_log_can_log(rnic_log_type, level))
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	rte_log(level, rnic_log_type, "rnic: %s\n", message);
}

int
rnic_log_error(int error, const char *format, ...)
{
	char message[MESSAGE_SIZE]; /* an argument may be the last error itself */
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	memcpy(last_error, message, sizeof(last_error));
	RNIC_LOG(ERR, "%s", message);
	return error;
}

const char *
rnic_last_error(void)
{
	return last_error;
}
