/* SPDX-License-Identifier: BSD-3-Clause
 * The server's side of an emulated function. Cards see only card.h.
 */
#ifndef RNIC_EMU_DEVICE_H
#define RNIC_EMU_DEVICE_H

#include <signal.h>
#include <stdio.h>

#include "base/loop.h"
#include "card.h"
#include "config_space.h"
#include "dma_table.h"
#include "vfio/user_version.h"

/* The eventfds of one kind of interrupt. */
struct emu_irqs {
	bool enabled;
	int fd[EMU_MAX_MSIX]; /* -1 where none is set */
};

struct emu_client {
	struct rnic_vfu_stream stream; /* its fd is -1 with no client */
	struct rnic_watch watch;
	struct rnic_vfu_limits limits;
	bool greeted;
	uint16_t next_id;
	volatile sig_atomic_t lost; /* a negative errno: the next turn drops the client */
};

struct emu_dev {
	/* Set before emu_dev_start(). The rest is zero. */
	const struct emu_card *card;
	const char *options[EMU_MAX_OPTIONS]; /* in the order of card->options */
	FILE *log;
	FILE *trace; /* or NULL */

	void *state;
	struct rnic_loop *loop;
	struct emu_pci pci;
	struct emu_config config;
	struct emu_client client;
	struct emu_dma_table dma;
	struct emu_irqs irqs[VFIO_PCI_MSIX_IRQ_INDEX + 1];
	bool intx_asserted, intx_masked;
	uint8_t msix_table[EMU_MAX_MSIX * PCI_MSIX_ENTRY_SIZE];
	uint64_t faults;
	bool blind; /* its last DMA was refused, because the driver had withdrawn bus mastering */
};

/* device.c */

/* Creates the loop and the card. Returns false after saying why it could not. */
bool emu_dev_start(struct emu_dev *dev);
void emu_dev_stop(struct emu_dev *dev);
void emu_dev_reset(struct emu_dev *dev);

/* Takes over a connected socket, or closes it if the card has a client that is still there. */
void emu_dev_attach(struct emu_dev *dev, int fd);

/* Does what is due, and waits only for DMA. Returns false if the caller may sleep on the loop. */
bool emu_dev_turn(struct emu_dev *dev);

/* commands.c: does what a message asks, and answers it. */
void emu_serve(struct emu_dev *dev, struct rnic_vfu_msg *msg);

/* regions.c */

uint64_t emu_region_size(const struct emu_dev *dev, uint32_t region);
/* Reads into `data` or writes from it. Returns 0, or -EINVAL outside the region. */
int emu_region_access(struct emu_dev *dev, const struct rnic_vfu_region_access *access,
		      uint8_t *data, bool write);

/* irq.c */

void emu_irqs_init(struct emu_dev *dev);
void emu_irqs_clear(struct emu_dev *dev);
uint32_t emu_irq_count(const struct emu_dev *dev, uint32_t index);
int emu_irqs_set(struct emu_dev *dev, const struct vfio_irq_set *set, struct rnic_vfu_fds *fds);

#endif
