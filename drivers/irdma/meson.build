# SPDX-License-Identifier: BSD-3-Clause

library_parts += static_library('rnic_irdma',
    files('cqp.c', 'dump.c', 'engine.c', 'events.c', 'hmc.c', 'ice.c', 'ice_adminq.c', 'ice_ddp.c',
          'ice_function.c', 'ice_lan.c', 'ice_port.c', 'ice_sched.c', 'ice_switch.c', 'mr.c',
          'poll.c', 'post.c', 'queues.c', 'roce.c', 'roce_address.c', 'roce_gsi.c', 'roce_qp.c',
          'sizes.c'),
    # Vectorising the few words of a WQE costs more instructions than it saves.
    c_args: ['-fno-tree-vectorize', '-fno-tree-slp-vectorize'],
    dependencies: [cm_dep, pmd_dep, vfio_dep],
)
drivers += 'irdma'

# For tests that reach inside the driver.
irdma_dep = declare_dependency(include_directories: '..')
