// SPDX-License-Identifier: GPL-2.0
/*
 * fsnotify destroys an inode's marks, in the caller's context, at just the two
 * moments that matter. The marks ask for no event. One is on the file. The other
 * is on the file system's root, since a deleted file can stay mapped by another
 * of its names after it has lost its mark.
 */

#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "base/compat.h"
#include "base/inode_pin.h"

struct gpuio_pin {
	struct fsnotify_group *group;
	struct fsnotify_mark root_mark;
	struct fsnotify_mark file_mark;
	atomic_t marks;
	struct inode *inode;
	gpuio_pin_fn *going;
};

#ifdef CONFIG_FSNOTIFY
static atomic_t nr_pins;

static void on_mark_destroyed(struct fsnotify_mark *mark, struct fsnotify_group *group)
{
	struct gpuio_pin *pin = group->private;
	bool unmounting = mark == &pin->root_mark;

	/* Until it is whole, its maker holds the lock that the callback would take. */
	if (!READ_ONCE(pin->going))
		return;
	/* Reclaim and a file system's own threads drop names too, and a fork may wait for them. */
	if (unmounting || !(current->flags & (PF_MEMALLOC | PF_KTHREAD)))
		pin->going(pin, unmounting);
}

static void on_mark_freed(struct fsnotify_mark *mark)
{
	struct gpuio_pin *pin = mark->group->private;

	if (!atomic_dec_and_test(&pin->marks))
		return;
	kfree(pin);
	if (atomic_dec_and_test(&nr_pins))
		wake_up_var(&nr_pins);
}

static const struct fsnotify_ops ops = {
	.freeing_mark	= on_mark_destroyed,
	.free_mark	= on_mark_freed,
};

struct gpuio_pin *gpuio_pin(struct inode *inode, gpuio_pin_fn *going)
{
	struct gpuio_pin *pin = kzalloc(sizeof(*pin), GFP_KERNEL);
	struct inode *root = d_inode(inode->i_sb->s_root);
	int err;

	if (!pin)
		return ERR_PTR(-ENOMEM);
	/* A group may mark an inode only once, and pins share roots. */
	pin->group = gpuio_fsnotify_group(&ops);
	err = PTR_ERR_OR_ZERO(pin->group);
	if (err) {
		kfree(pin);
		return ERR_PTR(err);
	}
	pin->group->private = pin;
	fsnotify_init_mark(&pin->root_mark, pin->group);
	fsnotify_init_mark(&pin->file_mark, pin->group);
	atomic_set(&pin->marks, 2);
	atomic_inc(&nr_pins);

	err = fsnotify_add_inode_mark(&pin->root_mark, root, 0);
	if (!err && inode != root)
		err = fsnotify_add_inode_mark(&pin->file_mark, inode, 0);
	if (err) {
		gpuio_pin_free(pin);
		return ERR_PTR(err);
	}
	ihold(inode);
	pin->inode = inode;
	WRITE_ONCE(pin->going, going);
	return pin;
}

void gpuio_pin_free(struct gpuio_pin *pin)
{
	struct fsnotify_group *group = pin->group;

	fsnotify_destroy_mark(&pin->file_mark, group);
	fsnotify_destroy_mark(&pin->root_mark, group);
	fsnotify_put_mark(&pin->file_mark);
	fsnotify_put_mark(&pin->root_mark);
	fsnotify_put_group(group);
}

void gpuio_pins_exit(void)
{
	wait_var_event(&nr_pins, !atomic_read(&nr_pins));
	fsnotify_wait_marks_destroyed();
}
#else
struct gpuio_pin *gpuio_pin(struct inode *inode, gpuio_pin_fn *going)
{
	return ERR_PTR(-EOPNOTSUPP);
}

void gpuio_pin_free(struct gpuio_pin *pin)
{
}

void gpuio_pins_exit(void)
{
}
#endif

void gpuio_pin_release(struct gpuio_pin *pin)
{
	iput(pin->inode);
}
