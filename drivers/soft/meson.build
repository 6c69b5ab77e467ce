# SPDX-License-Identifier: BSD-3-Clause

soft_sources = files('cq.c', 'dev.c', 'gate.c', 'progress.c', 'qp.c', 'srq.c')
soft_sources += files('iwarp.c', 'iwarp_connect.c', 'iwarp_listen.c', 'iwarp_socket.c')
soft_sources += files('roce.c', 'roce_connect.c', 'roce_control.c', 'roce_memif.c', 'roce_port.c',
                      'roce_progress.c', 'roce_rx.c', 'roce_tx.c')
soft_sources += files('shm.c', 'shm_attempt.c', 'shm_connect.c', 'shm_listen.c')

# ThreadSanitizer can see DPDK's spinlocks and rings only as atomics, not as x86's assembly.
soft_args = ['-DRTE_FORCE_INTRINSICS', '-DRTE_USE_C11_MEM_MODEL']
soft_lib = static_library('rnic_soft', soft_sources,
    c_args: get_option('b_sanitize') == 'thread' ? soft_args : [],
    dependencies: engine_dep,
)
library_parts += soft_lib
drivers += 'soft'
