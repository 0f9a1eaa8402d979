# SPDX-License-Identifier: GPL-2.0
# libFuzzer under ASan and UBSan; see ./run. A target NAME is NAME.c and NAME.mk, which names its
# other sources and its pkg-config "packages", and fills the directory $(O)/NAME.seeds.

O := /build/fuzz
RUNS := 100000
SEED := 1
# A slow target gets only one in so many of the runs.
share := 1

CC := clang
CFLAGS := -std=gnu11 -O1 -g -Wall -Wextra -Werror -Wno-unused-parameter -D_GNU_SOURCE \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -DGPUIO_VERSION='"fuzz"' \
	$(addprefix -I../../,userspace userspace/lib uapi)

.DELETE_ON_ERROR:

all:

include $(wildcard *.mk)

.PHONY: all $(TARGETS)
all: $(TARGETS)

$(addprefix $(O)/,$(TARGETS)): $(O)/%: %.c Makefile $(wildcard ../../uapi/*.h ../../userspace/*/*.h)
	mkdir -p $(O)
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) $$(pkg-config --cflags --libs $(packages))

# What a run discovers goes to a directory of its own, so that the next one starts alike.
$(TARGETS): %: $(O)/% $(O)/%.seeds
	$< -runs=$$(($(RUNS) / $(share))) -seed=$(SEED) -timeout=60 -artifact_prefix=/out/$*- \
		"$$(mktemp -d)" $<.seeds 2>/out/$*.log || { tail -n 100 /out/$*.log; exit 1; }
	echo "$*: $$(grep -a DONE /out/$*.log)"
