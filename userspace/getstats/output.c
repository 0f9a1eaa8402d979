// SPDX-License-Identifier: GPL-2.0
/*
 * Where reports go. Each is gathered in memory and written at once, because the ranks of a job
 * or the epilogs of a node may share a file.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "common/process.h"

/* The file of -o has a lock on this byte while it is written, and each writer one after it. */
#define WRITING	0

static struct {
	int fd;
	bool locks;
	char *text;
	size_t size;
} sink = { -1 };

static int put_digits(FILE *name, const char *value, const char *need)
{
	if (!value || !*value || value[strspn(value, "0123456789")])
		return complain(STATUS_USAGE, "in -o, %s", need);
	fputs(value, name);
	return STATUS_FINE;
}

static int put_field(FILE *name, char letter, pid_t pid)
{
	char host[HOST_NAME_MAX + 1] = "";

	switch (letter) {
	case 'r':
		return put_digits(name, own_rank(),
				  "%r needs a rank from srun, mpirun or torchrun");
	case 'j':
		return put_digits(name, getenv("SLURM_JOB_ID"), "%j needs a job's SLURM_JOB_ID");
	case 'h':
		gethostname(host, HOST_NAME_MAX);
		fputs(host, name);
		break;
	case 'p':
		fprintf(name, "%d", pid);
		break;
	default:
		fputc(letter, name);
	}
	return STATUS_FINE;
}

/* Any other percent sign stands for itself. @path is for free(). */
static int expand(const char *pattern, pid_t pid, char **path)
{
	int status = STATUS_FINE;
	size_t size;
	FILE *name = must(open_memstream(path, &size));

	for (; *pattern && !status; pattern++) {
		if (*pattern == '%' && pattern[1] && strchr("rjhp%", pattern[1]))
			status = put_field(name, *++pattern, pid);
		else
			fputc(*pattern, name);
	}
	fclose(name);
	return status;
}

static int lock_byte(int command, short type, off_t byte)
{
	return fcntl(sink.fd, command, &(struct flock){ type, SEEK_SET, byte, 1 });
}

/* Empty the file, unless another writer has it open. Some filesystems have no locks. */
static int take_part(void)
{
	struct flock others = { F_WRLCK, SEEK_SET, WRITING + 1 };
	off_t byte = getpid();
	struct stat file;
	int err = 0;

	if (fstat(sink.fd, &file) || !S_ISREG(file.st_mode))
		return 0;
	sink.locks = !lock_byte(F_OFD_SETLKW, F_WRLCK, WRITING);
	if (!sink.locks || fcntl(sink.fd, F_OFD_GETLK, &others) || others.l_type == F_UNLCK)
		err = ftruncate(sink.fd, 0) ? errno : 0;
	while (lock_byte(F_OFD_SETLK, F_WRLCK, byte++) && errno == EAGAIN)
		;
	lock_byte(F_OFD_SETLK, F_UNLCK, WRITING);
	return err;
}

/* One rank speaks for all. */
static bool may_be_shared(const char *pattern)
{
	return !strcmp(own_rank() ?: "", "1") && !strstr(pattern, "%r") &&
	       !strstr(pattern, "%p");
}

static int open_file(const char *pattern, pid_t pid)
{
	char *path;
	int status = expand(pattern, pid, &path), err;

	if (!status) {
		sink.fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
		err = sink.fd < 0 ? errno : take_part();
		if (err)
			status = complain(STATUS_OTHER, "cannot write to %s: %s", path,
					  strerror(err));
	}
	if (!status && sink.locks && may_be_shared(pattern))
		complain(0, "warning: if ranks share %s, a late one can erase it; put %%r in -o",
			 path);
	free(path);
	return status;
}

int output_open(const struct options *options, pid_t child)
{
	bool named = options->output && strcmp(options->output, "-");
	int status = named ? open_file(options->output, child ?: options->pid ?: getpid()) : 0;

	if (!named || status) {
		sink.fd = options->output && !named ? STDOUT_FILENO : fileno(out);
		sink.locks = false;
	}
	out = must(open_memstream(&sink.text, &sink.size));
	return status;
}

int output_spares(const struct options *options, const char *input)
{
	struct stat from, to;

	if (!options->output || stat(options->output, &to) || !S_ISREG(to.st_mode) ||
	    stat(strcmp(input, "-") ? input : "/dev/stdin", &from) ||
	    from.st_dev != to.st_dev || from.st_ino != to.st_ino)
		return STATUS_FINE;
	return complain(STATUS_USAGE, "-o %s would overwrite the saved run", options->output);
}

static bool drain(void)
{
	ssize_t written = 0;

	if (sink.fd < 0 || !sink.size)
		return true;
	if (sink.locks)
		lock_byte(F_OFD_SETLKW, F_WRLCK, WRITING);
	for (size_t done = 0; done < sink.size && written >= 0; done += written)
		written = write(sink.fd, sink.text + done, sink.size - done);
	if (sink.locks)
		lock_byte(F_OFD_SETLK, F_UNLCK, WRITING);
	rewind(out);
	return written >= 0;
}

int output_flush(void)
{
	if (!fflush(out) && !ferror(out) && drain())
		return STATUS_FINE;
	clearerr(out);
	return complain(STATUS_OTHER, "cannot write the report: %s", strerror(errno));
}
