/* SPDX-License-Identifier: BSD-3-Clause
 * Naming and opening devices, with and without the EAL.
 */

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_devargs.h>
#include <rte_lcore.h>

#include "base/addr.h"
#include "check.h"
#include "mock_driver.h"

static void
arguments_may_be_typed_untidily(void **state __rte_unused)
{
	struct rnic_net_conf net;
	struct rnic_devargs args;

	assert_int_equal(rnic_devargs_parse(" 0A:00.4 , IP = 192.0.2.1 / 25,,Mtu=9K,\r\n", &args),
			 0);
	assert_string_equal(args.name, "0000:0a:00.4");
	assert_true(args.is_pci);
	assert_int_equal(rnic_devargs_net(&args, &net), 0);
	assert_string_equal(RNIC_ADDR_TEXT(&net.ip), "192.0.2.1");
	assert_int_equal(net.prefix_len, 96 + 25);
	assert_int_equal(net.mtu, 9216);
	rnic_devargs_free(&args);
}

static void
each_mistake_is_named(void **state __rte_unused)
{
	static const struct {
		const char *devargs, *message;
		int error;
	} mistakes[] = {
		{"", "not a device's name", EINVAL},
		{"rnic_moc0", "write rnic_mock0", ENODEV},
		{"rnic_vfio_user0", "path=", EINVAL},
		{"rnic_mock0,vlam=3", "\"vlam\"; this device takes ip, gateway, vlan", EINVAL},
		{"rnic_mock0,vlan", "key=value", EINVAL},
		{"rnic_mock0,vlan=1,VLAN=2", "given twice", EINVAL},
		{"rnic_mock0,class=rmda", "one of: rdma", EINVAL},
		{"rnic_mock0,ip=192.0.2.256/24", "such as 192.0.2.1/24", EINVAL},
		{"rnic_mock0,ip=192.0.2.1/33", "prefix length", EINVAL},
		{"rnic_mock0,ip=192.0.2.1,vlan=4095", "from 0 to 4094", EINVAL},
		{"rnic_mock0,ip=192.0.2.1,gateway=192.0.3.1", "in the subnet", EINVAL},
		{"rnic_mock0,ctrl_cpu=1023", "not a CPU", EINVAL},
	};
	struct rnic_dev *dev;

	for (size_t i = 0; i < RTE_DIM(mistakes); i++)
		assert_fails(rnic_dev_probe(mistakes[i].devargs, &dev), mistakes[i].error,
			     mistakes[i].message);
	assert_null(rnic_dev_get(0));
	assert_int_equal(mock_live_objects, 0);
}

static void
a_name_opens_once_in_each_process(void **state __rte_unused)
{
	struct rnic_dev *dev, *again;
	int status;

	assert_int_equal(rnic_dev_probe("rnic_mock0", &dev), 0);
	assert_fails(rnic_dev_probe("RNIC_Mock0", &again), EEXIST, "already open");
	assert_ptr_equal(rnic_dev_find(" RNIC_MOCK0"), dev);
	if (fork() == 0)
		_exit(rnic_dev_get(0) || rnic_dev_probe("rnic_mock0", &again) < 0);
	wait(&status);
	assert_int_equal(status, 0);
	rnic_dev_close(dev);
	assert_null(rnic_dev_find("rnic_mock0"));
}

static cpu_set_t
control_cpus(struct rnic_dev *dev)
{
	struct mock_dev *mock = (struct mock_dev *)dev;
	uint64_t deadline = rnic_deadline_ms(30000);

	pthread_mutex_lock(&dev->lock);
	rnic_loop_set_timer(dev->loop, &mock->probe_timer, 0);
	while (mock->probe_timer.pending && rnic_dev_wait(dev, deadline))
		;
	pthread_mutex_unlock(&dev->lock);
	return mock->control_cpus;
}

/* Last, because the EAL starts once. It runs with or without hugepages. */
static void
the_eal_never_sees_our_devices(void **state __rte_unused)
{
	const char *given[] = {"program",
			       "--vdev",
			       "rnic_mock0",
			       "--no-pci",
			       "--vdev=rnic_mock1,ip=192.0.2.7",
			       "--no-telemetry",
			       "--",
			       "--vdev",
			       "rnic_mock2"};
	char **argv = (char **)given;
	cpu_set_t before, control;
	int consumed;

	assert_fails(rnic_eal_require("this"), ENODEV, "rnic_eal_init");
	sched_getaffinity(0, sizeof(before), &before);
	consumed = rnic_eal_init(RTE_DIM(given), argv);
	assert_int_equal(consumed, 6);
	assert_string_equal(argv[consumed], "program");
	assert_string_equal(argv[consumed + 2], "rnic_mock2");
	assert_int_equal(rnic_eal_require("this"), 0);
	assert_string_equal(RNIC_ADDR_TEXT(&rnic_dev_get(1)->info.addr), "192.0.2.7");
	assert_null(rnic_dev_get(2));
	assert_null(rte_devargs_next(NULL, NULL));
	control = control_cpus(rnic_dev_get(0));
	assert_true(CPU_EQUAL(&before, &control));
	assert_fails(rnic_eal_init(1, argv), EALREADY, "only once");
	rnic_eal_cleanup();
	assert_int_equal(mock_live_objects, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arguments_may_be_typed_untidily),
		cmocka_unit_test(each_mistake_is_named),
		cmocka_unit_test(a_name_opens_once_in_each_process),
		cmocka_unit_test(the_eal_never_sees_our_devices),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
