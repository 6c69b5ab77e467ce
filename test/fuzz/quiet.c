/* SPDX-License-Identifier: BSD-3-Clause
 * Keeps the library's messages, which are still formatted, out of a fuzzer's output.
 */
#include <rte_common.h>
#include <rte_log.h>

RTE_INIT(discard_log)
{
	rte_openlog_stream(fopen("/dev/null", "we"));
}
