// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "common/sysfs.h"
#include "common/tool.h"
#include "log.h"
#include "surroundings.h"

#define VIEW_SECONDS	5
#define MAX_CONFIG	(256 << 10)
#define MAX_ENVIRONMENT	(2 << 20)
#define MAX_DEVICES	256
#define DEFAULT_CONFIG	"/etc/cufile.json"

/* @start_ms is since 1970. Without @inner_pid, no log is looked for. */
struct errand {
	const struct surroundings *job;
	pid_t inner_pid;
	int64_t start_ms;
};

static struct text udev_key(dev_t device)
{
	return text_of("udev %u:%u", major(device), minor(device));
}

const char *surroundings_udev(const struct surroundings *job, dev_t device)
{
	return noted(job->notes, udev_key(device).s) ?: noted(job->notes, "udev");
}

static bool exists(const char *path)
{
	return !close(find_as_job(path, 0));
}

/* It is not opened, since that has effects. Returns what is wrong, or "". */
static struct text node_fault(const char *path)
{
	int found = find_as_job(path, 0);
	const char *fault = NULL;
	struct statvfs mount;
	struct stat status;

	if (found < 0)
		return text_of("%s is %s", path, errno == ENOENT ? "missing" : "out of reach");
	if (fstat(found, &status) || !S_ISCHR(status.st_mode))
		fault = "is not a device";
	else if (!fstatvfs(found, &mount) && mount.f_flag & ST_NODEV)
		fault = "is on a nodev mount";
	else if (access(text_of("/proc/self/fd/%d", found).s, R_OK | W_OK) && errno != EROFS)
		fault = "may not be opened by the job's user";
	close(found);
	return fault ? text_of("%s %s", path, fault) : (struct text){ };
}

/* cuFile reads how many nodes there are, and gives up unless it can open them all. */
static void note_nvidia_fs(void)
{
	long count = sysfs_number("/proc/driver/nvidia-fs/devcount");
	struct text fault = { };

	if (!sysfs_exists("/sys/module/nvidia_fs") && count < 0)
		return;
	for (long i = 0; i < (count > 0 ? count : 16) && !*fault.s; i++)
		fault = node_fault(text_of("/dev/nvidia-fs%ld", i).s);
	if (!*fault.s && !exists("/proc/driver/nvidia-fs/devcount"))
		fault = text_of("/proc/driver/nvidia-fs is hidden");
	send_note("nvfs", "%s", fault.s);
}

/* Only whether it has the properties that cuFile asks for. */
static void note_udev_record(dev_t device)
{
	int fd = open_as_job(text_of("/run/udev/data/b%u:%u", major(device), minor(device)).s);
	char *record = read_text(fd, 0, 1 << 15);

	send_note(udev_key(device).s, "%s%s", strstr(record, "E:ID_FS_USAGE=") ? "usage " : "",
		  strstr(record, "E:MD_LEVEL=") && strstr(record, "E:MD_DEVICE_") ? "array" : "");
	free(record);
	close(fd);
}

static void note_udev(void)
{
	struct mounts mounts = { };
	int count = 0;

	if (!exists("/run/udev/data")) {
		send_note("udev", "missing");
		return;
	}
	mounts_parse(&mounts, mount_table_of_job());
	for (const struct mount *mount = mounts.all;
	     mount < mounts.all + mounts.count && count < MAX_DEVICES; mount++) {
		if (major(mount->device) && mounts_find(&mounts, mount->device) == mount) {
			note_udev_record(mount->device);
			count++;
		}
	}
}

/* Returns its text, or NULL. */
static char *note_config(const char *environment)
{
	const char *path = variable_text(environment, "CUFILE_ENV_PATH_JSON");
	int fd = path ? open_as_job(path) : -1;
	char *text;

	if (path && fd < 0) {
		/* What cuFile made of a FIFO, say, is not known. */
		if (errno != ENOENT && errno != ENOTDIR) {
			send_note("config.ignored", "cannot be read as a regular file");
			return NULL;
		}
		send_note("config.ignored", "does not exist, so cuFile takes " DEFAULT_CONFIG);
	}
	if (fd < 0) {
		path = DEFAULT_CONFIG;
		fd = open_as_job(path);
	}
	if (fd < 0) {
		if (errno == ENOENT)
			send_note("config.path", "%s", "");
		return NULL;
	}
	text = read_text(fd, 0, MAX_CONFIG);
	if (strlen(text) == MAX_CONFIG)
		return NULL;
	send_note("config.path", "%s", path);
	send_note("config", "%s", text);
	return text;
}

/* What the job has named comes last, since that is likeliest to hang. */
static void look_around(const void *arg)
{
	const struct errand *errand = arg;
	const struct surroundings *job = errand->job;
	const char *file = variable_text(job->environment, "CUFILE_LOGFILE_PATH");
	const char *config, *directory;
	struct text fault;

	send_note("sys", "%s", exists("/sys/dev/block") ? "" : "missing");
	send_note("kfd", "%s", node_fault("/dev/kfd").s);
	send_note("nvidia", "%s", node_fault("/dev/nvidiactl").s);
	send_note("rdma", "%s", node_fault("/dev/infiniband/rdma_cm").s);
	note_nvidia_fs();
	note_udev();

	config = note_config(job->environment);
	config = noted(job->notes, "config") ?: config;
	directory = json_object_get_string(settings_get(settings_parse(config ?: "", &fault),
							"logging.dir"));
	if (directory && *directory && find_as_job(directory, O_DIRECTORY) < 0 && errno == ENOENT)
		send_note("log.directory", "does not exist");
	send_note("log.home", "%s", log_home(file, directory).s);
	if (errand->inner_pid)
		log_collect(file, directory, errand->inner_pid, errand->start_ms);
}

/* A container's log is often in a volume, which outlasts it. */
static void look_at_log(const void *arg)
{
	const struct errand *errand = arg;
	const struct surroundings *job = errand->job;
	const char *file = variable_text(job->environment, "CUFILE_LOGFILE_PATH");
	const char *directory = json_object_get_string(settings_get(job->settings, "logging.dir"));

	if (!strcmp(log_home(file, directory).s, noted(job->notes, "log.home")))
		log_collect(file, directory, errand->inner_pid, errand->start_ms);
}

/* The library reads its set-up once, so the first look is the truest. Only the log grows. */
static void merge(struct surroundings *job, struct json_object *notes)
{
	bool longer = strlen(noted(notes, "log") ?: "") >= strlen(noted(job->notes, "log") ?: "");
	bool had_config = noted(job->notes, "config.path");

	json_object_object_foreach(notes, key, value) {
		bool of_log = !strcmp(key, "log") || !strcmp(key, "log.path");

		if (had_config && (!strncmp(key, "config", 6) || !strcmp(key, "log.directory")))
			continue;
		if (!strcmp(key, "mounts"))
			mounts_parse(&job->mounts, json_object_get_string(value));
		else if (of_log ? longer : !noted(job->notes, key))
			json_object_object_add(job->notes, key, json_object_get(value));
	}
	if (!had_config && noted(job->notes, "config"))
		job->settings = settings_parse(noted(job->notes, "config"), &job->fault);
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

/* In ns on CLOCK_BOOTTIME, rounded down to a tick; 0 if it is gone. */
static uint64_t start_of(pid_t pid)
{
	int fd = open(text_of("/proc/%d/stat", pid).s, O_RDONLY | O_CLOEXEC);
	char *text = read_text(fd, 0, 1024), *field = strrchr(text, ')');
	uint64_t ticks;

	for (int i = 0; field && i < 20; i++)
		field = strchr(field + 1, ' ');
	ticks = field ? strtoull(field, NULL, 10) : 0;
	free(text);
	close(fd);
	return ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK));
}

/* Its PID may be another's by now. The two clocks differ by the time spent suspended. */
static bool still_runs(const struct gpuio_record *process)
{
	uint64_t start = process->pid && !process->end_time ? start_of(process->pid) : 0;
	uint64_t awake = now(), slack = 20 * NS_PER_MS;

	return start && start + slack >= process->start_time &&
	       start <= process->start_time + (clock_ns(CLOCK_BOOTTIME) - awake) + slack;
}

/* The ID by which it opens files; but what a setuid program may read, its user may not. */
static bool read_id(pid_t pid, const char *key, unsigned int *id)
{
	unsigned int real, files;
	char text[SYSFS_TEXT];

	sysfs_field(text, key, "/proc/%d/status", pid);
	if (sscanf(text, "%u %*u %*u %u", &real, &files) != 2)
		return false;
	*id = real ?: files;
	return true;
}

static bool take_identity(struct job_view *view, pid_t pid)
{
	view->pid = pid;
	return read_id(pid, "Uid:", &view->uid) && read_id(pid, "Gid:", &view->gid);
}

static struct surroundings *surroundings_new(void)
{
	struct surroundings *job = must(calloc(1, sizeof(*job)));

	job->api = GPUIO_NONE;
	job->notes = must(json_object_new_object());
	job->view.seconds = VIEW_SECONDS;
	return job;
}

void surroundings_free(struct surroundings *job)
{
	if (!job)
		return;
	free(job->environment);
	free(job->directory);
	mounts_parse(&job->mounts, NULL);
	json_object_put(job->settings);
	json_object_put(job->notes);
	free(job);
}

static bool any_fast(const struct gpuio_row *row)
{
	while (row && (row->path != GPUIO_ACCT_PATH_FASTPATH || !row->counters.bytes))
		row = row->next;
	return row;
}

/* Returns whether it could be entered, and still was that process afterwards. */
static bool look_at_job(struct surroundings *job, const struct gpuio_record *process,
			void (*look)(const void *arg))
{
	struct errand errand = {
		.job = job,
		.inner_pid = process->setup->inner_pid,
		.start_ms = (clock_ns(CLOCK_REALTIME) - (now() - process->start_time)) / NS_PER_MS,
	};
	struct json_object *notes = look_as_job(&job->view, look, &errand);
	/* If it has ended meanwhile, nobody has its PID; otherwise it must be the same. */
	bool valid = noted(notes, "entered") &&
		     (!job->view.pid || still_runs(process) || !start_of(process->pid));

	if (look != look_around)
		json_object_object_del(notes, "mounts");
	if (valid)
		merge(job, notes);
	/* One wait is enough. */
	if (valid && !noted(notes, "done"))
		job->view.seconds = 0;
	json_object_put(notes);
	return valid;
}

struct surroundings *surroundings_examine(struct surroundings *job,
					  const struct gpuio_record *process)
{
	const struct gpuio_setup *setup = process->setup;
	const char *environment = setup ? setup->environment ?: "" : NULL;

	/* After an exec it is another program. */
	if (job && setup && job->environment && strcmp(job->environment, environment)) {
		surroundings_free(job);
		job = NULL;
	}
	job = job ?: surroundings_new();
	job->was_fast |= any_fast(process->stats) || any_fast(process->routes);
	if (!setup)
		return job;
	job->api = setup->api;
	job->flags = setup->flags;
	if (setup->flags & GPUIO_ACCT_SETUP_FLAGS_HIDDEN || !job->view.seconds)
		return job;
	if (!job->environment) {
		job->environment = must(strdup(environment));
		job->directory = must(strdup(setup->directory ?: ""));
		job->view.directory = job->directory;
	}

	if (still_runs(process) && take_identity(&job->view, process->pid) &&
	    look_at_job(job, process, look_around))
		return job;
	job->view.pid = 0;
	job->view.uid = process->uid;
	job->view.gid = setup->gid;
	if (setup->flags & GPUIO_ACCT_SETUP_FLAGS_SAME_MOUNTS)
		look_at_job(job, process, look_around);
	else if (*(noted(job->notes, "log.home") ?: ""))
		look_at_job(job, process, look_at_log);
	return job;
}

/* In look_as_job(), since reading an environment waits for the process's memory. */
static void note_process(const void *arg)
{
	pid_t pid = *(const pid_t *)arg;
	FILE *file = fopen(text_of("/proc/%d/environ", pid).s, "r");
	char *variable = NULL, *kept, directory[PATH_MAX] = "";
	size_t size, length, total = 0;
	FILE *lines = open_memstream(&kept, &length);
	ssize_t got;

	if (!file || readlink(text_of("/proc/%d/cwd", pid).s, directory, PATH_MAX - 1) < 0) {
		send_note("error", "%d", errno == ENOENT ? ESRCH : errno);
		return;
	}
	for (; total < MAX_ENVIRONMENT && (got = getdelim(&variable, &size, 0, file)) > 0;
	     total += got)
		if ((!strncmp(variable, "CUFILE_", 7) || !strncmp(variable, "HIPFILE_", 8)) &&
		    !strchr(variable, '\n'))
			fprintf(lines, "%s\n", variable);
	fclose(lines);
	send_note("environment", "%s", kept);
	send_note("directory", "%s", directory);
}

static int read_process(struct surroundings *job, pid_t pid)
{
	struct job_view self = { 0, geteuid(), getegid(), "", VIEW_SECONDS };
	struct json_object *notes = look_as_job(&self, note_process, &pid);
	int err = noted(notes, "directory") ? 0 : -atoi(noted(notes, "error") ?: "0") ?: -ETIMEDOUT;

	if (!err) {
		job->environment = must(strdup(noted(notes, "environment")));
		job->directory = must(strdup(noted(notes, "directory")));
	}
	json_object_put(notes);
	return err;
}

static int read_self(struct surroundings *job)
{
	size_t length;
	FILE *lines = must(open_memstream(&job->environment, &length));

	for (char **variable = environ; *variable; variable++)
		if (!strchr(*variable, '\n'))
			fprintf(lines, "%s\n", *variable);
	fclose(lines);
	job->directory = getcwd(NULL, 0) ?: must(strdup(""));
	job->view.uid = geteuid();
	job->view.gid = getegid();
	return 0;
}

/* The last of its PIDs is the one that it knows. */
static pid_t inner_pid_of(pid_t pid)
{
	char text[SYSFS_TEXT];

	if (!sysfs_field(text, "NSpid:", "/proc/%d/status", pid))
		return pid;
	return atoi(strrchr(text, '\t') ?: text);
}

int surroundings_of(pid_t pid, struct surroundings **result)
{
	struct surroundings *job = surroundings_new();
	struct errand errand = { job };
	struct json_object *notes;
	int err;

	*result = job;
	if (pid && !take_identity(&job->view, pid))
		return -ESRCH;
	err = pid ? read_process(job, pid) : read_self(job);
	if (err)
		return err;
	job->view.directory = job->directory;
	if (pid) {
		errand.inner_pid = inner_pid_of(pid);
		errand.start_ms = (clock_ns(CLOCK_REALTIME) -
				   (clock_ns(CLOCK_BOOTTIME) - start_of(pid))) / NS_PER_MS;
	}
	notes = look_as_job(&job->view, look_around, &errand);
	merge(job, notes);
	err = noted(notes, "done") ? 0 : noted(notes, "entered") ? -ETIMEDOUT : -EPERM;
	json_object_put(notes);
	return err;
}
