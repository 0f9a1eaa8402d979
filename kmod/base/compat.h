/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that differs between kernels. Distributions backport, so nothing here
 * goes by version: conftest.in has the compile test behind each HAVE_ macro.
 */
#ifndef GPUIO_COMPAT_H
#define GPUIO_COMPAT_H

#include <linux/blk-cgroup.h>
#include <linux/blk-mq.h>
#include <linux/fsnotify_backend.h>
#include <linux/ftrace.h>
#include <linux/huge_mm.h>
#include <linux/kprobes.h>
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/rbtree.h>
#include <linux/sched/coredump.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/uprobes.h>
#include <net/genetlink.h>

#include "conftest.h"

#ifndef CONFIG_KPROBES
#error "gpuio_acct needs a kernel with CONFIG_KPROBES"
#endif

#ifdef CONFIG_PREEMPT_RT
#error "gpuio_acct locks and allocates with interrupts off, which PREEMPT_RT forbids"
#endif

/* Once private to FUSE. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

#ifdef HAVE_BIO_BDEV
#define gpuio_bio_disk(bio)	((bio)->bi_bdev->bd_disk)
#define gpuio_bio_queue(bio)	bdev_get_queue((bio)->bi_bdev)
#define gpuio_bio_device(bio)	((bio)->bi_bdev->bd_dev)
#else
#define gpuio_bio_disk(bio)	((bio)->bi_disk)
#define gpuio_bio_queue(bio)	((bio)->bi_disk->queue)
#define gpuio_bio_device(bio)	bio_dev(bio)
#endif

#ifndef HAVE_BIO_BLKCG_CSS
static inline struct cgroup_subsys_state *bio_blkcg_css(struct bio *bio)
{
#ifdef CONFIG_BLK_CGROUP
	if (bio->bi_blkg)
		return &bio->bi_blkg->blkcg->css;
#endif
	return NULL;
}
#endif

/* Whether its pages are another bio's, or a driver's. Linux 5.10 calls only the first a clone. */
static inline bool gpuio_bio_borrows_pages(struct bio *bio)
{
#ifdef HAVE_BIO_NO_PAGE_REF
	if (bio_flagged(bio, BIO_NO_PAGE_REF))
		return true;
#endif
	return bio_flagged(bio, BIO_CLONED);
}

#ifdef HAVE_BIO_QUEUE_ALONE
#define GPUIO_BIO_QUEUE_ARGS	struct bio *bio
#else
#define GPUIO_BIO_QUEUE_ARGS	struct request_queue *queue, struct bio *bio
#endif

#ifdef HAVE_RQ_COMPLETE_STATUS
#define GPUIO_RQ_RESULT		blk_status_t
#define gpuio_rq_status(result)	(result)
#else
#define GPUIO_RQ_RESULT		int
#define gpuio_rq_status(result)	errno_to_blk_status(result)
#endif

#ifndef HAVE_DMABUF_BIOS
#define op_is_dmabuf(opf) ((void)(opf), false)
#endif

/* What a hook on a function's entry gets. Without ftrace it is a kprobe. */
#if defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) && defined(HAVE_FTRACE_ARGUMENTS)
#define GPUIO_FTRACE_FLAGS		0
#define gpuio_regs			ftrace_regs
#define gpuio_argument(regs, n)		ftrace_regs_get_argument(regs, n)
#elif defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS) && defined(HAVE_FTRACE_REGS)
#define GPUIO_FTRACE_FLAGS		FTRACE_OPS_FL_SAVE_REGS
#define gpuio_regs			ftrace_regs
#define gpuio_argument(regs, n)		regs_get_kernel_argument(ftrace_get_regs(regs), n)
#else
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_REGS
#define GPUIO_FTRACE_FLAGS		FTRACE_OPS_FL_SAVE_REGS
#endif
#define gpuio_regs			pt_regs
#define gpuio_argument(regs, n)		regs_get_kernel_argument(regs, n)
#endif

/*
 * The function that enters a file's pages into a page table. It takes the fault first.
 * gpuio_ptes_set() gives how many it enters, and whether the @touched one is among them.
 */
#if defined(HAVE_SET_PTE_RANGE)
#define GPUIO_SET_PTES			"set_pte_range"
#elif defined(HAVE_DO_SET_PTE)
#define GPUIO_SET_PTES			"do_set_pte"
#else
#define GPUIO_SET_PTES			"alloc_set_pte"
#endif

static inline unsigned int gpuio_ptes_set(struct gpuio_regs *regs, bool *touched)
{
	const struct vm_fault *vmf = (void *)gpuio_argument(regs, 0);
#if defined(HAVE_SET_PTE_RANGE)
	unsigned int pages = gpuio_argument(regs, 3);

	*touched = (vmf->address - gpuio_argument(regs, 4)) >> PAGE_SHIFT < pages;
	return pages;
#elif defined(HAVE_DO_SET_PTE)
	*touched = vmf->address - gpuio_argument(regs, 2) < PAGE_SIZE;
	return 1;
#else
	/* The address moves on to each neighbour, and the function has yet to look at its entry. */
	pmd_t pmd = READ_ONCE(*vmf->pmd);

	*touched = vmf->pgoff - vmf->vma->vm_pgoff ==
		   (vmf->address - vmf->vma->vm_start) >> PAGE_SHIFT;
	if (!pmd_present(pmd) || pmd_trans_huge(pmd) || pmd_devmap(pmd))
		return pmd_none(pmd);
	return pte_none(*pte_offset_kernel(&pmd, vmf->address));
#endif
}

/* The same for a huge page. gpuio_pmd_vma() is NULL if it will not be mapped as one. */
#if defined(CONFIG_TRANSPARENT_HUGEPAGE) && defined(HAVE_FILE_RMAP_PMD)
#define GPUIO_SET_PMD			"folio_add_file_rmap_pmd"
#define gpuio_pmd_vma(regs)		((struct vm_area_struct *)gpuio_argument(regs, 2))
#elif defined(CONFIG_TRANSPARENT_HUGEPAGE) && (defined(HAVE_SET_PTE_RANGE) || \
					       defined(HAVE_DO_SET_PTE))
#define GPUIO_SET_PMD			"do_set_pmd"

static inline struct vm_area_struct *gpuio_pmd_vma(struct gpuio_regs *regs)
{
	struct vm_fault *vmf = (void *)gpuio_argument(regs, 0);
	struct page *page = (void *)gpuio_argument(regs, 1);

	return compound_order(compound_head(page)) == HPAGE_PMD_ORDER &&
	       transhuge_vma_suitable(vmf->vma, vmf->address & HPAGE_PMD_MASK) ? vmf->vma : NULL;
}
#endif

/* The pages of files that a thread has mapped, and not yet added to its address space's count. */
static inline int gpuio_unsynced_file_pages(struct task_struct *task)
{
#ifdef SPLIT_RSS_COUNTING
	return READ_ONCE(task->rss_stat.count[MM_FILEPAGES]);
#else
	return 0;
#endif
}

#ifndef HAVE_FILE_USER_PATH
#define file_user_path(file)	(&(file)->f_path)
#endif

#ifndef HAVE_MM_FLAGS
#define mm_flags_clear(flag, mm)	clear_bit(flag, &(mm)->flags)
#define mm_flags_test(flag, mm)		test_bit(flag, &(mm)->flags)
#endif

/* Before its tracepoint named the request, nothing told which one an io_uring result is for. */
#ifdef HAVE_URING_CQE
#define GPUIO_URING_COMPLETE_ARGS	struct io_ring_ctx *ring, void *request, \
					struct io_uring_cqe *cqe
#elif defined(HAVE_URING_REQUEST)
#define GPUIO_URING_COMPLETE_ARGS	void *ring, void *request, u64 user_data, int result, \
					unsigned int flags, u64 extra1, u64 extra2
#endif

/* What io_uring's reads and writes pass. It takes the request first. */
#ifdef GPUIO_URING_COMPLETE_ARGS
#define GPUIO_URING_ISSUE		"io_rw_init_file"
#else
#define GPUIO_URING_ISSUE		"io_prep_rw"
#endif

/* Without the flag, get_user_pages() gives P2PDMA pages to every caller. */
#ifndef HAVE_FOLL_PCI_P2PDMA
#define FOLL_PCI_P2PDMA 0
#endif

#ifdef HAVE_FSNOTIFY_GROUP_FLAGS
#define gpuio_fsnotify_group(ops)	fsnotify_alloc_group(ops, 0)
#else
#define gpuio_fsnotify_group(ops)	fsnotify_alloc_group(ops)
#endif

#ifndef HAVE_GET_KRETPROBE
#define get_kretprobe(instance) ((instance)->rp)
#endif

#ifndef HAVE_INODE_GET_MTIME
#define inode_get_mtime(inode) ((inode)->i_mtime)
#endif

#ifndef HAVE_RB_ADD
static inline void rb_add(struct rb_node *node, struct rb_root *tree,
			  bool (*less)(struct rb_node *, const struct rb_node *))
{
	struct rb_node **link, *parent = NULL;

	for (link = &tree->rb_node; *link;
	     link = less(node, parent) ? &parent->rb_left : &parent->rb_right)
		parent = *link;
	rb_link_node(node, parent, link);
	rb_insert_color(node, tree);
}
#endif

static inline struct nlattr **gpuio_dump_attrs(struct netlink_callback *cb)
{
#ifdef HAVE_GENL_INFO_DUMP
	return genl_info_dump(cb)->attrs;
#else
	return genl_dumpit_info(cb)->attrs;
#endif
}

/* Without the argument, two threads that exit together can both look last. */
#ifdef HAVE_EXIT_GROUP_DEAD
#define GPUIO_EXIT_ARGS			struct task_struct *task, bool group_dead
#define gpuio_exit_is_last(task)	((void)(task), group_dead)
#else
#define GPUIO_EXIT_ARGS			struct task_struct *task
#define gpuio_exit_is_last(task)	(!atomic_read(&(task)->signal->live))
#endif

/* Some kernels know this only by the mm, which a task has left when its exit is traced. */
#if defined(HAVE_EXEC_STATE) || defined(HAVE_USER_DUMPABLE)
#define GPUIO_EXIT_FORGETS_DUMPABLE	false
#else
#define GPUIO_EXIT_FORGETS_DUMPABLE	true
#endif

/*
 * Whether its own user may inspect a task. Some kernels forget when the task
 * exits, and then the answer is @before. Needs RCU.
 */
#ifdef HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>

#define gpuio_mm_dumpable(mm)	((void)(mm), false)

static inline bool gpuio_task_dumpable(struct task_struct *task, bool before)
{
	struct task_exec_state *state = rcu_dereference(task->exec_state);

	return state && READ_ONCE(state->dumpable) == TASK_DUMPABLE_OWNER;
}
#else
#define gpuio_mm_dumpable(mm)	(get_dumpable(mm) == SUID_DUMP_USER)

static inline bool gpuio_task_dumpable(struct task_struct *task, bool before)
{
	bool dumpable = before;

	/* A hook may not take the task's lock, and has no need to. */
	if (task == current && task->mm)
		return gpuio_mm_dumpable(task->mm);

	task_lock(task);
#ifdef HAVE_USER_DUMPABLE
	dumpable = task->user_dumpable;
#endif
	if (task->mm)
		dumpable = gpuio_mm_dumpable(task->mm);
	task_unlock(task);
	return dumpable;
}
#endif

#ifdef HAVE_UPROBE_COOKIE
#define GPUIO_UPROBE_REGS	struct pt_regs *regs, __u64 *cookie
#else
#define GPUIO_UPROBE_REGS	struct pt_regs *regs
#endif

#ifdef HAVE_UPROBE_FILTER_MM
#define GPUIO_UPROBE_MM		struct mm_struct *mm
#else
#define GPUIO_UPROBE_MM		enum uprobe_filter_ctx ctx, struct mm_struct *mm
#endif

#ifdef HAVE_UPROBE_HANDLE
static inline struct uprobe *gpuio_uprobe_register(struct inode *inode, loff_t offset,
						   struct uprobe_consumer *consumer)
{
	return uprobe_register(inode, offset, 0, consumer);
}

static inline void gpuio_uprobe_unregister(struct uprobe *uprobe, struct inode *inode,
					   loff_t offset, struct uprobe_consumer *consumer)
{
	uprobe_unregister_nosync(uprobe, consumer);
}
#else
static inline struct uprobe *gpuio_uprobe_register(struct inode *inode, loff_t offset,
						   struct uprobe_consumer *consumer)
{
	return ERR_PTR(uprobe_register(inode, offset, consumer));
}

static inline void gpuio_uprobe_unregister(struct uprobe *uprobe, struct inode *inode,
					   loff_t offset, struct uprobe_consumer *consumer)
{
	uprobe_unregister(inode, offset, consumer);
}

static inline void uprobe_unregister_sync(void)
{
}
#endif

#endif /* GPUIO_COMPAT_H */
