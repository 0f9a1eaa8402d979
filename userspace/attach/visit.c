// SPDX-License-Identifier: GPL-2.0
/* Turn a lead into files. Runs in a worker. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <gpuio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "getstats/cli.h"
#include "notes.h"
#include "worker.h"

#define REMEMBER_SECONDS	60

/* Where CUDA, ROCm and conda put libraries below a prefix, and wheels below a Python's packages. */
#define LIBRARIES		"{lib,lib64,targets/*/lib}/lib*file*.so*"
#define PACKAGES		"{lib,lib64}/python3*/*-packages"
#define WHEEL_LIBRARIES		"{nvidia/*/lib,torch/lib,_rocm_sdk_*/lib,*.libs}/lib*file*.so*"

static const char *const prefixes[] = {
	"/usr", "/usr/local", "/usr/local/cuda*", "/opt/cuda*", "/opt/rocm*", "/opt/conda",
};

static const char *const prefix_variables[] = {
	"CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "CONDA_PREFIX", "VIRTUAL_ENV",
};

void visit_send(const struct finding *finding)
{
	if (send(FINDINGS_FD, finding, sizeof(*finding), MSG_NOSIGNAL) < 0)
		_exit(1);
}

bool visit_enter(struct visit *visit, uint64_t obstacle, const char *path, int seconds)
{
	__atomic_store_n(&visit->progress->deadline, now_ms() + seconds * 1000, __ATOMIC_RELAXED);
	if (noted(NOTE_STUCK, obstacle, 0))
		return false;
	visit->progress->obstacle = obstacle;
	snprintf(visit->progress->path, PATH_MAX, "%s", path);
	return true;
}

static bool enter_path(struct visit *visit, const char *path)
{
	return visit_enter(visit, notes_hash_text(path), path, ANSWER_SECONDS);
}

static bool enter_process(struct visit *visit)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", visit->lead->pid);
	return enter_path(visit, path);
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
	visit_send(&finding);
}

/* Returns whether the file is a library. Its label is the name of what was really opened. */
static bool visit_file(struct visit *visit, const char *path, bool named)
{
	struct finding finding = { .named = named };
	bool library;
	char link[32];
	int fd;

	if (!enter_path(visit, path))
		return false;
	fd = open(path, O_PATH | O_CLOEXEC);
	if (fd < 0) {
		if (named)
			send_error(path, VERDICT_FAILED, errno, strerror(errno));
		return false;
	}
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, finding.path, sizeof(finding.path) - 1) < 0)
		snprintf(finding.path, sizeof(finding.path), "%s", path);
	library = place_file(visit, fd, &finding, NULL);
	close(fd);
	return library;
}

static void visit_directory(struct visit *visit, const char *path)
{
	char *roots[2] = { (char *)path, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, NULL);
	bool found = false;
	FTSENT *entry;

	if (!tree) {
		send_error(path, VERDICT_FAILED, errno, strerror(errno));
		return;
	}
	while (enter_path(visit, path) && (entry = fts_read(tree)))
		if (entry->fts_info == FTS_F && has_library_name(entry->fts_name))
			found |= visit_file(visit, entry->fts_path, false);
	fts_close(tree);
	if (!found)
		send_error(path, VERDICT_REFUSED, 0, "holds no libcufile or libhipfile");
}

static void visit_path(struct visit *visit, const char *path)
{
	struct stat status;

	if (!enter_path(visit, path))
		return;
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		visit_directory(visit, path);
	else
		visit_file(visit, path, true);
}

static void visit_matches(struct visit *visit, const char *pattern,
			  void (*fn)(struct visit *visit, const char *path))
{
	glob_t found;

	if (!enter_path(visit, pattern) || glob(pattern, GLOB_BRACE, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		fn(visit, found.gl_pathv[i]);
	globfree(&found);
}

static void visit_below(struct visit *visit, const char *folder, const char *tail,
			void (*fn)(struct visit *visit, const char *path))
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
	visit_matches(visit, pattern, fn);
}

static void visit_by_name(struct visit *visit, const char *path)
{
	if (has_library_name(path))
		visit_file(visit, path, false);
}

static void visit_packages(struct visit *visit, const char *folder)
{
	visit_below(visit, folder, WHEEL_LIBRARIES, visit_by_name);
}

static void visit_prefix(struct visit *visit, const char *prefix)
{
	if (!prefix || !*prefix)
		return;
	visit_below(visit, prefix, LIBRARIES, visit_by_name);
	visit_below(visit, prefix, PACKAGES, visit_packages);
}

static void visit_installed(struct visit *visit)
{
	char line[PATH_MAX + 256];
	FILE *cache = NULL;

	if (enter_path(visit, "/etc/ld.so.cache"))
		cache = popen("exec /sbin/ldconfig -p", "re");
	while (cache && fgets(line, sizeof(line), cache)) {
		const char *arrow = strstr(line, " => ");

		line[strcspn(line, "\n")] = '\0';
		if (arrow)
			visit_by_name(visit, arrow + strlen(" => "));
	}
	if (cache)
		pclose(cache);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		visit_matches(visit, prefixes[i], visit_prefix);
	for (size_t i = 0; i < ARRAY_SIZE(prefix_variables); i++)
		visit_prefix(visit, getenv(prefix_variables[i]));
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

/* An environment's python is a link to the system's, so the prefix goes by the unresolved name. */
static void visit_command(struct visit *visit, const char *command)
{
	char program[PATH_MAX], prefix[PATH_MAX + 32];
	int length;

	if (!enter_path(visit, command) || !find_program(command, program))
		return;
	visit_file(visit, program, false);
	length = strrchr(program, '/') - program;
	snprintf(prefix, sizeof(prefix), "%.*s/../pyvenv.cfg", length, program);
	if (access(prefix, F_OK)) {
		snprintf(prefix, sizeof(prefix), "%.*s/../conda-meta", length, program);
		if (access(prefix, F_OK))
			return;
	}
	*strrchr(prefix, '/') = '\0';
	visit_prefix(visit, prefix);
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
static bool wanted(const struct visit *visit, const struct mapping *mapping)
{
	if (has_library_name(mapping->path))
		return visit->lead->kind != LEAD_UNNAMED;
	if (visit->lead->kind == LEAD_NAMED ||
	    noted(NOTE_DULL_MAPPING, mapping->device, mapping->inode))
		return false;
	return visit->lead->kind == LEAD_UNNAMED || is_executable(mapping);
}

static void visit_mapping(const struct mapping *mapping, void *arg)
{
	struct finding finding = { .pid = mapping->pid };
	struct visit *visit = arg;
	int fd;

	if (!wanted(visit, mapping) ||
	    !visit_enter(visit, notes_hash(visit->user, mapping->device), mapping->path,
			 ANSWER_SECONDS))
		return;
	fd = mapping_open(mapping);
	if (fd >= 0) {
		snprintf(finding.path, sizeof(finding.path), "%s", mapping->path);
		if (!place_file(visit, fd, &finding, mapping))
			note(NOTE_DULL_MAPPING, mapping->device, mapping->inode, REMEMBER_SECONDS);
		close(fd);
	} else if (errno == ENOENT) {
		visit->moved = true;
	}
	enter_process(visit);
}

/* The loader maps a library whole, and then cuts that mapping into segments. */
static void visit_process(struct visit *visit)
{
	int tries = 3;

	do {
		visit->moved = false;
		if (enter_process(visit))
			process_mappings(visit->lead->pid, visit_mapping, visit);
	} while (visit->moved && --tries);
}

void visit_lead(struct visit *visit)
{
	switch (visit->lead->kind) {
	case LEAD_PATH:
		visit_path(visit, visit->lead->path);
		break;
	case LEAD_INSTALLED:
		visit_installed(visit);
		break;
	case LEAD_COMMAND:
		visit_command(visit, visit->lead->path);
		break;
	case LEAD_NAMED:
	case LEAD_PROGRAM:
	case LEAD_UNNAMED:
		visit_process(visit);
		break;
	}
}
