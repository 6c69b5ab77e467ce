# SPDX-License-Identifier: BSD-3-Clause

emu_lan_dep = declare_dependency(
    link_with: static_library('emu_lan', files('lan.c', 'offload.c', 'sockets.c', 'switch.c'),
                              dependencies: [emu_server_dep, wire_dep]),
    dependencies: [emu_server_dep, wire_dep],
)
