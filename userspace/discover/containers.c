// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/sysfs.h"
#include "common/tool.h"
#include "containers.h"
#include "report/document.h"

#define KUBELET_LINKS	"/var/log/containers"
/* A file's times move in steps of up to this. */
#define TIME_STEP	(20 * NS_PER_MS)

typedef void index_fn(struct json_object *index, const char *path);

/* Copy the string at a JSON pointer. */
static bool take(struct json_object *json, const char *pointer, char text[NAME_SIZE])
{
	struct json_object *value;

	if (json_pointer_get(json, pointer, &value) ||
	    !json_object_is_type(value, json_type_string))
		return false;
	snprintf(text, NAME_SIZE, "%s", json_object_get_string(value));
	return true;
}

static bool take_from_file(const char *path, const char *pointer, char text[NAME_SIZE])
{
	struct json_object *json = json_object_from_file(path);
	bool found = take(json, pointer, text);

	json_object_put(json);
	return found;
}

/* A runtime's place below @system or, for a rootless one, in an XDG directory. */
static struct text place(bool rootless, const char *system, const char *variable,
			 const char *in_home, const char *name)
{
	if (!rootless)
		return text_of("%s/%s", system, name);
	if (getenv(variable))
		return text_of("%s/%s", getenv(variable), name);
	return text_of("%s/%s/%s", getenv("HOME") ?: "", in_home, name);
}

static struct text settings_file(bool rootless, const char *name)
{
	return place(rootless, "/etc", "XDG_CONFIG_HOME", ".config", name);
}

static struct text data_directory(bool rootless, const char *name)
{
	return place(rootless, "/var/lib", "XDG_DATA_HOME", ".local/share", name);
}

/*
 * What @path says of a container, or "". It tells of all containers, and a list asks for each, so
 * it is read again only when it has changed.
 */
static const char *look_up(const char *path, index_fn *fill, const char *id)
{
	static struct json_object *indexes;
	struct json_object *index;
	struct timespec today;
	struct stat file;
	uint64_t changed;

	clock_gettime(CLOCK_REALTIME, &today);
	if (stat(path, &file))
		return "";
	changed = file.st_ctim.tv_sec * NS_PER_SEC + file.st_ctim.tv_nsec;
	indexes = indexes ?: json_object_new_object();
	index = member(indexes, path);
	if (!index || get_number(index, "changed") != changed) {
		index = json_object_new_object();
		json_object_object_add(indexes, path, index);
		json_object_object_add(index, "names", json_object_new_object());
		fill(member(index, "names"), path);
		if (today.tv_sec * NS_PER_SEC + today.tv_nsec - changed > TIME_STEP)
			put_number(index, "changed", changed);
	}
	return get_text(member(index, "names"), id);
}

static void index_podman(struct json_object *index, const char *path)
{
	struct json_object *list = json_object_from_file(path);

	for_each(entry, list)
		json_object_object_add(index, get_text(entry, "id"),
				       json_object_get(entry_at(member(entry, "names"), 0)));
	json_object_put(list);
}

/* A container that was run with --rm is in volatile-containers.json. */
static bool podman_name(const char *id, bool rootless, char name[NAME_SIZE])
{
	struct text root = data_directory(rootless, "containers/storage");
	struct text settings = settings_file(rootless, "containers/storage.conf");
	char value[SYSFS_TEXT];
	bool found = false;
	glob_t lists;

	if (sysfs_field(value, "graphroot", "%s", getenv("CONTAINERS_STORAGE_CONF") ?: settings.s))
		sscanf(value, "= %*[\"']%[^\"']", root.s);
	if (glob(text_of("%s/*-containers/*containers.json", root.s).s, 0, NULL, &lists))
		return false;
	for (size_t i = 0; i < lists.gl_pathc && !found; i++)
		found = snprintf(name, NAME_SIZE, "%s",
				 look_up(lists.gl_pathv[i], index_podman, id));
	globfree(&lists);
	return found;
}

static bool docker_name(const char *id, bool rootless, char name[NAME_SIZE])
{
	struct text root = data_directory(rootless, "docker");

	take_from_file(settings_file(rootless, "docker/daemon.json").s, "/data-root", root.s);
	if (!take_from_file(text_of("%s/containers/%s/config.v2.json", root.s, id).s, "/Name",
			    name))
		return false;
	if (*name == '/')
		memmove(name, name + 1, strlen(name));
	return true;
}

/* Only nerdctl gives containerd's containers a name beside their ID. */
static bool nerdctl_name(const char *id, char name[NAME_SIZE])
{
	glob_t bundles;
	bool found;

	if (glob(text_of(CONTAINERD_TASKS "/*/%s/config.json", id).s, 0, NULL, &bundles))
		return false;
	found = take_from_file(*bundles.gl_pathv, "/annotations/nerdctl~1name", name);
	globfree(&bundles);
	return found;
}

/* With any runtime, the kubelet makes the link POD_NAMESPACE_CONTAINER-ID.log. */
static void index_kubelet(struct json_object *index, const char *path)
{
	DIR *links = opendir(path);

	if (!links)
		return;
	for (struct dirent *link; (link = readdir(links));) {
		char *dash = strrchr(link->d_name, '-'), *dot = strrchr(link->d_name, '.');

		if (!dash || !dot || dot < dash || strcmp(dot, ".log"))
			continue;
		*dash = '\0';
		*dot = '\0';
		json_object_object_add(index, dash + 1, json_object_new_string(link->d_name));
	}
	closedir(links);
}

static bool kubelet_names(struct identity *identity)
{
	return sscanf(look_up(KUBELET_LINKS, index_kubelet, identity->container.text),
		      "%255[^_]_%255[^_]_%255s", identity->pod_name, identity->pod_namespace,
		      identity->container_name) == 3;
}

static bool runtimes_name(struct identity *identity, bool rootless)
{
	const char *id = identity->container.text;

	if (!strcmp(identity->runtime, "podman"))
		return podman_name(id, rootless, identity->container_name);
	if (!strcmp(identity->runtime, "docker"))
		return docker_name(id, rootless, identity->container_name);
	return !rootless && nerdctl_name(id, identity->container_name);
}

bool container_name(struct identity *identity)
{
	if (!*identity->container.text)
		return false;
	if (*identity->pod.text)
		return kubelet_names(identity);
	/* Another user's files are not to be trusted, and may never answer. */
	if (identity->slice_user > 0)
		return identity->slice_user == getuid() && runtimes_name(identity, true);
	return runtimes_name(identity, false) ||
	       readlink(text_of(ROSTER "/%s", identity->container.text).s, identity->container_name,
			NAME_SIZE - 1) > 0;
}
