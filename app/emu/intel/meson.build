# SPDX-License-Identifier: BSD-3-Clause

emu_intel_deps = [emu_kit_dep, emu_lan_dep, engine_dep]
emu_intel_dep = declare_dependency(
    link_with: static_library('emu_intel',
        files('admin.c', 'card.c', 'commands.c', 'queues.c', 'regs.c', 'pe/cqp.c', 'pe/events.c',
              'pe/hmc.c', 'pe/qp.c', 'pe/stags.c', 'pe/trace.c', 'pe/work.c'),
        include_directories: include_directories('../../../drivers'),
        dependencies: emu_intel_deps,
    ),
    include_directories: include_directories('../../../drivers'),
    dependencies: emu_intel_deps,
)
