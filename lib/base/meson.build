# SPDX-License-Identifier: BSD-3-Clause

base_lib = static_library('rnic_base',
    files('addr.c', 'ids.c', 'log.c', 'loop.c', 'mapped.c', 'names.c', 'pages.c', 'ranges.c',
          'spans.c', 'text.c', 'timer.c'),
    include_directories: internal_include,
    dependencies: [dpdk, numa, threads],
)
base_dep = declare_dependency(
    link_with: base_lib,
    include_directories: internal_include,
    dependencies: [dpdk, numa, threads],
)
library_parts += base_lib

# For programs, which otherwise use only the public API.
text_dep = declare_dependency(sources: files('text.c'), include_directories: internal_include)
