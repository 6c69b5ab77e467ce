# SPDX-License-Identifier: BSD-3-Clause

engine_sources += files(
    'bell.c', 'channel.c', 'collect.c', 'conn.c', 'direct.c', 'door.c', 'fill.c', 'host.c',
    'lane.c', 'message.c', 'post.c', 'receive.c', 'roster.c', 'route.c', 'serve.c',
    'serve_requests.c', 'slab.c', 'transmit.c', 'window.c', 'worker.c',
)
