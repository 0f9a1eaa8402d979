# SPDX-License-Identifier: MIT

# With these and json-c, a program can read and judge reports.
report := $(call objects,report) \
	$(addprefix $(O)/,common/format.o common/json.o common/typed.o lib/names.o lib/sum.o)
