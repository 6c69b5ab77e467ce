# SPDX-License-Identifier: BSD-3-Clause

x722_dep = declare_dependency(
    link_with: static_library('emu_x722',
        files('card.c', 'conn.c', 'engine.c', 'filters.c', 'function.c', 'layouts.c', 'open.c',
              'qp.c', 'stream.c', 'uda.c'),
        dependencies: emu_intel_dep,
    ),
    dependencies: emu_intel_dep,
)
emu_deps += x722_dep
emu_cards += ['x722']
