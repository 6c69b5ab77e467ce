# SPDX-License-Identifier: BSD-3-Clause

wire_lib = static_library('rnic_wire',
    files(
        'arp.c',
        'ether.c',
        'ib.c',
        'ibcm.c',
        'icrc.c',
        'mpa.c',
        'roce.c',
        'tcp.c',
    ),
    dependencies: [base_dep, isal],
)
wire_dep = declare_dependency(link_with: wire_lib, dependencies: [base_dep, isal])
library_parts += wire_lib
library_deps += isal
