/* planum's compiler inside another program. Link with -lplanum; docs/library.md says more.
 *
 * The library never ends the process, prints, starts a process or writes a file. Programs are
 * independent, and several threads may each use their own at once. It is no sandbox: loaded code
 * has the rights of its host, and #include reads the host's files. */
#ifndef PLANUM_H
#define PLANUM_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct planum_program planum_program;

/* Starts a program, and never returns null. The flags are those of `planum cc`, and end with a
 * null; a null array means none. After a bad flag, planum_add and planum_load fail. */
planum_program *planum_new(const char *const *flags);

/* Compiles one unit of `length` bytes; 0 is success. The suffix of `name` gives the language:
 * .c .s .ll .pir or .pbc. A unit that fails adds nothing, and the program can still be used. */
int planum_add(planum_program *, const char *name, const char *text, size_t length);

/* Gives a symbol the address of something in the host. Call it before planum_load. */
void planum_define(planum_program *, const char *symbol, void *address);

/* Links the units in memory and runs their constructors; 0 is success. A name is sought in the
 * units, then in the defined symbols, then in the process and the -l libraries. After a failure,
 * what was missing can be added, and the program loaded again. */
int planum_load(planum_program *);

/* The address of a global symbol of the loaded units, or null. Several threads may call this on
 * one program at once. */
void *planum_lookup(planum_program *, const char *symbol);

/* The errors and warnings of the last planum_new, planum_add or planum_load, as the command line
 * would print them. The text is valid until the next such call, or planum_free. */
const char *planum_messages(planum_program *);

/* Runs the destructors and gives the program's memory back. Null is allowed. */
void planum_free(planum_program *);

#ifdef __cplusplus
}
#endif

#endif
