// SPDX-License-Identifier: GPL-2.0

#include <sys/socket.h>
#include <unistd.h>

#include "cache.h"
#include "worker.h"

void worker_send(const struct finding *finding)
{
	if (send(FINDINGS_FD, finding, sizeof(*finding), MSG_NOSIGNAL) < 0)
		_exit(1);
}

bool worker_enter(struct worker *worker, uint64_t obstacle, const char *path, int seconds)
{
	__atomic_store_n(&worker->progress->deadline, now_ms() + seconds * 1000, __ATOMIC_RELAXED);
	if (cache_has(FACT_STUCK, obstacle, 0))
		return false;
	worker->progress->obstacle = obstacle;
	snprintf(worker->progress->path, PATH_MAX, "%s", path);
	return true;
}
