# SPDX-License-Identifier: BSD-3-Clause

# What the programs share. Its headers are included as "common/setup.h".
app_common_deps = [rnic_dep, dpdk, numa, threads]
app_common_dep = declare_dependency(
    link_with: static_library('app_common',
        files('cli.c', 'emulator.c', 'oob.c', 'setup.c', 'worker.c'),
        dependencies: app_common_deps + text_dep,
    ),
    include_directories: [include_directories('..'), internal_include],
    dependencies: app_common_deps,
)
