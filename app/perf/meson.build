# SPDX-License-Identifier: BSD-3-Clause

# All but main(), for the unit tests and the fuzzer too. They include "perf/message.h".
perf_core_dep = declare_dependency(
    link_with: static_library('perf_core',
        files('bandwidth.c', 'channel.c', 'config.c', 'connect.c', 'end.c', 'error.c', 'lane.c',
              'latency.c', 'llqp.c', 'message.c', 'notes.c', 'options.c', 'pattern.c', 'report.c',
              'requests.c', 'resources.c', 'round.c', 'stats.c'),
        dependencies: [app_common_dep, jansson, libm],
    ),
    include_directories: include_directories('..'),
    dependencies: [app_common_dep, jansson, libm],
)

programs += executable('rnic-perf', 'main.c', dependencies: perf_core_dep, install: true)

install_data(meson.project_source_root() / 'usertools/rnic-plot.py',
    install_dir: get_option('bindir'),
)
