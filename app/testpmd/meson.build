# SPDX-License-Identifier: BSD-3-Clause

programs += executable('rnic-testpmd',
    files('capture.c', 'connect.c', 'forward.c', 'grammar.c', 'main.c', 'objects.c', 'post.c',
          'script.c', 'shell.c', 'show.c', 'stream.c', 'table.c', 'terminal.c', 'traffic.c'),
    dependencies: app_common_dep,
    install: true,
)
