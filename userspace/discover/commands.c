// SPDX-License-Identifier: GPL-2.0
/* --attach, --detach, --libraries, --name-gpus, --opt-out, and the hint in a process's report. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach.h"
#include "gpus.h"
#include "report/document.h"
#include "search.h"

#define LINGERING	"a process that maps it is stuck; the probes count nothing more, and " \
			"will go when that has moved on or is killed"

struct command {
	const struct attach_options *options;
	struct json_object *report;
	struct json_object *libraries;
	int status;
};

static struct command command_begin(const struct attach_options *options)
{
	struct json_object *report = report_new();

	return (struct command){ options, report, put_array(report, "libraries"), 0 };
}

static int command_end(struct command *command, const char *if_none)
{
	bool json = command->options->json;

	if (!json && !command->status && !json_object_array_length(command->libraries))
		puts(if_none);
	report_end(command->report, json);
	return command->status;
}

static void tell_added(const struct finding *finding, void *arg)
{
	struct command *command = arg;

	json_object_array_add(command->libraries, finding_json(finding));
	if (!command->options->json || finding_is_trouble(finding))
		finding_print(finding);
	finding_warn(finding);
	if (finding->verdict == VERDICT_FAILED || (finding->named && finding_is_trouble(finding)))
		command->status = status_of(finding->error);
}

int attach_add(const struct attach_options *options, char *const paths[])
{
	struct search search = {
		.persistence = SEARCH_A_WHILE,
		.allow_remote = options->allow_remote,
		.report = tell_added,
	};
	struct gpuio_status *status;
	struct command command;
	struct gpuio *conn;
	int err;

	err = connect_privileged(&conn);
	if (err)
		return connect_failed(err);
	/* An older module would refuse each library, without saying why. */
	err = gpuio_status_get(conn, &status);
	if (err) {
		err = complain(status_of(err), "%s", gpuio_error(conn));
		gpuio_close(conn);
		return err;
	}
	gpuio_status_free(status);
	command = command_begin(options);
	search.arg = &command;
	command.status = gpus_announce(conn);
	gpuio_close(conn);

	for (char *const *path = paths; *path; path++)
		search_add(&search, &(struct lead){ .kind = LEAD_PATH, .path = *path });
	if (!*paths) {
		search_add(&search, &(struct lead){ .kind = LEAD_INSTALLED });
		search_finish(&search);
		search_add_processes(&search, LEAD_NAMED);
		search_finish(&search);
		search_add_processes(&search, LEAD_UNNAMED);
	}
	search_finish(&search);
	return command_end(&command, "no libcufile or libhipfile is installed or in use");
}

int attach_name_gpus(void)
{
	struct gpuio *conn;
	int err = connect_privileged(&conn), status;

	if (err)
		return connect_failed(err);
	status = gpus_announce(conn);
	gpuio_close(conn);
	return status;
}

static const char *first_function(unsigned int functions)
{
	return gpuio_name(GPUIO_NAMES_FUNCTION, __builtin_ctz(functions));
}

static int describe(const struct gpuio_library *library, void *array)
{
	struct json_object *object = push_object(array), *unwatched;

	put_number(object, "id", library->id);
	put_text(object, "api", gpuio_name(GPUIO_NAMES_API, library->api));
	put_text(object, "path", library->path);
	put_number(object, "uid", library->uid);
	put_flag(object, "one_job", library->job);
	put_flag(object, "mapped", library->mapped);
	put_number(object, "attach_time_ns", library->attach_time);
	put_flag(object, "return_probes", false);
	put_flag(object, "replaced", false);
	unwatched = put_array(object, "unwatched_functions");
	for (unsigned int left = library->unwatched; left; left &= left - 1)
		json_object_array_add(unwatched, json_object_new_string(first_function(left)));
	return 0;
}

static void note_successor(const struct finding *finding, void *libraries)
{
	for_each(library, libraries)
		if (finding->verdict == VERDICT_UNATTACHED &&
		    has_text(library, "path", safe(finding->lead.path)))
			put_flag(library, "replaced", true);
}

struct listing {
	struct json_object *libraries;
	struct search search;
	char *paths[MAX_LIBRARIES];
	size_t count;
};

/* Probes stay with a file. A remount, or a change on a server, puts another at its path. */
static int list_one(const struct gpuio_library *library, void *arg)
{
	struct listing *listing = arg;

	describe(library, listing->libraries);
	if (*library->path == '/' && !library->job && listing->count < MAX_LIBRARIES) {
		listing->paths[listing->count] = must(strdup(library->path));
		search_add(&listing->search, &(struct lead){
			.kind = LEAD_PATH, .path = listing->paths[listing->count++],
		});
	}
	return 0;
}

static void print_libraries(struct json_object *libraries)
{
	if (length_of(libraries))
		printf("%4s  %-7s  %6s  %-6s  %s\n", "ID", "API", "UID", "MAPPED", "PATH");
	for_each(library, libraries) {
		printf("%4" PRIu64 "  %-7s  %6" PRIu64 "  %-6s  %s\n", get_number(library, "id"),
		       get_text(library, "api"), get_number(library, "uid"),
		       get_flag(library, "mapped") ? "yes" : "no",
		       member(library, "path") ? get_text(library, "path") : "(hidden)");
		if (get_flag(library, "one_job"))
			puts("      only in one launched command, until it ends");
		if (get_flag(library, "replaced"))
			puts("      another file is at this path now, and is not watched");
		for_each(function, member(library, "unwatched_functions"))
			printf("      not watched: %s\n", text_in(function));
	}
}

int attach_list(const struct attach_options *options)
{
	struct listing listing = { .search = { .dry = true, .report = note_successor } };
	struct command command;
	struct gpuio *conn;
	int err;

	err = gpuio_open(&conn);
	if (err)
		return connect_failed(err);
	command = command_begin(options);
	listing.libraries = command.libraries;
	listing.search.arg = command.libraries;
	err = gpuio_library_dump(conn, list_one, &listing);
	if (err)
		command.status = failure(err, "listing the libraries", gpuio_error(conn));
	gpuio_close(conn);
	search_finish(&listing.search);
	while (listing.count)
		free(listing.paths[--listing.count]);
	if (!options->json)
		print_libraries(command.libraries);
	return command_end(&command,
			   "no library is watched; to count calls: sudo " PROGRAM " --attach");
}

struct choice {
	const char *name;	/* an ID or a label as listed; NULL for any */
	bool found;
	struct gpuio_library library;
	char path[PATH_MAX];
};

static int choose(const struct gpuio_library *library, void *arg)
{
	struct choice *choice = arg;
	char id[16];

	snprintf(id, sizeof(id), "%u", library->id);
	if (choice->found || (choice->name && strcmp(choice->name, id) &&
			      strcmp(choice->name, library->path) &&
			      strcmp(choice->name, safe(library->path))))
		return 0;
	snprintf(choice->path, sizeof(choice->path), "%s", library->path);
	choice->library = *library;
	choice->library.path = choice->path;
	choice->found = true;
	return 0;
}

/* Removes a file's entries, or else those that @name chooses. Returns how many, or an error. */
static int remove_entries(struct command *command, struct gpuio *conn, int fd, const char *name)
{
	for (int count = 0; ; count++) {
		struct choice choice = { .name = name };
		int err = fd >= 0 ? gpuio_library_get(conn, fd, choose, &choice) :
				    gpuio_library_dump(conn, choose, &choice);

		if (choice.found)
			err = gpuio_library_del(conn, choice.library.id);
		if (err == -EINPROGRESS)
			command->status = failure(err, choice.path, LINGERING);
		else if (err && err != -ENOENT)
			return err;
		if (!choice.found)
			return count;
		describe(&choice.library, command->libraries);
		if (!command->options->json)
			printf("no longer watching %s\n", safe(choice.path));
	}
}

/* A container's library has a label that is no file here, or is another file. */
static void remove_named(struct command *command, struct gpuio *conn, const char *name)
{
	int fd = name ? open(name, O_PATH | O_CLOEXEC) : -1;
	int error = errno, count = 0;

	if (fd >= 0) {
		count = remove_entries(command, conn, fd, NULL);
		close(fd);
	}
	count = count ?: remove_entries(command, conn, -1, name);
	if (count < 0)
		command->status = failure(count, name ?: "detaching", gpuio_error(conn));
	else if (!count && name && fd < 0)
		command->status = failure(-error, name, error != ENOENT ? strerror(error) :
					  "neither a file nor listed by --libraries");
}

int attach_remove(const struct attach_options *options, char *const paths[])
{
	struct command command;
	struct gpuio *conn;
	int err;

	err = connect_privileged(&conn);
	if (err)
		return connect_failed(err);
	command = command_begin(options);
	if (!*paths)
		remove_named(&command, conn, NULL);
	for (; *paths; paths++)
		remove_named(&command, conn, *paths);
	gpuio_close(conn);
	return command_end(&command, "nothing to detach");
}

static int choose_of_job(const struct gpuio_library *library, void *arg)
{
	struct gpuio_library *chosen = arg;

	if (library->job == chosen->job)
		chosen->id = library->id;
	return 0;
}

/* Whatever is left goes when the watch does. */
void attach_remove_job(struct gpuio *conn, uint64_t job)
{
	struct gpuio_library chosen = { .job = job };

	while (job && !gpuio_library_dump(conn, choose_of_job, &chosen) && chosen.id &&
	       !gpuio_library_del(conn, chosen.id))
		chosen.id = 0;
}

int attach_opt_out(const char *cgroup, bool opt_out)
{
	int status = 0, err, fd;
	struct gpuio *conn;

	err = connect_privileged(&conn);
	if (err)
		return connect_failed(err);
	fd = gpuio_cgroup_open(cgroup);
	if (fd == -ENOENT) {
		status = failure(-ESRCH, cgroup, "no such cgroup (v2)");
	} else if (fd < 0) {
		status = failure(fd, cgroup, strerror(-fd));
	} else {
		err = gpuio_cgroup_set(conn, fd, opt_out);
		if (err)
			status = failure(err, cgroup, gpuio_error(conn));
		close(fd);
	}
	gpuio_close(conn);
	return status;
}

static void keep_unattached(const struct finding *finding, void *arg)
{
	char **path = arg;

	if (!*path &&
	    (finding->verdict == VERDICT_UNATTACHED || finding->verdict == VERDICT_SKIPPED))
		*path = strdup(finding->path);
}

char *attach_find_unattached(pid_t pid)
{
	char *path = NULL;
	struct search search = { .dry = true, .report = keep_unattached, .arg = &path };

	search_add(&search, &(struct lead){ .kind = LEAD_PROGRAM, .pid = pid });
	search_finish(&search);
	return path;
}
