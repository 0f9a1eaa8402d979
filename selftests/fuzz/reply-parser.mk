# SPDX-License-Identifier: GPL-2.0
TARGETS += reply-parser

$(O)/reply-parser: $(addprefix ../../userspace/lib/,parse.c sum.c names.c)
$(O)/reply-parser: packages := libnl-genl-3.0

$(O)/reply-parser.seeds: reply_seeds.py ../../Documentation/netlink/specs/gpuio_acct.yaml
	rm -rf $@
	PYTHONPATH=../lib python3 -B $< $@
