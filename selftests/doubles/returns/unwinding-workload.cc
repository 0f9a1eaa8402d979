// SPDX-License-Identifier: GPL-2.0
/*
 * unwinding-workload LIBRARY: leaves the library's read in unusual ways, from inside the pread()
 * that its fallback makes. Beside the commands in script.h and memory.h:
 *
 *   open PATH BUFFER SIZE   choose the file, and where and how much each read is
 *   read, deep-read         a plain read; the second from further down the stack
 *   throw                   answers whether the exception was caught, and the destructors run
 *   longjmp                 answers whether it arrived
 *   cancel                  a thread that holds a mutex; answers whether that is free afterwards
 *   fibers N                N fibers yield in their reads, and end in the order that they began.
 *                           The Ith reads I bytes less. Answers their results
 *   migrate                 a fiber yields in its read, and another thread resumes it
 *   altstack                a handler on a higher stack reads too; answers both results
 *   backtrace               answers whether a backtrace reaches the caller
 */
#include <dlfcn.h>
#include <err.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

extern "C" {
#include "../workload/gpufile.h"
#include "../workload/memory.h"
}

#define STACK_SIZE	(256 * 1024)

static void *library, *handle, *buffer;
static std::string prefix;
static size_t size;
static ssize_t (*library_read)(void *, void *, size_t, off_t, off_t);

/* Runs once, in the next pread(). */
static std::function<void()> inside;

extern "C" ssize_t pread(int fd, void *to, size_t count, off_t offset)
{
	if (auto action = std::exchange(inside, nullptr))
		action();
	return syscall(SYS_pread64, fd, to, count, offset);
}

extern "C" ssize_t pread64(int, void *, size_t, off_t) __attribute__((alias("pread")));

template <typename... Arguments> static int call(const char *name, Arguments... arguments)
{
	auto function = (gpufile_error (*)(Arguments...))must_find(library, (prefix + name).c_str());

	return function(arguments...).err;
}

static __attribute__((noipa)) ssize_t read_once(size_t less = 0)
{
	ssize_t result = library_read(handle, buffer, size - less, 0, 0);

	asm volatile("");
	return result;
}

static void open_file(const script_args *args)
{
	gpufile_descr descr = {};

	descr.type = GPUFILE_FD;
	descr.fd = open(args->word[0], O_RDONLY);
	buffer = (void *)args->number[1];
	size = args->number[2];
	script_answer(call("HandleRegister", &handle, &descr));
}

static void plain_read(const script_args *)
{
	script_answer(read_once());
}

static void deep_read(const script_args *)
{
	char untouched[4096];

	asm volatile("" : : "r"(untouched));
	script_answer(read_once());
}

static void throw_through(const script_args *)
{
	static int destroyed;
	struct guard { ~guard() { destroyed++; } };
	bool caught = false;

	destroyed = 0;
	inside = [] { throw 42; };
	try {
		guard first, second;

		read_once();
	} catch (int) {
		caught = true;
	}
	script_answer(caught);
	script_answer(destroyed);
}

static void jump_out(const script_args *)
{
	static jmp_buf back;

	inside = [] { longjmp(back, 1); };
	if (!setjmp(back)) {
		read_once();
		script_answer(0);
	} else {
		script_answer(1);
	}
}

static void cancel(const script_args *)
{
	static sem_t waiting;
	std::mutex mutex;

	sem_init(&waiting, 0, 0);
	inside = [] { sem_post(&waiting); pause(); };
	std::thread thread([&] {
		std::lock_guard<std::mutex> lock(mutex);

		read_once();
	});
	sem_wait(&waiting);
	pthread_cancel(thread.native_handle());
	thread.join();
	script_answer(mutex.try_lock());
}

struct fiber {
	ucontext_t own, resumer;
	std::vector<char> stack = std::vector<char>(STACK_SIZE);
	size_t less;
	ssize_t result;

	static inline fiber *starting;

	void start(size_t bytes_less)
	{
		less = bytes_less;
		starting = this;
		getcontext(&own);
		own.uc_stack = { stack.data(), 0, stack.size() };
		own.uc_link = &resumer;
		makecontext(&own, [] {
			fiber *self = starting;

			inside = [self] { swapcontext(&self->own, &self->resumer); };
			self->result = read_once(self->less);
		}, 0);
		resume();
	}

	void resume() { swapcontext(&resumer, &own); }
};

static void fibers(const script_args *args)
{
	std::vector<fiber> all(args->number[0]);

	for (size_t i = 0; i < all.size(); i++)
		all[i].start(i);
	for (fiber &one : all) {
		one.resume();
		script_answer(one.result);
	}
}

static void migrate(const script_args *)
{
	fiber traveller;

	traveller.start(0);
	std::thread([&] { traveller.resume(); }).join();
	script_answer(traveller.result);
}

/* The array is in this frame, and so above those of the first read. */
static void altstack(const script_args *)
{
	static ssize_t in_handler;
	char higher[STACK_SIZE];
	stack_t stack = { higher, 0, sizeof(higher) };
	struct sigaction action = {};

	action.sa_handler = [](int) { in_handler = read_once(1); };
	action.sa_flags = SA_ONSTACK;
	if (sigaltstack(&stack, NULL) || sigaction(SIGUSR2, &action, NULL))
		err(1, "sigaltstack");
	inside = [] { raise(SIGUSR2); };
	script_answer(read_once());
	script_answer(in_handler);
	stack.ss_flags = SS_DISABLE;
	sigaltstack(&stack, NULL);
}

static void trace(const script_args *)
{
	void *caller = __builtin_return_address(0);
	bool reached = false;

	inside = [&] {
		void *frames[64];

		for (int count = backtrace(frames, 64); count--;)
			reached |= frames[count] == caller;
	};
	script_answer(read_once());
	script_answer(reached);
}

int main(int argc, char **argv)
{
	static const script_command commands[] = {
		{ "open", open_file }, { "read", plain_read }, { "deep-read", deep_read },
		{ "throw", throw_through }, { "longjmp", jump_out }, { "cancel", cancel },
		{ "fibers", fibers }, { "migrate", migrate }, { "altstack", altstack },
		{ "backtrace", trace }, {}
	};

	if (argc != 2)
		errx(2, "usage: unwinding-workload LIBRARY");
	library = must_load(argv[1]);
	prefix = dlsym(library, "hipFileRead") ? "hipFile" : "cuFile";
	library_read = (decltype(library_read))must_find(library, (prefix + "Read").c_str());
	memory_init(dlsym(library, "hipInit") ? library : NULL);
	if (call("DriverOpen"))
		errx(1, "the library's driver does not open");
	script_run(commands, argv);
}
