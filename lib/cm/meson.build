# SPDX-License-Identifier: BSD-3-Clause

cm_lib = static_library('rnic_cm',
    files(
        'ibcm.c',
        'ibcm_input.c',
        'iwcm.c',
        'iwcm_table.c',
        'iwcm_tcp.c',
        'mpa.c',
        'neigh.c',
        'roce_path.c',
    ),
    dependencies: wire_dep,
)
cm_dep = declare_dependency(link_with: cm_lib, dependencies: wire_dep)
library_parts += cm_lib
