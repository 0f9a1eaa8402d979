# SPDX-License-Identifier: GPL-2.0
TARGETS += elf-scanner

$(O)/elf-scanner: ../../userspace/attach/scan.c
$(O)/elf-scanner: packages := libelf

# Files of a kilobyte or two, so that most mutations hit a header or a table.
elf_seed = for name in $(2); do echo "int $$name(void) { return __LINE__; }"; done | \
	gcc -xc - -Os -nostdlib -fno-asynchronous-unwind-tables -o $@/$(1) \
	-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,--build-id=none

$(O)/elf-scanner.seeds: elf-scanner.mk
	mkdir -p $@
	$(call elf_seed,shared,cuFileRead cuFileWrite cuFileBatchIOSubmit cuFileReadv) -shared -fPIC
	$(call elf_seed,stripped,hipFileRead hipFileWrite hipFileBufRegister) -shared -fPIC -s
	$(call elf_seed,static,_start cuFileRead hipFileWriteAsync) -static
	touch $@
