# SPDX-License-Identifier: BSD-3-Clause

emu_server_sources = files('commands.c', 'config_space.c', 'device.c', 'dma.c', 'dma_table.c',
                           'irq.c', 'listener.c', 'regions.c', 'report.c')
emu_server_dep = declare_dependency(
    link_with: static_library('emu_server', emu_server_sources, dependencies: vfio_dep),
    include_directories: include_directories('.'),
    dependencies: vfio_dep,
)

# A card's directory defines `const struct emu_card NAME_card`, and adds to these two.
emu_cards = []
emu_deps = [emu_server_dep]

subdir('kit')
subdir('lan')
subdir('infinihost')
subdir('t6')
subdir('intel')
subdir('e810')
subdir('x722')

emu_card_list = ''
foreach card : emu_cards
    emu_card_list += 'CARD(' + card + ')'
endforeach

programs += executable('rnic-emu', files('cards.c', 'main.c', 'options.c'),
    c_args: '-DEMU_CARDS=' + emu_card_list,
    dependencies: emu_deps,
    install: true,
)
