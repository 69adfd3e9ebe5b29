// How a worker that cannot go on tells the host why. Each transport has its own way.
#ifndef LIGHTER_WORKER_LAST_WORDS_H
#define LIGHTER_WORKER_LAST_WORDS_H

// Set before anything can fail. It does not return, and may be called in a signal handler.
extern void (*lt_last_words_sayer)(const char *text);

// The reason follows "its worker", and errno's text follows the reason.
_Noreturn void lt_worker_give_up(const char *reason);

#endif
