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

/**
 * struct source - Files that each tell of many containers
 * @fill: adds what a file says of each container, by ID
 * @files: by path: its "names", when it was "changed", and when that was last "checked"
 */
struct source {
	void (*fill)(struct json_object *names, const char *path);
	struct json_object *files;
};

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

static const char *name_in(struct json_object *index, const char *id)
{
	const char *name = get_text(member(index, "names"), id);

	return *name ? name : NULL;
}

/* What @path says of a container, or NULL. It is read again only when it has changed. */
static const char *look_up(struct source *source, const char *path, const char *id)
{
	struct json_object *index;
	struct timespec today;
	struct stat file;
	uint64_t changed;

	clock_gettime(CLOCK_REALTIME, &today);
	if (stat(path, &file))
		return NULL;
	changed = file.st_ctim.tv_sec * NS_PER_SEC + file.st_ctim.tv_nsec;
	source->files = source->files ?: json_object_new_object();
	index = member(source->files, path);
	if (!index || get_number(index, "changed") != changed) {
		index = put_object(source->files, path);
		source->fill(put_object(index, "names"), path);
		if (today.tv_sec * NS_PER_SEC + today.tv_nsec - changed > TIME_STEP)
			put_number(index, "changed", changed);
	}
	put_number(index, "checked", now());
	return name_in(index, id);
}

/* A list asks for one container after another, so a file that was just checked is trusted. */
static const char *recall(const struct source *source, const char *id)
{
	const char *name = NULL;

	if (!source->files)
		return NULL;
	json_object_object_foreach(source->files, path, index)
		if (*path && !name && now() - get_number(index, "checked") < TIME_STEP)
			name = name_in(index, id);
	return name;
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
static const char *search_podman(struct source *store, const char *id, bool rootless)
{
	struct text root = data_directory(rootless, "containers/storage");
	struct text settings = settings_file(rootless, "containers/storage.conf");
	const char *name = NULL;
	char value[SYSFS_TEXT];
	glob_t lists;

	if (sysfs_field(value, "graphroot", "%s", getenv("CONTAINERS_STORAGE_CONF") ?: settings.s))
		sscanf(value, "= %*[\"']%[^\"']", root.s);
	if (glob(text_of("%s/*-containers/*containers.json", root.s).s, 0, NULL, &lists))
		return NULL;
	for (size_t i = 0; i < lists.gl_pathc && !name; i++)
		name = look_up(store, lists.gl_pathv[i], id);
	globfree(&lists);
	return name;
}

static bool podman_name(const char *id, bool rootless, char name[NAME_SIZE])
{
	static struct source stores[] = { { index_podman }, { index_podman } };
	struct source *store = &stores[rootless];

	return snprintf(name, NAME_SIZE, "%s",
			recall(store, id) ?: search_podman(store, id, rootless) ?: "");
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
	static struct source links = { index_kubelet };
	const char *id = identity->container.text;

	return sscanf(recall(&links, id) ?: look_up(&links, KUBELET_LINKS, id) ?: "",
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
