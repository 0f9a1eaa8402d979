// SPDX-License-Identifier: GPL-2.0
/* Probes whose handlers do nothing: the part of a hook's cost that is the kernel's. */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/namei.h>
#include <linux/uprobes.h>

#define MAX_PROBES	32

static char *entries[MAX_PROBES], *returns[MAX_PROBES], *library;
static int nr_entries, nr_returns;
static unsigned long offsets[MAX_PROBES];
static int nr_offsets;
static bool return_probes;

module_param_array(entries, charp, &nr_entries, 0);
MODULE_PARM_DESC(entries, "Functions that get a kprobe");
module_param_array(returns, charp, &nr_returns, 0);
MODULE_PARM_DESC(returns, "Functions that get a kretprobe");
module_param(library, charp, 0);
MODULE_PARM_DESC(library, "The file that gets uprobes");
module_param_array(offsets, ulong, &nr_offsets, 0);
MODULE_PARM_DESC(offsets, "Where in that file");
module_param(return_probes, bool, 0);
MODULE_PARM_DESC(return_probes, "Give each a return probe too");

static struct kprobe kprobes[MAX_PROBES];
static struct kretprobe kretprobes[MAX_PROBES];
static struct uprobe_consumer consumers[MAX_PROBES];
static struct uprobe *uprobes[MAX_PROBES];
static struct path path;

static int on_kprobe(struct kprobe *probe, struct pt_regs *regs)
{
	return 0;
}

static int on_kretprobe(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return 0;
}

static int on_call(struct uprobe_consumer *self, struct pt_regs *regs, u64 *data)
{
	return 0;
}

static int on_return(struct uprobe_consumer *self, unsigned long function, struct pt_regs *regs,
		     u64 *data)
{
	return 0;
}

static void remove_probes(int placed_entries, int placed_returns)
{
	while (placed_entries--)
		unregister_kprobe(&kprobes[placed_entries]);
	while (placed_returns--)
		unregister_kretprobe(&kretprobes[placed_returns]);
	while (nr_offsets--) {
		if (!IS_ERR_OR_NULL(uprobes[nr_offsets]))
			uprobe_unregister_nosync(uprobes[nr_offsets], &consumers[nr_offsets]);
	}
	uprobe_unregister_sync();
	path_put(&path);
}

static int __init empty_probes_init(void)
{
	int i, j = 0, k, err;

	for (i = 0; i < nr_entries; i++) {
		kprobes[i].symbol_name = entries[i];
		kprobes[i].pre_handler = on_kprobe;
		err = register_kprobe(&kprobes[i]);
		if (err)
			goto fail;
	}
	for (; j < nr_returns; j++) {
		kretprobes[j].kp.symbol_name = returns[j];
		kretprobes[j].entry_handler = on_kretprobe;
		kretprobes[j].handler = on_kretprobe;
		err = register_kretprobe(&kretprobes[j]);
		if (err)
			goto fail;
	}
	if (!library)
		return 0;

	err = kern_path(library, LOOKUP_FOLLOW, &path);
	for (k = 0; k < nr_offsets && !err; k++) {
		consumers[k].handler = on_call;
		consumers[k].ret_handler = return_probes ? on_return : NULL;
		uprobes[k] = uprobe_register(d_real_inode(path.dentry), offsets[k], 0,
					     &consumers[k]);
		err = PTR_ERR_OR_ZERO(uprobes[k]);
	}
	if (!err)
		return 0;
fail:
	remove_probes(i, j);
	return err;
}
module_init(empty_probes_init);

static void __exit empty_probes_exit(void)
{
	remove_probes(nr_entries, nr_returns);
}
module_exit(empty_probes_exit);

MODULE_DESCRIPTION("Empty probes for the gpuio_acct benchmark");
MODULE_LICENSE("GPL");
