// SPDX-License-Identifier: GPL-2.0

#include "acct/role.h"
#include "base/compat.h"
#include "query/file_totals.h"
#include "query/task_totals.h"
#include "query/watch.h"

/**
 * struct gpuio_watch - The totals of a set of processes.
 * @read_lock: Held by its one reader, which keeps members from being folded.
 * @viewer: Who watches.
 * @payer: Who pays.
 * @tree: Children of members join.
 * @job: From gpuio_job_begin(), or 0.
 * @members: Those that have not been folded.
 * @first: The process that it began with.
 * @who: That process, as it was last seen.
 * @first_settled: Its end may be reported.
 * @past: Members that were folded.
 * @former: Some of those, one by one.
 * @files: Theirs, or NULL.
 * @gaps: Theirs; and all gaps, once no member is left.
 * @io_time: Of all members, past and present.
 * @rcu: Hooks may be adding to @io_time when it is freed.
 */
struct gpuio_watch {
	struct mutex read_lock; /* its reader */
	const struct gpuio_viewer *viewer;
	unsigned int payer;
	bool tree;
	u32 job;
	struct list_head members;
	struct pid *first;
	struct gpuio_task_info who;
	bool first_settled;
	struct gpuio_ledger past;
	struct gpuio_members former;
	struct gpuio_files *files;
	struct gpuio_gaps gaps;
	struct gpuio_io_time io_time;
	struct rcu_head rcu;
};

/**
 * struct member - A process in a watch.
 * @hash: In the table by its PID.
 * @watch: Whose member it is.
 * @in_watch: In the watch's members.
 * @link: From its process.
 * @ended: In the list of those that have ended; empty until then.
 * @seen: Its totals when the viewer last had the right to them. They stand in
 *        if that right is lost, as by a set-user-ID exec, so that no total falls.
 * @rcu: Hooks look members up without a lock.
 */
struct member {
	struct hlist_node hash;
	struct gpuio_watch *watch;
	struct list_head in_watch;
	struct gpuio_watch_link link;
	struct list_head ended;
	struct gpuio_member_totals seen;
	struct rcu_head rcu;
};

/* Guards the links of members and a watch's @who. Unlinking needs gpuio_lock too. */
static DEFINE_SPINLOCK(members_lock);
static DEFINE_HASHTABLE(by_pid, 12);
static LIST_HEAD(ended_members);

#define for_each_in_bucket(member, key) \
	hash_for_each_possible_rcu(by_pid, member, hash, (unsigned long)(key), \
				   lockdep_is_held(&gpuio_lock))

static unsigned int count_members(const struct pid *pid)
{
	unsigned int count = 0;
	struct member *member;

	for_each_in_bucket(member, pid)
		count += member->seen.pid == pid;
	return count;
}

bool gpuio_watched(const struct pid *pid)
{
	return count_members(pid);
}

static bool is_member(const struct gpuio_watch *watch, const struct pid *pid)
{
	struct member *member;

	for_each_in_bucket(member, pid) {
		if (member->seen.pid == pid && member->watch == watch)
			return true;
	}
	return false;
}

/* Time reaches a watch as it passes, so the right to it cannot wait for the next reading. */
static void check_access(struct member *member, struct task_struct *task)
{
	bool before = gpuio_process_dumpable(gpuio_process_find(member->seen.pid));
	struct gpuio_task_info who;

	gpuio_describe_process(&who, task, gpuio_task_dumpable(task, before));
	WRITE_ONCE(member->link.hidden, !gpuio_may_see(member->watch->viewer, &who));
}

static void link_time(struct member *member, struct task_struct *task)
{
	struct gpuio_process *process = gpuio_process_find(member->seen.pid);

	member->link.io_time = &member->watch->io_time;
	check_access(member, gpuio_live_thread(task));
	if (!member->link.hidden)
		gpuio_io_time_merge(member->link.io_time, &process->io_time);
	hlist_add_head_rcu(&member->link.node, &process->watches);
}

/* RCU keeps @task, whose thread group ID is @pid. */
static bool join(struct gpuio_watch *watch, struct task_struct *task, struct pid *pid)
{
	struct member *member = gpuio_alloc(sizeof(*member), watch->payer, GPUIO_GFP_HOOK);

	lockdep_assert_held(&members_lock);
	if (!member)
		return false;
	if (!gpuio_role_join(task, watch->job)) {
		gpuio_free(member, sizeof(*member), watch->payer);
		return false;
	}
	member->seen.pid = get_pid(pid);
	member->watch = watch;
	member->seen.sum = GPUIO_LEDGER(watch->payer);
	INIT_LIST_HEAD(&member->ended);
	link_time(member, task);
	list_add_tail_rcu(&member->in_watch, &watch->members);
	hash_add_rcu(by_pid, &member->hash, (unsigned long)pid);
	return true;
}

static void mark_all_paths(struct gpuio_watch *watch, enum gpuio_acct_cause cause)
{
	unsigned int path;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++)
		gpuio_gaps_mark(&watch->gaps, path, cause, gpuio_now());
}

/* A fork and gpuio_watch_adopt() may both come upon one child. */
static void join_child(struct gpuio_watch *watch, struct task_struct *child, struct pid *pid)
{
	if (is_member(watch, pid) || join(watch, child, pid) || !pid_alive(child))
		return;
	gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	mark_all_paths(watch, GPUIO_ACCT_CAUSE_LOST);
}

static noinline void inherit(struct pid *parent, struct task_struct *child)
{
	struct member *member;

	spin_lock(&members_lock);
	for_each_in_bucket(member, parent) {
		if (member->seen.pid == parent && member->watch->tree)
			join_child(member->watch, child, task_tgid(child));
	}
	spin_unlock(&members_lock);
}

void gpuio_watches_fork(struct task_struct *parent, struct task_struct *child)
{
	if (unlikely(gpuio_watched(task_tgid(parent))) && thread_group_leader(child))
		inherit(task_tgid(parent), child);
}

void gpuio_watches_exec(struct task_struct *task)
{
	struct pid *pid = task_tgid(task);
	struct member *member;

	if (!gpuio_watched(pid))
		return;
	spin_lock(&members_lock);
	for_each_in_bucket(member, pid) {
		if (member->seen.pid == pid)
			check_access(member, task);
	}
	spin_unlock(&members_lock);
}

static noinline void end_members(struct pid *pid, struct task_struct *task)
{
	struct gpuio_watch *watch;
	struct member *member;

	spin_lock(&members_lock);
	for_each_in_bucket(member, pid) {
		if (member->seen.pid != pid || !list_empty(&member->ended))
			continue;
		watch = member->watch;
		if (pid == watch->first) {
			gpuio_describe_process(&watch->who, task, false);
			gpuio_describe_end(&watch->who, task);
		}
		list_add_tail(&member->ended, &ended_members);
	}
	spin_unlock(&members_lock);
	gpuio_settle_soon();
}

void gpuio_watches_exit(struct task_struct *task)
{
	if (unlikely(gpuio_watched(task_tgid(task))))
		end_members(task_tgid(task), task);
}

struct gpuio_watch *gpuio_watch_new(struct pid *pid, bool tree, bool probes,
				    const struct gpuio_viewer *viewer)
{
	unsigned int payer = gpuio_payer(current_cred());
	struct gpuio_process *process = gpuio_process_find(pid);
	struct gpuio_gaps gaps = {};
	struct gpuio_task_info who;
	struct gpuio_watch *watch;
	struct task_struct *task;
	bool joined;

	if (!gpuio_process_info(pid, process, &who, &gaps))
		return ERR_PTR(-ESRCH);
	if (!gpuio_may_see(viewer, &who))
		return ERR_PTR(-EPERM);
	if (!viewer->sees_all && count_members(pid) >= GPUIO_MAX_WATCHES)
		return ERR_PTR(-EUSERS);

	watch = gpuio_alloc(sizeof(*watch), payer, GFP_KERNEL);
	if (!watch)
		return ERR_PTR(-ENOMEM);
	mutex_init(&watch->read_lock);
	watch->viewer = viewer;
	watch->payer = payer;
	watch->tree = tree;
	watch->first = get_pid(pid);
	watch->who = who;
	watch->past = GPUIO_LEDGER(payer | GPUIO_PAYER_OVERDRAW);
	gpuio_members_init(&watch->former, payer);
	gpuio_io_time_init(&watch->io_time, watch->past.payer);
	watch->job = probes ? gpuio_job_begin() : 0;
	INIT_LIST_HEAD(&watch->members);

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_TGID);
	spin_lock(&members_lock);
	joined = task && probes == !!watch->job && join(watch, gpuio_live_thread(task), pid);
	spin_unlock(&members_lock);
	/* Either the exit hook finds the member, or this finds that it has run. */
	smp_mb();
	if (joined && !atomic_read(&task->signal->live))
		end_members(pid, task);
	rcu_read_unlock();

	if (joined)
		return watch;
	gpuio_watch_free(watch);
	return ERR_PTR(task ? -ENOMEM : -ESRCH);
}

/* A task that was released no longer follows its parent, which may be gone. */
static struct pid *parent_of(struct task_struct *task)
{
	if (!pid_alive(task))
		return NULL;
	return READ_ONCE(rcu_dereference(task->real_parent)->signal->pids[PIDTYPE_TGID]);
}

/* The list of processes has parents first, and what is forked meanwhile joins its end. */
void gpuio_watch_adopt(struct gpuio_watch *watch)
{
	struct task_struct *task;
	struct pid *pid;

	rcu_read_lock();
	for_each_process(task) {
		if (!is_member(watch, parent_of(task)) || same_thread_group(task, current))
			continue;
		pid = READ_ONCE(task->signal->pids[PIDTYPE_TGID]);
		if (!pid)
			continue;
		spin_lock(&members_lock);
		join_child(watch, task, pid);
		spin_unlock(&members_lock);
		/* As in gpuio_watch_new(). */
		smp_mb();
		if (!atomic_read(&task->signal->live))
			end_members(pid, task);
	}
	rcu_read_unlock();
}

static void forget_in_flight(struct gpuio_ledger *ledger)
{
	struct gpuio_row *row;

	gpuio_for_each_row(row, ledger) {
		if (row->key.kind == GPUIO_ROW_STATS) {
			gpuio_stats_of(row)->in_flight = 0;
			gpuio_stats_of(row)->oldest = 0;
		}
	}
}

static noinline_for_stack int read_again(struct member *member, struct gpuio_process *process)
{
	struct gpuio_record fresh;
	int err;

	gpuio_record_init(&fresh, member->watch->viewer, GPUIO_WANT_ALL);
	fresh.sum.payer = member->watch->payer;
	err = gpuio_process_sum(process, &fresh);
	if (!err) {
		swap(fresh.sum, member->seen.sum);
		member->seen.io_time = gpuio_io_time_total(&process->io_time);
	}
	gpuio_record_free(&fresh);
	return err;
}

/* Bring member->seen up to date, as far as the viewer may know. */
static int refresh(struct member *member, struct gpuio_gaps *gaps)
{
	struct gpuio_process *process = gpuio_process_find(member->seen.pid);
	struct gpuio_watch *watch = member->watch;
	struct gpuio_gaps own = {};
	struct gpuio_task_info who;

	if (!gpuio_process_info(member->seen.pid, process, &who, &own))
		return 0;
	WRITE_ONCE(member->link.hidden, !gpuio_may_see(watch->viewer, &who));
	if (!gpuio_may_see(watch->viewer, &who)) {
		forget_in_flight(&member->seen.sum);
		if (process && READ_ONCE(process->did_io))
			mark_all_paths(watch, GPUIO_ACCT_CAUSE_NOT_PERMITTED);
		else if (process && READ_ONCE(process->bypassed))
			gpuio_gaps_mark(&watch->gaps, GPUIO_BYPASS, GPUIO_ACCT_CAUSE_NOT_PERMITTED,
					gpuio_now());
		return 0;
	}

	gpuio_gaps_merge(gaps, &own);
	member->seen.who = who;
	spin_lock(&members_lock);
	if (member->seen.pid == watch->first && list_empty(&member->ended))
		watch->who = who;
	spin_unlock(&members_lock);
	return process ? read_again(member, process) : 0;
}

static int read_members(struct gpuio_watch *watch, struct gpuio_record *record)
{
	struct member *member;
	int err;

	gpuio_ledger_follow(&record->sum, &watch->past);
	gpuio_for_each(member, &watch->members, in_watch) {
		err = refresh(member, &record->gaps) ?: gpuio_record_add(record, &member->seen.sum);
		if (err)
			return err;
		record->members++;
		gpuio_pause(2 * member->seen.sum.nr_rows);
	}

	spin_lock(&members_lock);
	record->who = watch->who;
	spin_unlock(&members_lock);
	if (!watch->first_settled)
		record->who.end_time = 0;
	record->is_task = true;
	record->job = watch->job;
	record->pid = pid_nr_ns(watch->first, record->viewer->pid_ns);

	gpuio_gaps_merge(&record->gaps, &watch->gaps);
	if (record->members)
		gpuio_gaps_add_global(&record->gaps, record->who.start_time);
	return gpuio_record_add(record, &watch->past) ?:
	       gpuio_record_add_time(record, &watch->io_time);
}

int gpuio_watch_read(struct gpuio_watch *watch, struct gpuio_record *record)
{
	int err;

	mutex_lock(&watch->read_lock);
	mutex_lock(&gpuio_lock);
	err = read_members(watch, record);
	mutex_unlock(&gpuio_lock);
	mutex_unlock(&watch->read_lock);
	return err;
}

static noinline_for_stack int offer(struct member *member, struct gpuio_members *copies)
{
	struct gpuio_gaps unused = {};

	return refresh(member, &unused) ?: gpuio_members_offer(copies, &member->seen);
}

int gpuio_watch_copy_members(struct gpuio_watch *watch, struct gpuio_members *copies)
{
	struct gpuio_member_totals *former;
	struct member *member;
	int err = 0;

	mutex_lock(&watch->read_lock);
	list_for_each_entry(former, &watch->former.list, node)
		err = err ?: gpuio_members_offer(copies, former);
	mutex_lock(&gpuio_lock);
	gpuio_for_each(member, &watch->members, in_watch) {
		err = err ?: offer(member, copies);
		gpuio_pause(2 * member->seen.sum.nr_rows);
	}
	mutex_unlock(&gpuio_lock);
	mutex_unlock(&watch->read_lock);
	return err;
}

static int add_files(struct member *member, struct gpuio_files **sum, unsigned int payer)
{
	struct gpuio_process *process = gpuio_process_find(member->seen.pid);
	struct gpuio_gaps unused = {};
	struct gpuio_task_info who;

	if (!process || !gpuio_process_info(member->seen.pid, process, &who, &unused) ||
	    !gpuio_may_see(member->watch->viewer, &who))
		return 0;
	return gpuio_process_add_files(process, sum, payer);
}

int gpuio_watch_add_files(struct gpuio_watch *watch, struct gpuio_files *sum)
{
	struct member *member;
	int err;

	mutex_lock(&watch->read_lock);
	mutex_lock(&gpuio_lock);
	err = watch->files ? gpuio_files_merge(sum, watch->files) : 0;
	gpuio_for_each(member, &watch->members, in_watch) {
		err = err ?: add_files(member, &sum, GPUIO_PAYER_NONE);
		gpuio_pause(0);
	}
	mutex_unlock(&gpuio_lock);
	mutex_unlock(&watch->read_lock);
	return err;
}

static void free_member(struct member *member)
{
	gpuio_role_leave(member->seen.pid);
	gpuio_ledger_free(&member->seen.sum);
	put_pid(member->seen.pid);
	gpuio_uncharge(sizeof(*member), member->watch->payer);
	kfree_rcu(member, rcu);
}

static void unlink_member(struct member *member)
{
	hash_del_rcu(&member->hash);
	hlist_del_rcu(&member->link.node);
	list_del_rcu(&member->in_watch);
	list_del(&member->ended);
}

static void fold(struct member *member)
{
	struct gpuio_watch *watch = member->watch;

	if (refresh(member, &watch->gaps))
		mark_all_paths(watch, GPUIO_ACCT_CAUSE_LOST);
	forget_in_flight(&member->seen.sum);
	if (gpuio_ledger_merge(&watch->past, &member->seen.sum, GPUIO_WANT_ALL))
		return;
	if (add_files(member, &watch->files, watch->payer))
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	if (gpuio_members_offer(&watch->former, &member->seen))
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);

	spin_lock(&members_lock);
	unlink_member(member);
	spin_unlock(&members_lock);

	watch->first_settled |= member->seen.pid == watch->first;
	if (list_empty(&watch->members)) {
		gpuio_gaps_add_global(&watch->gaps, watch->who.start_time);
		gpuio_gaps_add_unplaced(&watch->gaps, watch->who.start_time, watch->payer);
	}
	gpuio_gaps_end(&watch->gaps);
	free_member(member);
}

bool gpuio_watches_settle(void)
{
	struct gpuio_process *process;
	struct member *member, *next;
	struct gpuio_watch *watch;
	LIST_HEAD(members);
	bool waiting;

	spin_lock(&members_lock);
	list_splice_init(&ended_members, &members);
	spin_unlock(&members_lock);

	list_for_each_entry_safe(member, next, &members, ended) {
		process = gpuio_process_find(member->seen.pid);
		watch = member->watch;
		if ((!process || process->settled) && mutex_trylock(&watch->read_lock)) {
			fold(member);
			mutex_unlock(&watch->read_lock);
		}
		gpuio_pause(process ? 2 * process->past.nr_rows : 0);
	}

	waiting = !list_empty(&members);
	spin_lock(&members_lock);
	list_splice(&members, &ended_members);
	spin_unlock(&members_lock);
	return waiting;
}

void gpuio_watch_free(struct gpuio_watch *watch)
{
	struct member *member;

	spin_lock(&members_lock);
	watch->tree = false;
	while ((member = list_first_entry_or_null(&watch->members, struct member, in_watch))) {
		unlink_member(member);
		spin_unlock(&members_lock);
		free_member(member);
		gpuio_pause(1);
		spin_lock(&members_lock);
	}
	spin_unlock(&members_lock);

	gpuio_job_end(watch->job);
	gpuio_ledger_free(&watch->past);
	gpuio_members_free(&watch->former);
	gpuio_files_free(watch->files);
	gpuio_io_time_free(&watch->io_time);
	put_pid(watch->first);
	gpuio_uncharge(sizeof(*watch), watch->payer);
	kfree_rcu(watch, rcu);
}
