// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/base.h"
#include "common/sysfs.h"
#include "inspect.h"
#include "job_view.h"
#include "keys.h"
#include "log.h"
#include "mount_table.h"

#define MAX_CONFIG	(256 << 10)
#define MAX_ENVIRONMENT	(2 << 20)
#define MAX_DEVICES	256
#define DEFAULT_CONFIG	"/etc/cufile.json"

struct text udev_key(dev_t device)
{
	return text_of("udev %u:%u", major(device), minor(device));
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

static void note_udev(const char *mount_table)
{
	struct mounts mounts = { };
	int count = 0;

	if (!exists("/run/udev/data")) {
		send_note("udev", "missing");
		return;
	}
	mounts_parse(&mounts, mount_table);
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

static bool may_exist(const char *path)
{
	int found = find_as_job(path, 0);

	return found < 0 ? errno != ENOENT : !close(found);
}

static struct json_object *settings_in(const char *config)
{
	struct text fault;

	return settings_parse(config ?: "", &fault);
}

static const char *log_directory_of(struct json_object *settings)
{
	return json_object_get_string(settings_get(settings, "logging.dir"));
}

/* What the job has named comes last, since that is likeliest to hang. */
void inspect_setup(const void *arg)
{
	const struct errand *errand = arg;
	const char *file = variable_text(errand->environment, "CUFILE_LOGFILE_PATH");
	const char *mount_table = mount_table_of_job(), *config, *directory;
	struct json_object *settings;

	send_note("mounts", "%s", mount_table);
	send_note("sys", "%s", exists("/sys/dev/block") ? "" : "missing");
	send_note("kfd", "%s", node_fault("/dev/kfd").s);
	send_note("nvidia", "%s", node_fault("/dev/nvidiactl").s);
	send_note("rdma", "%s", node_fault("/dev/infiniband/rdma_cm").s);
	note_nvidia_fs();
	note_udev(mount_table);

	config = note_config(errand->environment);
	settings = settings_in(noted(errand->notes, "config") ?: config);
	directory = log_directory_of(settings);
	if (directory && find_as_job(directory, O_DIRECTORY) < 0 &&
	    (errno == ENOENT || errno == ENOTDIR))
		send_note("log.directory", errno == ENOENT ? "does not exist" : "is no directory");
	send_note("log.home", "%s", log_home(file, directory).s);
	if (errand->inner_pid)
		log_collect(file, directory, errand->inner_pid, errand->start_ms);
	send_note("config.missing", "%s", keys_missing_path(settings, may_exist).s);
}

/* A container's log is often in a volume, which outlasts it. */
void inspect_log(const void *arg)
{
	const struct errand *errand = arg;
	const char *file = variable_text(errand->environment, "CUFILE_LOGFILE_PATH");
	const char *directory = log_directory_of(settings_in(noted(errand->notes, "config")));

	if (!strcmp(log_home(file, directory).s, noted(errand->notes, "log.home")))
		log_collect(file, directory, errand->inner_pid, errand->start_ms);
}

/* It is done in the child, since reading an environment waits for the process's memory. */
void inspect_process(const void *arg)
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
