# SPDX-License-Identifier: BSD-3-Clause

iwarp_end = declare_dependency(sources: files('iwarp_end.c'))
mock_driver = declare_dependency(sources: files('mock_driver.c'))
roce_sim = declare_dependency(sources: files('roce_sim.c'))
shm_end = declare_dependency(sources: files('shm_end.c'))
shm_peer = declare_dependency(sources: files('shm_peer.c'), dependencies: shm_end)
shm_script = declare_dependency(sources: files('shm_script.c'), dependencies: shm_end)
copy_server = declare_dependency(
    sources: files('copy_card.c', 'copy_server.c'),
    dependencies: emu_server_dep,
)
card_host = declare_dependency(sources: files('card_host.c'), dependencies: copy_server)
infinihost_host = declare_dependency(sources: files('infinihost_host.c'),
                                     dependencies: [card_host, infinihost_dep])
t6_host = declare_dependency(sources: files('t6_host.c'), dependencies: [card_host, t6_dep])
intel_host = declare_dependency(sources: files('intel_host.c'), dependencies: card_host)
e810_host = declare_dependency(sources: files('e810_host.c'), dependencies: [intel_host, e810_dep])
x722_host = declare_dependency(sources: files('x722_host.c'), dependencies: [intel_host, x722_dep])
mock_vfio = declare_dependency(
    sources: files('mock_vfio.c'),
    link_args: '-Wl,--wrap=ioctl,--wrap=open64',
)
cxgb4_rig = declare_dependency(
    sources: files('cxgb4_rig.c', 'rig.c'),
    include_directories: '.',
    dependencies: cxgb4_dep,
)
irdma_rig = declare_dependency(
    sources: files('irdma_rig.c', 'rig.c'),
    include_directories: '.',
    dependencies: irdma_dep,
)
mthca_rig = declare_dependency(
    sources: files('mthca_rig.c', 'rig.c'),
    include_directories: '.',
    dependencies: mthca_dep,
)
holdings = declare_dependency(
    sources: files('holdings.c'),
    link_args: '-Wl,--wrap=rnic_vfio_dma_map,--wrap=rnic_vfio_dma_unmap',
)
rig_tests = declare_dependency(sources: files('rig_tests.c'))
on_card = declare_dependency(
    sources: files('on_card.c', 'session.c'),
    compile_args: '-DRNIC_EMU="@0@"'.format(meson.project_build_root() / 'bin/rnic-emu'),
)

# NAME is built from test_NAME.c, with the whole library and the further dependencies listed.
unit_tests = {
    'base': [],
    'cxgb4_card': [on_card],
    'cxgb4_path': [cxgb4_rig, rig_tests],
    'cxgb4_sizes': [cxgb4_dep],
    'mbuf': [],
    'e810_card': [e810_host],
    'growth_card': [on_card, holdings],
    'engine': [],
    'ibcm': [declare_dependency(sources: files('cm_net.c'))],
    'irdma_card': [on_card],
    'irdma_path': [irdma_rig, rig_tests],
    'irdma_peers_card': [on_card],
    'irdma_reassembly': [irdma_dep],
    'irdma_sizes': [irdma_dep],
    'infinihost_card': [infinihost_host],
    'iwarp': [iwarp_end],
    'iwcm': [declare_dependency(sources: files('iwcm_net.c'))],
    'iwarp_floods': [],
    'mpa': [],
    'mthca_card': [on_card],
    'mthca_path': [mthca_rig, rig_tests],
    'mthca_subnet_card': [on_card, emu_lan_dep],
    'perf': [perf_core_dep, app_common_dep],
    'probe': [mock_driver],
    'rnicdev': [mock_driver],
    'roce': [roce_sim],
    'roce_network': [roce_sim],
    'roce_port': [],
    'roce_wire': [],
    'shm': [shm_end],
    'shm_bursts': [shm_end],
    'shm_copy': [],
    'shm_peers': [shm_peer],
    'shm_rogues': [shm_peer, shm_script],
    'soft': [],
    't6_card': [t6_host],
    'vfio_kernel': [mock_vfio],
    'vfio_protocol': [copy_server],
    'vfio_user': [copy_server],
    'x722_card': [x722_host],
}

if 'ibverbs' in drivers
    unit_tests += {'ibverbs_backlog': []}
endif
if is_variable('preload_dep')
    unit_tests += {'verbs': [preload_dep, declare_dependency(sources: files('verbs_pair.c'))]}
endif
if 'ibverbs' in drivers and is_variable('preload_dep')
    wrap_create_qp = declare_dependency(link_args: '-Wl,--wrap=ibv_create_qp')
    unit_tests += {'ibverbs_limits': [preload_dep, wrap_create_qp]}
endif

add_test_setup('tap', exe_wrapper: find_program('tap'), is_default: true)
# For "meson test --setup plain --gdb", or --wrapper.
add_test_setup('plain')

foreach name, deps : unit_tests
    test(name,
        executable('test_' + name, 'test_' + name + '.c',
            dependencies: [cmocka, rnic_internal_dep] + deps,
        ),
        suite: name.endswith('_card') ? 'cards' : 'unit',
        env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP', 'RNIC_SOURCE': meson.project_source_root()},
        protocol: 'tap',
        timeout: 600,
    )
endforeach
