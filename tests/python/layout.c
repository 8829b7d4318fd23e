/* layout.c - prints a row of src/host/python/layouts.table, for the Python whose headers it is
 * compiled with:  cc -I PREFIX/include/python3.N layout.c && ./a.out */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

static int column;

static void show(const char *name, long value)
{
    if (column > 72)
        column = printf("\n  ");
    column += printf(" .%s = %ld,", name, value);
}

#define FIXED(name, type, member) show(#name, offsetof(type, member))
#if PY_MINOR_VERSION >= 13
#define TOLD(name, type, member, told) show(#name, -(long)offsetof(_Py_DebugOffsets, told))
#else
#define TOLD(name, type, member, told) FIXED(name, type, member)
#endif

static void show_interpreter(void)
{
    TOLD(interpreters, _PyRuntimeState, interpreters.head, runtime_state.interpreters_head);
#if PY_MINOR_VERSION >= 11
    TOLD(threads, PyInterpreterState, threads.head, interpreter_state.threads_head);
#else
    FIXED(threads, PyInterpreterState, tstate_head);
#endif
    TOLD(gc, PyInterpreterState, gc, interpreter_state.gc);
    TOLD(collecting, struct _gc_runtime_state, collecting, gc.collecting);
#if PY_MINOR_VERSION >= 12
    TOLD(gil_pointer, PyInterpreterState, ceval.gil, interpreter_state.ceval_gil);
#else
    FIXED(gil, _PyRuntimeState, ceval.gil);
#endif
    FIXED(holder, struct _gil_runtime_state, last_holder);
    FIXED(locked, struct _gil_runtime_state, locked);
}

static void show_thread(void)
{
    TOLD(next, PyThreadState, next, thread_state.next);
    TOLD(pthread, PyThreadState, thread_id, thread_state.thread_id);
#if PY_MINOR_VERSION >= 11
    TOLD(tid, PyThreadState, native_thread_id, thread_state.native_thread_id);
#endif
#if PY_MINOR_VERSION >= 13
    TOLD(frame, PyThreadState, current_frame, thread_state.current_frame);
#elif PY_MINOR_VERSION >= 11
    FIXED(cframe, PyThreadState, cframe);
    FIXED(frame, _PyCFrame, current_frame);
#else
    FIXED(frame, PyThreadState, frame);
#endif
}

static void show_frame(void)
{
#if PY_MINOR_VERSION >= 11
    TOLD(caller, _PyInterpreterFrame, previous, interpreter_frame.previous);
    TOLD(code, _PyInterpreterFrame, f_code, interpreter_frame.executable);
    TOLD(instruction, _PyInterpreterFrame, prev_instr, interpreter_frame.instr_ptr);
    TOLD(owner, _PyInterpreterFrame, owner, interpreter_frame.owner);
#else
    FIXED(caller, PyFrameObject, f_back);
    FIXED(code, PyFrameObject, f_code);
    FIXED(instruction, PyFrameObject, f_lasti);
    FIXED(generator, PyFrameObject, f_gen);
#endif
#if PY_MINOR_VERSION == 11
    FIXED(is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION >= 11 && PY_MINOR_VERSION <= 13
    FIXED(stack_top, _PyInterpreterFrame, stacktop);
#endif
}

static void show_code(void)
{
    TOLD(file, PyCodeObject, co_filename, code_object.filename);
    TOLD(first_line, PyCodeObject, co_firstlineno, code_object.firstlineno);
#if PY_MINOR_VERSION >= 10
    TOLD(lines, PyCodeObject, co_linetable, code_object.linetable);
#else
    FIXED(lines, PyCodeObject, co_lnotab);
#endif
#if PY_MINOR_VERSION >= 11
    TOLD(name, PyCodeObject, co_qualname, code_object.qualname);
    TOLD(instructions, PyCodeObject, co_code_adaptive, code_object.co_code_adaptive);
    FIXED(prologue, PyCodeObject, _co_firsttraceable);
#else
    FIXED(name, PyCodeObject, co_name);
#endif
#if PY_MINOR_VERSION >= 12
    FIXED(serial, PyCodeObject, co_version);
#endif
    show("ascii", sizeof(PyASCIIObject));
    show("unicode", sizeof(PyCompactUnicodeObject));
}

int main(void)
{
    column = printf("{%d,", PY_MINOR_VERSION);
    show_interpreter();
    show_thread();
    show_frame();
    show_code();
    puts("},");
}
