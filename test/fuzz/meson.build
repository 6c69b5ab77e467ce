# SPDX-License-Identifier: BSD-3-Clause

vfu_script = declare_dependency(sources: files('vfu_script.c'))

# NAME is built from fuzz_NAME.c, with the whole library and the further dependencies listed.
fuzz_targets = {
    'devargs': [],
    'frames': [declare_dependency(sources: files('../unit/cm_net.c', '../unit/roce_sim.c'))],
    'ibcm': [declare_dependency(sources: files('../unit/cm_net.c'))],
    'iwarp': [declare_dependency(sources: files('../unit/iwarp_end.c'))],
    'perf': [perf_core_dep],
    'iwcm': [irdma_dep, declare_dependency(sources: files('../unit/iwcm_net.c'))],
    'roce': [declare_dependency(sources: files('../unit/roce_sim.c'))],
    'shm': [cmocka,
            declare_dependency(sources: files('../unit/shm_end.c', '../unit/shm_script.c'))],
    'vfu_client': [vfu_script],
    'vfu_server': [vfu_script, emu_server_dep,
                   declare_dependency(sources: files('../unit/copy_card.c'))],
}

# Only clang links them, so ./run asks for them by name, in a build of its own.
foreach name, deps : fuzz_targets
    executable('fuzz_' + name, 'fuzz_' + name + '.c', 'quiet.c',
        dependencies: [rnic_internal_dep] + deps,
        link_args: '-fsanitize=fuzzer',
        build_by_default: false,
    )
endforeach
