# SPDX-License-Identifier: BSD-3-Clause

infinihost_dep = declare_dependency(
    link_with: static_library('emu_infinihost',
        files('agent.c', 'card.c', 'commands.c', 'cq.c', 'eq.c', 'firmware.c', 'icm.c',
              'layouts.c', 'port.c', 'qp.c', 'receive.c', 'regions.c', 'regs.c', 'send.c',
              'trace.c'),
        include_directories: include_directories('../../../drivers'),
        dependencies: [emu_kit_dep, emu_lan_dep, engine_dep],
    ),
    include_directories: include_directories('../../../drivers'),
    dependencies: [emu_kit_dep, emu_lan_dep, engine_dep],
)
emu_deps += infinihost_dep
emu_cards += ['infinihost']
