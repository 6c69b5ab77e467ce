# SPDX-License-Identifier: BSD-3-Clause

# Only the headers of libibverbs and librdmacm are used.
preload_headers = []
foreach name : ['libibverbs', 'librdmacm']
    preload_headers += dependency(name, required: get_option('ibverbs')).partial_dependency(
        compile_args: true, includes: true)
endforeach
if not preload_headers[0].found() or not preload_headers[1].found()
    subdir_done()
endif

preload_lib = static_library('rnic_preload',
    files('ah.c', 'async.c', 'cm_channel.c', 'cm_connect.c', 'cm_datagram.c', 'cm_endpoint.c',
          'cm_id.c', 'cm_qp.c', 'comp_channel.c', 'context.c', 'cq.c', 'cq_ex.c', 'device_file.c',
          'mailbox.c', 'memory.c', 'object.c', 'owner.c', 'poll.c', 'post.c', 'process.c', 'qp.c',
          'qp_ex.c', 'qp_modify.c', 'query.c', 'srq.c', 'unsupported.c', 'window.c'),
    include_directories: [public_include, internal_include],
    dependencies: preload_headers,
)
preload_dep = declare_dependency(link_with: preload_lib, dependencies: preload_headers)

preload_dir = get_option('libdir') / 'rnic'
shared_module('rnic-preload',
    link_whole: preload_lib,
    dependencies: [rnic_dep, threads],
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    link_depends: files('exports.map'),
    install: true,
    install_dir: preload_dir,
    install_rpath: '$ORIGIN/..',
)

configure_file(
    input: meson.project_source_root() / 'usertools/rnic-run',
    output: 'rnic-run',
    configuration: {'PRELOAD_DIR': get_option('prefix') / preload_dir},
    install_dir: get_option('bindir'),
)
