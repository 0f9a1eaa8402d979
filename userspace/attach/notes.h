/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache of facts that the program shares with all its workers. A fact is a
 * kind and two numbers. It has a fixed size, so any fact may be forgotten early.
 */
#ifndef GPUIO_NOTES_H
#define GPUIO_NOTES_H

#include <stdbool.h>
#include <stdint.h>

enum note {
	NOTE_DULL_MAPPING,	/* device, inode: mapped lately, and no library */
	NOTE_DULL_FILE,		/* identity, change time: scanned, and no library */
	NOTE_HELD,		/* device, inode: a thread was held for it */
	NOTE_REPORTED,		/* identity, verdict */
	NOTE_STUCK,		/* an obstacle of &struct progress: it did not answer */
	NOTE_TRIAL,		/* whether its child was killed */
};

/**
 * notes_init() - make the cache; call it before the first fork or thread
 */
void notes_init(void);

/**
 * note() - remember a fact
 * @kind: what kind
 * @a: its first number
 * @b: its second
 * @seconds: for how long
 */
void note(enum note kind, uint64_t a, uint64_t b, unsigned int seconds);

/**
 * noted() - recall a fact
 * @kind: what kind
 * @a: its first number
 * @b: its second
 *
 * Return: whether it is still remembered.
 */
bool noted(enum note kind, uint64_t a, uint64_t b);

/**
 * notes_hash() - fold two numbers into one, in a way that users cannot predict
 * @a: the first
 * @b: the second
 *
 * Return: the hash.
 */
uint64_t notes_hash(uint64_t a, uint64_t b);

/**
 * notes_hash_text() - fold a string into a number
 * @text: the string
 *
 * Return: the hash.
 */
uint64_t notes_hash_text(const char *text);

/**
 * now_ms() - read the monotonic clock
 *
 * Return: milliseconds.
 */
int64_t now_ms(void);

#endif
