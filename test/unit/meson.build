# SPDX-License-Identifier: BSD-3-Clause

mock_driver = declare_dependency(sources: files('mock_driver.c'))

# NAME is built from test_NAME.c, with the whole library and the further dependencies listed.
unit_tests = {
    'base': [],
    'probe': [mock_driver],
    'rnicdev': [mock_driver],
}

foreach name, deps : unit_tests
    test(name,
        executable('test_' + name, 'test_' + name + '.c',
            dependencies: [cmocka, rnic_internal_dep] + deps,
        ),
        suite: 'unit',
        env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP', 'RNIC_SOURCE': meson.project_source_root()},
        protocol: 'tap',
        timeout: 120,
    )
endforeach
