/* script.h - the names of Python's functions */
#ifndef GW_SCRIPT_H
#define GW_SCRIPT_H

/* Before 3.11, a function does not know its class. Its name then ends in this and its first line.
 */
#define GW_FIRST_LINE_MARK '@'

/* The qualified name, for which the file may be read. One such as <module> gets that of its file
 * too. The caller owns the result. */
char *gw_python_name(const char *name, const char *file);

#endif
