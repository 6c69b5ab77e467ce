# SPDX-License-Identifier: BSD-3-Clause

cmocka = dependency('cmocka')

subdir('unit')
subdir('faults')
subdir('threads')
subdir('fuzz')
subdir('bench')
