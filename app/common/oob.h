/* SPDX-License-Identifier: BSD-3-Clause
 * A TCP connection over which two programs swap endpoints, for QPs that connect out of band.
 *
 * An address is what rnic_addr_parse() reads; with no IP address it is loopback. Functions return
 * a negative errno and print nothing. A wait ends with -ETIMEDOUT at its `deadline`, and with
 * -EINTR once app_interrupted().
 */

#ifndef APP_OOB_H
#define APP_OOB_H

#include <stddef.h>
#include <stdint.h>

#include <rnic.h>

#define APP_ENDPOINT_SIZE 28

/* These return a descriptor. Listening stores the address and port that it got. */
int app_oob_listen(const char *address, struct rnic_addr *bound);
int app_oob_accept(int listener, uint64_t deadline);
int app_oob_connect(const char *address, uint64_t deadline);

/* Waits for poll()'s `events`. */
int app_oob_wait(int fd, short events, uint64_t deadline);

/* These move all of the bytes. A peer that has closed gives -ECONNRESET. */
int app_oob_write(int fd, const void *bytes, size_t length, uint64_t deadline);
int app_oob_read(int fd, void *bytes, size_t length, uint64_t deadline);

void app_endpoint_encode(const struct rnic_endpoint *endpoint, uint8_t bytes[APP_ENDPOINT_SIZE]);
struct rnic_endpoint app_endpoint_decode(const uint8_t bytes[APP_ENDPOINT_SIZE]);

#endif
