# SPDX-License-Identifier: GPL-2.0
# Programs for the tests of libgpuio and gpuio-getstats.

TOP := ../../..
CFLAGS := -O2 -g -Wall -Wextra -Werror -Wno-missing-field-initializers -D_GNU_SOURCE
LOGIC := $(wildcard $(TOP)/userspace/report/*.c) $(addprefix $(TOP)/userspace/,collect/rows.c \
	common/format.c common/json.c common/layout.c common/typed.c lib/sum.c lib/names.c)

# The example is built as its users would build it, where the library is installed.
PROGRAMS := gpu-read client-properties diagnosis-properties code-text \
	$(shell pkg-config --exists gpuio && echo example-agent)

all: $(PROGRAMS)

client-properties: client-properties.c $(LOGIC) properties.h $(wildcard $(TOP)/userspace/*/*.h)
	$(CC) $(CFLAGS) -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all \
		$(addprefix -I$(TOP)/,uapi userspace userspace/lib) -o $@ $(filter %.c,$^) \
		-ljson-c -lm

diagnosis-properties: diagnosis-properties.c properties.h $(wildcard $(TOP)/userspace/*/*.h) \
		$(addprefix $(TOP)/userspace/,check/settings.c check/volume.c common/format.c \
					      common/sysfs.c common/tool.c common/typed.c \
					      lib/mounts.c lib/names.c)
	$(CC) $(CFLAGS) -fsanitize=address,undefined -fno-sanitize-recover=all \
		$(addprefix -I$(TOP)/,uapi userspace userspace/lib) -o $@ $(filter %.c,$^) \
		-ffunction-sections -Wl,--gc-sections -ljson-c

code-text: code-text.c $(TOP)/userspace/check/codes.c $(wildcard $(TOP)/userspace/*/*.h)
	$(CC) $(CFLAGS) $(addprefix -I$(TOP)/,uapi userspace userspace/lib) -o $@ $(filter %.c,$^)

example-agent: $(TOP)/userspace/examples/agent.c $(TOP)/userspace/lib/gpuio.h
	$(CC) -Wall -Wextra -Werror -o $@ $< $$(pkg-config --cflags --libs gpuio)

install: all
	install -D -t $(DESTDIR)/usr/local/bin $(PROGRAMS)

.PHONY: all install
