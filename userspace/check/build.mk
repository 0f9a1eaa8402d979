# SPDX-License-Identifier: GPL-2.0

# What diagnose() needs besides libgpuio and json-c. The rest of this folder is --check.
diagnosis := $(filter-out $(addprefix $(O)/check/,check.o paths.o samples.o), \
			  $(call objects,check)) \
	     $(addprefix $(O)/common/,format.o json.o process.o sysfs.o tool.o)
