/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hold on an inode that keeps neither its file system nor a deleted file alive,
 * because its owner is told in time to let go. Everything here sleeps.
 */
#ifndef GPUIO_INODE_PIN_H
#define GPUIO_INODE_PIN_H

#include <linux/fs.h>

struct gpuio_pin;

/*
 * Called before the file system is shut down, or else when the deleted file's
 * last name has been closed. In the first case it must gpuio_pin_release()
 * before it returns. gpuio_pin_free() calls it too.
 */
typedef void gpuio_pin_fn(struct gpuio_pin *pin, bool unmounting);

/* An open file must keep @inode alive meanwhile. Return: the pin, or ERR_PTR(). */
struct gpuio_pin *gpuio_pin(struct inode *inode, gpuio_pin_fn *going);

/* Let go of the inode. The caller serializes this with its @going. */
void gpuio_pin_release(struct gpuio_pin *pin);

/* After gpuio_pin_release(), and under no lock that @going takes. */
void gpuio_pin_free(struct gpuio_pin *pin);

/* Wait until the kernel is done with the pins that were freed. */
void gpuio_pins_exit(void);

#endif /* GPUIO_INODE_PIN_H */
