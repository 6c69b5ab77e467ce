/* SPDX-License-Identifier: BSD-3-Clause
 * What the vfio-user server and an emulated card offer each other.
 *
 * The server owns the socket, config space, the MSI-X table, the DMA table and the event
 * loop. A card owns what lies behind its BARs. Everything runs on the loop's one thread, and
 * no call that a card makes into the server calls the card back.
 */
#ifndef RNIC_EMU_CARD_H
#define RNIC_EMU_CARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EMU_BARS        6
#define EMU_MAX_MSIX    2048
#define EMU_MAX_OPTIONS 32

#define EMU_PRINTF(fmt) __attribute__((format(printf, fmt, (fmt) + 1)))

struct rnic_loop;

/* The server's side of one PCI function. */
struct emu_dev;

/* A memory BAR. Every access is trapped. A 64-bit BAR also takes the next slot. */
struct emu_bar {
	uint64_t size; /* a power of two, or 0 for none */
	bool is_64bit;
	bool prefetchable;
};

/* What config space shows. A capability whose fields are zero is absent. */
struct emu_pci {
	uint16_t vendor, device;
	uint16_t subsystem_vendor;
	uint32_t class_code; /* 0x020000 is Ethernet */
	uint8_t revision;
	struct emu_bar bar[EMU_BARS];

	bool intx;           /* pin A */
	uint8_t msi_vectors; /* a power of two, up to 32 */
	struct {
		uint16_t vectors;
		uint8_t bar;
		uint32_t table_offset, pba_offset; /* the server answers for both ranges */
	} msix;
	bool express; /* a PCI Express v2 endpoint, with 4 KiB of config space */
	bool flr;
	uint8_t link_gen, link_width; /* 0 means generation 3, x8 */
	uint64_t serial_number;       /* the Device Serial Number capability */
	const uint8_t *vpd;           /* read-only, and alive until destroy() */
	size_t vpd_size;              /* up to 32 KiB; the rest reads as zero */
};

/* A long option of "rnic-emu CARD". */
struct emu_option {
	const char *name;     /* without the dashes */
	const char *argument; /* its name in --help, or NULL for a flag */
	const char *help;
};

struct emu_card {
	const char *name;
	const char *summary;              /* one line for --help */
	const struct emu_option *options; /* ends with a NULL name; may be NULL */

	/*
	 * Makes a card in its power-on state and fills in the zeroed *pci. Returns the state that
	 * the other calls get, or NULL after emu_error().
	 */
	void *(*create)(struct emu_dev *dev, struct emu_pci *pci);
	void (*destroy)(void *card);

	/* Back to power-on, with no DMA: on FLR, on a reset command and when the client leaves. */
	void (*reset)(void *card);

	/*
	 * One access of 1, 2, 4 or 8 bytes, naturally aligned and inside the BAR. The value is the
	 * bytes read as a little-endian number. Longer accesses arrive in ascending pieces.
	 */
	uint64_t (*bar_read)(void *card, unsigned int bar, uint64_t offset, unsigned int size);
	void (*bar_write)(void *card, unsigned int bar, uint64_t offset, unsigned int size,
			  uint64_t value);

	/*
	 * Optional. Runs after each turn of the loop, so once for a batch of doorbells. Returns
	 * true if it has more to do at once; otherwise the server sleeps until the next event.
	 */
	bool (*poll)(void *card);

	/* Optional. This range is about to go: drop any pointer kept from emu_dma_pointer(). */
	void (*dma_unmap)(void *card, uint64_t iova, uint64_t size);
};

/* The cards that rnic-emu offers, ending with NULL. */
extern const struct emu_card *const emu_cards[];

/* The option's last value, "" for a flag that was given, or NULL. Valid until exit. */
const char *emu_option(const struct emu_dev *dev, const char *name);

/* The loop on which the card watches its own descriptors and timers. */
struct rnic_loop *emu_loop(struct emu_dev *dev);

/*
 * DMA. A range may span map entries, and memory that came with no descriptor is reached by
 * message, which blocks until the client answers. Each returns 0 or:
 *
 *   -EFAULT      part of the range is unmapped or forbids the access; reported as a fault
 *   -EPERM       bus mastering is off; a fault unless the driver had it on and withdrew it
 *   -ECONNRESET  the client is gone, and reset() follows
 *
 * A failed read leaves zeros. The driver sees writes in the order of the calls, and the last
 * aligned 8 bytes of a write land last and whole, which is where descriptors keep a valid bit.
 */
int emu_dma_read(struct emu_dev *dev, uint64_t iova, void *buf, size_t len);
int emu_dma_write(struct emu_dev *dev, uint64_t iova, const void *buf, size_t len);

/*
 * The memory at iova, in place. *len is cut to the part that is contiguous here. NULL, with no
 * fault, means "use emu_dma_read() or emu_dma_write()". The pointer lasts until the card
 * returns to the loop or, if it has dma_unmap(), until that or reset() is called.
 */
void *emu_dma_pointer(struct emu_dev *dev, uint64_t iova, size_t *len, bool write);

enum emu_irq_mode {
	EMU_IRQ_NONE,
	EMU_IRQ_INTX,
	EMU_IRQ_MSI,
	EMU_IRQ_MSIX,
};

/* The kind of interrupt that the driver has set up. */
enum emu_irq_mode emu_irq_mode(const struct emu_dev *dev);

/* Sends an MSI-X or MSI vector, after all earlier DMA. One that is not set up is dropped. */
void emu_irq_raise(struct emu_dev *dev, unsigned int vector);

/* Sets the level of pin A. */
void emu_intx_set(struct emu_dev *dev, bool asserted);

/*
 * The driver did what silicon would not forgive. Prints "rnic-emu: CARD: fault: ..." on
 * standard error and makes the exit status 3. The card goes on as the chip would.
 */
void emu_fault(struct emu_dev *dev, const char *format, ...) EMU_PRINTF(2);

/* Trouble that is not the driver's doing, such as a bad option or no memory. */
void emu_error(struct emu_dev *dev, const char *format, ...) EMU_PRINTF(2);

/* A card has no way to tell its driver that memory ran out, so these end the process then. */
void emu_out_of_memory(struct emu_dev *dev) __attribute__((noreturn));
void *emu_alloc(struct emu_dev *dev, size_t size); /* zeroed; for free() */

/* One line of --trace output, as given. Test emu_tracing() before any costly decoding. */
void emu_trace(struct emu_dev *dev, const char *format, ...) EMU_PRINTF(2);
bool emu_tracing(const struct emu_dev *dev);

#endif
