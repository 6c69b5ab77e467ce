# SPDX-License-Identifier: BSD-3-Clause

executable('node', 'node.c', 'session.c', 'traffic.c', dependencies: [perf_core_dep, app_common_dep])
