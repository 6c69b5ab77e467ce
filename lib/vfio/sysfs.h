/* SPDX-License-Identifier: BSD-3-Clause
 * What sysfs tells of a PCI function, and why VFIO would refuse it.
 */
#ifndef RNIC_VFIO_SYSFS_H
#define RNIC_VFIO_SYSFS_H

/* The directory that holds sys/ and dev/: empty, except in tests. */
extern const char *rnic_vfio_root;

/* The function's IOMMU group. Fails if it has none, or is not bound to vfio-pci. */
int rnic_sysfs_vfio_group(const char *address);

/* Fails, naming the functions of the group that kernel drivers still hold. */
int rnic_sysfs_fail_shared_group(const char *address, int group);

#endif
