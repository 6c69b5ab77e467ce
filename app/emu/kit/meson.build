# SPDX-License-Identifier: BSD-3-Clause

emu_kit_dep = declare_dependency(
    link_with: static_library('emu_kit', files('inject.c', 'line.c'),
                              dependencies: [emu_server_dep, wire_dep]),
    dependencies: [emu_server_dep, wire_dep],
)
