# SPDX-License-Identifier: GPL-2.0
# Shared by the vendors' doubles and the programs that drive them.

# The doubles take the vendors' arguments whether they need them or not.
CFLAGS := -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter -pthread
LINK_LIBRARY = $(CC) $(CFLAGS) -shared -fPIC -Wl,-soname,$@ -o $@
GPUFILE_DOUBLE := $(addprefix ../workload/gpufile,-double.c -double.h .h)

# For doubles that must not be found in place of the real thing.
DOUBLES_DIR = $(DESTDIR)/opt/doubles

.PHONY: all install
