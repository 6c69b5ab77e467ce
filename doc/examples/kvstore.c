/* SPDX-License-Identifier: BSD-3-Clause
 * A key-value store whose clients look keys up with one-sided READs: the server only accepts them.
 *
 *   kvstore serve :7000 apple=red banana=yellow &
 *   kvstore get :7000 banana
 *
 * RNIC_DEVICE names another device than rnic_soft0. The table is hashed with linear probing, so a
 * lookup usually takes one READ. It never changes; one that does needs a checksum in each entry,
 * since a READ may overlap an update.
 */

#include <endian.h>
#include <stdlib.h>

#include <rnic.h>

#define BUCKETS     4096
#define TIMEOUT_MS  10000
#define CHECK(call) ((call) < 0 ? exit(1) : (void)0) /* the library has logged the cause */

struct entry {
	char key[32]; /* empty in a free bucket */
	char value[96];
};

/* The server's private data, big-endian. */
struct table_location {
	uint64_t addr;
	uint32_t rkey;
	uint32_t unused;
};

static struct rnic_dev *dev;
static struct rnic_pd *pd;
static struct rnic_cq *cq;

static uint32_t
first_bucket(const char *key)
{
	uint32_t hash = 2166136261U; /* FNV-1a */

	for (; *key; key++)
		hash = (hash ^ (uint8_t)*key) * 16777619U;
	return hash % BUCKETS;
}

static int
insert(struct entry *table, char *pair)
{
	char *value = strchr(pair, '=');
	uint32_t bucket;

	if (!value || value == pair || (size_t)(value - pair) >= sizeof(table->key) ||
	    strlen(value) > sizeof(table->value)) {
		fprintf(stderr, "\"%s\" is not KEY=VALUE, of at most 31 and 95 bytes\n", pair);
		return -1;
	}
	*value++ = '\0';
	bucket = first_bucket(pair);
	while (table[bucket].key[0] && strcmp(table[bucket].key, pair) != 0)
		bucket = (bucket + 1) % BUCKETS;
	snprintf(table[bucket].key, sizeof(table->key), "%s", pair);
	snprintf(table[bucket].value, sizeof(table->value), "%s", value);
	return 0;
}

static int
new_qp(struct rnic_qp **qp)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(cq);

	conf.send_depth = 1;
	conf.recv_depth = 0;
	return rnic_qp_create(pd, &conf, qp);
}

static int
serve(const char *address, char **pairs, int count)
{
	struct entry *table = rnic_mem_alloc(dev, BUCKETS * sizeof(*table));
	struct rnic_conn_param param = rnic_conn_defaults();
	struct table_location location;
	struct rnic_listener *listener;
	const struct rnic_mr *mr;
	struct rnic_event event;
	struct rnic_qp *qp;

	if (!table || count >= BUCKETS)
		return fprintf(stderr, "no room for %d keys\n", count) > 0;
	for (int i = 0; i < count; i++)
		CHECK(insert(table, pairs[i]));
	CHECK(rnic_mr_reg(pd, table, BUCKETS * sizeof(*table), RNIC_ACCESS_REMOTE_READ, &mr));
	location = (struct table_location){htobe64((uintptr_t)table), htobe32(mr->rkey), 0};
	param.private_data = &location;
	param.private_data_len = sizeof(location);
	CHECK(rnic_listen(dev, address, NULL, &listener));
	while (rnic_event_get(dev, &event, RNIC_FOREVER) == 0) {
		if (event.request && new_qp(&qp) == 0) {
			if (rnic_accept(event.request, qp, &param) < 0)
				rnic_qp_destroy(qp);
		} else if (event.request) {
			rnic_reject(event.request, NULL, 0);
		} else if (event.qp && event.type != RNIC_EVENT_ESTABLISHED) {
			rnic_qp_destroy(event.qp);
		}
	}
	return 1;
}

/* Leaves the key's entry in the region, or returns -1. */
static int
look_up(struct rnic_qp *qp, const struct table_location *location, const struct rnic_mr *mr,
	const char *key)
{
	const struct entry *entry = mr->addr;
	uint32_t bucket = first_bucket(key);
	struct rnic_wr wr;
	struct rnic_wc wc;

	for (int probes = 0; probes < BUCKETS; probes++, bucket = (bucket + 1) % BUCKETS) {
		rnic_prep_read(&wr, 0, rnic_buf(mr, entry, sizeof(*entry)),
			       be64toh(location->addr) + bucket * sizeof(*entry),
			       be32toh(location->rkey), RNIC_WR_SIGNALED);
		if (rnic_send_burst(qp, &wr, 1) != 1 ||
		    rnic_poll_wait(cq, &wc, 1, TIMEOUT_MS) != 1 || wc.status != RNIC_STATUS_OK) {
			fprintf(stderr, "the server is gone\n");
			exit(1);
		}
		if (!entry->key[0])
			break;
		if (strncmp(entry->key, key, sizeof(entry->key)) == 0)
			return 0;
	}
	return -1;
}

static int
get(const char *address, char **keys, int count)
{
	static struct entry entry;
	struct table_location location;
	const struct rnic_mr *mr;
	struct rnic_event event;
	struct rnic_qp *qp;
	int missing = 0;

	CHECK(rnic_mr_reg(pd, &entry, sizeof(entry), RNIC_ACCESS_LOCAL_WRITE, &mr));
	CHECK(new_qp(&qp));
	CHECK(rnic_connect(qp, address, NULL));
	CHECK(rnic_wait_connected(qp, &event));
	memcpy(&location, event.private_data, sizeof(location));
	for (int i = 0; i < count; i++) {
		if (look_up(qp, &location, mr, keys[i]) == 0)
			printf("%s=%.*s\n", keys[i], (int)sizeof(entry.value), entry.value);
		else
			missing = fprintf(stderr, "%s: no such key\n", keys[i]) > 0;
	}
	return missing;
}

int
main(int argc, char **argv)
{
	const char *device = getenv("RNIC_DEVICE");
	int status;

	if (argc < 3 || (strcmp(argv[1], "serve") != 0 && strcmp(argv[1], "get") != 0)) {
		fprintf(stderr, "usage: %s serve ADDRESS KEY=VALUE... | get ADDRESS KEY...\n",
			argv[0]);
		return 2;
	}
	CHECK(rnic_dev_probe(device ? device : "rnic_soft0", &dev));
	CHECK(rnic_pd_create(dev, &pd));
	CHECK(rnic_cq_create(dev, NULL, &cq));
	status = (strcmp(argv[1], "serve") == 0 ? serve : get)(argv[2], argv + 3, argc - 3);
	rnic_dev_close(dev);
	return status;
}
