# SPDX-License-Identifier: BSD-3-Clause

ibverbs_deps = [
    dependency('libibverbs', required: get_option('ibverbs')),
    dependency('librdmacm', required: get_option('ibverbs')),
]
if not ibverbs_deps[0].found() or not ibverbs_deps[1].found()
    subdir_done()
endif

drivers += 'ibverbs'
library_deps += ibverbs_deps
library_parts += static_library('rnic_ibverbs',
    files('address.c', 'cm_events.c', 'conn.c', 'connect.c', 'cq.c', 'device.c', 'events.c',
          'leftover.c', 'limits.c', 'memory.c', 'poll.c', 'post.c', 'qp.c', 'queue.c', 'srq.c',
          'transition.c'),
    # The bursts' loops are short, so that counting is a good part of them.
    c_args: cc.get_supported_arguments('-funroll-loops', '--param=max-unrolled-insns=400',
                                       '--param=max-average-unrolled-insns=240'),
    dependencies: [base_dep, ibverbs_deps],
)
