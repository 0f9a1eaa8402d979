// SPDX-License-Identifier: GPL-2.0
/* --top: rates of GPUs and processes on a full screen. */
#include <curses.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/document.h"
#include "common/layout.h"
#include "live.h"
#include "render/line.h"
#include "render/names.h"

#define BY_PID		(-1)
#define USER_WIDTH	9
#define MIN_LABEL	12
#define MAX_LABEL	72
/* On the first process, unless the screen is small. */
#define DETAIL_LINES	(LINES < 20 ? 0 : 2)

/**
 * struct top - The state of the screen
 * @view: what it shows
 * @report: on the last interval
 * @sort: an index into columns[], or BY_PID
 * @reverse: the smallest first, or the highest PID
 * @scroll: processes that are above the screen
 * @page: lines that there are for processes
 * @columns: how many fit
 * @label_width: what the figures leave of a line
 */
struct top {
	struct view view;
	struct report report;
	int sort;
	bool reverse;
	int scroll;
	int page;
	int columns;
	int label_width;
};

struct entry {
	struct json_object *process;
	int pid;
	struct summary summary;
};

static int in_order(const void *left, const void *right, void *arg)
{
	const struct entry *a = left, *b = right;
	const struct top *top = arg;
	double ahead = b->pid - a->pid;

	if (top->sort != BY_PID) {
		const struct column *column = &columns[top->sort];

		ahead = column->key ? column->key(&a->summary) - column->key(&b->summary) :
			strcmp(column->cell(&a->summary).s, column->cell(&b->summary).s);
	}
	if (!ahead)
		return a->pid - b->pid;
	return (ahead > 0) != top->reverse ? -1 : 1;
}

/* Curses would wrap a long line. */
static void put_line(int y, const char *text, attr_t attributes)
{
	attrset(attributes);
	if (y < LINES)
		mvaddstr(y, 0, fitted(text, COLS < 2 * PAGE_WIDTH ? COLS : 2 * PAGE_WIDTH).s);
	attrset(A_NORMAL);
}

static void put_report(const struct top *top, int y, const char *label, const struct report *report)
{
	struct summary summary = summary_of(report);

	put_line(y, line_of(label, top->label_width, &summary, top->columns).s, A_NORMAL);
}

static int draw_gpus(const struct top *top, int y)
{
	const struct report *whole = &top->report;
	struct json_object *only = member(whole->json, "gpu");

	put_line(y++, line_heading("GPU", top->label_width, true, top->columns).s, A_REVERSE);
	put_report(top, y++, only ? gpu_label(only).s : "total", whole);
	/* Half the screen is kept for processes. */
	for_each(gpu, only ? NULL : report_gpus(whole))
		if (y < LINES / 2 + 2)
			put_report(top, y++, gpu_label(gpu).s, part_of(whole, gpu));
	return y;
}

static int draw_coverage(const struct top *top, int y)
{
	for (int i = 0; i < COVERED_PATHS; i++) {
		struct json_object *gap = member(member(top->report.json, "coverage_now"),
						 covered_paths[i]);

		if (member(gap, "remedy"))
			put_line(y++, text_of("The %s is %s measured. %s", covered_paths[i],
					      has_text(gap, "state", "none") ? "not" : "partly",
					      get_text(gap, "remedy")).s, A_BOLD);
	}
	return y;
}

static struct text with_user(const struct top *top, struct text label, const char *user)
{
	if (top->label_width < LABEL_WIDTH + USER_WIDTH)
		return label;
	return text_of("%s %s", fitted(label.s, top->label_width - USER_WIDTH).s, user);
}

/* Where there is room for only one, the job's name says more than the command's. */
static struct text process_label(const struct top *top, const struct entry *entry)
{
	struct text owner = owner_label(entry->process), label = task_label(entry->process);

	if (*owner.s)
		label = text_of("%7d %s: %s", entry->pid, owner.s,
				get_text(entry->process, "comm"));
	return with_user(top, label, get_text(entry->process, "user"));
}

static void draw_process_heading(const struct top *top, int y)
{
	struct text label = with_user(top, text_of("    PID Command"), "User");
	int x = top->sort == BY_PID ? 0 : top->label_width;

	put_line(y, line_heading(label.s, top->label_width, true, top->columns).s, A_REVERSE);
	for (int i = 0; i < top->sort; i++)
		x += abs(columns[i].width);
	mvchgat(y, x, top->sort == BY_PID ? 7 : abs(columns[top->sort].width), A_BOLD | A_UNDERLINE,
		0, NULL);
}

static void draw_details(struct json_object *process, int y)
{
	struct text advice = { };

	if (!DETAIL_LINES || !member(process, "time_line"))
		return;
	put_line(y, text_of("%d: %s", (int)get_number(process, "pid"),
			    get_text(process, "time_line")).s, A_BOLD);
	for_each(piece, member(process, "advice"))
		advice = text_of("%s%s%s", advice.s, *advice.s ? ", " : "Advice: ",
				 get_text(piece, "kind"));
	put_line(y + 1, advice.s, A_BOLD);
}

static void draw_processes(struct top *top, int y)
{
	struct json_object *processes = report_members(&top->report);
	struct entry *entries = must(calloc(length_of(processes) + 1, sizeof(*entries)));
	int count = 0;

	for_each(process, processes)
		entries[count++] = (struct entry){
			process, get_number(process, "pid"),
			summary_of(part_of(&top->report, process))
		};
	qsort_r(entries, count, sizeof(*entries), in_order, top);

	draw_process_heading(top, y++);
	top->page = LINES - 1 - DETAIL_LINES - y;
	if (top->scroll > count - top->page)
		top->scroll = count - top->page;
	if (top->scroll < 0)
		top->scroll = 0;
	for (int i = top->scroll; i < count && i < top->scroll + top->page; i++) {
		struct text label = process_label(top, &entries[i]);

		put_line(y++,
			 line_of(label.s, top->label_width, &entries[i].summary, top->columns).s,
			 member(entries[i].process, "end_time_ns") ? A_DIM : A_NORMAL);
	}
	if (top->scroll < count)
		draw_details(entries[top->scroll].process, LINES - 1 - DETAIL_LINES);
	if (!count)
		put_line(y, "No running process that you may see has done GPU I/O.", A_NORMAL);
	free(entries);
}

/* The last columns are shown only if that leaves room for whole names. */
static void lay_out(struct top *top)
{
	int width = COLS;

	for (int i = 0; i < COLUMN_COUNT; i++)
		width -= abs(columns[i].width);
	top->columns = COLUMN_COUNT;
	while (top->columns > LIST_COLUMNS &&
	       width < LABEL_WIDTH + (top->columns == COLUMN_COUNT ? USER_WIDTH : 0))
		width += abs(columns[--top->columns].width);
	top->label_width = width < MIN_LABEL ? MIN_LABEL : width > MAX_LABEL ? MAX_LABEL : width;
	if (top->sort >= top->columns)
		top->sort = top->columns - 1;
}

static void draw(struct top *top)
{
	const struct report *report = &top->report;

	lay_out(top);
	erase();
	put_line(0, text_of("GPU storage I/O at %s, by %s, %s first",
			    time_of_day(report, get_number(report->json, "time_ns")).s,
			    top->sort == BY_PID ? "PID" : columns[top->sort].title[true],
			    top->reverse != (top->sort == BY_PID) ? "lowest" : "highest").s,
		 A_BOLD);
	if (top->view.interval)
		draw_processes(top, draw_gpus(top, draw_coverage(top, 1)) + 1);
	else
		put_line(1, "Measuring...", A_NORMAL);
	if (LINES > 1)
		put_line(LINES - 1, "q quit   < > sort   r reverse   Up Down scroll", A_NORMAL);
	refresh();
}

static void press(struct top *top, int key)
{
	switch (key) {
	case '<':
	case KEY_LEFT:
		top->sort = top->sort == BY_PID ? top->columns - 1 : top->sort - 1;
		break;
	case '>':
	case KEY_RIGHT:
		top->sort = top->sort == top->columns - 1 ? BY_PID : top->sort + 1;
		break;
	case 'r':
	case 'R':
		top->reverse = !top->reverse;
		break;
	case KEY_UP:
	case KEY_PPAGE:
		top->scroll -= key == KEY_UP ? 1 : top->page;
		break;
	case KEY_DOWN:
	case KEY_NPAGE:
		top->scroll += key == KEY_DOWN ? 1 : top->page;
		break;
	case KEY_HOME:
		top->scroll = 0;
		break;
	}
}

/* An error must be printed after the screen is restored, so hold it back until then. */
static int update(struct top *top, FILE *held)
{
	FILE *terminal = stderr;
	int status;

	stderr = held;
	status = view_update(&top->view);
	stderr = terminal;
	if (!status) {
		json_object_put(top->report.json);
		top->report.json = collect_interval(&top->view);
	}
	return status;
}

static int interact(struct top *top, FILE *held)
{
	const struct options *options = top->view.options;
	uint64_t interval = options->interval ?: NS_PER_SEC;
	struct ticker ticker = ticker_start(interval);
	int status = STATUS_FINE, key = ERR;

	/* Once the terminal has gone, getch() would fail without waiting. */
	while (!status && key != 'q' && key != 'Q' && isatty(STDIN_FILENO)) {
		uint64_t time;

		press(top, key);
		draw(top);
		time = now();
		timeout(time < ticker.due ? (ticker.due - time) / NS_PER_MS + 1 : 0);
		key = getch();
		if (now() < ticker.due)
			continue;
		if (options->count && ticker.done == options->count)
			break;
		status = update(top, held);
		ticker_advance(&ticker, interval);
	}
	return status;
}

static int show(struct top *top)
{
	SCREEN *screen;
	char message[1024] = "";
	FILE *held;
	int status;

	/* Curses would take these for the size, whatever the window does. */
	unsetenv("LINES");
	unsetenv("COLUMNS");
	/* It takes the terminal's encoding from the locale. */
	setlocale(LC_CTYPE, "");
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return complain(STATUS_OTHER, "cannot drive the terminal '%s'; set TERM",
				getenv("TERM") ?: "");
	held = must(fmemopen(message, sizeof(message) - 1, "w"));
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	status = interact(top, held);
	endwin();
	delscreen(screen);
	fclose(held);
	fputs(message, stderr);
	return status;
}

int run_top(const struct options *options)
{
	struct top top = { };
	int status = view_open(&top.view, options, 0);

	if (!status && (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)))
		status = complain(STATUS_USAGE, "--top needs a terminal; use --all --interval 1");
	if (!status) {
		top.report.json = collect_interval(&top.view);
		status = show(&top);
		json_object_put(top.report.json);
	}
	view_close(&top.view);
	return status;
}
