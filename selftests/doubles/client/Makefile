# SPDX-License-Identifier: GPL-2.0
# Programs for the tests of libgpuio and gpuio-getstats.

TOP := ../../..
CFLAGS := -O2 -g -Wall -Wextra -Werror -Wno-missing-field-initializers -D_GNU_SOURCE
LOGIC := $(wildcard $(TOP)/userspace/report/*.c) $(addprefix $(TOP)/userspace/,collect/rows.c \
	common/format.c common/json.c common/layout.c common/typed.c lib/sum.c lib/names.c)
HEADERS := $(wildcard $(TOP)/userspace/*/*.h $(TOP)/uapi/*.h)
INCLUDES := $(addprefix -I$(TOP)/,uapi userspace userspace/lib) $(shell pkg-config --cflags mount)
DIAGNOSIS := $(filter-out %/check.c %/paths.c %/selfcheck.c %/workload.c, \
			  $(wildcard $(TOP)/userspace/check/*.c)) \
	$(addprefix $(TOP)/userspace/,common/format.c common/json.c common/process.c \
		common/sysfs.c common/tool.c lib/mounts.c lib/names.c lib/stack.c lib/storage.c)
# AddressSanitizer would not start on a saved /proc.
DIAGNOSIS_FLAGS := $(INCLUDES) -O0 -ffunction-sections -fsanitize=undefined \
	-fno-sanitize-recover=all

# The example is built as its users would build it, where the library is installed.
PROGRAMS := gpu-read client-properties diagnosis-properties code-text diagnose \
	$(shell pkg-config --exists gpuio && echo example-agent)

all: $(PROGRAMS)

client-properties: client-properties.c $(LOGIC) properties.h $(wildcard $(TOP)/userspace/*/*.h)
	$(CC) $(CFLAGS) -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all \
		$(addprefix -I$(TOP)/,uapi userspace userspace/lib) -o $@ $(filter %.c,$^) \
		-ljson-c -lm

diagnosis-properties: diagnosis-properties.c properties.h $(HEADERS) \
		$(addprefix $(TOP)/userspace/,check/settings.c check/mount_table.c common/format.c)
	$(CC) $(CFLAGS) -fsanitize=address,undefined -fno-sanitize-recover=all $(INCLUDES) \
		-o $@ $(filter %.c,$^) -ffunction-sections -Wl,--gc-sections -ljson-c -lmount

code-text: code-text.c $(TOP)/userspace/check/errors.c $(HEADERS)
	$(CC) $(CFLAGS) $(INCLUDES) -o $@ $(filter %.c,$^)

objects/%.o: $(TOP)/userspace/%.c $(HEADERS)
	mkdir -p $(@D)
	$(CC) $(CFLAGS) $(DIAGNOSIS_FLAGS) -c -o $@ $<

diagnose: diagnose.c $(DIAGNOSIS:$(TOP)/userspace/%.c=objects/%.o)
	$(CC) $(CFLAGS) $(DIAGNOSIS_FLAGS) -o $@ $^ -Wl,--gc-sections -ljson-c -lmount

example-agent: $(TOP)/userspace/examples/agent.c $(TOP)/userspace/lib/gpuio.h
	$(CC) -Wall -Wextra -Werror -o $@ $< $$(pkg-config --cflags --libs gpuio)

install: all
	install -D -t $(DESTDIR)/usr/local/bin $(PROGRAMS)

.PHONY: all install
