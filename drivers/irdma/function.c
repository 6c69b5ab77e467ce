/* SPDX-License-Identifier: BSD-3-Clause
 * Resetting the function, and finding out whether it can do RDMA (Linux: ice_init_hw(),
 * i40e_probe()).
 */

#include "hw/icrdma.h"
#include "port.h"

#define RDMA_CURE                                                                                \
	"turn RDMA on in the adapter's settings in the system's firmware set-up, or update the " \
	"adapter's NVM"

static int
reset(struct irdma_card *card)
{
	const struct irdma_port *port = card->chip->port;
	uint32_t request = IRDMA_MASK(PFGEN_CTRL_PFSWR);
	int ret = irdma_await(card, GLGEN_RSTAT, IRDMA_MASK(GLGEN_RSTAT_DEVSTATE), 0,
			      "finish a reset")
			  ?: irdma_await(card, GLNVM_ULD, port->settings_loaded,
					 port->settings_loaded, "load its settings");

	if (ret < 0)
		return ret;
	card->function = IRDMA_GET(PF_FUNC_RID_FUNC_NUM, irdma_read(card, port->regs.function_id));
	irdma_write(card, port->regs.reset, irdma_read(card, port->regs.reset) | request);
	/* The check also clears the causes that an earlier driver has left. */
	return irdma_await(card, port->regs.reset, request, 0, "reset its function")
		       ?: irdma_check_registers(card);
}

static int
read_version(struct irdma_card *card)
{
	const struct irdma_port *port = card->chip->port;
	struct rnic_dev_info *info = &card->hw.dev.info;
	struct irdma_admin_command command = {0};
	int ret = irdma_admin_run(card, ICE_AQC_OPC_GET_VER, &command, "tell its version");
	unsigned int api = irdma_get(command.desc, port->fields.api_major);

	if (ret < 0)
		return ret;
	for (size_t i = 0, used = 0; i < RTE_DIM(port->fields.version) && port->fields.version[i];
	     i++)
		used += snprintf(info->firmware + used, sizeof(info->firmware) - used, "%s%u",
				 i ? "." : "",
				 (unsigned int)irdma_get(command.desc, port->fields.version[i]));
	if (api != ICE_FW_API_VER_MAJOR)
		return IRDMA_FAIL(
			card, ENOTSUP,
			"firmware %s speaks version %u of the admin commands, and this driver "
			"version %d; install an NVM that has that",
			info->firmware, api, ICE_FW_API_VER_MAJOR);
	return 0;
}

/* The firmware answers with an error if the mode was off already. */
int
irdma_leave_pxe_mode(struct irdma_card *card)
{
	struct irdma_admin_command command = {0};
	int ret;

	irdma_put(command.desc, ICE_AQC_CLEAR_PXE_RX_CNT, ICE_CLEAR_PXE_RX_CNT);
	ret = irdma_admin_try(card, ICE_AQC_OPC_CLEAR_PXE_MODE, &command, "leave its boot mode");
	return ret < 0 ? ret : 0;
}

uint32_t
irdma_capability(const struct irdma_admin_command *list, enum ice_cap id)
{
	uint64_t count =
		RTE_MIN(irdma_get(list->desc, ICE_AQC_CAPS_COUNT), list->length / ICE_CAP_SIZE);

	for (size_t i = 0; i < count; i++) {
		const void *entry = RTE_PTR_ADD(list->buffer, i * ICE_CAP_SIZE);

		if (irdma_get(entry, ICE_CAP_ID) == id)
			return irdma_get(entry, ICE_CAP_NUMBER);
	}
	return 0;
}

int
irdma_check_capabilities(struct irdma_card *card)
{
	uint8_t buffer[ICE_AQ_MAX_BUF_LEN] = {0};
	struct irdma_admin_command list = {.buffer = buffer, .length = sizeof(buffer)};
	int ret = irdma_admin_run(card, ICE_AQC_OPC_LIST_FUNC_CAPS, &list, "list its capabilities");

	if (ret < 0)
		return ret;
	if (irdma_capability(&list, ICE_CAPS_RDMA) != 1)
		return IRDMA_FAIL(card, ENOTSUP, "RDMA is switched off on this board; " RDMA_CURE);
	if (irdma_capability(&list, ICE_CAPS_MSIX) < IRDMA_VECTORS ||
	    !irdma_capability(&list, ICE_CAPS_RXQS) || !irdma_capability(&list, ICE_CAPS_TXQS))
		return IRDMA_FAIL(card, ENOSPC,
				  "the function has no LAN queues, or too few interrupts");
	return 0;
}

int
irdma_function_start(struct irdma_card *card)
{
	return reset(card) ?: irdma_adminq_start(card) ?: read_version(card);
}

int
irdma_await_engine(struct irdma_card *card)
{
	const struct irdma_port *port = card->chip->port;
	uint32_t doorbells =
		IRDMA_GET(GLPCI_LBARCTRL_PE_DB_SIZE, irdma_read(card, port->regs.bar_control));
	int ret = 0;

	if (doorbells != IRDMA_PE_DB_SIZE_4M && doorbells != IRDMA_PE_DB_SIZE_8M)
		return irdma_check_registers(card)
			       ?: IRDMA_FAIL(card, ENOTSUP,
					     "RDMA is switched off on this board, which has no "
					     "doorbells; " RDMA_CURE);
	for (int cpu = 0; ret == 0 && cpu < GLPE_CPUS; cpu++)
		ret = irdma_await(card, port->regs.engine_status + cpu * sizeof(uint32_t),
				  UINT32_MAX, GLPE_CPUSTATUS_READY, "start its RDMA firmware");
	return ret;
}
