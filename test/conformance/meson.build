# SPDX-License-Identifier: BSD-3-Clause

programs += executable('rnic-selftest',
    files('connections.c', 'ends.c', 'main.c', 'objects.c', 'options.c', 'report.c', 'suite.c',
          'traffic.c'),
    files('cases/atomic.c', 'cases/close.c', 'cases/connect.c', 'cases/depth.c', 'cases/device.c',
          'cases/endpoint.c', 'cases/error.c', 'cases/low_latency.c',
          'cases/memory.c', 'cases/order.c',
          'cases/protection.c', 'cases/queue.c', 'cases/random.c', 'cases/srq.c',
          'cases/transfer.c', 'cases/unreliable.c', 'cases/wakeup.c'),
    dependencies: [app_common_dep, jansson],
    # The cases only wait for devices, and build much faster so.
    override_options: ['optimization=1'],
    install: true,
)
