# SPDX-License-Identifier: BSD-3-Clause

# The script `run` builds these, with the soft device as the only driver.
executable('test_threads', 'test_threads.c', 'mempool_order.c', '../../drivers/registry.c',
    c_args: '-DRNIC_DRIVERS=DRIVER(soft)',
    include_directories: '../unit',
    dependencies: [cmocka, engine_dep, vfio_dep],
    link_with: [rnicdev_lib, soft_lib],
    build_by_default: false,
)

executable('test_barriers', 'test_barriers.c', 'model.c',
    include_directories: '../unit',
    dependencies: [cmocka, base_dep.partial_dependency(compile_args: true, includes: true)],
    override_options: ['b_sanitize=none'],
    build_by_default: false,
)
