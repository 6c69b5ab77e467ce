# SPDX-License-Identifier: BSD-3-Clause

project('rnic', 'c',
    version: '0.1.0',
    license: 'BSD-3-Clause',
    meson_version: '>= 1.0',
    default_options: ['c_std=gnu11', 'buildtype=release', 'debug=true', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
    '-D_GNU_SOURCE',
    '-DALLOW_EXPERIMENTAL_API',
    cc.get_supported_arguments(
        '-Wformat=2', '-Wno-format-nonliteral', '-Wno-format-truncation',
        '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes', '-Wundef', '-Wwrite-strings',
        '-Wno-missing-field-initializers', '-fno-semantic-interposition',
    ),
    language: 'c',
)

dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
isal = dependency('libisal')
jansson = dependency('jansson')
numa = dependency('numa')
threads = dependency('threads')
libm = cc.find_library('m')

# Each part of lib/ and drivers/ is a static library. It adds itself to `library_parts`, and
# declares NAME_dep for the emulator and the unit tests, which link the parts directly.
library_parts = []
library_deps = [dpdk, numa, threads]

subdir('lib')
subdir('drivers')

version_map = files('lib/rnicdev/version.map')
librnic = both_libraries('rnic',
    link_whole: library_parts,
    dependencies: library_deps,
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'lib/rnicdev/version.map',
    link_depends: version_map,
    version: meson.project_version(),
    install: true,
)

# The public API alone, for programs; and the whole library with its insides, for tests.
rnic_dep = declare_dependency(link_with: librnic, include_directories: public_include)
rnic_internal_dep = declare_dependency(
    link_with: librnic.get_static_lib(),
    include_directories: internal_include,
    dependencies: library_deps,
)

meson.override_dependency('librnic', rnic_dep)

# As with DPDK's own files: "pkg-config --static" names the archive first, and the linker then
# finds no use for the shared library that librnic-libs names.
pkgconfig = import('pkgconfig')
pkgconfig.generate(
    name: 'librnic-libs',
    description: 'A part of librnic.pc; use that',
    libraries: ['-Wl,--as-needed', '-L${libdir}', '-lrnic'],
)
private_packages = []
foreach dep : library_deps
    if dep.type_name() == 'pkgconfig' and dep not in private_packages
        private_packages += dep
    endif
endforeach
pkgconfig.generate(
    name: 'librnic',
    description: 'RDMA through poll-mode drivers',
    requires: 'librnic-libs',
    requires_private: private_packages,
    libraries_private: ['-L${libdir}', '-Wl,--whole-archive,-l:librnic.a,--no-whole-archive'],
)

# Each program adds itself to `programs`, and gets a link in the build directory's bin/.
programs = []

subdir('lib/preload')
subdir('app')
subdir('test/conformance')
subdir('doc')
if get_option('tests') and not meson.is_subproject()
    subdir('test')
endif

foreach program : programs
    run_command('mkdir', '-p', meson.current_build_dir() / 'bin', check: true)
    run_command('ln', '-sfr', program.full_path(), meson.current_build_dir() / 'bin', check: true)
endforeach

install_data('usertools/rnic-setup.py', install_dir: get_option('bindir'))
