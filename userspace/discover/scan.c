// SPDX-License-Identifier: GPL-2.0
/*
 * A probe at a wrong offset corrupts the program, and any user can have a file
 * scanned by mapping it. So whatever is doubtful is refused.
 */
#include <assert.h>
#include <string.h>

#include "common/tool.h"
#include "dispatch.h"
#include "scan.h"

#define ENTRY_POINTS	ARRAY_SIZE(entry_points)
/* All of libcufile's entry points take a few hundredths of this. */
#define CODE_BUDGET	(4 << 20)

/* With a register in its low bits, and that prefix for the upper eight. */
#define X86_PUSH	0x50
#define X86_REX_B	0x41

#define BIT_OF(name)	(1U << GPUIO_ACCT_FUNCTION_##name)
#define MOVE_DATA	(BIT_OF(READ) | BIT_OF(WRITE) | BIT_OF(BATCH_SUBMIT) | \
			 BIT_OF(READ_ASYNC) | BIT_OF(WRITE_ASYNC))
/* Not to see one of these return is to miss bytes. */
#define AFFECT_COVERAGE	(MOVE_DATA | BIT_OF(BATCH_STATUS) | BIT_OF(READV) | BIT_OF(WRITEV))
/* These count at their entry. */
#define HAVE_NO_RESULT	(BIT_OF(HANDLE_DEREGISTER) | BIT_OF(BATCH_DESTROY))

static const char *const prefixes[SCAN_APIS] = {
	[GPUIO_ACCT_API_CUFILE] = "cuFile",
	[GPUIO_ACCT_API_HIPFILE] = "hipFile",
};

static const struct {
	const char *suffix;
	int function;
} entry_points[] = {
	{ "Read", GPUIO_ACCT_FUNCTION_READ },
	{ "Write", GPUIO_ACCT_FUNCTION_WRITE },
	{ "HandleRegister", GPUIO_ACCT_FUNCTION_HANDLE_REGISTER },
	{ "HandleDeregister", GPUIO_ACCT_FUNCTION_HANDLE_DEREGISTER },
	{ "BufRegister", GPUIO_ACCT_FUNCTION_BUF_REGISTER },
	{ "BufDeregister", GPUIO_ACCT_FUNCTION_BUF_DEREGISTER },
	{ "BatchIOSetUp", GPUIO_ACCT_FUNCTION_BATCH_SETUP },
	{ "BatchIOSubmit", GPUIO_ACCT_FUNCTION_BATCH_SUBMIT },
	{ "BatchIOGetStatus", GPUIO_ACCT_FUNCTION_BATCH_STATUS },
	{ "BatchIOCancel", GPUIO_ACCT_FUNCTION_BATCH_CANCEL },
	{ "BatchIODestroy", GPUIO_ACCT_FUNCTION_BATCH_DESTROY },
	{ "ReadAsync", GPUIO_ACCT_FUNCTION_READ_ASYNC },
	{ "WriteAsync", GPUIO_ACCT_FUNCTION_WRITE_ASYNC },
	{ "DriverOpen", GPUIO_ACCT_FUNCTION_DRIVER_OPEN },
	{ "Readv", GPUIO_ACCT_FUNCTION_READV },
	{ "Writev", GPUIO_ACCT_FUNCTION_WRITEV },
};

static_assert(ENTRY_POINTS <= GPUIO_MAX_ENTRIES, "the module takes every entry point");

/* Zero for none: the ELF header is there. */
struct addresses {
	uint64_t of[SCAN_APIS][ENTRY_POINTS];
};

static uint64_t *slot_of(struct addresses *addresses, const char *name)
{
	for (int api = 0; api < SCAN_APIS; api++) {
		size_t length = strlen(prefixes[api]);

		if (strncmp(name, prefixes[api], length))
			continue;
		for (size_t i = 0; i < ENTRY_POINTS; i++)
			if (!strcmp(name + length, entry_points[i].suffix))
				return &addresses->of[api][i];
	}
	return NULL;
}

static enum scan_result find_entry_points(const struct image *image, const struct symbols *table,
					  struct addresses *addresses)
{
	for (size_t index = 0; index < table->count; index++) {
		const Elf64_Sym *symbol = &table->entries[index];
		uint64_t *slot;

		if (!symbol_is_function(symbol) || symbol->st_name >= table->names_size)
			continue;
		slot = slot_of(addresses, table->names + symbol->st_name);
		if (!slot)
			continue;
		if (!symbol->st_value || !image_code_offset(image, symbol->st_value, 1))
			return SCAN_DAMAGED;
		if (*slot && *slot != symbol->st_value)
			return SCAN_AMBIGUOUS;
		*slot = symbol->st_value;
	}
	return SCAN_FOUND;
}

static bool shared(const struct addresses *addresses, uint64_t address)
{
	int names = 0;

	for (int api = 0; api < SCAN_APIS; api++)
		for (size_t i = 0; i < ENTRY_POINTS; i++)
			names += addresses->of[api][i] == address;
	return names > 1;
}

/* All of them, or none. */
static bool add_exits(const struct image *image, struct gpuio_probes *probes, int function,
		      const struct exits *exits)
{
	if (probes->exit_count + exits->return_count > GPUIO_MAX_EXITS)
		return false;
	for (size_t i = 0; i < exits->return_count; i++) {
		uint64_t offset = image_code_offset(image, exits->returns[i], 1);
		struct gpuio_exit *exit = probes->exits;

		while (exit < probes->exits + probes->exit_count && exit->offset != offset)
			exit++;
		if (exit == probes->exits + probes->exit_count)
			probes->exits[probes->exit_count++] =
				(struct gpuio_exit){ function, offset };
		else if (exit->function != function)
			exit->function = GPUIO_ANY;
	}
	return true;
}

/* The kernel steps over an endbr64, which is one more trap, but emulates a push that follows. */
static uint64_t cheapest_entry(const struct image *image, uint64_t address)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	uint8_t bytes[sizeof(endbr64) + 2], *next = bytes + sizeof(endbr64);

	if (image->machine != EM_X86_64 || !image_code_offset(image, address, sizeof(bytes)) ||
	    !image_read(image, address, bytes, sizeof(bytes)) ||
	    memcmp(bytes, endbr64, sizeof(endbr64)))
		return address;
	return (next[*next == X86_REX_B] & ~7) == X86_PUSH ? address + sizeof(endbr64) : address;
}

static void add_function(struct code *code, struct scan *scan, int api, int function,
			 uint64_t address, struct targets *targets)
{
	struct gpuio_entry entry = {
		function, GPUIO_ACCT_ENDING_UNKNOWN,
		image_code_offset(code->image, cheapest_entry(code->image, address), 1),
	};
	struct gpuio_probes *probes = &scan->apis[api];
	unsigned int bit = 1U << function;
	struct exits exits;

	if (find_exits(code, address, &exits) && add_exits(code->image, probes, function, &exits)) {
		entry.ending = exits.jumps ? GPUIO_ACCT_ENDING_JUMPS : GPUIO_ACCT_ENDING_EXITS;
		if (exits.jumps && !(bit & HAVE_NO_RESULT) &&
		    !guess_targets(code, &exits, targets) && !exits.return_count)
			scan->passed_on[api] |= bit;
	} else if (bit & HAVE_NO_RESULT) {
		entry.ending = GPUIO_ACCT_ENDING_JUMPS;
	} else {
		scan->unproven[api] |= bit;
		if (!(bit & AFFECT_COVERAGE))
			return;
	}
	probes->entries[probes->entry_count++] = entry;
}

/* A linker folds functions that have the same code, such as stubs, which move no data. */
static enum scan_result add_api(const struct image *image, const struct addresses *addresses,
				int api, struct scan *scan)
{
	struct code code = { image, .budget = CODE_BUDGET };
	struct targets targets = {};
	unsigned int functions = 0;
	struct exits exits;

	for (size_t i = 0; i < ENTRY_POINTS; i++) {
		if (!addresses->of[api][i])
			continue;
		functions |= 1U << entry_points[i].function;
		if (entry_points[i].function <= GPUIO_ACCT_FUNCTION_WRITE &&
		    shared(addresses, addresses->of[api][i]))
			return SCAN_AMBIGUOUS;
	}
	if (!(functions & MOVE_DATA))
		return SCAN_FOUND;

	code.decoder = decoder_open(image->machine, image->fixed);
	if (!code.decoder)
		return SCAN_NO_DECODER;
	for (size_t i = 0; i < ENTRY_POINTS; i++)
		if (addresses->of[api][i] && !shared(addresses, addresses->of[api][i]))
			add_function(&code, scan, api, entry_points[i].function,
				     addresses->of[api][i], &targets);
	for (size_t i = 0; i < targets.count; i++)
		if (find_exits(&code, targets.functions[i], &exits))
			add_exits(image, &scan->apis[api], GPUIO_ANY, &exits);
	decoder_close(code.decoder);
	return SCAN_FOUND;
}

enum scan_result scan_file(int fd, size_t size, int machine, struct scan *scan)
{
	struct addresses addresses = {};
	struct image image;
	enum scan_result result = image_open(&image, fd, size, machine);
	size_t entries = 0;

	*scan = (struct scan){};
	for (int i = 0; i < SYMBOL_TABLES && !result; i++)
		result = find_entry_points(&image, &image.tables[i], &addresses);
	for (int api = 0; api < SCAN_APIS && !result; api++) {
		result = add_api(&image, &addresses, api, scan);
		entries += scan->apis[api].entry_count;
	}
	image_close(&image);
	return result ?: entries ? SCAN_FOUND : SCAN_NO_SYMBOLS;
}

const char *scan_message(enum scan_result result)
{
	static const char *const messages[] = {
		[SCAN_FOUND] = "has entry points of cuFile or hipFile",
		[SCAN_NOT_ELF] = "not an ELF file",
		[SCAN_FOREIGN] = "built for another architecture",
		[SCAN_NOT_LOADABLE] = "neither a shared library nor a program",
		[SCAN_TRUNCATED] = "truncated",
		[SCAN_DAMAGED] = "damaged, unreadable or only debug information",
		[SCAN_TOO_LARGE] = "its ELF tables are too large",
		[SCAN_NO_SYMBOLS] = "defines no I/O function of cuFile or hipFile (or is stripped)",
		[SCAN_AMBIGUOUS] = "its entry points cannot be told apart",
		[SCAN_NO_DECODER] = "Capstone is not installed, or cannot decode this architecture",
	};

	return messages[result];
}
