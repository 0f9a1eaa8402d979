// SPDX-License-Identifier: GPL-2.0
/*
 * observe LOG COMMAND...: write down the system calls that the module's hooks would see, with
 * the callers that its own unwinder finds. It needs neither the module nor root. x86-64 only.
 *
 * A line has these fields, with tabs between: process, thread, call, its second argument, its
 * result, its file, and a detail. That is the callers' files for I/O with an offset, and the
 * first 16 bytes of the parameters for an ioctl. /proc and /sys are left out.
 */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

typedef uint8_t u8;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
#define S16_MAX		INT16_MAX
#define min		MIN
#define fallthrough	__attribute__((__fallthrough__))
#include "base/x86_frame.c"

#define FRAMES	6

enum detail { NONE, CALLERS, PARAMETERS };

static const struct call {
	const char *name;
	enum detail detail;
} calls[] = {
	[SYS_read] = { "read" }, [SYS_readv] = { "readv" },
	[SYS_write] = { "write" }, [SYS_writev] = { "writev" },
	[SYS_pread64] = { "pread", CALLERS }, [SYS_pwrite64] = { "pwrite", CALLERS },
	[SYS_preadv] = { "preadv", CALLERS }, [SYS_pwritev] = { "pwritev", CALLERS },
	[SYS_preadv2] = { "preadv", CALLERS }, [SYS_pwritev2] = { "pwritev", CALLERS },
	[SYS_io_submit] = { "io_submit", CALLERS },
	[SYS_io_uring_enter] = { "io_uring_enter", CALLERS },
	[SYS_open] = { "open" }, [SYS_openat] = { "open" },
	[SYS_mmap] = { "mmap" }, [SYS_ioctl] = { "ioctl", PARAMETERS },
};

static pid_t stopped;
static FILE *output;

static ssize_t peek(void *to, unsigned long address, size_t size)
{
	return process_vm_readv(stopped, &(struct iovec){ to, size }, 1,
				&(struct iovec){ (void *)address, size }, 1, 0);
}

static bool read_code(u8 *to, unsigned long address)
{
	return peek(to, address, GPUIO_X86_LONGEST) > 0;
}

static FILE *open_proc(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", stopped, name);
	return fopen(path, "r") ?: fopen("/dev/null", "r");
}

static pid_t stopped_process(void)
{
	FILE *status = open_proc("status");
	pid_t process = 0;
	char line[256];

	while (!process && fgets(line, sizeof(line), status))
		if (!strncmp(line, "Tgid:", 5))
			process = atoi(line + 5);
	fclose(status);
	return process;
}

static void print_mapped_file(unsigned long address)
{
	FILE *maps = open_proc("maps");
	char line[PATH_MAX];
	unsigned long start, end;

	while (fgets(line, sizeof(line), maps))
		if (sscanf(line, "%lx-%lx", &start, &end) == 2 && address - start < end - start)
			fprintf(output, "%s ", strtok(strrchr(line, '/') ?: line, "/\n "));
	fclose(maps);
}

static void print_callers(const struct user_regs_struct *regs)
{
	unsigned long address = regs->rip, sp = regs->rsp, bp = regs->rbp, base;
	struct gpuio_frame frame;

	print_mapped_file(address);
	for (int i = 0; i < FRAMES && !gpuio_frame_at(address, read_code, &frame); i++) {
		base = frame.from_bp ? bp : sp;
		if (frame.saves_bp)
			peek(&bp, base + frame.bp_at, sizeof(bp));
		sp = base + frame.return_at + sizeof(long);
		if (peek(&address, sp - sizeof(long), sizeof(long)) <= 0)
			return;
		print_mapped_file(address);
	}
}

static int descriptor(const struct user_regs_struct *regs)
{
	switch (regs->orig_rax) {
	case SYS_open:
	case SYS_openat:
		return regs->rax;
	case SYS_mmap:
		return regs->r8;
	case SYS_io_submit:
		return -1;
	default:
		return regs->rdi;
	}
}

static void print_call(const struct call *call, const struct user_regs_struct *regs)
{
	char name[64], path[PATH_MAX] = "";
	u8 parameters[16] = {};

	snprintf(name, sizeof(name), "/proc/%d/fd/%d", stopped, descriptor(regs));
	if ((readlink(name, path, sizeof(path) - 1) < 0 || *path != '/') && call->detail != CALLERS)
		return;
	if (!strncmp(path, "/proc/", 6) || !strncmp(path, "/sys/", 5))
		return;
	fprintf(output, "%d\t%d\t%s\t%llu\t%lld\t%s\t", stopped_process(), stopped, call->name,
		regs->rsi, regs->rax, path);
	if (call->detail == CALLERS)
		print_callers(regs);
	if (call->detail == PARAMETERS && peek(parameters, regs->rdx, sizeof(parameters)) > 0)
		for (size_t i = 0; i < sizeof(parameters); i++)
			fprintf(output, "%02x", parameters[i]);
	fputc('\n', output);
	fflush(output);
}

static void at_system_call(void)
{
	struct __ptrace_syscall_info info;
	struct user_regs_struct regs;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, stopped, sizeof(info), &info) > 0 &&
	    info.op == PTRACE_SYSCALL_INFO_EXIT && !ptrace(PTRACE_GETREGS, stopped, 0, &regs) &&
	    regs.orig_rax < sizeof(calls) / sizeof(*calls) && calls[regs.orig_rax].name)
		print_call(&calls[regs.orig_rax], &regs);
}

int main(int argc, char **argv)
{
	int status, result = 1;
	pid_t child;

	output = argc > 2 ? fopen(argv[1], "we") : NULL;
	if (!output) {
		perror("usage: observe LOG COMMAND...");
		return 2;
	}
	child = fork();
	if (!child) {
		raise(SIGSTOP);
		execvp(argv[2], argv + 2);
		perror(argv[2]);
		_exit(127);
	}
	waitpid(child, NULL, WUNTRACED);
	if (ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE |
		   PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_EXITKILL)) {
		perror("ptrace");
		kill(child, SIGKILL);
		return 2;
	}
	kill(child, SIGCONT);
	while ((stopped = waitpid(-1, &status, __WALL)) > 0) {
		bool is_call = WSTOPSIG(status) == (SIGTRAP | 0x80);

		if (stopped == child && WIFEXITED(status))
			result = WEXITSTATUS(status);
		if (!WIFSTOPPED(status))
			continue;
		if (is_call)
			at_system_call();
		ptrace(PTRACE_SYSCALL, stopped, 0, is_call || status >> 16 ? 0 : WSTOPSIG(status));
	}
	return fclose(output) ? 2 : result;
}
