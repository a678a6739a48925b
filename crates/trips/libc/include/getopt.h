#ifndef __PLANUM_GETOPT_H
#define __PLANUM_GETOPT_H
extern char *optarg;
extern int optind, opterr, optopt;
int getopt(int, char *const *, const char *);
#endif
