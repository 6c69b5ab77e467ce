# SPDX-License-Identifier: BSD-3-Clause

subdir('common')
subdir('emu')
subdir('perf')
subdir('testpmd')
