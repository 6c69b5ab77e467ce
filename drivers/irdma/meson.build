# SPDX-License-Identifier: BSD-3-Clause

library_parts += static_library('rnic_irdma',
    files('address.c', 'adminq.c', 'context.c', 'cqp.c', 'dump.c', 'engine.c', 'events.c',
          'function.c', 'hmc.c', 'i40e.c', 'i40e_lan.c', 'i40e_switch.c', 'ice.c', 'ice_ddp.c',
          'ice_lan.c', 'ice_port.c', 'ice_sched.c', 'ice_switch.c', 'irdma.c', 'iwarp.c',
          'iwarp_close.c', 'iwarp_filter.c', 'iwarp_frames.c', 'iwarp_qp.c', 'iwarp_raw.c',
          'iwarp_terminate.c', 'lan.c', 'mr.c', 'poll.c', 'post.c', 'queues.c', 'reassembly.c',
          'roce.c', 'roce_ah.c', 'roce_gsi.c', 'roce_qp.c', 'sizes.c'),
    # Vectorising the few words of a WQE costs more instructions than it saves.
    c_args: ['-fno-tree-vectorize', '-fno-tree-slp-vectorize'],
    dependencies: [cm_dep, pmd_dep, vfio_dep],
)
drivers += 'irdma'

# For tests that reach inside the driver.
irdma_dep = declare_dependency(include_directories: '..')
