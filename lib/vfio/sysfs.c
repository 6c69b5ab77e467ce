/* SPDX-License-Identifier: BSD-3-Clause
 * Reads a PCI function's entries in sysfs. Nothing here changes any.
 */
#include "sysfs.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "vfio.h"

#define TEXT_SIZE 64
#define LIST_SIZE 256

const char *rnic_vfio_root = "";

static const char *
entry_path(const char *address, const char *entry, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/sys/bus/pci/devices/%s/%s", rnic_vfio_root, address, entry);
	return path;
}

/* After one of the functions below has failed: whether the entry is there all the same. */
static bool
is_unreadable(void)
{
	return errno != ENOENT;
}

static int
fail_to_read(const char *address)
{
	return RNIC_FAIL(errno, "%s: cannot read its entries in sysfs: %m", address);
}

static bool
read_text(const char *address, const char *entry, char text[TEXT_SIZE])
{
	char path[PATH_MAX];
	FILE *file = fopen(entry_path(address, entry, path), "re");
	bool found = file && fgets(text, TEXT_SIZE, file);

	if (file)
		fclose(file);
	return found;
}

/* -1 if the entry is missing. */
static long
read_number(const char *address, const char *entry)
{
	char text[TEXT_SIZE];

	return read_text(address, entry, text) ? strtol(text, NULL, 0) : -1;
}

/* The last part of the link's target. */
static bool
read_link(const char *address, const char *entry, char name[TEXT_SIZE])
{
	char path[PATH_MAX], target[PATH_MAX] = "";

	if (readlink(entry_path(address, entry, path), target, sizeof(target) - 1) < 0)
		return false;
	snprintf(name, TEXT_SIZE, "%s", basename(target));
	return true;
}

int
rnic_vfio_identify(const char *address, struct rnic_vfio_identity *identity)
{
	long vendor = read_number(address, "vendor");
	long device = vendor < 0 ? -1 : read_number(address, "device");

	if (device < 0 && is_unreadable())
		return fail_to_read(address);
	if (device < 0)
		return RNIC_FAIL(ENODEV,
				 "%s: this machine has no such PCI function; "
				 "\"rnic-setup.py status\" lists its cards",
				 address);
	identity->vendor = vendor;
	identity->device = device;
	identity->numa_node = read_number(address, "numa_node");
	return 0;
}

int
rnic_sysfs_vfio_group(const char *address)
{
	char group[TEXT_SIZE], name[TEXT_SIZE], driver[TEXT_SIZE] = "no driver";
	bool has_group = read_link(address, "iommu_group", group);

	if (!has_group && is_unreadable())
		return fail_to_read(address);
	/* In no-IOMMU mode the kernel makes up a group of this name. */
	if (!has_group || (read_text(address, "iommu_group/name", name) &&
			   strcmp(rnic_trim(name), "vfio-noiommu") == 0))
		return RNIC_FAIL(
			ENOTSUP,
			"%s: no IOMMU translates for it, and rnic needs one; turn on VT-d, "
			"AMD-Vi or the SMMU in the firmware, and on Intel boot with "
			"intel_iommu=on",
			address);
	if (!read_link(address, "driver", driver) && is_unreadable())
		return fail_to_read(address);
	if (strcmp(driver, "vfio-pci") != 0)
		return RNIC_FAIL(ENODEV,
				 "%s: it is bound to %s, not to vfio-pci; "
				 "run \"rnic-setup.py bind %s\" as root",
				 address, driver, address);
	return (int)strtol(group, NULL, 10);
}

/* These drivers set driver_managed_dma, and so leave the group to VFIO. */
static bool
leaves_group_viable(const char *driver)
{
	static const char *const drivers[] = {"vfio-pci", "pci-stub", "pcieport", NULL};

	return rnic_find_word(driver, drivers) >= 0;
}

int
rnic_sysfs_fail_shared_group(const char *address, int group)
{
	char path[PATH_MAX], driver[TEXT_SIZE], holders[LIST_SIZE] = "", addresses[LIST_SIZE] = "";
	struct dirent **members = NULL;
	int count = scandir(entry_path(address, "iommu_group/devices", path), &members, NULL,
			    alphasort);

	for (int i = 0; i < count; i++) {
		const char *member = members[i]->d_name;
		size_t held = strlen(holders), listed = strlen(addresses);

		if (read_link(member, "driver", driver) && !leaves_group_viable(driver)) {
			snprintf(holders + held, LIST_SIZE - held, " %s (bound to %s),", member,
				 driver);
			snprintf(addresses + listed, LIST_SIZE - listed, " %s", member);
		}
		free(members[i]);
	}
	free(members);
	return RNIC_FAIL(EPERM,
			 "%s: it shares IOMMU group %d with%s and VFIO takes only whole groups; "
			 "run \"rnic-setup.py bind%s\" as root, or move the card to another slot",
			 address, group, holders[0] ? holders : " a device that a driver holds,",
			 addresses[0] ? addresses : " ADDRESS");
}
