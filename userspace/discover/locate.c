// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <gpuio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach_file.h"
#include "cache.h"
#include "locate.h"
#include "probes.h"

#define REMEMBER_SECONDS	60

#define SQUASHED	"permission denied even to root, as on NFS with root_squash; " \
			"while the job runs, use --attach --allow-remote without a path"

/* Where CUDA, ROCm and conda put libraries below a prefix, and wheels below a Python's packages. */
#define LIBRARY			"lib*file*.so*"
#define LIBRARIES		"{lib,lib64,targets/*/lib}/" LIBRARY
#define PACKAGES		"{lib,lib64}/python3*/*-packages"
#define WHEEL_LIBRARIES		"{nvidia/*/lib,torch/lib,_rocm_sdk_*/lib,*.libs}/" LIBRARY

static const char *const prefixes[] = {
	"/usr", "/usr/local", "/usr/local/cuda*", "/opt/cuda*", "/opt/rocm*", "/opt/rocm/core-*",
	"/opt/conda",
};

static const char *const prefix_variables[] = {
	"CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "CONDA_PREFIX", "VIRTUAL_ENV",
};

static bool enter_path(struct worker *worker, const char *path)
{
	return worker_enter(worker, cache_hash_text(path), path, ANSWER_SECONDS);
}

static bool enter_process(struct worker *worker)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", worker->lead->pid);
	return enter_path(worker, path);
}

static void send_error(const char *path, enum verdict verdict, int error, const char *reason)
{
	struct finding finding = {
		.verdict = verdict,
		.named = true,
		.error = -error,
		.api = GPUIO_NONE,
	};

	snprintf(finding.path, sizeof(finding.path), "%s", path);
	snprintf(finding.reason, sizeof(finding.reason), "%s", reason);
	worker_send(&finding);
}

static void send_failure(const char *path, int error)
{
	send_error(path, VERDICT_FAILED, error,
		   error == EACCES && !geteuid() ? SQUASHED : strerror(error));
}

/* Returns whether the file is a library. Its label is the name of what was really opened. */
static bool look_at_file(struct worker *worker, const char *path, bool named)
{
	struct finding finding = { .named = named };
	bool library;
	char link[32];
	int fd;

	if (!enter_path(worker, path))
		return false;
	/* O_PATH alone would not ask a file server whether the file has been replaced. */
	if (worker->lead->kind == LEAD_PATH)
		statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_CTIME, &(struct statx){ });
	fd = open(path, O_PATH | O_CLOEXEC);
	if (fd < 0) {
		if (named)
			send_failure(path, errno);
		return false;
	}
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, finding.path, sizeof(finding.path) - 1) < 0)
		snprintf(finding.path, sizeof(finding.path), "%s", path);
	library = attach_file(worker, fd, &finding, NULL);
	close(fd);
	return library;
}

static void look_at_directory(struct worker *worker, const char *path)
{
	char *roots[2] = { (char *)path, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, NULL);
	bool found = false, whole = true;
	FTSENT *entry;

	if (!tree) {
		send_failure(path, errno);
		return;
	}
	while (enter_path(worker, path) && (entry = fts_read(tree))) {
		int kind = entry->fts_info;

		if (kind == FTS_F && has_library_name(entry->fts_name))
			found |= look_at_file(worker, entry->fts_path, false);
		if (whole && (kind == FTS_DNR || kind == FTS_NS || kind == FTS_ERR) &&
		    entry->fts_errno != ENOENT) {
			send_failure(entry->fts_path, entry->fts_errno);
			whole = false;
		}
	}
	fts_close(tree);
	if (!found && whole)
		send_error(path, VERDICT_REFUSED, 0, "holds no libcufile or libhipfile");
}

static void look_at_path(struct worker *worker, const char *path)
{
	struct stat status;

	if (!enter_path(worker, path))
		return;
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		look_at_directory(worker, path);
	else
		look_at_file(worker, path, true);
}

static void look_at_matches(struct worker *worker, const char *pattern,
			    void (*fn)(struct worker *worker, const char *path))
{
	glob_t found;

	if (!enter_path(worker, pattern) || glob(pattern, GLOB_BRACE, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		fn(worker, found.gl_pathv[i]);
	globfree(&found);
}

static void look_at_below(struct worker *worker, const char *folder, const char *tail,
			  void (*fn)(struct worker *worker, const char *path))
{
	char pattern[2 * PATH_MAX + sizeof(WHEEL_LIBRARIES)], *end = pattern;

	if (strlen(folder) >= PATH_MAX)
		return;
	for (; *folder; folder++) {
		if (strchr("\\*?[{},", *folder))
			*end++ = '\\';
		*end++ = *folder;
	}
	snprintf(end, pattern + sizeof(pattern) - end, "/%s", tail);
	look_at_matches(worker, pattern, fn);
}

static void look_at_by_name(struct worker *worker, const char *path)
{
	if (has_library_name(path))
		look_at_file(worker, path, false);
}

static void look_at_packages(struct worker *worker, const char *folder)
{
	look_at_below(worker, folder, WHEEL_LIBRARIES, look_at_by_name);
}

static void look_at_prefix(struct worker *worker, const char *prefix)
{
	if (!prefix || !*prefix)
		return;
	look_at_below(worker, prefix, LIBRARIES, look_at_by_name);
	look_at_below(worker, prefix, PACKAGES, look_at_packages);
}

static void look_at_installed(struct worker *worker)
{
	char line[PATH_MAX + 256];
	FILE *cache = NULL;

	if (enter_path(worker, "/etc/ld.so.cache"))
		cache = popen("exec /sbin/ldconfig -p", "re");
	while (cache && fgets(line, sizeof(line), cache)) {
		const char *arrow = strstr(line, " => ");

		line[strcspn(line, "\n")] = '\0';
		if (arrow)
			look_at_by_name(worker, arrow + strlen(" => "));
	}
	if (cache)
		pclose(cache);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		look_at_matches(worker, prefixes[i], look_at_prefix);
	for (size_t i = 0; i < ARRAY_SIZE(prefix_variables); i++)
		look_at_prefix(worker, getenv(prefix_variables[i]));
}

/* As execvp() does. */
static bool find_program(const char *command, char *program)
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(command, '/'))
		return snprintf(program, PATH_MAX, "%s", command) < PATH_MAX;
	for (;; folder++) {
		int length = strcspn(folder, ":");

		snprintf(program, PATH_MAX, "%.*s/%s", length ?: 1, length ? folder : ".", command);
		if (!access(program, X_OK))
			return true;
		folder += length;
		if (!*folder)
			return false;
	}
}

static void look_at_folder(struct worker *worker, const char *folder)
{
	look_at_below(worker, folder, LIBRARY, look_at_by_name);
}

/* Call @fn with each path in one of the loader's variables. */
static void look_at_list(struct worker *worker, const char *variable, const char *separators,
			 void (*fn)(struct worker *worker, const char *path))
{
	char *list = must(strdup(getenv(variable) ?: "")), *rest = list;
	const char *path;

	while ((path = strtok_r(rest, separators, &rest)))
		fn(worker, path);
	free(list);
}

/* An environment's python is a link to the system's, so the prefix goes by the unresolved name. */
static void look_at_command(struct worker *worker, const char *command)
{
	char program[PATH_MAX], prefix[PATH_MAX + 32];
	int length;

	look_at_list(worker, "LD_PRELOAD", ": ", look_at_by_name);
	look_at_list(worker, "LD_LIBRARY_PATH", ":;", look_at_folder);
	if (!enter_path(worker, command) || !find_program(command, program))
		return;
	look_at_file(worker, program, false);
	length = strrchr(program, '/') - program;
	snprintf(prefix, sizeof(prefix), "%.*s/../pyvenv.cfg", length, program);
	if (access(prefix, F_OK)) {
		snprintf(prefix, sizeof(prefix), "%.*s/../conda-meta", length, program);
		if (access(prefix, F_OK))
			return;
	}
	*strrchr(prefix, '/') = '\0';
	look_at_prefix(worker, prefix);
}

static bool is_executable(const struct mapping *mapping)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/exe", mapping->pid);
	return readlink(link, path, sizeof(path) - 1) > 0 && !strcmp(path, mapping->path);
}

/*
 * A mapping's device and inode are not quite an identity, and its process can
 * swap the file. So only a file without a telling name is passed over by them.
 */
static bool wanted(const struct worker *worker, const struct mapping *mapping)
{
	if (has_library_name(mapping->path))
		return worker->lead->kind != LEAD_UNNAMED;
	if (worker->lead->kind == LEAD_NAMED ||
	    cache_has(FACT_DULL_MAPPING, mapping->device, mapping->inode))
		return false;
	return worker->lead->kind == LEAD_UNNAMED || is_executable(mapping);
}

static void look_at_mapping(const struct mapping *mapping, void *arg)
{
	struct finding finding = { .pid = mapping->pid };
	struct worker *worker = arg;
	int fd;

	if (!wanted(worker, mapping) ||
	    !worker_enter(worker, cache_hash(worker->user, mapping->device), mapping->path,
			 ANSWER_SECONDS))
		return;
	fd = mapping_open(mapping);
	if (fd >= 0) {
		snprintf(finding.path, sizeof(finding.path), "%s", mapping->path);
		if (!attach_file(worker, fd, &finding, mapping))
			cache_put(FACT_DULL_MAPPING, mapping->device, mapping->inode,
				  REMEMBER_SECONDS);
		/* The module knows a library only by its usual names. */
		if (!worker->dry && finding_is_trouble(&finding))
			gpuio_library_skip(worker->conn, fd, mapping->pid);
		close(fd);
	} else if (errno == ENOENT) {
		worker->moved = true;
	}
	enter_process(worker);
}

/* The loader maps a library whole, and then cuts that mapping into segments. */
static void look_at_process(struct worker *worker)
{
	int tries = 3;

	do {
		worker->moved = false;
		if (enter_process(worker))
			process_mappings(worker->lead->pid, look_at_mapping, worker);
	} while (worker->moved && --tries);
}

void locate_lead(struct worker *worker)
{
	switch (worker->lead->kind) {
	case LEAD_PATH:
		look_at_path(worker, worker->lead->path);
		break;
	case LEAD_INSTALLED:
		look_at_installed(worker);
		break;
	case LEAD_COMMAND:
		look_at_command(worker, worker->lead->path);
		break;
	case LEAD_NAMED:
	case LEAD_PROGRAM:
	case LEAD_UNNAMED:
		look_at_process(worker);
		break;
	}
}
