// SPDX-License-Identifier: MIT
/* The requests that list libraries and tell the module what to watch. */
#include <string.h>

#include "conn.h"
#include "probes.h"

#define UUID_SIZE	16
#define PROBE_NEST	(NLA_F_NESTED | GPUIO_ACCT_A_LIBRARY_PROBE)
#define EXIT_NEST	(NLA_F_NESTED | GPUIO_ACCT_A_LIBRARY_EXIT)

struct library_taker {
	gpuio_library_fn *fn;
	void *arg;
};

static int take_library(const struct nlmsghdr *message, void *arg)
{
	struct library_taker *taker = arg;

	return taker->fn ? gpuio_parse_library(message, taker->fn, taker->arg) : 0;
}

static int read_libraries(struct gpuio_request *request, gpuio_library_fn *fn, void *arg)
{
	struct library_taker taker = { fn, arg };

	return gpuio_send(request, take_library, &taker);
}

/* A probe and an exit number their attributes alike. Only a probe has an ending. */
static void put_site(struct gpuio_request *request, int type, int function, uint64_t offset,
		     int ending)
{
	struct nlattr *nest = request->message ? nla_nest_start(request->message, type) : NULL;

	if (function != GPUIO_ANY)
		gpuio_put_u32(request, GPUIO_ACCT_A_PROBE_FUNCTION, function);
	gpuio_put(request, GPUIO_ACCT_A_PROBE_OFFSET, &offset, sizeof(offset));
	if (type == PROBE_NEST)
		gpuio_put_u32(request, GPUIO_ACCT_A_PROBE_ENDING, ending);
	if (request->message)
		nla_nest_end(request->message, nest);
}

int gpuio_watch_job(struct gpuio *conn, pid_t pid, uint64_t *job)
{
	struct gpuio_request request = gpuio_request(conn, GPUIO_ACCT_CMD_WATCH_ADD, NLM_F_ACK);
	struct gpuio_record *watch;
	int err;

	*job = 0;
	gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_PID, pid);
	gpuio_put(&request, GPUIO_ACCT_A_RECORD_TREE, "", 0);
	gpuio_put(&request, GPUIO_ACCT_A_RECORD_PROBES, "", 0);
	if (gpuio_send(&request, NULL, NULL))
		return gpuio_watch(conn, pid, true);
	err = gpuio_get(conn, GPUIO_WATCH, 0, GPUIO_ACCT_WANT_NO_COUNTERS, &watch);
	if (err)
		return err;
	*job = watch->job;
	gpuio_record_free(watch);
	return 0;
}

int gpuio_library_attach(struct gpuio *conn, const struct gpuio_attachment *attachment,
			 gpuio_library_fn *fn, void *arg)
{
	struct gpuio_request request = gpuio_request(conn, GPUIO_ACCT_CMD_LIBRARY_ADD, 0);
	const struct gpuio_probes *probes = attachment->probes;
	const char *path = attachment->path;

	gpuio_put_u32(&request, GPUIO_ACCT_A_LIBRARY_FD, attachment->fd);
	gpuio_put_u32(&request, GPUIO_ACCT_A_LIBRARY_API, attachment->api);
	gpuio_put(&request, GPUIO_ACCT_A_LIBRARY_PATH, path, strlen(path) + 1);
	gpuio_put_u32(&request, GPUIO_ACCT_A_LIBRARY_UID, attachment->uid);
	if (attachment->public)
		gpuio_put(&request, GPUIO_ACCT_A_LIBRARY_PUBLIC, "", 0);
	if (attachment->job)
		gpuio_put(&request, GPUIO_ACCT_A_LIBRARY_JOB, &attachment->job,
			  sizeof(attachment->job));
	for (size_t i = 0; i < probes->entry_count; i++)
		put_site(&request, PROBE_NEST, probes->entries[i].function,
			 probes->entries[i].offset, probes->entries[i].ending);
	for (size_t i = 0; i < probes->exit_count; i++)
		put_site(&request, EXIT_NEST, probes->exits[i].function, probes->exits[i].offset,
			 0);
	return read_libraries(&request, fn, arg);
}

int gpuio_library_skip(struct gpuio *conn, int fd, pid_t pid)
{
	struct gpuio_request request = gpuio_request(conn, GPUIO_ACCT_CMD_LIBRARY_SKIP, NLM_F_ACK);

	gpuio_put_u32(&request, GPUIO_ACCT_A_LIBRARY_FD, fd);
	gpuio_put_u32(&request, GPUIO_ACCT_A_LIBRARY_PID, pid);
	return gpuio_send(&request, NULL, NULL);
}

int gpuio_library_del(struct gpuio *conn, unsigned int id)
{
	struct gpuio_request request = gpuio_request(conn, GPUIO_ACCT_CMD_LIBRARY_DEL, NLM_F_ACK);

	gpuio_put_u32(&request, GPUIO_ACCT_A_LIBRARY_ID, id);
	return gpuio_send(&request, NULL, NULL);
}

int gpuio_library_get(struct gpuio *conn, int fd, gpuio_library_fn *fn, void *arg)
{
	struct gpuio_request request = gpuio_request(conn, GPUIO_ACCT_CMD_LIBRARY_GET, 0);

	gpuio_put_u32(&request, GPUIO_ACCT_A_LIBRARY_FD, fd);
	return read_libraries(&request, fn, arg);
}

int gpuio_library_dump(struct gpuio *conn, gpuio_library_fn *fn, void *arg)
{
	struct gpuio_request request = gpuio_request(conn, GPUIO_ACCT_CMD_LIBRARY_GET, NLM_F_DUMP);

	return read_libraries(&request, fn, arg);
}

int gpuio_gpu_set(struct gpuio *conn, int gpu, const uint8_t *uuid,
		  const uint32_t *nodes, size_t node_count,
		  const uint32_t *kfd_ids, size_t kfd_count)
{
	struct gpuio_request request = gpuio_request(conn, GPUIO_ACCT_CMD_GPU_SET, NLM_F_ACK);

	gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_GPU, gpu);
	if (uuid)
		gpuio_put(&request, GPUIO_ACCT_A_RECORD_UUID, uuid, UUID_SIZE);
	for (size_t i = 0; i < node_count; i++)
		gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_NODE, nodes[i]);
	for (size_t i = 0; i < kfd_count; i++)
		gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_KFD_ID, kfd_ids[i]);
	return gpuio_send(&request, NULL, NULL);
}

int gpuio_cgroup_set(struct gpuio *conn, int fd, bool opt_out)
{
	struct gpuio_request request = gpuio_request(conn, GPUIO_ACCT_CMD_CGROUP_SET, NLM_F_ACK);
	uint8_t value = opt_out;

	gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_FD, fd);
	gpuio_put(&request, GPUIO_ACCT_A_RECORD_OPT_OUT, &value, sizeof(value));
	return gpuio_send(&request, NULL, NULL);
}
