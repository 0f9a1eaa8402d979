// SPDX-License-Identifier: GPL-2.0
/*
 * A probe at a wrong offset corrupts the program, and any user can have a file
 * scanned by mapping it. So whatever is doubtful is refused.
 */
#include <assert.h>
#include <libelf.h>
#include <string.h>
#include <unistd.h>

#include "getstats/cli.h"
#include "scan.h"

#if defined(__x86_64__)
#define NATIVE_MACHINE	EM_X86_64
#elif defined(__aarch64__)
#define NATIVE_MACHINE	EM_AARCH64
#else
#error "cuFile and hipFile exist for x86-64 and arm64"
#endif

/* Bounds the memory and time that a sparse file can claim. */
#define MAX_TABLE_BYTES	(256 << 20)
#define MAX_SEGMENTS	256
#define ENTRY_POINTS	ARRAY_SIZE(entry_points)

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
	{ "Readv", GPUIO_ACCT_FUNCTION_OTHER_IO },
	{ "Writev", GPUIO_ACCT_FUNCTION_OTHER_IO },
};

static_assert(ENTRY_POINTS <= SCAN_PROBES, "struct scan holds every entry point");

struct image {
	Elf *elf;
	size_t size;
	const Elf64_Phdr *segments;
	size_t segment_count;
	/* Zero for none: the ELF header is there. */
	uint64_t offsets[SCAN_APIS][ENTRY_POINTS];
};

static bool within(const struct image *image, uint64_t offset, uint64_t size)
{
	return offset <= image->size && size <= image->size - offset;
}

/* libelf takes a file whose headers are cut off for one that has none. */
static enum scan_result check_header(const struct image *image, const Elf64_Ehdr *header)
{
	if (memcmp(header->e_ident, ELFMAG, SELFMAG))
		return SCAN_NOT_ELF;
	if (image->size < sizeof(*header))
		return SCAN_TRUNCATED;
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    header->e_machine != NATIVE_MACHINE)
		return SCAN_FOREIGN;
	if (header->e_type != ET_DYN && header->e_type != ET_EXEC)
		return SCAN_NOT_LOADABLE;
	if (!within(image, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)) ||
	    !within(image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
		return SCAN_TRUNCATED;
	/* No count but an offset means more than 65,279 sections. */
	if (header->e_phnum > MAX_SEGMENTS || (!header->e_shnum && header->e_shoff))
		return SCAN_TOO_LARGE;
	if (header->e_phoff % 8 || header->e_shoff % 8)
		return SCAN_DAMAGED;
	return SCAN_FOUND;
}

static enum scan_result read_segments(struct image *image)
{
	image->segments = elf64_getphdr(image->elf);
	if (!image->segments || elf_getphdrnum(image->elf, &image->segment_count))
		return SCAN_DAMAGED;
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_filesz &&
		    !within(image, segment->p_offset, segment->p_filesz))
			return SCAN_TRUNCATED;
	}
	return SCAN_FOUND;
}

static uint64_t code_offset(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    address >= segment->p_vaddr && address - segment->p_vaddr < segment->p_filesz)
			return address - segment->p_vaddr + segment->p_offset;
	}
	return 0;
}

static uint64_t *slot_of(struct image *image, const char *name)
{
	for (int api = 0; api < SCAN_APIS; api++) {
		size_t length = strlen(prefixes[api]);

		if (strncmp(name, prefixes[api], length))
			continue;
		for (size_t i = 0; i < ENTRY_POINTS; i++)
			if (!strcmp(name + length, entry_points[i].suffix))
				return &image->offsets[api][i];
	}
	return NULL;
}

static enum scan_result read_table(const struct image *image, Elf_Scn *section, Elf_Data **data)
{
	const Elf64_Shdr *header = elf64_getshdr(section);

	if (!header || header->sh_type == SHT_NOBITS || header->sh_flags & SHF_COMPRESSED)
		return SCAN_DAMAGED;
	if (!within(image, header->sh_offset, header->sh_size))
		return SCAN_TRUNCATED;
	if (header->sh_size > MAX_TABLE_BYTES)
		return SCAN_TOO_LARGE;
	*data = elf_getdata(section, NULL);
	return *data && (*data)->d_buf && (*data)->d_size ? SCAN_FOUND : SCAN_DAMAGED;
}

static enum scan_result read_symbols(struct image *image, Elf_Scn *section)
{
	Elf_Data *names, *symbols;
	enum scan_result result;
	const char *text;

	result = read_table(image, elf_getscn(image->elf, elf64_getshdr(section)->sh_link), &names);
	if (!result)
		result = read_table(image, section, &symbols);
	if (result)
		return result;
	text = names->d_buf;
	if (text[names->d_size - 1])
		return SCAN_DAMAGED;

	for (size_t i = 0; i < symbols->d_size / sizeof(Elf64_Sym); i++) {
		const Elf64_Sym *symbol = (const Elf64_Sym *)symbols->d_buf + i;
		uint64_t *slot, offset;

		if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
		    symbol->st_name >= names->d_size)
			continue;
		slot = slot_of(image, text + symbol->st_name);
		if (!slot)
			continue;
		offset = code_offset(image, symbol->st_value);
		if (!offset)
			return SCAN_DAMAGED;
		if (*slot && *slot != offset)
			return SCAN_AMBIGUOUS;
		*slot = offset;
	}
	return SCAN_FOUND;
}

/* A file has at most one table of each type. The dynamic one outlives strip(1). */
static enum scan_result read_tables(struct image *image)
{
	Elf_Scn *section = NULL, *dynamic = NULL, *full = NULL;
	enum scan_result result = SCAN_FOUND;

	while ((section = elf_nextscn(image->elf, section))) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (!header)
			return SCAN_DAMAGED;
		if (header->sh_type == SHT_DYNSYM)
			dynamic = section;
		else if (header->sh_type == SHT_SYMTAB)
			full = section;
	}
	if (dynamic)
		result = read_symbols(image, dynamic);
	if (full && !result)
		result = read_symbols(image, full);
	return result;
}

static bool shared(const struct image *image, uint64_t offset)
{
	int names = 0;

	for (int api = 0; api < SCAN_APIS; api++)
		for (size_t i = 0; i < ENTRY_POINTS; i++)
			names += image->offsets[api][i] == offset;
	return names > 1;
}

/* A linker folds functions that have the same code, such as stubs, which move no data. */
static enum scan_result collect(const struct image *image, struct scan *scan)
{
	enum scan_result result = SCAN_NO_SYMBOLS;

	for (int api = 0; api < SCAN_APIS; api++) {
		bool transfers = false;
		size_t count = 0;

		for (size_t i = 0; i < ENTRY_POINTS; i++) {
			struct gpuio_probe probe = {
				.function = entry_points[i].function,
				.offset = image->offsets[api][i],
			};

			if (!probe.offset)
				continue;
			if (probe.function == GPUIO_ACCT_FUNCTION_READ ||
			    probe.function == GPUIO_ACCT_FUNCTION_WRITE ||
			    probe.function == GPUIO_ACCT_FUNCTION_BATCH_SUBMIT ||
			    probe.function == GPUIO_ACCT_FUNCTION_READ_ASYNC ||
			    probe.function == GPUIO_ACCT_FUNCTION_WRITE_ASYNC)
				transfers = true;
			if (!shared(image, probe.offset))
				scan->probes[api][count++] = probe;
			else if (probe.function <= GPUIO_ACCT_FUNCTION_WRITE)
				return SCAN_AMBIGUOUS;
		}
		scan->count[api] = transfers ? count : 0;
		if (scan->count[api])
			result = SCAN_FOUND;
	}
	return result;
}

enum scan_result scan_file(int fd, size_t size, struct scan *scan)
{
	struct image image = { .size = size };
	enum scan_result result;
	Elf64_Ehdr header = {};

	/* Files of /proc, which a read can block on or drain, have no size. */
	if (size && pread(fd, &header, sizeof(header), 0) < 0)
		return SCAN_DAMAGED;
	result = check_header(&image, &header);
	if (result)
		return result;
	/* Not mapped, since the file's owner could shorten it and so raise SIGBUS. */
	elf_version(EV_CURRENT);
	image.elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!image.elf)
		return SCAN_DAMAGED;
	result = read_segments(&image) ?: read_tables(&image) ?: collect(&image, scan);
	elf_end(image.elf);
	return result;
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
	};

	return messages[result];
}
