/* SPDX-License-Identifier: BSD-3-Clause
 * The firmware's mailbox (Linux: t4_wr_mbox_meat_timeout()). It is used little between probing
 * and closing, so it simply blocks.
 */

#include "cxgb4.h"

int
cxgb4_check_firmware(struct cxgb4_adapter *adapter)
{
	static const char *const causes[T4_MAX(PCIE_FW_EVAL) + 1] = {
		"it crashed",
		"preparing the card failed",
		"configuring the card failed",
		"initialising the card failed",
		"of an unexpected event",
		"the card is too hot",
		"the card was shut down",
		"of an unknown fault",
	};
	uint32_t state = cxgb4_read(adapter, PCIE_FW_A);

	if (state == UINT32_MAX)
		return rnic_hw_fail_absent(&adapter->hw);
	if (state & PCIE_FW_ERR)
		return rnic_hw_fail(&adapter->hw,
				    "the firmware has stopped because %s; probe the device again, "
				    "or power-cycle the card",
				    causes[T4_GET(PCIE_FW_EVAL, state)]);
	return 0;
}

int
cxgb4_no_answer(struct cxgb4_adapter *adapter, const char *what)
{
	return cxgb4_check_firmware(adapter)
		       ?: rnic_hw_fail(
				  &adapter->hw,
				  "the firmware did not answer %s within %u ms; power-cycle the "
				  "card, or have Linux's cxgb4 driver update its firmware",
				  what, adapter->timeout_ms);
}

/* Waits until the mailbox is ours, and with `for_reply` until it holds a message. */
static int
await_mailbox(struct cxgb4_adapter *adapter, bool for_reply, unsigned int opcode)
{
	uint32_t control_reg = PF_REG(adapter->pf, CIM_PF_MAILBOX_CTRL_A);
	uint64_t deadline = rnic_deadline_ms(adapter->timeout_ms);
	unsigned int pause_us = 0;
	char what[32];

	for (bool late = false; !late; rnic_hw_pause(&pause_us)) {
		uint32_t control;
		int ret;

		late = rnic_now_ns() >= deadline;
		control = cxgb4_read(adapter, control_reg);
		if (T4_GET(MBOWNER, control) == MBOX_OWNER_DRV) {
			if (!for_reply || (control & MBMSGVALID))
				return 0;
			cxgb4_write(adapter, control_reg, 0);
		}
		ret = cxgb4_check_firmware(adapter);
		if (ret < 0)
			return ret;
	}
	snprintf(what, sizeof(what), "command 0x%02x", opcode);
	cxgb4_no_answer(adapter, what);
	return -ETIMEDOUT;
}

int
cxgb4_try_command(struct cxgb4_adapter *adapter, void *command, size_t size)
{
	uint32_t data_reg = PF_REG(adapter->pf, CIM_PF_MAILBOX_DATA_A);
	uint32_t control_reg = PF_REG(adapter->pf, CIM_PF_MAILBOX_CTRL_A);
	const struct fw_cmd_hdr *header = command;
	unsigned int opcode = T4_GET(FW_CMD_OP, be32toh(header->hi));
	__be64 word;
	int ret;

	if (adapter->hw.dead)
		return rnic_hw_refuse(&adapter->hw);
	ret = await_mailbox(adapter, false, opcode);
	if (ret < 0)
		return ret;
	adapter->counters.mailbox_commands++;
	for (size_t i = 0; i < size; i += sizeof(word)) {
		memcpy(&word, RTE_PTR_ADD(command, i), sizeof(word));
		rnic_bar_write64(&adapter->regs, data_reg + i, be64toh(word));
	}
	cxgb4_write(adapter, control_reg, MBMSGVALID | T4_SET(MBOWNER, MBOX_OWNER_FW));

	ret = await_mailbox(adapter, true, opcode);
	if (ret < 0)
		return ret;
	for (size_t i = 0; i < size; i += sizeof(word)) {
		word = htobe64(rnic_bar_read64(&adapter->regs, data_reg + i));
		memcpy(RTE_PTR_ADD(command, i), &word, sizeof(word));
	}
	cxgb4_write(adapter, control_reg, 0);
	if (T4_GET(FW_CMD_OP, be32toh(header->hi)) == FW_DEBUG_CMD)
		return rnic_hw_fail(&adapter->hw,
				    "the firmware failed an assertion on command 0x%02x; "
				    "power-cycle the card",
				    opcode);
	ret = (int)T4_GET(FW_CMD_RETVAL, be32toh(header->lo));
	return ret ? cxgb4_check_firmware(adapter) ?: ret : 0;
}

int
cxgb4_required(struct cxgb4_adapter *adapter, int result, const char *purpose)
{
	if (result <= 0)
		return result;
	return CXGB4_FAIL(adapter, result, "the firmware refused to %s: %s", purpose,
			  strerror(result));
}

int
cxgb4_command(struct cxgb4_adapter *adapter, void *command, size_t size, const char *purpose)
{
	return cxgb4_required(adapter, cxgb4_try_command(adapter, command, size), purpose);
}

int
cxgb4_get_params(struct cxgb4_adapter *adapter, const uint32_t *names, uint32_t *values,
		 unsigned int count)
{
	struct fw_params_cmd cmd = {
		.hdr = CXGB4_CMD(fw_params_cmd, FW_PARAMS_CMD,
				 FW_CMD_READ | T4_SET(FW_CMD_PFN, adapter->pf), 0),
	};
	int ret;

	for (unsigned int i = 0; i < count; i++)
		cmd.param[i].mnem = htobe32(names[i]);
	ret = cxgb4_try_command(adapter, &cmd, sizeof(cmd));
	for (unsigned int i = 0; ret == 0 && i < count; i++)
		values[i] = be32toh(cmd.param[i].val);
	return ret;
}

int
cxgb4_get_optional_param(struct cxgb4_adapter *adapter, uint32_t name, uint32_t *value)
{
	return cxgb4_optional(cxgb4_get_params(adapter, &name, value, 1));
}

void
cxgb4_watch_firmware(struct cxgb4_adapter *adapter)
{
	uint32_t version;

	if (cxgb4_check_firmware(adapter) < 0 || !adapter->ask_at ||
	    rnic_now_ns() < adapter->ask_at)
		return;
	adapter->ask_at = 0;
	cxgb4_get_optional_param(adapter, FW_PARAM_DEV(FWREV), &version);
}

int
cxgb4_set_param(struct cxgb4_adapter *adapter, uint32_t name, uint32_t value)
{
	struct fw_params_cmd cmd = {
		.hdr = CXGB4_CMD(fw_params_cmd, FW_PARAMS_CMD,
				 FW_CMD_WRITE | T4_SET(FW_CMD_PFN, adapter->pf), 0),
		.param = {{htobe32(name), htobe32(value)}},
	};

	return cxgb4_try_command(adapter, &cmd, sizeof(cmd));
}
