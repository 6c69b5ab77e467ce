/* SPDX-License-Identifier: BSD-3-Clause
 * The state of rnic-testpmd. A function that returns int returns -1 once the user has been told
 * why, by us or by the library's log.
 */

#ifndef SHELL_H
#define SHELL_H

#include "common/cli.h"
#include "common/setup.h"
#include "grammar.h"
#include "traffic.h"

#define SHELL_QKEY       0x11111111
#define SHELL_REST       UINT64_MAX
#define SHELL_TIMEOUT_US UINT64_C(30000000)

/* Objects by the number that commands name them with. A number is never used again. */
struct table {
	const char *kind; /* as commands spell it */
	void **items;     /* NULL where one has been destroyed */
	unsigned int count;
};

#define TABLE_FOREACH(item, table)                                       \
	for (unsigned int index_ = 0; index_ < (table)->count; index_++) \
		if (((item) = (table)->items[index_]))

/* What `clear` left counters at. */
struct baseline {
	struct rnic_counter *counters;
	unsigned int count;
};

struct shell_dev {
	unsigned int id;
	struct rnic_dev *dev;
	struct rnic_pd *pd;
	struct rnic_dev_info info; /* as it was at the start */
	struct baseline baseline;
};

struct shell_mr {
	unsigned int id;
	struct shell_dev *dev;
	const struct rnic_mr *mr;
	unsigned int access;
};

struct shell_cq {
	unsigned int id;
	struct shell_dev *dev;
	struct rnic_cq *cq;
	bool implicit; /* made for a QP, and destroyed with the last that uses it */
	unsigned int users;
};

struct shell_qp {
	unsigned int id;
	struct shell_dev *dev;
	struct shell_cq *cq;
	struct rnic_qp *qp;
	enum rnic_qp_type type;
	struct baseline baseline;

	/* While it awaits a peer: one of the two. */
	struct rnic_listener *listener;
	int oob_listener; /* or -1 */
	char address[RNIC_ADDR_STRING_SIZE];

	struct rnic_ah *ah; /* UD: the peer */
	uint32_t peer_qp_num;
	bool connected, closed; /* as the events have told */
	bool paired;            /* its peer is in this shell */

	struct stream stream;
};

struct shell {
	struct app_setup setup;
	struct table devs, mrs, cqs, qps;
	struct traffic traffic;
	uint64_t next_id; /* of a request that is posted by hand */
	bool quit;
	/* Called around output that the user did not just ask for; may be NULL. */
	void (*hide_prompt)(bool hide);
};

extern const struct command show_commands[], object_commands[], connect_commands[], post_commands[],
	forward_commands[], capture_commands[];
extern const struct command *const shell_tables[];

/* shell.c */

int shell_execute(struct shell *shell, char *line);
/* Handles events, peers that connect, and periodic statistics. It does not wait. */
void shell_service(struct shell *shell);
/* Services the shell and sleeps briefly. False once the deadline has passed, or after Ctrl-C. */
bool shell_idle(struct shell *shell, uint64_t deadline);
/* The deadline that a command's `timeout` option gives. */
uint64_t shell_deadline(const struct args *args);
/* Prints a line that the user did not just ask for. */
void shell_notify(struct shell *shell, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* table.c. These print why they return NULL. */

/* Adds a zeroed object, whose first member becomes its number. */
void *table_add(struct table *table, size_t size);
/* Frees the object. With `undo`, its number is given out again. */
void table_remove(struct table *table, void *item, bool undo);
/* The object that the value `key` names, or number 0 if there is no such value. */
void *table_get(const struct table *table, const struct args *args, const char *key);
/* Calls `visit` for the object that a value such as "QP|all" names, or for each. */
int table_visit(struct shell *shell, const struct table *table, const struct args *args,
		const char *key, int (*visit)(struct shell *shell, void *item));

/* objects.c */

int shell_open_devices(struct shell *shell);
/* The library frees its part of the objects, when the devices close. */
void shell_free_objects(struct shell *shell);
/* Makes a QP from a command's options; NULL on failure. */
struct shell_qp *shell_qp_create(struct shell *shell, struct shell_dev *dev,
				 const struct args *args);
void shell_qp_destroy(struct shell *shell, struct shell_qp *qp, bool undo);
/* The bytes that a command names by MR, `offset` and `length`, whose default may be SHELL_REST. */
int shell_find_bytes(struct shell *shell, const struct args *args, uint64_t length,
		     struct shell_mr **mr, struct rnic_sge *buf);

/* connect.c */

/* Makes two QPs and connects them. `args` may have the options of "create pair". */
int shell_create_pair(struct shell *shell, const struct args *args);
void shell_handle_events(struct shell *shell);
void shell_stop_listening(struct shell_qp *qp);

/* post.c */

void shell_print_completion(const struct shell *shell, const struct shell_cq *cq,
			    const struct rnic_wc *wc);

/* forward.c */

int forward_start(struct shell *shell, bool tx_first);
void forward_stop(struct shell *shell);
/* Prints the rates, if a period has passed. */
void forward_report_periodically(struct shell *shell);

/* capture.c */

int capture_stop(void);

/* script.c and terminal.c */

/* Stops at the first error, and says where that was. */
int script_run(struct shell *shell, const char *path);
/* Runs the commands of standard input until `quit` or its end. */
void terminal_interact(struct shell *shell);

#endif
