/* SPDX-License-Identifier: BSD-3-Clause */

/**
 * @file
 * rnic: RDMA through poll-mode drivers.
 *
 * A program takes these steps:
 *
 * 1. Open a device: rnic_dev_probe(), or rnic_eal_init() and rnic_dev_get().
 * 2. Make a protection domain, register memory, make a CQ and a QP.
 * 3. Post receives, then connect: rnic_connect(), or rnic_listen() and rnic_accept().
 * 4. Move data: rnic_send_burst(), rnic_recv_burst(), rnic_poll_burst().
 * 5. rnic_qp_drain() each QP and poll its last completions, then rnic_dev_close().
 *
 * Semantics are those of verbs, except where this file says otherwise.
 *
 * Threads. One thread at a time owns a CQ, the QPs that complete on it, and any other CQ or SRQ
 * that those QPs use. Only the owner makes burst calls on them, or calls a function marked
 * "owner". Every other function is thread-safe. Connection set-up and errors are handled by a
 * control thread of the library's own, so no call has to be made to keep a device alive.
 *
 * Errors. A function that returns int returns a negative errno on failure. It has then logged the
 * cause and the cure, which rnic_last_error() returns too.
 *
 * Growth. A structure whose first member is `size` may gain members in later releases. Start from
 * its *_defaults() function where it has one; otherwise set `size` to its sizeof.
 *
 * Time. A `timeout_ms` of 0 does not wait, and RNIC_FOREVER waits until something happens.
 */

#ifndef RNIC_H
#define RNIC_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library also exports each inline function, for other languages. */
#ifndef RNIC_INLINE
#define RNIC_INLINE static inline
#endif

#define RNIC_FOREVER          (-1)       /**< As a timeout: no deadline. */
#define RNIC_AUTO             UINT32_MAX /**< As a setting: the library chooses. */
#define RNIC_NAME_SIZE        64         /**< Room for a name and its terminator. */
#define RNIC_REASON_SIZE      160        /**< Room for an event's reason and its terminator. */
#define RNIC_ADDR_STRING_SIZE 56         /**< Room for "[IPv6 address]:port". */
#define RNIC_MAX_PRIVATE_DATA 256        /**< No device carries more; see rnic_dev_info. */
#define RNIC_GRH_SIZE         40         /**< Bytes that precede the message in a UD receive. */

struct sockaddr_storage;

struct rnic_dev;      /**< A device: one port of a card, or a software device. */
struct rnic_pd;       /**< A protection domain: QPs reach only their own domain's regions. */
struct rnic_cq;       /**< A completion queue. */
struct rnic_qp;       /**< A queue pair. */
struct rnic_srq;      /**< A receive queue that several QPs share. */
struct rnic_ah;       /**< An address handle: the destination of UD sends. */
struct rnic_listener; /**< An address and port that takes connection requests. */
struct rnic_request;  /**< A connection request that awaits its answer. */

/** @name Library */
/** @{ */

/** The library's version, such as "0.1.0". */
const char *rnic_version(void);

/** Why the calling thread's last failed call failed: the cause, and the cure if there is one. */
const char *rnic_last_error(void);

/**
 * Starts DPDK's EAL and opens the rnic devices that the arguments name; use it in place of
 * rte_eal_init(). `-a ADDRESS,class=rdma,...` and `--vdev rnic_...` are ours, and DPDK's own
 * drivers never see them. With no hugepages to be had, it runs on ordinary pages and says so.
 *
 * @return The number of arguments consumed, as rte_eal_init() returns it: the program's own follow
 * at argv[ret + 1], and argv[ret] becomes the program's name.
 */
int rnic_eal_init(int argc, char **argv);

/** Closes every device, and stops the EAL if rnic_eal_init() started it. */
void rnic_eal_cleanup(void);

/** @} */
/** @name Devices */
/** @{ */

enum rnic_transport {
	RNIC_TRANSPORT_IWARP,
	RNIC_TRANSPORT_ROCE,
	RNIC_TRANSPORT_INFINIBAND,
	RNIC_TRANSPORT_SHM,
};

/** What a device can do. Every device has SEND and WRITE on the QP types that allow them. */
enum rnic_cap {
	RNIC_CAP_RC = 1 << 0,
	RNIC_CAP_UC = 1 << 1,
	RNIC_CAP_UD = 1 << 2,
	RNIC_CAP_READ = 1 << 3,
	RNIC_CAP_ATOMIC = 1 << 4,
	RNIC_CAP_SEND_IMM = 1 << 5,
	RNIC_CAP_WRITE_IMM = 1 << 6,
	RNIC_CAP_SRQ = 1 << 7,
	RNIC_CAP_SRQ_LIMIT = 1 << 8,         /**< rnic_srq_arm() */
	RNIC_CAP_CQ_WAKEUP = 1 << 9,         /**< rnic_cq_arm() */
	RNIC_CAP_SOLICITED = 1 << 10,        /**< rnic_cq_arm() for solicited completions only */
	RNIC_CAP_CONNECT = 1 << 11,          /**< rnic_listen() and rnic_connect() */
	RNIC_CAP_CONNECT_ENDPOINT = 1 << 12, /**< rnic_connect_endpoint() */
	RNIC_CAP_IPV6 = 1 << 13,
	/** An RC SEND that finds no receive is tried again; otherwise it ends the connection. */
	RNIC_CAP_RNR_RETRY = 1 << 14,
	/** A full CQ holds work back, so a CQ of any depth serves any QPs. */
	RNIC_CAP_CQ_BACKPRESSURE = 1 << 15,
	RNIC_CAP_MR_REBIND = 1 << 16, /**< rnic_mr_rebind() */
	RNIC_CAP_QP_RESET = 1 << 17,  /**< rnic_qp_reset() */
};

/** An IP address and a port. */
struct rnic_addr {
	uint8_t ip[16]; /**< IPv6, or IPv4 as \::ffff:a.b.c.d */
	uint16_t port;  /**< In host byte order. */
};

struct rnic_dev_info {
	uint32_t size;
	char name[RNIC_NAME_SIZE];     /**< "0000:01:00.4", "rnic_soft0" */
	char driver[RNIC_NAME_SIZE];   /**< "cxgb4", "soft" */
	char model[RNIC_NAME_SIZE];    /**< For people: "Chelsio T6", "shared memory" */
	char firmware[RNIC_NAME_SIZE]; /**< Its version, or empty. */
	enum rnic_transport transport;
	uint64_t caps; /**< Bits of enum rnic_cap. */
	int numa_node; /**< -1 if the device belongs to none. */

	/** The device's own address, or loopback if it serves all of the host's; zero if none. */
	struct rnic_addr addr;
	uint8_t mac[6];
	uint8_t link_up;
	uint32_t link_mbit; /**< 0 if the link has no fixed speed. */
	uint32_t mtu;       /**< The longest UD message; on iWARP, the Ethernet MTU. */

	uint32_t max_qps;
	uint32_t max_cqs;
	uint32_t max_mrs;
	uint32_t max_send_depth;
	uint32_t max_recv_depth;
	uint32_t max_cq_depth;
	uint32_t max_srq_depth;
	uint32_t max_send_sge;
	uint32_t max_recv_sge;
	uint32_t max_read_sge;
	uint32_t max_inline;
	uint32_t max_initiator_depth;
	uint32_t max_responder_depth;
	uint32_t max_private_data; /**< The least of what connect, accept and reject carry. */
	uint32_t max_message;
	uint64_t max_mr_length;
};

/** A named count, such as the frames dropped for one reason. */
struct rnic_counter {
	const char *name; /**< Valid for the life of the process. */
	uint64_t value;
};

/** A range of PCI functions that a driver serves. */
struct rnic_pci_id {
	uint16_t vendor;
	uint16_t first_device;
	uint16_t last_device;
	const char *model;
};

/**
 * Opens a device from DPDK device arguments, such as "rnic_soft0" or
 * "0000:01:00.4,class=rdma,ip=192.0.2.1/24". This resets a card. Cards and the RoCE link need a
 * running EAL; the other devices need none.
 */
int rnic_dev_probe(const char *devargs, struct rnic_dev **dev);

/** Destroys whatever is left on the device, and closes it. Nothing else may be using it. */
void rnic_dev_close(struct rnic_dev *dev);

/** The open devices in the order of their opening; NULL past the last. */
struct rnic_dev *rnic_dev_get(unsigned int index);

/** The open device of that name, or NULL. */
struct rnic_dev *rnic_dev_find(const char *name);

/** Describes the device and the present state of its link. */
int rnic_dev_info(struct rnic_dev *dev, struct rnic_dev_info *info);

/** Stores up to `n` of the device's counters. @return How many it has, which may exceed `n`. */
int rnic_dev_counters(struct rnic_dev *dev, struct rnic_counter *counters, unsigned int n);

/** The PCI functions that this build drives, and by which driver; NULL past the last. */
const struct rnic_pci_id *rnic_pci_id_get(unsigned int index, const char **driver);

/** Reads "192.0.2.1:7000", "[2001:db8::1]:7000", "localhost:7000", ":7000" or a bare address. */
int rnic_addr_parse(const char *text, struct rnic_addr *addr);

/** Writes an address as rnic_addr_parse() reads it, leaving out a port of 0. @return `text` */
char *rnic_addr_format(const struct rnic_addr *addr, char text[RNIC_ADDR_STRING_SIZE]);

/** Reads a `struct sockaddr`. A family other than AF_INET and AF_INET6 gives zeros. */
struct rnic_addr rnic_addr_from_sockaddr(const void *sockaddr);

/** @return The length of the socket address that it wrote. */
unsigned int rnic_addr_to_sockaddr(const struct rnic_addr *addr, struct sockaddr_storage *sockaddr);

/** @} */
/** @name Memory */
/** @{ */

/** What a region allows. It can always be the source of a local SEND or WRITE. */
enum rnic_access {
	RNIC_ACCESS_LOCAL_WRITE = 1 << 0,  /**< Receives, and the results of READs and atomics. */
	RNIC_ACCESS_REMOTE_WRITE = 1 << 1, /**< Implies RNIC_ACCESS_LOCAL_WRITE. */
	RNIC_ACCESS_REMOTE_READ = 1 << 2,
	RNIC_ACCESS_REMOTE_ATOMIC = 1 << 3, /**< Implies RNIC_ACCESS_LOCAL_WRITE. */
};

/** A registered region. A peer names its bytes by their addresses in this process, and `rkey`. */
struct rnic_mr {
	void *addr;
	size_t length;
	uint32_t lkey;
	uint32_t rkey;
};

/**
 * Allocates the zeroed, page-aligned memory that is fastest on `dev`: on its NUMA node, and on
 * hugepages where there are any. It is meant for a few large buffers, since each takes a file
 * descriptor. A forked child shares it. `dev` may be NULL.
 *
 * @return NULL on failure, with errno set.
 */
void *rnic_mem_alloc(struct rnic_dev *dev, size_t length);

/** Frees what rnic_mem_alloc() returned, once no region covers it. NULL is ignored. */
void rnic_mem_free(void *addr);

int rnic_pd_create(struct rnic_dev *dev, struct rnic_pd **pd);

/** Fails with -EBUSY while the domain holds a region, QP, SRQ or address handle. */
int rnic_pd_destroy(struct rnic_pd *pd);

/**
 * Registers any memory of the process, at any alignment. Regions may overlap.
 *
 * @param access Bits of enum rnic_access.
 */
int rnic_mr_reg(struct rnic_pd *pd, void *addr, size_t length, unsigned int access,
		const struct rnic_mr **mr);

/**
 * Moves a region and changes its rights, as binding a memory window does. The low 8 bits of its
 * keys become `key_tag`. What it no longer covers is as safe as after rnic_mr_dereg(). A failure
 * leaves it as it was, or else with no rights at all.
 */
int rnic_mr_rebind(const struct rnic_mr *mr, void *addr, size_t length, unsigned int access,
		   uint8_t key_tag);

/** Once this succeeds, the device changes no byte of the region. On failure it stays registered. */
int rnic_mr_dereg(const struct rnic_mr *mr);

/** @} */
/** @name Work requests and completions */
/** @{ */

enum rnic_opcode {
	RNIC_OP_WRITE = 0,
	RNIC_OP_WRITE_IMM = 1, /**< Also takes a receive at the peer. */
	RNIC_OP_SEND = 2,
	RNIC_OP_SEND_IMM = 3,
	RNIC_OP_READ = 4,
	RNIC_OP_CMP_SWAP = 5,
	RNIC_OP_FETCH_ADD = 6,
	RNIC_OP_RECV = 128,           /**< Only in completions. */
	RNIC_OP_RECV_WRITE_IMM = 129, /**< Only in completions: a receive that a WRITE took. */
};

enum rnic_wr_flag {
	RNIC_WR_FENCE = 1 << 0,     /**< Start only when earlier READs and atomics have finished. */
	RNIC_WR_SIGNALED = 1 << 1,  /**< Give a completion on success too. */
	RNIC_WR_SOLICITED = 1 << 2, /**< Wake a receiver that waits for solicited completions. */
	RNIC_WR_INLINE = 1 << 3,    /**< Copy the data during the call; `lkey` is not used. */
};

/** A buffer within a region. One of length 0 is never looked at. */
struct rnic_sge {
	void *addr;
	uint32_t length;
	uint32_t lkey;
};

/** A request for the send queue: 64 bytes. Members that its opcode does not use are ignored. */
struct rnic_wr {
	uint64_t id;       /**< Comes back in the completion. */
	uint8_t opcode;    /**< enum rnic_opcode */
	uint8_t flags;     /**< Bits of enum rnic_wr_flag. */
	uint16_t list_len; /**< 0 to use `sge`; otherwise the length of `list`. */
	uint32_t imm;      /**< The opcode's 32-bit operand, in host byte order. */
	union {
		struct rnic_sge sge;
		const struct rnic_sge *list; /**< Read during the call only. */
	};
	union {
		uint64_t remote_addr; /**< WRITE, READ and atomics */
		struct rnic_ah *ah;   /**< UD */
	};
	union {
		uint32_t rkey;        /**< WRITE, READ and atomics */
		uint32_t remote_qkey; /**< UD */
	};
	uint32_t remote_qp_num; /**< UD */
	uint64_t compare_add;   /**< Atomics: the value to compare with, or to add. */
	uint64_t swap;          /**< RNIC_OP_CMP_SWAP: the value to store. */
};

/** A request for a receive queue: 32 bytes. */
struct rnic_recv_wr {
	uint64_t id;
	union {
		struct rnic_sge sge;
		const struct rnic_sge *list; /**< Read during the call only. */
	};
	uint16_t list_len; /**< 0 to use `sge`; otherwise the length of `list`. */
};

/** How a request ended. The numbers are those of verbs. */
enum rnic_status {
	RNIC_STATUS_OK = 0,
	RNIC_STATUS_LOCAL_LENGTH = 1,     /**< The message did not fit the receive. */
	RNIC_STATUS_LOCAL_OPERATION = 2,  /**< The device refused the request. */
	RNIC_STATUS_LOCAL_PROTECTION = 4, /**< A wrong lkey, or a buffer outside its region. */
	RNIC_STATUS_FLUSHED = 5,          /**< The QP closed first; the request may have run. */
	RNIC_STATUS_BAD_RESPONSE = 7,
	RNIC_STATUS_LOCAL_ACCESS = 8,   /**< An incoming request broke a region's rules. */
	RNIC_STATUS_REMOTE_INVALID = 9, /**< The peer found the request invalid. */
	RNIC_STATUS_REMOTE_ACCESS = 10, /**< A wrong rkey, right or range. */
	RNIC_STATUS_REMOTE_OPERATION = 11,
	RNIC_STATUS_RETRY_EXCEEDED = 12,     /**< The peer did not answer. */
	RNIC_STATUS_RNR_RETRY_EXCEEDED = 13, /**< The peer had no receive posted. */
	RNIC_STATUS_FATAL = 19,              /**< The device failed. */
	RNIC_STATUS_GENERAL = 21,            /**< None of the above; see `vendor_error`. */
};

enum rnic_wc_flag {
	RNIC_WC_GRH = 1 << 0, /**< UD: the buffer's first RNIC_GRH_SIZE bytes hold a header. */
	RNIC_WC_IMM = 1 << 1, /**< `imm` is valid. */
};

/**
 * A completion: 32 bytes. `id`, `qp_num` and `status` are always valid, and so is `opcode`, except
 * that a failed receive is always RNIC_OP_RECV.
 */
struct rnic_wc {
	uint64_t id;
	uint32_t qp_num;
	uint8_t status;  /**< enum rnic_status */
	uint8_t opcode;  /**< enum rnic_opcode: the request's own, or RNIC_OP_RECV*. */
	uint8_t flags;   /**< Bits of enum rnic_wc_flag. */
	uint8_t sl;      /**< UD receives on InfiniBand: the service level. */
	uint32_t length; /**< Receives, READs and atomics: bytes moved, with UD's RNIC_GRH_SIZE. */
	uint32_t imm;    /**< The sender's 32-bit operand, in host byte order. */
	uint32_t src_qp_num; /**< UD receives */
	union {
		uint32_t src_lid;      /**< UD receives on InfiniBand */
		uint32_t vendor_error; /**< Failures: the device's own code. */
	};
};

/** The buffer of `length` bytes at `addr` in `mr`. For inline data, `mr` may be NULL. */
RNIC_INLINE struct rnic_sge
rnic_buf(const struct rnic_mr *mr, const void *addr, uint32_t length)
{
	struct rnic_sge sge = {(void *)(uintptr_t)addr, length, mr ? mr->lkey : 0};

	return sge;
}

/** Fills a receive. */
RNIC_INLINE void
rnic_prep_recv(struct rnic_recv_wr *wr, uint64_t id, struct rnic_sge buf)
{
	wr->id = id;
	wr->sge = buf;
	wr->list_len = 0;
}

/** Fills a SEND. `flags` are bits of enum rnic_wr_flag, here and below. */
RNIC_INLINE void
rnic_prep_send(struct rnic_wr *wr, uint64_t id, struct rnic_sge buf, unsigned int flags)
{
	wr->id = id;
	wr->opcode = RNIC_OP_SEND;
	wr->flags = (uint8_t)flags;
	wr->list_len = 0;
	wr->imm = 0;
	wr->sge = buf;
}

/** Fills a WRITE of `buf` to the peer's `remote_addr`. */
RNIC_INLINE void
rnic_prep_write(struct rnic_wr *wr, uint64_t id, struct rnic_sge buf, uint64_t remote_addr,
		uint32_t rkey, unsigned int flags)
{
	rnic_prep_send(wr, id, buf, flags);
	wr->opcode = RNIC_OP_WRITE;
	wr->remote_addr = remote_addr;
	wr->rkey = rkey;
}

/** Fills a READ of the peer's `remote_addr` into `buf`. */
RNIC_INLINE void
rnic_prep_read(struct rnic_wr *wr, uint64_t id, struct rnic_sge buf, uint64_t remote_addr,
	       uint32_t rkey, unsigned int flags)
{
	rnic_prep_write(wr, id, buf, remote_addr, rkey, flags);
	wr->opcode = RNIC_OP_READ;
}

/** Fills an atomic add to the peer's aligned 8 bytes. The 8 bytes of `buf` get the old value. */
RNIC_INLINE void
rnic_prep_fetch_add(struct rnic_wr *wr, uint64_t id, struct rnic_sge buf, uint64_t remote_addr,
		    uint32_t rkey, uint64_t add, unsigned int flags)
{
	rnic_prep_write(wr, id, buf, remote_addr, rkey, flags);
	wr->opcode = RNIC_OP_FETCH_ADD;
	wr->compare_add = add;
}

/** Fills an atomic compare-and-swap. The 8 bytes of `buf` get the old value. */
RNIC_INLINE void
rnic_prep_cmp_swap(struct rnic_wr *wr, uint64_t id, struct rnic_sge buf, uint64_t remote_addr,
		   uint32_t rkey, uint64_t compare, uint64_t swap, unsigned int flags)
{
	rnic_prep_fetch_add(wr, id, buf, remote_addr, rkey, compare, flags);
	wr->opcode = RNIC_OP_CMP_SWAP;
	wr->swap = swap;
}

/** Adds immediate data to a filled SEND or WRITE. */
RNIC_INLINE void
rnic_wr_set_imm(struct rnic_wr *wr, uint32_t imm)
{
	if (wr->opcode == RNIC_OP_SEND)
		wr->opcode = RNIC_OP_SEND_IMM;
	else if (wr->opcode == RNIC_OP_WRITE)
		wr->opcode = RNIC_OP_WRITE_IMM;
	wr->imm = imm;
}

/** Addresses a filled SEND for a UD QP. */
RNIC_INLINE void
rnic_wr_set_ud(struct rnic_wr *wr, struct rnic_ah *ah, uint32_t qp_num, uint32_t qkey)
{
	wr->ah = ah;
	wr->remote_qp_num = qp_num;
	wr->remote_qkey = qkey;
}

/** Replaces a filled request's buffer with `n` buffers. */
RNIC_INLINE void
rnic_wr_set_list(struct rnic_wr *wr, const struct rnic_sge *list, uint16_t n)
{
	wr->sge = rnic_buf(NULL, list, 0);
	wr->list_len = n;
}

/** Replaces a filled receive's buffer with `n` buffers. */
RNIC_INLINE void
rnic_recv_wr_set_list(struct rnic_recv_wr *wr, const struct rnic_sge *list, uint16_t n)
{
	wr->sge = rnic_buf(NULL, list, 0);
	wr->list_len = n;
}

/** @} */
/** @name Bursts */
/** @{ */

typedef uint16_t rnic_send_burst_fn(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n);
typedef uint16_t rnic_recv_burst_fn(struct rnic_qp *qp, const struct rnic_recv_wr *wr, uint16_t n);
typedef uint16_t rnic_srq_burst_fn(struct rnic_srq *srq, const struct rnic_recv_wr *wr, uint16_t n);
typedef uint16_t rnic_poll_burst_fn(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n);

/** @internal The start of every QP. CQs and SRQs start with their one function likewise. */
struct rnic_qp_bursts {
	rnic_send_burst_fn *send;
	rnic_recv_burst_fn *recv;
};

/**
 * Posts up to `n` requests in order, with one doorbell.
 *
 * A request keeps its slot and, unless it is inline, its buffers until it or a later request has
 * completed. Polling the CQ frees slots even if no request is signalled. Every request that fails
 * or is flushed gives a completion, signalled or not.
 *
 * @return How many were taken. If fewer than `n`, errno says why:
 * - ENOSPC: the queue is full; poll its CQ.
 * - EINVAL: wr[ret] is invalid; rnic_wr_explain() says how.
 * - ENOTCONN: the QP is not connected yet, or has closed.
 */
RNIC_INLINE uint16_t
rnic_send_burst(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return __atomic_load_n(&((struct rnic_qp_bursts *)qp)->send, __ATOMIC_ACQUIRE)(qp, wr, n);
}

/**
 * Posts up to `n` receives, which is allowed before the QP connects.
 *
 * @return As rnic_send_burst(), but ENOTCONN means that the QP has closed.
 */
RNIC_INLINE uint16_t
rnic_recv_burst(struct rnic_qp *qp, const struct rnic_recv_wr *wr, uint16_t n)
{
	return __atomic_load_n(&((struct rnic_qp_bursts *)qp)->recv, __ATOMIC_ACQUIRE)(qp, wr, n);
}

/** Posts up to `n` receives to a shared queue. @return As rnic_recv_burst(). */
RNIC_INLINE uint16_t
rnic_srq_recv_burst(struct rnic_srq *srq, const struct rnic_recv_wr *wr, uint16_t n)
{
	return __atomic_load_n((rnic_srq_burst_fn **)srq, __ATOMIC_ACQUIRE)(srq, wr, n);
}

/** Takes up to `n` completions, and never waits. @return How many it took. */
RNIC_INLINE uint16_t
rnic_poll_burst(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n)
{
	return __atomic_load_n((rnic_poll_burst_fn **)cq, __ATOMIC_ACQUIRE)(cq, wc, n);
}

/** What makes `wr` invalid on `qp`, in words; NULL if it is valid. */
const char *rnic_wr_explain(const struct rnic_qp *qp, const struct rnic_wr *wr);

/** What makes a receive invalid on `qp`, in words; NULL if it is valid. */
const char *rnic_recv_wr_explain(const struct rnic_qp *qp, const struct rnic_recv_wr *wr);

/** @} */
/** @name Completion queues */
/** @{ */

struct rnic_cq_conf {
	uint32_t size;
	/**
	 * A CQ never loses a completion. Unless the device has RNIC_CAP_CQ_BACKPRESSURE, it needs
	 * an entry for each entry of the queues that complete on it, or it refuses the QP.
	 */
	uint32_t depth;
};

RNIC_INLINE struct rnic_cq_conf
rnic_cq_defaults(void)
{
	struct rnic_cq_conf conf = {sizeof(conf), 1024};

	return conf;
}

/** `conf` may be NULL for the defaults. */
int rnic_cq_create(struct rnic_dev *dev, const struct rnic_cq_conf *conf, struct rnic_cq **cq);

/** Owner. Fails with -EBUSY while a QP uses the CQ. */
int rnic_cq_destroy(struct rnic_cq *cq);

/** The depth that was granted: at least what was asked. */
uint32_t rnic_cq_depth(const struct rnic_cq *cq);

/** Owner. A descriptor that rnic_cq_arm() clears and the next completion makes readable. */
int rnic_cq_fd(struct rnic_cq *cq);

/**
 * Owner. Asks for one wake-up on rnic_cq_fd(). Arm, poll until the CQ is empty, and only then
 * sleep. A wake-up may find the CQ empty.
 *
 * @param solicited_only Wake only for failures, and for receives sent with RNIC_WR_SOLICITED.
 */
int rnic_cq_arm(struct rnic_cq *cq, int solicited_only);

/**
 * Owner, before arming. Wake-ups then call `wake` in place of making rnic_cq_fd() readable, and
 * rnic_poll_wait() naps in place of sleeping. `wake` runs on any thread, inside the library: it
 * must be brief and must not call rnic.
 */
void rnic_cq_set_waker(struct rnic_cq *cq, void (*wake)(void *arg), void *arg);

/**
 * Owner. As rnic_poll_burst(), but waits for the first completion: it spins briefly, then sleeps.
 *
 * @return How many it took; 0 if the time ran out.
 */
int rnic_poll_wait(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n, int timeout_ms);

/** @} */
/** @name Queue pairs */
/** @{ */

enum rnic_qp_type {
	RNIC_QP_RC, /**< Reliable, connected */
	RNIC_QP_UC, /**< Unreliable, connected: SEND and WRITE */
	RNIC_QP_UD, /**< Unreliable datagrams: SEND, up to the MTU */
};

/** Until it is reset, a QP only moves down this list: it serves one attempt to connect. */
enum rnic_qp_state {
	RNIC_QP_IDLE,       /**< It takes receives. */
	RNIC_QP_CONNECTING, /**< It takes receives. */
	RNIC_QP_CONNECTED,  /**< It takes all requests. A UD QP starts here. */
	RNIC_QP_CLOSED,     /**< It takes nothing, and what it holds is flushed. */
};

/** Each size is granted in full, or the QP is refused. */
struct rnic_qp_conf {
	uint32_t size;
	enum rnic_qp_type type;
	struct rnic_cq *cq;
	struct rnic_cq *recv_cq; /**< Where receives complete; NULL for `cq`. */
	struct rnic_srq *srq;    /**< If set, `recv_depth` and `max_recv_sge` are ignored. */
	uint32_t send_depth;
	uint32_t recv_depth;
	uint32_t max_send_sge;
	uint32_t max_recv_sge;
	uint32_t max_inline; /**< Bytes. RNIC_AUTO is 64, or the device's limit if that is less. */
	uint32_t qkey;       /**< UD: the key that senders must give. */
	void *context;       /**< Comes back in the QP's events. */
};

RNIC_INLINE struct rnic_qp_conf
rnic_qp_defaults(struct rnic_cq *cq)
{
	struct rnic_qp_conf conf;

	memset(&conf, 0, sizeof(conf));
	conf.size = sizeof(conf);
	conf.type = RNIC_QP_RC;
	conf.cq = cq;
	conf.send_depth = 128;
	conf.recv_depth = 128;
	conf.max_send_sge = 1;
	conf.max_recv_sge = 1;
	conf.max_inline = RNIC_AUTO;
	return conf;
}

/** What a QP was granted, and where it stands. */
struct rnic_qp_info {
	uint32_t size;
	uint32_t qp_num;
	enum rnic_qp_type type;
	enum rnic_qp_state state;
	uint32_t send_depth;
	uint32_t recv_depth;
	uint32_t max_send_sge;
	uint32_t max_recv_sge;
	uint32_t max_inline;
	uint32_t initiator_depth; /**< As agreed with the peer; so are the members below. */
	uint32_t responder_depth;
	uint32_t path_mtu; /**< 0 where messages are not cut into packets of a fixed size. */
	struct rnic_addr local;
	struct rnic_addr peer;
	void *context;
};

/** Requests since the QP was made. "Done" ones have given their slots back. */
struct rnic_qp_stats {
	uint32_t size;
	uint64_t sends_posted;
	uint64_t sends_done;
	uint64_t recvs_posted; /**< 0 on a QP with an SRQ. */
	uint64_t recvs_done;
	uint64_t failed; /**< Completions with a status other than RNIC_STATUS_OK. */
};

int rnic_qp_create(struct rnic_pd *pd, const struct rnic_qp_conf *conf, struct rnic_qp **qp);

/**
 * Owner. Disconnects the QP if need be, and waits until the device has let go of its buffers.
 * Polling the QP's CQs until they are empty then gives the completions of all that it held.
 */
int rnic_qp_drain(struct rnic_qp *qp);

/** Owner. Drains the QP, discards its unpolled completions and unread events, and frees it. */
int rnic_qp_destroy(struct rnic_qp *qp);

/**
 * Owner. As rnic_qp_destroy() and rnic_qp_create(), but the handle and the number stay the same. If
 * it fails for any other reason than the device's lacking it, the QP is destroyed.
 */
int rnic_qp_reset(struct rnic_qp *qp);

/** Owner. Changes the key that senders to a UD QP must give. */
int rnic_qp_set_qkey(struct rnic_qp *qp, uint32_t qkey);

/** The number that the QP's completions carry. */
uint32_t rnic_qp_num(const struct rnic_qp *qp);

/** Cheap enough for a polling loop. */
enum rnic_qp_state rnic_qp_state(const struct rnic_qp *qp);

int rnic_qp_info(struct rnic_qp *qp, struct rnic_qp_info *info);

/** Exact for the owner; another thread may see counts that are a moment old. */
int rnic_qp_stats(struct rnic_qp *qp, struct rnic_qp_stats *stats);

/** The driver's own counters for the QP, such as retries by reason. As rnic_dev_counters(). */
int rnic_qp_counters(struct rnic_qp *qp, struct rnic_counter *counters, unsigned int n);

/** Owner. How many requests the send queue would take now. */
uint32_t rnic_qp_send_space(struct rnic_qp *qp);

/** Owner. How many requests the QP's own receive queue would take now. */
uint32_t rnic_qp_recv_space(struct rnic_qp *qp);

/** Owner. Writes the QP's state and its ring entries, decoded, for people to read. */
void rnic_qp_dump(struct rnic_qp *qp, FILE *out);

/** @} */
/** @name Shared receive queues */
/** @{ */

struct rnic_srq_conf {
	uint32_t size;
	uint32_t depth;
	uint32_t max_sge;
	void *context; /**< Comes back in the SRQ's events. */
};

RNIC_INLINE struct rnic_srq_conf
rnic_srq_defaults(void)
{
	struct rnic_srq_conf conf = {sizeof(conf), 512, 1, NULL};

	return conf;
}

/** `conf` may be NULL for the defaults. */
int rnic_srq_create(struct rnic_pd *pd, const struct rnic_srq_conf *conf, struct rnic_srq **srq);

/** Owner. Fails with -EBUSY while a QP uses the SRQ. Unused receives give no completion. */
int rnic_srq_destroy(struct rnic_srq *srq);

/** The depth that was granted: at least what was asked. */
uint32_t rnic_srq_depth(const struct rnic_srq *srq);

/** Asks for one RNIC_EVENT_SRQ_LIMIT when fewer than `limit` receives remain. 0 takes that back. */
int rnic_srq_arm(struct rnic_srq *srq, uint32_t limit);

/** @} */
/** @name Events */
/** @{ */

/**
 * A QP that connects gives RNIC_EVENT_ESTABLISHED. A QP that closes, for whatever reason, gives
 * exactly one of the four events after that, and its outstanding requests are flushed.
 */
enum rnic_event_type {
	RNIC_EVENT_CONNECT_REQUEST, /**< Answer it with rnic_accept() or rnic_reject(). */
	RNIC_EVENT_ESTABLISHED,
	RNIC_EVENT_REJECTED,     /**< The peer said no, or nothing listens there. */
	RNIC_EVENT_UNREACHABLE,  /**< The connection could not be made. */
	RNIC_EVENT_DISCONNECTED, /**< Either end closed the connection, or the peer went away. */
	RNIC_EVENT_QP_ERROR,     /**< A request from either end failed, or the transport did. */
	RNIC_EVENT_LAST_WQE,     /**< A closed QP will take nothing more from its SRQ. */
	RNIC_EVENT_SRQ_LIMIT,
	RNIC_EVENT_LINK_UP,
	RNIC_EVENT_LINK_DOWN,
	RNIC_EVENT_DEVICE_FATAL, /**< Every QP has closed. Close the device and probe it again. */
};

/** Members that do not apply to the event's type are zero. */
struct rnic_event {
	enum rnic_event_type type;
	int error;               /**< A negative errno; 0 for success and for an orderly close. */
	enum rnic_status status; /**< RNIC_EVENT_QP_ERROR: the kind of failure. */
	struct rnic_qp *qp;
	struct rnic_srq *srq;
	struct rnic_listener *listener;
	struct rnic_request *request;
	void *context; /**< That of the QP, the SRQ or the listener. */
	struct rnic_addr local;
	struct rnic_addr peer;
	uint32_t peer_initiator_depth; /**< What the peer asked for or agreed to. */
	uint32_t peer_responder_depth;
	/** InfiniBand's connection manager pads private data with zeros, which count here. */
	uint32_t private_data_len;
	uint8_t private_data[RNIC_MAX_PRIVATE_DATA];
	char reason[RNIC_REASON_SIZE]; /**< Why a QP closed or the device failed, in words. */
	uint64_t reserved[4];
};

/**
 * Takes the device's oldest event. No event is lost, and a program that reads none leaks nothing.
 *
 * @return 0; -ETIMEDOUT if none came in time, which is not logged; or -ENODEV if the device has
 * failed and none is left.
 */
int rnic_event_get(struct rnic_dev *dev, struct rnic_event *event, int timeout_ms);

/** As rnic_event_get(), but only the events of one QP. */
int rnic_qp_event_get(struct rnic_qp *qp, struct rnic_event *event, int timeout_ms);

/** As rnic_event_get(), but only one listener's connection requests. */
int rnic_listener_event_get(struct rnic_listener *listener, struct rnic_event *event,
			    int timeout_ms);

/** A descriptor that is readable while the device holds an event. Do not read or close it. */
int rnic_event_fd(struct rnic_dev *dev);

/** @} */
/** @name Connections */
/** @{ */

/** Settings of one connection. A transport ignores those that it lacks. */
struct rnic_conn_param {
	uint32_t size;
	uint32_t private_data_len;
	const void *private_data;
	/**
	 * READs and atomics that we may have under way; the peer's responder depth lowers it, and
	 * further ones wait their turn. With 0 they are invalid. RNIC_AUTO is 16, or in
	 * rnic_accept() what suits the peer, within the device's limit.
	 */
	uint32_t initiator_depth;
	/** The same for the peer's. With 0, its READs and atomics fail, but not its WRITEs. */
	uint32_t responder_depth;
	uint32_t timeout_ms; /**< How long connecting may take. */
	uint32_t path_mtu;   /**< 256 to 4096; RNIC_AUTO is the most that both ends take. */
	/**
	 * Our first PSN, cut to 24 bits; RNIC_AUTO is the QP's random one. Connecting by address on
	 * RoCE, each end chooses its peer's, so there it is the first that we receive.
	 */
	uint32_t send_psn;
	uint8_t ack_timeout; /**< Resend after 4.096 us << ack_timeout; 0 never does. Up to 31. */
	uint8_t retry_count; /**< Resends before RNIC_STATUS_RETRY_EXCEEDED. Up to 7. */
	uint8_t rnr_retry;   /**< Resends to a peer that has no receive; 7 has no limit. */
	uint8_t rnr_timer;   /**< How long the peer waits then, as InfiniBand codes it. Up to 31. */
	/** Shared memory: how long rnic_connect() keeps trying while nothing listens. */
	uint32_t listener_wait_ms;
};

RNIC_INLINE struct rnic_conn_param
rnic_conn_defaults(void)
{
	struct rnic_conn_param param;

	memset(&param, 0, sizeof(param));
	param.size = sizeof(param);
	param.initiator_depth = RNIC_AUTO;
	param.responder_depth = RNIC_AUTO;
	param.timeout_ms = 10000;
	param.path_mtu = RNIC_AUTO;
	param.send_psn = RNIC_AUTO;
	param.ack_timeout = 16; /* 268 ms */
	param.retry_count = 7;
	param.rnr_retry = 7;
	param.rnr_timer = 6; /* 0.08 ms */
	return param;
}

struct rnic_listen_conf {
	uint32_t size;
	uint32_t backlog; /**< Unanswered requests; further ones are rejected. */
	void *context;    /**< Comes back in the listener's events. */
};

RNIC_INLINE struct rnic_listen_conf
rnic_listen_defaults(void)
{
	struct rnic_listen_conf conf = {sizeof(conf), 16384, NULL};

	return conf;
}

/**
 * Takes connection requests at `address`, as rnic_addr_parse() reads it. With no IP address it
 * listens on the device's own (rnic_dev_info's `addr`), and with port 0 on a free port. `conf` may
 * be NULL.
 */
int rnic_listen(struct rnic_dev *dev, const char *address, const struct rnic_listen_conf *conf,
		struct rnic_listener **listener);

/** Where the listener listens. */
struct rnic_addr rnic_listener_addr(const struct rnic_listener *listener);

/** Rejects the requests whose events are unread. Those already read still await their answer. */
void rnic_listener_destroy(struct rnic_listener *listener);

/**
 * Starts to connect an idle RC QP to a listener; an event tells the outcome. With no IP address,
 * `address` means the device's own. `param` may be NULL.
 */
int rnic_connect(struct rnic_qp *qp, const char *address, const struct rnic_conn_param *param);

/**
 * Starts to connect an idle RC QP to whoever sent `request`; an event tells the outcome. This uses
 * up the request: if it fails, the peer is rejected. `param` may be NULL.
 */
int rnic_accept(struct rnic_request *request, struct rnic_qp *qp,
		const struct rnic_conn_param *param);

/** Refuses a request and uses it up. If the private data is too long, the peer gets none. */
int rnic_reject(struct rnic_request *request, const void *private_data, uint32_t length);

/**
 * Takes the event that ends rnic_connect() or rnic_accept(), waiting for as long as the
 * connection's own timeout allows. `event` may be NULL.
 *
 * @return 0 if the connection was made, or else the event's `error`.
 */
int rnic_wait_connected(struct rnic_qp *qp, struct rnic_event *event);

/**
 * Closes the QP, in any state, and does not wait. What has completed with success still reaches
 * the peer; the rest is flushed. Both ends get RNIC_EVENT_DISCONNECTED, but on a connection made
 * out of band the peer is not told: its next RC request fails with RNIC_STATUS_RETRY_EXCEEDED.
 */
int rnic_disconnect(struct rnic_qp *qp);

/** What a peer needs to reach a QP. Integers are in host byte order. */
struct rnic_endpoint {
	uint8_t gid[16];
	uint32_t qp_num;
	uint32_t psn; /**< The first that the QP will send. */
	uint16_t lid; /**< 0 where the transport has none. */
	uint16_t mtu;
};

/** The QP's endpoint, to hand to its peer out of band. */
int rnic_qp_endpoint(struct rnic_qp *qp, struct rnic_endpoint *endpoint);

/**
 * Connects an idle RC or UC QP to `peer`, which must do the same in return before we send. On
 * success the QP is connected and RNIC_EVENT_ESTABLISHED is queued. Nothing is negotiated, so keep
 * each end's initiator depth within the other's responder depth. `param` may be NULL.
 */
int rnic_connect_endpoint(struct rnic_qp *qp, const struct rnic_endpoint *peer,
			  const struct rnic_conn_param *param);

/**
 * The first half of rnic_connect_endpoint(), like verbs' "ready to receive": the QP is connecting,
 * and serves the peer's requests. Of `param` it takes `responder_depth`, `path_mtu` and
 * `rnr_timer`.
 */
int rnic_qp_start_receiving(struct rnic_qp *qp, const struct rnic_endpoint *peer,
			    const struct rnic_conn_param *param);

/** The second half, like verbs' "ready to send". It takes the rest of `param`. */
int rnic_qp_start_sending(struct rnic_qp *qp, const struct rnic_conn_param *param);

/** Makes the address handle with which UD QPs reach `peer`. */
int rnic_ah_create(struct rnic_pd *pd, const struct rnic_endpoint *peer, struct rnic_ah **ah);

/** No outstanding request may use the handle. */
int rnic_ah_destroy(struct rnic_ah *ah);

/** Finds who sent a datagram, from its completion and the start of its buffer. */
void rnic_endpoint_from_wc(const struct rnic_wc *wc, const void *grh, struct rnic_endpoint *sender);

/** @} */
/**
 * @name Low-latency QPs
 * Messages live in fixed slots that the QP owns, so the program registers nothing and posts no
 * receives. On RC the two ends, which must both be of this kind, exchange credits: a slow receiver
 * makes the sender's bursts come up short, and never breaks the connection. All of these calls are
 * for the owner.
 */
/** @{ */

#define RNIC_LLQP_MAX_DEPTH 255 /**< Only a UD QP's `recv_depth` may be more. */

struct rnic_llqp; /**< A low-latency QP, with a CQ of its own. */

struct rnic_llqp_conf {
	uint32_t size;
	enum rnic_qp_type type; /**< RC or UD. */
	/** A slot holds `128 << slot_shift` bytes. RC: 0 to 9. UD: 1 to 5, within the MTU. */
	uint32_t slot_shift;
	uint32_t send_depth;
	uint32_t recv_depth; /**< Messages that may have arrived and not be released yet. */
	uint32_t qkey;       /**< UD: the key that senders must give. */
	void *context;       /**< Comes back in the QP's events. */
};

RNIC_INLINE struct rnic_llqp_conf
rnic_llqp_defaults(void)
{
	struct rnic_llqp_conf conf = {sizeof(conf), RNIC_QP_RC, 1, 128, 128, 0, NULL};

	return conf;
}

/** A message to send, or one that has arrived. */
struct rnic_msg {
	const void *data;
	uint32_t length;
	uint32_t qp_num;    /**< UD: the other end's. */
	struct rnic_ah *ah; /**< UD sends */
	uint32_t qkey;      /**< UD sends */
	uint32_t reserved;
};

/** `conf` may be NULL for the defaults. Fails with -ENOSYS for UD on a device that lacks it. */
int rnic_llqp_create(struct rnic_pd *pd, const struct rnic_llqp_conf *conf,
		     struct rnic_llqp **llqp);

/** Flushes for up to 5 seconds, disconnects and frees, and returns the result of the flush. */
int rnic_llqp_destroy(struct rnic_llqp *llqp);

/** The QP inside, to connect, disconnect and inspect. Do not post to it or destroy it. */
struct rnic_qp *rnic_llqp_qp(const struct rnic_llqp *llqp);

/** The CQ inside, for rnic_cq_fd() and rnic_cq_arm() alone. Do not poll it. */
struct rnic_cq *rnic_llqp_cq(const struct rnic_llqp *llqp);

/**
 * Sends up to `n` messages in order, and copies their bytes during the call.
 *
 * @return How many were taken. If fewer than `n`, errno says why:
 * - ENOSPC: the queue or the receiver is full; try again. Until an RC peer has first sent or
 *   received, it has room for one message of 128 bytes.
 * - EMSGSIZE: msg[ret] is longer than a slot at either end.
 * - EINVAL: msg[ret] has no address handle.
 * - ENOTCONN: the QP is not connected yet, or has closed.
 */
uint16_t rnic_llqp_send_burst(struct rnic_llqp *llqp, const struct rnic_msg *msg, uint16_t n);

/**
 * Waits until the device is done with each message that was taken.
 *
 * @return 0; -ETIMEDOUT; or -EPIPE, which is not logged, if the QP closed first, so that the last
 * messages may or may not have arrived.
 */
int rnic_llqp_flush(struct rnic_llqp *llqp, int timeout_ms);

/**
 * Hands over up to `n` messages, which stay in their slots until they are released. It never
 * waits. UD drops a datagram that is longer than a slot.
 *
 * @return How many it handed over.
 */
uint16_t rnic_llqp_recv_burst(struct rnic_llqp *llqp, struct rnic_msg *msg, uint16_t n);

/**
 * As rnic_llqp_recv_burst(), but waits for the first message: it spins briefly, then sleeps.
 *
 * @return How many; 0 if the time ran out; or -ENOTCONN, which is not logged, once the QP has
 * closed and its last message has been handed over.
 */
int rnic_llqp_recv_wait(struct rnic_llqp *llqp, struct rnic_msg *msg, uint16_t n, int timeout_ms);

/** Gives slots back, in any order. It stops at a message that is not held, with -EINVAL. */
int rnic_llqp_release(struct rnic_llqp *llqp, const struct rnic_msg *msg, uint16_t n);

/** Finds who sent a datagram that is held, for rnic_ah_create(). */
int rnic_llqp_sender(const struct rnic_llqp *llqp, const struct rnic_msg *msg,
		     struct rnic_endpoint *sender);

/** @} */
/** @name Names, for messages. An unknown value gives "unknown". */
/** @{ */

const char *rnic_status_name(enum rnic_status status);
const char *rnic_opcode_name(enum rnic_opcode opcode);
const char *rnic_event_name(enum rnic_event_type type);
const char *rnic_cap_name(enum rnic_cap cap);
const char *rnic_transport_name(enum rnic_transport transport);
const char *rnic_qp_type_name(enum rnic_qp_type type);
const char *rnic_qp_state_name(enum rnic_qp_state state);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
