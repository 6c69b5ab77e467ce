# SPDX-License-Identifier: BSD-3-Clause

# The ibverbs driver runs on the verbs layer, which stands in for libibverbs and the kernel.
with_verbs = 'ibverbs' in drivers and is_variable('preload_dep')

wraps = []
foreach line : import('fs').read('calls.def').split('\n')
    if line.startswith('CALL(')
        wraps += '-Wl,--wrap=' + line.split('(')[1].split(',')[0]
    endif
endforeach

# Under other names, so that the wrappers here come first.
renamed_mock_vfio = static_library('renamed_mock_vfio', '../unit/mock_vfio.c',
    c_args: ['-D__wrap_ioctl=mock_vfio_ioctl', '-D__wrap_open64=mock_vfio_open'],
    dependencies: [cmocka, vfio_dep],
)

set_up_faults = executable('test_set_up_faults',
    files('fault.c', 'steps.c', 'sweep.c', 'test_set_up_faults.c'),
    c_args: with_verbs ? ['-DWITH_VERBS'] : [],
    include_directories: '../unit',
    dependencies: [cmocka, rnic_internal_dep, holdings, on_card] +
                  (with_verbs ? [preload_dep] : []),
    link_with: renamed_mock_vfio,
    link_args: wraps,
)

card_faults = executable('test_card_faults', 'test_card_faults.c',
    include_directories: '../unit',
    dependencies: [cmocka, rnic_internal_dep, holdings, on_card],
)

# A test for each device, so that they can wait side by side.
fault_cards = ['t6', 'e810', 'x722', 'infinihost']
foreach run : [
    ['card', card_faults, fault_cards + ['t5']],
    ['set_up', set_up_faults, fault_cards + ['kernel', 'soft'] + (with_verbs ? ['ibverbs'] : [])],
]
    foreach device : run[2]
        test(run[0] + '_' + device, run[1],
            args: device + '*',
            suite: 'faults',
            env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
            protocol: 'tap',
            timeout: 1200,
        )
    endforeach
endforeach
