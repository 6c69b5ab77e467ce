# SPDX-License-Identifier: BSD-3-Clause

library_parts += static_library('rnic_cxgb4',
    files('active.c', 'bar2.c', 'close.c', 'cold.c', 'conn.c', 'cxgb4.c', 'dump.c', 'egress.c',
          'errors.c', 'firmware.c', 'ingress.c', 'l2t.c', 'mbox.c', 'messages.c', 'mr.c',
          'passive.c', 'poll.c', 'port.c', 'post.c', 'queues.c', 'sizes.c', 'stream.c', 'tcp.c'),
    # Descriptors are built and read through several views of the same ring memory.
    # Vectorising their few words costs more instructions than it saves.
    c_args: ['-fno-strict-aliasing', '-fno-tree-vectorize', '-fno-tree-slp-vectorize'],
    dependencies: [cm_dep, engine_dep, pmd_dep, vfio_dep],
)
drivers += 'cxgb4'

# For tests that reach inside the driver.
cxgb4_dep = declare_dependency(include_directories: '..', compile_args: '-fno-strict-aliasing')
