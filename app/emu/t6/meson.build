# SPDX-License-Identifier: BSD-3-Clause

t6_dep = declare_dependency(
    link_with: static_library('emu_t6',
        files('card.c', 'cqe.c', 'ethernet.c', 'firmware.c', 'layouts.c', 'memory.c',
              'params.c', 'port.c', 'queues.c', 'rdma.c', 'regs.c', 'rings.c', 'tcp.c',
              'tcp_listen.c', 'tcp_open.c', 'trace.c', 'work.c', 'wqe.c'),
        include_directories: include_directories('../../../drivers'),
        dependencies: [emu_kit_dep, emu_lan_dep, engine_dep],
    ),
    include_directories: include_directories('../../../drivers'),
    dependencies: [emu_kit_dep, emu_lan_dep, engine_dep],
)
emu_deps += t6_dep
emu_cards += ['t6', 't5']
