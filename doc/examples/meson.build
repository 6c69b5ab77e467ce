# SPDX-License-Identifier: BSD-3-Clause

foreach name, deps : {'forwarder': [dpdk], 'kvstore': [], 'pingpong': []}
    executable(name, name + '.c', dependencies: [rnic_dep] + deps)
    install_data(name + '.c', install_dir: get_option('datadir') / 'doc/rnic/examples')
endforeach
