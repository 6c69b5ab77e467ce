# SPDX-License-Identifier: BSD-3-Clause

rnicdev_lib = static_library('rnic_dev',
    files('args.c', 'connect.c', 'control.c', 'cq.c', 'cq_wait.c', 'dev.c', 'devargs.c', 'dma.c',
          'eal.c', 'endpoint.c', 'event.c', 'explain.c', 'ffi.c', 'listen.c', 'llqp.c',
          'llqp_burst.c', 'mbuf.c', 'memory.c', 'mempool.c',
          'probe.c', 'qp.c', 'qp_info.c', 'qp_state.c', 'srq.c', 'telemetry.c'),
    c_args: '-DRNIC_VERSION="@0@"'.format(meson.project_version()),
    dependencies: base_dep,
)
library_parts += rnicdev_lib

public_headers = files('rnic.h', 'rnic_dpdk.h', 'rnic_mbuf.h')
install_headers(public_headers)
