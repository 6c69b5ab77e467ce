# SPDX-License-Identifier: BSD-3-Clause

engine_sources = files('cq.c', 'describe.c', 'qp.c', 'region.c', 'rq.c', 'sq.c')
engine_sources += files('iwarp/conn.c', 'iwarp/rush.c', 'iwarp/rx.c', 'iwarp/terminate.c', 'iwarp/tx.c')
engine_sources += files('roce/acks.c', 'roce/answers.c', 'roce/congestion.c', 'roce/port.c',
                        'roce/receive.c', 'roce/roce.c', 'roce/send.c')
subdir('shm')

engine_lib = static_library('rnic_engine', engine_sources, dependencies: cm_dep)
engine_dep = declare_dependency(link_with: engine_lib, dependencies: cm_dep)
library_parts += engine_lib
