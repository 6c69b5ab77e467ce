/* SPDX-License-Identifier: BSD-3-Clause
 * Each side of vfio-user against a scripted peer, which may be wrong or die.
 */
#include "copy_server.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/pci_regs.h>

#include "vfio/user.h"
#include "vfio/user_version.h"

#define IOVA   0x100000
#define SIZE   0x10000
#define RIGHTS (VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE)
#define CONFIG VFIO_PCI_CONFIG_REGION_INDEX

#define MESSAGE(number, type, ...)                   \
	(&(struct rnic_vfu_out){                     \
		.header.command = RNIC_VFU_##number, \
		.body = &(struct type){__VA_ARGS__}, \
		.body_len = sizeof(struct type),     \
	})
#define MAP(iova, size)   MESSAGE(DMA_MAP, rnic_vfu_dma_map, 32, RIGHTS, 0, iova, size)
#define UNMAP(iova, size) MESSAGE(DMA_UNMAP, rnic_vfu_dma_unmap, 24, 0, iova, size)

static struct rnic_vfu_stream peer;
static uint8_t answer[256]; /* the body of the last reply */

static struct rnic_vfu_out *
with_data(struct rnic_vfu_out *out, const void *data, size_t length)
{
	out->data = data;
	out->data_len = length;
	return out;
}

static struct rnic_vfu_out *
with_fd(struct rnic_vfu_out *out, const int *fd)
{
	out->fd = fd;
	return out;
}

static int
call(struct rnic_vfu_out *command)
{
	struct rnic_vfu_msg *reply;
	int ret = rnic_vfu_send(&peer, command) ?: rnic_vfu_await_reply(&peer);

	if (ret < 0)
		return ret;
	reply = rnic_vfu_next(&peer, &peer.replies);
	ret = rnic_vfu_reply_status(reply, &command->header);
	memcpy(answer, reply->body, RTE_MIN(reply->len, sizeof(answer)));
	rnic_vfu_msg_free(reply);
	return ret;
}

/* NULL once the other side has hung up. */
static struct rnic_vfu_msg *
next_command(void)
{
	while (STAILQ_EMPTY(&peer.commands))
		if (rnic_vfu_receive(&peer, RNIC_VFU_TIMEOUT_MS) < 0)
			return NULL;
	return rnic_vfu_next(&peer, &peer.commands);
}

static void
post_write(uint32_t region, uint64_t offset, uint64_t value, uint32_t size)
{
	struct rnic_vfu_out *out =
		MESSAGE(REGION_WRITE, rnic_vfu_region_access, offset, region, size);

	out->header.flags = RNIC_VFU_NO_REPLY;
	assert_int_equal(rnic_vfu_send(&peer, with_data(out, &value, size)), 0);
}

static uint32_t
read32(uint32_t region, uint64_t offset)
{
	uint32_t value;

	assert_int_equal(call(MESSAGE(REGION_READ, rnic_vfu_region_access, offset, region, 4)), 0);
	memcpy(&value, answer + sizeof(struct rnic_vfu_region_access), sizeof(value));
	return value;
}

static void
reconnect(void)
{
	rnic_vfu_stream_close(&peer);
	rnic_vfu_stream_open(&peer, rnic_vfu_connect(copy_server_path));
	assert_true(peer.fd >= 0);
}

static void
greet(uint16_t pci_command)
{
	reconnect();
	assert_int_equal(call(MESSAGE(VERSION, rnic_vfu_version, 0, 0)), 0);
	post_write(CONFIG, PCI_COMMAND, pci_command, 2);
}

static void
start_copy(uint64_t target, uint64_t source, uint64_t length)
{
	post_write(0, COPY_SOURCE, source, 8);
	post_write(0, COPY_TARGET, target, 8);
	post_write(0, COPY_LENGTH, length, 8);
}

static uint32_t
find_capability(uint8_t id)
{
	uint32_t cap = read32(CONFIG, PCI_CAPABILITY_LIST);

	while (cap != 0 && (uint8_t)read32(CONFIG, cap) != id)
		cap = (uint8_t)read32(CONFIG, cap + PCI_CAP_LIST_NEXT);
	assert_int_not_equal(cap, 0);
	return cap;
}

static int
make_file(void)
{
	int fd = memfd_create("test", MFD_CLOEXEC);

	assert_int_equal(ftruncate(fd, SIZE), 0);
	return fd;
}

static void
server_drops_a_client_that_breaks_framing(void **state __rte_unused)
{
	static const struct rnic_vfu_header headers[] = {
		{.command = RNIC_VFU_DEVICE_RESET, .size = 15},
		{.command = RNIC_VFU_REGION_WRITE, .size = UINT32_MAX},
		{.command = RNIC_VFU_DEVICE_RESET, .size = 16, .flags = 7},
		{.command = RNIC_VFU_DMA_READ, .size = 16, .flags = RNIC_VFU_REPLY},
	};

	for (unsigned int i = 0; i < RTE_DIM(headers); i++) {
		greet(0);
		assert_int_equal(write(peer.fd, &headers[i], 16), 16);
		assert_int_equal(rnic_vfu_await_reply(&peer), -ECONNRESET);
	}
	reconnect();
	assert_int_equal(call(MAP(IOVA, SIZE)), -EINVAL);
	reconnect();
	assert_int_equal(call(MESSAGE(VERSION, rnic_vfu_version, 1, 0)), -ENOTSUP);
	reconnect();
	assert_int_equal(call(with_data(MESSAGE(VERSION, rnic_vfu_version, 0, 0), "{[", 3)),
			 -EINVAL);
	greet(0);
	assert_int_equal(read32(CONFIG, PCI_VENDOR_ID), COPY_DEVICE << 16 | COPY_VENDOR);
	assert_int_equal(read32(CONFIG, PCI_SUBSYSTEM_VENDOR_ID) >> 16, 0x726e);
}

static void
server_refuses_bad_commands_and_goes_on(void **state __rte_unused)
{
	int fd = make_file();

	greet(PCI_COMMAND_MEMORY);
	assert_int_equal(call(&(struct rnic_vfu_out){.header.command = 999}), -ENOTSUP);
	assert_int_equal(call(MESSAGE(DMA_MAP, rnic_vfu_version, 0, 0)), -EINVAL);
	assert_int_equal(call(MAP(IOVA, 0)), -EINVAL);
	assert_int_equal(call(MAP(UINT64_MAX, SIZE)), -EINVAL);
	assert_int_equal(call(with_fd(MAP(IOVA, SIZE + 1), &fd)), -EINVAL);
	assert_int_equal(call(with_fd(MAP(IOVA, SIZE), &fd)), 0);
	assert_int_equal(call(MAP(IOVA + SIZE - 1, SIZE)), -EEXIST);
	assert_int_equal(call(UNMAP(IOVA, SIZE / 2)), -EINVAL);
	assert_int_equal(call(MESSAGE(REGION_READ, rnic_vfu_region_access, 0, 99, 4)), -EINVAL);
	assert_int_equal(call(MESSAGE(REGION_READ, rnic_vfu_region_access, -2, 0, 4)), -EINVAL);
	assert_int_equal(call(MESSAGE(REGION_READ, rnic_vfu_region_access, 0, 0, -1)), -EINVAL);
	assert_int_equal(call(MESSAGE(REGION_WRITE, rnic_vfu_region_access, 0, 0, 4)), -EINVAL);
	assert_int_equal(call(MESSAGE(DEVICE_SET_IRQS, vfio_irq_set, 20, 0x24, 2, 1, -1)), -EINVAL);
	assert_int_equal(call(UNMAP(0, 16 * IOVA)), 0);
	close(fd);
}

static void
server_outlives_a_client_that_fails_during_dma(void **state __rte_unused)
{
	struct rnic_vfu_msg *request;

	for (int dies = 0; dies <= 1; dies++) {
		greet(PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
		assert_int_equal(call(MAP(IOVA, SIZE)), 0);
		start_copy(IOVA, IOVA, 64);
		request = next_command();
		assert_int_equal(request->header.command, RNIC_VFU_DMA_READ);
		if (!dies) {
			rnic_vfu_reply(&peer, &request->header, 0, &(struct rnic_vfu_out){0});
			assert_null(next_command());
		}
		rnic_vfu_msg_free(request);
	}
	greet(PCI_COMMAND_MEMORY);
	assert_int_equal(read32(0, COPY_COUNT), 0);
	assert_null(strstr(copy_server_log(), "fault"));
}

static void
server_dma_spans_maps_and_needs_bus_mastering(void **state __rte_unused)
{
	char text[] = "spanning", copied[sizeof(text)];
	int fds[] = {make_file(), make_file()};

	greet(0);
	assert_int_equal(read32(0, COPY_COUNT), UINT32_MAX);
	assert_contains(copy_server_log(), "memory decoding is off");
	post_write(CONFIG, PCI_COMMAND, PCI_COMMAND_MEMORY, 2);
	assert_int_equal(call(with_fd(MAP(IOVA, SIZE), &fds[0])), 0);
	assert_int_equal(call(with_fd(MAP(IOVA + SIZE, SIZE), &fds[1])), 0);
	assert_int_equal(pwrite(fds[0], text, sizeof(text), 0), sizeof(text));
	start_copy(IOVA + SIZE - 4, IOVA, sizeof(text));
	assert_int_equal(read32(0, COPY_ERROR), EPERM);
	assert_contains(copy_server_log(), "before bus mastering is on");

	post_write(CONFIG, PCI_COMMAND, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER, 2);
	start_copy(IOVA + SIZE - 4, IOVA, sizeof(text));
	assert_int_equal(read32(0, COPY_ERROR), 0);
	assert_int_equal(pread(fds[0], copied, 4, SIZE - 4), 4);
	assert_int_equal(pread(fds[1], copied + 4, sizeof(text) - 4, 0), sizeof(text) - 4);
	assert_string_equal(copied, text);
	close(fds[0]);
	close(fds[1]);
}

static void
server_sizes_bars_serves_vpd_and_resets_on_flr(void **state __rte_unused)
{
	uint32_t vpd, word;

	greet(PCI_COMMAND_MEMORY);
	post_write(CONFIG, PCI_BASE_ADDRESS_0, UINT32_MAX, 4);
	assert_int_equal(read32(CONFIG, PCI_BASE_ADDRESS_0),
			 (uint32_t)-COPY_BAR_SIZE | PCI_BASE_ADDRESS_MEM_TYPE_64);
	vpd = find_capability(PCI_CAP_ID_VPD);
	post_write(CONFIG, vpd + PCI_VPD_ADDR, 4, 2);
	assert_int_equal(read32(CONFIG, vpd) >> 16, PCI_VPD_ADDR_F | 4);
	word = read32(CONFIG, vpd + PCI_VPD_DATA);
	assert_memory_equal(&word, &COPY_VPD[4], sizeof(word));

	post_write(0, COPY_SOURCE, 1, 4);
	post_write(CONFIG, find_capability(PCI_CAP_ID_EXP) + PCI_EXP_DEVCTL, PCI_EXP_DEVCTL_BCR_FLR,
		   2);
	assert_int_equal((uint16_t)read32(CONFIG, PCI_COMMAND), 0);
	post_write(CONFIG, PCI_COMMAND, PCI_COMMAND_MEMORY, 2);
	assert_int_equal(read32(0, COPY_SOURCE), 0);
}

static void
server_fires_intx_once_until_it_is_unmasked(void **state __rte_unused)
{
	const uint32_t trigger = VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD;
	const uint32_t unmask = VFIO_IRQ_SET_ACTION_UNMASK | VFIO_IRQ_SET_DATA_NONE;
	int fd = eventfd(0, EFD_NONBLOCK);
	eventfd_t count = 0;

	greet(PCI_COMMAND_MEMORY);
	assert_int_equal(
		call(with_fd(MESSAGE(DEVICE_SET_IRQS, vfio_irq_set, 20, trigger, 0, 0, 1), &fd)),
		0);
	for (int i = 0; i < 3; i++)
		post_write(0, COPY_PIN, 1, 4);
	assert_int_equal(call(MESSAGE(DEVICE_SET_IRQS, vfio_irq_set, 20, unmask, 0, 0, 1)), 0);
	post_write(0, COPY_PIN, 0, 4);
	assert_int_equal(call(MESSAGE(DEVICE_SET_IRQS, vfio_irq_set, 20, unmask, 0, 0, 1)), 0);
	eventfd_read(fd, &count);
	assert_int_equal(count, 2);
	close(fd);
}

/* A server whose every answer is `size` bytes of `answer`, up to the first DMA map. */
struct script {
	size_t size;
	uint16_t id_error;
	int error;
};

static void *
play_server(void *argument)
{
	const struct script *script = argument;
	struct rnic_vfu_msg *msg;
	bool mapped = false;

	while (!mapped && (msg = next_command())) {
		struct rnic_vfu_out reply = {.body = answer, .body_len = script->size};

		mapped = msg->header.command == RNIC_VFU_DMA_MAP;
		msg->header.id += script->id_error;
		rnic_vfu_reply(&peer, &msg->header, script->error, &reply);
		rnic_vfu_msg_free(msg);
		memset(answer, VFIO_DEVICE_FLAGS_PCI, sizeof(answer));
	}
	return NULL;
}

static int
open_scripted(struct script script, struct rnic_vfio **vfio, void *memory, uint64_t *iova)
{
	pthread_t server;
	int fds[2], ret;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	rnic_vfu_stream_close(&peer);
	rnic_vfu_stream_open(&peer, fds[0]);
	memcpy(answer, "\0\0\0\0{}", sizeof("\0\0\0\0{}"));
	pthread_create(&server, NULL, play_server, &script);
	ret = rnic_vfio_open_socket(fds[1], "scripted", vfio)
		      ?: rnic_vfio_dma_map(*vfio, memory, 1, false, iova);
	pthread_join(server, NULL);
	return ret;
}

static void
client_refuses_wrong_answers(void **state __rte_unused)
{
	struct rnic_vfio *vfio;

	assert_fails(open_scripted((struct script){.size = 2}, &vfio, NULL, NULL), EINVAL,
		     "does not answer as vfio-user");
	assert_fails(open_scripted((struct script){.size = 32, .id_error = 1}, &vfio, NULL, NULL),
		     EPROTO, "does not answer as vfio-user");
	assert_fails(open_scripted((struct script){.error = -99999}, &vfio, NULL, NULL), EIO,
		     "does not answer as vfio-user");
	assert_fails(open_scripted((struct script){.size = 8}, &vfio, NULL, NULL), EPROTO,
		     "no working PCI function");
}

static void
client_keeps_the_server_inside_its_maps(void **state __rte_unused)
{
	const uint64_t page = getpagesize();
	char *memory = aligned_alloc(page, page);
	struct rnic_vfio *vfio = NULL;
	uint64_t iova = 0;

	memcpy(memory, "private", 8);
	assert_int_equal(open_scripted((struct script){.size = 32}, &vfio, memory, &iova), 0);
	assert_int_equal(call(MESSAGE(DMA_READ, rnic_vfu_dma_access, iova, 8)), 0);
	assert_string_equal((char *)answer + sizeof(struct rnic_vfu_dma_access), "private");
	assert_int_equal(call(MESSAGE(DMA_READ, rnic_vfu_dma_access, iova - 1, 8)), -EFAULT);
	assert_int_equal(call(MESSAGE(DMA_READ, rnic_vfu_dma_access, iova + 1, page)), -EFAULT);
	assert_int_equal(call(MESSAGE(DMA_READ, rnic_vfu_dma_access, iova, -1)), -EINVAL);
	assert_int_equal(call(MESSAGE(DMA_WRITE, rnic_vfu_dma_access, iova, 8)), -EINVAL);
	assert_int_equal(call(with_data(MESSAGE(DMA_WRITE, rnic_vfu_dma_access, iova, 1), "x", 1)),
			 -EFAULT);
	assert_int_equal(call(MAP(IOVA, SIZE)), -ENOTSUP);
	assert_string_equal(memory, "private");

	rnic_vfu_reply(&peer, &(struct rnic_vfu_header){0}, 0, &(struct rnic_vfu_out){0});
	assert_int_equal(rnic_vfu_await_reply(&peer), -ECONNRESET);
	rnic_vfio_close(vfio);
	free(memory);
}

static int
teardown(void **state)
{
	rnic_vfu_stream_close(&peer);
	return copy_server_stop(state);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, copy_server_start, teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(server_drops_a_client_that_breaks_framing),
		TEST(server_refuses_bad_commands_and_goes_on),
		TEST(server_outlives_a_client_that_fails_during_dma),
		TEST(server_dma_spans_maps_and_needs_bus_mastering),
		TEST(server_sizes_bars_serves_vpd_and_resets_on_flr),
		TEST(server_fires_intx_once_until_it_is_unmasked),
		TEST(client_refuses_wrong_answers),
		TEST(client_keeps_the_server_inside_its_maps),
	};

	rnic_vfu_stream_open(&peer, -1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
