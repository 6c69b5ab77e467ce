# SPDX-License-Identifier: BSD-3-Clause

executable('bare_pingpong', 'bare_pingpong.c', include_directories: internal_include)
foreach name : ['control', 'idle_qps']
    executable(name, name + '.c', 'ends.c',
        include_directories: internal_include,
        dependencies: rnic_dep,
    )
endforeach
executable('growth', 'growth.c', 'ends.c', dependencies: rnic_internal_dep)
executable('threads', 'threads.c',
    include_directories: internal_include,
    dependencies: [rnic_dep, threads],
)

subdir('cost')
subdir('node')
if 'ibverbs' in drivers
    executable('ibverbs_cost', 'ibverbs_cost.c', dependencies: rnic_internal_dep)
endif
executable('bare_roce', 'bare_roce.c', dependencies: wire_dep)
