/* SPDX-License-Identifier: BSD-3-Clause
 * The vfio-user client against any server, which must not change what it may only read.
 */
#include <string.h>
#include <unistd.h>

#include "vfio/user.h"
#include "vfu_script.h"

static void
drive(struct rnic_vfio *vfio, uint8_t *read_only, uint8_t *writable, size_t page)
{
	struct rnic_bar bar;
	uint64_t iova;
	int eventfds[2];

	rnic_vfio_dma_map(vfio, read_only, page, false, &iova);
	if (rnic_vfio_dma_map(vfio, writable, page, true, &iova) < 0)
		return;
	if (rnic_vfio_bar(vfio, 0, &bar) == 0)
		rnic_bar_write64(&bar, 0, rnic_bar_read32(&bar, 0));
	rnic_vfio_msix_enable(vfio, RTE_DIM(eventfds), eventfds);
	rnic_vfio_dma_unmap(vfio, iova, page);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t page = getpagesize();
	uint8_t *read_only = aligned_alloc(page, page), *writable = aligned_alloc(page, page);
	struct vfu_script script;
	struct rnic_vfio *vfio;

	FUZZ_CHECK(read_only && writable);
	memset(read_only, 0, page);
	if (rnic_vfio_open_socket(vfu_script_start(&script, data, size), "fuzz", &vfio) == 0) {
		drive(vfio, read_only, writable, page);
		rnic_vfio_close(vfio);
	}
	vfu_script_finish(&script);
	FUZZ_CHECK(read_only[0] == 0 && memcmp(read_only, read_only + 1, page - 1) == 0);
	free(read_only);
	free(writable);
	return 0;
}
