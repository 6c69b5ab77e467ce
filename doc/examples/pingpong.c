/* SPDX-License-Identifier: BSD-3-Clause
 * A message bounces between two processes: "pingpong listen :7000" and "pingpong connect :7000".
 */

#include <stdlib.h>

#include <rnic.h>

#define ROUNDS      10000
#define CHECK(call) ((call) < 0 ? exit(1) : (void)0) /* the library has logged the cause */

int
main(int argc, char **argv)
{
	int client = argc > 1 && strcmp(argv[1], "connect") == 0, rounds = 0;
	struct rnic_listener *listener;
	const struct rnic_mr *mr;
	struct rnic_recv_wr recv;
	struct rnic_qp_conf conf;
	struct rnic_event event;
	struct rnic_dev *dev;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	struct rnic_qp *qp;
	struct rnic_wr send;
	struct rnic_wc wc;
	char inbox[8] = "";

	if (argc < 3 || (!client && strcmp(argv[1], "listen") != 0)) {
		fprintf(stderr, "usage: %s listen|connect ADDRESS [DEVICE]\n", argv[0]);
		return 2;
	}
	CHECK(rnic_dev_probe(argc > 3 ? argv[3] : "rnic_soft0", &dev));
	CHECK(rnic_pd_create(dev, &pd));
	CHECK(rnic_mr_reg(pd, inbox, sizeof(inbox), RNIC_ACCESS_LOCAL_WRITE, &mr));
	CHECK(rnic_cq_create(dev, NULL, &cq));
	conf = rnic_qp_defaults(cq);
	CHECK(rnic_qp_create(pd, &conf, &qp));

	rnic_prep_recv(&recv, 0, rnic_buf(mr, inbox, sizeof(inbox)));
	rnic_prep_send(&send, 0, rnic_buf(NULL, client ? "ping" : "pong", 5), RNIC_WR_INLINE);
	rnic_recv_burst(qp, &recv, 1);
	if (client) {
		CHECK(rnic_connect(qp, argv[2], NULL));
	} else {
		CHECK(rnic_listen(dev, argv[2], NULL, &listener));
		CHECK(rnic_event_get(dev, &event, RNIC_FOREVER));
		CHECK(rnic_accept(event.request, qp, NULL));
	}
	CHECK(rnic_wait_connected(qp, NULL));

	if (client)
		rnic_send_burst(qp, &send, 1);
	while (rnic_poll_wait(cq, &wc, 1, 10000) == 1 && wc.status == RNIC_STATUS_OK) {
		if (++rounds == ROUNDS && client)
			break;
		rnic_recv_burst(qp, &recv, 1);
		rnic_send_burst(qp, &send, 1);
	}
	printf("got \"%.4s\" %d times\n", inbox, rounds);
	rnic_dev_close(dev);
	return rounds != ROUNDS;
}
