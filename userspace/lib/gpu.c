// SPDX-License-Identifier: MIT
/* The names of a GPU. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conn.h"
#include "gpu_name.h"

#define HEX		"0123456789abcdef"
#define NVIDIA_DIGITS	32
#define AMD_DIGITS	16
/* With fewer, "GPU-1" would be taken for a UUID. */
#define FEWEST_DIGITS	4

static const char *after(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

/* Reduce a UUID or its start to digits in lower case. Returns their number, or 0 if it is none. */
static size_t uuid_digits(const char *text, char digits[NVIDIA_DIGITS + 1])
{
	size_t count = 0;

	for (text = after(after(text, "gpu-"), "0x"); *text; text++) {
		if (*text == '-')
			continue;
		if (!isxdigit((unsigned char)*text) || count == NVIDIA_DIGITS)
			return 0;
		digits[count++] = tolower((unsigned char)*text);
	}
	digits[count] = '\0';
	return count >= FEWEST_DIGITS ? count : 0;
}

/* Read the word after @label from the first line that has one. */
static bool read_word(const char *path, const char *label, char word[GPUIO_UUID_TEXT])
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char line[256];

	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, label, strlen(label)) &&
			sscanf(line + strlen(label), "%47s", word) == 1;
	fclose(file);
	return found;
}

int gpuio_gpu_uuid(const char *pci, char *text, uint8_t *bytes)
{
	char nvidia[PATH_MAX], amd[PATH_MAX], word[GPUIO_UUID_TEXT], digits[NVIDIA_DIGITS + 1];
	size_t count = 0;

	snprintf(nvidia, sizeof(nvidia), "/proc/driver/nvidia/gpus/%s/information", pci);
	snprintf(amd, sizeof(amd), "/sys/bus/pci/devices/%s/unique_id", pci);
	/* NVIDIA's driver prints question marks until it has initialized the GPU. */
	if (read_word(nvidia, "GPU UUID:", word) || read_word(amd, "", word))
		count = uuid_digits(word, digits);
	*text = '\0';
	if (count != NVIDIA_DIGITS && count != AMD_DIGITS)
		return -ENOENT;
	snprintf(text, GPUIO_UUID_TEXT, "GPU-%.36s", after(word, "gpu-"));
	for (size_t i = 0; bytes && i < NVIDIA_DIGITS / 2; i++) {
		bytes[i] = 0;
		if (2 * i < count)
			bytes[i] = (strchr(HEX, digits[2 * i]) - HEX) << 4 |
				   (strchr(HEX, digits[2 * i + 1]) - HEX);
	}
	return count / 2;
}

/* Take a hexadecimal number of at most @digits digits from the front of @text. */
static bool take_hex(const char **text, size_t digits, unsigned long *value)
{
	size_t length = strspn(*text, HEX "ABCDEF");

	*value = strtoul(*text, NULL, 16);
	*text += length;
	return length && length <= digits;
}

/* Spell [DOMAIN:]BUS:SLOT[.FUNCTION] as sysfs does. nvidia-smi's domain has 8 digits. */
static bool pci_address(const char *text, char *pci, size_t size)
{
	unsigned long domain = 0, bus, slot, function = 0;

	text = after(after(after(text, "pci@"), "pci-"), "pci:");
	if (strchr(text, ':') != strrchr(text, ':') &&
	    (!take_hex(&text, 8, &domain) || *text++ != ':'))
		return false;
	if (!take_hex(&text, 2, &bus) || *text++ != ':' || !take_hex(&text, 2, &slot))
		return false;
	if (*text && (*text++ != '.' || !take_hex(&text, 1, &function) || *text))
		return false;
	snprintf(pci, size, "%04lx:%02lx:%02lx.%lx", domain, bus, slot, function);
	return true;
}

bool gpuio_gpu_name_parse(const char *text, struct gpuio_gpu_name *name)
{
	const char *number;
	char word[64], extra;
	size_t digits;

	*name = (struct gpuio_gpu_name){ };
	if (sscanf(text, "%63s %c", word, &extra) != 1)
		return false;
	number = after(word, "gpu");
	digits = strspn(number, "0123456789");
	if (digits && digits < 10 && !number[digits]) {
		name->number = atoi(number);
		return true;
	}
	return pci_address(word, name->pci, sizeof(name->pci)) || uuid_digits(word, name->uuid);
}

bool gpuio_gpu_name_fits(const struct gpuio_gpu_name *name, int number, const char *pci)
{
	char text[GPUIO_UUID_TEXT], digits[NVIDIA_DIGITS + 1];

	if (*name->uuid)
		return gpuio_gpu_uuid(pci, text, NULL) > 0 && uuid_digits(text, digits) &&
		       !strncmp(digits, name->uuid, strlen(name->uuid));
	return *name->pci ? !strcmp(pci, name->pci) : number == name->number;
}

struct search {
	struct gpuio_gpu_name name;
	int found;
	char pci[24];
	bool ambiguous;
};

static int consider(struct gpuio_record *gpu, void *arg)
{
	struct search *search = arg;

	if (!gpuio_gpu_name_fits(&search->name, gpu->gpu, gpu->pci))
		return 0;
	search->ambiguous |= search->found >= 0 && strcmp(search->pci, gpu->pci);
	snprintf(search->pci, sizeof(search->pci), "%s", gpu->pci);
	/* A removed GPU keeps its number, and another may have its address now. */
	if (search->found < 0 || gpu->gpu_flags & GPUIO_ACCT_GPU_FLAGS_PRESENT)
		search->found = gpu->gpu;
	return 0;
}

int gpuio_gpu_find(struct gpuio *conn, const char *name)
{
	struct search search = { .found = GPUIO_NONE };
	int err;

	if (!gpuio_gpu_name_parse(name, &search.name))
		return gpuio_fail(conn, -EINVAL, "not a GPU's number, PCI address or UUID");
	err = gpuio_dump(conn, GPUIO_GPU, 0, GPUIO_ACCT_WANT_NO_COUNTERS, consider, &search);
	if (err)
		return err;
	if (search.ambiguous)
		return gpuio_fail(conn, -ENOTUNIQ, "the UUIDs of several GPUs begin with that");
	return search.found < 0 ? gpuio_fail(conn, -ENODEV, "no such GPU") : search.found;
}
