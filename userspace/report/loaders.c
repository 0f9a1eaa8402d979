// SPDX-License-Identifier: MIT
#include "figures.h"
#include "loaders.h"

#define WEIGHTS		KEYS(".safetensors")
#define MULTITHREAD	"--model-loader-extra-config '{\"enable_multithread_load\":true}'"
#define SHARDED		"save the weights by rank and use --load-format sharded_state."

/**
 * struct loader - One that has options for some wishes
 * @program: with which its process's name or a word of the command begins; or NULL for any
 * @suffixes: of its files; or NULL for any
 * @needs_library: it is known only by using one
 * @hints: by &enum wish
 */
struct loader {
	const char *program;
	const char *const *suffixes;
	bool needs_library;
	const char *hints[WISHES];
};

static const struct loader loaders[] = {
	{ "vllm", .hints = {
		[MORE_IN_FLIGHT] = " In vLLM: " MULTITHREAD ".",
		[NO_FAULTS] =
			" In vLLM: --safetensors-load-strategy eager, which needs host memory for a whole file.",
		[READ_ONCE] = " In vLLM, " SHARDED,
		[USE_LIBRARY] = " In vLLM: --load-format fastsafetensors.",
	} },
	{ "sglang", .hints = {
		[MORE_IN_FLIGHT] = " In SGLang: " MULTITHREAD ".",
		[NO_FAULTS] = " In SGLang: --weight-loader-disable-mmap.",
		[READ_ONCE] = " In SGLang, " SHARDED,
	} },
	{ NULL, WEIGHTS, .hints = {
		[MORE_IN_FLIGHT] =
			" Load the shards in a pool of threads; in Transformers 4, set HF_ENABLE_PARALLEL_LOADING=true.",
		[NO_FAULTS] =
			" safetensors maps a file in load_file() and safe_open(); its load() takes the bytes of one read().",
		[USE_LIBRARY] =
			" fastsafetensors does that for safetensors files, with nogds=False.",
	} },
	{ NULL, KEYS(".pt", ".pth"), .hints = {
		[NO_FAULTS] = " In PyTorch: torch.load(mmap=False).",
	} },
	{ "kvikio", .hints = {
		[MORE_IN_FLIGHT] = " In KvikIO, raise KVIKIO_NTHREADS and use pread().",
		[USE_LIBRARY] =
			" In KvikIO, set KVIKIO_COMPAT_MODE=OFF; reads below KVIKIO_GDS_THRESHOLD still skip the library.",
	} },
	{ NULL, KEYS(".parquet", ".orc"), true, {
		[MORE_IN_FLIGHT] = " cuDF reads through KvikIO: raise KVIKIO_NTHREADS.",
	} },
};

static bool is_named(const char *word, const char *program)
{
	const char *slash = strrchr(word, '/');

	return !strncasecmp(slash ? slash + 1 : word, program, strlen(program));
}

/* The workers of vLLM and SGLang have names like "VLLM::Worker" and "sglang::scheduler". */
static bool runs(const struct report *report, const char *program)
{
	for_each(word, inherited(report, "command"))
		if (is_named(text_in(word), program))
			return true;
	for_each(rank, member(report->json, "time_by_rank"))
		if (is_named(get_text(rank, "comm"), program))
			return true;
	return is_named(get_text(report->json, "comm"), program);
}

const char *loader_hint(const struct report *report, enum wish wish)
{
	struct json_object *busiest = entry_at(member(report->json, "time_by_file"), 0);
	const char *suffix = strrchr(get_text(busiest, "path"), '.') ?: "";

	for (const struct loader *loader = loaders; loader < loaders + ARRAY_SIZE(loaders);
	     loader++)
		if ((!loader->program || runs(report, loader->program)) &&
		    (!loader->suffixes || is_one_of(suffix, loader->suffixes)) &&
		    (!loader->needs_library || !report_is_idle(report)))
			return loader->hints[wish] ?: "";
	return "";
}
