// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "attach_file.h"
#include "cache.h"
#include "public.h"
#include "scan.h"

/* What one user, and all users together, may take of the module's table. */
#define MAX_PER_USER		16
#define MAX_FOR_USERS		192
#define REMEMBER_SECONDS	86400

#define STUCK	"a process that maps it is stuck, as on a file server that does not answer; " \
		"no probe can be placed until that has moved on or is killed"

#define ZFS_MAGIC		0x2fc12fc1
#define BCACHEFS_MAGIC		0xca451a4e

struct candidate {
	struct worker *worker;
	struct finding *finding;
	struct stat status;
	struct scan scan;
	int fd;
};

/*
 * The kernel holds up every fork while it places a probe, and may have to read
 * the file then. Cluster filesystems are too many to list, so this is the other list.
 */
static bool is_local(int fd)
{
	struct statfs filesystem;

	if (fstatfs(fd, &filesystem))
		return false;
	switch ((uint32_t)filesystem.f_type) {
	case BCACHEFS_MAGIC:
	case BTRFS_SUPER_MAGIC:
	case EROFS_SUPER_MAGIC_V1:
	case EXT4_SUPER_MAGIC:
	case F2FS_SUPER_MAGIC:
	case ISOFS_SUPER_MAGIC:
	case OVERLAYFS_SUPER_MAGIC:
	case RAMFS_MAGIC:
	case SQUASHFS_MAGIC:
	case TMPFS_MAGIC:
	case XFS_SUPER_MAGIC:
	case ZFS_MAGIC:
		return true;
	}
	return false;
}

static void conclude(struct finding *finding, enum verdict verdict, int error, const char *reason)
{
	finding->verdict = verdict;
	finding->error = error;
	snprintf(finding->reason, sizeof(finding->reason), "%s", reason);
	worker_send(finding);
}

static int take_entry(const struct gpuio_library *library, void *arg)
{
	struct finding *finding = arg;

	finding->verdict = library->existing ? VERDICT_ATTACHED : VERDICT_ADDED;
	finding->api = library->api;
	finding->id = library->id;
	finding->identity = library->id;
	return 0;
}

/* Some of the watched libraries. An idle one has no mapping and no job; no ID is 0. */
struct share {
	unsigned int count;
	unsigned int oldest_idle;
	unsigned int newest_idle;
};

struct usage {
	uid_t user;
	struct share own, users, all;
};

static void count_in(struct share *share, const struct gpuio_library *library)
{
	share->count++;
	if (library->mapped || library->job)
		return;
	share->oldest_idle = share->oldest_idle ?: library->id;
	share->newest_idle = library->id;
}

static int count_library(const struct gpuio_library *library, void *arg)
{
	struct usage *usage = arg;

	count_in(&usage->all, library);
	if (library->uid)
		count_in(&usage->users, library);
	if (library->uid && library->uid == usage->user)
		count_in(&usage->own, library);
	return 0;
}

/*
 * At a cap, an idle library makes way. When container images have filled the
 * module's table that is the newest, since the installed libraries came first.
 */
static bool find_room(struct gpuio *conn, uid_t user)
{
	struct usage usage = { .user = user };
	unsigned int idle;

	if (gpuio_library_dump(conn, count_library, &usage))
		return !user;
	if (usage.own.count >= MAX_PER_USER)
		idle = usage.own.oldest_idle;
	else if (user && usage.users.count >= MAX_FOR_USERS)
		idle = usage.users.oldest_idle;
	else if (usage.all.count >= MAX_LIBRARIES)
		idle = user ? usage.users.oldest_idle : usage.all.newest_idle;
	else
		return true;
	return idle && !gpuio_library_del(conn, idle);
}

/*
 * Root's own files, and those that root names or maps, count against no user. Whoever pays is
 * shown the path, which the file's owner need not know.
 */
static uid_t payer(const struct candidate *file)
{
	return file->status.st_uid ? file->worker->user : 0;
}

static uint64_t change_time(const struct stat *status)
{
	return status->st_ctim.tv_sec * 1000000000ULL + status->st_ctim.tv_nsec;
}

static bool unchanged(const struct candidate *file)
{
	struct stat now;

	return !fstat(file->fd, &now) && now.st_size == file->status.st_size &&
	       change_time(&now) == change_time(&file->status);
}

/* Name the functions whose calls may go uncounted. */
static void warn_of_functions(struct finding *finding, unsigned int functions, const char *fate)
{
	char *text = finding->warning;
	size_t size = sizeof(finding->warning);

	if (!functions)
		return;
	for (const char *before = *text ? "; " : ""; functions; functions &= functions - 1) {
		snprintf(text + strlen(text), size - strlen(text), "%s%s", before,
			 gpuio_name(GPUIO_NAMES_FUNCTION, __builtin_ctz(functions)));
		before = ", ";
	}
	snprintf(text + strlen(text), size - strlen(text), ": %s", fate);
}

static void add(const struct candidate *file, int api)
{
	struct finding *finding = file->finding;
	struct gpuio *conn = file->worker->conn;
	struct gpuio_attachment attachment = {
		.fd = file->fd,
		.api = api,
		.path = finding->path,
		.public = path_is_public(finding->path, &file->status),
		.uid = payer(file),
		.job = file->worker->job,
		.probes = &file->scan.apis[api],
	};
	char text[64];
	int err;

	/* A job's probes end with it, and must not put others out for good. */
	if (file->worker->lead->kind != LEAD_PATH && !attachment.job &&
	    !find_room(conn, payer(file))) {
		snprintf(text, sizeof(text), "user %u has too many libraries in use", payer(file));
		conclude(finding, VERDICT_SKIPPED, 0, text);
		return;
	}
	if (!unchanged(file)) {
		conclude(finding, VERDICT_FAILED, -EAGAIN, "changed while it was read");
		return;
	}

	*finding->warning = '\0';
	err = gpuio_library_attach(conn, &attachment, take_entry, finding);
	if (err == -EBUSY) {
		cache_put(FACT_BUSY, finding->identity, 0, BUSY_SECONDS);
		conclude(finding, VERDICT_FAILED, err, STUCK);
		return;
	}
	if (err) {
		conclude(finding, err == -EREMOTE ? VERDICT_SKIPPED : VERDICT_FAILED, err,
			 gpuio_error(conn));
		return;
	}
	warn_of_functions(finding, file->scan.unproven[api],
			  "not watched, as the return instructions cannot be proven");
	warn_of_functions(finding, file->scan.passed_on[api],
			  "counted only if the library that gets the call is watched");
	conclude(finding, finding->verdict, 0, "");
}

static bool examine(struct candidate *file)
{
	struct finding *finding = file->finding;
	enum scan_result result;

	result = scan_file(file->fd, file->status.st_size, SCAN_NATIVE, &file->scan);
	if (result) {
		/* A search by name also turns up libcufile_rdma and the like. */
		if (finding->named || (result != SCAN_NO_SYMBOLS && result != SCAN_NOT_ELF &&
				       has_library_name(finding->path)))
			conclude(finding, VERDICT_REFUSED, 0, scan_message(result));
		/* An error in reading may pass. */
		if (result != SCAN_DAMAGED)
			cache_put(FACT_DULL_FILE, finding->identity, change_time(&file->status),
				  REMEMBER_SECONDS);
		return false;
	}
	for (int api = 0; api < SCAN_APIS; api++) {
		finding->api = api;
		if (!file->scan.apis[api].entry_count)
			continue;
		if (file->worker->dry)
			conclude(finding, VERDICT_UNATTACHED, 0, "");
		else
			add(file, api);
	}
	return true;
}

/* A plug-in of cuFile's, or a Python module that calls a library. */
static bool only_sounds_like_one(const char *name)
{
	return strstr(name, "rdma") || strstr(name, ".cpython-") || strstr(name, ".abi3.");
}

/* Only its name can be judged. */
static bool skip_remote(struct finding *finding, const struct mapping *mapping)
{
	if (!has_library_name(finding->path) || only_sounds_like_one(basename(finding->path)))
		return false;
	finding->identity = mapping ? cache_hash(mapping->device, mapping->inode) :
				      cache_hash_text(finding->path);
	conclude(finding, VERDICT_SKIPPED, 0,
		 "not on a local filesystem; name it, or use --allow-remote");
	return true;
}

/* Another job's probes do not count. A look at one program cannot tell whose they are. */
static int take_if_ours(const struct gpuio_library *library, void *arg)
{
	const struct candidate *file = arg;
	const struct worker *worker = file->worker;

	if (library->job && library->job != worker->job && worker->lead->kind != LEAD_PROGRAM)
		return -ENOENT;
	return take_entry(library, file->finding);
}

static bool is_attached(struct candidate *file, int fd)
{
	if (!file->worker->conn || gpuio_library_get(file->worker->conn, fd, take_if_ours, file))
		return false;
	conclude(file->finding, VERDICT_ATTACHED, 0, "");
	return true;
}

bool attach_file(struct worker *worker, int fd, struct finding *finding,
		 const struct mapping *mapping)
{
	struct candidate file = { .worker = worker, .finding = finding };
	bool remote_ok = worker->allow_remote || worker->lead->kind == LEAD_PATH;
	bool library;
	char link[32];

	finding->api = GPUIO_NONE;
	finding->lead = *worker->lead;
	if (is_attached(&file, fd))
		return true;
	if (!remote_ok && !is_local(fd))
		return skip_remote(finding, mapping);

	/* To open a FIFO or a device is to act on it. */
	if (fstat(fd, &file.status) || !S_ISREG(file.status.st_mode)) {
		if (finding->named)
			conclude(finding, VERDICT_REFUSED, 0, "not a regular file");
		return false;
	}
	finding->identity = cache_hash(file.status.st_dev, file.status.st_ino);
	if (!finding->named &&
	    cache_has(FACT_DULL_FILE, finding->identity, change_time(&file.status)))
		return false;
	/* Each of its many processes would cost the module another wait. */
	if (cache_has(FACT_BUSY, finding->identity, 0)) {
		conclude(finding, VERDICT_FAILED, -EBUSY, STUCK);
		return true;
	}
	if (!worker_enter(worker, finding->identity, finding->path, WORK_SECONDS))
		return false;

	/* Without O_NONBLOCK, the holder of a lease could make us wait. */
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	file.fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (file.fd < 0) {
		if (finding->named || has_library_name(finding->path))
			conclude(finding, VERDICT_FAILED, -errno, strerror(errno));
		return false;
	}
	library = examine(&file);
	close(file.fd);
	return library;
}
