/* SPDX-License-Identifier: BSD-3-Clause
 * An emulated function's life: its card, its one client, and the turns of its loop.
 */
#include "device.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include <rte_common.h>

const char *
emu_option(const struct emu_dev *dev, const char *name)
{
	const struct emu_option *options = dev->card->options;

	for (unsigned int i = 0; options && options[i].name; i++)
		if (strcmp(options[i].name, name) == 0)
			return dev->options[i];
	return NULL;
}

struct rnic_loop *
emu_loop(struct emu_dev *dev)
{
	return dev->loop;
}

static void
reset_registers(struct emu_dev *dev)
{
	emu_config_reset(&dev->config, &dev->pci);
	dev->intx_asserted = false;
	dev->blind = false;
	memset(dev->msix_table, 0, sizeof(dev->msix_table));
	for (unsigned int i = 0; i < dev->pci.msix.vectors; i++)
		dev->msix_table[i * PCI_MSIX_ENTRY_SIZE + PCI_MSIX_ENTRY_VECTOR_CTRL] =
			PCI_MSIX_ENTRY_CTRL_MASKBIT;
}

void
emu_dev_reset(struct emu_dev *dev)
{
	dev->card->reset(dev->state);
	reset_registers(dev);
}

static void
drop_client(struct emu_dev *dev)
{
	struct emu_client *client = &dev->client;

	if (client->stream.fd < 0)
		return;
	if (client->lost == 0)
		client->lost = -ECONNRESET;
	if (client->lost != -ECONNRESET)
		emu_error(dev, "dropped the client: %s", strerror(-client->lost));
	emu_dev_reset(dev);
	emu_irqs_clear(dev);
	emu_dma_table_remove(&dev->dma, &(struct rnic_span){0, UINT64_MAX});
	rnic_loop_remove(dev->loop, &client->watch);
	rnic_vfu_stream_close(&client->stream);
}

static void
receive(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct emu_client *client = container_of(watch, struct emu_client, watch);
	int ret = client->lost ? client->lost : rnic_vfu_receive(&client->stream, 0);

	if (ret != 0 && ret != -ETIMEDOUT)
		client->lost = ret;
}

static bool
has_live_client(const struct emu_dev *dev)
{
	struct pollfd hangup = {.fd = dev->client.stream.fd, .events = POLLRDHUP};

	return !dev->client.lost && poll(&hangup, 1, 0) <= 0;
}

void
emu_dev_attach(struct emu_dev *dev, int fd)
{
	struct emu_client *client = &dev->client;

	if (has_live_client(dev)) {
		emu_error(dev, "refused a second client");
		close(fd);
		return;
	}
	drop_client(dev);
	*client = (struct emu_client){.watch = {fd, receive}};
	rnic_vfu_stream_open(&client->stream, fd);
	client->stream.receives_while_sending = true;
	client->lost = rnic_loop_add(dev->loop, &client->watch, EPOLLIN);
}

/* Commands that arrive meanwhile, during DMA by message, wait until the card has been polled. */
static void
serve_queued(struct emu_dev *dev)
{
	struct rnic_vfu_stream *stream = &dev->client.stream;
	const struct rnic_vfu_msg *queued;
	size_t count = 0;

	STAILQ_FOREACH(queued, &stream->commands, link)
		count++;
	for (; count > 0 && !dev->client.lost; count--) {
		struct rnic_vfu_msg *msg = rnic_vfu_next(stream, &stream->commands);

		emu_serve(dev, msg);
		rnic_vfu_msg_free(msg);
	}
}

bool
emu_dev_turn(struct emu_dev *dev)
{
	struct emu_client *client = &dev->client;
	bool busy;

	rnic_loop_dispatch(dev->loop);
	serve_queued(dev);
	busy = dev->card->poll && dev->card->poll(dev->state);
	if (!client->lost && !STAILQ_EMPTY(&client->stream.replies))
		client->lost = -EPROTO;
	if (client->lost)
		drop_client(dev);
	return busy || !STAILQ_EMPTY(&client->stream.commands);
}

bool
emu_dev_start(struct emu_dev *dev)
{
	rnic_vfu_stream_open(&dev->client.stream, -1);
	dev->client.lost = -ECONNRESET;
	emu_irqs_init(dev);
	if (rnic_loop_create(&dev->loop) < 0)
		return false;
	dev->state = dev->card->create(dev, &dev->pci);
	if (!dev->state) {
		rnic_loop_destroy(dev->loop);
		return false;
	}
	reset_registers(dev);
	return true;
}

void
emu_dev_stop(struct emu_dev *dev)
{
	drop_client(dev);
	dev->card->destroy(dev->state);
	rnic_loop_destroy(dev->loop);
}
