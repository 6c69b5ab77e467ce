# SPDX-License-Identifier: BSD-3-Clause

# A header of another part is included with its directory: "base/log.h".
public_include = include_directories('rnicdev')
internal_include = [include_directories('.'), public_include]

subdir('base')
subdir('vfio')
subdir('wire')
subdir('cm')
subdir('engine')
subdir('pmd')
subdir('rnicdev')
