# SPDX-License-Identifier: GPL-2.0
TARGETS += elf-scanner

$(O)/elf-scanner: $(addprefix ../../userspace/discover/,scan.c image.c decode.c exits.c dispatch.c \
	arm64.c)
$(O)/elf-scanner: packages := libelf capstone

# Files of a kilobyte or two, so that most mutations hit a header or a table.
small := -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,--build-id=none
elf_seed = for name in $(2); do echo "int $$name(void) { return __LINE__; }"; done | \
	gcc -xc - -Os -nostdlib -fno-asynchronous-unwind-tables -o $@/$(1) $(small)

$(O)/elf-scanner.seeds: elf-scanner.mk
	mkdir -p $@
	$(call elf_seed,shared,cuFileRead cuFileWrite cuFileBatchIOSubmit cuFileReadv) -shared -fPIC
	$(call elf_seed,stripped,hipFileRead hipFileWrite hipFileBufRegister) -shared -fPIC -s
	$(call elf_seed,static,_start cuFileRead hipFileWriteAsync) -static
	echo 'static long f(long a) { return a + 1; } long (*volatile g)(long) = f;' \
		'long hipFileRead(long a) { return a ? g(a) : 0; }' | \
		gcc -xc - -O2 -nostdlib -shared -fPIC -s -o $@/jumps $(small)
	printf '.globl cuFileRead\n.type cuFileRead,@function\ncuFileRead: cbz x0,1f; br x1\n%s\n' \
		'1: ret; .size cuFileRead,12' | aarch64-linux-gnu-as -o $@.o
	aarch64-linux-gnu-ld -shared -z noseparate-code -z max-page-size=16 -o $@/arm64 $@.o
	touch $@
