# SPDX-License-Identifier: BSD-3-Clause

vfio_sources = files('dma.c', 'kernel.c', 'kernel_iommu.c', 'sysfs.c', 'user.c',
                     'user_link.c', 'user_stream.c', 'user_version.c', 'vfio.c')
vfio_lib = static_library('rnic_vfio', vfio_sources, dependencies: [base_dep, jansson])
vfio_dep = declare_dependency(link_with: vfio_lib, dependencies: [base_dep, jansson])
library_parts += vfio_lib
library_deps += jansson
