// SPDX-License-Identifier: GPL-2.0
/* The parent's side of a search: queues, workers and their deadlines. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <gpuio.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cache.h"
#include "common/process.h"
#include "locate.h"
#include "search.h"

#define MAX_QUEUED		1000000
/* A worker that waits for a FUSE server outlives SIGKILL. A user may tie up this many. */
#define MAX_ABANDONED		4
#define RECENT_LEADS		16
#define REMEMBER_SECONDS	60
#define RETRY_MS		(BUSY_SECONDS * 1000)
#define QUIET_TRIES		2
#define TICK_MS			1000
#define CANCEL_MS		(ANSWER_SECONDS * 1000)

/* Reading every mapped file, or waiting for a stuck process, must not hold up a search by name. */
enum speed { FAST, SLOW, RETRYING };

/**
 * struct lane - one user's leads, which one worker at a time follows up
 * @next: the next lane
 * @user: whose
 * @speed: of its leads
 * @leads: the queue; the first @taken are with the worker
 * @count: how many
 * @room: how many fit
 * @taken: 0 while the lane has no worker
 * @not_before: when the next worker may start
 */
struct lane {
	struct lane *next;
	uid_t user;
	enum speed speed;
	struct lead *leads;
	size_t count;
	size_t room;
	size_t taken;
	int64_t not_before;
};

struct child {
	struct child *next;
	struct lane *lane;	/* NULL once abandoned */
	uid_t user;
	pid_t pid;
	int fd;
	struct progress *progress;
};

/* Many processes map one library. Tell of it once, and of a lasting obstacle once a minute. */
static void report(struct search *search, const struct finding *finding)
{
	bool added = finding->verdict == VERDICT_ADDED;
	uint64_t what = cache_hash(added ? VERDICT_ATTACHED : finding->verdict, finding->api);

	if (!added && !finding->named && cache_has(FACT_REPORTED, finding->identity, what))
		return;
	cache_put(FACT_REPORTED, finding->identity, what, REMEMBER_SECONDS);
	search->report(finding, search->arg);
}

static void report_failure(struct search *search, int error, const char *path, const char *reason)
{
	struct finding finding = {
		.verdict = VERDICT_FAILED,
		.error = -error,
		.api = GPUIO_NONE,
	};

	snprintf(finding.path, sizeof(finding.path), "%.*s", PATH_MAX - 1, path);
	snprintf(finding.reason, sizeof(finding.reason), "%s", reason);
	finding.identity = cache_hash_text(finding.path);
	report(search, &finding);
}

static struct lane *lane_of(struct search *search, uid_t user, enum speed speed)
{
	struct lane **link = &search->lanes;

	while (*link && ((*link)->user != user || (*link)->speed != speed))
		link = &(*link)->next;
	if (!*link) {
		*link = malloc(sizeof(**link));
		if (*link)
			**link = (struct lane){ .user = user, .speed = speed };
	}
	return *link;
}

static bool queued_lately(const struct lane *lane, const struct lead *lead)
{
	for (size_t i = lane->count; i > lane->taken && lane->count - i < RECENT_LEADS; i--)
		if (lane->leads[i - 1].pid == lead->pid && lane->leads[i - 1].kind == lead->kind &&
		    lane->leads[i - 1].path == lead->path)
			return true;
	return false;
}

static bool make_room(struct lane *lane)
{
	size_t room = 2 * lane->room ?: RECENT_LEADS;
	struct lead *leads;

	if (lane->count < lane->room)
		return true;
	leads = room > MAX_QUEUED ? NULL : reallocarray(lane->leads, room, sizeof(*leads));
	if (!leads)
		return false;
	lane->leads = leads;
	lane->room = room;
	return true;
}

void search_add(struct search *search, const struct lead *lead)
{
	uid_t user = lead->pid ? process_user(lead->pid) : 0;
	struct lane *lane;

	cache_init();
	if (user == (uid_t)-1)
		return;
	lane = lane_of(search, user, lead->tries ? RETRYING :
				     lead->kind == LEAD_UNNAMED ? SLOW : FAST);
	if (lane && lead->tries && lane->count == lane->taken)
		lane->not_before = now_ms() + RETRY_MS;
	if (lane && queued_lately(lane, lead))
		return;
	if (lane && make_room(lane))
		lane->leads[lane->count++] = *lead;
	else
		report_failure(search, ENOMEM, lead->path ?: "/proc", "too much to search");
}

void search_add_processes(struct search *search, enum lead_kind kind)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;

	if (!proc) {
		report_failure(search, errno, "/proc", strerror(errno));
		return;
	}
	while ((entry = readdir(proc))) {
		struct lead lead = { .kind = kind, .pid = atoi(entry->d_name) };

		if (lead.pid > 0)
			search_add(search, &lead);
	}
	closedir(proc);
}

static void drop_leads(struct lane *lane, size_t count)
{
	lane->count -= count;
	lane->taken = 0;
	memmove(lane->leads, lane->leads + count, lane->count * sizeof(*lane->leads));
}

/* If the worker is abandoned, it must not hold a pipe or terminal of its parent's open. */
static void work(const struct search *search, const struct child *worker, int fd)
{
	struct worker self = {
		.dry = search->dry,
		.job = search->job,
		.allow_remote = search->allow_remote,
		.progress = worker->progress,
		.user = worker->user,
	};
	int null, err;

	dup2(fd, FINDINGS_FD);
	null = open("/dev/null", O_RDWR);
	for (int i = 0; i < FINDINGS_FD; i++)
		dup2(null, i);
	closefrom(FINDINGS_FD + 1);
	signal(SIGCHLD, SIG_DFL);

	err = gpuio_open(&self.conn);
	if (err && !search->dry) {
		struct finding finding = {
			.verdict = VERDICT_FAILED,
			.error = err,
			.api = GPUIO_NONE,
			.path = "gpuio_acct",
		};

		snprintf(finding.reason, sizeof(finding.reason), "%s", gpuio_strerror(err));
		worker_send(&finding);
		return;
	}
	if (err)
		self.conn = NULL;
	for (size_t i = 0; i < worker->lane->taken; i++) {
		self.progress->lead = i;
		self.lead = &worker->lane->leads[i];
		locate_lead(&self);
	}
}

static int spawn(struct search *search, struct child *worker)
{
	int ends[2], err = 0;

	worker->progress = mmap(NULL, sizeof(*worker->progress), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (worker->progress == MAP_FAILED)
		return errno;
	worker->progress->deadline = now_ms() + WORK_SECONDS * 1000;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		err = errno;
		goto unmap;
	}
	worker->fd = ends[0];
	worker->pid = fork();
	if (!worker->pid) {
		work(search, worker, ends[1]);
		_exit(0);
	}
	err = worker->pid < 0 ? errno : 0;
	close(ends[1]);
	if (!err)
		return 0;
	close(ends[0]);
unmap:
	munmap(worker->progress, sizeof(*worker->progress));
	return err;
}

static int abandoned(const struct search *search, uid_t user)
{
	int count = 0;

	for (const struct child *worker = search->workers; worker; worker = worker->next)
		count += !worker->lane && worker->user == user;
	return count;
}

static void start_worker(struct search *search, struct lane *lane)
{
	struct child *worker = malloc(sizeof(*worker));
	char whose[32];
	int err;

	lane->taken = lane->count;
	if (worker)
		*worker = (struct child){ search->workers, lane, lane->user, 0, -1, NULL };
	if (abandoned(search, lane->user) >= MAX_ABANDONED)
		err = ETIMEDOUT;
	else
		err = worker ? spawn(search, worker) : ENOMEM;
	if (!err) {
		search->workers = worker;
		lane->not_before = now_ms() + (lane->speed == SLOW ? search->pace_ms : 0);
		return;
	}
	free(worker);
	drop_leads(lane, lane->count);
	snprintf(whose, sizeof(whose), "the files of user %u", lane->user);
	report_failure(search, err, whose,
		       err == ETIMEDOUT ? "too many of them do not answer" : strerror(err));
}

/* The next worker takes up the same lead, and goes round the obstacle. */
static void abandon(struct search *search, struct child *worker, int error, const char *reason)
{
	const struct progress *progress = worker->progress;
	bool again = cache_has(FACT_STUCK, progress->obstacle, 0);

	cache_put(FACT_STUCK, progress->obstacle, 0, 5 * REMEMBER_SECONDS);
	again |= !cache_has(FACT_STUCK, progress->obstacle, 0);
	drop_leads(worker->lane, progress->lead + again);
	worker->lane = NULL;
	report_failure(search, error, progress->path, reason);
}

static void take_finding(struct search *search, const struct finding *finding)
{
	bool busy = finding->error == -EBUSY && search->persistence != SEARCH_ONCE;
	struct lead again = finding->lead;

	if (!busy || again.tries == QUIET_TRIES)
		report(search, finding);
	if (busy && (again.tries++ < QUIET_TRIES || search->persistence == SEARCH_FOR_EVER))
		search_add(search, &again);
}

/* Returns false when the worker is gone. */
static bool hear_from(struct search *search, struct child *worker)
{
	struct finding finding;
	int status = 0;
	ssize_t size;

	while ((size = recv(worker->fd, &finding, sizeof(finding), MSG_DONTWAIT)) > 0)
		take_finding(search, &finding);
	if (size) {
		if (worker->lane &&
		    now_ms() > __atomic_load_n(&worker->progress->deadline, __ATOMIC_RELAXED)) {
			kill(worker->pid, SIGKILL);
			abandon(search, worker, ETIMEDOUT, "does not answer");
		}
		return true;
	}
	waitpid(worker->pid, &status, 0);
	if (worker->lane && WIFSIGNALED(status))
		abandon(search, worker, EIO, strsignal(WTERMSIG(status)));
	else if (worker->lane)
		drop_leads(worker->lane, worker->lane->taken);
	return false;
}

static void free_worker(struct child **link)
{
	struct child *worker = *link;

	*link = worker->next;
	close(worker->fd);
	munmap(worker->progress, sizeof(*worker->progress));
	free(worker);
}

/* Returns how long poll() may wait. */
static int start_workers(struct search *search)
{
	struct lane **link = &search->lanes;
	int timeout = -1;

	while (*link) {
		struct lane *lane = *link;
		int64_t wait = lane->not_before - now_ms();

		if (lane->count && !lane->taken && wait <= 0)
			start_worker(search, lane);
		if (!lane->count && wait <= 0) {
			*link = lane->next;
			free(lane->leads);
			free(lane);
			continue;
		}
		if (lane->taken)
			wait = TICK_MS;
		if (timeout < 0 || wait < timeout)
			timeout = wait;
		link = &lane->next;
	}
	return timeout;
}

static void wait_for_news(struct search *search, struct pollfd *others, size_t count, int timeout)
{
	size_t total = count;
	struct pollfd *fds;

	for (const struct child *worker = search->workers; worker; worker = worker->next)
		total++;
	fds = calloc(total, sizeof(*fds));
	if (!fds) {
		poll(others, count, TICK_MS);
		return;
	}
	for (total = 0; total < count; total++)
		fds[total] = others[total];
	for (const struct child *worker = search->workers; worker; worker = worker->next)
		fds[total++] = (struct pollfd){ .fd = worker->fd, .events = POLLIN };
	poll(fds, total, timeout);
	for (size_t i = 0; i < count; i++)
		others[i].revents = fds[i].revents;
	free(fds);
}

static void hear_from_all(struct search *search)
{
	for (struct child **link = &search->workers; *link;) {
		if (hear_from(search, *link))
			link = &(*link)->next;
		else
			free_worker(link);
	}
}

void search_step(struct search *search, struct pollfd *others, size_t count)
{
	int timeout = start_workers(search);

	if (count || search->lanes)
		wait_for_news(search, others, count, timeout);
	hear_from_all(search);
}

void search_cancel(struct search *search)
{
	int64_t deadline = now_ms() + CANCEL_MS;

	for (struct lane *lane = search->lanes; lane; lane = lane->next)
		lane->count = 0;
	for (struct child *worker = search->workers; worker; worker = worker->next) {
		kill(worker->pid, SIGKILL);
		worker->lane = NULL;
	}
	while (search->workers && now_ms() < deadline) {
		wait_for_news(search, NULL, 0, TICK_MS);
		hear_from_all(search);
	}
}

void search_finish(struct search *search)
{
	while (search->lanes)
		search_step(search, NULL, 0);
	while (search->workers)
		free_worker(&search->workers);
}
