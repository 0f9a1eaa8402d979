// SPDX-License-Identifier: GPL-2.0

#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "image.h"

/* Bounds the memory and time that a sparse file can claim. */
#define MAX_TABLE_BYTES	(256 << 20)
#define MAX_SEGMENTS	256

/* How every current linker writes .eh_frame_hdr: version 1, and signed offsets of 4 bytes. */
static const uint8_t frame_index_format[] = { 1, 0x1b, 0x03, 0x3b };

struct frame_index {
	uint8_t format[sizeof(frame_index_format)];
	int32_t frames;
	uint32_t count;
};

/* An FDE whose addresses are such offsets. Its extra data, if any, points at its landing pads. */
struct frame {
	uint32_t length;
	uint32_t common;
	int32_t start;
	uint32_t size;
	uint8_t extra_size;
} __attribute__((__packed__));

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
	    header->e_machine != image->machine)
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

static bool starts_in(const Elf64_Phdr *segment, const Elf64_Phdr *other)
{
	return segment != other && other->p_type == PT_LOAD &&
	       segment->p_vaddr - other->p_vaddr < other->p_filesz;
}

static enum scan_result read_segments(struct image *image)
{
	image->segments = elf64_getphdr(image->elf);
	if (!image->segments || elf_getphdrnum(image->elf, &image->segment_count))
		return SCAN_DAMAGED;
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type != PT_LOAD || !segment->p_filesz)
			continue;
		if (!within(image, segment->p_offset, segment->p_filesz))
			return SCAN_TRUNCATED;
		/* With two offsets for an address, a probe could land on bytes never decoded. */
		for (size_t j = 0; j < image->segment_count; j++)
			if (starts_in(segment, &image->segments[j]))
				return SCAN_DAMAGED;
	}
	return SCAN_FOUND;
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

static enum scan_result read_symbols(struct image *image, Elf_Scn *section, struct symbols *table)
{
	Elf_Data *names, *symbols;
	enum scan_result result;

	result = read_table(image, elf_getscn(image->elf, elf64_getshdr(section)->sh_link), &names);
	if (!result)
		result = read_table(image, section, &symbols);
	if (result)
		return result;
	*table = (struct symbols){ symbols->d_buf, symbols->d_size / sizeof(Elf64_Sym),
				   names->d_buf, names->d_size };
	return table->names[table->names_size - 1] ? SCAN_DAMAGED : SCAN_FOUND;
}

/* A file has at most one table of each type. */
static enum scan_result read_tables(struct image *image)
{
	Elf_Scn *section = NULL, *tables[SYMBOL_TABLES] = {};
	enum scan_result result = SCAN_FOUND;

	while ((section = elf_nextscn(image->elf, section))) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (!header)
			return SCAN_DAMAGED;
		if (header->sh_type == SHT_DYNSYM)
			tables[DYNAMIC_SYMBOLS] = section;
		else if (header->sh_type == SHT_SYMTAB)
			tables[ALL_SYMBOLS] = section;
	}
	for (int i = 0; i < SYMBOL_TABLES && !result; i++)
		if (tables[i])
			result = read_symbols(image, tables[i], &image->tables[i]);
	return result;
}

enum scan_result image_open(struct image *image, int fd, size_t size, int machine)
{
	enum scan_result result;
	Elf64_Ehdr header = {};

	*image = (struct image){ .fd = fd, .size = size, .machine = machine };
	/* Files of /proc, which a read can block on or drain, have no size. */
	if (size && pread(fd, &header, sizeof(header), 0) < 0)
		return SCAN_DAMAGED;
	result = check_header(image, &header);
	if (result)
		return result;
	image->fixed = header.e_type == ET_EXEC;
	/* Not mapped, since the file's owner could shorten it and so raise SIGBUS. */
	elf_version(EV_CURRENT);
	image->elf = elf_begin(fd, ELF_C_READ, NULL);
	return image->elf ? read_segments(image) ?: read_tables(image) : SCAN_DAMAGED;
}

void image_close(struct image *image)
{
	elf_end(image->elf);
}

bool symbol_is_function(const Elf64_Sym *symbol)
{
	return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}

static uint64_t offset_of(const struct image *image, uint64_t address, uint64_t size,
			  uint32_t flags)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		uint64_t into = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    address >= segment->p_vaddr && into < segment->p_filesz &&
		    size <= segment->p_filesz - into)
			return segment->p_offset + into;
	}
	return 0;
}

uint64_t image_code_offset(const struct image *image, uint64_t address, uint64_t size)
{
	return offset_of(image, address, size, PF_X);
}

bool image_read(const struct image *image, uint64_t address, void *to, size_t size)
{
	uint64_t offset = offset_of(image, address, size, 0);

	return offset && pread(image->fd, to, size, offset) == (ssize_t)size;
}

/* The FDE must name the same start as the index does, which shows that it is of our form. */
static bool find_frame(const struct image *image, uint64_t index_at, uint64_t address,
		       struct extent *extent)
{
	uint64_t start = 0, frame_at = 0;
	struct frame_index index;
	uint32_t landing_pads = 0;
	struct frame frame;

	if (!image_read(image, index_at, &index, sizeof(index)) ||
	    memcmp(index.format, frame_index_format, sizeof(index.format)))
		return false;
	for (uint64_t low = 0, high = index.count; low < high;) {
		uint64_t middle = (low + high) / 2;
		int32_t row[2];

		if (!image_read(image, index_at + sizeof(index) + middle * sizeof(row), row,
				sizeof(row)))
			return false;
		if (index_at + row[0] > address) {
			high = middle;
			continue;
		}
		start = index_at + row[0];
		frame_at = index_at + row[1];
		low = middle + 1;
	}
	if (!frame_at || !image_read(image, frame_at, &frame, sizeof(frame)) ||
	    frame_at + offsetof(struct frame, start) + frame.start != start)
		return false;
	if (frame.extra_size)
		image_read(image, frame_at + sizeof(frame), &landing_pads, sizeof(landing_pads));
	*extent = (struct extent){ start, frame.size, landing_pads };
	return address - start < frame.size;
}

bool image_extent(const struct image *image, uint64_t address, struct extent *extent)
{
	for (size_t i = 0; i < image->segment_count; i++)
		if (image->segments[i].p_type == PT_GNU_EH_FRAME &&
		    find_frame(image, image->segments[i].p_vaddr, address, extent))
			return true;
	for (int table = 0; table < SYMBOL_TABLES; table++) {
		for (size_t i = 0; i < image->tables[table].count; i++) {
			const Elf64_Sym *symbol = &image->tables[table].entries[i];

			if (symbol_is_function(symbol) && address >= symbol->st_value &&
			    address - symbol->st_value < symbol->st_size) {
				*extent = (struct extent){ symbol->st_value, symbol->st_size,
							   false };
				return true;
			}
		}
	}
	return false;
}

/* Without a symbol, a relocation is relative to the file's own base. Returns 0 for elsewhere. */
static uint64_t relocated(const struct image *image, const Elf64_Rela *relocation)
{
	const struct symbols *table = &image->tables[DYNAMIC_SYMBOLS];
	size_t symbol = ELF64_R_SYM(relocation->r_info);

	if (!symbol)
		return relocation->r_addend;
	if (symbol >= table->count || table->entries[symbol].st_shndx == SHN_UNDEF)
		return 0;
	return table->entries[symbol].st_value + relocation->r_addend;
}

/* Returns the table of relocations after @section, which it advances; or NULL. */
static const Elf64_Rela *next_relocations(const struct image *image, Elf_Scn **section,
					  size_t *count)
{
	Elf_Data *data;

	while ((*section = elf_nextscn(image->elf, *section))) {
		if (elf64_getshdr(*section)->sh_type != SHT_RELA ||
		    read_table(image, *section, &data))
			continue;
		*count = data->d_size / sizeof(Elf64_Rela);
		return data->d_buf;
	}
	return NULL;
}

void image_pointers(const struct image *image, uint64_t from, uint64_t size,
		    void (*fn)(uint64_t address, void *arg), void *arg)
{
	const Elf64_Rela *relocation;
	Elf_Scn *section = NULL;
	size_t count;

	while ((relocation = next_relocations(image, &section, &count)))
		for (; count--; relocation++)
			if (relocation->r_offset - from < size && relocated(image, relocation))
				fn(relocated(image, relocation), arg);
}
