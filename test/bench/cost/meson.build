# SPDX-License-Identifier: BSD-3-Clause

# cost_NAME is built from NAME.c, with the further dependencies listed.
cost_cards = {
    'cxgb4': [cxgb4_rig],
    'irdma': [irdma_rig, declare_dependency(sources: files('irdma_uverbs.c'))],
    'mthca': [mthca_rig],
}

# The program replaces some of libc's functions, as the sanitizers do.
cost_ibverbs = dependency('libibverbs', required: false)
if cost_ibverbs.found() and get_option('b_sanitize') == 'none'
    cost_common = static_library('cost', files('kernel.c', 'main.c', 'ours.c', 'vendor.c'),
        include_directories: '../../unit',
        dependencies: [pmd_dep, vfio_dep, cost_ibverbs],
    )
    foreach name, deps : cost_cards
        executable('cost_' + name, name + '.c',
            link_whole: cost_common,
            dependencies: [rnic_internal_dep, cost_ibverbs] + deps,
            export_dynamic: true,
        )
    endforeach
    executable('irdma_sizes', files('irdma_sizes.c', 'irdma_uverbs.c', 'kernel.c'),
        include_directories: '../../unit',
        dependencies: [rnic_internal_dep, cost_ibverbs, irdma_dep],
        export_dynamic: true,
    )
endif
