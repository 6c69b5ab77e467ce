# SPDX-License-Identifier: BSD-3-Clause

# Each driver adds its name here, and defines `const struct rnic_driver rnic_NAME_driver`.
drivers = []

# subdir() lines go here, one for each driver.
subdir('cxgb4')
subdir('ibverbs')
subdir('irdma')
subdir('mthca')
subdir('soft')

driver_list = ''
foreach name : drivers
    driver_list += 'DRIVER(' + name + ')'
endforeach
library_parts += static_library('rnic_registry', files('registry.c'),
    c_args: '-DRNIC_DRIVERS=' + driver_list,
    dependencies: base_dep,
)
