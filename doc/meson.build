# SPDX-License-Identifier: BSD-3-Clause

subdir('examples')

install_subdir('man', install_dir: get_option('mandir') / 'man1', strip_directory: true)

# "ninja api" writes the reference to doc/api/index.html in the build directory.
doxygen = find_program('doxygen', required: false)
if doxygen.found()
    custom_target('api',
        output: 'api',
        command: [doxygen, '-q', files('Doxyfile')],
        env: {'RNIC_HEADERS': meson.project_source_root() / 'lib/rnicdev', 'RNIC_API': meson.current_build_dir() / 'api'},
        depend_files: public_headers,
    )
endif
