# SPDX-License-Identifier: BSD-3-Clause

e810_dep = declare_dependency(
    link_with: static_library('emu_e810',
        files('card.c', 'ddp.c', 'function.c', 'layouts.c', 'port.c', 'roce.c', 'sched.c',
              'switch.c', 'wqe.c', 'ws.c'),
        dependencies: emu_intel_dep,
    ),
    dependencies: emu_intel_dep,
)
emu_deps += e810_dep
emu_cards += ['e810']
