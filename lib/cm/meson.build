# SPDX-License-Identifier: BSD-3-Clause

cm_lib = static_library('rnic_cm',
    files(
        'mpa.c',
        'neigh.c',
    ),
    dependencies: wire_dep,
)
cm_dep = declare_dependency(link_with: cm_lib, dependencies: wire_dep)
library_parts += cm_lib
