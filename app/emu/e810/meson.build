# SPDX-License-Identifier: BSD-3-Clause

e810_deps = [emu_kit_dep, emu_lan_dep, engine_dep]
e810_dep = declare_dependency(
    link_with: static_library('emu_e810',
        files('admin.c', 'card.c', 'ddp.c', 'ethernet.c', 'function.c', 'layouts.c', 'port.c',
              'regs.c', 'roce.c', 'sched.c', 'switch.c', 'wqe.c', 'ws.c', 'pe/cqp.c',
              'pe/events.c', 'pe/hmc.c', 'pe/qp.c', 'pe/stags.c', 'pe/trace.c', 'pe/work.c'),
        include_directories: include_directories('../../../drivers'),
        dependencies: e810_deps,
    ),
    include_directories: include_directories('../../../drivers'),
    dependencies: e810_deps,
)
emu_deps += e810_dep
emu_cards += ['e810']
