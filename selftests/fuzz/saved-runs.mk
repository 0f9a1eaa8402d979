# SPDX-License-Identifier: GPL-2.0
TARGETS += saved-runs

$(O)/saved-runs: $(wildcard $(addprefix ../../userspace/,report/*.c render/*.c)) \
	$(addprefix ../../userspace/,common/format.c common/json.c common/layout.c \
		    common/typed.c lib/names.c lib/sum.c)
$(O)/saved-runs: packages := json-c smartcols
$(O)/saved-runs: CFLAGS += -Wno-missing-field-initializers

# Each input is printed nine times.
saved-runs: share := 25

$(O)/saved-runs.seeds: $(wildcard ../host/reports/*.json)
	rm -rf $@
	install -D -m644 -t $@ $^
