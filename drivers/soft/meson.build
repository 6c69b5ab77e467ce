# SPDX-License-Identifier: BSD-3-Clause

soft_sources = files('cq.c', 'dev.c', 'gate.c', 'progress.c', 'qp.c', 'srq.c')
soft_sources += files('iwarp.c', 'iwarp_connect.c', 'iwarp_listen.c', 'iwarp_socket.c')

library_parts += static_library('rnic_soft', soft_sources, dependencies: engine_dep)
drivers += 'soft'
