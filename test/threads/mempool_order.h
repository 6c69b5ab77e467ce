/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_MEMPOOL_ORDER_H
#define TEST_MEMPOOL_ORDER_H

/* Once the EAL runs. Shows ThreadSanitizer that an mbuf is freed before it is allocated again. */
void show_mempool_order(void);

#endif
