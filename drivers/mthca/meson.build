# SPDX-License-Identifier: BSD-3-Clause

library_parts += static_library('rnic_mthca',
    files('agent.c', 'command.c', 'dump.c', 'eq.c', 'errors.c', 'firmware.c', 'icm.c', 'memory.c',
          'mthca.c', 'poll.c', 'port.c', 'post.c', 'profile.c', 'queues.c', 'reset.c', 'sizes.c',
          'states.c'),
    # Descriptors are built and read through several views of the same ring memory.
    # Vectorising their few words costs more instructions than it saves.
    c_args: ['-fno-strict-aliasing', '-fno-tree-vectorize', '-fno-tree-slp-vectorize'],
    dependencies: [pmd_dep, vfio_dep, wire_dep],
)
drivers += 'mthca'

# For tests that reach inside the driver.
mthca_dep = declare_dependency(include_directories: '..', compile_args: '-fno-strict-aliasing')
