# SPDX-License-Identifier: BSD-3-Clause

# What needs no device, which the unit tests and the fuzzers link too. Its headers are included as
# "perf/message.h".
perf_core_dep = declare_dependency(
    link_with: static_library('perf_core',
        files('config.c', 'error.c', 'message.c', 'pattern.c', 'report.c', 'stats.c'),
        dependencies: [app_common_dep, jansson, libm],
    ),
    include_directories: include_directories('..'),
    dependencies: [jansson, libm],
)

programs += executable('rnic-perf',
    files('bandwidth.c', 'channel.c', 'connect.c', 'end.c', 'lane.c', 'latency.c', 'llqp.c',
          'main.c', 'notes.c', 'options.c', 'requests.c', 'resources.c', 'round.c'),
    dependencies: [perf_core_dep, app_common_dep],
    install: true,
)

install_data(meson.project_source_root() / 'usertools/rnic-plot.py',
    install_dir: get_option('bindir'),
)
