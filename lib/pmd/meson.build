# SPDX-License-Identifier: BSD-3-Clause

pmd_lib = static_library('rnic_pmd',
    files(
        'burst.c',
        'device.c',
        'dump.c',
        'queues.c',
        'slots.c',
    ),
    dependencies: base_dep,
)
pmd_dep = declare_dependency(link_with: pmd_lib, dependencies: base_dep)
library_parts += pmd_lib
