/* SPDX-License-Identifier: BSD-3-Clause
 * The emulator's server against any client. It must end with nothing left of that client.
 */
#include "../unit/copy_card.h"
#include "device.h"
#include "vfu_script.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct emu_dev dev = {.card = &copy_card};
	struct vfu_script script;

	if (!dev.log) {
		dev.log = fopen("/dev/null", "we");
		FUZZ_CHECK(dev.log && emu_dev_start(&dev));
	}
	dev.faults = 0;
	emu_dev_attach(&dev, vfu_script_start(&script, data, size));
	while (dev.client.stream.fd >= 0)
		if (!emu_dev_turn(&dev) && dev.client.stream.fd >= 0)
			rnic_loop_sleep(dev.loop, RNIC_NEVER);
	vfu_script_finish(&script);
	FUZZ_CHECK(dev.dma.maps.count == 0 && !dev.dma.files);
	FUZZ_CHECK(emu_irq_mode(&dev) == EMU_IRQ_NONE);
	return 0;
}
