// SPDX-License-Identifier: GPL-2.0
/* What /proc adds to the report on a task: the kernel's own count of its I/O. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/format.h"
#include "common/process.h"
#include "view.h"

const char *const io_names[] = { "rchar", "wchar", "read_bytes", "write_bytes" };

void view_read_io(struct view *view)
{
	char text[512];
	ssize_t length = pread(view->io_fd, text, sizeof(text) - 1, 0);

	view->has_io = length > 0;
	text[view->has_io ? length : 0] = '\0';
	for (size_t i = 0; i < IO_COUNTERS; i++) {
		const char *line = strstr(text, io_names[i]);

		view->io[i] = line ? strtoull(line + strlen(io_names[i]) + 1, NULL, 10) : 0;
	}
}

void view_inspect_task(struct view *view)
{
	const struct gpuio_record *task = view->whole.record;
	struct text path = text_of("/proc/%d/io", task->pid);

	if (!task->pid || !proc_is_ours())
		return;
	if (task->tid)
		path = text_of("/proc/%d/task/%d/io", task->pid, task->tid);
	/* That file leaves out the children that still run. */
	if (!view->options->children)
		view->io_fd = open(path.s, O_RDONLY | O_CLOEXEC);
	view_read_io(view);
}
